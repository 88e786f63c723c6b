"""Quantising a sparse matrix by its stored cells alone."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._types import Array
from .._work import spans, spread
from .codebook import Bins, Codebook, within
from .edges import EDGE_ROWS, edges_beside
from .levels import Levels

BLOCK_CELLS = 2**19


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

    def at(self, columns: Array, rows: Array) -> Array:
        codes = np.empty((len(columns), len(rows)), dtype=np.uint8)
        for column, into in zip(columns.tolist(), codes, strict=True):
            self[column].take(rows, out=into)
        return codes


def encode_sparse(
    matrix: Any, categories: dict[int, Levels], scale: str | None, store: Callable[[slice, Bins], None]
) -> tuple[SparseCodes, list[bytes]]:
    """Return the codes of a canonical CSC matrix and their digests, and `store` each run of columns' bins."""
    n, p = matrix.shape
    starts = matrix.indptr.astype(np.int64)
    codes, zero = np.empty(matrix.nnz, dtype=np.uint8), np.empty(p, dtype=np.uint8)

    def encode(columns: slice) -> bytes:
        ends = starts[columns.start : columns.stop + 1]
        cells, lengths = slice(ends[0], ends[-1]), np.diff(ends)
        values = matrix.data[cells].astype(np.float64, copy=False)
        samples = [run[:: len(run) // EDGE_ROWS + 1] for run in np.split(values, ends[1:-1] - ends[0])]
        book = Codebook.of(edges_beside(samples, np.zeros(len(samples))), within(categories, columns), scale)
        summary, each = book.blank(), np.arange(len(samples) + 1, dtype=np.int64)
        codes[cells] = book.encode_runs(values, ends - ends[0], summary)
        # Zero is an edge, so it adds nothing to its bin's sums.
        zero[columns] = book.encode_runs(np.zeros(len(samples)), each, summary)
        summary.counts[each[:-1], zero[columns]] += n - lengths - 1
        store(columns, book.bins(summary))
        parts = codes[cells], matrix.indices[cells], lengths, zero[columns]
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()

    width = int(np.clip(BLOCK_CELLS * p // max(1, matrix.nnz), 1, 128))
    digests = spread(encode, spans(p, width), "Quantising columns")
    return SparseCodes(codes, matrix.indices, starts, zero, n), digests
