"""The quantised encoding: each cell becomes one byte, so that pairs of columns reduce to two-way counts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._types import Array
from .._work import spans, spread, track
from .codebook import BINS, EDGES, MAX_LEVELS, MISSING, Codebook, edges_of, sealed
from .levels import Levels
from .limits import require_memory
from .sources import ALL, Source, Sparse

BLOCK_CELLS = 2**22
EDGE_ROWS = 4096


@dataclass(frozen=True, eq=False)
class SparseCodes:
    """Codes of the non-zero cells in CSC form, and each column's code for zero."""

    codes: Array
    rows: Array
    starts: Array
    zero: Array
    n: int

    def __getitem__(self, column: int) -> Array:
        cells = slice(self.starts[column], self.starts[column + 1])
        dense = np.full(self.n, self.zero[column], dtype=np.uint8)
        dense[self.rows[cells]] = self.codes[cells]
        return dense


class Binned:
    """Every column of a source in 256 bins. `codes[k]` is column k: in memory, sparse or on a cluster."""

    def __init__(self, source: Source, unordered: Sequence[int], scale: str | None, sample: Source) -> None:
        self.n, p = source.shape
        self.scale = scale
        cells = (
            source.matrix.nnz
            if isinstance(source, Sparse)
            else 0
            if hasattr(source, "encode")
            else self.n * p
        )
        require_memory(cells + p * BINS * (24.0 if scale == "rank" else 56.0), f"A {self.n:,} x {p:,} table")
        self.categories = {j: Levels.commonest(source.tally(j), MAX_LEVELS) for j in unordered}
        self.codes: Any
        if isinstance(source, Sparse):
            self._book, self.codes, self._sums, digests = _encode_sparse(
                source, self.categories, scale != "rank"
            )
        else:
            rows = slice(None, None, -(-sample.shape[0] // EDGE_ROWS))
            edges = spread(
                lambda part: edges_of(sample.read(rows, part).T.copy()), spans(p, 64), "Finding bins"
            )
            self._book = Codebook(sealed(np.concatenate(edges)), self.categories, scale != "rank")
            encode = getattr(source, "encode", None)
            self.codes, self._sums, digests = (
                encode(self._book) if encode else _encode_dense(source, self._book)
            )
        self.counts = self._sums[0].astype(np.int64, copy=False)
        self.observed = self.n - self.counts[:, MISSING]
        self.varies = np.count_nonzero(self.counts, axis=1) > 1
        self.levels = np.zeros(p, dtype=np.int64)
        for column, levels in self.categories.items():
            self.levels[column] = len(levels) + (self.observed[column] < self.n)
        digest = hashlib.sha256(b"".join([repr((self.n, scale)).encode(), self.levels.tobytes(), *digests]))
        digest.update(self._sums.data)
        self.key = digest.digest()

    def centres(self, columns: Array) -> tuple[Array, Array]:
        """Return each bin's scaled value (NaN for missing), and the mean variance inside the bins."""
        counts = self.counts[columns, :MISSING].astype(np.float64)
        observed = np.maximum(self.observed[columns], 1)[:, None]
        if self.scale == "rank":
            upto, least = np.cumsum(counts, axis=1), 0.5 / observed
            centre = ndtri(((upto - counts / 2) / observed).clip(least, 1 - least))
            width = np.diff(ndtri((np.pad(upto, ((0, 0), (1, 0))) / observed).clip(least, 1 - least)), axis=1)
            blurred = ~self._book.exact_bins(columns)[:, :MISSING] & (counts > 1)
            blur = (counts * blurred * width**2).sum(axis=1) / 12
        else:
            total, squares = self._sums[1:, columns, :MISSING]
            centre = total / np.maximum(counts, 1)
            blur = np.maximum(squares - total * centre, 0).sum(axis=1)
            if self.scale == "standard":
                mean = total.sum(axis=1, keepdims=True) / observed
                variance = squares.sum(axis=1, keepdims=True) / observed - mean**2
                variance = np.where(variance > 0, variance, 1)
                centre, blur = (centre - mean) / np.sqrt(variance), blur / variance[:, 0]
        return np.pad(centre, ((0, 0), (0, 1)), constant_values=np.nan), blur / self.n


def _encode_dense(source: Source, book: Codebook) -> tuple[Array, Array, list[bytes]]:
    n, p = source.shape
    codes = np.empty((p, n), dtype=np.uint8)
    parts = spans(n, min(2**18, max(512, BLOCK_CELLS // p)))

    def encode(rows: slice) -> tuple[Array, bytes]:
        block = np.empty((p, rows.stop - rows.start), dtype=np.uint8)
        sums = book.encode(source.read(rows, ALL), block)
        codes[:, rows] = block
        return sums, hashlib.sha256(block.data).digest()

    sums: Any = 0
    digests: list[bytes] = []
    batches = spans(len(parts), 32)  # Summed in order, a batch at a time, so that few are held at once.
    for batch in track(batches, "Quantising rows", len(batches)):
        for part, digest in spread(encode, parts[batch], "Quantising rows"):
            sums = sums + part
            digests.append(digest)
    return codes, sums, digests


def _encode_sparse(
    source: Sparse, categories: dict[int, Levels], with_moments: bool
) -> tuple[Codebook, SparseCodes, Array, list[bytes]]:
    """Quantise the non-zeros alone: columns of like length are padded into a dense block with NaN."""
    matrix, (n, p) = source.matrix, source.shape
    lengths = np.diff(matrix.indptr)
    dtype = np.float32 if matrix.dtype == np.float32 else np.float64
    edges = np.empty((p, BINS - 1), dtype=dtype)
    codes, zero = np.empty(matrix.nnz, dtype=np.uint8), np.empty(p, dtype=np.uint8)
    sums = np.empty((3 if with_moments else 1, p, BINS), dtype=np.float64 if with_moments else np.int64)

    def encode(columns: Array) -> None:
        # Each row holds a column's non-zeros, then padding, then one zero.
        filled = np.arange(lengths[columns].max() + 1) < lengths[columns, None]
        cells = (matrix.indptr[columns, None] + np.arange(filled.shape[1]))[filled]
        block = np.full(filled.shape, np.nan, dtype=dtype)
        block[filled] = matrix.data[cells]
        around_zero = np.tile(np.array([0, np.finfo(dtype).smallest_subnormal], dtype), (len(columns), 1))
        edges[columns] = sealed(np.sort(np.hstack([edges_of(block, EDGES - 2), around_zero]), axis=1))
        block[:, -1] = 0
        levels = {j: categories[k] for j, k in enumerate(columns.tolist()) if k in categories}
        book, coded = Codebook(edges[columns], levels, with_moments), np.empty(block.shape, dtype=np.uint8)
        part = book.encode(block.T, coded)
        codes[cells], zero[columns] = coded[filled], coded[:, -1]
        part[0, :, MISSING] -= block.shape[1] - 1 - lengths[columns]
        for power, total in enumerate(part):
            extra = (n - lengths[columns] - 1) * (-book.middle) ** power
            total[np.arange(len(columns)), coded[:, -1]] += extra.astype(total.dtype)
        sums[:, columns] = part

    order, blocks = np.argsort(-lengths, kind="stable"), []
    while len(order):
        size = max(1, BLOCK_CELLS // 8 // (BINS + int(lengths[order[0]])))
        blocks.append(order[:size])
        order = order[size:]
    spread(encode, blocks, "Quantising columns")
    digests = [hashlib.sha256(part.data).digest() for part in (codes, matrix.indices, matrix.indptr, zero)]
    stored = SparseCodes(codes, matrix.indices, matrix.indptr, zero, n)
    return Codebook(edges, categories, with_moments), stored, sums, digests
