"""How well each column would fit in each member's place, given the other members."""

from collections.abc import Sequence

import numpy as np

from .._types import Array, Functions, Positions
from .basis import Block
from .fits import Fits
from .model import EXHAUSTED, AdditiveFit
from .span import times, whitener

PRIOR_SHAPE = np.array([1, 0.4, 0.25, 0.06, 0.03])
"""The prior variance of each cosine's coefficient, relative to the first: smooth curves are likelier."""
PRIOR_SIZE = 0.15
"""The variance that an effect is expected to explain, relative to the noise."""
RELATED = 0.1
"""A column that shares less than this of a member's variance, given the others, cannot stand in for it."""


class _Places:
    """One fit less each of some members in turn: what each alone spans, and the residual without it."""

    def __init__(self, fit: AdditiveFit, members: Sequence[int]) -> None:
        self._span, parts, self._sizes = fit.span, [], []
        residuals, directions = fit.linearised, [fit.directions_of([member]) for member in members]
        spanned = np.split(np.vstack(directions) @ fit.span.axes, np.cumsum(list(map(len, directions)))[:-1])
        for coordinates, axes in zip(directions, spanned, strict=True):
            left = residuals.mapped + residuals.loadings @ coordinates.T @ axes
            parts += [axes, main := whitener(left, residuals.total, EXHAUSTED) @ left]
            efficiency = fit.contrast.efficiency(main).sum() / max(1, len(main))
            self._sizes.append(max(0, fit.span.freedom + len(axes)) * efficiency)
        self._stacked, self._cuts = np.vstack(parts), np.cumsum([len(part) for part in parts])[:-1]

    def log_bayes_factors(self, functions: Functions, prior: Array) -> Array:
        """Return features x members, with NaN where a feature is unrelated to a member."""
        mapped = self._span.contrast(functions)
        squares = np.vecdot(functions, functions)
        scales = (squares > 1e-6) / np.sqrt(np.maximum(squares, 1e-6) / functions.shape[-1])
        products = np.split(times(mapped, self._stacked) * scales[:, :, None], self._cuts, axis=2)
        sizes = np.maximum(np.vecdot(mapped, mapped) * scales**2, 1e-6)[:, :, None]
        shared = np.array([np.sum(np.square(own) / sizes, axis=(1, 2)) for own in products[::2]]).T
        chance = functions.shape[1] * np.array([own.shape[2] for own in products[::2]]) / mapped.shape[-1]
        related, factors = shared > RELATED + chance, np.full(shared.shape, np.nan)
        near = np.flatnonzero(related.any(axis=1))
        rest = self._span.outside(mapped[near]) * scales[near, :, None]
        grams = (rest @ rest.mT).astype(np.float64)
        roots = np.sqrt(
            prior[near] * PRIOR_SIZE / np.maximum(np.sum(prior * (scales > 0), axis=1), 1e-9)[near, None]
        )
        for place in np.flatnonzero(related.any(axis=0)):
            which = np.flatnonzero(related[near, place])
            own, scores = products[2 * place][near[which]], products[2 * place + 1][near[which]]
            if not (count := scores.shape[2]):
                continue
            root = roots[which, :, None]
            precision = root * (grams[which] + own @ own.mT) * root.mT + np.eye(root.shape[1])
            explained = np.sum(root * scores * np.linalg.solve(precision, root * scores), axis=(1, 2)) / count
            fitted = self._sizes[place] * np.log(np.maximum(1 - explained, 1e-9))
            factors[near[which], place] = -count / 2 * (fitted + np.linalg.slogdet(precision)[1])
        return factors


def log_bayes_factors(
    on: Fits, fits: Sequence[AdditiveFit], members: Sequence[int], columns: Positions
) -> Array:
    """Return members x columns: the evidence for each column, in place of each member, against neither.

    It is the marginal likelihood of a regression on the column's functions under a normal prior, as in
    SuSiE's single-effect regression (Wang, Sarkar, Carbonetto and Stephens, JRSS B 82, 2020). It is minus
    infinity for a column that is unrelated to the member.
    """
    places = [_Places(fit, members) for fit in fits]

    def work(functions: Functions, block: Block) -> Array:
        prior = np.ones(functions.shape[:2])
        if block.first is not None:
            prior[:, block.first :] = PRIOR_SHAPE
        factors = np.array([one.log_bayes_factors(functions, prior) for one in places])
        return np.where(np.isnan(factors).all(axis=0), -np.inf, np.nansum(factors, axis=0))

    return on.over_blocks(columns, len(PRIOR_SHAPE), work, "Comparing features").T
