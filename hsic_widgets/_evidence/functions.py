"""The functions of a column that the audit works with: cosines of its rank, and indicators of its levels.

Each function is a row, with one entry for each row of the table.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._codes.ranked import Ranked
from .._types import Array

TESTED_WAVES = 3
TESTED_LEVELS = 16
PAIRED_LEVELS = 4
BLOCK_CELLS = 2**16


def commonest(codes: Array, most: int) -> Array:
    """Return indicators of the commonest levels. Of two levels, one says it all."""
    counts = np.bincount(codes)
    levels = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return (codes == levels[: 1 if len(levels) == 2 else most, None]).astype(np.float64)


def orthonormal(rows: Array, tolerance: float = 1e-9) -> Array:
    """Return an orthonormal basis of the span of some functions."""
    sizes = np.linalg.norm(rows, axis=1)
    rows = rows[sizes > 1e-9] / sizes[sizes > 1e-9, None]
    variances, axes = np.linalg.eigh(rows @ rows.T)
    kept = variances > tolerance
    return (axes[:, kept] / np.sqrt(variances[kept])).T @ rows


class Member(NamedTuple):
    """A column that is given. `shares` are its ranks on (0, 1), or None for a category.

    `states` are the indicators of its levels, or of its being missing.
    """

    shares: Array | None
    states: Array

    @classmethod
    def of(cls, coded: Ranked, column: int, levels: int) -> "Member":
        if coded.levels[column]:
            return cls(None, commonest(coded.codes[column], levels))
        shares = coded.quantiles(np.array([column]))
        return cls(shares[0], np.isnan(shares)[: int(coded.observed[column] < coded.n)].astype(np.float64))

    def waves(self, count: int) -> Array:
        if self.shares is None:
            return self.states[:0]
        waves = np.cos(np.outer(np.pi * np.arange(1, count + 1), self.shares).astype(np.float32))
        return (np.nan_to_num(waves) if len(self.states) else waves).astype(np.float64)

    def span(self, count: int) -> Array:
        """Return the functions that count as explained once this column is given."""
        if self.shares is None:
            return self.states
        return np.vstack([self.waves(count), np.nan_to_num(ndtri(self.shares)), self.states])

    def coordinates(self) -> Array:
        """Return coordinates in which two random rows lie about as far apart for any column."""
        if self.shares is None:
            return self.states * (2**0.5 if len(self.states) == 1 else 1)
        ranks = np.nan_to_num(self.shares - 0.5)
        return np.vstack([ranks / max(ranks.std(), 1e-9), self.states * 2**0.5])

    def leading(self, levels: int) -> Array:
        """Return a few centred functions of unit variance: two orthogonal cosines, and some indicators."""
        rows = np.vstack([self.waves(2), self.states[:levels]])
        rows -= rows.mean(axis=1, keepdims=True)
        if self.shares is not None:
            rows[1] -= rows[0] * (rows[0] @ rows[1]) / max(rows[0] @ rows[0], 1e-12)
        sizes = rows.std(axis=1)
        return rows[sizes > 1e-6] / sizes[sizes > 1e-6, None]


def _with_states(coded: Ranked, columns: Array, rows: Array, levels: int, gaps: bool) -> tuple[Array, Array]:
    """Add indicators to the ordered columns' functions, and return each function's place in `columns`."""
    ordered = coded.levels[columns] == 0
    parts, owners = [rows.reshape(-1, coded.n)], [np.tile(np.flatnonzero(ordered), len(rows))]
    if gaps and len(gappy := np.flatnonzero(ordered & (coded.observed[columns] < coded.n))):
        parts.append(np.isnan(coded.quantiles(columns[gappy])))
        owners.append(gappy)
    for place in np.flatnonzero(~ordered):
        parts.append(commonest(coded.codes[columns[place]], levels))
        owners.append(np.full(len(parts[-1]), place))
    functions = np.concatenate(parts, dtype=np.float32) if len(parts) > 1 else parts[0]
    functions -= functions.mean(axis=1, keepdims=True)
    return functions, np.concatenate(owners)


def _centred_shares(coded: Ranked, columns: Array) -> Array:
    """Return the ordered columns' ranks on (-1/2, 1/2), with missing values in the middle."""
    columns = columns[coded.levels[columns] == 0]
    observed = np.maximum(coded.observed[columns, None], 1).astype(np.float32)
    shares = coded.codes[columns].astype(np.float32)
    shares -= observed - 1
    if (observed < coded.n).any():
        shares *= shares < observed
    shares /= 2 * observed
    return shares


def tested(coded: Ranked, columns: Array) -> tuple[Array, Array]:
    """Return the centred functions whose dependence is tested, and the place of the column behind each."""
    shares = _centred_shares(coded, columns)
    waves = np.empty((TESTED_WAVES, *shares.shape), dtype=np.float32)
    np.sin(np.float32(-np.pi) * shares, out=waves[0])
    waves[1] = 2 * waves[0] ** 2 - 1
    waves[2] = waves[0] * (2 * waves[1] - 1)
    return _with_states(coded, columns, waves, TESTED_LEVELS, gaps=True)


def paired(coded: Ranked, columns: Array) -> tuple[Array, Array]:
    """Return the standardised functions whose products are tested, and the place of each one's column."""
    functions, owners = _with_states(
        coded, columns, _centred_shares(coded, columns)[None], PAIRED_LEVELS, False
    )
    functions /= np.maximum(np.sqrt(np.vecdot(functions, functions) / coded.n), 1e-9)[:, None]
    return functions, owners
