"""How a call runs: on how many threads, and who hears of its progress.

A listener may raise to cancel the work. Cached values are stored only when complete, so neither that nor a
keyboard interrupt can leave half a value behind.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
Listener = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all."""

QUIET_SECONDS = 2.0


@dataclass
class _Job:
    threads: int
    listener: Listener | None
    stage: tuple[str, int, int] | None = None


_job: ContextVar[_Job | None] = ContextVar("job", default=None)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class _Bar:
    """A progress bar that appears only once the work has proved long."""

    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() < self._due:
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            self._bar = tqdm(total=total, leave=False, bar_format="{l_bar}{bar}| {elapsed}")
        self._bar.total, self._bar.n = total, done
        self._bar.set_description(stage)
        self._due = time.monotonic() + 0.1

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


class _SerialBlas:
    """Holds BLAS to one thread while any job runs, so that rounding cannot depend on the thread count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _controller().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_serial_blas = _SerialBlas()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of every job started in this block to `listener`, whatever the job's own setting."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def job(n_jobs: int, progress: bool | Listener) -> Iterator[None]:
    """Run one public call. A job inside a job is part of the outer one."""
    if _job.get() is not None:
        yield
        return
    with ExitStack() as stack:
        listener = _listener.get() or (progress if callable(progress) else None)
        if listener is None and progress:
            listener = bar = _Bar()
            stack.callback(bar.close)
        threads = n_jobs if n_jobs > 0 else max(1, (os.cpu_count() or 1) + 1 + n_jobs)
        stack.enter_context(_serial_blas)
        stack.callback(_job.reset, _job.set(_Job(threads, listener)))
        yield


def track(items: Iterable[T], stage: str, total: int) -> Iterator[T]:
    """Yield the items and report each. An inner stage repeats the outer one's report, so bars do not jump."""
    current = _job.get()
    if current is None or current.listener is None:
        yield from items
        return
    outermost = current.stage is None
    try:
        for done, item in enumerate(items):
            if outermost or current.stage is None:
                current.stage = (stage, done, total)
            current.listener(*current.stage)
            yield item
    finally:
        if outermost:
            current.stage = None


def spread(work: Callable[[T], R], items: Sequence[T], stage: str) -> list[R]:
    """Apply `work` to each item on the job's threads, and return the results in order."""
    current = _job.get()
    if current is None or current.threads == 1 or len(items) < 2:
        return [work(item) for item in track(items, stage, len(items))]
    pool = ThreadPoolExecutor(current.threads)
    try:
        return list(track(pool.map(work, items), stage, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def spans(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive slices of at most `size`."""
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
