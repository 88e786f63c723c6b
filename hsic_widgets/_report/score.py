"""How much of a target's kernel a selection explains on other rows, with its weights held fixed."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from .._design.design import Design
from .._gram.cache import Cache
from .._gram.objective import Hsic
from .._methods.catalogue import Choice
from .._methods.problem import Problem
from .._options import SolveOptions
from .._results import Selection
from .._table.labels import counted
from .._types import Array


def unit_weights(problem: Problem, choice: Choice) -> Array:
    """Return the weights behind `explained`, on unit-norm Gram matrices.

    These carry over to other rows. Weights on the centred matrices do not, since the norm of the class kernel
    stays put as n grows while that of a Gaussian kernel grows with it.
    """
    if choice.explained is None:
        return problem.refit(choice.columns).weights[:, 0]
    norms = problem.hsic.norms(choice.columns)
    return choice.weights * np.where(norms < np.inf, norms, 0) / problem.hsic.target_sizes[1]


def _check_alike(table: Design, selection: Selection) -> None:
    settings, remedy = selection.settings, "Build this Analysis with the same table options."
    if len(selection.tasks) != len(table.target.tasks):
        raise ValueError(
            f"The selection was made for {counted(len(selection.tasks), 'target')}, "
            f"and these rows have {len(table.target.tasks):,}. Give the same targets."
        )
    if settings["scale"] != table.coded.scale:
        raise ValueError(f"The selection used scale={settings['scale']!r}. {remedy}")
    if (settings["covariates"] is None) != (table.covariates is None):
        raise ValueError(f"The selection used {'no ' * bool(table.covariates)}covariates. {remedy}")


def score(table: Design, selection: Selection, columns: Array, cache: Cache, device: Any) -> float:
    """Return 2 c'a - a'Q a, where c and Q come from `table`, and `columns` hold the picks in their order."""
    _check_alike(table, selection)
    if table.target.tasks != selection.tasks:  # A few rows can make a measurement look like classes.
        table = replace(table, target=replace(table.target, tasks=selection.tasks))
    if not len(columns):
        return 0.0
    options = SolveOptions(**{field.name: selection.settings[field.name] for field in fields(SolveOptions)})
    hsic = Hsic(table, options, cache, device)
    weights = selection._unit_weights * (hsic.norms(columns) < np.inf)  # A constant column adds nothing.
    return float(2 * weights @ hsic.relevance(columns) - weights @ hsic.among(columns) @ weights)
