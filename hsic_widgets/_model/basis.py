"""The one place where a column becomes functions: a line and cosines of its rank, or indicators of levels.

A function is an array with an entry for each row. None depends on a kernel, so no slider can move a p-value.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._core.types import Array, Functions, Positions
from .._core.work import spans
from .._data.codes.codebook import MISSING
from .._data.codes.ranked import Ranked
from .._data.design.adjustment import has_few_values, mid_shares
from .._data.design.encoding import Coded
from .._data.design.rows import numbered
from .span import whitener

COSINES = 3
"""Enough for a trend, a U and one wave. Each further one would cost every feature a degree of freedom."""
FINE_COSINES = 8
"""The likeliest features are also tested up to this cosine, which resolves four waves."""
CANDIDATE_COSINES = 12
LEAST_NEW = 1e-3
"""A curve with less of its variance outside those before it is not offered."""
PRIOR_SHAPE = np.array([1, 0.4, 0.25, 0.06, 0.03])
"""The prior variance of each cosine's coefficient, relative to the first: smooth curves are likelier."""
TREND_COSINES = 8
"""Swings of up to four cycles over a whole series. An autoregression cannot tell how large those run."""
ROWS_PER_SWING = 20
TESTED_LEVELS = 64
WIDTHS = np.array([2, 4, 8, 16, 32])
"""Categories share a block if their numbers of indicators lie between the same two of these."""
PAIRED_LEVELS = 4
KEPT_CELLS = 2**22
"""Their first cosines take 50 MB."""
BLOCK_CELLS = 2**19
"""Two megabytes of functions. Smaller blocks lose more to Python's overhead than they gain from the cache."""
_SCORES = ndtri((np.arange(2**16 + 1) + 0.5) / (2**16 + 1)).astype(np.float32)


class Block(NamedTuple):
    """Features with equally many functions. `first` places their first cosine; categories have None.

    With `line`, an ordered feature's last function is its normal score.
    """

    places: Positions
    width: int
    first: int | None
    line: bool = False


class Terms(NamedTuple):
    """What a feature can bring to the model. Every function is standardised.

    It enters with `start`: a category with its levels, and a number as a straight line. The rest make
    candidate terms: its first cosines, the `bends`, together; those and `finer` curves one by one; products
    of its `factors` with another feature's; steps along its `values` if they are ordered; and its `levels` if
    they are few. Both are numbers from 0 for each row. `partners` are what another's effect may vary with.
    """

    start: Functions
    bends: Functions
    finer: Functions
    factors: Functions
    partners: Functions
    values: Array | None = None
    levels: Array | None = None


def _centre(functions: Functions) -> None:
    n = functions.shape[-1]
    functions -= (np.vecdot(functions, np.ones(n, np.float32)) / n)[..., None]


def standardised(functions: Array) -> Functions:
    """Give each function mean 0 and variance 1, or make it 0 if it is constant."""
    functions = functions.astype(np.float32)
    _centre(functions)
    deviations = np.sqrt(np.vecdot(functions, functions) / functions.shape[-1])[..., None]
    functions /= np.where(deviations > 1e-5, deviations, np.inf)
    return functions


def cosines(ranks: Array, count: int, out: Functions | None = None) -> Functions:
    """Return cos(j pi u) as features x functions x rows, signed to be 1 at the highest rank."""
    out = np.empty((len(ranks), count, ranks.shape[1]), np.float32) if out is None else out
    np.sin(np.float32(np.pi) * ranks, out=out[:, 0])
    twice = 2 * out[:, 0]
    for j in range(1, count):
        np.multiply(twice, out[:, j - 1], out=out[:, j])
        out[:, j] -= out[:, j - 2] if j > 1 else 1
    return out


def _commonest(codes: Array, most: int | None) -> Array:
    """Return the commonest levels but the first, which the constant stands for."""
    counts = np.bincount(codes)
    return (-counts).argsort(kind="stable")[1 : np.count_nonzero(counts)][:most].astype(codes.dtype)


