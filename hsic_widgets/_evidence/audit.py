"""The audit: a weighted generalised covariance measure of each other feature, given a set."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._design.design import Design
from .._gram.cache import Cache, digest
from .._results import Audit, Finding
from .._table.labels import counted
from .._types import Array
from .._work import spans, spread
from .functions import BLOCK_CELLS, tested
from .pairs import KEPT, Pairs, reach, scan_pairs
from .residuals import Residuals, residuals

LEAST_VARIANCE = 0.05
"""A function that keeps less of its variance than this, given the set, is explained by it."""
LOW_POWER_ROWS = 200


class Scores(NamedTuple):
    """Each column's largest z-score (NaN if it was not tested), and how many z-scores it has."""

    values: Array
    tests: Array


def critical(level: float, tests: int) -> float:
    """Return the two-sided Bonferroni threshold."""
    return float(-ndtri(level / 2 / max(1, tests)))


class Auditor:
    """Audits of one table, among `columns`. A long table is audited on a sample of its rows."""

    def __init__(self, table: Design, columns: Array, cache: Cache) -> None:
        self._whole, self._table, self._columns, self._cache = table, table.sample(), columns, cache
        sides = [
            self._table.coded,
            self._table.coded_target(table.target.classes),
            self._table.coded_covariates,
        ]
        self._key = ("audit", *(side and side.key for side in sides), digest(columns))
        self.rows = self._table.n
        self.low_power = self.rows < LOW_POWER_ROWS

    def _cached(self, name: Any, given: Sequence[int], compute: Any) -> Any:
        return self._cache.get((self._key, name, tuple(sorted(given))), compute)

    def _residuals(self, given: Sequence[int]) -> Residuals:
        return self._cached("left", given, lambda: residuals(self._table, np.array(sorted(given), dtype=int)))

    def _score(self, columns: Array, left: Residuals) -> Scores:
        """Take the larger of two variances, since the sandwich one is too small for a rare level."""
        squares = np.square(left.weights).T / left.freedom[:, None]

        def block(part: slice) -> Array:
            functions, owners = tested(self._table.ranked, columns[part])
            before = np.vecdot(functions, functions)
            functions -= functions @ left.basis.T @ left.basis
            after = np.vecdot(functions, functions)
            alive = (after > LEAST_VARIANCE * before) & (before > 1e-4) & (len(left.weights) > 0)
            covariances = np.square(functions @ left.weights.T)
            variances = np.maximum(
                np.square(functions, out=functions) @ squares, after[:, None] * squares.mean(0)
            )
            z = np.sqrt((covariances / np.maximum(variances, 1e-30)).max(axis=1, initial=0))
            best = np.full(part.stop - part.start, np.nan)
            np.fmax.at(best, owners[alive], z[alive].astype(np.float64))
            return np.stack([best, np.bincount(owners[alive], minlength=len(best)) * len(left.weights)])

        parts = spread(block, spans(len(columns), max(16, BLOCK_CELLS // self.rows)), "Auditing features")
        return Scores(*np.concatenate([np.empty((2, 0)), *parts], axis=1))

    def others(self, given: Sequence[int]) -> Array:
        return self._columns[~np.isin(self._columns, given)]

    def scores(self, given: Sequence[int]) -> Scores:
        """Score `others(given)`."""
        return self._cached("scores", given, lambda: self._score(self.others(given), self._residuals(given)))

    def _covered(self, given: Sequence[int]) -> Array:
        """Return the columns whose pairs are scanned: all, or else those that score highest alone."""
        others, most = self.others(given), reach(self.rows, self._residuals(given))
        if len(others) <= most:
            return others
        return np.sort(others[np.argsort(-np.nan_to_num(self.scores(given).values), kind="stable")[:most]])

    def pairs(self, given: Sequence[int]) -> Pairs:
        def compute() -> Pairs:
            return scan_pairs(self._table.ranked, self._covered(given), self._residuals(given))

        return self._cached("pairs", given, compute)

    def margin(self, column: int, given: Sequence[int], level: float, shared: bool = True) -> float:
        """Return one column's score over its threshold, with the level `shared` among all columns or not."""
        alone = np.array([column])
        score = self._cached(("one", column), given, lambda: self._score(alone, self._residuals(given)))
        tests = int(score.tests[0]) * (2 * max(1, len(self._columns) - len(given)) if shared else 1)
        return float(np.nan_to_num(score.values[0])) / critical(level, tests)

    def flagged(
        self, given: Sequence[int], level: float
    ) -> tuple[list[tuple[tuple[int, ...], float]], float]:
        """Return the flagged features with their scores, strongest first, and the threshold."""
        scores, others = self.scores(given), self.others(given)
        threshold = critical(level / 2, int(scores.tests.sum()))
        places = np.flatnonzero(scores.values > threshold)
        places = places[np.argsort(-scores.values[places], kind="stable")]
        return [((int(others[place]),), float(scores.values[place])) for place in places], threshold

    def flagged_pairs(self, given: Sequence[int], level: float) -> tuple[list[tuple[Any, float]], float]:
        pairs = self.pairs(given)
        threshold = critical(level / 2, pairs.tests)
        found = zip(pairs.columns.tolist(), pairs.scores.tolist(), strict=True)
        return [(tuple(pair), score) for pair, score in found if score > threshold], threshold

    def limits(self, given: Sequence[int]) -> list[str]:
        """Say what an audit of this set did not cover."""
        notes, others, covered = [], len(self.others(given)), len(self._covered(given))
        if self.rows < self._whole.n:
            notes.append(f"The audit used a random sample of {self.rows:,} of the {self._whole.n:,} rows.")
        if covered < others:
            notes.append(
                f"The pair scan covered the {covered:,} of {others:,} features that score highest alone, "
                f"which is {covered * (covered - 1) / (others * (others - 1)):.2%} of the pairs."
            )
        return notes

    def report(self, given: Sequence[int], level: float) -> Audit:
        table, scores = self._whole, self.scores(given)
        features, threshold = self.flagged(given, level)
        pairs, pair_threshold = self.flagged_pairs(given, level)
        notes = self.limits(given)
        free = self.rows - len(self._residuals(given).basis)
        low_power = self.low_power or free < LOW_POWER_ROWS // 2
        if low_power:
            notes.append(
                f"With only {self.rows:,} rows and {counted(len(given), 'feature')} given, the audit has "
                'little power: "nothing found" does not mean that nothing was missed.'
            )
        if untested := int(np.isnan(scores.values).sum()):
            notes.append(
                f"Not tested, since what is given nearly determines them: {counted(untested, 'feature')}."
            )
        if len(features) > 1:
            notes.append(
                "A missed feature also raises flags on its correlates: add the first and audit again."
            )
        if len(pairs) == KEPT:
            notes.append(f"Only the {KEPT} strongest pairs are listed.")
        values = np.full(len(table.data), np.nan)
        values[self.others(given)] = scores.values
        return Audit(
            given=table.names(given),
            findings=tuple(
                Finding(tuple(table.names(ends)), ends, score) for ends, score in features + pairs
            ),
            scores=pd.Series(values[table.features], table.labels, name="score"),
            threshold=threshold,
            pair_threshold=pair_threshold,
            level=level,
            low_power=low_power,
            notes=notes,
        )
