"""Whole numbers may be a quantity or codes for classes. This tries the reading that was not taken."""

from collections.abc import Sequence

import numpy as np

from .._gram.cache import Cache
from .._results import Suggestion
from .._table.labels import listing
from .._types import Array
from .family import SHORTLIST, Family, likeliest
from .stepwise import Rule

ROWS_PER_CLASS = 5
MOST_CLASSES = 64
"""Numbers with more values than this, or with fewer than five rows to a value, are seldom codes."""


def other_reading(family: Family, rule: Rule, picks: Sequence[int], cache: Cache) -> list[Suggestion]:
    """Suggest the other task if, given the picks, it finds features that this one misses."""
    design, target = family.design, family.design.in_memory.target
    if (
        len(target.tasks) > 1
        or target.event
        or target.columns.reading(0).kind not in ("number", "text number")
    ):
        return []
    values = target.values[0]
    if np.any(values % 1) or not 2 < len(np.unique(values)) <= min(
        MOST_CLASSES, len(values) / ROWS_PER_CLASS
    ):
        return []
    task, meaning = ("regression", "a quantity") if target.classes[0] else ("classification", "classes")
    other = Family(design.with_tasks((task,)), family.columns, cache)

    def passing(tests: Family, columns: Array, given: Sequence[int]) -> Array:
        return rule.passes(tests.adjusted(tests.scan(columns, given)["p"]), 1)

    found = family.columns[likeliest(other.scan(family.columns, []))[:SHORTLIST]]
    found = found[passing(other, found, []) & ~passing(family, found, []) & ~np.isin(found, picks)]
    if not len(found := found[passing(other, found, picks)]):
        return []
    note = (
        f"The target holds whole numbers, and was read for {target.task}. Read as {meaning}, it also "
        f"depends on {listing(design.names(found))}. If that is what it is, pass task={task!r}."
    )
    return [Suggestion("task", task, note)]
