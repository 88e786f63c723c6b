"""A table ready for analysis: coded features, with the rows, the target and the adjustment of its study."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from .._codes.ranked import Ranked
from .._codes.remote import beside
from .._results import Suggestion
from .._table.columns import Columns
from .._table.sources import ALL, BLOCK_CELLS, Dense, Index, Source
from .._types import Array, Label
from .._work import spans
from .adjustment import Adjustment
from .encoding import SAMPLE_ROWS, Coded, encode, held_size
from .rows import Rows
from .target import Target

T = TypeVar("T")


@dataclass(frozen=True)
class _RowsOf:
    """Reads through `Ranked.raw`, which notices if borrowed data has been edited."""

    coded: Ranked

    def __call__(self, rows: Index, columns: Index) -> Array:
        if not (isinstance(columns, slice) and columns == ALL):
            return self.coded.raw(columns).T[rows]
        parts = spans(len(self.coded.levels), BLOCK_CELLS // self.coded.n)  # Never all of it at once.
        return np.hstack([self.coded.raw(part).T[rows] for part in parts])


class Held(NamedTuple):
    """The rows whose values are in memory: their positions, their data and their target."""

    positions: Array
    data: Source
    target: Target


class Study(NamedTuple):
    """The design's own parts at some `positions`, or at all rows if that is None."""

    positions: Array | None
    rows: Rows
    target: Target
    adjustment: Adjustment | None


@dataclass(frozen=True, eq=False)
class Design:
    """Columns are named by their position in `data`, which also holds any that an option named by label.

    `features` lists the feature columns, and `aside` says why some of them take no part unless kept.
    `leaks` says why some that do take part may give the target away. Only a quantised table has `held`.
    """

    data: Columns
    features: Array
    coded: Coded
    rows: Rows
    target: Target
    covariates: Columns | None = None
    held: Held | None = None
    roles: dict[int, str] = field(default_factory=dict)
    """The option that named each column that is no feature."""
    aside: dict[int, str] = field(default_factory=dict)
    leaks: dict[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    suggestions: tuple[Suggestion, ...] = ()
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def n(self) -> int:
        return self.coded.n

    @cached_property
    def adjustment(self) -> Adjustment | None:
        return Adjustment(self.covariates, self.rows) if self.covariates else None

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

    @property
    def options(self) -> set[str]:
        """The options of study design that are in force."""
        rows = self.rows
        parts = {
            "groups": rows.groups,
            "order": rows.times,
            "sample_weight": rows.weights,
            "event": self.target.event,
        }
        return {name for name, part in parts.items() if part is not None}

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep a small answer for as long as this design lives."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def with_tasks(self, tasks: tuple[str, ...]) -> "Design":
        """Return the same design with its targets read for other tasks."""
        held = self.held and self.held._replace(target=replace(self.held.target, tasks=tasks))
        return self.remember(
            tasks, lambda: replace(self, target=replace(self.target, tasks=tasks), held=held)
        )

    def names(self, columns: Any) -> list[Label]:
        return [self.data.label(column) for column in columns]

    def _target_at(self, positions: Array) -> Target:
        """The held rows need no second trip to a cluster."""
        is_held = self.held is not None and np.array_equal(positions, self.held.positions)
        return self.in_memory.target if is_held else self.target.take(positions)

    def coded_target(self, classes: tuple[bool, ...]) -> Any:
        """Encode the target's half of a kernel as the features are, with the marked columns as classes."""

        def compute() -> Coded:
            source, sample = self.target.for_kernels(self.rows.weights).source, None
            if self.held is not None:
                uniform = self.rows.uniform_sample(len(self.held.positions))
                sample = (
                    source.take(uniform) if self.target.event else self._target_at(uniform).columns.source
                )
            scale, unordered = (
                None if self.target.event else self.coded.scale,
                np.flatnonzero(classes).tolist(),
            )
            return encode(beside(self.data.source, source), unordered, scale, self.rows, sample)

        return self.remember(classes, compute)

    @cached_property
    def in_memory(self) -> Held:
        """The held rows of a quantised table, or all those of an exact one."""
        if self.held is not None:
            return self.held
        return Held(np.arange(self.n), Dense(_RowsOf(self.ranked), self.data.source.shape), self.target)

    @cached_property
    def rows_in_memory(self) -> Rows:
        """What `subset`'s positions refer to."""
        return self.rows if self.held is None else self.rows.take(self.held.positions)

    def covariates_at(self, rows: Array) -> Columns | None:
        return self.covariates and self.covariates.on(self.covariates.source.take(rows))

    def subset(self, rows: Array) -> "Design":
        """Return an exactly coded design of some of the rows in memory, in increasing order."""
        positions, data, target = self.in_memory
        mask = np.zeros(len(positions), dtype=bool)
        mask[rows] = True
        data, own = data.where(mask), self.rows.take(positions[mask])
        return replace(
            self,
            data=self.data.on(data),
            coded=encode(data, self.data.unordered, self.coded.scale, own, None),
            rows=own,
            target=target.take(np.flatnonzero(mask)),
            covariates=self.covariates_at(positions[mask]),
            held=None,
        )

    def sample(self, most: int = SAMPLE_ROWS) -> "Design":
        """Return an exactly coded design of at most `most` rows: this one, if it qualifies."""
        if self.held is None and self.n <= most:
            return self
        most = min(most, self.rows_in_memory.n)
        return self.remember(("sample", most), lambda: self.subset(self.rows_in_memory.sample(most)))

    def study(self, most: int) -> Study:
        """Return the rows, the target and the adjustment on a sample of at most `most` of all the rows."""
        if self.n <= most:
            return Study(None, self.rows, self.target, self.adjustment)

        def sampled() -> Study:
            positions = self.rows.sample(most)
            rows, covariates = self.rows.take(positions), self.covariates_at(positions)
            adjustment = Adjustment(covariates, rows) if covariates else None
            return Study(positions, rows, self._target_at(positions), adjustment)

        return self.remember(("study", most), sampled)

    @property
    def ranked(self) -> Ranked:
        """The exact codes of a design that `sample` or `subset` returned."""
        assert isinstance(self.coded, Ranked)
        return self.coded

    @cached_property
    def quantised(self) -> "Design":
        """The same rows in bins, for kernels that have no small factor."""
        if self.held is not None:
            return self
        held, uniform = hold(self.in_memory.data, self.target, self.rows)
        coded = encode(self.data.source, self.data.unordered, self.coded.scale, self.rows, uniform)
        return replace(self, coded=coded, held=held)

    def values(self, columns: Array, rows: Array) -> tuple[list[Any], list[Any]]:
        """Return some features, and the targets and any event, as the user knows them, at rows in memory."""
        _, data, target = self.in_memory

        def restored(table: Columns, source: Source, which: Array) -> list[Any]:
            block = source.read(ALL, which)[rows].T.astype(np.float64)
            block[np.isinf(block)] = np.nan
            return [table.reading(j).restore(values) for j, values in zip(which.tolist(), block, strict=True)]

        targets = restored(target.columns, target.columns.source, target.columns.positions)
        events = [] if target.events is None else [pd.Series(target.events[rows])]
        return restored(self.data, data, columns), targets + events


def hold(data: Source, target: Target, rows: Rows) -> tuple[Held, Source]:
    """Return the rows to keep in memory, and a uniform sample of as many, by which to place the bins."""
    size = held_size(data.shape)
    positions, uniform = rows.sample(size), rows.uniform_sample(size)
    held = Held(positions, data.take(positions), target.take(positions))
    return held, held.data if np.array_equal(positions, uniform) else data.take(uniform)
