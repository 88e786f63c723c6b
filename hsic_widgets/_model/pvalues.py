"""The p-value of the squared correlations between a feature's functions and some residuals.

Both sides come orthonormal, so the sum of the squares is Pillai's trace. Two p-values are computed, and the
larger stands:

- One takes the rows to be exchangeable. It is the beta tail of the analysis of variance, with the trace first
  shrunk by Bennett's bound wherever a few rows carry both sides, as a rare flag and a rare class do.
- The other takes nothing of the kind. It is a Wald test with a sandwich variance over the clusters.

`functions` are features x functions x rows, of which `feature_df` are not zero. `residuals` are shared, or
are features x 1 x rows. docs/formulas.md gives the sources.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import betainc, chdtrc, fdtrc

from .._core.types import Array, Functions

NEGLIGIBLE_JUMP = 0.03
"""A jump of this many deviations changes a p-value of one in a million by less than a factor of two."""


def beta_tail(
    trace: Array, feature_df: Array, count: int, residual_df: Array | float, kurtoses: Array | None = None
) -> Array:
    """Return Pillai's approximation for `count` residuals, which is exact for one normal residual.

    `kurtoses`, the product of both sides' excess kurtoses, widens it to the variance under permutation.
    """
    feature_df = np.maximum(feature_df, 1)
    df, rank = (feature_df, 1) if count == 1 else (feature_df * count, np.minimum(feature_df, count))
    total = plain = rank * residual_df
    if kurtoses is not None:
        total = plain / np.maximum(1 - np.maximum(kurtoses, 0) * rank / (2 * df + 4), 0.01)
    tail = betainc(np.maximum(total - df, 1e-9) / 2, df / 2, np.maximum(1 - trace * (residual_df / total), 0))
    return np.where(plain - 1 >= df, tail, 1.0)


def _shape(functions: Functions) -> tuple[Array, Array]:
    """Return the excess kurtosis of unit functions, and the larger of that and their squared skewness."""
    n, squares = functions.shape[-1], np.square(functions)
    fourth = n * np.vecdot(squares, squares)
    kurtosis = fourth - 3.0 * (fourth > 0)
    return kurtosis, np.maximum(kurtosis, n * np.square(np.vecdot(squares, functions)))


def _mixed(weights: Array, functions: Functions) -> Functions:
    """Return `weights @ functions`, which NumPy computes slowly if there is only one function."""
    return weights * functions if weights.shape[-1] == 1 else weights @ functions


def _shrinkage(jumps: Array, chi_squares: Array) -> Array:
    """Return the deviance of a Poisson count over its chi-square. `jumps` are squared, in its variance."""
    u = np.sqrt(np.maximum(jumps, 0) * chi_squares) + 1e-6
    return 2 * ((1 + u) * np.log1p(u) - u) / u**2


def score_tail(
    directions: Functions, feature_df: Array, chi_squares: Array, skews: Array, constant: Array
) -> Array:
    """Return a score test's p-value, with Bennett's bound for the cumulants that the model gives the score.

    The score is the product of Pearson's residuals, of these `skews`, with a unit direction. Its fourth
    cumulant is that given the total count, which is their product with the unit function `constant`.
    """
    squares = np.square(directions, dtype=np.float64)
    third = squares * directions @ skews
    fourth = np.square(squares) @ (skews**2 - 2) - 3 * np.square(squares @ (skews * constant))
    return chdtrc(feature_df, chi_squares * _shrinkage(np.maximum(third**2, fourth), chi_squares))


def _bennett(functions: Functions, scores: Array, own: Array, theirs: Array, residual_df: Array) -> Array:
    """Return the trace, with each residual's part as the deviance of a Poisson count with the same jumps."""
    n, parts = functions.shape[-1], np.square(scores, dtype=np.float64).sum(axis=1)
    heavy = own[:, None] * theirs > n * NEGLIGIBLE_JUMP**2
    if heavy.any():
        directions = scores / np.sqrt(parts[:, None] + 1e-30).astype(np.float32)
        jumps = _shape(_mixed(directions.mT, functions))[1] * theirs * heavy
        parts *= _shrinkage(jumps / n, parts * residual_df[:, None])
    return parts.sum(axis=1)


def permutation_tail(
    functions: Functions, feature_df: Array, residuals: Functions, residual_df: Array
) -> Array:
    """Return the chance of such a trace if the rows are exchangeable. Each feature has its `residual_df`."""
    (own_kurtosis, own), (their_kurtosis, theirs) = _shape(functions), _shape(residuals)
    trace = _bennett(functions, functions @ residuals.mT, own.max(axis=1), theirs, residual_df)
    kurtoses = own_kurtosis.sum(axis=1) / feature_df * their_kurtosis.mean(axis=-1)
    return beta_tail(trace, feature_df, residuals.shape[-2], residual_df, kurtoses)


def _sum_of_squares(rows: Array) -> Array:
    rows = rows.astype(np.float64)  # The squares of a weak feature's terms would vanish in float32.
    return np.vecdot(rows, rows)


def _by_row(one: Functions, other: Functions, scores: Array) -> tuple[Array, Array, Array]:
    """Return each row's part of the trace, and of what `one` and `other` each explain of the other side.

    The work grows with the number of functions in `one`, so that should be the side with fewer.
    """
    fitted = _mixed(scores, other)
    pairs = (one, fitted), (_mixed(scores @ scores.mT, one), one), (fitted, fitted)
    products, by_one, by_other = (
        (a * b)[:, 0] if fitted.shape[1] == 1 else np.einsum("...kn,...kn->...n", a, b) for a, b in pairs
    )
    return products, by_one, by_other


def sandwich_tail(
    functions: Functions,
    feature_df: Array,
    residuals: Functions,
    residual_df: float,
    size: Array,
    clusters: csr_array | None = None,
) -> Array:
    """Return Wald's test along the observed direction, with White's variance or its sum over `clusters`.

    Either side may be regressed on the other, and the smaller of the two variances counts: each is valid if
    nothing acts, and the larger one holds a part of the effect. `size` is `residual_df` less the cost of
    any weights.
    """
    scores, (count, n) = functions @ residuals.mT, residuals.shape[-2:]
    trace = np.square(scores, dtype=np.float64).sum(axis=(1, 2))
    if functions.shape[1] <= count:
        products, own, theirs = _by_row(functions, residuals, scores)
    else:
        products, theirs, own = _by_row(residuals, functions, scores.mT)
    variances = []
    for explained, spent in ((own, feature_df), (theirs, count)):
        terms = products - explained
        terms = terms if clusters is None else (clusters @ terms.T).T
        variances.append(_sum_of_squares(terms) / np.maximum(residual_df - spent, 1e-9))
    if clusters is None:
        variance = n * np.minimum(*variances)
        left = np.minimum(feature_df, count) * (np.minimum(size, residual_df) - np.maximum(feature_df, count))
    else:
        # Satterthwaite's count of the clusters that carry the feature, less the one that its slope takes.
        left = np.maximum(trace**2 / np.maximum(_sum_of_squares((clusters @ own.T).T), 1e-300) - 1, 1e-9)
        variance = residual_df * np.minimum(*variances) * (1 + 1 / left)
    df = feature_df * count
    return fdtrc(df, np.maximum(left, 1e-9), trace**2 / np.maximum(variance, 1e-300) / df)
