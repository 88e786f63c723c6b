"""The conditional objective on a batch of b rows, and its gradient.

With M = P K P + b eps I on the range of P, it is tr(T' M^-1 T) times the geometric mean of M's eigenvalues.
Without that factor, any feature that brings K closer to the identity lowers the trace, and a meaningless
category with many levels beats a real effect. With it, a kernel that tells nothing about T scores 1.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from ..._options import SolveOptions
from ..._types import Array
from .points import MISMATCH, Points

EPSILON = 0.003
SHORTEST = 1e-3
"""The Laplace kernel's slope is capped at this distance, since it is infinite at zero."""
FARTHEST = 30.0
"""Exponents are cut here, which changes nothing that float32 can see and avoids slow subnormal numbers."""


class Batch(NamedTuple):
    """Some rows, an orthonormal basis of their constant and covariates, and T outside its span.

    The basis is padded with zeros to one shape for all batches. `freedom` is the rank of P.
    """

    rows: Array
    target: Array
    basis: Array
    ridge: float
    freedom: int


def make_batch(rows: Array, target: Array, basis: Array) -> Batch:
    basis, target = basis[:, rows], target[rows]
    variances, axes = np.linalg.eigh(basis @ basis.T)
    scales = (variances > 1e-9 * variances[-1]) / np.sqrt(np.maximum(variances, 1e-300))
    basis = (axes * scales).T @ basis
    target = target - basis.T @ (basis @ target)
    target[:, np.abs(target).max(axis=0) < 1e-9] = 0
    freedom = len(rows) - int(np.count_nonzero(scales))
    return Batch(rows, target.astype(np.float32), basis.astype(np.float32), EPSILON * len(rows), freedom)


def squared_distances(points: Points, weights: Array) -> Array:
    scaled = points.coordinates * np.sqrt(weights[points.owners, None]).astype(points.coordinates.dtype)
    squared = scaled.T @ scaled
    sizes = squared.diagonal().copy()
    squared *= -2
    squared += sizes
    squared += sizes[:, None]
    for codes, weight in zip(points.codes, weights[points.code_owners], strict=True):
        squared += np.float32(MISMATCH * weight) * (codes[:, None] != codes)
    return np.maximum(squared, 0, out=squared).astype(np.float32, copy=False)


def _kernel(squared: Array, options: SolveOptions) -> Array:
    exponent = np.sqrt(squared) if options.kernel_x == "laplace" else squared
    exponent = np.minimum(exponent, np.float32(min(FARTHEST / options.gamma_x, 1e37)))
    exponent *= -options.gamma_x
    return np.exp(exponent, out=exponent)


class _Solved(NamedTuple):
    """The objective, M^-1 T, the Cholesky factor of A = K + ridge, and V with M^-1 = A^-1 - V V'."""

    value: float
    coefficients: Array
    factor: Array
    correction: Array


def _solve(kernel: Array, batch: Batch) -> _Solved:
    """Solve with K itself, under the constraint of being orthogonal to the basis."""
    system = kernel.copy()
    system.ravel()[:: len(system) + 1] += batch.ridge
    factor, failed = lapack.spotrf(system.T, lower=True, overwrite_a=True)
    if failed:
        raise ValueError(
            "Distances between rows lost their precision, as the features' values span too wide a range. "
            "Use scale='rank', or a smaller gamma_x."
        )
    solved = lapack.spotrs(factor, np.hstack([batch.target, batch.basis.T]), lower=True)[0]
    free, bound = solved[:, : batch.target.shape[1]], solved[:, batch.target.shape[1] :]
    core = np.linalg.cholesky(batch.basis @ bound + np.diag(~batch.basis.any(axis=1)))
    correction = np.linalg.solve(core, bound.T).T
    coefficients = free - correction @ (correction.T @ batch.target)
    volume = 2 * np.log(np.concatenate([factor.diagonal(), core.diagonal()]), dtype=float).sum()
    value = np.sum(batch.target * coefficients, dtype=float) * np.exp(volume / batch.freedom) / len(kernel)
    return _Solved(float(value), coefficients, factor, correction)


def residual(points: Points, weights: Array, batch: Batch, options: SolveOptions) -> float:
    """Return the objective, for points that are already on the batch's rows."""
    return _solve(_kernel(squared_distances(points, weights), options), batch).value


def residual_gradient(points: Points, weights: Array, batch: Batch, options: SolveOptions) -> Array:
    """Return the objective's gradient, for points that are already on the batch's rows."""
    squared = squared_distances(points, weights)
    kernel = _kernel(squared, options)
    value, coefficients, factor, correction = _solve(kernel, batch)
    if not value > 0:  # The target is constant on these rows.
        return np.zeros(len(weights))
    # The slope of the objective's logarithm by each squared distance, up to gamma. Only s + s' matters, so
    # one triangle of the inverse counts twice.
    trace = float(np.sum(batch.target * coefficients))
    low_rank = np.hstack([coefficients / trace**0.5, correction / batch.freedom**0.5])
    inverse = lapack.spotri(factor, lower=True, overwrite_c=True)[0]
    slopes = blas.sgemm(1, low_rank, low_rank, -2 / batch.freedom, inverse, trans_b=True, overwrite_c=True).T
    slopes *= kernel
    if options.kernel_x == "laplace":
        slopes /= 2 * np.maximum(np.sqrt(squared), SHORTEST)
    np.fill_diagonal(slopes, 0)
    gradient = np.zeros(len(weights))
    for codes, owner in zip(points.codes, points.code_owners, strict=True):
        gradient[owner] = MISMATCH * np.vdot(slopes, (codes[:, None] != codes).astype(np.float32))
    # The sum of s_ik (x_i - x_k)^2 is a quadratic form in the Laplacian of s.
    np.fill_diagonal(slopes, -(slopes.sum(axis=0) + slopes.sum(axis=1)) / 2)
    by_axis = -2 * np.vecdot(points.coordinates @ slopes, points.coordinates)
    return value * options.gamma_x * (gradient + np.bincount(points.owners, by_axis, len(weights)))
