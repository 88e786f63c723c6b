"""Running Dask work with progress and interrupts, on the user's `Client` or else on the local scheduler."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import dask
import numpy as np

from .._codes.codebook import Codebook, Summary
from .._types import Array
from .._work import track

FAN_IN = 8


@dataclass(frozen=True, eq=False)
class RemoteCodes:
    """Each chunk's codes (columns x rows), held by the workers. Indexing only names a column."""

    chunks: Sequence[Any]
    lengths: Sequence[int]
    client: Any

    def __getitem__(self, column: int) -> tuple[Sequence[Any], int]:
        check_client(self.client)
        return self.chunks, column

    def at(self, columns: Array, rows: Array) -> Array:
        check_client(self.client)
        wanted = zip(self.chunks, by_block(rows, self.lengths), strict=True)
        parts = [dask.delayed(_codes_at)(chunk, shared((columns, at))) for chunk, at in wanted]
        return np.concatenate(gather_all(parts, "Fetching codes"), axis=1)


def _codes_at(codes: Array, where: tuple[Array, Array]) -> Array:
    return codes[np.ix_(*where)]


def by_block(rows: Array, lengths: Sequence[int]) -> list[Array]:
    """Turn increasing positions in a table into positions in each of its blocks."""
    starts = np.cumsum([0, *lengths[:-1]])
    parts = np.split(rows, rows.searchsorted(starts[1:]))
    return [part - start for part, start in zip(parts, starts, strict=True)]


def current_client() -> Any:
    """Return the client that Dask would use here, or None for a local scheduler."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


def check_client(holder: Any) -> None:
    if holder is not None and holder is not current_client():
        raise ValueError(
            "The Dask client that holds this table is closed, or is no longer the current one. "
            "Make a new Analysis, or run the cell again."
        )


def _nothing(_: Any) -> None:
    """Stand for a finished step without holding its result."""


def persist(results: Sequence[Any], steps: Sequence[Any], stage: str) -> Sequence[Any]:
    """Compute delayed results and leave them where they are. Progress counts `steps`, which lead to them."""
    marks = [dask.delayed(_nothing)(step) for step in steps]
    if (client := current_client()) is None:
        keys, ticks = {mark.key for mark in marks}, track(count(), stage, len(marks))
        next(ticks)
        after_task = (None, None, None, lambda key, *_: key in keys and next(ticks), None)
        try:
            done = dask.persist(*results, *marks, optimize_graph=False, callbacks=[after_task])
            return done[: len(results)]
        finally:
            ticks.close()
    from distributed import as_completed, futures_of

    running = dask.persist(*results, *marks, optimize_graph=False)
    futures = futures_of(running)
    try:
        for future in track(as_completed(futures, loop=client.loop), stage, len(futures)):
            if future.status != "finished":
                future.result()  # Raises the task's own error, or waits for a lost one to be redone.
    except BaseException:
        client.cancel(futures)
        raise
    return running[: len(results)]


def gather(result: Any, steps: Sequence[Any], stage: str) -> Any:
    """Compute one delayed result and bring it here."""
    return persist([result], steps, stage)[0].compute()


def gather_all(parts: Sequence[Any], stage: str) -> list[Any]:
    return gather(dask.delayed(list)(list(parts)), parts, stage)


def add_arrays(parts: list[Sequence[Array]]) -> list[Array]:
    return [sum(arrays[1:], arrays[0]) for arrays in zip(*parts, strict=True)]


def total(parts: Sequence[Any], add: Callable[[list[Any]], Any] = add_arrays) -> Any:
    """Add delayed values in a fixed tree, on the workers."""
    while True:
        parts = [dask.delayed(add)(list(parts[at : at + FAN_IN])) for at in range(0, len(parts), FAN_IN)]
        if len(parts) == 1:
            return parts[0]


def shared(value: Any) -> Any:
    """Put a value in the graph once, for many tasks to use."""
    return dask.delayed(_unwrap)(_Opaque(value))


class _Opaque:
    """Dask takes tuples and dataclasses apart in search of tasks. It leaves this whole."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(opaque: _Opaque) -> Any:
    return opaque.value


def _encode(block: Array, book: Codebook) -> tuple[Array, Summary, bytes]:
    codes, summary = book.encode(block)
    return codes, summary, hashlib.sha256(np.ascontiguousarray(codes).data).digest()


def encode_blocks(
    blocks: Sequence[Any], lengths: Sequence[int], book: Codebook
) -> tuple[RemoteCodes, Summary, list[bytes]]:
    """Quantise each chunk where it lies, and keep the codes on the workers."""
    sent = shared(book)
    codes, summaries, digests = zip(
        *(dask.delayed(_encode, nout=3)(block, sent) for block in blocks), strict=True
    )
    report = dask.delayed(list)([total(summaries), list(digests)])
    report, *stored = persist([report, *codes], digests, "Quantising rows")
    summary, found = report.compute()
    return RemoteCodes(stored, lengths, current_client()), Summary(*summary), found
