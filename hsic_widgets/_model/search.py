"""The stepwise search behind `confirmed`.

A move adds the features that pass their tests, puts correlates in the places of selected features, or adds a
pair. Then the features that no longer pass are removed. Each move from each set of features is tried once, so
the search ends.

Features are tested given only those that have passed: given all of a method's picks, noise that was chosen to
fit would shrink the residual, and make more noise look real.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._core.cache import digest
from .._core.types import Array, Positions
from .forward import forward, shortlist
from .model import AdditiveFit
from .multiplicity import Rule
from .replacements import Places, log_bayes_factors
from .scores import INTERACTION, MAIN
from .tests import Tests

MOST = 30
"""Without `fdr`, no automatic selection holds more than this beside the kept features: more are hard to
read."""
WEAKEST = 2
"""Once so many of the weakest selected features have passed, the stronger ones are likely to."""
WAITING = 32
"""At least so many features wait to join, since one may pass once stronger effects have been fitted."""
SWAPPED = 24
"""A selected feature is weighed against so many of its neighbours."""
LEAST_GAIN = 0.01
"""A gain in the log of a Bayes factor of less than this could be rounding."""


@dataclass(frozen=True, eq=False)
class Search:
    """A search of the `pool`. The `kept` features are tried first, and at most `most` others may join."""

    tests: Tests
    rule: Rule
    pool: Positions
    kept: tuple[int, ...] = ()
    most: float = np.inf

    def room(self, selected: Sequence[int]) -> float:
        return self.most - len({*selected} - {*self.kept})

    def evidence(self, column: int, selected: Sequence[int]) -> tuple[Array, float]:
        """Return a selected feature's result given the others, and its adjusted p-value.

        Two that pass only by their interaction were found among all pairs, and answer for that.
        """
        tests, size = self.tests, len(selected)
        result = tests.of_selected(column, selected)
        partner = int(result["partner"])
        if result["kind"] == INTERACTION and partner >= 0 and not self.rule.passes(result["p_own"], size):
            other = tests.of_selected(partner, selected)
            if other["partner"] == column and not self.rule.passes(other["p_own"], size):
                pair = sorted([column, partner])
                p = tests.screening.pairs(np.array(pair), selected, 0, pair).p.min(initial=1)
                return result, float(self.rule.adjusted(p, size, of_pair=True))
        return result, float(self.rule.adjusted(result["p"], size))

    def _joining(self, selected: list[int], columns: Positions, room: float) -> list[int]:
        """Return the likeliest column that passes, then the likeliest that still does, and so on."""
        results = self.tests.passing(columns, selected, self.rule)
        order = shortlist(self.tests, results)
        passing = np.count_nonzero(self.rule.passes(results["p"][order], len(selected) + 1))
        if not passing or room < 2:
            return columns[order[: min(passing, 1)]].tolist()
        # On a tall table, those that the pilot sample has settled join on its few rows.
        settled = results["settled"][order[0]]
        on = self.tests.pilot if settled else self.tests.full
        # Among a method's picks only those that pass wait, so that a slider's next step finds this cached.
        is_whole = on is self.tests.pilot and len(columns) == len(self.tests.columns)
        waiting = columns[order[: max(passing, WAITING * is_whole)]]
        question = ("forward", frozenset(selected), digest(waiting), min(room, len(waiting)), self.rule)
        return list(on.remember(question, lambda: tuple(forward(on, selected, waiting, room, self.rule))))

    def _additions(self, selected: list[int]) -> list[int]:
        """Return the features that join, scanning again after each batch."""
        joined: list[int] = []
        for columns, limited in ((np.array(self.kept, np.intp), False), (self.pool, True)):
            while (room := self.room(selected + joined) if limited else np.inf) and (
                batch := self._joining(selected + joined, columns, room)
            ):
                joined += batch
        return joined

    def _swaps(self, selected: list[int]) -> dict[int, int]:
        """Map selected features to the columns that would fit better in their places.

        A feature joined while other effects still acted as noise, when a neighbour can win by luck. If a swap
        was wrong, the feature passes beside its successor, and the next move brings it back.
        """
        free, on = [j for j in selected if j not in self.kept], self.tests.screening
        if not free or len(self.pool) == len(selected):
            return {}
        near = np.concatenate([found.columns[:SWAPPED] for found in self.tests.neighbours(free)])
        near = near[np.isin(near, self.pool) & ~np.isin(near, selected)]
        if not len(near):
            return {}
        columns = np.append(free, np.unique(near))
        results = np.array([self.tests.of_selected(feature, selected) for feature in free])
        factors = on.remember(
            ("swaps", tuple(selected), tuple(free), digest(columns), self.tests.count),
            lambda: log_bayes_factors(on, [Places(fit, free, results) for fit in on.fits(selected)], columns),
        )
        own, factors = np.nan_to_num(factors.diagonal(), neginf=np.inf), factors[:, len(free) :]
        gains, best = factors.max(axis=1) - own, columns[len(free) + factors.argmax(axis=1)]
        return {free[k]: int(best[k]) for k in np.flatnonzero(gains > LEAST_GAIN)}

    def _moves(self, selected: list[int]) -> Iterator[list[int]]:
        """Yield the sets of features that one move could lead to, with the likeliest first."""
        room = self.room(selected)
        if joining := self._additions(selected):
            yield self._pruned(sorted(selected + joining), WEAKEST)
        # Testing them all costs more than the rest of a move, so it waits until none is left to add.
        yield self._pruned(selected, None)
        if room and (swaps := self._swaps(selected)):
            yield self._pruned(sorted({*selected} - {*swaps} | {*swaps.values()}), WEAKEST)
        pairs = self.tests.pairs(self.pool if room >= 2 else self.pool[:0], selected)
        if self.rule.passes(pairs.p.min(initial=1), len(selected) + 2, of_pair=True):
            yield self._pruned(sorted(selected + pairs.columns[0].tolist()), WEAKEST)

    def _pruned(self, selected: list[int], most: int | None) -> list[int]:
        """Remove features that fail, the weakest first, until the `most` weakest pass in their own fit."""
        while selected:
            order = weakest_first(self.tests.pilot.fits(selected), selected)
            passes = (self.evidence(j, selected)[1] <= self.rule.level for j in order[:most])
            first = next((k for k, passed in enumerate(passes) if not passed), None)
            if first is None:
                break
            gone, passed = [order[first]], 0
            # The next weakest are tested on the fit less those gone, which spares fitting it anew each time.
            for column in order[first + 1 :]:
                result = self.tests.test([column], selected, without=[*gone, column])[0]
                if not self.rule.passes(result["p"], len(selected) - len(gone)) and result["kind"] == MAIN:
                    gone, passed = [*gone, column], 0
                elif (passed := passed + 1) > WEAKEST:
                    break
            selected = [j for j in selected if j not in gone]
        return selected

    def path(self) -> Iterator[list[int]]:
        """Yield no feature, and then the selected features after each move. All of the last ones pass."""
        selected: list[int] = []
        untried: dict[frozenset[int], Iterator[list[int]]] = {}
        while True:
            yield selected
            moves = untried.setdefault(frozenset(selected), self._moves(selected))
            moved = next(filter(selected.__ne__, moves), None)
            if (moved := self._pruned(selected, None) if moved is None else moved) == selected:
                return
            selected = moved

    def confirmed(self) -> list[int]:
        """Return the selected features at the end of the search."""
        key = (self.tests.design.identity, "search", self.rule, digest(self.pool), self.kept, self.most)
        return list(self.tests.cache.get(key, lambda: tuple([*self.path()][-1])))


def weakest_first(
    fits: Sequence[AdditiveFit], selected: Sequence[int], gone: Sequence[int] = ()
) -> list[int]:
    """Order features by what each adds to the others, in standard deviations of that under no effect."""
    added = sum((fit.drop_scores(selected, gone) for fit in fits), np.zeros(len(selected)))
    return [selected[place] for place in np.argsort(added, kind="stable")]
