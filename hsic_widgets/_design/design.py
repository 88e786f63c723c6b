"""A table ready for analysis: coded features, the target and the covariates over the same rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._codes.binned import Binned
from .._codes.ranked import Ranked
from .._table.columns import Columns
from .._table.sources import ALL, BLOCK_CELLS, Dense, Index, Source
from .._types import Array, Label
from .._work import spans

Coded: TypeAlias = Ranked | Binned

SAMPLE_ROWS = 8192
LEAST_SAMPLE_ROWS = 1024
SAMPLE_CELLS = 2 * 10**7


def sample_rows(n: int, size: int, seed: int) -> Array:
    """Choose at most `size` of n rows, in increasing order."""
    return np.arange(n) if n <= size else np.sort(np.random.default_rng(seed).choice(n, size, replace=False))


def kept_rows(shape: tuple[int, int], seed: int) -> Array:
    """Choose the rows that a quantised table keeps in memory."""
    return sample_rows(shape[0], min(SAMPLE_ROWS, max(LEAST_SAMPLE_ROWS, SAMPLE_CELLS // shape[1])), seed)


@dataclass(frozen=True)
class _RowsOf:
    """Reads through `Ranked.raw`, which notices if borrowed data has been edited."""

    coded: Ranked

    def __call__(self, rows: Index, columns: Index) -> Array:
        if not (isinstance(columns, slice) and columns == ALL):
            return self.coded.raw(columns).T[rows]
        parts = spans(len(self.coded.levels), BLOCK_CELLS // self.coded.n)  # Never all of it at once.
        return np.hstack([self.coded.raw(part).T[rows] for part in parts])


@dataclass(frozen=True, eq=False)
class Design:
    """Columns are named by their position in `data`, which also holds any target given by label.

    `features` lists the feature columns, and `aside` says why some of them take no part unless kept.
    `leaks` says why some that do take part may give the target away.
    A quantised table has `held`, the data, target and covariates of a sample of its rows.
    """

    data: Columns
    target: Columns
    covariates: Columns | None
    features: Array
    tasks: tuple[str, ...]
    coded: Coded
    seed: int
    held: tuple[Source, ...] | None = None
    aside: dict[int, str] = field(default_factory=dict)
    leaks: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    _memo: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def n(self) -> int:
        return self.coded.n

    @property
    def task(self) -> str:
        return self.tasks[0] if len(set(self.tasks)) == 1 else "mixed"

    @property
    def classes(self) -> tuple[bool, ...]:
        return tuple(task == "classification" for task in self.tasks)

    @cached_property
    def labels(self) -> pd.Index:
        """The labels of the feature columns."""
        return self.data.labels if len(self.features) == len(self.data) else self.data.labels[self.features]

    @cached_property
    def usable(self) -> Array:
        """The feature columns that take part by default."""
        usable = np.zeros(len(self.data), dtype=bool)
        usable[self.features] = True
        usable[list(self.aside)] = False
        return np.flatnonzero(usable & self.coded.varies)

    def names(self, columns: Any) -> list[Label]:
        return [self.data.label(column) for column in columns]

    def _encode(self, side: int, columns: Columns, unordered: list[int], scale: str | None) -> Any:
        key = (side, tuple(unordered), scale)
        if key not in self._memo:
            if self.held is None:
                self._memo[key] = Ranked(columns.source, unordered, scale)
            else:
                self._memo[key] = Binned(columns.source, unordered, scale, self.held[side])
        return self._memo[key]

    def coded_target(self, classes: tuple[bool, ...]) -> Any:
        """Encode the target as the features are, with the marked columns as classes."""
        return self._encode(1, self.target, np.flatnonzero(classes).tolist(), self.coded.scale)

    @cached_property
    def coded_covariates(self) -> Any:
        """Encode the covariates by rank. One with few values, such as a batch number, is a category."""
        if self.covariates is None:
            return None
        values = (self.covariates.source if self.held is None else self.held[2]).read(ALL, ALL)
        few = [len(np.unique(column)) <= min(64, max(2, self.n // 10)) for column in values.T]
        return self._encode(
            2, self.covariates, sorted({*np.flatnonzero(few).tolist(), *self.covariates.unordered}), "rank"
        )

    def _in_memory(self) -> tuple[Source, ...]:
        """Return the data, the target and any covariates, over all rows or the held ones."""
        if self.held is not None:
            return self.held
        assert isinstance(self.coded, Ranked)
        data = Dense(_RowsOf(self.coded), self.data.source.shape)
        return (data, self.target.source, *([self.covariates.source] if self.covariates else []))

    @property
    def rows_in_memory(self) -> int:
        return self._in_memory()[0].shape[0]

    def subset(self, rows: Array) -> "Design":
        """Return an exactly coded table of some of the rows in memory."""
        mask = np.zeros(self.rows_in_memory, dtype=bool)
        mask[rows] = True
        data, target, *covariates = (source.where(mask) for source in self._in_memory())
        return replace(
            self,
            data=self.data.on(data),
            target=self.target.on(target),
            covariates=self.covariates.on(covariates[0]) if self.covariates else None,
            coded=Ranked(data, self.data.unordered, self.coded.scale),
            held=None,
        )

    def sample(self, most: int = SAMPLE_ROWS) -> "Design":
        """Return an exactly coded table of at most `most` rows: this one, if it qualifies."""
        if self.held is None and self.n <= most:
            return self
        most = min(most, self.rows_in_memory)
        if most not in self._memo:
            self._memo[most] = self.subset(sample_rows(self.rows_in_memory, most, self.seed))
        return self._memo[most]

    @property
    def ranked(self) -> Ranked:
        """The exact codes of a table that `sample` returned."""
        assert isinstance(self.coded, Ranked)
        return self.coded

    @cached_property
    def quantised(self) -> "Design":
        """The same rows in bins, for kernels that have no small factor."""
        if self.held is not None:
            return self
        rows = kept_rows(self.data.source.shape, self.seed)
        sources = self._in_memory()
        held = tuple(source.take(rows) for source in sources)
        return replace(
            self, coded=Binned(self.data.source, self.data.unordered, self.coded.scale, held[0]), held=held
        )

    def values(self, columns: Array, most: int) -> tuple[list[Any], list[Any]]:
        """Return some feature columns and the targets as the user knows them, on at most `most` rows."""
        data, target, *_ = self._in_memory()
        rows = sample_rows(data.shape[0], most, self.seed)

        def restored(side: Columns, source: Source, which: Array) -> list[Any]:
            block = source.read(ALL, which)[rows].T.astype(np.float64)
            block[np.isinf(block)] = np.nan
            return [side.reading(j).restore(values) for j, values in zip(which.tolist(), block, strict=True)]

        return restored(self.data, data, columns), restored(self.target, target, self.target.positions)
