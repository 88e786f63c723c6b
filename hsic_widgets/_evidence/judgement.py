"""The evidence for each pick of a selection, and how far the design lets it be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._table.labels import counted
from .._types import Array
from .family import Family
from .scores import RESULT
from .stepwise import Rule, Stepwise

CARRIED = 0.5
"""Others carry a feature's information if, with 95% confidence, they leave it under this part of its
effect."""
NEGLIGIBLE = 0.05
"""To be dropped, it must also be shown to explain less than this part of what is still unexplained."""
FEW_ROWS = 200
"""At 200 rows, a feature among 1,000 needs a tenth of the target's variance for an even chance of being
found."""
FEW_GROUPS = 20
"""The same share for a feature that varies only between groups is then over a half."""


class Evidence(NamedTuple):
    """Each column's test `alone`, and its test `given` the other confirmed ones, with its p-value."""

    columns: Array
    alone: Array
    given: Array
    p_values: Array
    rule: Rule

    @property
    def confirmed(self) -> Array:
        return self.p_values <= self.rule.level

    @property
    def shares(self) -> Array:
        """Average what each explains first and last, which for two features is their Shapley value."""
        effects = self.alone["effect"].astype(np.float64) + self.given["effect"]
        effects = effects if effects.any() else np.ones(len(effects))
        return effects / effects.sum()

    def take(self, places: Array) -> "Evidence":
        return Evidence(
            self.columns[places], self.alone[places], self.given[places], self.p_values[places], self.rule
        )


def confirm(family: Family, rule: Rule, columns: Array, kept: Sequence[int]) -> Stepwise:
    """Apply the rule among the columns that a method chose."""
    return Stepwise(family, rule, np.sort(columns), kept, np.inf).run()


def judge(steps: Stepwise, columns: Array) -> Evidence:
    """Return the evidence for some columns, given those that `steps` confirmed."""
    family, size, order = steps.family, len(steps.confirmed), np.argsort(columns)
    alone, given, p_values = (
        np.empty(len(columns), RESULT),
        np.empty(len(columns), RESULT),
        np.empty(len(columns)),
    )
    alone[order] = family.scan(columns[order], [])
    others = order[~np.isin(columns[order], steps.confirmed)]
    given[others] = family.scan(columns[others], steps.confirmed)
    p_values[others] = steps.rule.p_value(family.adjusted(given["p"][others]), size + 1)
    p_values[others] = np.maximum(
        p_values[others], [steps.barred.get(j, 0) for j in columns[others].tolist()]
    )
    for place in np.setdiff1d(order, others):
        given[place], p = steps.evidence(int(columns[place]))
        p_values[place] = steps.rule.p_value(p, size)
    return Evidence(columns, alone, given, p_values, steps.rule)


def carried(alone: Array, given: Array) -> Array:
    """Mark the features shown to add little. A test that lacks power has a wide bound, and shows nothing."""
    return np.isnan(given["p"]) | (given["bound"] * given["unexplained"] < CARRIED * alone["effect"])


def needless(family: Family, alone: Array, given: Array) -> Array:
    """Mark the carried features that are shown to add next to nothing. With few cases no bound is trusted."""
    shown = carried(alone, given) & (given["bound"] < NEGLIGIBLE) & (not scarcity(family))
    return np.isnan(given["p"]) | shown


def scarcity(family: Family) -> str:
    """Name what the design has too few of for a powerful test, or return ""."""
    rows, target = family.design.rows, family.design.target
    if rows.n_groups is not None and rows.n_groups < FEW_GROUPS:
        return counted(rows.n_groups, "group")
    if rows.effective_size < FEW_ROWS:
        return f"{counted(round(rows.effective_size), 'row')}{'' if rows.weights is None else ' in effect'}"
    if rows.units is not None and (blocks := int(rows.units.max()) + 1) < FEW_GROUPS:
        return counted(blocks, "block") + " of time"
    if rows.classes is None:
        return ""
    events = target.events
    cases = rows.n - int(np.bincount(rows.classes).max()) if events is None else int(events.sum())
    # A rare case is worth about four rows of a balanced table.
    return counted(cases, "case" if events is None else "event") if 4 * cases < FEW_ROWS else ""
