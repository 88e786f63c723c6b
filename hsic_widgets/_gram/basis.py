"""Bases that all rank-scaled columns share, since normal scores always lie on the same short interval."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._types import Array
from .kernels import Kernel, cholesky

TOLERANCE = 1e-5
"""A shared factor's rank grows until the trace that it leaves out is this share of the Gram matrix's norm."""
BAND_TOLERANCE = 5e-5
FINE_POINTS = 2**15
MISSING_WEIGHT = 0.1


def reach(n: int) -> float:
    """Return the largest normal score among n rows."""
    return float(-ndtri(0.5 / n))


def _grid(gamma: float, n: int, gappy: bool) -> tuple[Array, Array]:
    """Return points that resolve the kernel, and weights that follow the scores' density."""
    points = np.linspace(-reach(n), reach(n), min(4096, max(128, int(20 * reach(n) * math.sqrt(gamma)))))
    weights = np.exp(-(points**2) / 2)
    weights /= weights.sum()
    if gappy:
        return np.append(points, np.nan), np.append(weights * (1 - MISSING_WEIGHT), MISSING_WEIGHT)
    return points, weights


class Basis(NamedTuple):
    """A kernel's centred principal components, as functions of the normal score. The first `rank` suffice."""

    kernel: Kernel
    pivots: Array
    mix: Array
    mean: Array
    rank: int

    def __call__(self, scores: Array) -> tuple[Array, Array]:
        """Return every component at these scores, and the part of the kernel's diagonal that they miss."""
        zero = np.zeros(1)
        to_anchor = self.kernel.minus_one(scores, zero)
        anchored = self.kernel.minus_one(scores[:, None], self.pivots) - self.kernel.minus_one(
            self.pivots, zero
        )
        factor = (anchored - to_anchor[:, None]) @ self.mix
        return factor - self.mean, np.abs(-2 * to_anchor - np.vecdot(factor, factor))


def shared_basis(kernel: Kernel, n: int, gappy: bool) -> Basis:
    points, weights = _grid(kernel.gamma, n, gappy)
    factors, pivots, _ = cholesky(kernel, points[None], np.ones((1, len(points))), np.zeros(1))
    factor = factors[0].T
    mean = weights @ factor
    variances, axes = np.linalg.eigh((factor - mean).T * weights @ (factor - mean))
    tails = np.cumsum(np.maximum(variances, 0))
    rank = max(1, int(np.count_nonzero(tails > TOLERANCE * np.linalg.norm(variances))))
    axes = axes[:, ::-1]
    mix = np.linalg.solve(factor[pivots[0]].T, axes)
    return Basis(kernel, points[pivots[0]], mix, mean @ axes, min(len(axes), -(-rank // 4) * 4))


def band_of(gamma: float) -> float:
    """Return the top of gamma's band: 2, 8, 32 and so on. Bands are fixed, so history cannot matter."""
    return 2.0 * 4.0 ** max(0, math.ceil(math.log2(gamma / 2) / 2))


class Band(NamedTuple):
    """Orthonormal functions that span every Gaussian kernel up to one gamma, so that moments outlive gamma.

    `fine` tabulates them on an even grid of scores, with a last row for missing. `coarse` holds them at
    `points`, times the root of `weights`.
    """

    fine: Array
    points: Array
    weights: Array
    coarse: Array

    def mix(self, gamma: float) -> tuple[Array, float]:
        """Return the map from the functions to this gamma's factor, and the norm that it leaves out a row."""
        gram = _weighted_gram(gamma, self.points, self.weights)
        variances, axes = np.linalg.eigh(self.coarse.T @ gram @ self.coarse)
        kept = np.cumsum(np.maximum(variances, 0)) > TOLERANCE * np.linalg.norm(variances)
        mix = axes[:, kept] * np.sqrt(variances[kept])
        factor = self.coarse @ mix
        return mix.astype(np.float32), float(np.linalg.norm(gram - factor @ factor.T))


def _weighted_gram(gamma: float, points: Array, weights: Array) -> Array:
    gram = Kernel("gaussian", gamma).minus_one(points[:, None], points)
    gram -= weights @ gram
    gram -= (gram @ weights)[:, None]
    return gram * np.sqrt(np.outer(weights, weights))


def band_basis(top: float, n: int) -> Band:
    top = min(top, 512.0)  # Finer kernels than the bins can resolve gain nothing; the error says so.
    basis = shared_basis(Kernel("gaussian", top), n, gappy=True)
    points, weights = _grid(top, n, gappy=True)
    span, triangle = np.linalg.qr(basis(points)[0] * np.sqrt(weights)[:, None])
    gammas = [top, top / 2, top / 4] + ([top / 16, top / 256] if top == band_of(1) else [])
    grams = [_weighted_gram(gamma, points, weights) for gamma in gammas]
    axes, sizes, _ = np.linalg.svd(np.hstack([span.T @ gram / np.linalg.norm(gram) for gram in grams]), False)
    axes = axes[:, : -(-np.count_nonzero(sizes > BAND_TOLERANCE) // 8) * 8]
    scores = np.append(np.linspace(-reach(n), reach(n), FINE_POINTS), np.nan)
    fine = basis(scores)[0] @ np.linalg.solve(triangle, axes)
    return Band(fine.astype(np.float32), points, weights, span @ axes)


def fine_rows(scores: Array, n: int) -> Array:
    """Return the row of `Band.fine` nearest to each score."""
    place = np.rint((scores / reach(n) + 1) * ((FINE_POINTS - 1) / 2))
    return np.nan_to_num(place, nan=FINE_POINTS).astype(np.uint16)
