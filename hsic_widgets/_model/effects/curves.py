"""Reading a fitted model: a feature's curve, that curve's shape, and one comparison along it."""

import math
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from ..._core.types import Array, Positions
from .families import Cox, Gaussian, Logistic
from .gam import Gam
from .separation import LARGEST_BOUND, bound, is_complete
from .terms import variance_of

DRAWN = ndtri([0.01, *np.arange(1, 40) / 40, 0.99])
"""A curve is drawn at the quantiles with these normal scores, or at all the values between if few."""
CENTRE = ndtri([0.1, 0.9])
SUPPORT = 1.96 / CENTRE[1]
"""Two compared values lie within the central 95% of what the other features leave of this one."""
DETERMINED = 0.005
"""If they leave less than this of its variance, even its neighbouring values may be beyond comparison."""
TURN, CLEAR = 0.3, 2.5
"""A curve turns only where it moves by this part of its range, and by so many standard errors."""
MINOR = 0.2
"""Central values are compared, unless less than this part of the curve's variance lies between them."""
LEVELS_DRAWN = 6

Shape: TypeAlias = Literal["rises", "falls", "jumps", "drops", "valley", "peak", "wavy", "level", "missing"]
Interval: TypeAlias = tuple[float, float, float]


class Comparison(NamedTuple):
    """The change in the target's mean between two values, and any ratio, each with its 95% interval.

    `p` is the p-value that agrees with those intervals, and `at` the value after a jump.
    """

    shape: Shape
    start: float
    end: float
    at: float
    change: Interval
    ratio: Interval | None
    p: float

    @property
    def is_clear(self) -> bool:
        return self.p < 0.05


class Curve(NamedTuple):
    """The target's adjusted mean or hazard ratio at some `values`, as three rows: estimate, lower and upper.

    `variance` is that of the feature's term. It has no `comparison` if the rows support none.
    """

    values: Array
    band: Array
    variance: float = 0.0
    comparison: Comparison | None = None


NO_CURVE = Curve(np.empty(0), np.empty((3, 0)))


def _band(gam: Gam, means: Array, gradients: Array, df: Array | float) -> Array:
    """Return predictions with their pointwise band, which is made on the link's scale to stay in range."""
    family, errors = gam.family, np.sqrt(np.vecdot(gradients @ gam.fit.covariance, gradients).clip(0))
    margins = np.outer([0, -1, 1], errors * stdtrit(df, 0.975))
    if isinstance(family, Cox):
        return family.mean(means + margins)
    band = family.mean(family.link(means) + margins / np.maximum(family.variance(means), 1e-300))
    return gam.outcome.centre + gam.outcome.scale * band


def _points(gam: Gam, column: int) -> tuple[Positions, Positions]:
    """Return the places of the values that the rows support, and of the two central ones among them."""
    variable = gam.variables[column]
    count, seen = variable.count, np.bincount(variable.codes, gam.family.weights) > 0
    if variable.is_category or count < 2:
        return np.flatnonzero(seen & ~np.isinf(variable.values)), np.zeros(2, np.intp)
    tolerance = gam.tolerances[column]
    reach = min(1, SUPPORT * tolerance**0.5)
    if ceded := gam.ceded[column]:
        variable = replace(
            variable, masses=np.where(np.isin(np.arange(len(seen)), ceded), 0, variable.masses)
        )
    start, end = centre = variable.quantiles(ndtr(reach * CENTRE))
    if start == end and tolerance > DETERMINED:
        # It is nearly always one value, which is then compared with the middle one of the rest.
        others = np.cumsum(np.where(np.arange(count) == start, 0, variable.masses[:count]))
        centre = np.sort([start, others.searchsorted(others[-1] / 2)])
    drawn = variable.quantiles(ndtr(reach * DRAWN))
    if count <= len(DRAWN):
        drawn = np.arange(drawn[0], drawn[-1] + 1)
    step = [at + side for key, at in gam.extras.steps if key == column for side in (-1, 0)]
    missing = [place for place in range(count, len(variable.values)) if place not in ceded]
    places = np.unique(np.r_[drawn, centre, step, missing]).astype(np.intp)
    return places[seen[places] | (count > len(DRAWN)) & (places < count)], centre


def _contrast_variances(gam: Gam, column: int, places: Positions) -> Array:
    """Return the variance of the difference in a feature's term between each two places."""
    table, part = gam.table(column).T[places], gam.parts[column,]
    covariance = table @ gam.fit.covariance[part, part] @ table.T
    variances = covariance.diagonal()
    return np.maximum(variances[:, None] + variances - 2 * covariance, 1e-30)


