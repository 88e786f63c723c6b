"""How a design's rows are compared. A whitening transform is a linear map that leaves them about independent.

| Design | Transforms |
|---|---|
| independent rows | the rows, times the root of any weight |
| groups | the groups' means; and the rows less their group's mean, with groups as the clusters of variance |
| a series | each time's mean less what its past predicts, with blocks of time as those clusters; and the rows
  less their time's mean, where many share one |
| groups that share their times | those above, less each time's mean; and the times' means, as one series |
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from .._core.types import Array, Functions
from .._data.design.rows import Rows, numbered, places_within

LAGS = (1, 2, 4, 8, 16, 32)
"""The orders of autoregression that are tried. The last covers a day of hours or a month of days."""
REGIONS = 256
"""A map's kernel misses what is finer than its regions, so those are its clusters of variance."""
LARGE_CLUSTER = 2
"""No cluster counts for more than this many of the median size. A sandwich learns nothing from a vast one."""


class Less(NamedTuple):
    """The matrix I - left @ right, never formed."""

    left: Array | csr_array
    right: Array | csr_array

    def __matmul__(self, columns: Array) -> Array:
        return columns - self.left @ (self.right @ columns)

    @property
    def T(self) -> "Less":
        return Less(self.right.T, self.left.T)


Step: TypeAlias = Less | csr_array
Spectrum: TypeAlias = tuple[Functions, Array]
"""A mapped kernel's orthonormal axes, and their variances."""


@dataclass(frozen=True, eq=False)
class Transform:
    """Applies its `steps` in order, and then the roots of `weights`, which have mean 1.

    The map's rows have `residual_df`, and lie in independent `clusters`, or else are independent themselves.
    A series that is yet to be prewhitened has `places`: how many of its own rows come before each.
    """

    residual_df: float
    steps: tuple[Step, ...] = ()
    weights: Array | None = None
    clusters: Array | None = None
    places: Array | None = None
    compares_means: bool = False
    kernels: tuple[tuple[Functions, ...], ...] = ()
    """The random effects that are yet to be fitted, each with its choice of kernels."""
    shrinkage: tuple[tuple[Functions, Functions], ...] = ()
    """Each fitted one's axes, and what a function loses for its product with each. These come last."""
    log_det: float = 0.0
    """Of the covariance that they undo."""

    @property
    def nbytes(self) -> int:
        return 2 * sum(kernel.nbytes for choice in self.kernels for kernel in choice) + 64 * int(
            self.residual_df
        )

    @property
    def is_identity(self) -> bool:
        return not self.steps and not self.shrinkage and self.weights is None

    @cached_property
    def _roots(self) -> Array | None:
        return None if self.weights is None else np.sqrt(self.weights).astype(np.float32)

    @cached_property
    def by_cluster(self) -> csr_array | None:
        """Sums the map's rows by cluster."""
        return None if self.clusters is None else sums(self.clusters)

    @cached_property
    def kish(self) -> float:
        """The share of the rows' number that unequal weights leave, for a residual of even spread."""
        return 1.0 if self.weights is None else 1 / float(np.mean(self.weights**2))

    def efficiency(self, residuals: Functions) -> Array:
        """Return that share for each mapped residual of norm 1. It is high if light rows carry it."""
        if self.weights is None:
            return np.ones(residuals.shape[:-1])
        return 1 / np.maximum(np.square(residuals) @ self.weights, 1e-300)

    def __call__(self, functions: Functions) -> Functions:
        if self.steps:
            columns = np.ascontiguousarray(functions.reshape(-1, functions.shape[-1]).T)
            for step in self.steps:
                columns = step @ columns
            functions = np.ascontiguousarray(columns.T).reshape(*functions.shape[:-1], len(columns))
        functions = functions if self._roots is None else functions * self._roots
        for axes, shrunk in self.shrinkage:
            flat = functions.reshape(-1, axes.shape[1])
            functions = (flat - flat @ axes.T @ shrunk).reshape(functions.shape)
        return functions

    def adjoint(self, functions: Functions) -> Functions:
        """Return the functions of the table's rows that have the same products with any mapped function."""
        for axes, shrunk in reversed(self.shrinkage):
            functions = functions - functions @ axes.T @ shrunk
        columns = (functions if self._roots is None else functions * self._roots).T
        for step in reversed(self.steps):
            columns = step.T @ columns
        return np.ascontiguousarray(columns.T)

    def spectrum(self, kernel: Functions) -> Spectrum:
        """Map a kernel, scaled to a variance of 1 in the average row."""
        mapped = self(kernel)
        variances, mixes = np.linalg.eigh((mapped @ mapped.T).astype(np.float64))
        total = max(float(np.vdot(kernel, kernel)), 1e-30)
        kept = variances > 1e-5 * variances.max(initial=0) + 1e-9 * total
        axes = (mixes[:, kept] / np.sqrt(variances[kept])).T.astype(np.float32) @ mapped
        return axes, variances[kept] * kernel.shape[1] / total

    @cached_property
    def spectra(self) -> list[Spectrum]:
        """Those of the next random effect's kernels."""
        return list(map(self.spectrum, self.kernels[0]))

    def prewhitened(self, residuals: Functions) -> "Transform":
        """Return a series' transform with the autoregression that best whitens these residuals, by AIC."""
        assert self.places is not None
        assert self.clusters is not None
        places, n = self.places, len(self.places)
        series = (residuals if self._roots is None else residuals / self._roots).astype(np.float64)
        orders = [lag for lag in LAGS if lag == 1 or lag <= min(n / 20, places.max() / 2)]
        covariances = np.array(
            [np.sum(series[:, k:] * series[:, : n - k] * (places[k:] >= k)) for k in range(orders[-1] + 1)]
        )
        covariances[0] += 1e-9 * covariances[0] + 1e-30
        fits = []
        for order in orders:  # Yule and Walker's equations.
            lags = np.arange(order)
            slopes = np.linalg.solve(covariances[np.abs(lags - lags[:, None])], covariances[1 : order + 1])
            variance = max(covariances[0] - slopes @ covariances[1 : order + 1], 1e-30)
            fits.append((n * np.log(variance) + 2 * order, order, np.append(1, -slopes)))
        taps = min(fits)[2].astype(np.float32)
        # A series' first row has no past, and stands in for the lags before it.
        later = np.flatnonzero(places)
        sources = later[:, None] - np.minimum(np.arange(len(taps)), places[later, None])
        where = np.repeat(np.arange(len(later)), len(taps)), sources.ravel()
        matrix = csr_array((np.tile(taps, len(later)), where), shape=(len(later), n))
        return replace(
            self,
            residual_df=min(self.residual_df, len(later)),
            steps=(*self.steps, matrix),
            weights=None if self.weights is None else _relative(self.weights[later]),
            clusters=self.clusters[later],
            places=None,
        )


