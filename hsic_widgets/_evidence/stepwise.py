"""The one rule behind `confirmed`: a feature is confirmed if it beats chance given the others that are.

Features join one at a time, so each is tested given only those that have passed. Given all the picks at once,
noise that was chosen to fit would shrink the residual, and make more noise look real.
"""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from .._options import SolveOptions
from .._types import Array
from .._work import track
from .search import SHORTLIST, Search, likeliest

TRIED_PAIRS = 16


class Rule(NamedTuple):
    """A family-wise level or a false discovery rate."""

    level: float
    is_fdr: bool = False

    @classmethod
    def of(cls, options: SolveOptions) -> "Rule":
        return cls(options.level) if options.fdr is None else cls(options.fdr, True)

    def __str__(self) -> str:
        return f"a false discovery rate of {self.level:g}" if self.is_fdr else f"level {self.level:g}"

    def p_value(self, bonferroni: Array | float, size: int) -> Array:
        """Return Bonferroni's p-value, or Benjamini and Hochberg's for one of `size` discoveries."""
        return np.minimum(np.divide(bonferroni, max(1, size) if self.is_fdr else 1), 1)

    def passes(self, bonferroni: Array | float, size: int) -> Array:
        return self.p_value(bonferroni, size) <= self.level


class Stepwise:
    """Grows and prunes the `confirmed` features among a `pool`. At most `most` of them are not `favoured`."""

    def __init__(self, search: Search, rule: Rule, pool: Array, favoured: Sequence[int], most: float) -> None:
        self.search, self.rule, self.confirmed = search, rule, list[int]()
        self._pool, self._favoured, self._most = pool, list(favoured), most
        self._pairs: dict[int, tuple[int, float]] = {}

    @property
    def room(self) -> float:
        return self._most - len(set(self.confirmed) - set(self._favoured))

    def _passing(self, columns: Array, results: Array) -> list[int]:
        order = likeliest(results)
        passes = self.rule.passes(self.search.adjusted(results["p"][order]), len(self.confirmed) + 1)
        return list(columns[order[passes]].tolist())

    def _admit(self, waiting: Sequence[int], free: bool = False) -> None:
        """Add the likeliest that passes, and test the others that passed again, until none does."""
        columns = np.setdiff1d(waiting, self.confirmed).astype(np.intp)
        for _ in track(count(), "Confirming features", len(columns)):
            if not len(columns) or not (free or self.room > 0):
                break
            passing = self._passing(columns, self.search.scan(columns, self.confirmed))
            self.confirmed += passing[:1]
            columns = np.sort(passing[1:]).astype(np.intp)

    def _widen(self) -> bool:
        """Add features from the whole pool or, failing that, a pair. Say whether there were any."""
        others, before = np.setdiff1d(self._pool, self.confirmed), len(self.confirmed)
        if not len(others) or self.room < 1:
            return False
        if passing := self._passing(others, self.search.scan(others, self.confirmed)):
            self.confirmed.append(passing[0])
            self._admit(passing[1:SHORTLIST])
        elif self.room >= 2 and len((pairs := self.search.pairs(others, self.confirmed, TRIED_PAIRS)).p):
            (a, b), p = pairs.columns[0].tolist(), float(self.search.adjusted_pairs(pairs.p[0]))
            if self.rule.passes(p, before + 2):
                self.confirmed += [a, b]
                self._pairs |= {a: (b, p), b: (a, p)}
        return len(self.confirmed) > before

    def evidence(self, column: int) -> tuple[Array, float]:
        """Return a confirmed feature's result given the others, and its Bonferroni p-value."""
        result = self.search.test([column], [other for other in self.confirmed if other != column])[0]
        partner, paid = self._pairs.get(column, (None, 0.0))
        p = float(self.search.adjusted(result["p"]))
        return result, max(p, paid) if result["partner"] == partner else p  # It was found among all pairs.

    def _prune(self) -> bool:
        """Drop, from the last to join, each that no longer passes. Say whether there were any."""
        before = len(self.confirmed)
        for column in track(self.confirmed[::-1], "Checking features", before):
            if not self.rule.passes(self.evidence(column)[1], len(self.confirmed)):
                self.confirmed.remove(column)
        return len(self.confirmed) < before

    def run(self, start: Sequence[int] = ()) -> "Stepwise":
        """Begin with the favoured features, then `start`. It ends when a set comes round again."""
        self._admit(self._favoured, free=True)
        self._admit(start)
        seen = set[frozenset[int]]()
        while True:
            while self._widen():
                pass
            settled = not self._prune()
            while not settled and self._prune():
                pass
            if settled or frozenset(self.confirmed) in seen:
                return self
            seen.add(frozenset(self.confirmed))
