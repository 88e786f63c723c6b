"""The problem that HSIC-SCOPE solves, and its c and Q.

K_k is feature k's Gram matrix and L the target's. Each is centred, cleared of the covariates, and divided by
its Frobenius norm. Over weights a >= 0 of which at most s are not zero, minimise

    ||L - sum_k a_k K_k||^2  =  1 - 2 c'a + a'Q a.

The relevance c_k = <K_k, L> and the redundancy Q_kl = <K_k, K_l> are normalised HSIC values. With `debias`,
c_k is less its mean under independence. `routes.py` chooses how they are computed, and `solver/` searches.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._core.cache import Cache
from ..._core.labels import listing
from ..._core.options import SolveOptions
from ..._core.types import Array
from ..._core.work import spans
from ..._data.design.design import Design
from .gram import Device, Sizes
from .independence import Independence
from .routes import choose_route

EXPLAINED_AWAY = 1e-3
"""A Gram matrix that keeps less of its norm than this after adjustment is a function of the covariates.

What is left of it is then only a hundred times its rounding.
"""
STRIP = 32
"""Among more columns than this, Q is computed in strips, which leave out most of one triangle."""


class TargetSizes(NamedTuple):
    """L is the sum of the targets' Gram matrices times `shares`. `norm` is what L was divided by."""

    shares: Array
    norm: float
    trace: float
    error: float
    within_clusters: float


class Hsic:
    """c and Q of one design under one choice of kernels, for any features that are asked about."""

    def __init__(self, design: Design, options: SolveOptions, cache: Cache, device: Device = None) -> None:
        self.options, self.cache = options, cache
        route = choose_route(design, options, cache, device)
        self.design, centring, self.features, self.target, self.classes, self.coded_target = route
        self.key = (self.features.key, self.target.key, options.debias)
        self._centring = centring
        self._independence = cache.get((centring.key, "independence"), lambda: Independence.of(centring))
        self._usual_weight = design.n / design.rows.effective_size
        self.residual_df = self._independence.trace_d / self._usual_weight
        self._sizes = np.full((4, len(design.data)), np.nan)

    def relevance(self, features: Array) -> Array:
        """Return c."""
        target, count = self.target_sizes, len(self.classes)
        values = self.features.products(self.target, range(count), features, sized=True)
        norms, traces, within_clusters, _ = self._sizes[:, features] = self._relative(
            features, Sizes(*values[count:])
        )
        relevance = target.shares @ values[:count] / norms
        if self.options.debias:
            relevance -= self._independence.mean(
                traces, within_clusters, self._weighted_trace, target.within_clusters
            )
        return relevance

    def redundancy(self, columns: Sequence[int], features: Array) -> Array:
        """Return Q[columns, features]."""
        values = self.features.products(self.features, columns, features)
        return values / self.norms(np.array(columns))[:, None] / self.norms(features)

    def among(self, columns: Array) -> Array:
        """Return Q among some columns. Each pair's value is the one in the later column's row."""
        order, q = np.argsort(columns), np.zeros((len(columns), len(columns)))
        for strip in spans(len(order), STRIP):
            own, earlier = order[strip], order[: strip.stop]
            q[own[:, None], earlier] = self.redundancy(columns[own].tolist(), columns[earlier])
        q = np.where(columns[:, None] > columns, q, q.T)
        np.fill_diagonal(q, 1)
        return q

    def chance_redundancy(self, columns: Array, features: Array) -> Array:
        """Return the mean of `redundancy` under independence."""
        own, theirs = self._sized(columns)[:, :, None], self._sized(features)
        return self._independence.mean(theirs[1], theirs[2], own[1] * self._usual_weight, own[2])

    def norms(self, features: Array) -> Array:
        """Return what the Gram matrices were divided by, with infinity for one that has vanished."""
        return self._sized(features)[0]

    def _sized(self, features: Array) -> Array:
        if len(new := features[np.isnan(self._sizes[0, features])]):
            self._sizes[:, new] = self._relative(new, self.features.sizes(new))
        return self._sizes[:, features]

    def _relative(self, features: Array, sizes: Sizes) -> Array:
        """Return the norms and, as shares of them, the traces, the sums within clusters and the errors."""
        alive = (
            sizes.norm > np.maximum(EXPLAINED_AWAY * sizes.unadjusted, 1e-150)
        ) & self.design.coded.varies[features]
        norms = np.where(alive, sizes.norm, np.inf)
        return np.array([norms, sizes.trace / norms, sizes.within_clusters / norms, sizes.error / norms])

    @cached_property
    def target_sizes(self) -> TargetSizes:
        target = self.design.target
        columns = target.columns.positions
        sizes = self.target.sizes(columns)
        if (lost := ~(sizes.norm > EXPLAINED_AWAY * sizes.unadjusted)).any():
            cause = "is a function of the covariates" if self.design.covariates else "has a constant kernel"
            raise ValueError(
                f"The target {listing(target.labels[lost])} {cause}, so nothing is left to explain. "
                "Check covariates and gamma_y."
            )
        shares, norm = 1 / sizes.norm, 1.0
        if len(columns) > 1:
            norm = (
                float(shares @ self.target.products(self.target, columns.tolist(), columns) @ shares) ** 0.5
            )
        # A class's kernel is one over its size, which counts the weights as they were given.
        usual = np.mean(sizes.norm / np.where(self.classes, self.design.rows.mean_weight, 1))
        shares /= norm
        trace, error, within_clusters = np.array([sizes.trace, sizes.error, sizes.within_clusters]) @ shares
        return TargetSizes(shares, float(norm * usual), trace, error, within_clusters)

    @cached_property
    def _weighted_trace(self) -> float:
        """Return <D, L>: L's trace, with each row counted by its weight once more.

        That is its trace times the mean weight of the rows that carry it. Where cases were oversampled they
        carry most of it, and their weights are far from the usual ones.
        """
        target, weights = self.target_sizes, self._centring.weights
        if weights is None:
            return target.trace
        columns = self.design.target.columns.positions

        def usual_weight(column: int) -> float:
            if self.classes[column]:
                codes = self.coded_target.codes_at(np.array([column]), np.arange(len(weights)))[0]
                diagonal = 1 / np.bincount(codes, weights)[codes] - 1 / len(weights)
            else:
                diagonal = self.target.diagonal(column)
            return float(np.average(weights, weights=weights * diagonal))

        usual = self.cache.get(
            (self.target.key, "weights"), lambda: np.array([usual_weight(j) for j in columns])
        )
        return float(target.shares @ (self.target.sizes(columns).trace * usual))

    def too_narrow(self, features: Array) -> tuple[Array, bool]:
        """Return the ordered features, and whether the target, under whose kernel most rows are alone."""
        target = self.target_sizes
        least = max(8.0, self.residual_df / 2) ** 0.5  # The identity's trace is the root of n times its norm.
        narrow = (self._sized(features)[1] > least) & (self.design.coded.levels[features] == 0)
        return features[narrow], target.trace > least and not any(self.classes)

    def error(self, features: Array) -> float:
        """Bound the error of any value among these features. A factor's counts twice: once for its norm."""
        worst = float(self._sized(features)[3].max(initial=0))
        return min(1.0, 2 * (worst + max(worst, self.target_sizes.error)))
