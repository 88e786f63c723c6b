"""The compiled loops over quantised columns. Importing this file imports numba."""

import numba
import numpy as np

from .._types import Array

CODES = numba.types.Array(numba.uint8, 1, "C", readonly=True)


@numba.njit(numba.void(CODES, CODES, numba.int32[::1], numba.float32[::1]), nogil=True)
def count_pairs(own: Array, probe: Array, scratch: Array, out: Array) -> None:
    """Write two columns' two-way count into `out` (65,536 cells). `scratch` is zero before and after."""
    for i in range(probe.shape[0]):
        scratch[np.uint64(own[i]) << np.uint64(8) | np.uint64(probe[i])] += 1
    for cell in range(65536):
        out[cell] = scratch[cell]
        scratch[cell] = 0


@numba.njit(nogil=True)
def sum_nonzeros(
    codes: Array, rows: Array, starts: Array, columns: Array, probe: Array, table: Array, out: Array
) -> None:
    """Add the probe's row of `table` to `out` (columns x 256 x functions), at each non-zero cell's code."""
    for j in range(columns.shape[0]):
        for cell in range(starts[columns[j]], starts[columns[j] + 1]):
            into, source = codes[np.uint64(cell)], probe[np.uint64(rows[np.uint64(cell)])]
            for a in range(table.shape[1]):
                out[j, into, a] += table[source, a]
