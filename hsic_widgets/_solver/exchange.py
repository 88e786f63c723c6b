"""Forward steps and single exchanges, judged against every feature."""

import numpy as np

from .._types import Array
from .quadratic import NEGLIGIBLE, REDUNDANT, Fit, Quadratic

TRIES = 32


def _residuals(problem: Quadratic, fit: Fit, width: int) -> tuple[Array, Array, Array, Array]:
    """Regress the leading features on the support.

    Return what is left of their relevance and of their squared norm, the coefficients, and the support's
    inverse Q.
    """
    active = fit.members[fit.active]
    rows = problem.rows(active, width)
    inverse = np.linalg.inv(problem.block(active))
    coefficients = inverse @ rows
    left = problem.c[:width] - rows.T @ fit.weights[fit.active]
    room = 1 - np.einsum("ij,ij->j", rows, coefficients)
    room[fit.members[fit.members < width]] = -np.inf
    return left, room, coefficients, inverse


def _promise(problem: Quadratic, left: Array, room: Array) -> Array:
    """Return the gain from adding each feature if the other weights were free, which bounds the true gain."""
    squares = np.square(left if problem.signed else np.maximum(left, 0)).sum(axis=-1)
    return np.where(room > REDUNDANT, squares / np.maximum(room, REDUNDANT), 0)


def _best(promise: Array) -> int:
    """Of near-equal promises take the first, so that rounding does not choose between twins."""
    return int(np.argmax(promise >= promise.max() * (1 - 1e-9)))


def add(problem: Quadratic, fit: Fit) -> Fit | None:
    """Return the fit after the best addition, or None if no feature lowers the loss."""
    width = problem.width(len(fit.members) + 1)
    while width:
        promise, best = _promise(problem, *_residuals(problem, fit, width)[:2]), fit
        for _ in range(TRIES):
            k = _best(promise)
            if promise[k] <= best.gain - fit.gain + NEGLIGIBLE:
                break
            trial = problem.fit(np.append(fit.members, k))
            best, promise[k] = trial if trial.gain > best.gain + NEGLIGIBLE else best, 0
        needed = problem.above(best.gain - fit.gain)
        if needed <= width:
            return None if best is fit else best
        width = problem.width(min(needed, 4 * width))
    return None


def swap(problem: Quadratic, fit: Fit) -> Fit | None:
    """Return the fit after an exchange that lowers the loss, or None if there is none."""
    active, weights = fit.members[fit.active], fit.weights[fit.active]
    movable = np.flatnonzero(active >= problem.kept)
    if not len(movable):
        return None
    diagonal = np.diag(np.linalg.inv(problem.block(active)))
    cost = np.square(weights).sum(axis=1) / diagonal
    width = problem.width(problem.above(cost[movable].min()))
    left, room, coefficients, _ = _residuals(problem, fit, width)
    shift = coefficients[movable] / diagonal[movable, None]
    promise = _promise(
        problem, left + shift[:, :, None] * weights[movable, None], room + shift * coefficients[movable]
    )
    margin = NEGLIGIBLE + 1e-6 * cost[movable]
    promise = (promise - (cost[movable] + margin)[:, None]).ravel()
    for _ in range(TRIES):
        if promise.max() <= 0:
            break
        out, k = divmod(place := _best(promise), width)
        trial = problem.fit(np.append(fit.members[fit.members != active[movable[out]]], k))
        if trial.gain > fit.gain + margin[out]:
            return trial
        promise[place] = 0
    return None


def climb(problem: Quadratic, fit: Fit, size: int) -> Fit:
    """Add and exchange until neither helps. The gain rises at each step, so this ends."""
    while True:
        better = add(problem, fit) if len(fit.members) < size else None
        better = better or swap(problem, fit)
        if better is None:
            return fit
        fit = better
