"""The effects of a selection's picks on each target, as a result."""

import numpy as np
import pandas as pd

from .._design.target import Target
from .._inference.evidence import Evidence, judge
from .._inference.tests import Tests
from .._methods.problem import Problem
from .._results import Effect, Effects, Selection
from .._table.labels import index_of
from .._types import Array, Positions
from .directions import Directions


def _p_values(problem: Problem, confirmed: list[int], evidence: Evidence) -> Array:
    """Return picks x targets. Of several targets each is tested apart, and no row beats its pick."""
    design, target = problem.design, problem.design.target
    if len(target.tasks) == 1:
        return evidence.p_values[:, None]
    table = []
    for k, task in enumerate(target.tasks):
        alone = design.with_target(Target(target.columns.pick(np.array([k])), (task,)))
        tests = Tests(alone, problem.columns, problem.cache)
        table.append(
            [
                tests.test([j], confirmed, without=[j] if j in confirmed else [])["p"][0]
                for j in evidence.columns.tolist()
            ]
        )
    adjusted = problem.rule.adjusted(np.reshape(table, (len(table), -1)).T * len(table), len(confirmed))
    return np.maximum(adjusted, evidence.p_values[:, None])


def effects(problem: Problem, selection: Selection, picks: Positions) -> Effects:
    """`picks` are the selection's columns in this design."""
    confirmed = picks[[pick.confirmed for pick in selection.picks]].tolist()
    evidence, targets = judge(problem.search(picks), confirmed, picks), problem.design.target.labels
    directions, rows, curves = Directions(problem.tests, confirmed), [], []
    p_values = _p_values(problem, confirmed, evidence)
    for place, (column, result) in enumerate(zip(picks.tolist(), evidence.telling, strict=True)):
        for target, label in enumerate(targets):
            described = directions.of_pick(column, result, target)
            effect = described.effect or (None, None, np.nan, np.nan, np.nan, described.unit)
            rows.append((label, described.direction.words, *effect, p_values[place, target]))
            curves.append(directions.frame(column, described))
    index = index_of([name for name in problem.design.names(picks) for _ in targets], "feature")
    frame = pd.DataFrame(rows, index, ["target", "direction", *Effect._fields, "p_value"], dtype=object)
    frame = frame.astype(dict.fromkeys(["change", "lower", "upper", "p_value"], float))
    notes = ["The intervals do not allow for the search, which inflates an effect that only just passed."]
    return Effects(frame, tuple(curves), selection, notes)
