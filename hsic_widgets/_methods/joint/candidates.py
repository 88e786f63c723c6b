"""What a joint method works on: which rows, which candidates, and in what order.

Rows and columns are put in an order that follows from their content. Mini-batches, ties and rounding then
cannot depend on how the table happened to be arranged.
"""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._design.design import Design
from ..._gram.cache import Cache, digest
from ..._gram.objective import target_kernel
from ..._options import SolveOptions
from ..._table.labels import counted
from ..._types import Array
from ..._work import spans
from .points import ONE_HOT_LEVELS, Points, embed, minus_one
from .residual import squared_distances
from .screen import marginal_order, strongest_pairs
from .target_gram import Target

T = TypeVar("T")
WIDEST = 4096
"""A table with more candidates is first screened one column at a time."""
PAIRS = 16
PROBED_ROWS = 256
SCARCE = 20


class Solution(NamedTuple):
    """What a method found. `places` are among the problem's candidates."""

    places: Array
    weights: Array
    gains: Array
    notes: tuple[str, ...]
    solver: str
    exhaustive: bool = False


def content_key(table: Design, sample: Design, columns: Array, options: SolveOptions) -> Hashable:
    """Return a cache key for all that the joint kernels of these columns can see."""
    kernel, classes = target_kernel(table, options)
    return (
        table.n,
        sample.ranked.key,
        sample.coded_target(classes).key,
        sample.coded_covariates.key if sample.covariates else None,
        digest(columns),
        (kernel, options.kernel_x, options.gamma_x),
    )


def _mix(keys: Array) -> Array:
    for odd in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys = (keys ^ keys >> np.uint64(31)) * np.uint64(odd) + np.uint64(1)
    return keys ^ keys >> np.uint64(31)


