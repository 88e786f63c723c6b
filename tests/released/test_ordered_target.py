"""d7976b9 took an ordered target for classes, and what it pickled keeps that task."""

import pandas as pd

import hsic_widgets as hw

from . import cases
from .test_released_pickles import assert_same, load


def graded(ordered=True):
    """`record.save` stored this under d7976b9, with the oldest libraries, as "analysis_ordered"."""
    table = cases.numbers(60, 5)
    grade = pd.qcut(table.c, 3, labels=["low", "middle", "high"])
    return hw.Analysis(table.assign(c=grade if ordered else grade.cat.as_unordered()), ["y", "c"])


def test_an_ordered_target_beside_a_number_is_still_classes():
    selection = load("d7976b9", "analysis_ordered").select(2)
    assert selection.tasks == ("regression", "classification") != graded().select(2).tasks
    assert_same(selection, graded(ordered=False).select(2))
