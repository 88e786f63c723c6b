"""The p-value of the squared correlations between a feature's functions and some residuals.

Both sides come orthonormal, so the sum of the squares is Pillai's trace. Two p-values are computed, and the
larger stands:

- One takes the rows to be exchangeable. It is the beta tail of the analysis of variance, with the trace first
  shrunk by Bennett's bound wherever a few rows carry both sides, as a rare flag and a rare class do.
- The other takes nothing of the kind. It is a Wald test with a sandwich variance over the independent units.
"""

import numpy as np
from scipy.special import betainc, fdtrc

from .._types import Array
from .residuals import Residuals

NEGLIGIBLE_JUMP = 0.03
"""A jump of this many deviations changes a p-value of one in a million by less than a factor of two."""


def beta_tail(
    trace: Array, widths: Array, count: int, freedom: float, lightness: Array | float = 0.0
) -> Array:
    """Return Pillai's approximation, which is exact for one normal residual.

    `lightness`, the product of both sides' excess kurtoses, widens it to the variance under permutation.
    """
    widths = np.maximum(widths, 1)
    df, rank = widths * count, np.minimum(widths, count)
    total = rank * freedom / (1 - np.minimum(np.maximum(lightness, 0) * rank / (2 * df + 4), 0.99))
    tail = betainc(np.maximum(total - df, 1e-9) / 2, df / 2, np.maximum(1 - trace * freedom / total, 0))
    return np.where(rank * freedom >= df + 1, tail, 1.0)


def _shape(functions: Array) -> tuple[Array, Array]:
    """Return the excess kurtosis of unit functions, and the larger of that and their squared skewness."""
    n, squares = functions.shape[-1], np.square(functions)
    fourth = n * np.vecdot(squares, squares)
    kurtosis = fourth - 3.0 * (fourth > 0)
    return kurtosis, np.maximum(kurtosis, n * np.square(np.vecdot(squares, functions)))


def _shrunk(functions: Array, scores: Array, own: Array, theirs: Array, freedom: float) -> Array:
    """Return the trace, with each residual's part as the deviance of a Poisson count with the same jumps."""
    n, parts = functions.shape[-1], np.square(scores, dtype=np.float64).sum(axis=1)
    heavy = own[:, None] * theirs > n * NEGLIGIBLE_JUMP**2
    for b in np.flatnonzero(heavy.any(axis=0)):
        which = np.flatnonzero(heavy[:, b] & (parts[:, b] > 0))
        directions = scores[which, :, b] / np.sqrt(parts[which, b, None]).astype(np.float32)
        jumps = (
            _shape((directions[:, None] @ functions[which])[:, 0])[1]
            * np.broadcast_to(theirs, heavy.shape)[which, b]
        )
        u = np.sqrt(jumps / n * parts[which, b] * freedom) + 1e-6
        parts[which, b] *= 2 * ((1 + u) * np.log1p(u) - u) / u**2
    return parts.sum(axis=1)


def _sum_of_squares(rows: Array) -> Array:
    rows = rows.astype(np.float64)  # The squares of a weak feature's terms would vanish in float32.
    return np.vecdot(rows, rows)


def _by_row(one: Array, other: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Return each row's part of the trace, and of what `one` and `other` each explain of the other side.

    The work grows with the number of functions in `one`, so that should be the side with fewer.
    """
    fitted = scores @ other
    pairs = (one, fitted), (scores @ scores.mT @ one, one), (fitted, fitted)
    products, by_one, by_other = (np.einsum("...kn,...kn->...n", *pair) for pair in pairs)
    return products, by_one, by_other


def _sandwich(functions: Array, widths: Array, against: Array, scores: Array, left: Residuals) -> Array:
    """Test along the observed direction. Either side may be regressed on the other: the better fit counts."""
    count, n, units = against.shape[-2], functions.shape[-1], left.contrast.units
    trace = np.square(scores, dtype=np.float64).sum(axis=(1, 2))
    if functions.shape[1] <= count:
        products, own, theirs = _by_row(functions, against, scores)
    else:
        products, theirs, own = _by_row(against, functions, scores.mT)
    variances = []
    for explained, spent in ((own, widths), (theirs, count)):
        terms = products - explained
        terms = terms if units is None else (units @ terms.T).T
        variances.append(_sum_of_squares(terms) / np.maximum(left.freedom - spent, 1e-9))
    rank = np.minimum(widths, count)
    if units is None:
        variance = n * np.minimum(*variances)
        freedom = rank * (left.freedom * left.contrast.efficiency - np.maximum(widths, count))
    else:
        # Satterthwaite's count of the units that carry the feature.
        carriers = trace**2 / np.maximum(_sum_of_squares((units @ own.T).T), 1e-300)
        freedom = np.maximum(carriers - 1, 1e-9)
        variance = left.contrast.freedom * np.minimum(*variances) * (1 + 1 / freedom)
    df = widths * count
    return fdtrc(df, np.maximum(freedom, 1e-9), trace**2 / np.maximum(variance, 1e-300) / df)


def p_values(functions: Array, widths: Array, against: Array, left: Residuals) -> Array:
    """Test features x functions x rows, of which `widths` are not zero, against shared or own residuals."""
    scores, count = functions @ against.mT, against.shape[-2]
    freedom = left.freedom * left.contrast.efficiency
    (own_kurtosis, own), (their_kurtosis, theirs) = _shape(functions), _shape(against)
    trace = _shrunk(functions, scores, own.max(axis=1), theirs, freedom)
    lightness = own_kurtosis.sum(axis=1) / widths * their_kurtosis.mean(axis=-1)
    tail = beta_tail(trace, widths, count, freedom, lightness)
    return (
        tail if left.exchangeable else np.maximum(tail, _sandwich(functions, widths, against, scores, left))
    )
