"""The exact encoding: each cell becomes its midrank, or its level in a category."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from .._table.limits import require_memory
from .._table.sources import ALL, Dense, Index, Source
from .._types import Array
from .._work import spans, spread
from .levels import Levels

MAX_LEVELS = 1024
BLOCK_CELLS = 2**16


def midranks(block: Array) -> tuple[Array, Array, Array]:
    """Rank each row of `block`, in which missing values are +inf.

    Return the codes, the count of observed values and the count of distinct ones. With m observed values, a
    code is twice the midrank counted from zero, and 2m - 1 means missing.
    """
    count, n = block.shape
    order = np.argsort(block, axis=1)
    order += np.arange(0, count * n, n)[:, None]
    ordered = block.ravel().take(order)
    starts = np.ones((count, n), dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=starts[:, 1:])
    codes = np.empty((count, n), dtype=np.uint16 if n < 2**15 else np.uint32)
    observed, distinct = np.full(count, n), np.full(count, n)
    if starts.all():
        codes.ravel()[order] = np.arange(0, 2 * n, 2, dtype=codes.dtype)
    else:
        first = np.flatnonzero(starts)
        length = np.diff(first, append=starts.size)
        codes.ravel()[order.ravel()] = np.repeat((2 * (first % n) + length - 1).astype(codes.dtype), length)
        distinct = np.count_nonzero(starts, axis=1)
    gappy = ordered[:, -1] == np.inf
    if gappy.any():
        absent = block == np.inf
        observed -= absent.sum(axis=1)
        codes = np.where(absent, np.maximum(2 * observed - 1, 0)[:, None].astype(codes.dtype), codes)
    return codes, observed, distinct - gappy


def standardise(values: Array) -> Array:
    """Return z-scores along each row, ignoring NaN."""
    present = ~np.isnan(values)
    count = np.maximum(present.sum(axis=1, keepdims=True), 1)
    size = np.max(np.abs(values), axis=1, keepdims=True, where=present, initial=0)
    values = np.ldexp(values, -np.frexp(size)[1])  # Exact, and keeps the squares in range.
    values = values - np.nansum(values, axis=1, keepdims=True) / count
    deviation = np.sqrt(np.nansum(values**2, axis=1, keepdims=True) / count)
    return values / np.where(deviation > 0, deviation, 1)


class Ranked:
    """Every column of a source as exact codes, one row of `codes` a column.

    `levels` is 0 for an ordered column. For a category it counts the levels, of which missing is the last.
    `key` is a digest of all that a kernel can see.
    """

    def __init__(self, source: Source, unordered: Sequence[int], scale: str | None) -> None:
        self.n, p = source.shape
        self.scale = scale
        require_memory(p * (self.n * (2.0 if self.n < 2**15 else 4.0) + 400), f"A {self.n:,} x {p:,} table")
        self._source = source
        self._checks = np.zeros(p) if isinstance(source, Dense) and source.borrowed else None
        self.categories = {j: Levels.commonest(source.tally(j), MAX_LEVELS) for j in unordered}
        self.codes = np.empty((p, self.n), dtype=np.uint16 if self.n < 2**15 else np.uint32)
        self.observed, self.distinct = np.empty(p, dtype=np.int64), np.empty(p, dtype=np.int64)
        self.levels = np.zeros(p, dtype=np.int64)
        digests = spread(self._encode, spans(p, BLOCK_CELLS // self.n), "Ranking columns")
        for column, levels in self.categories.items():
            numbered = levels.number(self.raw(np.array([column]))[0])
            self.codes[column] = np.nan_to_num(numbered, nan=len(levels))
            self.levels[column] = len(levels) + (self.observed[column] < self.n)
        summary = [repr((self.n, scale)).encode(), self.levels.tobytes(), self.observed.tobytes(), *digests]
        self.key = hashlib.sha256(b"".join(summary)).digest()
        self.varies = self.distinct + (self.observed < self.n) > 1

    def _block(self, columns: Index) -> Array:
        block = np.ascontiguousarray(self._source.read(ALL, columns).T)
        finite = np.isfinite(block)
        return block if finite.all() else np.where(finite, block, np.inf)

    def _checksum(self, block: Array) -> Array:
        return (np.where(block == np.inf, 0.5, block) / np.arange(self.n, 2.0 * self.n)).sum(axis=1)

    def _encode(self, columns: slice) -> bytes:
        block = self._block(columns)
        self.codes[columns], self.observed[columns], self.distinct[columns] = midranks(block)
        if self._checks is not None:
            self._checks[columns] = self._checksum(block)
        return hashlib.sha256(self.codes[columns].data if self.scale == "rank" else block.data).digest()

    @cached_property
    def raw_key(self) -> bytes:
        """A digest of the raw values too, which ranks do not determine."""
        parts = spans(len(self.levels), BLOCK_CELLS // self.n)
        digests = spread(
            lambda part: hashlib.sha256(self._block(part).data).digest(), parts, "Reading columns"
        )
        return hashlib.sha256(b"".join([self.key, *digests])).digest()

    def raw(self, columns: Index) -> Array:
        """Return the values of these columns as rows of float64, with NaN where they are missing."""
        block = self._block(columns)
        if self._checks is not None and not np.array_equal(self._checks[columns], self._checksum(block)):
            raise ValueError(
                "data was edited after this analysis read it, and is too large to have been copied. "
                "Make a new Analysis, or run the cell again."
            )
        return np.where(block == np.inf, np.nan, block.astype(np.float64, copy=False))

    def codes_at(self, columns: Array, rows: Array) -> Array:
        """Return the codes of some columns (as rows of the result) at some rows."""
        return self.codes[np.ix_(columns, rows)]

    def quantiles(self, columns: Array) -> Array:
        """Return (midrank - 0.5) / observed for ordered columns, with NaN where they are missing."""
        twice = 2.0 * np.maximum(self.observed[columns], 0.5)[:, None]
        shares = (self.codes[columns] + 1.0) / twice
        return np.where(shares < 1, shares, np.nan)

    def scaled(self, columns: Array) -> Array:
        """Return ordered columns in the units that gamma refers to, with NaN where they are missing."""
        if self.scale == "rank":
            return ndtri(self.quantiles(columns))
        return self.raw(columns) if self.scale is None else standardise(self.raw(columns))