class _Reader:
    """One feature's curve. `means` are on the target's scale, and `links` on the linear predictor's."""

    def __init__(self, gam: Gam, column: int, places: Positions) -> None:
        self._gam, self._variable, self._part = gam, gam.variables[column], gam.parts[column,]
        self.places, self._table = places, gam.table(column).T[places]
        self.links = gam.heights(column)[places]
        self.means, self.gradients = gam.predict({column: places})
        self.errors = np.sqrt(_contrast_variances(gam, column, places))
        # From each row's place to each column's.
        self.rises = self.means - self.means[:, None]
        self.scores = (self.links - self.links[:, None]) / self.errors
        variable, self.masses = self._variable, self._variable.masses[places]
        if not variable.is_category:  # Each value counts for the nearest point by rank.
            shares = variable.shares[places[places < variable.count]]
            nearest = ((shares[1:] + shares[:-1]) / 2).searchsorted(variable.shares)
            self.masses[: len(shares)] = np.bincount(nearest, variable.masses[: variable.count], len(shares))[
                : len(shares)
            ]

    def df(self, start: int, ends: Positions) -> Array:
        return self._gam.fit.df(self._part, self._table[ends] - self._table[start])

    def variance(self, points: slice = slice(None)) -> float:
        return variance_of(self.links[points], self.masses[points])

    def compare(self, shape: Shape, start: int, end: int, choices: int = 1, at: int = 0) -> Comparison:
        """Compare two points. The interval holds for so many `choices` at once, by Bonferroni's correction,
        since noise helps to choose the largest difference."""
        gam, (df,) = self._gam, self.df(start, np.array([end]))
        quantile, link = stdtrit(df, 1 - 0.025 / choices), self.links[end] - self.links[start]
        p = min(1.0, 2 * choices * stdtr(df, -abs(self.scores[start, end])))
        links = link + quantile * self.errors[start, end] * np.array([0, -1, 1])
        first, last, after = self._variable.values[self.places[[start, end, at]]].tolist()
        compared = partial(Comparison, shape, first, last, after)
        if type(gam.family) is Gaussian:
            return compared(_three(gam.outcome.scale * links), None, p)
        is_discrete = shape == "level" or self._variable.count == 2
        rows = self._variable.codes == self.places[[start, end], None]
        if is_discrete and (limits := bound(gam.fit, rows, link, 0.05 / choices, gam.study.by_cluster)):
            links, p = np.array(limits), 1.0 if limits[1] < 0 < limits[2] else min(p, 0.01)
        elif is_complete(gam.fit, link):
            links = links.clip(-LARGEST_BOUND, LARGEST_BOUND)
            links[[0, 2 if link > 0 else 1]] = math.copysign(np.inf, link)
        with np.errstate(over="ignore"):
            ratio = _three(np.exp(links))
        if isinstance(gam.family, Cox):
            return compared(ratio, ratio, p)
        changes = self._difference(start, end, quantile, bool(np.isinf(links[0])))
        near = 1 if changes[0] > 0 else 2
        if changes[0] * link <= 0:  # An interaction can give the mean of differences the other sign.
            return compared(_three(changes), None, float(changes[1] <= 0 <= changes[2]))
        # The difference and the ratio must agree on whether the effect is clear.
        if changes[near] * links[near] <= 0:
            changes[near] = changes[0] * links[near] / link
        return compared(
            _three(changes.clip(-1, 1) if isinstance(gam.family, Logistic) else changes), ratio, p
        )

    def _difference(self, start: int, end: int, quantile: float, is_separated: bool) -> Array:
        """Return the difference between two means, and its interval by the delta method."""
        fit, gradient, change = (
            self._gam.fit,
            self.gradients[end] - self.gradients[start],
            self.rises[start, end],
        )
        variance = max(gradient @ fit.covariance @ gradient, 1e-30)
        if is_separated:  # Rows that are all alike have no residuals for a sandwich.
            variance = max(variance, gradient @ fit.inverse @ gradient)
        if isinstance(fit.family, Logistic):  # No share of n rows is known to better than about 1 / n.
            variance = max(variance, (change / len(fit.family.y)) ** 2)
        return self._gam.outcome.scale * (change + quantile * variance**0.5 * np.array([0, -1, 1]))

    def of_category(self, reference: float | None) -> Comparison:
        """Compare the reference with the level that differs from it most surely."""
        values = self._variable.values[self.places]
        start = int(np.argmax(np.where(values == reference, 2, self.masses * ~np.isnan(values))))
        others = np.delete(np.arange(len(values)), start)
        margins = stdtrit(self.df(start, others), 1 - 0.025 / len(others))
        end = int(others[np.argmax(np.abs(self.scores[start, others]) / margins)])
        if (surest := self.compare("level", start, end, len(others))).is_clear:
            return surest
        # Wald's test cannot see a level without events.
        end = int(others[np.abs(self.rises[start, others]).argmax()])
        return furthest if (furthest := self.compare("level", start, end, len(others))).is_clear else surest

    def of_number(self, centre: Positions, step: int) -> Comparison:
        """Name a curve by where it clearly rises and falls, and compare two values that show that shape."""
        count = int(np.count_nonzero(self.places < self._variable.count))
        start, end = self.places.searchsorted(centre).clip(max=max(count - 1, 0)).tolist()
        if count < len(self.places) and (start == end or 2 * self.variance(slice(count)) < self.variance()):
            middle = np.cumsum(self.masses[:count]).searchsorted(self.masses[:count].sum() / 2)
            if (missing := self.compare("missing", int(middle), count)).is_clear or start == end:
                return missing
        means, rises = self.means[:count], self.rises[:count, :count]
        above = (rises > TURN * np.ptp(means)) & (self.scores[:count, :count] > CLEAR)
        valley, peak = (
            (np.tril(one).any(axis=1) & np.triu(one).any(axis=1)).any() for one in (above, above.T)
        )
        if step and not (valley or peak) and 0 < (at := int(self.places.searchsorted(step))) < count:
            first, last, jump = min(start, at - 1), max(end, at), rises[at - 1, at]
            if jump * rises[first, last] > 0 and 2 * abs(jump) > np.ptp(means[first : last + 1]):
                return self.compare("jumps" if jump > 0 else "drops", first, last, at=at)
        turn: Shape | None = "wavy" if valley and peak else "valley" if valley else "peak" if peak else None
        choices = math.comb(max(2, round(self._gam.fit.used[self._part].sum()) + 1), 2)

        def between(first: int, last: int, choices: int = 1) -> Comparison:
            return self.compare(
                turn or ("rises" if rises[first, last] >= 0 else "falls"), first, last, choices
            )

        inside, masses = means[start : end + 1], self.masses[:count]
        clipped = means.clip(inside.min(), inside.max())
        is_minor = variance_of(clipped, masses) < MINOR * variance_of(means, masses)
        if turn:
            start, end = sorted([start + int(inside.argmin()), start + int(inside.argmax())])
        central = between(start, end, choices if turn else 1)
        if above.any() and (not central.is_clear or is_minor):
            sure = np.where(above, self.scores[:count, :count], 0)
            first, last = sorted(
                map(int, np.unravel_index(np.argmax(rises * (sure >= sure.max() / 2)), sure.shape))
            )
            if (widest := between(first, last, choices)).is_clear:
                return widest
        return central


