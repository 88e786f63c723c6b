"""The evidence for each pick of a selection, and how far the design lets it be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.types import Array, Positions
from .multiplicity import Rule
from .search import Search
from .tests import Tests

CARRIED = 0.5
"""Others carry a feature's information if, with 95% confidence, they leave it under this part of its
effect."""
NEGLIGIBLE = 0.05
"""To be dropped, it must also be shown to explain less than this part of what is still unexplained."""
FEW_ROWS = 200
"""At 200 rows, a feature among 1,000 needs a tenth of the target's variance for an even chance of being
found."""
FEW_CASES = FEW_ROWS // 4
"""A rare case is worth about four rows of a balanced table."""
FEW_GROUPS = 20
"""The same share for a feature that varies only between groups is then over a half."""


class Evidence(NamedTuple):
    """Each column's test `given` the other confirmed ones, with its adjusted p-value."""

    columns: Positions
    given: Array
    p_values: Array
    rule: Rule

    @property
    def confirmed(self) -> Array:
        return self.p_values <= self.rule.level


def judge(search: Search, confirmed: Sequence[int], columns: Positions) -> Evidence:
    """Return the evidence for some columns, given those that the search confirmed.

    One that passes beside them and yet is not among them would make another fail, or would itself fail in
    the larger fit. It gets the level at which all would pass together.
    """
    tests, rule, order = search.tests, search.rule, np.argsort(columns)
    given = tests.scan(columns[order], confirmed)[np.argsort(order)]
    p_values = rule.adjusted(given["p"], len(confirmed) + 1)
    for place, column in enumerate(columns.tolist()):
        if column in confirmed:
            given[place], p_values[place] = search.evidence(column, confirmed)
        elif p_values[place] <= rule.level:
            larger = sorted([*confirmed, column])
            p_values[place] = max(p_values[place], *(search.evidence(j, larger)[1] for j in larger))
    return Evidence(columns, given, p_values, rule)


def carried(alone: Array, given: Array, part: float = CARRIED) -> Array:
    """Mark the features shown to add little. A test that lacks power has a wide bound, and shows nothing."""
    return np.isnan(given["p"]) | (given["bound"] * given["unexplained"] < part * alone["effect"])


def needless(tests: Tests, confirmed: Sequence[int], alone: Array, given: Array) -> Array:
    """Mark the carried features that are shown to add next to nothing.

    With few cases no bound is trusted, and nor is it that the picks part the classes exactly.
    """
    untested = np.isnan(given["p"])
    if scarcity(tests):
        return untested & (not any(tests.design.target.classes) or not tests.determines(confirmed))
    return untested | (carried(alone, given) & (given["bound"] < NEGLIGIBLE))


class Scarcity(NamedTuple):
    """What a design has too few of: groups, rows, weighted rows, blocks, cases, events or undecided rows."""

    number: int
    of: str


def scarcity(tests: Tests) -> Scarcity | None:
    """Name what the design has too few of for a powerful test."""
    rows, events = tests.design.rows, tests.design.target.events
    if rows.n_groups is not None and rows.n_groups < FEW_GROUPS:
        return Scarcity(rows.n_groups, "groups")
    if rows.n < FEW_ROWS:
        return Scarcity(rows.n, "rows")
    nulls = tests.pilot.testable([])
    if (
        rows.weights is not None
        and (size := max((one.residuals.size for one in nulls), default=0)) < FEW_ROWS
    ):
        return Scarcity(round(min(size, rows.effective_size)), "weighted rows")
    if rows.clusters is not None and (blocks := int(rows.clusters.max()) + 1) < FEW_GROUPS:
        return Scarcity(blocks, "blocks")
    if rows.classes is not None:
        cases = rows.n - int(np.bincount(rows.classes).max()) if events is None else int(events.sum())
        if cases < FEW_CASES:
            return Scarcity(cases, "cases" if events is None else "events")
    # Covariates that nearly fix the target leave its residual on a few rows.
    effective = max((one.residuals.effective_rows for one in nulls), default=0)
    return (
        Scarcity(round(effective), "undecided rows")
        if tests.design.covariates and 3 * effective < FEW_CASES
        else None
    )
