"""What a fit leaves of the target, in the form in which features are tested against it."""

from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from .._core.types import Array, Functions
from .likelihoods import Counts
from .products import less, times
from .pvalues import beta_tail, permutation_tail, sandwich_tail, score_tail
from .span import Span, unit, whitener
from .whitening import Transform

EXHAUSTED = 1e-5
"""A target that keeps less of its variance than this has only rounding left."""


class Residuals:
    """What least squares on a span leaves of a target: `mapped` by the transform, and `by_row` of the table.

    `main` is an orthonormal basis of them, and is empty if nothing is left to test. `total` is each mapped
    function's sum of squares before the fit.
    """

    dispersion = 1.0
    """The residuals' mean square over the variance that the tests assume. Least squares assumes that one."""

    def __init__(self, span: Span, target: Functions, earlier: "Residuals | None" = None) -> None:
        """`earlier` are the same target's residuals before the span's latest functions were added."""
        self.span, self.target = span, target
        self.total: Array
        self.loadings: Array
        self.mapped: Functions
        if earlier is not None:
            axes = span.axes.latest(len(span.signs) - len(earlier.span.signs))
            more, self.total = times(earlier.mapped, axes), earlier.total
            self.loadings, self.mapped = np.hstack([earlier.loadings, more]), less(earlier.mapped, more, axes)
            return
        own = span.transform(target)
        self.loadings, total = span.loadings(own), np.vecdot(own, own)
        self.total = total * (total > 1e-9 * np.vecdot(target, target))
        self.mapped = span.axes.taken_from(own, self.loadings)
        self.mapped[self.total == 0] = 0

    @cached_property
    def fitted(self) -> Functions:
        if self.span.transform.is_identity:
            return self.target - self.mapped
        return self.span.sources.combined(self.loadings)

    @cached_property
    def by_row(self) -> Functions:
        """A random effect is no part of it, or any column that follows the effect would follow its size."""
        transform = self.span.transform
        if transform.shrinkage:
            weights = 1 if transform.weights is None else transform.weights.astype(np.float32)
            return transform.adjoint(self.mapped / weights)
        return self.mapped if transform.is_identity else self.target - self.fitted

    @cached_property
    def main(self) -> Functions:
        if self.span.residual_df < 3:
            return self.mapped[:0]
        return np.dot(whitener(self.mapped, self.total, EXHAUSTED), self.mapped)

    @cached_property
    def each(self) -> Functions:
        return unit(self.mapped, EXHAUSTED * self.total)

    @cached_property
    def unexplained(self) -> float:
        return float(np.vdot(self.mapped, self.mapped) / max(self.total.sum(), 1e-300))

    def sizes(self, functions: Functions) -> Array:
        """Return, for each unit residual, the degrees of freedom of equally weighted rows as precise."""
        return self.span.residual_df * self.span.transform.efficiency(functions)

    @cached_property
    def size(self) -> float:
        return float(self.sizes(self.main).sum()) / max(1, len(self.main))

    @cached_property
    def effective_rows(self) -> float:
        """How many rows carry the residual: few for a rare class, and a third of them for a normal one."""
        return _carrying(self.main)

    @property
    def independent(self) -> float:
        """About how many independent observations there are."""
        clusters = self.span.transform.by_cluster
        return min(self.size, 3 * self.effective_rows) if clusters is None else clusters.shape[0]

    def tail(self, trace: Array, feature_df: Array, count: int, sizes: Array | float) -> Array:
        """Return the textbook p-value of a sum of squared correlations with `count` residuals."""
        return beta_tail(trace, feature_df, count, sizes)

    def _size_for_each(self, against: Functions, features: int) -> Array:
        return np.full(features, self.size) if against is self.main else self.sizes(against)[:, 0]

    def guarded_tail(
        self, functions: Functions, feature_df: Array, against: Functions, exchangeable: bool
    ) -> Array:
        """Return a p-value that also holds where a few rows decide, or where the variance is uneven.

        The features' orthonormal functions are tested `against` the main residuals, or one function each.
        """
        sizes = self._size_for_each(against, len(functions))
        p, span = permutation_tail(functions, feature_df, against, sizes), self.span
        if exchangeable:
            return p
        return np.maximum(
            p,
            sandwich_tail(functions, feature_df, against, span.residual_df, sizes, span.transform.by_cluster),
        )


class WorkingResiduals(Residuals):
    """One step of a logistic or Poisson fit, as a weighted regression. It gives that model's score test.

    `mapped` holds Pearson's residuals. A class's variance follows from its probability, so the logistic test
    takes it as known. Counts often vary more than Poisson's law allows, so their rows are weighted
    for that, and they also get a sandwich.
    """

    def __init__(self, counts: Counts, risks: Array, terms: Functions) -> None:
        inflation, residuals, n = counts.overdispersion(risks), counts.residual(risks), len(risks)
        slopes = counts.variance(risks)  # Of each row's mean, along its linear predictor.
        weights = slopes / inflation
        working = residuals / slopes * weights.mean() ** 0.5
        super().__init__(
            Span.of(Transform(n, weights=weights / weights.mean()), terms), working[None].astype(np.float32)
        )
        self._is_binary, self._roots = counts.is_binary, np.sqrt(weights / weights.sum()).astype(np.float32)
        if counts.is_binary:
            self.dispersion = float(np.vdot(self.mapped, self.mapped)) / max(self.span.residual_df, 1)
        leaning = 1 - 2 * counts.expected(risks) if counts.is_binary else 2 * inflation - 1
        self._skews = leaning / np.sqrt(slopes * inflation)
        self.unexplained = float(residuals.var() / max(counts.residual(np.ones(n)).var(), 1e-300))
        self.effective_rows = _carrying(unit(residuals[None]))

    def sizes(self, functions: Functions) -> Array:
        """A side test estimates its own variance, but may not take one below the model's."""
        dispersion = self.dispersion if functions is self.main else min(self.dispersion, 1)
        return np.full(functions.shape[:-1], self.span.residual_df * dispersion)

    def tail(self, trace: Array, feature_df: Array, count: int, sizes: Array | float) -> Array:
        return chdtrc(np.maximum(feature_df, 1), trace * sizes)

    def guarded_tail(
        self, functions: Functions, feature_df: Array, against: Functions, exchangeable: bool
    ) -> Array:
        scores, sizes = functions @ against.mT, self._size_for_each(against, len(functions))
        directions = unit(scores.mT @ functions)
        p = score_tail(
            directions[:, 0], feature_df, np.square(scores).sum(axis=(1, 2)) * sizes, self._skews, self._roots
        )
        if self._is_binary and against is self.main:
            return p
        residual_df = self.span.residual_df
        return np.maximum(
            p, sandwich_tail(directions, feature_df, against, residual_df, np.full(len(p), residual_df))
        )


def _carrying(residuals: Functions) -> float:
    squares = np.square(residuals).mean(axis=0)
    return 1 / max(float(squares @ squares), 1e-300)
