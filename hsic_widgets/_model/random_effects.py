"""Rows that are related through their places, or through what many columns share.

Either is a random effect whose covariance is a kernel of low rank. Its share of the variance is fitted by
restricted maximum likelihood (Patterson and Thompson, Biometrika 58, 1971), and the rows are then whitened.
A kernel is held as functions whose products make it.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from .._core.types import Array, Functions, Positions
from .._data.design.rows import Rows
from .basis import PRIOR_SHAPE, Basis, normal_scores, standardised
from .span import Span, whitener
from .whitening import REGIONS, Spectrum, Transform

RATIOS = np.append(0, np.geomspace(0.01, 1000, 21))
"""The ratios of the effect's variance to the noise's that are tried."""
COMPONENTS = 48
"""The principal components that stand for what the columns share. A third as many do nearly as well."""
SHARED_SHAPE = PRIOR_SHAPE[:2]
"""Columns share their trends and their bends, each as likely to act as in any one column."""
MANY = 10
"""A component must hold the variance of this many columns. Fewer are each other's rivals, and no pattern."""
CELLS = 2**21
"""Components come from, and a map's kernel has, about this many cells."""
RANGES = (0.1, 0.25, 0.6, 1.5)
"""The ranges of a map's dependence that are tried, in standard deviations of the places."""


def shared_kernel(basis: Basis, columns: Positions) -> Functions:
    """Return the principal components that many columns share, by subspace iteration.

    Those that independent columns would reach, up to the edge of Marchenko and Pastur's law, are left out.
    """
    step = -(-len(columns) // max(4 * COMPONENTS, CELLS // basis.n))
    columns, parts = columns[::step], []
    for block in basis.blocks(columns, len(SHARED_SHAPE)):
        narrow = block._replace(width=len(SHARED_SHAPE) + (block.first or 0))
        functions = basis.tested(columns, narrow)[:, block.first :]
        if block.first is not None:  # A factor is linear in normal scores, where a cosine would level off.
            functions[:, 0] = normal_scores(basis.ranks(columns[block.places])[0])
        parts.append(
            np.concatenate(standardised(functions) * np.sqrt(SHARED_SHAPE, dtype=np.float32)[:, None])
        )
    functions = np.vstack(parts)
    loadings = functions[:: max(1, len(functions) // COMPONENTS)][:COMPONENTS] @ functions.T
    for _ in range(2):
        loadings = whitener(loadings, np.vecdot(loadings, loadings), 1e-9) @ loadings
        components = loadings @ functions
        loadings = components @ functions.T
    variances, mixes = np.linalg.eigh(components @ components.T / basis.n)
    edge = (1 + (sum(SHARED_SHAPE) * len(columns) / basis.n) ** 0.5) ** 2
    return mixes[:, variances > max(MANY / step, edge)].T @ components


def place_kernels(rows: Rows) -> tuple[Functions, ...]:
    """Return Matérn's kernel of smoothness 3/2 at each range, by Nyström's method on the regions."""
    assert rows.places is not None
    points = rows.places - rows.places.mean(axis=0)
    points /= np.abs(points).max() or 1
    points /= np.sqrt(points.var(axis=0).sum()) or 1
    regions = rows.regions(int(np.clip(CELLS // rows.n, COMPONENTS, REGIONS)))
    centres = np.column_stack([np.bincount(regions, one) for one in points.T]) / np.bincount(regions)[:, None]

    def distances(others: Array) -> Array:
        return np.sqrt(sum(np.square(a[:, None] - b) for a, b in zip(centres.T, others.T, strict=True)))

    def matern(scaled: Array) -> Array:
        return (1 + scaled) * np.exp(-scaled)

    among, across, kernels = distances(centres), distances(points), []
    for reach in np.divide(RANGES, 3**0.5):
        factor = np.linalg.cholesky(matern(among / reach) + 1e-6 * np.eye(len(centres)))
        kernels.append(solve_triangular(factor, matern(across / reach), lower=True).astype(np.float32))
    return tuple(kernels)


def deviances(gram: Array, products: Array, residual_df: float) -> Array:
    """Return minus twice the restricted log likelihood at each of `RATIOS`, less that with no random effect.

    `gram` is that of a kernel's functions outside a fit, and `products` theirs with orthonormal residuals.
    """
    variances, mixes = np.linalg.eigh(gram)
    inflations, count = 1 + RATIOS[:, None] * np.maximum(variances, 0), products.shape[1]
    squares = np.square(mixes.T @ products).sum(axis=1) / max(1, count)
    left = np.maximum(1 - RATIOS * np.sum(squares / inflations, axis=1), 1e-4)
    return count * (np.log(inflations).sum(axis=1) + residual_df * np.log(left))


def whitened(transform: Transform, spectrum: Spectrum, ratio: float) -> Transform:
    """Return the transform that also undoes a random effect of this kernel."""
    axes, inflations = spectrum[0], 1 + ratio * spectrum[1]
    if not ratio:
        return transform
    shrinkage = (*transform.shrinkage, (axes, axes * (1 - inflations[:, None] ** -0.5).astype(np.float32)))
    return replace(
        transform, shrinkage=shrinkage, log_det=transform.log_det + float(np.log(inflations).sum())
    )


def with_random_effect(span: Span, residuals: Functions) -> Transform:
    """Whiten the span's transform for its next random effect, with the likeliest kernel and ratio."""

    def of_kernel(axes: Functions, variances: Array) -> Array:
        loadings, roots = span.axes.times(axes), np.sqrt(variances)[:, None]
        outside = np.eye(len(axes)) - loadings * span.signs @ loadings.T
        return deviances(roots * outside * roots.T, roots * (axes @ residuals.T), span.residual_df)

    transform = span.transform
    table = np.array([of_kernel(*one) for one in transform.spectra])
    kernel, ratio = np.unravel_index(table.argmin(), table.shape)
    return replace(
        whitened(transform, transform.spectra[kernel], RATIOS[ratio]), kernels=transform.kernels[1:]
    )
