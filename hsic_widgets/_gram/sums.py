"""The one pass over a quantised table's rows: add up a probe's factor within each bin of each feature."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._table.binned import SparseCodes
from .._table.codebook import BINS
from .._types import Array
from .._work import spans


class Probe(NamedTuple):
    """A column's codes, and centred functions of them. `table @ mix` is its factor; `key` names `table`."""

    key: Hashable
    codes: Any
    table: Array
    mix: Array | None


def on_cluster(codes: Any) -> bool:
    return not isinstance(codes, np.ndarray | SparseCodes)


def bin_sums(codes: Any, block: Array, probes: Sequence[Probe], device: Any) -> list[Array]:
    """Return, for each probe, an array of features x bins x functions."""
    if on_cluster(codes):
        return _cluster(codes, block, probes)
    if device is not None:
        from .device import counted_sums

        columns = np.stack([codes[column] for column in block])
        return [counted_sums(columns, probe.codes, probe.table, device) for probe in probes]
    if isinstance(codes, SparseCodes):
        return [_sparse(codes, block, probe) for probe in probes]
    return [_dense(codes, block, probe.codes, probe.table) for probe in probes]


def _dense(codes: Array, block: Array, probe: Array, table: Array) -> Array:
    from .loops import count_pairs

    sums = np.empty((len(block), BINS, table.shape[1]), dtype=table.dtype)
    counts = np.empty((2, BINS, BINS), dtype=np.float32)  # Small enough to stay in the core's cache.
    for part in spans(len(block), len(counts)):
        count_pairs(codes, block[part], probe, counts.reshape(len(counts), -1))
        np.matmul(counts[: part.stop - part.start], table, out=sums[part])
    return sums


def _sparse(codes: SparseCodes, block: Array, probe: Probe) -> Array:
    from .loops import sum_nonzeros

    sums = np.zeros((len(block), BINS, probe.table.shape[1]), dtype=probe.table.dtype)
    sum_nonzeros(codes.codes, codes.rows, codes.starts, block, probe.codes, probe.table, sums)
    # The probe is centred, so the zeros hold minus what the non-zeros do.
    sums[np.arange(len(block)), codes.zero[block]] -= np.ones(BINS, dtype=sums.dtype) @ sums
    return sums


def _chunk(codes: Array, block: Array, probes: list[Array], tables: list[Array]) -> Array:
    pairs = zip(probes, tables, strict=True)
    sums = [_dense(codes, block, np.ascontiguousarray(probe), table) for probe, table in pairs]
    return np.concatenate(sums, axis=2, dtype=np.float64)


def _cluster(codes: Any, block: Array, probes: Sequence[Probe]) -> list[Array]:
    import dask

    from .._table.cluster import gather, total

    tables = dask.delayed([probe.table for probe in probes], traverse=False)
    chunks = zip(
        *(array.to_delayed().ravel() for array in (codes, *(probe.codes for probe in probes))), strict=True
    )
    parts = [dask.delayed(_chunk)(own, block, list(others), tables) for own, *others in chunks]
    sums = gather(total(parts), "Counting pairs")
    split = np.split(sums, np.cumsum([probe.table.shape[1] for probe in probes])[:-1], axis=2)
    return [part.astype(probe.table.dtype) for part, probe in zip(split, probes, strict=True)]
