"""The effects of a selection's picks on each target, as a result."""

import numpy as np
import pandas as pd

from .._inference.evidence import judge
from .._methods.problem import Problem
from .._results import Effect, Effects, Selection
from .._table.labels import index_of
from .._types import Positions
from .directions import Directions


def effects(problem: Problem, selection: Selection, picks: Positions) -> Effects:
    """`picks` are the selection's columns in this design."""
    confirmed = picks[[pick.confirmed for pick in selection.picks]].tolist()
    evidence, targets = judge(problem.search(picks), confirmed, picks), problem.design.target.labels
    directions, rows, curves = Directions(problem.tests, confirmed), [], []
    for column, result, p_value in zip(picks.tolist(), evidence.telling, evidence.p_values, strict=True):
        for target, label in enumerate(targets):
            described = directions.of_pick(column, result, target)
            if len(targets) > 1:
                p_value = problem.rule.adjusted(described.p * len(targets), len(confirmed))
            effect = described.effect or (None, None, np.nan, np.nan, np.nan, described.unit)
            rows.append((label, described.direction.words, *effect, float(p_value)))
            curves.append(directions.frame(column, described))
    index = index_of([name for name in problem.design.names(picks) for _ in targets], "feature")
    frame = pd.DataFrame(rows, index, ["target", "direction", *Effect._fields, "p_value"], dtype=object)
    frame = frame.astype(dict.fromkeys(["change", "lower", "upper", "p_value"], float))
    notes = ["The intervals do not allow for the search, which inflates an effect that only just passed."]
    return Effects(frame, tuple(curves), selection, notes)
