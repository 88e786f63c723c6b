"""The family of tests: one for each feature and each pair, with p-values that allow for their number."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._codes.remote import RemoteSource
from .._design.design import Design
from .._design.encoding import SAMPLE_ROWS, held_size
from .._design.rows import numbered
from .._gram.cache import Cache
from .._types import Array
from .scores import untested
from .tester import TESTED_CLASSES, Pairs, Tester

CLOSE_ROWS = 2**18
"""A few features are tested on up to this many rows, which shows an effect of 0.01% of the variance."""
FETCHED_ROWS = 2**15
"""The same for a table on a cluster, whose rows must first be brought here."""
SETTLED = 1e-6
"""An adjusted p-value this small on a sample passes any level in use, so more rows would only cost time."""
SCANNED_CELLS = 2**24
"""All features are scanned on as many rows as make this many cells, which takes about a quarter of a
second."""
SHORTLIST = 16
"""So many of the likeliest features of a scan are tested closely."""
PAIR_SHARE = 0.05
"""The part of the level that goes to pairs. They are so many that a larger part would hardly help them."""
SUSPECT = 0.75
"""A regression leaves less than this of a target that its features determine, unless many act only
together."""
SUMMED_ROWS = 512
SMALLEST = 1e-300


def likeliest(results: Array) -> Array:
    """Order results by p-value, and by effect where that is too small to tell. Settled ones come first."""
    return np.lexsort(
        [-results["effect"], np.fmin(np.maximum(results["p"], SMALLEST), 2), ~results["settled"]]
    )


class Family:
    """Tests of `columns`. P-values allow for all usable features, so excluding one helps no other."""

    def __init__(self, design: Design, columns: Array, cache: Cache) -> None:
        self.design, self.columns, self._cache = design, columns, cache
        self.count = max(len(design.usable), len(columns), 1)
        self._pair_count = max(1, self.count * (self.count - 1) // 2)
        scanned = max(held_size((design.n, len(design.data))), SCANNED_CELLS // len(design.data))
        remote = isinstance(design.data.source, RemoteSource)
        self.close_rows = min(design.n, min(FETCHED_ROWS, scanned) if remote else CLOSE_ROWS)
        self.scanned_rows = self.close_rows if design.held is None else min(self.close_rows, scanned)
        rows = design.rows
        unlike = rows.has_rare_class or (rows.classes is not None and rows.classes.max() >= TESTED_CLASSES)
        self.first_rows = self.close_rows if unlike or self.close_rows <= 2 * SAMPLE_ROWS else SAMPLE_ROWS
        self._testers: dict[int, Tester] = {}

    def _tester(self, rows: int) -> Tester:
        if rows not in self._testers:
            self._testers[rows] = Tester(self.design, rows, self._cache)
        return self._testers[rows]

    @property
    def close(self) -> Tester:
        """Tests of a few features, on as many rows as can be afforded."""
        return self._tester(self.close_rows)

    @property
    def broad(self) -> Tester:
        """Scans of all features."""
        return self._tester(self.scanned_rows)

    @property
    def first(self) -> Tester:
        """A first look at a tall table, if a small sample is like it."""
        return self._tester(self.first_rows)

    def adjusted(self, p: Array | float) -> Array:
        """Allow for the search, by Bonferroni. The result can exceed 1, and is infinite if untested."""
        return np.fmin(np.maximum(p * (self.count / (1 - PAIR_SHARE)), SMALLEST), np.inf)

    def adjusted_pairs(self, p: Array | float) -> Array:
        return np.maximum(p * (self._pair_count / PAIR_SHARE), SMALLEST)

    def others(self, given: Sequence[int]) -> Array:
        return self.columns[~np.isin(self.columns, given)]

    def determines(self, given: Sequence[int]) -> bool:
        """Say whether these features leave nothing of the target to explain."""
        key = tuple(sorted(given))

        def compute() -> bool:
            fits, columns = self.first.residuals(key), np.array(key)
            if (
                not fits
                or not key
                or self.design.target.event
                or any(fit.unexplained >= SUSPECT for fit in fits)
            ):
                return not fits
            return _tabulated(self.first, columns) or _summed(self.design, columns)

        return self._cache.get((self.design.identity, "determines", key), compute)

    def _unless_determined(self, results: Array, given: Sequence[int]) -> Array:
        results = results.copy()
        if self.determines(given):
            results["p"], results["effect"] = np.nan, 0
        return results

    def test(
        self, columns: Sequence[int] | Array, given: Sequence[int], tester: Tester | None = None
    ) -> Array:
        """Test a few features closely. Unless told which `tester`, spare those that a first look settles."""
        if not len(columns):
            return untested(0)
        columns, first = np.array(columns, dtype=np.intp), tester or self.first
        results = self._unless_determined(first.test(columns, given, True), given)
        if first.rows.n < self.close_rows:
            results["settled"] = settled = self.adjusted(results["p"]) < SETTLED
            if not settled.all():
                results[~settled] = self.test(columns[~settled], given, self.close)
        return results

    def scan(self, columns: Array, given: Sequence[int], tester: Tester | None = None) -> Array:
        """Test any number of features, and then the likeliest closely."""
        if len(columns) <= 2 * SHORTLIST:
            return self.test(columns, given, tester)
        results = self._unless_determined((tester or self.broad).test(columns, given, False), given)
        best = np.sort(likeliest(results)[:SHORTLIST])
        results[best] = self.test(columns[best], given, tester)
        return results

    def covered(self, columns: Array, given: Sequence[int]) -> Array:
        """Return the columns whose pairs are scanned: all, or else the likeliest alone."""
        most = self.broad.reach(given)
        return (
            columns if len(columns) <= most else np.sort(columns[likeliest(self.scan(columns, given))[:most]])
        )

    def pairs(self, columns: Array, given: Sequence[int]) -> Pairs:
        """Test the likeliest pairs. One with under half the chi-square that it needs is not worth a test."""
        covered = columns[:0] if self.determines(given) else self.covered(columns, given)
        return self.broad.pairs(covered, given, float(np.log(self._pair_count)) ** 0.5)


def _tabulated(tester: Tester, given: Array) -> bool:
    """Say whether rows that agree in these features agree in the target, and nine cases in ten have one."""
    codes = tester.functions.codes(given)
    cells = pd.factorize(pd.util.hash_array(given) @ codes.astype(np.uint64))[0]
    if 2 * cells.max() > len(cells):
        return False
    outcomes = numbered(*tester.target.values)
    alone = np.bincount(cells)[cells[outcomes != np.bincount(outcomes).argmax()]] == 1
    return bool(alone.mean() < 0.1 and numbered(cells, outcomes).max() == cells.max())


def _summed(design: Design, given: Array) -> bool:
    """Say whether the target is exactly a weighted sum of these features' values, which their ranks hide."""
    data, target = design.in_memory.data, design.in_memory.target
    ordered = given[design.coded.levels[given] == 0]
    if set(target.tasks) != {"regression"} or len(ordered) < 2:
        return False
    rows = slice(None, None, max(1, data.shape[0] // SUMMED_ROWS))
    values = np.column_stack([data.read(rows, ordered), target.values.T[rows]])
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < 2 * len(ordered) + 8:
        return False
    values = values / np.maximum(np.abs(values).max(axis=0), 1e-300)
    x, y = np.split(values - values.mean(axis=0), [len(ordered)], axis=1)
    return bool(
        np.sum(np.square(y - x @ np.linalg.lstsq(x.T @ x, x.T @ y)[0])) < 1e-12 * np.sum(np.square(y))
    )
