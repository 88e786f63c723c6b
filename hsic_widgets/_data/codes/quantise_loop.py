"""The compiled loop that quantises a tall table. Importing this file imports numba."""

from typing import Any

import numba
import numpy as np

from ..._core.types import Array
from .compiling import compiled

# A value's cell is its signed distance from the middle edge on a logarithmic scale: 64 cells an octave, for
# 16 octaves on each side. A float's leading bits are that logarithm.
SIDE = 1024
MAGNITUDE = 2**63 - 1
SHIFT = 46


def _typed(dtype: numba.types.Type, dimensions: int, readonly: bool = False) -> numba.types.Array:
    return numba.types.Array(dtype, dimensions, "C", readonly=readonly)


@compiled(
    [
        numba.void(numba.types.Array(dtype, 2, "A", readonly=True, aligned=False), _typed(numba.float64, 2))
        for dtype in (numba.float32, numba.float64)
    ]
)
def transpose(block: Array, out: Array) -> None:
    """Copy the columns of `block` into the rows of `out`, a few cache lines of each at a time."""
    for start in range(0, block.shape[0], 32):
        for j in range(block.shape[1]):
            for i in range(np.uint64(start), np.uint64(min(start + 32, block.shape[0]))):
                out[j, i] = block[i, j]


@compiled(numba.uint64(numba.float64, numba.int64))
def _cell(distance: float, floor: Any) -> np.uint64:
    level: Any = ((np.float64(distance).view(np.int64) & MAGNITUDE) >> SHIFT) - floor
    level = 0 if level < 0 else SIDE - 1 if level >= SIDE else level
    return np.uint64(SIDE + (level ^ -np.int64(distance < 0)))


@compiled(numba.uint64(_typed(numba.float64, 1, readonly=True), numba.float64))
def _search(ends: Array, value: float) -> np.uint64:
    code, step = np.uint64(0), np.uint64(128)
    while step:
        code += step * np.uint64(ends[code + step - np.uint64(1)] <= value)
        step >>= np.uint64(1)
    return code


@compiled(
    numba.void(
        _typed(numba.float64, 1, readonly=True),
        _typed(numba.float64, 1, readonly=True),
        _typed(numba.int64, 1, readonly=True),
        _typed(numba.float64, 2, readonly=True),
        _typed(numba.float64, 1, readonly=True),
        _typed(numba.uint8, 1),
        _typed(numba.int32, 2),
        _typed(numba.float64, 3),
    )
)
def quantise(
    values: Array,
    weights: Array,
    starts: Array,
    edges: Array,
    units: Array,
    codes: Array,
    counts: Array,
    sums: Array,
) -> None:
    """Give each value the number of its column's edges that are at most it, or 255 if it is not finite.

    Column j is `values[starts[j] : starts[j + 1]]`. Add to `counts` (columns x 256) and, unless it is empty,
    to `sums` (columns x 256 x 3): the `weights` (1 if that is empty), and under them the offsets from each
    bin's lower edge, times `units`, and their squares.
    """
    hints = np.empty(2 * SIDE, np.uint8)  # The lowest code in each cell, which spares most binary searches.
    cells = np.empty(np.diff(starts).max(), np.uint16)
    for j in range(edges.shape[0]):
        own, found, run = values[starts[j] : starts[j + 1]], codes[starts[j] : starts[j + 1]], starts[j]
        ends, tally, middle = edges[j], counts[j], edges[j, 127]
        floor = ((np.float64(ends[191] - ends[63]).view(np.int64) & MAGNITUDE) >> SHIFT) - 640
        filled: Any = 0
        for below in range(255):
            upto = np.int64(_cell(ends[below] - middle, floor)) + 1 if below < 254 else 2 * SIDE
            for cell in range(filled, upto):
                hints[np.uint64(cell)] = below
            filled = upto
        for i in range(len(own)):  # A loop of its own, so that it runs in vector instructions.
            cells[i] = _cell(own[i] - middle, floor)
        for i in range(len(own)):  # So is this, which has no branch to wait for.
            code = np.uint64(hints[cells[i]])
            found[i] = code + np.uint64(ends[code] <= own[i])
        for i in range(len(own)):
            value, code = own[i], np.uint64(found[i])
            if value - value != 0 or ends[code] <= value:
                found[i] = code = _search(ends, value) if value - value == 0 else np.uint64(255)
            tally[code] += 1
        for i in range(len(own) if sums.shape[0] else 0):
            weight, code = weights[run + i] if weights.shape[0] else 1.0, np.uint64(found[i])
            sums[j, code, 0] += weight
            if code < 255:
                offset = (own[i] - ends[code - np.uint64(code > 0)]) * units[j]
                offset = -1e140 if offset < -1e140 else 1e140 if offset > 1e140 else offset
                sums[j, code, 1] += weight * offset
                sums[j, code, 2] += weight * offset * offset
