"""The compiled loops that quantise a tall table. Importing this file imports numba."""

import numba
import numpy as np

from .._types import Array

TILE_ROWS, TILE_COLUMNS = 512, 16


@numba.njit(nogil=True)
def _search(values: Array, edges: Array, codes: Array, counts: Array) -> None:
    """Write how many of 255 sorted edges are at most each value, or 255 where it is not finite."""
    # One level of the binary search at a time, so that the loads of different rows overlap.
    place = np.zeros(len(values), np.uint32)
    step = np.uint32(128)
    while step:
        for i in range(len(values)):
            place[i] += step * np.uint32(edges[np.uint32(place[i] + step - np.uint32(1))] <= values[i])
        step >>= np.uint32(1)
    for i in range(len(values)):
        code = place[i] if values[i] - values[i] == 0 else np.uint32(255)
        codes[i] = code
        counts[code] += 1


@numba.njit(nogil=True)
def quantise(block: Array, edges: Array, codes: Array, counts: Array) -> None:
    """Fill `codes` (columns x rows) and add to `counts` (columns x 256) from `block` (rows x columns)."""
    rows, columns = block.shape
    tile = np.empty((TILE_COLUMNS, TILE_ROWS + 8), block.dtype)
    for top in range(0, rows, TILE_ROWS):
        height = min(TILE_ROWS, rows - top)
        for left in range(0, columns, TILE_COLUMNS):
            width = min(TILE_COLUMNS, columns - left)
            for i in range(height):
                for j in range(width):
                    tile[j, i] = block[top + i, left + j]
            for j in range(width):
                _search(
                    tile[j, :height], edges[left + j], codes[left + j, top : top + height], counts[left + j]
                )
