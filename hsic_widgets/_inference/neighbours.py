"""The columns whose ranks stand closest to a column's. Swaps, rivals and substitutes come from them."""

import numpy as np

from .._design.design import Design
from .._gram.cache import Cache, digest
from .._types import Array, Positions
from .._work import spread
from .basis import Basis, Block
from .span import unit

MOST = 256
"""More than any signal lists, so that a longer one is seen to be too long."""
LEAST_SCORE = 0.02
"""A hundredth of a twin's score: two columns with a rank correlation of 0.14."""
ROWS = 1024
"""A quantised table is searched on this many rows, on which chance scores a fifth of `LEAST_SCORE`."""
COSINES = 2


def neighbours(design: Design, columns: Positions, among: Positions, cache: Cache) -> list[Positions]:
    """Return each column's neighbours `among` others, closest first. No target or kernel enters it."""
    coded = design.coded if design.held is None else design.sample(ROWS).coded
    basis = Basis(coded, None)

    def compute(_: list[int], new: Positions) -> list[Array]:
        own = {
            place: unit(functions)
            for block in basis.blocks(new, COSINES)
            for place, functions in zip(block.places.tolist(), basis.tested(new, block), strict=True)
        }

        def scores(block: Block) -> Array:
            """Sum the squared correlations of the two sides' functions, less chance."""
            theirs = basis.tested(among, block)
            sizes, flat = np.vecdot(theirs, theirs), theirs.reshape(-1, coded.n)
            # One product for each column, so that its scores do not depend on which others are new.
            squares = np.array([np.square(flat @ own[k].T).sum(axis=1) for k in range(len(new))])
            chance = np.outer([len(own[k]) for k in range(len(new))], sizes > 1e-6) / coded.n
            return (squares / np.maximum(sizes.ravel(), 1e-6) - chance).reshape(-1, *sizes.shape).sum(axis=2)

        blocks, lists = list(basis.blocks(among, COSINES)), np.full((len(new), MOST + 1), -1)
        scored = among[np.concatenate([block.places for block in blocks])]
        for found, row in zip(lists, np.hstack(spread(scores, blocks, "Finding neighbours")), strict=True):
            places = np.flatnonzero(row > LEAST_SCORE)
            places = places[np.argsort(-row[places], kind="stable")[: MOST + 1]]
            found[: len(places)] = scored[places]
        return [lists]

    if not len(columns):
        return []
    lists = cache.rows([("neighbours", coded.key, digest(among))], columns, compute)[0]
    return [found[(found >= 0) & (found != column)] for column, found in zip(columns, lists, strict=True)]
