"""Pairs of columns whose product still follows the residual, as in XOR."""

from typing import NamedTuple

import numpy as np

from .._codes.ranked import Ranked
from .._types import Array
from .._work import spans, spread
from .functions import paired
from .residuals import Residuals

BUDGET = 2e11
"""The most floating-point operations in one scan: 20,000 columns at 500 rows."""
TILE = 256
KEPT = 200
FLOOR = 2.0


class Pairs(NamedTuple):
    """The strongest pairs (rows of two columns), their z-scores, and how many products were tested."""

    columns: Array
    scores: Array
    tests: int


def reach(n: int, left: Residuals) -> int:
    """Return how many columns one scan can cover."""
    return int((BUDGET / n / max(1, len(left.leading))) ** 0.5)


def scan_pairs(coded: Ranked, columns: Array, left: Residuals) -> Pairs:
    """Score each product on the larger of its sandwich variance and its variance under independence.

    The second needs no work for each pair, so only the strongest pairs of each strip get the first.
    """
    functions, owners = paired(coded, columns)
    tiles = spans(len(functions), TILE)

    def strip(task: tuple[Array, slice]) -> Array:
        residual, rows = task
        residual = residual / np.linalg.norm(residual)
        weighted = functions[rows] * residual
        ceilings = np.abs(weighted @ functions[rows.start :].T)
        ceilings[:, : len(weighted)] = np.triu(ceilings[:, : len(weighted)], 1)
        best = ceilings.max(axis=1)
        floor = max(FLOOR, np.sort(best)[-min(len(best), KEPT)] if len(best) > KEPT else 0)
        found = np.flatnonzero(ceilings >= floor)
        found = found[np.argsort(-ceilings.ravel()[found], kind="stable")[: 2 * KEPT]]
        first, second = np.divmod(found, ceilings.shape[1])
        products = weighted[first] * functions[rows.start + second]
        variance = np.maximum(np.vecdot(products, products / left.freedom), 1)
        ends = columns[owners[rows.start + np.stack([first, second], axis=1)]]
        return np.column_stack([np.sort(ends, axis=1), ceilings[first, second] / np.sqrt(variance)])

    tasks = [(residual, rows) for residual in left.leading for rows in tiles]
    found = np.concatenate([np.empty((0, 3)), *spread(strip, tasks, "Scanning pairs")])
    found = found[found[:, 0] != found[:, 1]]
    found = found[np.argsort(-found[:, 2], kind="stable")]
    found = found[np.sort(np.unique(found[:, :2], axis=0, return_index=True)[1])[:KEPT]]
    tests = len(left.leading) * len(functions) * (len(functions) - 1) // 2
    return Pairs(found[:, :2].astype(np.intp), found[:, 2], tests)
