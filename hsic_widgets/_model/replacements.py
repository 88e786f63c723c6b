"""How well each column would fit in the place of each feature of the model, given the others.

The fit, its residuals and any background lie in one space of few dimensions. So the rows are read once, for
each column's coordinates in that space, and all else is done with those.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from .._core.types import Array, Functions, Positions
from .basis import PRIOR_SHAPE, Block
from .fits import Fits
from .model import AdditiveFit
from .products import grams, times
from .random_effects import RATIOS, deviances
from .residuals import EXHAUSTED
from .scores import MAIN, NullModel
from .span import whitener
from .whitening import Spectrum

PRIOR_SIZE = 0.15
"""The variance that an effect is expected to explain, relative to the noise."""
DECISIVE = 100
"""The Bayes factor that rules a correlate out: the odds that are conventionally called decisive."""
RELATED = 0.05
"""A column that shares less of a feature's variance than this, given the others, cannot stand in for it."""


def _log_bayes_factor(grams: Array, squares: Array, deviations: Array, counts: Array, sizes: Array) -> Array:
    """Take each feature's Gram matrix, that of its products with unit residuals, and its prior `deviations`.

    There are `counts` residuals, on `sizes` degrees of freedom.
    """
    scales = deviations[:, :, None] * deviations[:, None]
    precision = scales * grams + np.eye(grams.shape[-1])
    explained = np.sum(np.linalg.inv(precision) * scales * squares, axis=(-2, -1)) / np.maximum(counts, 1)
    return -counts / 2 * (sizes * np.log(np.maximum(1 - explained, 1e-9)) + np.linalg.slogdet(precision)[1])


def _absorbed(kernel: Array, ratio: float) -> Array:
    """Return B, such that a random effect of this kernel takes (B f) . (B g) off the product of f and g."""
    if not ratio:
        return kernel[:0]
    return np.linalg.solve(np.linalg.cholesky(np.eye(len(kernel)) / ratio + kernel @ kernel.T), kernel)


def _whitened(functions: Array, absorbed: Array) -> Array:
    """Take orthonormal functions. Return what gives their products with others, given that effect."""
    if not len(absorbed):
        return functions
    shared = functions @ absorbed.T
    root = np.linalg.cholesky((1 + 1e-6) * np.eye(len(shared)) - shared @ shared.T)
    return np.linalg.solve(root, functions - shared @ absorbed)


def _background_ratio(kernel: Array, residuals: Array, residual_df: float) -> float:
    """Fit the ratio of a background's variance to the noise's. It must pay Akaike's penalty."""
    table = deviances(kernel @ kernel.T, kernel @ residuals.T, residual_df)[
        ::2
    ]  # Every other is fine enough.
    return float(RATIOS[::2][table.argmin()]) if table.min() < -2 else 0.0


class _Place(NamedTuple):
    """One feature's place. It alone spans the directions `own`. `instead` are the residuals without it, and
    `beside` those with it; `sizes` has their degrees of freedom. The background, of this `ratio`, takes
    `absorbed` from a column beside the whole fit, and `shrunk` from the column by itself."""

    ratio: float
    own: Array
    instead: Array
    beside: Array
    absorbed: Array
    shrunk: Array
    sizes: tuple[float, float]


