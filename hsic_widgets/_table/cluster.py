"""Dask arrays and frames, read where they lie. Only summaries and a bounded sample of rows come back.

The work goes to the user's `Client`, or to Dask's local scheduler when there is none.
"""

from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd

from .._types import Array
from .._work import track
from .codebook import Codebook
from .columns import Columns
from .intake import flat, forced_categories, frame_readings
from .limits import check_shape
from .reading import Reading, as_category
from .sources import ALL, Dense, Index, Source, floats, from_frame, owned, tally

INSPECTED_ROWS = 8192


def gather(task: Any, stage: str) -> Any:
    """Compute a Dask collection. On a cluster, report progress, and cancel the work on an interrupt."""
    from distributed import Client, as_completed, futures_of

    if not isinstance(getattr(dask.base.get_scheduler(), "__self__", None), Client):
        return [task.compute() for _ in track([task], stage, 1)][0]
    running = task.persist()
    futures = futures_of(running)
    try:
        for _ in track(as_completed(futures), stage, len(futures)):
            pass
        return running.compute()
    finally:
        del running, futures  # Releasing the futures ends whatever still runs.


def total(parts: list[Any]) -> Any:
    """Add delayed values in a fixed tree, on the workers."""
    while len(parts) > 1:
        parts = [dask.delayed(sum)(parts[start : start + 8]) for start in range(0, len(parts), 8)]
    return parts[0]


def _encode(block: Array, book: Codebook) -> tuple[Array, Array]:
    codes = np.empty(block.shape[::-1], dtype=np.uint8)
    return codes, book.encode(block, codes)


def _add_tallies(parts: list[pd.Series]) -> pd.Series:
    return pd.concat(parts).groupby(level=0).sum()


@dataclass(frozen=True)
class Cluster:
    """A Dask array of floats, chunked by rows alone."""

    array: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.array.shape

    def read(self, rows: Index, columns: Index) -> Array:
        return gather(self.array[rows][:, columns], "Fetching a sample")

    def pick(self, columns: Array) -> "Cluster":
        return Cluster(self.array[:, columns].rechunk({0: self.array.chunks[0], 1: -1}).persist())

    def take(self, rows: Array) -> Dense:
        return owned(self.read(rows, ALL))

    def complete(self, columns: Array) -> Any:
        return da.isfinite(self.array[:, columns]).all(axis=1)

    def where(self, mask: Any) -> "Cluster":
        return Cluster(self.array[mask.rechunk((self.array.chunks[0],))].compute_chunk_sizes())

    def tally(self, column: int) -> pd.Series:
        parts = [dask.delayed(tally)(block) for block in self.array[:, column].to_delayed()]
        return gather(dask.delayed(_add_tallies)(parts), "Counting levels")

    def beside(self, other: Source) -> "Cluster":
        """Return another source's rows in this one's chunks."""
        array = other.array if isinstance(other, Cluster) else da.from_array(other.read(ALL, ALL))
        return Cluster(array.rechunk({0: self.array.chunks[0], 1: -1}))

    def encode(self, book: Codebook) -> tuple[Any, Array, list[bytes]]:
        """Quantise each chunk where it lies, and keep the codes on the workers."""
        shared = dask.delayed(book, traverse=False)
        done = [dask.delayed(_encode, nout=2)(block, shared) for block in self.array.to_delayed().ravel()]
        shapes = [(self.shape[1], rows) for rows in self.array.chunks[0]]
        codes = [da.from_delayed(part[0], shape, np.uint8) for part, shape in zip(done, shapes, strict=True)]
        stored, sums = dask.persist(da.concatenate(codes, axis=1), total([part[1] for part in done]))
        return stored, gather(sums, "Quantising rows"), [stored.name.encode()]


def _numbers(part: pd.DataFrame, readings: dict[int, Reading]) -> Array:
    return from_frame(part, readings).read(ALL, ALL).astype(np.float64, copy=False)


def _dense(block: Any) -> Array:
    return floats(block.toarray() if hasattr(block, "toarray") else np.asarray(block))


def _rows_at(part: pd.DataFrame, rows: Array) -> pd.DataFrame:
    return part.iloc[rows]


def _distinct(part: pd.DataFrame, columns: list[int]) -> list[pd.Series]:
    return [part.iloc[:, column].astype(object).drop_duplicates() for column in columns]


def read_dask(data: Any, categorical: Any) -> Columns:
    if not isinstance(data, da.Array):
        return _read_frame(data.to_frame() if data.ndim == 1 else data, categorical)
    if data.ndim not in (1, 2) or data.dtype.kind not in "fiub":
        raise ValueError(f"A Dask array must hold real numbers, rows by columns; got {data!r}.")
    array = data.copy().compute_chunk_sizes() if np.isnan(data.size) else data
    array = array[:, None] if array.ndim == 1 else array
    check_shape(*array.shape)
    empty = np.empty((0, 0), dtype=np.float32 if array.dtype == np.float32 else np.float64)
    array = array.map_blocks(_dense, meta=empty, dtype=empty.dtype)
    if array.numblocks[1] > 1:
        array = array.rechunk({0: "auto", 1: -1})
    labels = pd.RangeIndex(array.shape[1])
    return Columns(Cluster(array), labels, forced_categories(labels, categorical))


def _read_frame(frame: Any, categorical: Any) -> Columns:
    """Infer the column rules from evenly spaced rows, and complete each category's levels from all rows."""
    parts = frame.to_delayed()
    lengths = gather(dask.delayed([dask.delayed(len)(part) for part in parts]), "Counting rows")
    starts = np.cumsum([0, *lengths])
    check_shape(int(starts[-1]), frame.shape[1])
    rows = np.unique(np.linspace(0, starts[-1] - 1, INSPECTED_ROWS).astype(np.int64))
    split = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    pieces = [dask.delayed(_rows_at)(parts[i], split[i] - starts[i]) for i in range(len(parts))]
    readings = frame_readings(pd.concat(gather(dask.delayed(pieces), "Fetching a sample")), categorical)
    named = [
        j for j, reading in readings.items() if reading.kind == "category" and reading.categories is not None
    ]
    if named:
        found = gather(
            dask.delayed([dask.delayed(_distinct)(part, named) for part in parts]), "Counting levels"
        )
        for column, values in zip(named, zip(*found, strict=True), strict=True):
            readings[column] = replace(as_category(pd.concat(values)), note=readings[column].note)
    shared = dask.delayed(readings, traverse=False)
    blocks = [
        da.from_delayed(dask.delayed(_numbers)(part, shared), (length, frame.shape[1]), np.float64)
        for part, length in zip(parts, lengths, strict=True)
        if length
    ]
    return Columns(Cluster(da.concatenate(blocks)), flat(frame.columns), readings)
