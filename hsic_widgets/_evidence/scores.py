"""One score test for each feature of a block, against what is left of the target in one contrast."""

from itertools import pairwise

import numpy as np

from .._types import Array
from .functions import COSINES
from .residuals import INTERACTION, ONE_CLASS, Residuals
from .tails import beta_tail, p_values

RESULT = np.dtype(
    [
        ("p", "f8"),  # For this feature alone; NaN if it could not be tested.
        ("settled", "?"),  # Whether a first look at a tall table was enough.
        ("effect", "f4"),  # The share of the target's variance that it explains, less chance.
        ("bound", "f4"),  # An upper confidence bound on the share of what is left that it explains.
        ("unexplained", "f4"),  # The share of the target's variance that is left.
        ("strongest", "i1"),  # The cosine that it follows most, from 1; 0 for its gaps; -1 for a category.
        ("rises", "?"),  # Whether the target rises with that function.
        ("target", "i2"),  # The function of the target that follows it most.
        ("kind", "i1"),  # The kind of other residual that follows it far more, or -1.
        ("partner", "i4"),  # For an interaction, the place of the given feature; else -1.
    ]
)
DETERMINED = 0.005
"""A function that keeps less of its variance than this has little left but the regression's own error."""
OTHER_SHARE = 0.05
"""The part of a feature's level that goes to its interactions, and again to all its other side tests."""
GUARDED = 0.2
"""The guards on a tail only raise a p-value, and cost most of the time, so larger p-values go without."""
ONE_SIDED = 1.645
"""The normal deviate of a one-sided 95% bound."""
TREND = 0.75
"""A step near one end follows every cosine alike, so the first names the shape if it is this near the
best."""


def untested(count: int) -> Array:
    results = np.zeros(count, RESULT)
    results["p"], results["kind"], results["partner"] = np.nan, -1, -1
    return results


def _whiteners(grams: Array, least: Array) -> tuple[Array, Array]:
    """Orthonormalise each feature's functions in order, with zeros for those that add too little."""
    count = grams.shape[1]
    both = np.zeros((len(grams), count, 2 * count), dtype=np.float32)  # Gauss's elimination, beside I.
    both[:, :, :count], both[:, :, count:] = grams, np.eye(count)
    alive = np.empty(least.shape, bool)
    for a in range(count):
        row = both[:, a]
        alive[:, a] = row[:, a] > least[:, a]
        row *= (alive[:, a] / np.sqrt(np.maximum(row[:, a], 1e-30)))[:, None]
        both[:, a + 1 :] -= row[:, a + 1 : count, None] * row[:, None]
    return both[:, :, count:], alive


def _times(functions: Array, others: Array) -> Array:
    """One large product is several times quicker than one for each feature."""
    return (functions.reshape(len(functions) * functions.shape[1], -1) @ others.T).reshape(
        *functions.shape[:2], len(others)
    )


class _Block:
    """Features' functions in one contrast, and their correlations with its residuals once orthonormal."""

    def __init__(self, functions: Array, left: Residuals) -> None:
        floor = 1e-9 * np.vecdot(functions, functions)
        self._left, self._functions = left, left.contrast(functions)
        products = _times(self._functions, left.stacked)
        self._loadings, main, each, others = (products[:, :, a:b] for a, b in pairwise([0, *left.cuts, None]))
        grams = self._functions @ self._functions.mT
        least = np.maximum(DETERMINED * grams.diagonal(axis1=1, axis2=2), floor)
        grams -= self._loadings @ self._loadings.mT
        squares = grams.diagonal(axis1=1, axis2=2)
        self.plain = each * ((squares > least) / np.sqrt(np.maximum(squares, 1e-30)))[:, :, None]
        """Each function's own correlation with each of the target's."""
        self._matrices, self.alive = _whiteners(grams, least)
        self.main, self.others = self._matrices @ main, self._matrices @ others

    def test(
        self, part: slice, trace: Array, chosen: Array | None, share: Array | float, best: Array | float
    ) -> Array:
        """Test some functions against the main residuals, or each feature against its `chosen` other one.

        The p-value is divided by the test's `share` of the level. It matters only below the `best` so far.
        """
        left, widths = self._left, self.alive[:, part].sum(axis=1)
        count = len(left.main) if chosen is None else 1
        p = np.where(widths > 0, beta_tail(trace, widths, count, left.freedom), 1)
        if len(near := np.flatnonzero(p < np.minimum(best, GUARDED) * share)):
            mix = self._matrices[near, part]
            own = mix @ self._functions[near]
            if len(left.basis):
                own -= _times(mix @ self._loadings[near], left.basis.T)
            against = left.main if chosen is None else left.others[chosen[near], None]
            p[near] = np.maximum(p[near], p_values(own, widths[near], against, left))
        return p / share


def _describe(results: Array, correlations: Array, first: int | None) -> None:
    """Note which function of the target each feature follows most, and with which of its own."""
    each = np.arange(len(results))
    results["target"] = target = np.square(correlations).sum(axis=1).argmax(axis=1)
    followed = correlations[each, :, target]
    if first is not None:
        followed[:, first] /= TREND
    strongest = np.abs(followed).argmax(axis=1)
    results["strongest"] = -1 if first is None else strongest + 1 - first
    results["rises"] = followed[each, strongest] > 0


def score(functions: Array, first: int | None, left: Residuals) -> Array:
    """Return a `RESULT` for each feature. Its p-value is Bonferroni's over its main and side tests."""
    block, results, count = _Block(functions, left), untested(len(functions)), len(left.main)
    coarse = slice(0, functions.shape[1] if first is None else first + COSINES)
    fine, widths = slice(coarse.stop, None), block.alive[:, coarse].sum(axis=1)
    interacting = left.kinds == INTERACTION
    sides = np.count_nonzero(~interacting) + 1  # The last is the test of finer cosines.

    trace = np.square(block.main[:, coarse], dtype=np.float64).sum(axis=(1, 2))
    p = block.test(coarse, trace, None, 1 - OTHER_SHARE * (1 + interacting.any()), 1)
    effect = np.maximum(trace / count - widths / left.freedom, 0)
    results["bound"] = np.square(np.sqrt(effect) + ONE_SIDED / (count * left.independent) ** 0.5)
    if block.alive[:, fine].any():
        trace = np.square(block.main[:, fine], dtype=np.float64).sum(axis=(1, 2))
        finer = block.test(fine, trace, None, OTHER_SHARE / sides, p)
        block.plain[p <= finer, fine] = 0
        effect, p = effect + trace / count * (finer < p), np.minimum(p, finer)
    if len(left.others):
        shares = OTHER_SHARE / np.where(interacting, np.count_nonzero(interacting), sides)
        traces = np.square(block.others[:, coarse], dtype=np.float64).sum(axis=1)
        best = (traces * left.freedom / 2 + np.log(shares)).argmax(axis=1)
        trace = traces[np.arange(len(best)), best]
        other, more = (
            block.test(coarse, trace, best, shares[best], p),
            (trace - widths / left.freedom) / count,
        )
        wins = (other < np.maximum(p, 1e-300)) & (more > 2 * effect) & (left.kinds[best] != ONE_CLASS)
        results["kind"][wins], results["partner"][wins] = left.kinds[best[wins]], left.partners[best[wins]]
        effect, p = effect + more * wins, np.minimum(p, other)
    results["p"], results["effect"] = (
        np.where(widths > 0, np.minimum(p, 1), np.nan),
        effect * left.unexplained,
    )
    results["unexplained"] = left.unexplained
    _describe(results, block.plain, first)
    return results
