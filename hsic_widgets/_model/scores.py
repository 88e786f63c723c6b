"""The score test of each feature of a block, against what one fit leaves of the target."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._core.pairs import affordable
from .._core.types import Array, Functions, Positions
from .candidates import linked
from .model import NOBODY, AdditiveFit
from .products import grams, times
from .residuals import Residuals
from .shapes import least_kept, outcome, shape_tests, traces
from .span import COLLINEAR, unit, whitener

MAIN, SPREAD, ONE_CLASS, LATE, INTERACTION = range(5)
RESULT = np.dtype(
    [
        ("p", "f8"),  # For this feature alone; NaN if it could not be tested.
        ("p_own", "f8"),  # The same without the tests of its interactions.
        ("p_observed", "f8"),  # With missing values: the test of the others.
        ("by_missing", "?"),  # Whether the target mostly follows its being missing.
        ("transform", "i1"),  # The place of the transform that gave the p-value.
        ("settled", "?"),  # Whether a pilot sample at a tall table was enough.
        ("effect", "f4"),  # The share of the target's variance that it explains, less chance.
        ("bound", "f4"),  # An upper confidence bound on the share of what is left that it explains.
        ("unexplained", "f4"),  # The share of the target's variance that is left.
        ("strongest", "i1"),  # The cosine that it follows most, from 1; 0: being missing; -1: a level.
        ("rises", "?"),  # Whether the target rises with that function.
        ("target", "i2"),  # The function of the target that follows it most.
        ("kind", "i1"),  # The side test that sees far more than the main test, or else MAIN.
        ("partner", "i4"),  # For an interaction, the variable; else NOBODY.
    ]
)
SIDE_SHARE = 0.05
"""The part of a feature's level that goes to its interactions, and again to all its other side tests."""
GUARDED = 0.1
"""The guards on a tail only raise a p-value, and cost most of the time, so larger p-values go without. A
search that asks only which features pass sets this bound at its own threshold."""
DECIDED = 1e-12
"""A main test with a smaller p-value passes among any number of features, so the side tests are spared."""
ONE_SIDED = 1.645
"""The normal deviate of a one-sided 95% bound."""


def untested(count: int) -> Array:
    results = np.zeros(count, RESULT)
    results["p"] = results["p_own"] = results["p_observed"] = np.nan
    results["partner"] = NOBODY
    return results


class Sides(NamedTuple):
    """The other mapped functions of the target that a feature may follow, of about norm 1."""

    functions: Functions
    kinds: Array
    partners: Positions
    products: Array
    """Theirs with the axes of the fit's span."""


class NullModel:
    """A fit, with all that features are tested against."""

    def __init__(self, fit: AdditiveFit, is_linear: bool = False) -> None:
        """`is_linear` asks for the residuals in the fit's own transform, as `linearised` has them."""
        self.fit, self.residuals = fit, fit.linearised if is_linear else linked(fit)
        is_plain = fit.risk_sets is None and fit.response.missing is None
        self.exchangeable = is_plain and fit.transform.is_identity and not fit.variables

    @property
    def nbytes(self) -> int:
        sides = (4 + 2 * len(self.fit.variables)) * self.residuals.mapped.nbytes
        return (
            self.fit.nbytes
            + sides
            + (0 if self.residuals.span is self.fit.span else self.residuals.span.nbytes)
        )

    @cached_property
    def others(self) -> Sides:
        """The residual's size, each class's own residual, and late events against early ones."""
        fit, by_row = self.fit, self.residuals.by_row
        parts = [(np.abs(by_row[fit.response.spread]), SPREAD)]
        if fit.risk_sets is not None and fit.risks is not None:
            parts.append((fit.risk_sets.late_residual(fit.risks)[None], LATE))
        if len(self.residuals.main) > 1:
            parts.append((by_row, ONE_CLASS))
        functions = self.residuals.span.rest(np.vstack([one for one, _ in parts], dtype=np.float32)).units
        kinds, alive = np.concatenate([np.full(len(one), kind) for one, kind in parts]), functions.any(axis=1)
        count, axes = np.count_nonzero(alive), len(self.residuals.span.axes)
        return Sides(
            functions[alive], kinds[alive], np.full(count, NOBODY), np.zeros((count, axes), np.float32)
        )

    @cached_property
    def interactions(self) -> Sides:
        """The residual times each variable. The span is removed only from those that come to be tested."""
        variables, by_row, count = self.fit.variables, self.residuals.by_row, len(self.residuals.main)
        by_row = by_row[: min(count, affordable(1000 * len(variables) * by_row.shape[1]))]
        partners = [own.partners[: 2 if count == 1 else 1] for own in variables.values()]
        products = (np.vstack([by_row[:0], *partners])[:, None] * by_row).reshape(-1, by_row.shape[1])
        owners = np.repeat(list(variables), [len(one) * len(by_row) for one in partners]).astype(np.intp)
        functions = unit(self.residuals.span.transform(products))
        return Sides(
            functions, np.full(len(owners), INTERACTION), owners, self.residuals.span.axes.times(functions)
        )

    def side(self, kind: int, partner: int) -> Functions:
        """Return an orthonormal basis of the functions of one kind of side test."""
        sides = self.interactions if kind == INTERACTION else self.others
        own = self.residuals.span.outside(
            sides.functions[(sides.kinds == kind) & (sides.partners == partner)]
        )
        return whitener(own, np.ones(len(own))) @ own


