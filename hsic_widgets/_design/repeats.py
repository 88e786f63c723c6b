"""Rows that are copies of others, as a join or oversampling leaves them. They make noise look like signal."""

import numpy as np
import pandas as pd

from .._types import Array
from .._work import spans
from .design import Design

SCREEN_COLUMNS = (8, 64, 512)
BLOCK_CELLS = 2**18
LEAST_DISTINCT = 20
LEAST_REPEATED = 3
LEAST_SHARE = 0.05
TELLING = 0.9


def _fingerprints(codes: Array, columns: Array) -> Array:
    """Hash each row of the table over these columns."""
    n, weights = codes.shape[1], np.random.default_rng(0).integers(2**64, size=len(columns), dtype=np.uint64)
    prints = np.zeros(n, dtype=np.uint64)
    for part in spans(len(columns), BLOCK_CELLS // n):
        prints += np.einsum("j,ji->i", weights[part], codes[columns[part]])
    return prints


def _repeated(prints: Array) -> int:
    """Count the distinct rows that occur more than once."""
    return int(np.count_nonzero(np.bincount(pd.factorize(prints)[0]) > 1))


def _copies(codes: Array, columns: Array) -> int:
    """Count the rows that repeat an earlier one, or return 0 if they are few or may agree by chance.

    Rows that agree by chance in all columns agree far more often in half of them.
    """
    for few in SCREEN_COLUMNS:
        if _repeated(_fingerprints(codes, columns[:: max(1, len(columns) // few)])) < LEAST_REPEATED:
            return 0
    halves = _fingerprints(codes, columns[::2]), _fingerprints(codes, columns[1::2])
    whole = halves[0] ^ (halves[1] >> np.uint64(1))
    distinct = len(pd.unique(whole))
    if distinct < LEAST_DISTINCT or _repeated(whole) < max(LEAST_REPEATED, LEAST_SHARE * distinct):
        return 0
    return len(whole) - distinct if all(len(pd.unique(one)) > TELLING * distinct for one in halves) else 0


def repeat_notes(table: Design) -> list[str]:
    """Warn of copies. Codes that are sparse, or on a cluster, are not checked."""
    codes = table.coded.codes
    if not isinstance(codes, np.ndarray) or not (copies := _copies(codes, table.usable)):
        return []
    return [
        f"{copies:,} of the {table.n:,} rows repeat another row's features. If they are copies, or visits of "
        "one subject, noise will seem to beat chance: keep one row of each, as drop_duplicates does."
    ]
