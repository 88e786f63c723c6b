"""The one way into the joint methods."""

from typing import Any, NamedTuple

import numpy as np

from ..._design.design import Design
from ..._design.encoding import SAMPLE_ROWS
from ..._gram.cache import Cache
from ..._options import SolveOptions
from ..._table.labels import counted
from ..._types import Array
from .candidates import Problem
from .conditional import least_conditional
from .subsets import best_subset
from .weights import best_weights

SEARCH_ROWS = 2048
FEW_CANDIDATES = 4
"""With no more than this, max_hsic can afford twice the rows."""
KNOWN_LIMIT = (
    "Maximising joint HSIC can drop a feature that the target needs, even with infinite data (Liu and Ruan, "
    "arXiv:2406.06903). method='conditional' does not have this limit."
)
BLIND = "{} alike under this joint kernel, so the choice may be arbitrary. {} gamma_x, or use scale='rank'."
LEAST_NEIGHBOURS, LEAST_CONTRAST = 0.1, 1e-4


class JointFit(NamedTuple):
    """The chosen columns, sorted, with their weights and how much the objective worsens without each."""

    columns: Array
    weights: Array
    gains: Array
    notes: list[str]
    solver: str
    optimal: bool


def choose(
    table: Design,
    columns: Array,
    kept: Array,
    size: int | None,
    options: SolveOptions,
    cache: Cache,
    device: Any,
) -> JointFit:
    """Choose at most `size` of the candidate `columns`, which include `kept`. None lets the method decide."""
    columns, kept = np.asarray(columns, dtype=np.intp), np.unique(kept).astype(np.intp)
    if not len(columns):
        return JointFit(columns, np.zeros(0), np.zeros(0), [], "none", False)
    if options.method == "conditional":
        problem = Problem(table, columns, kept, options, cache, SAMPLE_ROWS)
        solution = least_conditional(problem, size, device)
        count = len(problem.columns)
        seen = np.arange(count), np.full(count, 1 / count)  # Where the descent starts.
    elif options.method == "max_hsic":
        rows = SEARCH_ROWS * (2 if len(columns) <= FEW_CANDIDATES else 1)
        problem = Problem(table, columns, kept, options, cache, rows)
        solution = best_subset(problem, size)
        seen = solution.places, solution.weights
    else:
        problem = Problem(table, columns, kept, options, cache, SEARCH_ROWS)
        solution = best_weights(problem, size, device)
        seen = solution.places, solution.weights**2
    chosen, notes = problem.columns[solution.places], list(solution.notes)
    if options.method != "conditional":
        if size is not None and len(chosen) < min(size, len(columns)):
            notes.append(
                f"Only {counted(len(chosen), 'feature')} of the {size} allowed: no larger set was found to "
                "raise joint HSIC."
            )
        notes.append(KNOWN_LIMIT)
    contrast = problem.contrast(*seen)
    if (1 - contrast) * problem.n < LEAST_NEIGHBOURS:
        notes.insert(0, BLIND.format("Hardly any two rows are", "Lower"))
    elif options.method == "conditional" and contrast < LEAST_CONTRAST and table.coded.varies[columns].any():
        notes.insert(0, BLIND.format("All rows are", "Raise"))
    order = np.argsort(chosen)
    return JointFit(
        chosen[order],
        solution.weights[order],
        solution.gains[order],
        notes,
        solution.solver,
        solution.exhaustive,
    )
