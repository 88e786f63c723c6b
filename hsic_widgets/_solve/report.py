"""Solve a problem, and write up the choice as a `Selection`."""

from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from .._options import Sparsity, TableOptions
from .._results import Pick, Selection
from .._table.labels import At, index_of, listing, matches
from .._table.notes import aside_notes
from .._types import Array
from .automatic import automatic
from .methods import Choice, at_size
from .problem import Problem
from .score import unit_weights
from .substitutes import SHORTLIST_ROWS, substitutes

SHOWN = 3
PLOTTED_ROWS = 5000
COMPARED_SUBSTITUTES = 24
LARGE_ERROR = 0.01


def solve(problem: Problem, sparsity: Sparsity) -> Choice:
    if sparsity == "auto":
        return automatic(problem)
    choice, notes = at_size(problem, sparsity)
    return replace(choice, notes=(*choice.notes, *notes))


def _notes(problem: Problem, choice: Choice, error: float) -> list[str]:
    table, hsic = problem.table, problem.hsic
    notes = [*table.notes, *aside_notes(table, {*problem.kept.tolist(), *problem.excluded.tolist()})]
    if table.held is not None:
        notes.append(
            f"Substitutes were shortlisted on {min(SHORTLIST_ROWS, table.n):,} rows, then compared on all."
        )
    elif hsic.table is not table:
        notes.append("For the Laplace kernel each column was quantised to 255 levels; error includes that.")
    vanished = problem.columns[(hsic.norms(problem.columns) == np.inf) & table.coded.varies[problem.columns]]
    if len(vanished):
        cause = (
            "the covariates determine them"
            if table.covariates
            else "their kernels are constant at this gamma"
        )
        notes.append(f"Set aside, since {cause}: {listing(table.data.labels[vanished])}.")
    narrow, narrow_target = hsic.too_narrow(problem.columns)
    sides = {"gamma_x": table.data.labels[narrow], "gamma_y": table.target.labels if narrow_target else []}
    for gamma, names in sides.items():
        if len(names):
            notes.append(
                f"The kernel of {listing(names)} is so narrow that most rows resemble no other. "
                f"Use a smaller {gamma}{'' if table.coded.scale else ', or a scale'}."
            )
    if error > LARGE_ERROR:
        notes.append(
            f"HSIC values may be off by {error:.2g}. Use a smaller gamma, scale='rank' or quantise=False."
        )
    notes += choice.notes
    if not choice.confirmed.any():
        notes.append("Nothing beats chance: unrelated features would score as high as these.")
    return notes


def _candidates(problem: Problem, chosen: Array) -> tuple[Array, Array]:
    """Return the runners-up that would gain most beside the chosen columns, and those gains."""
    others = problem.columns[~np.isin(problem.columns, chosen)]
    slope = problem.relevance[others]
    if len(chosen) and len(others):
        slope = slope - problem.refit(chosen).weights[:, 0] @ problem.hsic.redundancy(chosen.tolist(), others)
    best = np.argsort(-slope, kind="stable")[: SHOWN - len(chosen)]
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
    if table.task != "mixed":
        settings["task"] = table.task
    if settings["kernel_y"] == "auto" and len(classes) == 1:
        settings["kernel_y"] = "delta" if classes == {True} else "gaussian"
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


def report(problem: Problem, sparsity: Sparsity, options: TableOptions) -> Selection:
    table, choice = problem.table, solve(problem, sparsity)
    order = np.lexsort([choice.columns, -problem.relevance[choice.columns], -choice.gains])
    columns, kept = choice.columns[order], set(problem.kept.tolist())
    sources = [
        "keep" if j in kept else "audit" if j in choice.audited else problem.options.method for j in columns
    ]
    rows = list(
        zip(choice.weights[order], choice.gains[order], choice.confirmed[order], sources, strict=True)
    )
    if sparsity == "auto" and len(columns) < SHOWN:
        runners_up, gains = _candidates(problem, columns)
        columns = np.append(columns, runners_up)
        rows += [(0.0, gain, False, "candidate") for gain in gains]
    positions, nearest = table.features.searchsorted(columns), substitutes(problem, columns, choice.columns)
    picks = [
        Pick(
            table.data.label(j),
            at,
            j,
            float(weight),
            float(problem.relevance[j]),
            float(gain),
            bool(sound),
            source,
            near,
        )
        for j, at, (weight, gain, sound, source), near in zip(
            columns.tolist(), positions.tolist(), rows, nearest, strict=True
        )
    ]
    coef = np.zeros(len(table.features))
    coef[positions] = [pick.weight for pick in picks]
    error = problem.hsic.error(problem.columns)
    values, target_values = table.values(columns, PLOTTED_ROWS)
    return Selection(
        picks=tuple(picks[: len(order)]),
        coef=coef,
        relevance=problem.relevance[table.features],
        labels=table.labels,
        candidates=tuple(picks[len(order) :]),
        notes=_notes(problem, choice, error),
        settings=_settings(problem, sparsity, options),
        explained=problem.refit(choice.columns).gain if choice.explained is None else choice.explained,
        error=error,
        optimal=bool(choice.optimal),
        solver=choice.solver,
        reason=choice.reason,
        task=table.task,
        n_rows=table.n,
        similarity=_similarity(problem, picks[: len(order)]),
        values=_frame(values, (pick.label for pick in picks)),
        target_values=_frame(target_values, table.target.labels),
        _unit_weights=unit_weights(problem, choice)[order],
        _tasks=table.tasks,
    )
