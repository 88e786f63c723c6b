"""Each method at a given sparsity."""

from dataclasses import dataclass, replace

import numpy as np

from .._evidence.chance import LEVEL, linear_threshold, survivors
from .._gram.correlations import Correlations
from .._solver.lasso_path import follow_path
from .._solver.quadratic import Quadratic, losses
from .._solver.search import search
from .._table.labels import counted, listing
from .._types import Array
from .._work import track
from .problem import Problem

JOINT = ("max_hsic", "max_hsic_weights", "conditional")
MOST_DOUBTED = 8
"""Each costs a regression, so with more kept features than this below chance, none is audited."""


@dataclass(frozen=True)
class Choice:
    """What a method chose, in any order. `explained` is None if it is that of the non-negative refit."""

    columns: Array
    weights: Array
    gains: Array
    confirmed: Array
    solver: str
    optimal: bool = False
    explained: float | None = None
    notes: tuple[str, ...] = ()
    reason: str = ""
    audited: frozenset[int] = frozenset()


def fitted(problem: Problem, columns: Array, solver: str, optimal: bool = False) -> Choice:
    """Give a set of columns its exact HSIC-SCOPE weights."""
    refit = problem.refit(columns)
    weights, gains = problem.coefficients(columns, refit.weights), losses(refit.q, refit.c, signed=False)
    return Choice(columns, weights, gains, problem.confirmed(columns, refit), solver, optimal, refit.gain)


def scope(problem: Problem, size: int) -> Choice:
    remember = problem.memory(problem.hsic.key)
    found = remember(("search", size), lambda: search(problem.quadratic, size, remember))
    return fitted(problem, problem.quadratic.ids[found.fit.members], found.solver, found.optimal)


def lasso(problem: Problem, size: int) -> Choice:
    fit = problem.memory(problem.hsic.key)(("lasso", size), lambda: follow_path(problem.quadratic, size))
    columns = problem.quadratic.ids[fit.members]
    exact = fitted(problem, columns, "lasso path")
    weights = problem.coefficients(columns, fit.weights)
    return Choice(columns, weights, exact.gains, exact.confirmed, exact.solver, explained=fit.gain)


def linear(problem: Problem, size: int) -> Choice:
    table, notes = problem.table.sample(), []
    if table.n < problem.table.n:
        notes.append(f"method='linear' used a random sample of {table.n:,} of the {problem.table.n:,} rows.")
    unordered = table.coded.levels[problem.columns] > 2
    if len(lost := np.intersect1d(problem.columns[unordered], problem.kept)):
        raise ValueError(
            f"keep: method='linear' cannot use the unordered categories of {listing(table.names(lost))}. "
            "Encode them with pandas.get_dummies, or use another method."
        )
    if unordered.any():
        names = listing(table.data.labels[problem.columns[unordered]])
        notes.append(f"Set aside, since method='linear' cannot use unordered categories: {names}.")
    ids = problem.columns[~unordered]
    if not len(ids):
        raise ValueError(
            "method='linear' needs a numeric feature. Use pandas.get_dummies, or another method."
        )
    if (table.coded.observed[ids] < table.n).any():
        notes.append("For method='linear', a missing value stands at its column's mean.")
    correlations = Correlations(table, problem.cache)
    quadratic = Quadratic(
        ids, correlations.relevance(ids), correlations.redundancy, problem.kept, signed=True
    )
    remember = problem.memory(correlations.key)
    fit, optimal, solver = remember(("search", size), lambda: search(quadratic, size, remember))
    q = quadratic.block(fit.members)
    needed = linear_threshold(1 - fit.gain, correlations.freedom - len(q), len(ids))
    return Choice(
        quadratic.ids[fit.members],
        np.linalg.norm(fit.weights, axis=1),
        losses(q, quadratic.c[fit.members], signed=True),
        survivors(q, fit.weights, np.full(len(q), needed), signed=True),
        solver,
        optimal and table.n == problem.table.n,
        notes=tuple(notes),
    )


def _vouched(problem: Problem, columns: Array, doubted: Array, given: Array) -> Array:
    """Mark the doubted columns that the audit flags, each given the rest of `given`."""
    flagged = np.zeros(len(columns), dtype=bool)
    for place in track(np.flatnonzero(doubted), "Checking picks", int(doubted.sum())):
        others = given[given != columns[place]].tolist()
        flagged[place] = problem.auditor.margin(int(columns[place]), others, LEVEL) > 1
    return flagged


def with_kept_checked(problem: Problem, choice: Choice) -> Choice:
    """A kept feature may matter only together with another, as in a pair that the audit found."""
    kept = np.isin(choice.columns, problem.kept)
    doubted, given = kept & ~choice.confirmed, choice.columns[kept | choice.confirmed]
    if not 0 < doubted.sum() <= MOST_DOUBTED or len(given) < 2:
        return choice
    return replace(choice, confirmed=choice.confirmed | _vouched(problem, choice.columns, doubted, given))


def joint(problem: Problem, size: int | None) -> Choice:
    """A pick is confirmed if it beats chance alone, or if the audit flags it given the others."""
    from .joint.choose import choose

    fit = choose(
        problem.table, problem.columns, problem.kept, size, problem.options, problem.cache, problem.device
    )
    columns = np.asarray(fit.columns, dtype=np.intp)
    confirmed = problem.relevance[columns] > problem.needed(columns)
    confirmed |= _vouched(problem, columns, ~confirmed, columns)
    return Choice(columns, fit.weights, fit.gains, confirmed, fit.solver, fit.optimal, notes=tuple(fit.notes))


def at_size(problem: Problem, sparsity: int) -> Choice:
    """Run the method, and say why if it returns fewer features than asked."""
    if sparsity < len(problem.kept):
        raise ValueError(
            f"sparsity is {sparsity}, but keep lists {counted(len(problem.kept), 'feature')}, which count "
            f"toward it. Raise sparsity to at least {len(problem.kept)}."
        )
    size, method, notes = min(sparsity, len(problem.columns)), problem.options.method, []
    if size < sparsity:
        notes.append(f"sparsity={sparsity:,} was capped at {size:,}, the number of features to choose from.")
    choice = {"scope": scope, "lasso": lasso, "linear": linear}.get(method, joint)(problem, size)
    if len(choice.columns) < size and method not in JOINT:
        notes.append(
            f"Selected {counted(len(choice.columns), 'feature')}, not {size:,}: no other one lowers the "
            "loss, since each adds only what is already there or no more than chance."
        )
    return replace(choice, notes=(*choice.notes, *notes))
