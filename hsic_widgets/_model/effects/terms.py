"""How a column becomes terms of a regression: a line with a penalised spline, or its levels' indicators."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._core.types import Array, Functions, Positions
from ..._core.work import spans

KNOTS = np.array([0, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.975, 1])
"""The quantiles at which a spline has its knots. They are closer in the tails, where curves often bend."""
FEW_VALUES = 25
"""A number with at most this many values, such as the hour of the day, can take any height at each."""
FEW_CATEGORIES = 12
"""With more levels than this, a category's levels are shrunk towards their mean, as random effects are."""
MOST_CATEGORIES = 128
"""Rarer levels share one coefficient, which bounds the size of the fit."""
STIFF, PRODUCTS = 3, 12
"""A number interacts through its line and two bends, or through more while the products are this few."""
PAIRED_CATEGORIES = 7
OTHER_ROWS = 0.1
"""Two columns mark the same rows if they differ in at most this part of them."""
TRIMMED = 0.005
"""This share of the rows at each end cannot decide an interaction, or the size of a term."""


class Term(NamedTuple):
    """Basis columns, each a row of `functions`, and the one or two variables that are their `owners`.

    The first `fixed` are not smoothed. The last `ends` share one smoothing penalty, and the rest another.
    """

    functions: Functions
    fixed: int
    owners: tuple[int, ...] = ()
    ends: int = 0


def b_splines(x: Array, knots: Array) -> Functions:
    """Return the cubic B-splines at increasing `x`, which the knots span, by de Boor's recursion."""
    knots = np.r_[[knots[0]] * 3, knots, [knots[-1]] * 3]
    first = knots.searchsorted(x, "right").clip(max=len(knots) - 4) - 1
    local = np.ones((1, len(x)))  # Only four of them are not zero at any point.
    for degree in (1, 2, 3):
        starts = first + np.arange(1 - degree, 1)[:, None]
        rising = local * (x - knots[starts]) / (knots[starts + degree] - knots[starts])
        local = np.vstack([local - rising, np.zeros(len(x))])
        local[1:] += rising
    splines = np.zeros((len(knots) - 4, len(x)))
    splines[first + np.arange(-3, 1)[:, None], np.arange(len(x))] = local
    return splines


