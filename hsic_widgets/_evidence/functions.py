"""The functions of a feature that are tested: cosines of its rank, or indicators of its levels.

A function is an array with an entry for each row. None depends on a kernel, so no slider can move a p-value.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._codes.codebook import MISSING
from .._codes.ranked import Ranked
from .._design.encoding import Coded
from .._types import Array
from .._work import spans

COSINES = 3
"""Enough for a trend, a U and one wave. Each further one would cost every feature a degree of freedom."""
FINE_COSINES = 8
"""The likeliest features are also tested up to this cosine, which resolves four waves."""
TESTED_LEVELS = 64
GIVEN_LEVELS = 256
PAIRED_LEVELS = 4
BLOCK_CELLS = 2**19
"""Two megabytes of functions. Smaller blocks lose more to Python's overhead than they gain from the cache."""


class Block(NamedTuple):
    """Features with equally many functions. `first` places their first cosine; categories have None."""

    places: Array
    width: int
    first: int | None


class Terms(NamedTuple):
    """A given feature's functions: those always removed, and finer ones that are removed if they matter."""

    always: Array
    finer: Array


def cosines(ranks: Array, out: Array) -> Array:
    """Fill `out` (features x functions x rows) with cos(j pi u), signed to be 1 at the highest rank."""
    np.sin(np.float32(np.pi) * ranks, out=out[:, 0])
    twice = 2 * out[:, 0]
    for j in range(1, out.shape[1]):
        np.multiply(twice, out[:, j - 1], out=out[:, j])
        out[:, j] -= out[:, j - 2] if j > 1 else 1
    return out


def indicators(codes: Array, most: int) -> Array:
    """Return indicators of the commonest levels but the first, which the constant stands for."""
    counts = np.bincount(codes)
    levels = np.argsort(-counts, kind="stable")[1 : min(most + 1, np.count_nonzero(counts))]
    return (codes == levels[:, None]).astype(np.float32)


class Functions:
    """Functions of a table's columns at the `rows` given, or else at all rows."""

    def __init__(self, coded: Coded, rows: Array | None, fetched: Array | None = None) -> None:
        """`fetched` holds every column's codes at those rows, if they lie on a cluster."""
        self.n = coded.n if rows is None else len(rows)
        self._coded, self._rows, self._fetched = coded, rows, fetched

    def codes(self, columns: Array) -> Array:
        if self._fetched is not None:
            return self._fetched[columns]
        if self._rows is None and isinstance(self._coded.codes, np.ndarray):
            return self._coded.codes[columns]
        return self._coded.codes_at(columns, np.arange(self.n) if self._rows is None else self._rows)

    def _ranks(self, columns: Array) -> tuple[Array, Array | None]:
        """Return ordered columns' ranks on (-1/2, 1/2) with gaps at 0, and where any gaps are."""
        coded, codes = self._coded, self.codes(columns)
        observed = np.maximum(coded.observed[columns, None], 1).astype(np.float32)
        if isinstance(coded, Ranked):
            ranks = codes - (observed - 1)
            ranks /= 2 * observed
        else:
            counts = coded.counts[columns]
            by_bin = ((np.cumsum(counts, axis=1) - counts / 2) / observed - 0.5).astype(np.float32)
            by_bin[:, MISSING] = 1
            ranks = np.array([own.take(row) for own, row in zip(by_bin, codes, strict=True)])
        if (coded.observed[columns] == coded.n).all():
            return ranks.astype(np.float32, copy=False), None
        gaps = (ranks >= 0.5) | (coded.observed[columns, None] == 0)
        return np.where(gaps, 0, ranks).astype(np.float32, copy=False), gaps

    def blocks(self, columns: Array, count: int) -> Iterator[Block]:
        """Cut columns into blocks, with `count` cosines for an ordered one."""
        levels = self._coded.levels[columns]
        gappy = self._coded.observed[columns] < self._coded.n
        rounded = 2 ** np.ceil(np.log2(np.clip(levels - 1, 4, TESTED_LEVELS))).astype(int)
        kinds = np.where(levels > 0, rounded, gappy)
        for kind in np.unique(kinds).tolist():
            places, (width, first) = (
                np.flatnonzero(kinds == kind),
                (kind, None) if kind > 1 else (count + kind, kind),
            )
            for part in spans(len(places), max(1, BLOCK_CELLS // (width * self.n))):
                yield Block(places[part], width, first)

    def tested(self, columns: Array, block: Block) -> Array:
        """Return features x functions x rows. An indicator of being missing comes before the cosines."""
        columns = columns[block.places]
        functions = np.zeros((len(columns), block.width, self.n), dtype=np.float32)
        if block.first is None:
            for own, codes in zip(functions, self.codes(columns), strict=True):
                levels = indicators(codes, block.width)
                own[: len(levels)] = levels
            return functions
        ranks, gaps = self._ranks(columns)
        if block.first:
            functions[:, 0] = gaps
        cosines(ranks, functions[:, block.first :])
        return functions

    def terms(self, column: int) -> Terms:
        alone = np.array([column])
        if self._coded.levels[column]:
            levels = indicators(self.codes(alone)[0], min(GIVEN_LEVELS, max(1, self.n // 4)))
            return Terms(levels, levels[:0])
        ranks, gaps = self._ranks(alone)
        waves = cosines(ranks, np.empty((1, FINE_COSINES, self.n), dtype=np.float32))[0]
        scores = ndtri(np.clip(ranks + 0.5, 1e-7, 1 - 1e-7))
        always = [waves[:COSINES], *([] if gaps is None else [gaps])]
        return Terms(np.vstack(always, dtype=np.float32), np.vstack([scores, waves[COSINES:]]))

    def paired(self, columns: Array) -> tuple[Array, Array]:
        """Return the standardised functions whose products are tested, and each one's place in `columns`."""
        unordered = self._coded.levels[columns] > 0
        ordered = np.flatnonzero(~unordered)
        parts = [
            self._ranks(columns[ordered[part]])[0] for part in spans(len(ordered), BLOCK_CELLS // self.n)
        ]
        owners = [ordered]
        for place in np.flatnonzero(unordered):
            parts.append(indicators(self.codes(columns[place, None])[0], PAIRED_LEVELS))
            owners.append(np.full(len(parts[-1]), place))
        return standardised(np.concatenate(parts)), np.concatenate(owners)


def standardised(functions: Array) -> Array:
    """Give each function mean 0 and variance 1, or make it 0 if it is constant."""
    functions = functions - functions.mean(axis=-1, keepdims=True)
    deviations = np.sqrt(np.vecdot(functions, functions) / functions.shape[-1])[..., None]
    functions /= np.where(deviations > 1e-6, deviations, np.inf)
    return functions
