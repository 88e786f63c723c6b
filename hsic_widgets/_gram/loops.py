"""The compiled loops over quantised columns. Importing this file imports numba."""

import numba
import numpy as np

from .._types import Array


@numba.njit(nogil=True)
def count_pairs(codes: Array, columns: Array, probe: Array, out: Array) -> None:
    """Write each column's two-way count against `probe` into `out` (columns x 65,536)."""
    counts = np.zeros(65536, np.uint32)
    for j in range(len(columns)):
        own = codes[columns[j]]
        for i in range(len(probe)):
            counts[np.uint16(np.uint16(own[i]) << np.uint16(8) | np.uint16(probe[i]))] += np.uint32(1)
        for cell in range(65536):
            out[j, cell] = np.int32(counts[cell])
            counts[cell] = 0


@numba.njit(nogil=True)
def sum_nonzeros(
    codes: Array, rows: Array, starts: Array, columns: Array, probe: Array, table: Array, out: Array
) -> None:
    """Add the probe's factor row to `out` (columns x 256 x rank), at the code of each non-zero cell."""
    for j in range(len(columns)):
        for cell in range(starts[columns[j]], starts[columns[j] + 1]):
            into, row = out[j, codes[cell]], table[probe[rows[cell]]]
            for a in range(len(row)):
                into[a] += row[a]
