"""How a call runs: on how many threads, and who hears of its progress.

A listener may raise to cancel the work. Cached values are stored only when complete, so neither that nor a
keyboard interrupt can leave half a value behind.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

from joblib import cpu_count

from .blas import limit_this_thread, serial_blas
from .progress import Bar

T = TypeVar("T")
R = TypeVar("R")
Listener = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all."""

AHEAD = 2
"""Tasks queued for each thread: one that runs, and one to start as soon as it ends."""
NEED_LESS_MEMORY = "Pass fewer rows or columns, a sparse matrix, or a Dask array on a cluster."


@dataclass
class _Job:
    threads: int
    pool: ThreadPoolExecutor
    listener: Listener | None
    stage: tuple[str, int, int] | None = None


_job: ContextVar[_Job | None] = ContextVar("job", default=None)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


_cores = cache(cpu_count)  # Those that this process may use, which a container or a batch queue may limit.


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of every job started in this block to `listener`, whatever the job's own setting."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def one_bar(progress: bool | Listener) -> Iterator[None]:
    """If `progress` asks for a bar, let the jobs in this block share one, and count their time together."""
    with ExitStack() as stack:
        if progress is True:
            stack.enter_context(listening(stack.enter_context(closing(Bar()))))
        yield


@contextmanager
def job(n_jobs: int, progress: bool | Listener) -> Iterator[None]:
    """Run one public call. A job inside a job is part of the outer one."""
    if _job.get() is not None:
        yield
        return
    with ExitStack() as stack:
        listener = _listener.get() or (progress if callable(progress) else None)
        if listener is None and progress:
            listener = stack.enter_context(closing(Bar()))
        count = n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
        stack.enter_context(serial_blas())
        # The pool's threads start when first needed, and serve every stage.
        pool = ThreadPoolExecutor(count, initializer=limit_this_thread)
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(_job.reset, _job.set(_Job(count, pool, listener)))
        try:
            yield
        except MemoryError as error:  # Large steps are checked beforehand, but only by an estimate.
            raise ValueError(f"The work ran out of memory. {NEED_LESS_MEMORY}") from error


def threads() -> int:
    """Return how many threads the current job may use."""
    current = _job.get()
    return 1 if current is None else current.threads


@contextmanager
def on_one_thread(applies: bool) -> Iterator[None]:
    """If it `applies`, leave the job's other cores alone for this block."""
    current = _job.get()
    token = _job.set(replace(current, threads=1) if current and applies else current)
    try:
        yield
    finally:
        _job.reset(token)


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


def stream(work: Callable[[T], R], items: Sequence[T], stage: str) -> Generator[R, None, None]:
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
