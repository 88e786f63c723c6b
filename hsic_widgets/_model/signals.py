"""Which column acts: each confirmed pick's rivals, and whether it or one of them can be taken to act.

A p-value shows that a feature adds something. Among correlated columns, the one that adds it may only stand
near those that act. Effects too weak to confirm load on what the columns share, and a column near such a
pattern stands in for them all. So rivals are weighed with that background as a random effect. It is for
locating only: it would cost the confirmation its power where the target truly follows a shared pattern.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.cache import digest
from .._core.types import Array, Positions
from .fits import Fits
from .replacements import DECISIVE, Places, log_bayes_factors
from .tests import Tests

LEAST_SHARED = 1
"""A pick that shares less than one column's worth of variance with all the others follows no pattern."""
MOST_RIVALS = 100
EXPECTED_EFFECTS = 2
"""The prior odds that a column acts are this many in the number of features."""


class Signal(NamedTuple):
    """The columns that would fit about as well in a pick's place, and whether it or one of them acts."""

    rivals: Positions
    located: bool


def _on(tests: Tests, on: Fits, selected: list[int], results: Array) -> tuple[Signal, ...]:
    fits, nearby, found = on.fits(selected), dict(zip(selected, tests.neighbours(selected), strict=True)), []
    if not any(len(one.columns) or one.shared > LEAST_SHARED for one in nearby.values()):
        return tuple(Signal(one.columns, True) for one in nearby.values())
    sharing = [feature for feature in selected if nearby[feature].shared > LEAST_SHARED]
    places = [
        Places(fit, selected, results, fit.transform.spectrum(on.shared_kernel) if sharing else None, sharing)
        for fit in fits
    ]
    columns = np.unique(np.concatenate([selected, *(one.columns for one in nearby.values())]))
    has_background, is_other = (
        np.any([one.has_background for one in places], axis=0),
        ~np.isin(columns, selected),
    )
    for feature, row, shared in zip(
        selected, log_bayes_factors(on, places, columns), has_background, strict=True
    ):
        own = row[columns == feature]
        close = np.flatnonzero((row > own - np.log(DECISIVE)) & is_other)
        close = close[np.argsort(-row[close], kind="stable")]
        log_odds = np.logaddexp.reduce([*own, *row[close]]) + np.log(EXPECTED_EFFECTS / tests.count)
        located = len(close) <= MOST_RIVALS and (log_odds > 0 or not shared)
        found.append(Signal(columns[close[:MOST_RIVALS]], bool(located)))
    return tuple(found)


def signals(tests: Tests, confirmed: Sequence[int]) -> dict[int, Signal]:
    """Return each confirmed feature's signal. They are cached for as long as that set stays the same."""
    selected = sorted(confirmed)

    def compute() -> tuple[Signal, ...]:
        results = np.array([tests.of_selected(feature, selected) for feature in selected])
        found = _on(tests, tests.pilot, selected, results)
        is_clear = all(one.located and not len(one.rivals) for one in found)
        return found if is_clear or tests.pilot is tests.full else _on(tests, tests.full, selected, results)

    key = (tests.design.identity, "signals", tuple(selected), digest(tests.columns))
    return dict(zip(selected, tests.cache.get(key, compute), strict=True)) if selected else {}
