"""What gives the target away or does not belong in the table: IDs, copies of the target, a row of totals.

Nothing is set aside for the order of the rows, so that sorting a table cannot change its selection.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._table.sources import ALL, Source
from .._types import Array

SCREEN_ROWS = 24
LEAST_ROWS = 10
LEAST_STEPS = 7
"""A column that follows the target through this many steps is a rounded copy, not a threshold on it."""
ID_NAME = re.compile(
    r"(?i:unnamed: ?\d+|index|idx|#|no\.|row(?:[ _.]?(?:nr|no|num|number|id))?|__index_level_\d+__"
    r"|(?:.*[ _.])?id)|.*[a-z]I[dD]"
)
ROW_NUMBER = "looks like a row number in a table sorted by the target"
COPY = "is a copy or monotone transform of the target"
COUNTER = "counts the rows, so it carries any order that they are in"
NUMERIC_ID = "looks like a row number or an ID, with a different whole number in every row"


class Suspects(NamedTuple):
    """The columns to set aside and those to warn of, each with its reason."""

    aside: dict[int, str]
    leaks: dict[int, str]


def find_suspects(
    data: Source, labels: pd.Index, target: Source, classes: list[bool], candidates: Array, length: int
) -> Suspects:
    """Judge `candidates` on the rows of `data`, which may be a sample from a table of `length` rows.

    A few rows screen all the columns, and only those that pass are read whole.
    """
    found = Suspects({}, {})
    with np.errstate(invalid="ignore", over="ignore"):
        for y, as_classes in zip(target.read(ALL, ALL).T, classes, strict=True):
            known = np.flatnonzero(np.isfinite(y))
            if len(known) < LEAST_ROWS:
                continue
            order = known[np.argsort(y[known], kind="stable")]
            rows = np.sort(order[np.unique(np.linspace(0, len(order) - 1, SCREEN_ROWS).astype(int))])
            block = data.read(rows, ALL)[:, candidates]
            serial = np.flatnonzero(_serial(block))
            for column, label in zip(candidates[serial].tolist(), labels[candidates[serial]], strict=True):
                if ID_NAME.fullmatch(str(label).strip()) and _serial(_column(data, column)[known])[0]:
                    found.aside[column] = NUMERIC_ID
            for column in candidates[serial[_sorts(block[:, serial], rows, False)]].tolist():
                x = _column(data, column)[known]
                if _serial(x)[0] and _dense(x[:, 0], length) and _sorts(x, known, False)[0]:
                    found.leaks.setdefault(column, COUNTER)
            passed = _copies(block, y[rows], as_classes)
            passed[serial] |= _sorts(block[:, serial], y[rows], as_classes)
            for column in candidates[passed].tolist():
                x = _column(data, column)[known]
                if _serial(x)[0] and _dense(x[:, 0], length) and _sorts(x, y[known], as_classes)[0]:
                    found.aside[column] = ROW_NUMBER
                if _copies(x, y[known], as_classes)[0] and 2 * np.isfinite(x).sum() >= len(x):
                    found.leaks[column] = COPY
    return found


def _column(data: Source, column: int) -> Array:
    return data.read(ALL, np.array([column])).astype(np.float64)


def _copies(block: Array, y: Array, as_classes: bool) -> Array:
    """Mark the columns that are a monotone function of y or, for classes, any function of it."""
    order = np.argsort(y, kind="stable")
    ordered, tied = block[order], np.diff(y[order]) == 0
    if block.shape[1] == 1:  # Read whole, so step over its gaps.
        present = np.isfinite(ordered[:, 0])
        ordered, tied = ordered[present], np.diff(y[order][present]) == 0
    steps = np.diff(ordered, axis=0)
    rises, falls = steps > 0, steps < 0
    moves = rises | falls
    monotone = True if as_classes else ~rises.any(axis=0) | ~falls.any(axis=0)
    enough = min(LEAST_STEPS, (np.count_nonzero(~tied) + 2) // 2)
    return monotone & ~moves[tied].any(axis=0) & (moves[~tied].sum(axis=0) >= enough)


def _serial(block: Array) -> Array:
    """Mark the columns of distinct whole numbers."""
    marked = block[0] == np.round(block[0])
    whole = np.sort(block[:, marked], axis=0)
    marked[marked] = np.all(whole == np.round(whole), axis=0) & np.all(np.diff(whole, axis=0) > 0, axis=0)
    return marked


def _dense(x: Array, length: int) -> bool:
    """Say whether distinct whole numbers count the rows in equal steps, though some rows may be gone."""
    gaps = np.diff(np.sort(x))
    return bool(np.ptp(x) < 2**53 and np.ptp(x) <= 4 * length * np.gcd.reduce(gaps.astype(np.int64)))


def _sorts(block: Array, y: Array, as_classes: bool) -> Array:
    """Mark the columns along which y only rises or only falls or, for classes, each class forms one run."""
    steps = np.diff(y[np.argsort(block, axis=0)], axis=0)
    if as_classes:
        return np.count_nonzero(steps, axis=0) < len(np.unique(y))
    return np.all(steps >= 0, axis=0) | np.all(steps <= 0, axis=0)


def totals_row(data: Source, target: Source, numeric: Array) -> int | None:
    """Find a row that is the sum of the others in the first target and in most `numeric` columns."""

    def are_totals(block: Array) -> Array:
        values = np.where(np.isfinite(block), block, 0).astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.abs(2 * values - values.sum(axis=0)) < 1e-3 * np.abs(values)

    rows = np.flatnonzero(are_totals(target.read(ALL, slice(0, 1))))
    if data.shape[0] < LEAST_ROWS or len(rows) != 1 or not len(numeric):
        return None
    block, row = data.read(ALL, numeric[:16]), int(rows[0])
    return row if 2 * are_totals(block)[row].sum() > np.isfinite(block[row]).sum() else None
