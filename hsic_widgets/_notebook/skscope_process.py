"""skscope's step of the search, put off or run in a process of its own.

skscope imports JAX, which takes seconds. On a thread that would slow the sliders, which need the same
interpreter lock, and an import in the user's next cell could find a module half loaded.
"""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, NoReturn

from joblib.externals.loky import ProcessPoolExecutor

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


def _as_job(function: Callable[..., Array], *arguments: Any) -> Array:
    with job(1, False):  # So that BLAS rounds as it does in the kernel.
        return function(*arguments)


class _Process:
    def __init__(self) -> None:
        # Jupyter's interrupt goes to the kernel's children too.
        ignore_interrupts = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        self.pool = ProcessPoolExecutor(1, timeout=IDLE_SECONDS, **ignore_interrupts)
        self.first: Future[Array] | None = None


_process = cache(_Process)


def run(patient: bool, *call: Any) -> Array:
    """Make a call in the process. Until that has loaded skscope, only a `patient` caller waits for it."""
    process = _process()
    if process.first is None:
        process.first = process.pool.submit(_as_job, *call)
    if not patient and not process.first.done():
        raise Postponed
    try:
        result = process.pool.submit(_as_job, *call)
        while not wait([result], POLL_SECONDS).done:
            stop_if_unwanted()
        weights: Array = result.result()
    except BrokenExecutor:
        _process.cache_clear()
        raise
    return weights