class Tested:
    """Features' cross-products outside the fit's span, with their `main` and `finer` tests.

    Only the few features whose tests need guards go back to the rows.
    """

    def __init__(self, functions: Functions, first: int | None, residuals: Residuals) -> None:
        self.residuals, span = residuals, residuals.span
        self.mapped = span.transform(functions)
        self.loadings, whole = span.loadings(self.mapped), grams(self.mapped)
        self.grams, self.least = (
            whole - self.loadings * span.signs @ self.loadings.mT,
            least_kept(whole, self.mapped.shape[-1]),
        )
        self.products = times(self.mapped, residuals.main)
        self.main, self.finer = shape_tests(self.grams, self.least, first)

    def guarded(self, matrices: Array, which: Positions, against: Functions, exchangeable: bool) -> Array:
        """Return the p-value of one test of each of some features, from the rows themselves."""
        used = matrices.any(axis=-1)
        matrices = matrices[:, used.any(axis=0)]
        mapped = self.mapped if len(which) == len(self.mapped) else self.mapped[which]
        own = self.residuals.span.axes.taken_from(matrices @ mapped, matrices @ self.loadings[which])
        return self.residuals.guarded_tail(own, used.sum(axis=1), against, exchangeable)

    def test(self, tests: Array, below: Array | float, exchangeable: bool) -> tuple[Array, Array]:
        """Return the combined p-value of some tests, and the share of the variance that they explain.

        Only a p-value `below` that bound is guarded.
        """
        found = outcome(*traces(tests, self.products), self.residuals)
        if len(near := (found.p < below).nonzero()[0]):
            guarded = self.guarded(tests[near, found.best[near]], near, self.residuals.main, exchangeable)
            found.p[near] = found.raised(near, guarded)
        return found.p, found.explained


def _correlations(tested: Tested, first: int | None) -> Array:
    """Return each function's correlation with each residual. A cosine's is what it adds to the line.

    Where most values are tied, every cosine is nearly the line, and would pass for a bend.
    """
    residuals, squares = tested.residuals, tested.grams.diagonal(axis1=1, axis2=2)
    products = tested.products @ (residuals.main @ residuals.each.T)
    if first is not None:
        with_line = tested.grams[:, -1]
        slopes = with_line / np.where(squares[:, -1] > tested.least[:, -1], squares[:, -1], np.inf)[:, None]
        slopes[:, :first] = slopes[:, -1] = 0
        products, squares = products - slopes[:, :, None] * products[:, -1:], squares - slopes * with_line
    return products / np.sqrt(np.where(squares > tested.least, squares, np.inf))[:, :, None]


def _describe(results: Array, correlations: Array, first: int | None) -> None:
    """Note which function of the target each feature follows most, and with which of its own."""
    each = np.arange(len(results))
    results["target"] = target = np.square(correlations).sum(axis=1).argmax(axis=1)
    followed = correlations[each, :, target]
    if first is not None:
        # The line stands for the trend, since a step near one end follows every cosine alike.
        followed[:, first] = followed[:, -1]
    strongest = np.abs(followed).argmax(axis=1)
    results["strongest"] = -1 if first is None else strongest + 1 - first
    results["rises"] = followed[each, strongest] > 0