def sums(codes: Array) -> csr_array:
    return csr_array((np.ones(len(codes), dtype=np.float32), (codes, np.arange(len(codes)))))


def _means(codes: Array, weights: Array) -> csr_array:
    shares = (weights / np.bincount(codes, weights)[codes]).astype(np.float32)
    return csr_array((shares, (codes, np.arange(len(codes)))))


def _centring(codes: Array, weights: Array) -> Less:
    return Less(csr_array(sums(codes).T), _means(codes, weights))


def _relative(weights: Array) -> Array | None:
    return weights / weights.mean() if len(weights) and np.ptp(weights) > 1e-9 * weights.max() else None


def _balanced(weights: Array, clusters: Array) -> Array | None:
    """Weigh the rows of large clusters down."""
    sizes = np.bincount(clusters)
    largest = LARGE_CLUSTER * np.median(sizes[sizes >= min(2, sizes.max())])
    return _relative(weights * np.minimum(1, largest / sizes[clusters]))


def _spent(cells: Array, strata: list[Array]) -> float:
    """Count the degrees of freedom that centring by strata takes from the means of some cells."""
    sizes, spent = np.bincount(cells), 0.0
    for codes in strata:
        table = (sums(cells) @ sums(codes).T).tocoo()
        spent += float(np.sum(table.data**2 / sizes[table.row] / np.bincount(codes)[table.col])) - 1
    return spent


def clusters_of(rows: Rows) -> Array | None:
    """Number the groups, the blocks of a series or else the regions of a map, unless each row is one."""
    return rows.regions(REGIONS) if rows.clusters is None and rows.places is not None else rows.clusters


def transforms(rows: Rows, strata: list[Array]) -> list[Transform]:
    """Return the design's transforms. Each removes the means of the `strata`: covariates of many levels."""
    weights = np.ones(rows.n) if rows.weights is None else rows.weights
    groups, times, clusters = rows.groups, rows.times, clusters_of(rows)

    def within(*factors: Array) -> Transform:
        """Compare rows less the means of each factor. Crossed ones are centred twice, to settle."""
        steps = [_centring(codes, weights) for codes in factors]
        spent = sum(int(one.max()) + 1 - _spent(factors[-1], [one]) - 1 for one in factors[:-1])
        residual_df = rows.n - (int(factors[-1].max()) + 1 + spent if factors else 0)
        scaled = rows.weights if clusters is None else _balanced(weights, clusters)
        return Transform(residual_df, tuple(steps * min(2, len(steps))), scaled, clusters)

    def of_means(cells: Array, factors: list[Array]) -> Transform:
        steps = (*within(*factors).steps, _means(cells, weights))
        scaled = _relative(np.bincount(cells, weights) / np.bincount(cells))
        residual_df = int(cells.max()) + 1 - _spent(cells, factors)
        return Transform(residual_df, steps, scaled, compares_means=2 * cells.max() < rows.n)

    if clusters is None or rows.clusters is None:
        return [within(*strata)]
    found, by_group = [], [] if groups is None else [groups]
    if times is not None and rows.share_times:
        periods = int(times.max()) + 1
        blocks = numbered(np.arange(periods) * int(2 * periods**0.5) // periods)
        found.append(
            replace(of_means(times, [*strata, *by_group]), clusters=blocks, places=np.arange(periods))
        )
        strata = [*strata, times]
    if groups is not None:
        found.append(of_means(groups, strata))
    if times is None:
        found.append(within(*strata, *by_group))
    else:
        cells = numbered(*by_group, times)
        first = np.unique(cells, return_index=True)[1]
        places = np.arange(len(first)) if groups is None else places_within(groups[first])
        series = of_means(cells, [*strata, *by_group])
        scaled = _balanced(np.bincount(cells, weights) / np.bincount(cells), clusters[first])
        residual_df = series.residual_df - len(by_group)
        found.append(
            replace(series, residual_df=residual_df, weights=scaled, clusters=clusters[first], places=places)
        )
        if len(first) <= 0.9 * rows.n:
            found.append(within(*strata, cells))
    return [one for one in found if one.residual_df >= 3]
