"""Solve a problem, and write up the choice as a `Selection`."""

from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from .._inference.evidence import Evidence, judge
from .._inference.signals import rivals
from .._methods.automatic import Decision
from .._methods.catalogue import decide
from .._methods.problem import Problem
from .._options import Sparsity, TableOptions
from .._prediction.held_out import by_prediction
from .._results import Pick, Selection
from .._table.labels import At, index_of, matches
from .._types import Array
from . import wording
from .directions import Directions
from .notes import notes
from .samples import plotted
from .score import unit_weights
from .substitutes import substitutes

SHOWN = 3
"""With fewer automatic picks than this, runners-up fill the list."""
COMPARED_SUBSTITUTES = 24


def solve(problem: Problem, sparsity: Sparsity) -> Decision:
    return by_prediction(problem) if sparsity == "cv" else decide(problem, sparsity)


def evidence_for(problem: Problem, decision: Decision, columns: Array) -> Evidence:
    """Judge some columns by the search that settled the size, or else by a search among the picks."""
    search, confirmed = problem.search(decision.choice.columns), decision.choice.confirmed
    return judge(search, search.confirmed() if confirmed is None else list(confirmed), columns)


def _candidates(problem: Problem, chosen: Array, count: int) -> tuple[Array, Array]:
    """Return the runners-up that would gain most beside the chosen columns, and those gains."""
    others = problem.columns[~np.isin(problem.columns, chosen)]
    slope = problem.relevance[others]
    if len(chosen) and len(others):
        slope = slope - problem.refit(chosen).weights[:, 0] @ problem.hsic.redundancy(chosen.tolist(), others)
    best = np.argsort(-slope, kind="stable")[:count]
    return others[best], np.maximum(slope[best], 0) ** 2


def _settings(problem: Problem, sparsity: Sparsity, options: TableOptions) -> dict[str, Any]:
    design, classes = problem.design, set(problem.hsic.classes)

    def named(columns: Array) -> list[Any]:
        pairs = zip(columns.tolist(), design.names(columns), strict=True)
        return [
            label if matches(design.data.labels, label) == [column] else At(column) for column, label in pairs
        ]

    settings = {"sparsity": sparsity, **vars(problem.options), **vars(options)}
    settings |= {"keep": named(problem.kept), "exclude": named(problem.excluded)}
    if design.covariates is None:
        settings["covariates"] = None
    if design.target.task != "mixed":
        settings["task"] = design.target.task
    if settings["kernel_y"] == "auto" and len(classes) == 1:
        settings["kernel_y"] = (
            "delta" if classes == {True} else "linear" if design.target.event else "gaussian"
        )
    return settings


def _similarity(problem: Problem, picks: list[Pick]) -> pd.DataFrame:
    """Compare the picks and their substitutes, taking each pick's closest first."""
    rounds = zip_longest(*(pick.substitutes for pick in picks))
    closest = list(dict.fromkeys(one.column for turn in rounds for one in turn if one))[:COMPARED_SUBSTITUTES]
    columns = np.array([*(pick.column for pick in picks), *closest], dtype=np.intp)
    labels = index_of(problem.design.names(columns))
    return pd.DataFrame(problem.hsic.among(columns).clip(0, 1), labels, labels)


def _picks(
    problem: Problem, decision: Decision, evidence: Evidence, weights: Array, gains: Array, shares: Array
) -> list[Pick]:
    """Return a pick for each of the evidence's columns. One that was not chosen is a candidate."""
    design, directions, columns = problem.design, Directions(problem.tests), evidence.columns
    sources = dict.fromkeys(decision.choice.columns.tolist(), problem.options.method)
    if problem.options.method == "scope" and decision.sizing:
        sources |= dict.fromkeys(set(sources) - set(decision.sizing.proposed), "audit")
    sources |= dict.fromkeys(problem.kept.tolist(), "keep")
    nearby, confirmed = (
        problem.tests.neighbours(columns),
        [j for j in columns[evidence.confirmed].tolist() if j in sources],
    )
    contested = rivals(problem.tests, confirmed)
    return [
        Pick(
            design.data.label(j),
            int(design.features.searchsorted(j)),
            j,
            float(weights[k]),
            float(problem.relevance[j]),
            float(gains[k]),
            j in confirmed,
            sources.get(j, "candidate"),
            substitutes(problem, j, nearby[k], decision.choice.columns),
            float(evidence.p_values[k]),
            float(shares[k]),
            *directions.of_pick(evidence, k),
            tuple(design.names(contested.get(j, ()))),
        )
        for k, j in enumerate(columns.tolist())
    ]


def report(problem: Problem, sparsity: Sparsity, options: TableOptions) -> Selection:
    design, decision = problem.design, solve(problem, sparsity)
    choice = decision.choice
    evidence = evidence_for(problem, decision, choice.columns)
    strength = evidence.shares if decision.sizing and decision.sizing.by == "model" else choice.gains
    order = np.lexsort([choice.columns, -problem.relevance[choice.columns], -strength])
    evidence = evidence.take(order)
    picks = _picks(problem, decision, evidence, choice.weights[order], choice.gains[order], evidence.shares)
    candidates = []
    if sparsity == "auto" and len(picks) < SHOWN:
        columns, gains = _candidates(problem, evidence.columns, SHOWN - len(picks))
        zeros = np.zeros(len(columns))
        candidates = _picks(problem, decision, evidence_for(problem, decision, columns), zeros, gains, zeros)
    coef = np.zeros(len(design.features))
    coef[design.features.searchsorted(choice.columns)] = choice.weights
    error, suggested = problem.hsic.error(problem.columns), []
    if options.task == "auto":
        suggested = list(wording.task_suggestions(problem, evidence.columns[evidence.confirmed].tolist()))
    values, target_values, row_weights = plotted(
        design, np.array([one.column for one in picks + candidates], np.intp)
    )
    return Selection(
        picks=tuple(picks),
        coef=coef,
        relevance=problem.relevance[design.features],
        labels=design.labels,
        candidates=tuple(candidates),
        notes=[*(one.note for one in suggested), *notes(problem, decision, picks, error)],
        settings=_settings(problem, sparsity, options),
        explained=problem.refit(choice.columns).gain if choice.explained is None else choice.explained,
        error=error,
        optimal=bool(choice.optimal),
        solver=choice.solver,
        reason=wording.reason(problem, decision),
        tasks=design.target.tasks,
        n_rows=design.n,
        similarity=_similarity(problem, picks),
        values=values,
        target_values=target_values,
        _unit_weights=unit_weights(problem, choice)[order],
        n_groups=design.rows.n_groups,
        suggestions=(*design.suggestions, *suggested),
        row_weights=row_weights,
    )
