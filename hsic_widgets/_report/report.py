"""Solve a problem, and write up the choice as a `Selection`."""

from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from .._design.design import Design
from .._gram.cache import Cache
from .._gram.gram import Device
from .._inference.evidence import Evidence, judge
from .._inference.signals import Signal, signals
from .._methods.automatic import Decision
from .._methods.catalogue import decide
from .._methods.choice import Choice
from .._methods.problem import Problem
from .._options import SolveOptions, Sparsity, TableOptions
from .._prediction.held_out import by_prediction
from .._results import Pick, Selection
from .._table.labels import handle, index_of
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


def chosen_columns(
    sparsity: Sparsity, options: SolveOptions, budget: int, device: Device, design: Design
) -> Array:
    """Select with a cache of its own, which cannot push out what the sliders need."""
    return solve(Problem(design, options, Cache(budget), device), sparsity).choice.columns


def confirmed_columns(
    sparsity: Sparsity, options: SolveOptions, cache: Cache, device: Device, design: Design
) -> Array:
    problem = Problem(design, options, cache, device)
    decision = solve(problem, sparsity)
    evidence = evidence_for(problem, decision, decision.choice.columns)
    return evidence.columns[evidence.confirmed]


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
    settings = {"sparsity": sparsity, **vars(problem.options), **vars(options)}
    for name, columns in (("keep", problem.kept), ("exclude", problem.excluded)):
        settings[name] = [handle(design.data.labels, column) for column in columns.tolist()]
    if design.covariates is None:
        settings["covariates"] = None
    if design.target.task != "mixed":
        settings["task"] = problem.stated.target.task
    if settings["kernel_y"] == "auto" and len(classes) == 1:
        settings["kernel_y"] = (
            "delta" if classes == {True} else "linear" if design.target.is_score else "gaussian"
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
    problem: Problem,
    decision: Decision,
    confirmed: list[int],
    evidence: Evidence,
    weights: Array,
    gains: Array,
    shares: Array,
) -> list[Pick]:
    """Return a pick for each of the evidence's columns. One that was not chosen is a candidate."""
    design, columns = problem.design, evidence.columns
    sources = dict.fromkeys(decision.choice.columns.tolist(), problem.options.method)
    if problem.options.method == "scope" and decision.sizing:
        sources |= dict.fromkeys(set(sources) - set(decision.sizing.proposed), "audit")
    sources |= dict.fromkeys(problem.kept.tolist(), "keep")
    nearby, directions = problem.tests.neighbours(columns), Directions(problem.tests, confirmed)
    found, picks = signals(problem.tests, confirmed), []
    for k, (j, result) in enumerate(zip(columns.tolist(), evidence.telling, strict=True)):
        described, signal = directions.of_pick(j, result), found.get(j, Signal(columns[:0], False))
        picks.append(
            Pick(
                design.data.label(j),
                int(design.features.searchsorted(j)),
                j,
                float(weights[k]),
                float(problem.relevance[j]),
                float(gains[k]),
                j in confirmed,
                sources.get(j, "candidate"),
                substitutes(problem, j, nearby[k].columns, decision.choice.columns),
                float(evidence.p_values[k]),
                float(shares[k]),
                *described.direction,
                tuple(design.names(signal.rivals)),
                signal.located,
                described.effect,
            )
        )
    return picks


def coefficients(problem: Problem, choice: Choice) -> Array:
    """Return a weight for each feature column."""
    coef = np.zeros(len(problem.design.features))
    coef[problem.design.features.searchsorted(choice.columns)] = choice.weights
    return coef


def report(problem: Problem, sparsity: Sparsity, options: TableOptions) -> Selection:
    design, decision = problem.design, solve(problem, sparsity)
    choice = decision.choice
    evidence = evidence_for(problem, decision, choice.columns)
    strength = evidence.shares if decision.sizing and decision.sizing.by == "model" else choice.gains
    order = np.lexsort([choice.columns, -problem.relevance[choice.columns], -strength])
    evidence = evidence.take(order)
    confirmed = evidence.columns[evidence.confirmed].tolist()
    picks = _picks(
        problem, decision, confirmed, evidence, choice.weights[order], choice.gains[order], evidence.shares
    )
    candidates = []
    if sparsity == "auto" and len(picks) < SHOWN:
        columns, gains = _candidates(problem, evidence.columns, SHOWN - len(picks))
        zeros = np.zeros(len(columns))
        candidates = _picks(
            problem, decision, confirmed, evidence_for(problem, decision, columns), zeros, gains, zeros
        )
    tasks = list(wording.task_suggestions(problem, confirmed)) if options.task == "auto" else []
    structure = list(wording.structure_suggestions(problem, picks))
    values, target_values, row_weights = plotted(
        design, np.array([one.column for one in picks + candidates], np.intp)
    )
    return Selection(
        picks=tuple(picks),
        coef=coefficients(problem, choice),
        relevance=problem.relevance[design.features],
        labels=design.labels,
        candidates=tuple(candidates),
        notes=[
            *(one.note for one in tasks),
            *notes(problem, decision, picks),
            *wording.on_gaps(problem, evidence),
            *(one.note for one in structure),
        ],
        settings=_settings(problem, sparsity, options),
        explained=problem.refit(choice.columns).gain if choice.explained is None else choice.explained,
        error=problem.hsic.error(problem.columns),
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
        suggestions=(*design.suggestions, *tasks, *structure),
        row_weights=row_weights,
        treatment_effect=design.target.average_effect,
    )
