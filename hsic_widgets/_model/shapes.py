"""A feature's main test, from cross-products alone: of a line, a line with a bend, or a curve.

A test is the matrix that makes some of a feature's functions orthonormal, with a row of zeros for any that
adds too little. Several come as features x tests x rows x functions.
"""

from typing import NamedTuple

import numpy as np

from .._core.types import Array, Positions
from .basis import COSINES
from .multiplicity import SMALLEST
from .residuals import Residuals

LINE = 0
SHARES = np.array([0.5, 0.15, 0.35])
"""The weights of a straight line, of a line with one bend, and of three cosines. The cosines alone need half
as many rows again to find a line, which is the commonest effect."""
DETERMINED = 0.005
"""A function that keeps less of its variance than this has little left but the regression's own error."""


def least_kept(grams: Array, n: int) -> Array:
    """Return the sum of squares that each function must keep beside the model, in order to be tested."""
    return DETERMINED * grams.diagonal(axis1=1, axis2=2) + 1e-9 * n


def _orthonormal(grams: Array, least: Array, places: list[int]) -> Array:
    """Return the test of the functions at some places, by Gauss's elimination beside the identity."""
    count, width = len(places), grams.shape[1]
    both = np.zeros((len(grams), count, count + width), dtype=np.float32)
    both[:, :, :count], both[:, :, count:] = grams.take(places, 1).take(places, 2), np.eye(width)[places]
    for a, floor in enumerate(least.T[places, :, None, None]):
        row, pivot = both[:, a : a + 1], both[:, a : a + 1, a : a + 1]
        row /= np.sqrt(np.where(pivot > floor, pivot, np.inf))
        both[:, a + 1 :] -= row[:, :, a + 1 : count].mT * row
    return both[:, :, count:]


def shape_tests(grams: Array, least: Array, first: int | None) -> tuple[Array, Array]:
    """Return the main tests, as `SHARES` orders them, and the test of any finer cosines.

    A number's functions are any indicator of missing values, its cosines from the place `first` on, and its
    line. Each main test holds that indicator. A category has one test, of all its levels.
    """
    count, width = least.shape
    if first is None:
        levels = _orthonormal(grams, least, list(range(width)))[:, None]
        return levels, levels[:, :, :0]
    curves, rows = _orthonormal(grams, least, list(range(width - 1))), first + COSINES
    lines = _orthonormal(grams, least, [*range(first), width - 1, first + 1])
    main = np.zeros((count, len(SHARES), rows, width), np.float32)
    main[:, 0, : first + 1], main[:, 1, : first + 2], main[:, 2] = lines[:, :-1], lines, curves[:, :rows]
    return main, curves[:, None, rows:]


class Outcome(NamedTuple):
    """Each feature's combined p-value, its `best` test and that one's own p-value, and the share of the
    residuals' variance that it explains beyond chance."""

    p: Array
    best: Array
    p_best: Array
    explained: Array

    def raised(self, which: Positions, guarded: Array) -> Array:
        """Return some combined p-values, raised by whatever factor the guards raise their best test's."""
        return np.maximum(self.p[which], self.p[which] / self.p_best[which] * guarded)


def traces(tests: Array, products: Array) -> tuple[Array, Array]:
    """Apply tests to their functions' `products` with orthonormal residuals.

    Return each test's sum of squared correlations, and its degrees of freedom.
    """
    squares = np.square(tests @ products[:, None], dtype=np.float64)
    return squares.sum(axis=(2, 3)), tests.any(axis=-1).sum(axis=-1)


def outcome(traces: Array, feature_df: Array, residuals: Residuals) -> Outcome:
    """Combine each feature's tests by the weighted harmonic mean of their p-values (Wilson, PNAS, 2019).

    In the tail that is a p-value itself, however the tests are correlated.
    """
    count = len(residuals.main)
    p = np.where(
        feature_df > 0, np.maximum(residuals.tail(traces, feature_df, count, residuals.size), SMALLEST), 1
    )
    evidence = (SHARES if p.shape[1] > 1 else 1) / p
    best, explained = evidence.argmax(axis=1), traces / count - feature_df / residuals.span.residual_df
    return Outcome(
        1 / evidence.sum(axis=1), best, p[np.arange(len(p)), best], explained.max(axis=1, initial=0)
    )