def _three(numbers: Array) -> Interval:
    first, second, third = numbers.tolist()
    return first, second, third


def curve(gam: Gam, column: int) -> Curve:
    """Return a feature's curve, with the other features at their own values in each row."""
    variable, (places, centre) = gam.variables[column], _points(gam, column)
    if len(places) and type(gam.family) is Gaussian:
        # A fit cannot place a level that another feature has too, so the most values that it can compare are
        # kept. The target lies within 1 of its mean.
        are_comparable = _contrast_variances(gam, column, places) < 4
        places = places[are_comparable[np.argmax(are_comparable @ (1 + variable.masses[places]))]]
    is_stuck = (
        not variable.is_category and centre[0] == centre[1] and variable.count - 1 >= places.max(initial=0)
    )
    if len(places) < 2 or is_stuck:
        return NO_CURVE
    reader = _Reader(gam, column, places)
    if variable.is_category:
        found = reader.of_category(gam.study.design.data.reading(column).reference)
    else:
        found = reader.of_number(centre, dict(gam.extras.steps).get(column, 0))
    if gam.family.has_dispersion and abs(found.change[0]) > 1.001 * gam.outcome.scale * np.ptp(gam.family.y):
        return NO_CURVE  # No two rows differ so much.
    band = _band(gam, reader.means, reader.gradients, reader.df(0, np.array([-1])).clip(min=5))
    return Curve(variable.values[places], band, reader.variance(), found)


def crossed(gam: Gam, first: int, second: int) -> tuple[Array, Array, Array]:
    """Return the first's curve at a few values of the second: the values of both, and the band."""
    along, across = gam.variables[first], gam.variables[second]
    places = _points(gam, first)[0]
    if along.is_category:
        places = np.sort(places[np.argsort(-along.masses[places], kind="stable")[: 2 * LEVELS_DRAWN]])
    if across.is_category or across.count < 3:
        common = np.argsort(-across.masses, kind="stable")
        levels = np.sort(common[~np.isinf(across.values[common])][:LEVELS_DRAWN])
    else:
        steps = [at for key, at in gam.extras.steps if key == second]
        levels = np.unique([*across.quantiles(np.array([0.1, 0.5, 0.9])), *steps])
        levels = np.array([0, across.count - 1]) if len(levels) < 2 else levels
    places, levels = np.tile(places, len(levels)), np.repeat(levels, len(places))
    band = _band(gam, *gam.predict({first: places, second: levels}), np.inf)
    return along.values[places], across.values[levels], band
