"""The columns whose ranks stand closest to a column's. Swaps, rivals and substitutes come from them."""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from .._core.cache import Cache, digest
from .._core.types import Array, Functions, Positions
from .._core.work import spread
from .._data.design.design import Design
from .basis import Basis, Block
from .products import times
from .span import unit

MOST = 256
"""More than any signal lists, so that a longer one is seen to be too long."""
LEAST_SCORE = 0.04
"""A fiftieth of a twin's score: two columns with a rank correlation of 0.2."""
ROWS = 1024
"""A quantised table is searched on this many rows, on which chance scores a tenth of `LEAST_SCORE`."""
BEYOND_CHANCE = 3
"""A score must also be this many of its standard deviations, which grow with a category's levels."""
COSINES = 2

Kept = Callable[[Callable[[], tuple[Functions, Array]]], tuple[Functions, Array]]


class Neighbours(NamedTuple):
    """A column's neighbours, closest first, and how many columns' worth of variance it shares with all."""

    columns: Positions
    shared: float


def _by_cosines(basis: Basis, among: Positions, block: Block) -> tuple[Functions, Array]:
    """Return ordered columns' unit functions, and how many of each are not zero."""
    functions = basis.tested(among, block)
    squares = np.vecdot(functions, functions)
    functions *= ((squares > 1e-6) / np.sqrt(np.maximum(squares, 1e-6)))[..., None]
    return functions, np.count_nonzero(squares > 1e-6, axis=1)


def _explained(
    basis: Basis, among: Positions, block: Block, own: list[Functions], kept: Kept
) -> tuple[Array, Array]:
    """Return how much of each of `own` each column explains, and the number of functions that takes.

    There is one product for each of `own`, so that its scores do not depend on which others are asked about.
    """
    columns = among[block.places]
    if block.first is not None:
        theirs, widths = kept(lambda: _by_cosines(basis, among, block))
        products = [times(theirs, one) for one in own]
    else:  # Sums by level cost one pass, where indicators would cost one for each level.
        codes, n = basis.codes(columns), basis.n
        levels = int(codes.max()) + 1
        cells = (codes.T + np.arange(len(columns), dtype=np.int32) * levels).ravel()
        counts = np.bincount(cells, minlength=len(columns) * levels)
        entries = (np.maximum(counts, 1) ** -0.5).astype(np.float32)[cells]
        by_level = csc_array(
            (entries, cells, np.arange(n + 1, dtype=np.int32) * len(columns)), (len(counts), n)
        )
        products = [by_level @ np.ascontiguousarray(one.T) for one in own]
        widths = np.count_nonzero(counts.reshape(-1, levels), axis=1) - 1
    flat = [one.reshape(len(columns), -1) for one in products]
    return np.array([np.vecdot(one, one) for one in flat]), widths


def neighbours(design: Design, columns: Positions, among: Positions, cache: Cache) -> list[Neighbours]:
    """Return each column's neighbours `among` others. No target or kernel enters it."""
    coded = design.coded if design.held is None else design.sample(ROWS).coded
    basis, key = Basis(coded, None), ("neighbours", coded.key, digest(among))

    def compute(_: list[int], new: Positions) -> list[Array]:
        own = [unit(basis.of(column, COSINES)) for column in new.tolist()]
        blocks = list(basis.blocks(among, COSINES))

        def work(number: int) -> tuple[Array, Array]:
            kept = partial(cache.get, (key, number)) if basis.is_small(among) else operator.call
            return _explained(basis, among, blocks[number], own, kept)

        parts = spread(work, range(len(blocks)), "Finding neighbours")
        table, widths = (np.hstack(same) for same in zip(*parts, strict=True))
        scored = among[np.concatenate([block.places for block in blocks])]
        lists = np.full((len(new), MOST + 1), -1.0)
        for column, functions, found, explained in zip(new, own, lists, table, strict=True):
            df = widths * np.vdot(functions, functions)
            row = np.where(scored == column, 0, explained - df / coded.n)
            places = np.flatnonzero(row > np.maximum(LEAST_SCORE, BEYOND_CHANCE * np.sqrt(2 * df) / coded.n))
            places = places[np.argsort(-row[places], kind="stable")[:MOST]]
            found[: len(places)], found[-1] = scored[places], row.sum()
        return [lists]

    lists = cache.rows([key], columns, compute)[0] if len(columns) else []
    return [Neighbours(found[:-1][found[:-1] >= 0].astype(np.intp), float(found[-1])) for found in lists]
