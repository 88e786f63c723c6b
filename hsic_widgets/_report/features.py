"""Any feature's own evidence, and why it is in or out of a selection."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._inference.evidence import carried
from .._inference.multiplicity import SMALLEST, benjamini_hochberg
from .._inference.scores import untested
from .._inference.tests import likeliest
from .._methods.problem import Problem
from .._results import Inquiry, Ranking, Selection
from .._types import Array
from .directions import Directions
from .samples import plotted
from .wording import on_samples

ADDS = "adds to the picks"


class _Tests(NamedTuple):
    """Each column's test `alone`, with its q-value, and its test `given` the confirmed picks."""

    columns: Array
    alone: Array
    q_values: Array
    given: Array


def _test_all(problem: Problem, selection: Selection, picks: Array) -> _Tests:
    """A q-value depends on every feature, so an inquiry reads the same tests as the ranking does."""
    tests, columns = problem.tests, np.union1d(problem.scored, picks)
    confirmed = picks[[pick.confirmed for pick in selection.picks]].tolist()
    alone = tests.scan(columns, [], tests.close)
    alone["p"] = np.maximum(alone["p"], SMALLEST)
    given = tests.scan(columns, confirmed) if confirmed else alone
    return _Tests(columns, alone, benjamini_hochberg(alone["p"]), given)


def _statuses(problem: Problem, selection: Selection, picks: Array, tests: _Tests) -> Array:
    """Say why each tested column is in or out."""
    columns, alone, q_values, given = tests
    real = q_values <= problem.rule.level
    names, statuses = problem.design.names, np.full(len(columns), "no evidence", dtype=object)
    confirmed = picks[[pick.confirmed for pick in selection.picks]]
    statuses[real] = "matters alone; unclear given the picks" if len(confirmed) else "matters alone"
    same = np.flatnonzero(real & carried(alone, given) & ~np.isin(columns, picks))
    if len(same) and len(confirmed):
        closest = problem.hsic.redundancy(confirmed.tolist(), columns[same]).argmax(axis=0)
        phrases = [
            f"carries the same as {'column ' * isinstance(name, int)}{name}" for name in names(confirmed)
        ]
        statuses[same] = np.array(phrases, dtype=object)[closest]
    statuses[problem.rule.passes(given["p"], len(confirmed) + 1)] = ADDS
    statuses[np.isnan(alone["p"])] = "cannot be tested in this design"
    statuses[np.isin(columns, problem.excluded)] = "excluded"
    for column, pick in zip(picks.tolist(), selection.picks, strict=True):
        statuses[columns == column] = ("kept" if pick.source == "keep" else "selected") + ", unconfirmed" * (
            not pick.confirmed
        )
    return statuses


def _set_aside(problem: Problem, column: int) -> str:
    why = problem.design.aside.get(column) if problem.design.coded.varies[column] else "is constant"
    return f"set aside: it {why}"


def ranking(problem: Problem, selection: Selection, picks: Array) -> Ranking:
    """`picks` are the selection's columns in this design."""
    design, tests = problem.design, _test_all(problem, selection, picks)
    columns, alone = tests.columns, tests.alone
    frame = pd.DataFrame(
        {
            "relevance": problem.relevance[columns],
            "p_value": alone["p"],
            "q_value": tests.q_values,
            "direction": Directions(problem.tests).words(columns, alone),
            "selected": np.isin(columns, picks),
            "status": _statuses(problem, selection, picks, tests),
        },
        columns,
    ).iloc[likeliest(alone)]
    if len(rest := np.setdiff1d(design.features, columns)):
        reasons = [_set_aside(problem, column) for column in rest.tolist()]
        aside = pd.DataFrame(
            {"relevance": 0.0, "direction": "not tested", "selected": False, "status": reasons}, rest
        )
        frame = pd.concat([frame, aside])
    frame.index = design.data.labels[frame.index].rename("feature")
    return Ranking(
        frame, selection, problem.rule.level, [*design.notes, *on_samples(problem.tests, first_look=False)]
    )


def inquire(problem: Problem, selection: Selection, picks: Array, column: int) -> Inquiry:
    design, columns = problem.design, np.array([column])
    if aside := column not in problem.scored and column not in picks:
        tests = _Tests(columns, untested(1), np.array([np.nan]), untested(1))
    else:
        every = _test_all(problem, selection, picks)
        tests = _Tests(*(part[every.columns == column] for part in every))
    status = _statuses(problem, selection, picks, tests)[0]
    pick = selection.picks[picks.tolist().index(column)] if column in picks else None
    telling = tests.given if status == ADDS and tests.q_values[0] > problem.rule.level else tests.alone
    size = sum(one.confirmed for one in selection.picks) + 1
    p_given = float(problem.rule.adjusted(tests.given["p"], size)[0])
    values, target_values, row_weights = plotted(design, columns)
    return Inquiry(
        label=design.data.label(column),
        column=column,
        relevance=float(problem.relevance[column]),
        p_value=float(tests.alone["p"][0]),
        p_value_given=pick.p_value if pick else p_given,
        direction=pick.direction if pick else Directions(problem.tests).of(column, telling[0]).words,
        selected=pick is not None,
        status=_set_aside(problem, column) if aside else status,
        values=values,
        target_values=target_values,
        tasks=design.target.tasks,
        notes=[],
        row_weights=row_weights,
        rivals=pick.rivals if pick else (),
    )
