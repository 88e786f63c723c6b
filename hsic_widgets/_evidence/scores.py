"""One score test for each feature of a block, against what is left of the target in one contrast."""

import numpy as np

from .._types import Array
from .functions import COSINES
from .residuals import INTERACTION, ONE_CLASS, Residuals
from .tails import beta_tail, p_values

RESULT = np.dtype(
    [
        ("p", "f8"),  # For this feature alone; NaN if it could not be tested.
        ("effect", "f4"),  # The share of the target's variance that it explains, less chance.
        ("alone", "f4"),  # The same for its main functions, as a share of what is left,
        ("bound", "f4"),  # and an upper confidence bound on that.
        ("strongest", "i1"),  # The cosine that it follows most, from 1; 0 for its gaps; -1 for a category.
        ("rises", "?"),  # Whether the target rises with that function.
        ("target", "i2"),  # The function of the target that follows it most.
        ("kind", "i1"),  # The kind of other residual that follows it far more, or -1.
        ("partner", "i4"),  # For an interaction, the place of the given feature; else -1.
    ]
)
DETERMINED = 0.005
"""A function that keeps less of its variance than this has little left but the regression's own error."""
OTHER_SHARE = 0.1
"""The part of a feature's level that goes to its interactions, and again to all its other side tests."""
GUARDED = 0.2
"""The guards on a tail only raise a p-value, and cost most of the time, so larger p-values go without."""
ONE_SIDED = 1.645


def _whiteners(grams: Array, least: Array) -> tuple[Array, Array]:
    """Orthonormalise each feature's functions in order, with zeros for those that add too little."""
    count = grams.shape[1]
    matrices, alive = (
        np.tile(np.eye(count, dtype=np.float32), (len(grams), 1, 1)),
        np.empty(least.shape, bool),
    )
    for a in range(count):
        alive[:, a] = grams[:, a, a] > least[:, a]
        scales = (alive[:, a] / np.sqrt(np.maximum(grams[:, a, a], 1e-30)))[:, None]
        matrices[:, a] *= scales
        column = grams[:, a + 1 :, a] * scales
        matrices[:, a + 1 :] -= column[:, :, None] * matrices[:, a, None]
        grams[:, a + 1 :, a + 1 :] -= column[:, :, None] * column[:, None]
    return matrices, alive


def _times(functions: Array, others: Array) -> Array:
    """One large product is several times quicker than one for each feature."""
    return (functions.reshape(len(functions) * functions.shape[1], -1) @ others.T).reshape(
        *functions.shape[:2], len(others)
    )


def score(functions: Array, first: int | None, left: Residuals) -> Array:
    """Return a `RESULT` for each feature. Its p-value is Bonferroni's over its main and side tests."""
    results, each = np.zeros(len(functions), RESULT), np.arange(len(functions))
    floor = 1e-9 * np.vecdot(functions, functions)
    functions = left.contrast(functions)
    loadings = _times(functions, left.basis)
    grams = functions @ functions.mT
    least = np.maximum(DETERMINED * grams.diagonal(axis1=1, axis2=2), floor)
    matrices, alive = _whiteners(grams - loadings @ loadings.mT, least)
    coarse = slice(0, functions.shape[1] if first is None else first + COSINES)
    fine, widths = slice(coarse.stop, None), alive[:, coarse].sum(axis=1)
    products = matrices @ _times(functions, np.vstack([left.main, left.each, left.others]))
    main, by_target, by_other = np.split(products, np.cumsum([len(left.main), len(left.each)]), axis=2)

    def test(part: slice, trace: Array, chosen: Array | None, share: Array | float) -> Array:
        """Test some functions against the main residuals, or each feature against its `chosen` other one."""
        sizes = alive[:, part].sum(axis=1)
        count = len(left.main) if chosen is None else 1
        p = np.where(sizes > 0, beta_tail(trace, sizes, count, left.freedom), 1)
        if len(near := np.flatnonzero(p < GUARDED * share)):
            mix = matrices[near, part]
            own = mix @ functions[near] - _times(mix @ loadings[near], left.basis.T)
            against = left.main if chosen is None else left.others[chosen[near], None]
            p[near] = np.maximum(p[near], p_values(own, sizes[near], against, left))
        return p / share

    interacting = left.kinds == INTERACTION
    sides = np.count_nonzero(~interacting) + 1  # The last is the test of finer cosines.
    trace = np.square(main[:, coarse], dtype=np.float64).sum(axis=(1, 2))
    p = test(coarse, trace, None, 1 - OTHER_SHARE * (1 + interacting.any()))
    chance = widths * len(left.main) / left.freedom
    results["alone"] = effect = np.maximum(trace - chance, 0) / len(left.main)
    results["bound"] = (
        np.sqrt(np.maximum(trace - chance, 0)) + ONE_SIDED / (left.freedom * left.contrast.efficiency) ** 0.5
    ) ** 2 / len(left.main)
    results["kind"] = results["partner"] = -1
    if alive[:, fine].any():
        finer = np.square(main[:, fine], dtype=np.float64).sum(axis=(1, 2))
        finer_p = test(fine, finer, None, OTHER_SHARE / sides)
        effect = effect + finer / len(left.main) * (finer_p < p)
        coarse_only, p = p <= finer_p, np.minimum(p, finer_p)
        by_target[coarse_only, fine] = 0
    if len(left.others):
        shares = OTHER_SHARE / np.where(interacting, np.count_nonzero(interacting), sides)
        traces = np.square(by_other[:, coarse], dtype=np.float64).sum(axis=1)
        best = (traces * left.freedom / 2 + np.log(shares)).argmax(axis=1)
        other_p = test(coarse, traces[each, best], best, shares[best])
        other_effect = (traces[each, best] - widths / left.freedom) / len(left.main)
        wins = (other_p <= p) & (other_effect > 2 * effect) & (left.kinds[best] != ONE_CLASS)
        results["kind"][wins], results["partner"][wins] = left.kinds[best[wins]], left.partners[best[wins]]
        effect, p = effect + other_effect * wins, np.minimum(p, other_p)
    results["p"] = np.where(widths > 0, np.minimum(p, 1), np.nan)
    results["effect"] = effect * left.unexplained
    results["target"] = target = np.square(by_target).sum(axis=1).argmax(axis=1)
    followed = by_target[each, :, target]
    strongest = np.abs(followed).argmax(axis=1)
    results["strongest"] = -1 if first is None else strongest + 1 - first
    results["rises"] = followed[each, strongest] > 0
    return results