def indicators(codes: Array, most: int | None = None) -> Functions:
    return (codes == _commonest(codes, most)[:, None]).astype(np.float32)


def _few(codes: Array) -> Array | None:
    return codes if has_few_values(codes, len(codes)) else None


def category_terms(codes: Array) -> Terms:
    levels = standardised(indicators(codes))
    return Terms(
        levels, levels[:0], levels[:0], levels[:PAIRED_LEVELS], levels[:2], None, _few(numbered(codes))
    )


def normal_scores(ranks: Array) -> Functions:
    """Take ranks on (-1/2, 1/2). The scores come from a table, since each costs as much as ten cosines."""
    half = np.float32(len(_SCORES) / 2)
    return _SCORES.take((ranks * (2 * half) + half).astype(np.int32), mode="clip")


def ordered_terms(ranks: Array, missing: Array, values: Array) -> Terms:
    """Take one column's ranks on (-1/2, 1/2), where it is missing, and its values numbered in order."""
    distinct, score = int(values.max()) + 1 - bool(missing.any()), normal_scores(ranks)
    waves = cosines(ranks[None], int(np.clip(distinct - 1, 1, CANDIDATE_COSINES)))[0]
    start = standardised(np.vstack([score, missing]) if missing.any() else score[None])
    factors = standardised(np.vstack([score, waves[0], ranks > 0])) if distinct > 2 else start
    partners = standardised(np.vstack([waves[:2], missing])[:2] if missing.any() else waves[:2])
    # What a curve shares with those before it is taken out, so that its product with a residual is its score.
    bends = _outside(standardised(waves[:COSINES]), start)
    bends = (
        whitener(bends, np.full(len(bends), len(ranks)), LEAST_NEW) @ bends * np.float32(len(ranks) ** 0.5)
    )
    finer = _outside(standardised(np.vstack([score * score, waves[COSINES:]])), np.vstack([start, bends]))
    finer = standardised(finer[np.vecdot(finer, finer) > LEAST_NEW * len(ranks)])
    return Terms(start, bends, finer, factors, partners, values, _few(values))


def _outside(functions: Functions, others: Functions) -> Functions:
    gram = others @ others.T + np.float32(1e-6 * others.shape[1]) * np.eye(len(others), dtype=np.float32)
    return functions - np.linalg.solve(gram, others @ functions.T).T @ others


def covariate_terms(values: Array) -> Terms:
    """Take an ordered covariate's numbers, with NaN for a missing value."""
    ranks = np.nan_to_num(mid_shares(values) - 0.5).astype(np.float32)
    return ordered_terms(ranks, np.isnan(values), numbered(values))


def time_terms(times: Array) -> Terms:
    """A series' trend and slowest swings, which are too few to test. Quicker ones and breaks may join."""
    elapsed, most = (times + 0.5) / (times.max() + 1), int(times.max()) // ROWS_PER_SWING
    waves = standardised(
        np.cos(np.pi * np.outer(np.arange(1, min(most, 2 * CANDIDATE_COSINES) + 1), elapsed))
    )
    start = np.vstack([standardised(elapsed[None]), waves[:TREND_COSINES]])
    return Terms(start, waves[:0], waves[TREND_COSINES:], waves[:0], waves[:0], times)


