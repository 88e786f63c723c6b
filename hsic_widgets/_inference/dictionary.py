"""How a fit grows: finer curves, steps, levels and products join while the residual clearly follows them.

What a member does to the target but the fit leaves out would be put down to any feature that echoes it.
Products of steps are the terms of MARS (Friedman, Annals of Statistics 19, 1991).
"""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csc_array
from scipy.special import chdtri, ndtr

from .._types import Array, Functions
from .basis import Terms, cosines, indicators, standardised
from .interactions import LEADING, affordable
from .model import AdditiveFit, Residuals, TermSet
from .span import COLLINEAR, unit

TERM_LEVEL = 0.01
"""A term joins at this level, divided by how many times wider its search was than a member's finer curves."""
STEP_SEARCH = 10
"""The best of all the cuts is about as large as the best of ten times as many curves."""
STEP_REMAINDER = 1 / 8
"""The part of a step's variance that a member's first cosines leave."""
BEYOND_DOUBT = 2
"""A term with this multiple of the chi-square that it needs would join under 1 member in 200 by chance."""
NOMINATED = 32
PASSES = 8
"""A target without noise would never stop asking for terms."""
LINK_COSINES = 4


def _followed(fit: AdditiveFit, residuals: Residuals) -> Functions:
    """Return the residuals' sizes, which a term may follow as it may the residuals themselves."""
    return residuals.beside(np.abs(residuals.by_row[fit.response.spread]))


def _chosen(nominees: Functions, levels: Array, residuals: Residuals, spread: Functions) -> dict[int, float]:
    """Choose terms one at a time by their score chi-square, each given those before it.

    Return their places, each with its statistic as a multiple of what it needed.

    The statistic is taken on the larger of the usual and the sandwich variance, so that a term does not
    join to fit a few rows. With several residuals it is their mean: many classes always leave some term
    that a joint test would admit.
    """
    tested, sides = residuals.beside(nominees), [side for side in (residuals.main, spread) if side.any()]
    gram, squares = (tested @ tested.T).astype(np.float64), np.square(tested)
    products = [(tested @ side.T).astype(np.float64) for side in sides]
    needed = [
        len(side)
        * chdtri(1, levels)
        * np.maximum(1, tested.shape[1] * squares @ np.square(side).mean(axis=0))
        / residuals.span.freedom
        for side in sides
    ]
    chosen: dict[int, float] = {}
    while len(chosen) < min(len(nominees), residuals.span.freedom / 8):
        remaining = gram.diagonal()
        ratios = np.max(
            [np.vecdot(one, one) / bar for one, bar in zip(products, needed, strict=True)], axis=0
        )
        ratios = np.where(remaining > 10 * COLLINEAR, ratios / np.maximum(remaining, COLLINEAR), 0)
        if ratios[best := int(ratios.argmax())] <= 1:
            break
        chosen[best] = ratios[best]
        slopes = gram[best, :, None] / gram[best, best]
        gram, products = gram - slopes * gram[best], [one - slopes * one[best] for one in products]
    return chosen


def linked(fit: AdditiveFit) -> Residuals:
    """Return the residuals, less any curve of the fitted values that they clearly follow.

    Effects that add on one scale do not on another, as in a logistic model. The curve is found anew for
    each fit, since the fitted values of a larger one would smuggle its members back in.
    """
    residuals = Residuals(fit.span, fit.target)
    if not fit.members or fit.span.freedom < 8 or not len(residuals.main):
        return residuals
    fitted = (fit.target - residuals.by_row)[:LEADING] if fit.risks is None else np.log(fit.risks)[None]
    scores = standardised(fitted[: len(residuals.main)])
    curves = cosines(ndtr(scores / 1.5) - 0.5, LINK_COSINES).reshape(-1, scores.shape[1])
    curves = np.vstack([np.square(scores.clip(-4, 4)), curves])
    chosen = _chosen(curves, np.full(len(curves), TERM_LEVEL), residuals, _followed(fit, residuals))
    return Residuals(fit.span.plus(curves[list(chosen)]), fit.target) if len(chosen) else residuals