class Places:
    """One fit less each of some features in turn. `results` has their own tests.

    Those that are `sharing` may get a random effect of some `background`. It is fitted without that feature,
    which would soak up any pattern that it follows.
    """

    def __init__(
        self,
        fit: AdditiveFit,
        selected: Sequence[int],
        results: Array,
        background: Spectrum | None = None,
        sharing: Collection[int] = (),
    ) -> None:
        span, residuals = fit.span, fit.linearised
        self._transform, self._fitted, self._rows = fit.transform, len(span.axes), residuals.mapped.shape[1]
        axes, variances = background or (residuals.mapped[:0], np.empty(0))
        sides = {
            feature: NullModel(fit.without([feature]), True).side(result["kind"], result["partner"])
            for feature, result in zip(selected, results, strict=True)
            if result["kind"] != MAIN
        }
        extras = np.vstack([residuals.mapped, axes, *sides.values()])
        rest = span.outside(span.outside(extras))
        self._axes = span.axes.plus(whitener(rest, np.vecdot(extras, extras), 1e-7) @ rest)
        kernel, left = (
            self._coordinates(axes) * np.sqrt(variances)[:, None],
            self._coordinates(residuals.mapped),
        )
        beside, is_outside = self._coordinates(residuals.main), np.arange(len(self._axes)) >= self._fitted
        self._places = []
        for feature in selected:
            own = np.zeros((len(directions := fit.directions_of([feature])), len(self._axes)))
            own[:, : self._fitted], residual_df = directions, span.residual_df + len(directions)
            instead = left + residuals.loadings @ directions.T @ own
            instead = whitener(instead, residuals.total, EXHAUSTED) @ instead
            without = kernel * is_outside + kernel @ own.T @ own
            is_shared = len(kernel) and feature in sharing and residual_df >= 3
            ratio = _background_ratio(without, instead, residual_df) if is_shared else 0.0
            instead = self._coordinates(sides[feature]) if feature in sides else instead
            efficiency = fit.transform.efficiency(self._axes.combined(instead.astype(np.float32)))
            size = max(0, residual_df) * efficiency.sum() / max(1, len(instead))
            alone, absorbed = _absorbed(without, ratio), _absorbed(kernel * is_outside, ratio)
            # A column's own effect is sought in the mean, so it is no part of a side test's comparison.
            others = _whitened(beside[: 0 if feature in sides else None], absorbed)
            sizes = size, residuals.size if len(others) else 0.0
            own, instead = _whitened(own, alone), _whitened(instead, alone)
            self._places.append(
                _Place(ratio, own, instead, others, absorbed, _absorbed(kernel, ratio), sizes)
            )

    def _coordinates(self, mapped: Functions) -> Array:
        return self._axes.times(mapped).astype(np.float64)

    @property
    def has_background(self) -> Array:
        return np.array([place.ratio > 0 for place in self._places])

    def _related(self, coordinates: Array, squares: Array, prior: Array) -> Array:
        """Mark the features x places in which a feature shares enough with the one that has the place."""
        places, shared = self._places, []
        for parts in ([place.own for place in places], [place.shrunk for place in places]):
            owners = np.repeat(np.eye(len(places)), list(map(len, parts)), axis=0)
            shared.append(np.square(times(coordinates, np.vstack(parts))) @ owners)
        # A category may follow a feature by any one level, and a curve does so as a whole.
        weights = prior / prior.sum() if np.ptp(prior) else prior
        chance = weights.sum() * np.array([len(place.own) for place in places]) / self._rows
        return weights @ (shared[0] / np.maximum(squares[:, :, None] - shared[1], 1e-6)) > RELATED + chance

    def log_bayes_factors(self, functions: Functions, prior: Array) -> Array:
        """Return features x places, with NaN where a feature is unrelated to the one that has the place."""
        mapped, squares = self._transform(functions), np.vecdot(functions, functions)
        scales = ((squares > 1e-6) / np.sqrt(np.maximum(squares, 1e-6) / functions.shape[-1]))[:, :, None]
        coordinates, whole = self._coordinates(mapped) * scales, grams(mapped) * scales * scales.mT
        related = self._related(coordinates, whole.diagonal(axis1=1, axis2=2), prior)
        related &= [len(place.instead) > 0 for place in self._places]
        factors, (numbers, features) = np.full(related.shape, np.nan), related.T.nonzero()
        if not len(features):
            return factors
        fitted, tables = coordinates[:, :, : self._fitted], []
        for place, which in zip(self._places, related.T, strict=True):
            if len(near := coordinates[which]):
                parts = [times(near, one) for one in (place.own, place.absorbed, place.instead, place.beside)]
                tables.append([one @ one.mT for one in parts])
        own, absorbed, *scores = np.concatenate(tables, axis=1)
        rest, variances = (
            (whole - fitted @ fitted.mT)[features] - absorbed,
            prior * (scales[features, :, 0] > 0),
        )
        instead, beside = _log_bayes_factor(
            np.array([rest + own, rest]),
            np.array(scores),
            np.sqrt(PRIOR_SIZE * variances / np.maximum(variances.sum(axis=1, keepdims=True), 1e-9)),
            np.array([(len(place.instead), len(place.beside)) for place in self._places])[numbers].T,
            np.array([place.sizes for place in self._places])[numbers].T,
        )
        factors[features, numbers] = instead - np.where(beside > np.log(DECISIVE), beside, 0)
        return factors


def log_bayes_factors(on: Fits, places: Sequence[Places], columns: Positions) -> Array:
    """Return places x columns: the evidence for each column in each place, against an empty place.

    The evidence is summed over the design's transforms, each of which has its own `places`.

    It is the marginal likelihood of a regression on the column's functions under a normal prior, as in
    SuSiE's single-effect regression (Wang, Sarkar, Carbonetto and Stephens, JRSS B 82, 2020). It is minus
    infinity for a column that is unrelated to the feature that has the place. Where that feature's own result
    is that of a side test, such as a change of spread, the columns are weighed on that side.

    Decisive evidence for a column even beside that feature shows an effect of its own, and is taken off.
    """

    def work(functions: Functions, block: Block) -> Array:
        prior = np.ones(block.width)
        if block.first is not None:
            prior[block.first :] = PRIOR_SHAPE
        factors = np.array([one.log_bayes_factors(functions, prior) for one in places])
        return np.where(np.isnan(factors).all(axis=0), -np.inf, np.nansum(factors, axis=0))

    return on.over_blocks(columns, len(PRIOR_SHAPE), work, "Comparing features").T