class Basis:
    """Functions of a table's columns at the `rows` given, or else at all rows."""

    def __init__(self, coded: Coded, rows: Positions | None, fetched: Array | None = None) -> None:
        """`fetched` holds every column's codes at those rows, if they lie on a cluster."""
        self.n = coded.n if rows is None else len(rows)
        self._coded, self._rows, self._fetched = coded, rows, fetched

    def is_small(self, columns: Positions) -> bool:
        """Say whether these columns' functions are worth keeping from one scan to the next."""
        return len(columns) * self.n <= KEPT_CELLS

    def codes(self, columns: Positions) -> Array:
        if self._fetched is not None:
            return self._fetched[columns]
        if self._rows is None and isinstance(self._coded.codes, np.ndarray):
            return self._coded.codes[columns]
        return self._coded.codes_at(columns, np.arange(self.n) if self._rows is None else self._rows)

    def ranks(self, columns: Positions) -> tuple[Array, Array]:
        """Return ordered columns' ranks on (-1/2, 1/2) with 0 for a missing value, and where those are."""
        coded, codes = self._coded, self.codes(columns)
        observed = np.maximum(coded.observed[columns, None], 1).astype(np.float32)
        if isinstance(coded, Ranked):
            ranks = codes.astype(np.float32)
            ranks -= observed - 1
            ranks /= 2 * observed
        else:
            counts = coded.counts[columns]
            by_bin = ((np.cumsum(counts, axis=1) - counts / 2) / observed - 0.5).astype(np.float32)
            by_bin[:, MISSING] = 1
            ranks = np.array([own.take(row) for own, row in zip(by_bin, codes, strict=True)])
        if (coded.observed[columns] == coded.n).all():
            return ranks.astype(np.float32, copy=False), np.broadcast_to(False, ranks.shape)
        missing = (ranks >= 0.5) | (coded.observed[columns, None] == 0)
        return np.where(missing, 0, ranks).astype(np.float32, copy=False), missing

    def blocks(self, columns: Positions, count: int, line: bool = False) -> Iterator[Block]:
        """Cut columns into blocks, with `count` cosines for an ordered one, and perhaps a `line`."""
        levels = self._coded.levels[columns]
        incomplete = self._coded.observed[columns] < self._coded.n
        kinds = np.where(levels > 0, 2 + WIDTHS.searchsorted(levels - 1), incomplete)
        # Each block reads all of a fit's axes, so that of a tall table must hold more than a few functions.
        most = max(BLOCK_CELLS // self.n, min(32, 8 * BLOCK_CELLS // self.n))
        for kind in np.bincount(kinds).nonzero()[0].tolist():
            places, is_ordered = (kinds == kind).nonzero()[0], kind <= 1
            width = (
                count + kind + line if is_ordered else min(max(levels[places].max() - 1, 1), TESTED_LEVELS)
            )
            for part in spans(len(places), most // width):
                yield Block(places[part], int(width), kind if is_ordered else None, line and is_ordered)

    def tested(self, columns: Positions, block: Block) -> Functions:
        """Return centred features x functions x rows. An indicator of being missing precedes the cosines."""
        columns = columns[block.places]
        functions = np.empty((len(columns), block.width, self.n), dtype=np.float32)
        if block.first is None:
            for own, codes in zip(functions, self.codes(columns), strict=True):
                levels = _commonest(codes, block.width)
                own[: len(levels)], own[len(levels) :] = codes == levels[:, None], 0
        else:
            ranks, missing = self.ranks(columns)
            if block.first:
                functions[:, 0] = missing
            cosines(ranks, block.width - block.first - block.line, functions[:, block.first :])
            if block.line:
                functions[:, -1] = normal_scores(ranks)
        _centre(functions)
        return functions

    def of(self, column: int, count: int) -> Functions:
        """Return one column's tested functions."""
        alone = np.array([column])
        return self.tested(alone, *self.blocks(alone, count))[0]

    def terms(self, column: int) -> Terms:
        alone = np.array([column])
        codes = self.codes(alone)[0]
        if self._coded.levels[column]:
            return category_terms(codes)
        ranks, missing = self.ranks(alone)
        return ordered_terms(ranks[0], missing[0], (np.cumsum(np.bincount(codes) > 0) - 1)[codes])

    def paired(self, columns: Positions) -> tuple[Functions, Positions]:
        """Return the standardised functions whose products are tested, and each one's place in `columns`."""
        unordered = self._coded.levels[columns] > 0
        ordered = np.flatnonzero(~unordered)
        parts = [self.ranks(columns[ordered[part]])[0] for part in spans(len(ordered), BLOCK_CELLS // self.n)]
        owners = [ordered]
        for place in np.flatnonzero(unordered):
            parts.append(indicators(self.codes(columns[place, None])[0], PAIRED_LEVELS))
            owners.append(np.full(len(parts[-1]), place))
        return standardised(np.concatenate(parts)), np.concatenate(owners)