class _Dictionary:
    """Every term that the members could bring, scored roughly by its product with the residuals."""

    def __init__(self, members: Mapping[int, Terms], offer_start: bool) -> None:
        self._curves = TermSet.joined(
            TermSet.of(np.vstack([own.start, own.finer]) if offer_start else own.finer, member)
            for member, own in members.items()
        )
        self._factors = TermSet.joined(TermSet.of(own.factors, member) for member, own in members.items())
        self._ordered = {member: own for member, own in members.items() if own.values is not None}
        self._values = {member: own.values for member, own in members.items() if own.values is not None}
        self._n = n = self._factors.functions.shape[1]
        self._ends = np.cumsum([0, *(int(values.max()) + 1 for values in self._values.values())])
        rows = np.reshape(list(self._values.values()), (-1, n)).T + self._ends[:-1]
        self._by_value = csc_array(
            (np.ones(rows.size, np.float32), rows.ravel().astype(np.intp), np.arange(n + 1) * rows.shape[1]),
            shape=(self._ends[-1], n),
        )
        self._counts = self._by_value @ np.ones(n)
        below = np.cumsum(self._counts) % n
        self._step_sizes = np.where(below > 0, below * (n - below) / n, np.inf)
        self._stepped: set[int] = set()

    def _parts(self) -> zip:
        return zip(self._values.items(), self._ends[:-1], self._ends[1:], strict=True)

    def nominees(self, pulled: Functions, weights: Array, most: int) -> tuple[TermSet, Array]:
        """Return the likeliest terms and the level of each. `weights` combine the residuals' scores."""
        (curves, factors), n, width = (self._curves, self._factors), self._n, len(self._factors.owners)
        # Each residual sums to zero, so one running sum scores every cut of every member.
        sums = np.cumsum(self._by_value @ pulled.T, axis=0, dtype=np.float64)
        by_cut = np.square(sums) @ weights / self._step_sizes
        cuts = [(member, values, int(by_cut[a:b].argmax()), a) for (member, values), a, b in self._parts()]
        step_scores = np.array([by_cut[a + cut] for _, _, cut, a in cuts]) / STEP_REMAINDER

        squares, by_pair = np.square(factors.functions), np.zeros((width, width))
        for k in np.argsort(-weights, kind="stable")[: affordable(n * width**2)]:
            by_pair += weights[k] * np.square(factors.functions * pulled[k] @ factors.functions.T)
        owners = factors.owners[:, 0]
        first, second = np.nonzero(owners[:, None] < owners)
        pair_scores = by_pair[first, second] / np.maximum((squares @ squares.T)[first, second], n / 10)

        scores = [np.square(curves.functions @ pulled.T) @ weights / n, step_scores, pair_scores]
        levels = TERM_LEVEL / np.array([1, STEP_SEARCH, max(1, width / 2)])
        kinds = np.repeat(np.arange(3), list(map(len, scores)))
        best = np.argsort(np.concatenate(scores) / np.log(levels)[kinds], kind="stable")[:most]
        starts = np.cumsum([0, *map(len, scores)])
        of_curves, of_steps, of_pairs = (best[kinds[best] == kind] - starts[kind] for kind in range(3))
        first, second = first[of_pairs], second[of_pairs]
        sets = [
            curves.take(of_curves),
            *(TermSet.of(standardised(cuts[k][1][None] > cuts[k][2]), cuts[k][0]) for k in of_steps),
            TermSet.of(factors.functions[first] * factors.functions[second], owners[np.c_[first, second]]),
        ]
        return TermSet.joined(sets), np.repeat(levels, [len(of_curves), len(of_steps), len(of_pairs)])

    def note(self, joined: TermSet) -> None:
        """Let a member's first step take the place of its split at the median, as a factor of products."""
        for function, (owner, other) in zip(joined.functions, joined.owners.tolist(), strict=True):
            is_step = owner == other and ((function == function.min()) | (function == function.max())).all()
            if is_step and owner in self._values and owner not in self._stepped:
                self._stepped.add(owner)
                self._factors.functions[np.flatnonzero(self._factors.owners[:, 0] == owner)[-1:]] = function

    def levels(self, pulled: Functions, size: float) -> list[TermSet]:
        """Return all the levels of each member with few values whose means differ beyond its terms."""
        variances = np.maximum(self._by_value @ np.square(pulled.T), self._counts[:, None] / self._n)
        between = np.sum(np.square(self._by_value @ pulled.T) / variances, axis=1) * size / self._n
        return [
            TermSet.of(standardised(indicators(values)), member)
            for (member, values), a, b in self._parts()
            if self._ordered[member].few_values
            and between[a:b].sum() > len(pulled) * max(chdtri(b - a, TERM_LEVEL), 2 * (b - a))
        ]


def grown(fit: AdditiveFit) -> AdditiveFit:
    """Add terms to a fit until the residual follows none."""
    if not any(len(own.start) for own in fit.members.values()):
        return fit
    dictionary = _Dictionary(fit.members, fit.contrast.compares_means)
    for number in range(PASSES):
        residuals = linked(fit)
        if not (count := len(residuals.main)) or residuals.span.freedom < 8:
            break
        spread = _followed(fit, residuals)
        pulled = fit.contrast.adjoint(np.vstack([residuals.main, spread]))
        pulled = unit(pulled - pulled.mean(axis=1, keepdims=True))
        weights = 1 / np.append(np.full(count, count), np.full(len(spread), len(spread) + 1e-3))
        nominees, levels = dictionary.nominees(pulled, weights, NOMINATED)
        if not number and len(fit.members) > 1:
            # A member that echoes a term hides it from the residual, though not from the target.
            target = unit(standardised(fit.contrast.adjoint(fit.contrast(fit.linearised.target))))
            more = dictionary.nominees(target, np.ones(len(target)), NOMINATED // 2)
            nominees, levels = TermSet.joined([nominees, more[0]]), np.append(levels, more[1])
        ratios = _chosen(nominees.functions, levels, residuals, spread)
        chosen = nominees.take(np.array(list(ratios), np.intp))
        chosen.doubtful[:] = np.less(list(ratios.values()), BEYOND_DOUBT)
        dictionary.note(chosen)
        joining = [chosen]
        if number or not len(chosen.owners):  # A smooth curve, which costs far less, has had its turn.
            joining += dictionary.levels(pulled[:count], residuals.span.freedom)
        terms = TermSet.joined(joining)
        if not len(terms.owners) or (larger := fit.plus(terms)).span.freedom == fit.span.freedom:
            break
        fit = larger
    return fit
