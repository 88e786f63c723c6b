"""The conditional objective on a batch of b rows: eps tr(T' (P K P + b eps I)^-1 T), and its gradient.

It is the share of the target features' variance that a kernel ridge regression leaves, penalty included.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from .._options import SolveOptions
from .._types import Array
from .points import MISMATCH, Points

EPSILON = 0.003
SHORTEST = 1e-3
"""The Laplace kernel's slope is capped at this distance, since it is infinite at zero."""
FARTHEST = 30.0
"""Exponents are cut here, which changes nothing that float32 can see and avoids slow subnormal numbers."""


class Batch(NamedTuple):
    """Some rows, with an orthonormal basis of their constant and covariates, and T outside its span."""

    rows: Array
    target: Array
    basis: Array

    @property
    def ridge(self) -> float:
        return EPSILON * len(self.rows)


def make_batch(rows: Array, target: Array, basis: Array) -> Batch:
    basis, target = basis[:, rows], target[rows]
    variances, axes = np.linalg.eigh(basis @ basis.T)
    scales = (variances > 1e-9 * variances[-1]) / np.sqrt(np.maximum(variances, 1e-300))
    basis = (axes * scales).T @ basis
    return Batch(rows, (target - basis.T @ (basis @ target)).astype(np.float32), basis.astype(np.float32))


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


def _solve(kernel: Array, batch: Batch) -> Array:
    """Return (P K P + ridge)^-1 T. It is the solve with K itself, constrained to be orthogonal to the basis."""
    system = kernel.copy()
    system.ravel()[:: len(system) + 1] += batch.ridge
    *_, solved, failed = lapack.sposv(system.T, np.hstack([batch.target, batch.basis.T]), True, True)
    if failed:
        raise ValueError(
            "Distances between rows lost their precision, as the features' values span too wide a range. "
            "Use scale='rank', or a smaller gamma_x."
        )
    free, bound = np.split(solved, [batch.target.shape[1]], axis=1)
    core = batch.basis @ bound + np.diag(~batch.basis.any(axis=1))
    return free - bound @ np.linalg.solve(core, batch.basis @ free)


def residual(points: Points, weights: Array, batch: Batch, options: SolveOptions) -> float:
    """Return the objective, for points that are already on the batch's rows."""
    solved = _solve(_kernel(squared_distances(points, weights), options), batch)
    return EPSILON * float(np.sum(batch.target * solved, dtype=np.float64))


def residual_gradient(points: Points, weights: Array, batch: Batch, options: SolveOptions) -> Array:
    """Return the objective's gradient, for points that are already on the batch's rows."""
    squared = squared_distances(points, weights)
    kernel = _kernel(squared, options)
    solved = _solve(kernel, batch)
    slopes = blas.sgemm(1.0, solved, solved, trans_b=True).T  # By each squared distance, up to eps * gamma.
    slopes *= kernel
    if options.kernel_x == "laplace":
        slopes /= 2 * np.maximum(np.sqrt(squared), SHORTEST)
    np.fill_diagonal(slopes, 0)
    gradient = np.zeros(len(weights))
    for codes, owner in zip(points.codes, points.code_owners, strict=True):
        gradient[owner] = MISMATCH * np.vdot(slopes, (codes[:, None] != codes).astype(np.float32))
    # The sum of s_ik (x_i - x_k)^2 is a quadratic form in the Laplacian of s.
    np.fill_diagonal(slopes, -slopes.sum(axis=1))
    by_axis = -2 * np.vecdot(points.coordinates @ slopes, points.coordinates)
    return EPSILON * options.gamma_x * (gradient + np.bincount(points.owners, by_axis, len(weights)))
