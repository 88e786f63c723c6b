"""How a fit grows: finer curves, steps, levels and products join while the residual clearly follows them.

What a variable does to the target but the fit leaves out would be put down to any feature that proxies it.
Products of steps are the terms of MARS (Friedman, Annals of Statistics 19, 1991).
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
from scipy.sparse import csc_array
from scipy.special import chdtri, ndtr

from .._core.pairs import LEADING, affordable
from .._core.types import Array, Functions, Positions
from .basis import Terms, cosines, indicators, standardised
from .model import AdditiveFit, TermSet
from .products import times
from .residuals import Residuals
from .span import COLLINEAR, unit

TERM_LEVEL = 0.01
"""A term joins at this level, divided by how many times wider its search was than for a finer curve."""
STEP_SEARCH = 10
"""The best of all the cuts is about as large as the best of ten times as many curves."""
STEP_REMAINDER = 1 / 8
"""The part of a step's variance that a variable's first cosines leave."""
MOST_CELLS = 256
PROMISING = 0.25
"""A term is tested if its rough score is this part of what it needs. The fit holds some of it already."""
HIDDEN = 0.25
"""Other variables hide a term if they leave less than this of what its own would."""
NOMINATED = 32
PASSES = 8
"""A target without noise would never stop asking for terms."""
LINK_COSINES = 4


def _sizes(fit: AdditiveFit, residuals: Residuals) -> Functions:
    """Return the residuals' sizes, which a term may follow as it may the residuals themselves."""
    return np.abs(residuals.by_row[fit.response.spread])


def _chosen(tested: Functions, levels: Array, residuals: Residuals, spread: Functions) -> Positions:
    """Choose terms one at a time by their score chi-square, each given those before it.

    The terms and the `spread` are unit functions outside the fit. Return the places of those chosen. With
    several residuals a term's statistic is their mean: many classes always leave some term that a joint test
    would admit.
    """
    if not len(tested):
        return np.empty(0, np.intp)
    sides = [side for side in (residuals.main * residuals.dispersion**0.5, spread) if side.any()]
    gram, squares = (tested @ tested.T).astype(np.float64), np.square(tested)
    products = [times(tested, side).astype(np.float64) for side in sides]
    # A term must pass on the larger of the usual and the sandwich variance, so as not to fit a few rows.
    needed = np.outer([len(side) for side in sides], chdtri(1, levels)) / residuals.span.residual_df
    inflations = np.maximum(1, [squares @ np.square(side).mean(axis=0) * tested.shape[1] for side in sides])
    chosen: list[int] = []
    while len(chosen) < min(len(tested), residuals.span.residual_df / 8):
        remaining = np.where(gram.diagonal() > 10 * COLLINEAR, gram.diagonal(), np.inf)
        ratios = np.array([np.vecdot(one, one) for one in products]) / needed / remaining
        ratios = np.max(ratios, axis=0, where=ratios > inflations, initial=0)
        if not ratios[best := int(ratios.argmax())]:
            break
        chosen.append(best)
        slopes = gram[best, :, None] / gram[best, best]
        gram, products = gram - slopes * gram[best], [one - slopes * one[best] for one in products]
    return np.array(chosen, np.intp)


def linked(fit: AdditiveFit) -> Residuals:
    """Return the residuals, less any curve of the fitted values that they clearly follow.

    Effects that add in a number do not add in its normal scores, nor in the indicators of many classes. A
    target with a likelihood has a link function instead. The curve is found anew for each fit, since the
    fitted values of a larger one would smuggle its variables back in.
    """
    residuals = fit.residuals
    if fit.response.likelihood or not fit.variables or fit.span.residual_df < 8 or not len(residuals.main):
        return residuals
    fitted = residuals.fitted[:LEADING]
    scores = standardised(fitted[: len(residuals.main)])
    curves = cosines(ndtr(scores / 1.5) - 0.5, LINK_COSINES).reshape(-1, scores.shape[1])
    count = len(scores) + len(curves)
    rest = residuals.span.rest(np.vstack([np.square(scores.clip(-4, 4)), curves, _sizes(fit, residuals)]))
    units = rest.units
    if not len(chosen := _chosen(units[:count], np.full(count, TERM_LEVEL), residuals, units[count:])):
        return residuals
    return Residuals(residuals.span.plus(rest.take(chosen), is_last=True), fit.target, residuals)


def _are_steps(terms: TermSet) -> Array:
    functions = terms.functions
    at_ends = (functions == functions.min(axis=1)[:, None]) | (functions == functions.max(axis=1)[:, None])
    return at_ends.all(axis=1) & (terms.owners[:, 0] == terms.owners[:, 1])


