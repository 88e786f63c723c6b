"""Solve a problem, and write up the choice as a `Selection`."""

from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from .._methods.automatic import automatic
from .._methods.catalogue import Choice, at_size, with_kept_checked
from .._methods.problem import Problem
from .._options import Sparsity, TableOptions
from .._results import Pick, Selection
from .._table.labels import At, index_of, matches
from .._types import Array
from .notes import notes
from .score import unit_weights
from .substitutes import substitutes

SHOWN = 3
PLOTTED_ROWS = 5000
COMPARED_SUBSTITUTES = 24


def solve(problem: Problem, sparsity: Sparsity) -> Choice:
    return automatic(problem) if sparsity == "auto" else at_size(problem, int(sparsity))


def _candidates(problem: Problem, chosen: Array, count: int) -> tuple[Array, Array]:
    """Return the runners-up that would gain most beside the chosen columns, and those gains."""
    others = problem.columns[~np.isin(problem.columns, chosen)]
    slope = problem.relevance[others]
    if len(chosen) and len(others):
        slope = slope - problem.refit(chosen).weights[:, 0] @ problem.hsic.redundancy(chosen.tolist(), others)
    best = np.argsort(-slope, kind="stable")[:count]
    return others[best], np.maximum(slope[best], 0) ** 2


def _settings(problem: Problem, sparsity: Sparsity, options: TableOptions) -> dict[str, Any]:
    table, classes = problem.table, set(problem.hsic.classes)

    def named(columns: Array) -> list[Any]:
        pairs = zip(columns.tolist(), table.names(columns), strict=True)
        return [
            label if matches(table.data.labels, label) == [column] else At(column) for column, label in pairs
        ]

    settings = {"sparsity": sparsity, **vars(problem.options), **vars(options)}
    settings |= {"keep": named(problem.kept), "exclude": named(problem.excluded)}
    if table.covariates is None:
        settings["covariates"] = None
    if table.target.task != "mixed":
        settings["task"] = table.target.task
    if settings["kernel_y"] == "auto" and len(classes) == 1:
        settings["kernel_y"] = (
            "delta" if classes == {True} else "linear" if table.target.event else "gaussian"
        )
    return settings


def _frame(values: list[Any], labels: Any) -> pd.DataFrame:
    if values and all(isinstance(column, np.ndarray) for column in values):
        return pd.DataFrame(np.array(values).T, columns=index_of(labels))
    return pd.DataFrame(dict(enumerate(values))).set_axis(index_of(labels), axis=1)


def _similarity(problem: Problem, picks: list[Pick]) -> pd.DataFrame:
    """Compare the picks and their substitutes, taking each pick's closest first."""
    rounds = zip_longest(*(pick.substitutes for pick in picks))
    rivals = list(dict.fromkeys(one.column for turn in rounds for one in turn if one))[:COMPARED_SUBSTITUTES]
    columns = np.array([*(pick.column for pick in picks), *rivals], dtype=np.intp)
    labels = index_of(problem.table.names(columns))
    return pd.DataFrame(problem.hsic.among(columns).clip(0, 1), labels, labels)


def _picks(problem: Problem, choice: Choice, order: Array, shown: int) -> list[Pick]:
    """Return the picks in this order, then enough runners-up to make `shown`."""
    table, columns = problem.table, choice.columns[order]
    sources = dict.fromkeys(choice.audited, "audit") | dict.fromkeys(problem.kept.tolist(), "keep")
    rows = [
        (choice.weights[k], choice.gains[k], choice.confirmed[k], sources.get(j, problem.options.method))
        for k, j in zip(order, columns.tolist(), strict=True)
    ]
    if len(columns) < shown:
        runners_up, gains = _candidates(problem, columns, shown - len(columns))
        columns = np.append(columns, runners_up)
        rows += [(0.0, gain, False, "candidate") for gain in gains]
    picks = []
    for j, row, nearest in zip(
        columns.tolist(), rows, substitutes(problem, columns, choice.columns), strict=True
    ):
        weight, gain, confirmed, source = row
        place = table.data.label(j), int(table.features.searchsorted(j)), j
        sizes = float(weight), float(problem.relevance[j]), float(gain)
        picks.append(Pick(*place, *sizes, bool(confirmed), source, nearest))
    return picks


def report(problem: Problem, sparsity: Sparsity, options: TableOptions) -> Selection:
    table, choice = problem.table, with_kept_checked(problem, solve(problem, sparsity))
    order = np.lexsort([choice.columns, -problem.relevance[choice.columns], -choice.gains])
    picks = _picks(problem, choice, order, SHOWN if sparsity == "auto" else 0)
    columns = np.array([pick.column for pick in picks], dtype=np.intp)
    coef = np.zeros(len(table.features))
    coef[table.features.searchsorted(choice.columns)] = choice.weights
    error = problem.hsic.error(problem.columns)
    values, target_values = table.values(columns, PLOTTED_ROWS)
    return Selection(
        picks=tuple(picks[: len(order)]),
        coef=coef,
        relevance=problem.relevance[table.features],
        labels=table.labels,
        candidates=tuple(picks[len(order) :]),
        notes=list(notes(problem, choice, error)),
        settings=_settings(problem, sparsity, options),
        explained=problem.refit(choice.columns).gain if choice.explained is None else choice.explained,
        error=error,
        optimal=bool(choice.optimal),
        solver=choice.solver,
        reason=choice.reason,
        tasks=table.target.tasks,
        n_rows=table.n,
        similarity=_similarity(problem, picks[: len(order)]),
        values=_frame(values, (pick.label for pick in picks)),
        target_values=_frame(
            target_values, [*table.target.labels, *(table.target.event.labels if table.target.event else [])]
        ),
        n_groups=table.rows.n_groups,
        suggestions=table.suggestions,
        _unit_weights=unit_weights(problem, choice)[order],
    )
