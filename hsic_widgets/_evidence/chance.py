"""How large a feature's gain must be to beat the best of many unrelated features.

Under independence a normalised HSIC value is a weighted sum of chi-squares, whose weights are the products of
the two kernels' eigenvalues. Its far tail comes from a saddlepoint, so no permutations are needed.
"""

import numpy as np
from scipy.special import betainccinv, log_ndtr

from .._gram.objective import Hsic
from .._types import Array

LEVEL = 0.05
SADDLES = 1 - np.geomspace(0.9, 2e-3, 40)
EXCESSES = np.geomspace(1e-4, 1, 64)


def _quantile(weights: Array, chance: float) -> float:
    """Return how far above its mean a sum of chi-squares lies with this chance. The largest weight is 1."""
    tilted = SADDLES[:, None] * weights
    ratios = weights / (1 - tilted)
    value = ratios.sum(axis=1)
    root = np.sqrt(SADDLES * value + np.log1p(-tilted).sum(axis=1))
    curvature = SADDLES * np.sqrt(np.vecdot(ratios, ratios) / 2)
    log_tail = log_ndtr(-root - np.log(curvature / root) / root)  # Barndorff-Nielsen's formula.
    return float(np.interp(-np.log(chance), -log_tail, value) - weights.sum())


def _shape(profile: tuple[Array, Array, Array]) -> tuple[Array, float]:
    """Return a kernel's eigenvalues, largest first, and how unevenly the rows carry it."""
    eigenvalues, diagonal, counts = profile
    spread = counts.sum() * (counts @ diagonal**2) / max((counts @ diagonal) ** 2, 1e-300) - 1
    return np.maximum(eigenvalues[::-1], 0), max(float(spread), 0)


def _target_shape(hsic: Hsic) -> tuple[Array, float]:
    """Treat several targets as perfectly aligned, which gives the heaviest tail."""
    shares, norm, _, _ = hsic.target_sizes
    shapes = [_shape(hsic.target.profile(column)) for column in range(len(shares))]
    total = np.zeros(max(len(eigenvalues) for eigenvalues, _ in shapes))
    for share, (eigenvalues, _) in zip(shares, shapes, strict=True):
        total[: len(eigenvalues)] += share * eigenvalues / norm
    return total, max(spread for _, spread in shapes)


def _inflation(hsic: Hsic, column: int) -> float:
    """Return how much the variance grows when feature and target both vary most in the same batches."""
    if not hsic.table.covariates:
        return 1.0
    exact = hsic.on_sample
    feature = np.square(exact.features.factor(column)).sum(axis=0)
    shares = exact.target_sizes[0]
    target = sum(share * np.square(exact.target.factor(j)).sum(axis=0) for j, share in enumerate(shares))
    return max(1.0, float(np.mean(feature * target) / max(np.mean(feature) * np.mean(target), 1e-300)))


def _threshold(hsic: Hsic, column: int, tests: int) -> float:
    norm = hsic.norms(np.array([column]))[0]
    if norm == np.inf:
        return np.inf
    theirs, their_spread = hsic.cache.get((hsic.target.key, "shape"), lambda: _target_shape(hsic))
    own, own_spread = _shape(hsic.features.profile(column))
    weights = np.outer(own / norm, theirs).ravel()
    top, mean, n = weights[0], weights.sum() / hsic.freedom, hsic.freedom
    needed = _quantile(weights[weights > 1e-4 * top] / top, LEVEL / tests)
    # An excess, as a share of the largest possible, is worth less when a few rows carry both kernels (by
    # Bennett's function, as for a Poisson count) and more as it nears its bound (as for a correlation).
    lean = np.sqrt(EXCESSES * own_spread * their_spread) + 1e-4
    worth = EXCESSES * 2 * ((1 + lean) * np.log1p(lean) - lean) / lean**2
    share = -np.expm1(-needed / n)
    excess = np.interp(share, np.append(0, worth), np.append(0, EXCESSES), right=np.inf)
    return float((mean + top * excess) * _inflation(hsic, column) - (mean if hsic.options.debias else 0))


def thresholds(hsic: Hsic, columns: Array, tests: int) -> Array:
    """Return the relevance that each column needs, with the level shared among `tests` features."""
    if not len(columns):
        return np.empty(0)

    def compute(_: list[int], ids: Array) -> list[Array]:
        return [np.array([_threshold(hsic, column, tests) for column in ids.tolist()])]

    return hsic.cache.rows([(hsic.key, "thresholds", tests)], columns, compute)[0]


def linear_threshold(unexplained: float, freedom: int, tests: int) -> float:
    """Return the root of the gain in R^2 that passes a t-test, with the level shared among `tests`."""
    if freedom < 1:
        return np.inf
    share = float(betainccinv(0.5, freedom / 2, LEVEL / tests))
    return (max(unexplained, 1e-9) * share / max(1 - share, 1e-300)) ** 0.5


def survivors(q: Array, weights: Array, needed: Array, signed: bool = False) -> Array:
    """Drop the weakest member of an exact fit and refit, until each gains more than `needed` squared.

    So of two near-copies one survives, though neither gains much beside the other.
    """
    active = np.flatnonzero(weights.any(axis=1))
    inverse, weights, needed = np.linalg.inv(q[np.ix_(active, active)]), weights[active], needed[active]
    alive = np.ones(len(active), dtype=bool)
    while alive.any():
        squares = np.square(weights if signed else np.maximum(weights, 0)).sum(axis=1)
        margin = np.where(alive, squares / np.where(alive, inverse.diagonal(), 1) / needed**2, np.inf)
        weakest = margin.argmin()
        if margin[weakest] > 1:
            break
        step = inverse[:, weakest, None] / inverse[weakest, weakest]
        weights, inverse = weights - step * weights[weakest], inverse - step * inverse[weakest]
        alive[weakest] = False
    survived = np.zeros(len(q), dtype=bool)
    survived[active[alive]] = True
    return survived