class _Candidates:
    """Every term that the variables could bring, scored roughly by its product with the residuals.

    Those come `pulled` back to the table's rows, centred and of norm 1, and `weights` combine their scores.
    """

    def __init__(self, variables: Mapping[int, Terms], offer_start: bool) -> None:
        self._curves = TermSet.joined(
            TermSet.of(np.vstack([own.start[: None if offer_start else 0], own.bends, own.finer]), variable)
            for variable, own in variables.items()
        )
        self._factors = TermSet.joined(
            TermSet.of(own.factors, variable) for variable, own in variables.items()
        )
        self._values = {variable: own.values for variable, own in variables.items() if own.values is not None}
        self._levels = {variable: own.levels for variable, own in variables.items() if own.levels is not None}
        self._steps: dict[int, Functions] = {}
        self._n = n = self._factors.functions.shape[1]
        self._ends = np.cumsum([0, *(int(values.max()) + 1 for values in self._values.values())])
        rows = np.reshape(list(self._values.values()), (-1, n)).T + self._ends[:-1]
        self._by_value = csc_array(
            (np.ones(rows.size, np.float32), rows.ravel().astype(np.intp), np.arange(n + 1) * rows.shape[1]),
            shape=(self._ends[-1], n),
        )
        below = np.cumsum(self._by_value @ np.ones(n)) % n
        self._step_sizes = np.where(below > 0, below * (n - below) / n * STEP_REMAINDER, np.inf)
        squares = np.square(self._factors.functions)
        self._pairs = np.nonzero(self._factors.owners[:, :1] < self._factors.owners[:, 0])
        self._pair_sizes = np.maximum(times(squares, squares)[self._pairs], n / 10)

    def _cuts(self, pulled: Functions, weights: Array) -> Iterator[tuple[float, int, int]]:
        """Yield each ordered variable's best step: its score, the variable, and the last value below it."""
        # Each residual sums to zero, so one running sum scores every cut of every variable.
        scores = np.square(np.cumsum(self._by_value @ pulled.T, axis=0, dtype=np.float64)) @ weights
        scores /= self._step_sizes
        for variable, (start, stop) in zip(self._values, pairwise(self._ends), strict=True):
            cut = int(scores[start:stop].argmax())
            yield scores[start + cut], variable, cut

    def _step(self, variable: int, cut: int, other: int) -> TermSet:
        """Return a variable's step, times the first step of any `other` variable."""
        step = standardised(self._values[variable][None] > cut)
        return TermSet.of(
            step if other == variable else step * self._steps[other], np.array([variable, other])
        )

    def nominees(self, pulled: Functions, weights: Array, most: int, least: float) -> tuple[TermSet, Array]:
        """Return the likeliest curves, steps and products, and the level at which each may join.

        Each has at `least` that part of the score that it needs.
        """
        curves, (factors, owners) = self._curves, self._factors
        cuts = [(score, variable, cut, variable) for score, variable, cut in self._cuts(pulled, weights)]
        for other, step in self._steps.items():
            beside = self._cuts(unit(standardised(pulled * step)), weights * STEP_REMAINDER)
            cuts += [(score, variable, cut, other) for score, variable, cut in beside if variable != other]
        leading = np.argsort(-weights, kind="stable")[: affordable(self._n * len(factors) ** 2)]
        products = sum(
            weights[k] * np.square(times(factors * pulled[k], factors)[self._pairs]) for k in leading
        )
        scores = [
            np.square(times(curves.functions, pulled)) @ weights / self._n,
            np.array([cut[0] for cut in cuts]),
            products / self._pair_sizes,
        ]
        levels = TERM_LEVEL / np.array([1, STEP_SEARCH, max(1, len(factors) / 2)])
        kinds, starts = np.repeat(np.arange(3), list(map(len, scores))), np.cumsum([0, *map(len, scores)])
        relative = np.concatenate(scores) * self._n / chdtri(1, levels)[kinds]
        best = np.argsort(-relative, kind="stable")[: min(most, np.count_nonzero(relative > least))]
        of_curves, of_steps, of_pairs = (best[kinds[best] == kind] - starts[kind] for kind in range(3))
        first, second = (side[of_pairs] for side in self._pairs)
        sets = [
            curves.take(of_curves),
            *(self._step(*cuts[k][1:]) for k in of_steps),
            TermSet.of(factors[first] * factors[second], owners[np.c_[first, second], 0]),
        ]
        return TermSet.joined(sets), levels[np.sort(kinds[best])]

    def note(self, joined: TermSet) -> None:
        """Keep the first step of the first few variables, since another's effect may begin there."""
        steps = joined.take(_are_steps(joined))
        for function, owner in zip(steps.functions, steps.owners[:, 0].tolist(), strict=True):
            if len(self._steps) < LEADING:
                self._steps.setdefault(owner, function)

    def levels(self, pulled: Functions, size: float, crossed: bool) -> Iterator[TermSet]:
        """Yield all the levels of each variable with few, or of each two `crossed`, if their means differ."""
        counts = {variable: int(own.max()) + 1 for variable, own in self._levels.items()}
        pulled = pulled[:LEADING].astype(np.float64)
        for first, second in combinations(counts, 2) if crossed else ((one, one) for one in counts):
            codes, cells = self._levels[first], counts[first] * (counts[second] if crossed else 1)
            if crossed and cells > min(MOST_CELLS, self._n / 10):
                continue
            codes = codes * counts[second] + self._levels[second] if crossed else codes
            even = np.bincount(codes).clip(1) / self._n
            sums = np.square([np.bincount(codes, one) for one in pulled])
            needed = max(chdtri(cells, TERM_LEVEL / (len(counts) if crossed else 1)), 2 * cells)
            needed *= len(sums) * self._n / size
            if np.sum(sums / even) <= needed:
                continue
            variances = np.maximum([np.bincount(codes, one * one) for one in pulled], even)
            if np.sum(sums / variances) > needed:
                own, theirs = (standardised(indicators(self._levels[one])) for one in (first, second))
                terms = (own[:, None] * theirs).reshape(-1, self._n) if crossed else own
                yield TermSet.of(terms, np.array([first, second]))


