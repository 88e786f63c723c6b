"""How a call runs: on how many threads, and who hears of its progress.

A listener may raise to cancel the work. Cached values are stored only when complete, so neither that nor a
keyboard interrupt can leave half a value behind.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")
Listener = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all."""

QUIET_SECONDS = 2.0
REDRAW_SECONDS = 0.1
AHEAD = 2


@dataclass
class _Job:
    threads: int
    pool: ThreadPoolExecutor
    listener: Listener | None
    stage: tuple[str, int, int] | None = None


_job: ContextVar[_Job | None] = ContextVar("job", default=None)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class _Bar:
    """A progress bar that appears once the work has proved long: in a notebook or terminal, not a log."""

    def __init__(self) -> None:
        self._wait, self._last, self._modules = QUIET_SECONDS, time.monotonic(), len(sys.modules)
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        now, modules = time.monotonic(), len(sys.modules)
        if self._bar is not None or modules == self._modules:  # Importing numba or JAX is not work.
            self._wait -= now - self._last
        self._last, self._modules = now, modules
        if self._wait > 0:
            return
        self._wait = REDRAW_SECONDS
        if self._bar is None:
            from tqdm.auto import tqdm

            layout = "{l_bar}{bar}| {elapsed}"
            self._bar = tqdm(desc=stage, total=total, leave=False, disable=None, bar_format=layout)
        self._bar.total = total
        self._bar.n = done
        self._bar.set_description(stage)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.n = self._bar.total  # A notebook keeps an unfinished bar, in red.
            self._bar.close()


_cores = cache(cpu_count)  # Those that this process may use, which a container or a batch queue may limit.
_controller = cache(ThreadpoolController)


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
                # threadpoolctl ignores all other threads until the one that set a limit ends a `with`.
                with _controller().limit(limits=None):
                    pass
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                with self._limit:
                    pass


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
        threads = n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
        stack.enter_context(_serial_blas)
        pool = ThreadPoolExecutor(threads)  # Its threads start when first needed, and serve every stage.
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(_job.reset, _job.set(_Job(threads, pool, listener)))
        yield


def track(items: Iterable[T], stage: str, total: int) -> Generator[T, None, None]:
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


def stream(work: Callable[[T], R], items: Sequence[T], stage: str) -> Iterator[R]:
    """Apply `work` to each item on the job's threads, and yield the results in order."""
    current = _job.get()
    if current is None or current.threads == 1 or len(items) < 2:
        yield from map(work, track(items, stage, len(items)))
        return
    waiting: deque[Future[R]] = deque()
    try:
        # Few tasks wait at once, so that results do not pile up and an interrupt leaves little to finish.
        for item in track(items, stage, len(items)):
            waiting.append(current.pool.submit(work, item))
            if len(waiting) > AHEAD * current.threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        wait([task for task in waiting if not task.cancel()])


def spread(work: Callable[[T], R], items: Sequence[T], stage: str) -> list[R]:
    """Return all of `stream`'s results."""
    return list(stream(work, items, stage))


def spans(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive slices of at most `size`."""
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
