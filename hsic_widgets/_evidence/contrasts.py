"""How a design's rows are compared. Each contrast is a linear map that leaves rows about independent.

| Design | Contrasts |
|---|---|
| independent rows | the rows, times the root of any weight |
| groups | the groups' means; and the rows less their group's mean, with groups as the units of variance |
| a series | the rows less what their past predicts (prewhitening), with blocks of time as those units |
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from .._design.adjustment import Adjustment
from .._design.rows import Rows, places_within
from .._types import Array

TREND_COSINES = 4
"""Slow swings, of up to two cycles over a whole series, are removed like a trend: there are too few to
test."""
LAGS = (1, 2, 4, 8, 16, 32)
"""The orders of autoregression that are tried. The last covers a day of hours or a month of days."""


@dataclass(frozen=True, eq=False)
class Contrast:
    """`matrix` is applied once any `means` are subtracted; None is the identity.

    `nuisance` are functions that each regression must remove again after the map. `freedom` counts the rows'
    degrees of freedom before that, and `efficiency` is the share that unequal weights leave. `units` sums
    rows into independent units, and is None if each row is one.
    """

    rows: Rows
    freedom: float
    nuisance: Array
    matrix: csr_array | None = None
    means: csr_array | None = None
    units: csr_array | None = None
    efficiency: float = 1.0
    is_series: bool = False

    def __call__(self, functions: Array) -> Array:
        if self.matrix is None:
            return functions
        columns = np.ascontiguousarray(functions.reshape(-1, self.rows.n).T)
        if self.means is not None:
            columns = columns - (self.means @ columns)[self.rows.groups]
        mapped = np.ascontiguousarray((self.matrix @ columns).T)
        return mapped.reshape(*functions.shape[:-1], self.matrix.shape[0])

    def adjoint(self, functions: Array) -> Array:
        """Return the functions of the table's rows that have the same products with any mapped function."""
        if self.matrix is None:
            return functions
        columns = self.matrix.T @ functions.T
        if self.means is not None:
            columns -= self.means.T @ (_sums(self.rows.groups) @ columns)
        return np.ascontiguousarray(columns.T)

    def prewhitened(self, residuals: Array) -> "Contrast":
        """Return a series' contrast with the autoregression that best whitens these residuals, by AIC."""
        rows, sequence = self.rows, self.rows.sequence
        place = np.arange(rows.n) if rows.groups is None else places_within(rows.groups[sequence])
        ordered = residuals[:, sequence].astype(np.float64)
        orders = [lag for lag in LAGS if lag == 1 or lag <= min(rows.n / 20, place.max() / 2)]
        covariances = np.array(
            [
                np.sum(ordered[:, k:] * ordered[:, : rows.n - k] * (place[k:] >= k))
                for k in range(orders[-1] + 1)
            ]
        )
        covariances[0] += 1e-9 * covariances[0] + 1e-30
        fits = []
        for order in orders:
            lags = np.arange(order)
            weights = np.linalg.solve(covariances[np.abs(lags - lags[:, None])], covariances[1 : order + 1])
            left = max(covariances[0] - weights @ covariances[1 : order + 1], 1e-30)
            fits.append((rows.n * np.log(left) + 2 * order, order, np.append(1, -weights)))
        filter_ = min(fits)[2].astype(np.float32)
        # A series' first row has no past, and stands in for the lags before it.
        later = np.flatnonzero(place)
        sources = sequence[later[:, None] - np.minimum(np.arange(len(filter_)), place[later, None])]
        entries = np.outer(_root_weights(rows)[sequence[later]], filter_).ravel()
        where = np.repeat(np.arange(len(later)), len(filter_)), sources.ravel()
        matrix = csr_array((entries, where), shape=(len(later), rows.n))
        return replace(self, matrix=matrix, units=_sums(rows.units)[:, sequence[later]], is_series=False)


def _sums(codes: Array | None) -> csr_array:
    assert codes is not None
    return csr_array((np.ones(len(codes), dtype=np.float32), (codes, np.arange(len(codes)))))


def _root_weights(rows: Rows) -> Array:
    return np.sqrt(np.ones(rows.n) if rows.weights is None else rows.weights).astype(np.float32)


def contrasts(rows: Rows, adjustment: Adjustment | None) -> list[Contrast]:
    """Return the contrasts of functions from which the covariates have been projected out."""
    covariates = (adjustment.basis if adjustment else np.empty((0, rows.n))).astype(np.float32)
    if rows.units is None and rows.weights is None:
        return [Contrast(rows, rows.n - 1 - (adjustment.size if adjustment else 0), covariates[:0])]
    strata = adjustment.size - len(covariates) if adjustment else 0
    nuisance: list[Array] = [np.ones((1, rows.n)), covariates]
    if rows.times is not None:
        elapsed = (rows.times + 0.5) / (rows.times.max() + 1)
        count = min(TREND_COSINES, int(rows.times.max()) // 20)
        nuisance += [elapsed[None], np.cos(np.pi * np.outer(np.arange(1, count + 1), elapsed))]
    roots = _root_weights(rows)
    by_row = Contrast(
        rows,
        rows.n - strata - (rows.times is not None),
        np.vstack(nuisance, dtype=np.float32),
        diags_array(roots, format="csr"),
        units=None if rows.units is None else _sums(rows.units),
        efficiency=rows.effective_size / rows.n,
        is_series=rows.times is not None,
    )
    if rows.groups is None:
        return [by_row]
    sums = _sums(rows.groups)
    sizes, totals = np.bincount(rows.groups), sums @ roots**2
    means = csr_array(diags_array(1 / totals) @ sums @ diags_array(roots**2))
    between = 0.0  # The degrees of freedom that strata take from the groups' means.
    if adjustment and adjustment.strata is not None:
        cells = (sums @ _sums(adjustment.strata).T).tocoo()
        between = (
            float(np.sum(cells.data**2 / sizes[cells.row] / np.bincount(adjustment.strata)[cells.col])) - 1
        )
    # Few groups cannot fit every covariate's function again. Those that vary most between groups come first.
    scaled = (means @ covariates.T).T * np.sqrt(totals)
    shares, axes = np.linalg.eigh(scaled @ scaled.T)
    kept = (shares > 0.5) | (np.arange(len(shares), 0, -1) <= len(sizes) // 4)
    weights = (totals / sizes).astype(np.float32)
    by_group = Contrast(
        rows,
        len(sizes) - between,
        np.vstack([nuisance[0], axes[:, kept].T @ covariates], dtype=np.float32),
        csr_array(diags_array(np.sqrt(weights)) @ means),
        efficiency=float(weights.mean() ** 2 / np.mean(weights**2)),
    )
    within = replace(by_row, freedom=rows.n - len(sizes) - (strata - between), means=means)
    return [by_group, within] if len(sizes) < rows.n else [by_group]