def _pulled(residuals: Residuals, mapped: Functions) -> Functions:
    return unit(standardised(residuals.span.transform.adjoint(mapped) * np.float32(mapped.shape[1] ** 0.5)))


def _hidden(fit: AdditiveFit, terms: TermSet) -> TermSet:
    """Return those of some terms that other variables hold most of."""
    outside = fit.span.outside(unit(fit.transform(terms.functions)))
    remainders, expected = np.vecdot(outside, outside), np.where(_are_steps(terms), STEP_REMAINDER, 1)
    return terms.take((remainders < HIDDEN * expected) & (remainders > 10 * COLLINEAR))


def _bent(fit: AdditiveFit) -> AdditiveFit:
    """Give its first cosines to each variable whose effect is clearly no straight line."""
    bends = TermSet.joined(TermSet.of(own.bends, variable) for variable, own in fit.variables.items())
    if not len(bends.owners) or not len((residuals := fit.residuals).main):
        return fit
    squares = np.square(times(residuals.span.rest(bends.functions).units, residuals.main)).sum(axis=1)
    owners = np.unique(bends.owners[:, 0], return_inverse=True)[1]
    p = residuals.tail(np.bincount(owners, squares), np.bincount(owners), len(residuals.main), residuals.size)
    return fit.plus(bends.take(p[owners] < TERM_LEVEL)) if p.min() < TERM_LEVEL else fit


def grown(fit: AdditiveFit, passes: int = PASSES) -> AdditiveFit:
    """Add terms to a fit until the residual follows none."""
    if not any(len(own.start) for own in fit.variables.values()):
        return fit
    fit, candidates = _bent(fit), _Candidates(fit.variables, fit.transform.compares_means)
    # A variable that is a proxy of a term hides it from the residual, and would be confirmed for it. So the
    # target itself nominates terms too, and those that are all but hidden join untested.
    target = _pulled(fit.linearised, unit(fit.transform(fit.linearised.target)))
    followed = candidates.nominees(target, np.ones(len(target)) / len(target), NOMINATED // 2, 1)
    if len((hidden := _hidden(fit, followed[0])).owners):
        fit = fit.plus(hidden)
    for number in range(passes):
        # A curve of the fitted values would pass for most of a lone variable's step, so it waits for a pass.
        residuals = linked(fit) if number else fit.residuals
        if not (count := len(residuals.main)) or residuals.span.residual_df < 8:
            break
        spread = residuals.span.rest(_sizes(fit, residuals)).units
        pulled = _pulled(residuals, np.vstack([residuals.main, spread]))
        weights = 1 / np.repeat([count, len(spread)], [count, len(spread)])
        nominees, levels = candidates.nominees(pulled, weights, NOMINATED, PROMISING)
        if not number:
            nominees, levels = TermSet.joined([nominees, followed[0]]), np.append(levels, followed[1])
        tested = residuals.span.rest(nominees.functions).units
        terms = nominees.take(_chosen(tested, levels, residuals, spread))
        candidates.note(terms)
        # Levels cost far more than a curve, and crossed levels more again, so each waits for the cheaper.
        if number or not len(terms.owners):
            terms = TermSet.joined(
                [terms, *candidates.levels(pulled[:count], residuals.span.residual_df, False)]
            )
        if number > 2 or not len(terms.owners):
            terms = TermSet.joined(
                [terms, *candidates.levels(pulled[:count], residuals.span.residual_df, True)]
            )
        if not len(terms.owners) or (larger := fit.plus(terms)).span.residual_df == fit.span.residual_df:
            break
        fit = larger
    # What the variables could have brought takes as much memory as the fit does.
    spent = {
        j: Terms(own.start, own.start[:0], own.start[:0], own.start[:0], own.partners)
        for j, own in fit.variables.items()
    }
    return replace(fit, variables=spent, earlier_risks=fit.risks)
