"""The one pass over a quantised table's rows: add up a probe's functions within each bin of each feature."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._codes.codebook import BINS
from .._codes.nonzeros import SparseCodes
from .._types import Array

TASK_CELLS = 2**24
REMOTE_BYTES = 2**25
"""The most that one pass over a cluster brings back."""


class Probe(NamedTuple):
    """A column's codes, and centred functions of them. `table @ mix` is its factor; `key` names `table`."""

    key: Hashable
    codes: Any
    table: Array
    mix: Array | None


class BinSums:
    """Called with a block of features and some probes, it returns features x bins x functions for each probe.

    A pass over a cluster has a fixed cost, so there it also sums the features that `expect` says come next.
    """

    def __init__(self, codes: Any, n: int, device: Any) -> None:
        self._codes, self._device = codes, device
        self.remote = not isinstance(codes, np.ndarray | SparseCodes)
        self.block_size = min(64, max(4, TASK_CELLS // n)) if isinstance(codes, np.ndarray) else 64
        self.expect(np.empty(0, dtype=np.intp))

    def expect(self, features: Array) -> None:
        self._coming = features
        self._ahead: dict[Hashable, tuple[Array, Array]] = {}

    def __call__(self, block: Array, probes: Sequence[Probe]) -> list[Array]:
        if self.remote:
            return self._read_ahead(block, probes)
        if isinstance(self._codes, SparseCodes):
            return [_sparse(self._codes, block, probe) for probe in probes]
        if self._device is not None:
            from .device import counted_sums

            pairs = [(probe.codes, probe.table) for probe in probes]
            return counted_sums(self._codes[block], pairs, self.block_size, self._device)
        return [_dense(self._codes, block, probe.codes, probe.table) for probe in probes]

    def _read_ahead(self, block: Array, probes: Sequence[Probe]) -> list[Array]:
        held = self._ahead
        if lacking := [p for p in probes if p.key not in held or not np.isin(block, held[p.key][0]).all()]:
            room = REMOTE_BYTES // sum(probe.table.nbytes for probe in lacking)
            coming = self._coming[np.logical_or.accumulate(self._coming == block[0])][:room]
            features = np.union1d(block, coming)
            for probe, sums in zip(lacking, _remote(self._codes.chunks, features, lacking), strict=True):
                held[probe.key] = features, sums
        return [sums[features.searchsorted(block)] for features, sums in (held[p.key] for p in probes)]


def _dense(codes: Array, block: Array, probe: Array, table: Array) -> Array:
    from .count_loops import count_pairs

    sums = np.empty((len(block), BINS, table.shape[1]), dtype=table.dtype)
    scratch = np.zeros(BINS * BINS, dtype=np.int32)  # Both stay in the core's cache.
    counts = np.empty((BINS, BINS), dtype=np.float32)
    for column, into in zip(block.tolist(), sums, strict=True):
        count_pairs(codes[column], probe, scratch, counts.ravel())
        np.matmul(counts, table, out=into)
    return sums


def _sparse(codes: SparseCodes, block: Array, probe: Probe) -> Array:
    from .count_loops import sum_nonzeros

    sums = np.zeros((len(block), BINS, probe.table.shape[1]), dtype=probe.table.dtype)
    table = np.ascontiguousarray(probe.table)
    sum_nonzeros(codes.codes, codes.rows, codes.starts, block, probe.codes, table, sums)
    # The probe is centred, so the zeros hold minus what the non-zeros do.
    sums[np.arange(len(block)), codes.zero[block]] -= np.ones(BINS, dtype=sums.dtype) @ sums
    return sums


def _chunk(codes: Array, others: list[Array], request: tuple[Array, list[int], list[Array]]) -> list[Array]:
    block, columns, tables = request
    probes = zip(others, columns, tables, strict=True)
    return [_dense(codes, block, other[column], table) for other, column, table in probes]


def _remote(chunks: Sequence[Any], block: Array, probes: Sequence[Probe]) -> list[Array]:
    import dask

    from .._cluster.scheduling import gather, shared, total

    sides, columns = zip(*(probe.codes for probe in probes), strict=True)
    request = shared((block, columns, [probe.table for probe in probes]))
    parts = [dask.delayed(_chunk)(own, others, request) for own, *others in zip(chunks, *sides, strict=True)]
    return gather(total(parts), parts, "Counting pairs")
