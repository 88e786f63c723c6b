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
from .family import Family, likeliest
from .residuals import INTERACTION

WEAKEST = 3
ROUNDS = 2
"""How often all features may answer a drop. Among many alike ones, the search would wander from set to
set."""
WAITING, RETESTED = 64, 6
"""So many features that passed a scan wait their turn, and so many of those are tested again at each step."""
CORRELATED, RIVALS = 0.4, 6
"""A feature is weighed against so many of its correlates. A weaker one keeps a sixth of its effect at
most."""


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
        """Return Bonferroni's p-value or, under an FDR, that of one among `size` discoveries.

        Benjamini and Hochberg would divide by `size`. But features that join by their fit flatter the next
        ones, and bring correlated neighbours in, so this takes the mean of their thresholds up to that size.
        """
        return np.minimum(np.divide(bonferroni, (max(1, size) + 1) / 2 if self.is_fdr else 1), 1)

    def passes(self, bonferroni: Array | float, size: int) -> Array:
        return self.p_value(bonferroni, size) <= self.level


class Stepwise:
    """Grows and prunes the `confirmed` features among a `pool`. At most `most` of them are not `favoured`."""

    def __init__(self, family: Family, rule: Rule, pool: Array, favoured: Sequence[int], most: float) -> None:
        self.family, self.rule, self.confirmed = family, rule, list[int]()
        self._pool, self._favoured, self._most = pool, list(favoured), most
        self._partners: dict[int, int] = {}
        self._correlates: dict[int, Array] = {}
        self._winners: list[int] = []
        self._gone: set[int] = set()
        self.barred: dict[int, float] = {}
        """The p-values of those that failed a second time. Let in again, they could take turns for ever."""

    @property
    def places_left(self) -> float:
        return self._most - len(set(self.confirmed) - set(self._favoured))

    @property
    def is_exhaustive(self) -> bool:
        """Whether every feature and pair could have joined."""
        return self.places_left >= 2 and len(self._pool) == len(self.family.columns)

    def _passing(self, columns: Array) -> dict[int, tuple[bool, float, float]]:
        """Return the likeliest columns that pass given the confirmed ones, each with a key to sort it by."""
        results = self.family.scan(columns, self.confirmed)
        p, best = self.family.adjusted(results["p"]), likeliest(results)[:WAITING]
        best = best[self.rule.passes(p[best], len(self.confirmed) + 1)]
        return {int(columns[k]): (not results["settled"][k], p[k], -results["effect"][k]) for k in best}

    def _admit(self, columns: Sequence[int] | Array, most: float) -> bool:
        """Add the likeliest that passes, then the likeliest of the rest that still does, and so on."""
        before = len(self.confirmed)
        waiting = passing = (
            self._passing(np.setdiff1d(columns, [*self.confirmed, *self.barred]).astype(np.intp))
            if most
            else {}
        )
        for _ in track(count(), "Confirming features", len(waiting)):
            if passing:
                self.confirmed.append(next(iter(passing)))
                del waiting[self.confirmed[-1]]
            if not waiting or len(self.confirmed) - before >= most:
                break
            leaders = sorted(waiting, key=waiting.__getitem__)[:RETESTED]
            passing = self._passing(np.sort(leaders))
            waiting = {column: key for column, key in waiting.items() if column not in leaders} | passing
        return len(self.confirmed) > before

    def _widen(self) -> bool:
        """Add features from the whole pool or, failing that, a pair. Say whether there were any."""
        others, before = np.setdiff1d(self._pool, [*self.confirmed, *self.barred]), len(self.confirmed)
        if self._admit(others, self.places_left):
            return True
        if (
            self.places_left >= 2
            and len(others) >= 2
            and len((pairs := self.family.pairs(others, self.confirmed)).p)
        ):
            (a, b), p = pairs.columns[0].tolist(), float(self.family.adjusted_pairs(pairs.p[0]))
            if self.rule.passes(p, before + 2):
                self.confirmed += [a, b]
                self._partners |= {a: b, b: a}
        return len(self.confirmed) > before

    def evidence(self, column: int) -> tuple[Array, float]:
        """Return a confirmed feature's result given the others, and its Bonferroni p-value.

        One that joined in a pair was found among all pairs, and answers for that unless it now stands alone.
        """
        family, others = self.family, [other for other in self.confirmed if other != column]
        result, partner = family.test([column], others)[0], self._partners.get(column)
        p = float(family.adjusted(result["p"]))
        if partner not in others or (
            result["partner"] != partner and self.rule.passes(p, len(self.confirmed))
        ):
            return result, p
        others.remove(partner)
        result["kind"], result["partner"] = INTERACTION, partner
        together = family.pairs(np.sort([column, partner]), others).p.min(initial=1)
        return result, float(family.adjusted_pairs(together))

    def _rivals_of(self, column: int) -> Array:
        """Return a confirmed feature's closest correlates in the pool, but none that has gone before."""
        if column not in self._correlates:
            new = np.setdiff1d(self.confirmed, list(self._correlates)).astype(np.intp)
            for one, sizes in zip(new.tolist(), self.family.broad.correlates(self._pool, new), strict=True):
                close = np.flatnonzero(sizes > CORRELATED)
                self._correlates[one] = self._pool[close[np.argsort(-sizes[close], kind="stable")]]
        rivals = self._correlates[column]
        return np.sort(rivals[~np.isin(rivals, [*self.confirmed, *self._gone])][:RIVALS])

    def _revise(self, column: int) -> bool:
        """Drop a feature that fails, or replace it by a correlate that beats it. Say whether it went.

        It joined while other effects still acted as noise, when a neighbour can win by luck.
        """
        result, p = self.evidence(column)
        others = [other for other in self.confirmed if other != column]
        if not self.rule.passes(p, len(self.confirmed)):
            if column in self._gone:
                self.barred[column] = float(self.rule.p_value(p, len(self.confirmed)))
            self.confirmed = others
        elif self.is_exhaustive and column not in (*self._favoured, *self._winners):
            rivals = self._rivals_of(column)
            if best := likeliest(np.append(result, self.family.test(rivals, others)))[0]:
                self.confirmed = [*others, int(rivals[best - 1])]
                self._winners.append(self.confirmed[-1])
        if column not in self.confirmed:
            self._gone.add(column)
        return column not in self.confirmed

    def _prune(self, most: int | None = None) -> bool:
        """Revise the `most` weakest, or all, starting again after each change. Say whether there were any."""
        changed = False
        while True:
            columns = self.family.first.weakest_first(self.confirmed)[:most]
            if not any(map(self._revise, track(columns, "Checking features", len(columns)))):
                return changed
            changed = True

    def run(self, start: Sequence[int] = ()) -> "Stepwise":
        """Begin with the favoured features, then `start`, and go on until nothing joins or goes."""
        for rounds in count(1):
            self._admit(self._favoured, np.inf)
            while self._admit(start, self.places_left) or self._widen():
                pass
            # Each check costs a regression, so the strong features wait until the weak ones have settled.
            if not (self._prune(WEAKEST) or self._prune()):
                break
            if rounds == ROUNDS and len(start):
                self._pool = np.unique([*start, *self._favoured, *self.confirmed])
        return self