def canonical_order(codes: Array, sides: Array) -> tuple[Array, Array]:
    """Order the columns (the rows of `codes`) and the table's rows by hashes, each refined from the other."""
    hashes = _mix(np.arange(1, int(max(codes.max(), sides.max())) + 2, dtype=np.uint64))
    row_keys = hashes[sides].sum(axis=0)
    column_keys = np.zeros(len(codes), np.uint64)
    for _ in range(2):
        before = _mix(row_keys)
        row_keys = before.copy()
        for part in spans(len(codes), 2**16 // codes.shape[1]):
            cells = hashes.take(codes[part])
            column_keys[part] = _mix(np.einsum("ji,i->j", cells, before))
            row_keys += np.einsum("ji,j->i", cells, column_keys[part])
    return np.argsort(column_keys, kind="stable"), np.argsort(row_keys, kind="stable")


class Problem:
    """At most `most_rows` rows and `WIDEST` free candidates. Nothing is computed until it is needed."""

    def __init__(
        self,
        table: Design,
        columns: Array,
        kept: Array,
        options: SolveOptions,
        cache: Cache,
        most_rows: int,
        widest: int = WIDEST,
    ) -> None:
        self.table, self.options, self._cache = table, options, cache
        self.sample = table.sample(most_rows)
        self.n, self.offered = self.sample.n, len(columns)
        content = content_key(table, self.sample, columns, options)
        self._key = ("joint", content, tuple(sorted(kept.tolist())), table.rows.seed, widest)
        self.columns, self._rows = self.remember("order", lambda: self._arrange(columns, kept, widest))
        self.kept = np.arange(len(kept))
        """The kept columns come first."""

    def remember(self, name: Hashable, compute: Callable[[], T]) -> T:
        return self._cache.get((self._key, name), compute)

    def _arrange(self, columns: Array, kept: Array, widest: int) -> tuple[Array, Array]:
        sample, free = self.sample, np.setdiff1d(columns, kept)
        if len(free) > widest:
            free = np.sort(free[marginal_order(sample, free, self.options, self._cache)[:widest]])
        columns = np.concatenate([kept, free]).astype(np.intp)
        sides = [sample.coded_target(target_kernel(self.table, self.options)[1]).codes]
        if sample.covariates:
            sides.append(sample.coded_covariates.codes)
        order, rows = canonical_order(sample.ranked.codes[columns], np.concatenate(sides))
        return columns[order[np.argsort(order >= len(kept), kind="stable")]], rows

    @cached_property
    def target(self) -> Target:
        return Target(self.table, self.sample, self.options, self._cache, self._rows)

    @cached_property
    def target_features(self) -> Array:
        return self.remember("target features", self.target.features)

    @cached_property
    def target_gram(self) -> Array:
        """P L P / n^2, whose product with a kernel sums to HSIC."""

        def compute() -> Array:
            gram = self.target.gram()
            gram /= self.n**2
            return gram

        return self.remember("target gram", compute)

    def points(self, places: Array, dtype: Any = np.float64, one_hot: int = ONE_HOT_LEVELS) -> Points:
        return embed(self.sample, self.columns[places], self._rows, dtype, one_hot)

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """The pairs of places that look most like interactions, and their z-scores."""
        return self.remember(
            "pairs",
            lambda: strongest_pairs(
                self.sample.ranked, self.columns, self._rows, self.target_features, PAIRS
            ),
        )

    @cached_property
    def strongest_alone(self) -> Array:
        """The free places, by falling HSIC of that feature alone."""
        free = self.columns[len(self.kept) :]
        order = self.remember("alone", lambda: marginal_order(self.sample, free, self.options, self._cache))
        return len(self.kept) + order

    def shortlist(self, count: int) -> Array:
        """Return the kept places and `count` others: the best in pairs (up to half), then the best alone."""
        if len(self.columns) <= len(self.kept) + count:
            return np.arange(len(self.columns))
        listed = np.concatenate(
            [self.kept, self.pairs[0][: count // 4].ravel(), self.strongest_alone[:count]]
        )
        return np.sort(list(dict.fromkeys(listed.tolist()))[: len(self.kept) + count])

    def contrast(self, places: Array, weights: Array) -> float:
        """Return the mean of 1 - k over pairs of rows, with these weights on the squared distances."""

        def compute() -> float:
            rows = self._rows[:: -(-self.n // PROBED_ROWS)]
            squared = squared_distances(embed(self.sample, self.columns[places], rows), weights)
            apart = squared[np.triu_indices(len(rows), 1)].astype(float)
            return -float(minus_one(apart, self.options.kernel_x, self.options.gamma_x).mean())

        return self.remember(("contrast", digest(places), digest(weights)), compute)

    def _rarest_class(self) -> int:
        """Return the fewest rows that the sample has of any class of the table, or n without classes."""
        classes = target_kernel(self.table, self.options)[1]
        levels, codes = self.table.coded_target(classes).levels, self.sample.coded_target(classes).codes
        counts = [np.bincount(codes[j], minlength=levels[j]).min() for j in np.flatnonzero(classes)]
        return int(min(counts, default=self.n))

    def pairs_among(self, places: Array) -> Array:
        """Return the promising pairs that lie within the sorted `places`, numbered as those are."""
        pairs = self.pairs[0]
        return places.searchsorted(pairs[np.isin(pairs, places).all(axis=1)])

    def notes(self, searched: int) -> list[str]:
        """Say which rows and candidates a search of `searched` candidates left out."""
        notes = []
        if self.n < self.table.n:
            notes.append(f"{self.options.method} used a random {self.n:,} of the {self.table.n:,} rows.")
            if (rarest := self._rarest_class()) < SCARCE:
                notes.append(
                    f"The rarest class has only {counted(rarest, 'row')} in that sample. Pass a subset in "
                    "which it is commoner, or use method='scope', which reads every row."
                )
        if len(self.columns) < self.offered:
            notes.append(
                f"The {self.offered:,} candidates were first screened to {len(self.columns):,} by their HSIC "
                "one at a time, so a pure interaction among the others cannot be found."
            )
        if searched < len(self.columns):
            notes.append(
                f"The search covered {searched:,} of {len(self.columns):,} candidates: those strongest "
                "alone or in a product of two."
            )
        return notes
