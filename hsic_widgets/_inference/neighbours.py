"""The columns whose ranks stand closest to a column's. Swaps, rivals and substitutes come from them."""

from typing import NamedTuple

import numpy as np

from .._design.design import Design
from .._gram.cache import Cache, digest
from .._types import Array, Functions, Positions
from .._work import spread
from .basis import Basis
from .span import times, unit

MOST = 256
"""More than any signal lists, so that a longer one is seen to be too long."""
LEAST_SCORE = 0.04
"""A fiftieth of a twin's score: two columns with a rank correlation of 0.2."""
ROWS = 1024
"""A quantised table is searched on this many rows, on which chance scores a tenth of `LEAST_SCORE`."""
COSINES = 2


class Neighbours(NamedTuple):
    """A column's neighbours, closest first, and how many columns' worth of variance it shares with all."""

    columns: Positions
    shared: float


def neighbours(design: Design, columns: Positions, among: Positions, cache: Cache) -> list[Neighbours]:
    """Return each column's neighbours `among` others. No target or kernel enters it."""
    coded = design.coded if design.held is None else design.sample(ROWS).coded
    basis, key = Basis(coded, None), ("neighbours", coded.key, digest(among))

    def compute(_: list[int], new: Positions) -> list[Array]:
        blocks, own = list(basis.blocks(among, COSINES)), dict[int, Functions]()
        for block in basis.blocks(new, COSINES):
            own |= dict(zip(block.places.tolist(), unit(basis.tested(new, block)), strict=True))

        def scores(number: int) -> Array:
            """Sum the squared correlations of the two sides' functions, less chance."""

            def functions() -> tuple[Functions, Array]:
                theirs = unit(basis.tested(among, blocks[number]), 1e-6)
                return theirs, np.count_nonzero(np.vecdot(theirs, theirs), axis=1)

            theirs, widths = cache.get((key, number), functions) if basis.is_small(among) else functions()
            # One product for each column, so that its scores do not depend on which others are new.
            products = (times(theirs, own[k]).reshape(len(theirs), -1) for k in range(len(new)))
            return np.array(
                [
                    np.vecdot(one, one) - widths * np.vdot(own[k], own[k]) / coded.n
                    for k, one in enumerate(products)
                ]
            )

        scored = among[np.concatenate([block.places for block in blocks])]
        table, lists = (
            np.hstack(spread(scores, range(len(blocks)), "Finding neighbours")),
            np.full((len(new), MOST + 1), -1.0),
        )
        for column, found, row in zip(new, lists, table, strict=True):
            row[scored == column] = 0
            places = np.flatnonzero(row > LEAST_SCORE)
            places = places[np.argsort(-row[places], kind="stable")[:MOST]]
            found[: len(places)], found[-1] = scored[places], row.sum()
        return [lists]

    lists = cache.rows([key], columns, compute)[0] if len(columns) else []
    return [Neighbours(found[:-1][found[:-1] >= 0].astype(np.intp), float(found[-1])) for found in lists]
