"""skscope's step of the search, put off or run in a process of its own.

skscope imports JAX, which takes seconds. On a thread that would slow the sliders, which need the same
interpreter lock, and an import in the user's next cell could find a module half loaded.

The process is a plain child that ends when its input closes. A pool from multiprocessing or joblib would
also start resource trackers, which ignore SIGTERM. ipykernel waits for those until Jupyter kills it, and the
files that the user has left open are then never flushed.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

from .._solver import splicing
from .._types import Array
from .._work import job
from .worker import stop_if_unwanted

IDLE_SECONDS = 900
"""The process then ends, so that a forgotten notebook does not hold its memory."""
POLL_SECONDS = 0.005


class Postponed(BaseException):
    """Raised inside a solve that has come to skscope's step, and may not wait for it."""


@contextmanager
def splicing_by(runner: Callable[..., Array]) -> Iterator[None]:
    """Hand each of skscope's steps in this block to `runner`, as a function and its arguments."""
    token = splicing.runner.set(runner)
    try:
        yield
    finally:
        splicing.runner.reset(token)


def postpone(*_call: Any) -> NoReturn:
    raise Postponed


def serve() -> None:
    """Be the child: answer each call on the standard input with its result or its error."""
    with open(os.dup(1), "wb") as answers, suppress(EOFError, BrokenPipeError):
        os.dup2(2, 1)  # What a library prints must not land among the answers.
        while True:
            function, *arguments = pickle.load(sys.stdin.buffer)
            try:
                with job(1, False):  # So that BLAS rounds as it does in the kernel.
                    answer = function(*arguments)
            except Exception as error:  # noqa: BLE001 - the kernel raises it.
                answer = error
            pickle.dump(answer, answers)
            answers.flush()


def _start_child() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        start_new_session=True,  # Jupyter's interrupt goes to the kernel's whole process group.
    )


class _Process:
    """Passes calls to the child one at a time, and starts a new child after a rest or a crash."""

    def __init__(self) -> None:
        self.first: Future[Any] | None = None
        """The call with which the child loads skscope."""
        self._calls: SimpleQueue[tuple[tuple[Any, ...], Future[Any]]] = SimpleQueue()
        # A daemon, or the kernel would wait for a call to end before it flushed any file.
        threading.Thread(target=self._relay, name="hsic_widgets skscope", daemon=True).start()

    def submit(self, *call: Any) -> Future[Any]:
        self._calls.put((call, answer := Future[Any]()))
        return answer

    def _relay(self) -> None:
        while True:
            call, answer = self._calls.get()
            try:
                with _start_child() as child, suppress(Empty):
                    assert child.stdin is not None
                    assert child.stdout is not None
                    while True:
                        pickle.dump(call, child.stdin)
                        child.stdin.flush()
                        answer.set_result(pickle.load(child.stdout))
                        call, answer = self._calls.get(timeout=IDLE_SECONDS)
            except Exception as error:  # noqa: BLE001 - the caller raises it.
                answer.set_result(ChildProcessError(f"Its process ended without an answer ({error!r})."))
            self.first = None


_process = cache(_Process)


def run(patient: bool, *call: Any) -> Array:
    """Make a call in the process. Until that has loaded skscope, only a `patient` caller waits for it."""
    process = _process()
    first = process.first = process.first or process.submit(*call)
    if not patient and not first.done():
        raise Postponed
    answer = process.submit(*call)
    while not wait([answer], POLL_SECONDS).done:
        stop_if_unwanted()
    weights: Array | Exception = answer.result()
    if isinstance(weights, Exception):
        raise weights
    return weights
