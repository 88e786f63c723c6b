"""Columns that give the target away: row numbers, and copies of the target."""

import numpy as np

from .._types import Array
from .sources import ALL, Source

SCREEN_ROWS = 24
LEAST_ROWS = 10


def find_suspects(
    data: Source, target: Source, positions: Array, classes: list[bool], candidates: Array
) -> tuple[set[int], set[int]]:
    """Return the row numbers and the leaks among `candidates`, judged on the rows at `positions`.

    A few rows screen all the columns, and only those that pass are read whole.
    """
    if len(positions) < LEAST_ROWS:
        return set(), set()
    numbering, leaks = set(), set()
    with np.errstate(invalid="ignore", over="ignore"):
        head = data.read(slice(0, 4), ALL)[:, candidates]
        steps = np.abs(np.diff(head, axis=0)) == np.diff(positions[:4])[:, None]
        for column in candidates[steps.all(axis=0) & (head[0] % 1 == 0)].tolist():
            slope = np.diff(_column(data, column)) / np.diff(positions)
            if np.all(slope == slope[0]):
                numbering.add(column)
        for y, as_classes in zip(target.read(ALL, ALL).T, classes, strict=True):
            known = np.flatnonzero(np.isfinite(y))
            order = known[np.argsort(y[known], kind="stable")]
            rows = np.sort(order[np.unique(np.linspace(0, len(order) - 1, SCREEN_ROWS).astype(int))])
            block = data.read(rows, ALL)[:, candidates]
            passed = _copies(block, y[rows], as_classes) | (_numbers_rows(block, y[rows]) & (len(rows) > 8))
            for column in candidates[passed].tolist():
                x = _column(data, column)[known, None]
                gapless = np.ptp(x) <= positions[-1] or abs(np.sign(np.diff(x[:, 0])).sum()) == len(x) - 1
                if gapless and _numbers_rows(x, y[known])[0]:
                    numbering.add(column)
                elif _copies(x, y[known], as_classes)[0] and _one_to_one(x[:, 0], y[known]):
                    leaks.add(column)
    return numbering, leaks - numbering


def _column(data: Source, column: int) -> Array:
    return data.read(ALL, np.array([column]))[:, 0].astype(np.float64)


def _copies(block: Array, y: Array, as_classes: bool) -> Array:
    """Mark the columns that are a monotone function of y or, for classes, any function of it."""
    order = np.argsort(y, kind="stable")
    steps, tied = np.diff(block[order], axis=0), np.diff(y[order]) == 0
    rises, falls = (steps > 0), (steps < 0)
    moves = rises | falls
    monotone = True if as_classes else ~rises.any(axis=0) | ~falls.any(axis=0)
    return monotone & ~moves[tied].any(axis=0) & (2 * moves[~tied].sum(axis=0) >= max(1, (~tied).sum()))


def _one_to_one(x: Array, y: Array) -> bool:
    """Say whether x tells most values of y apart. A rounded copy does; a threshold on y does not."""
    present = np.isfinite(x)
    return 2 * present.sum() >= len(x) and 2 * len(np.unique(x[present])) > len(np.unique(y[present]))


def _numbers_rows(block: Array, y: Array) -> Array:
    """Mark the columns of distinct whole numbers along which each value of y forms one run, in order."""
    marked = np.all(block % 1 == 0, axis=0)
    whole = block[:, marked]
    order = np.argsort(whole, axis=0)
    distinct = np.all(np.diff(np.take_along_axis(whole, order, axis=0), axis=0) > 0, axis=0)
    steps = np.diff(y[order], axis=0)
    marked[marked] = distinct & (np.all(steps >= 0, axis=0) | np.all(steps <= 0, axis=0))
    return marked
