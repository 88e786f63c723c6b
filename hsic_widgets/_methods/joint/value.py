"""The joint HSIC of one set of features, tile by tile, so that no n x n matrix exists."""

import numpy as np
from scipy.spatial.distance import cdist

from ..._design.design import Design
from ..._gram.cache import Cache
from ..._options import SolveOptions
from ..._types import Array
from ..._work import spans, spread
from .candidates import content_key
from .points import MISMATCH, embed, minus_one
from .target_gram import Target

EXACT_ROWS = 10_000
TILE = 256
NARROW = 12
"""With more axes than this, distances come from a matrix product."""


def _squared_distances(a: Array, b: Array, same: bool) -> Array:
    if a.shape[1] > NARROW:
        sizes = np.vecdot(a, a)[:, None] + np.vecdot(b, b)
        squared = sizes - 2 * (a @ b.T)
        cancelled = squared < 1e-5 * sizes
        if same:
            np.fill_diagonal(squared, 0)
            np.fill_diagonal(cancelled, False)
        if not cancelled.any():
            return squared
    return cdist(a, b, "sqeuclidean")


def _compute(table: Design, sample: Design, columns: Array, options: SolveOptions, cache: Cache) -> float:
    points, target = embed(sample, columns), Target(table, sample, options, cache).blocks()
    tiles = spans(sample.n, TILE)
    rows = [np.ascontiguousarray(points.coordinates[:, tile].T) for tile in tiles]

    def tile_sum(pair: tuple[int, int]) -> float:
        i, k = pair
        squared = _squared_distances(rows[i], rows[k], i == k)
        for codes in points.codes:
            squared += MISMATCH * (codes[tiles[i], None] != codes[tiles[k]])
        kernel = minus_one(squared, options.kernel_x, options.gamma_x)
        return (1 if i == k else 2) * float(np.vdot(kernel, target(tiles[i], tiles[k])))

    pairs = [(i, k) for i in range(len(tiles)) for k in range(i + 1)]
    return max(0.0, sum(spread(tile_sum, pairs, "Joint HSIC")) / sample.n**2)


def joint_hsic(table: Design, columns: Array, options: SolveOptions, cache: Cache) -> tuple[float, list[str]]:
    """Return tr(K H L H) / n^2 for the kernel of these columns together, and a note if rows were sampled."""
    if not len(columns):
        return 0.0, []
    sample, columns = table.sample(EXACT_ROWS), np.unique(columns)
    key = ("joint_hsic", content_key(table, sample, columns, options))
    value = cache.get(key, lambda: _compute(table, sample, columns, options, cache))
    if sample.n == table.n:
        return value, []
    return value, [f"Joint HSIC was estimated from a random {sample.n:,} of the {table.n:,} rows."]