def _side_test(
    tested: Tested, side: Sides, below: Array, exchangeable: bool
) -> tuple[Array, Positions, Array]:
    """Test each feature's curve against the side that it follows most, if that could come `below` a bound.

    Return the p-values, those sides, and the squared correlations with them.
    """
    residuals, curves = tested.residuals, tested.main[:, -1]
    products = times(tested.mapped, side.functions) - times(tested.loadings, side.products)
    squares, sizes = np.square(curves @ products), residuals.sizes(side.functions)
    best = (squares.sum(axis=1) * sizes).argmax(axis=1)
    squares, feature_df = squares[np.arange(len(best)), :, best], curves.any(axis=-1).sum(axis=-1)
    # An interaction's norm falls when the span is removed, so its trace may be well above this one.
    most = np.minimum(squares.sum(axis=1, dtype=np.float64) * (1.5 if side.kinds[0] == INTERACTION else 1), 1)
    p = np.ones(len(best))
    if len(
        near := ((residuals.tail(most, feature_df, 1, sizes[best]) < below) & (feature_df > 0)).nonzero()[0]
    ):
        against = side.functions[best[near], None]
        if side.kinds[0] == INTERACTION:
            loadings = side.products[best[near]] * residuals.span.signs
            against = unit(residuals.span.axes.taken_from(against, loadings), COLLINEAR)
        p[near] = tested.guarded(curves[near], near, against, exchangeable)
    return p, best, squares


def score(
    functions: Functions, first: int | None, null: NullModel, guarded: float, sides: bool = True
) -> Array:
    """Return a `RESULT` for each feature. Its p-value is Bonferroni's over its main and side tests."""
    residuals, results = null.residuals, untested(len(functions))
    tested, count, residual_df = (
        Tested(functions, first, residuals),
        len(residuals.main),
        residuals.span.residual_df,
    )
    share, own_sides = 1 - SIDE_SHARE * (1 + bool(null.fit.variables)), len(null.others.kinds) + 1
    p, effect = tested.test(tested.main, guarded, null.exchangeable)
    p /= share
    if first:  # If being missing follows the target, the rows with values are not exchangeable.
        observed = tested.test(tested.main[:, :, first:], guarded, False)[0]
        results["p_observed"] = np.where(tested.main[:, -1, first].any(axis=1), observed, np.nan)
        squares = np.square(tested.main[:, -1] @ tested.products).sum(axis=2)
        results["by_missing"] = squares[:, 0] > squares.sum(axis=1) / 2
    results["bound"] = np.square(np.sqrt(effect) + ONE_SIDED / (count * residuals.independent) ** 0.5)
    plain = _correlations(tested, first)
    is_open = p > DECIDED
    if tested.finer.any():
        share = SIDE_SHARE / own_sides
        finer, more = tested.test(tested.finer, np.minimum(p, guarded) * share, null.exchangeable)
        plain[p <= finer / share, tested.main.shape[2] : -1] = 0
        effect, p = effect + more * (finer / share < p), np.minimum(p, finer / share)
    main_effect, feature_df = effect, tested.main[:, -1].any(axis=-1).sum(axis=-1)
    results["p_own"] = p
    for side in (null.others, null.interactions) if sides and is_open.any() else ():
        results["p_own"] = p
        if not len(side.kinds):
            continue
        share = SIDE_SHARE / (own_sides if side is null.others else len(side.kinds))
        other, best, squares = _side_test(
            tested, side, is_open * np.minimum(p, guarded) * share, null.exchangeable
        )
        other, more = other / share, (squares.sum(axis=1) - feature_df / residual_df) / count
        wins = (other < np.minimum(p, 1)) & (more > 2 * main_effect) & (side.kinds[best] != ONE_CLASS)
        results["kind"][wins], results["partner"][wins] = side.kinds[best[wins]], side.partners[best[wins]]
        if first:
            results["by_missing"][wins] = (squares[:, 0] > squares.sum(axis=1) / 2)[wins]
        effect, p = np.where(wins, main_effect + more, effect), np.minimum(p, other)
    # Where the fit determines a feature's trend, what little its higher cosines keep is no test of it.
    trends = tested.main[:, :, : None if first is None else first + 1]
    results["p"] = np.where(np.all(trends.any(axis=(2, 3)), axis=1), np.minimum(p, 1), np.nan)
    results["effect"], results["unexplained"] = effect * residuals.unexplained, residuals.unexplained
    _describe(results, plain, first)
    return results