@dataclass(frozen=True, eq=False)
class Variable:
    """A column as its distinct `values`, each row's place among them, and the weight of each value.

    The values increase, and NaN is last. Among a category's values, infinity stands for all the rare levels.
    A "table" has a row for each function, and a column for each value.
    """

    values: Array
    codes: Positions
    masses: Array
    is_category: bool

    @classmethod
    def of(cls, values: Array, weights: Array, is_category: bool) -> "Variable":
        distinct, codes = np.unique(values, return_inverse=True)
        masses = np.bincount(codes, weights)
        if is_category and np.count_nonzero(np.isfinite(distinct)) > MOST_CATEGORIES:
            rare = np.argsort(-masses * np.isfinite(distinct), kind="stable")[MOST_CATEGORIES:]
            distinct[rare] += np.inf
            return cls.of(distinct[codes], weights, True)
        return cls(distinct, codes, masses / masses.sum(), is_category)

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + 16 * self.values.nbytes

    @cached_property
    def count(self) -> int:
        """The number of values, apart from missing."""
        return len(self.values) - bool(np.isnan(self.values[-1]))

    @cached_property
    def shares(self) -> Array:
        """The share of the rows with a value that lie at or below each value."""
        below = np.cumsum(self.masses[: self.count])
        return below / max(below.max(initial=0), 1e-300)

    def quantiles(self, shares: Array) -> Positions:
        """Return the places of the values at these quantiles."""
        return self.shares.searchsorted(shares - 1e-9).clip(max=self.count - 1)

    @cached_property
    def trimmed(self) -> Positions:
        """The place of each value, once a number's most extreme ones are pulled in."""
        places = np.arange(len(self.values))
        if not self.is_category and self.count > FEW_VALUES:
            start, end = self.quantiles(np.array([TRIMMED, 1 - TRIMMED]))
            places[: self.count] = places[: self.count].clip(start, end if end > start else None)
        return places

    def _scaled(self, table: Array) -> Array:
        """Give each function mean 0 and variance 1 among the rows with a value, and 0 in the others."""
        masses = self.masses[: self.count] / max(self.masses[: self.count].sum(), 1e-300)
        table = table - (table @ masses)[:, None]
        scaled = np.zeros((len(table), len(self.values)))
        scaled[:, : self.count] = table / np.sqrt(np.maximum(np.square(table) @ masses, 1e-300))[:, None]
        return scaled

    def _indicators(self, places: Positions) -> Array:
        return (np.arange(len(self.values)) == places[:, None]) - self.masses[places, None]

    @cached_property
    def _number(self) -> tuple[Array, Array]:
        """Return the tables of a number's line, and of its bends from the smoothest on.

        The bends are cosines of the B-splines' coefficients. Dividing the k-th by k squared makes a ridge on
        them the difference penalty of a P-spline, and knots at quantiles let it cope with a skewed column.
        """
        if self.count < 3:
            return self._indicators(np.arange(1, self.count)), np.empty((0, len(self.values)))
        x = self.values[: self.count] / np.abs(self.values[: self.count]).max()
        if len(x) <= FEW_VALUES:
            splines = np.eye(len(x))
        else:
            # A value that most rows have would leave few knots for the rest, so none counts for much.
            masses = np.cumsum(np.minimum(self.masses[: self.count], 1 / len(KNOTS)))
            places = masses.searchsorted(KNOTS[1:-1] * masses[-1] * (1 - 1e-9))
            splines = b_splines(x, np.unique(x[np.r_[0, places, -1]]))
        orders = np.arange(1, len(splines))[:, None]
        waves = np.cos(np.pi * orders * (np.arange(len(splines)) + 0.5) / len(splines))
        # Each end may also bend by itself, or a few extreme rows would make the whole curve wiggle.
        ends = splines[[0, 1, -2, -1] if len(x) > FEW_VALUES else []]
        return self._scaled(x[None]), np.vstack(
            [self._scaled(waves @ splines) / orders**2, self._scaled(ends)]
        )

    @cached_property
    def fixed(self) -> int:
        """How many of the table's first functions are not smoothed."""
        if self.is_category:
            return len(self.table) * (len(self.values) <= FEW_CATEGORIES)
        return len(self.table) - len(self._number[1])

    @cached_property
    def table(self) -> Array:
        """A category's levels; or a number's line, an indicator of being missing, and its bends."""
        if self.is_category:
            levels = np.argsort(-self.masses, kind="stable")
            return self._indicators(levels[len(levels) <= FEW_CATEGORIES :])
        line, bends = self._number
        return np.vstack([line, self._indicators(np.arange(max(self.count, 1), len(self.values))), bends])

    def _factors(self, most: int | None) -> Array:
        is_smooth = not self.is_category and self.count > 2
        if is_smooth:  # The first bend is nearly the line again.
            table = self.table[[k for k in range(len(self.table)) if k != self.fixed][:most]]
            table[0] = self._scaled(table[:1, self.trimmed[: self.count]])[0]
        else:
            table = self._indicators(np.argsort(-self.masses, kind="stable")[1:PAIRED_CATEGORIES])
        # Made orthogonal in turn, so that the parts of an interaction add up.
        axes, triangle = np.linalg.qr((table[: len(self.values) - 1] * np.sqrt(self.masses)).T)
        table = axes.T[np.abs(triangle.diagonal()) > 1e-6] / np.sqrt(np.maximum(self.masses, 1e-300))
        return table / np.arange(len(table)).clip(1)[:, None] ** is_smooth

    @cached_property
    def stiff(self) -> Array:
        """The table of the commonest levels, or of a number's line and its smoothest bends."""
        return self._factors(None if self.is_category else self.fixed + STIFF - 1)

    @cached_property
    def _supple(self) -> Array:
        return self._factors(PRODUCTS)

    def factors(self, partner: "Variable") -> Array:
        """Return the table of the functions that interact with a partner's. Beside a flag they are many."""
        most = PRODUCTS // max(len(partner.stiff), 1) * (len(partner.stiff) < STIFF)
        return self._supple[:most] if most > len(self.stiff) else self.stiff

    @property
    def ends(self) -> int:
        return 4 * (not self.is_category and self.count > FEW_VALUES)

    def term(self) -> Term:
        return Term(self.at_rows(self.table), self.fixed, (), self.ends)

    def marked_by(self, other: "Variable", place: int) -> bool:
        """Say whether the rows with the value at `place` are nearly those with one of another's values."""
        own = self.codes == place
        theirs = other.codes == np.bincount(other.codes[own]).argmax()
        return bool(np.mean(own != theirs) <= OTHER_ROWS * min(own.mean(), 1 - own.mean()))

    def at_rows(self, table: Array) -> Functions:
        return table.take(self.codes, axis=1)

    def step(self, place: int) -> Array:
        """Return the table of a step up, between the value at `place` and the one before."""
        return self._scaled(1.0 * (np.arange(self.count) >= place)[None])


def variance_of(heights: Array, masses: Array) -> float:
    """Return what some values add to a variance, about their own mean. All `masses` together make 1."""
    return float(masses @ np.square(heights - masses @ heights / max(masses.sum(), 1e-300)))


def products(first: Functions, second: Functions) -> Functions:
    """Return each of the first functions times each of the second."""
    return (first[:, None] * second).reshape(-1, first.shape[-1])


def gram(functions: Functions, weights: Array) -> Array:
    """Return the functions' weighted products, a block of rows at a time so as not to copy them all."""
    total, roots = np.zeros((len(functions), len(functions))), np.sqrt(weights)
    for rows in spans(len(roots), 512):
        block = functions[:, rows] * roots[rows]
        total += block @ block.T
    return total
