"""Columns as the matrix of numbers that any model can take."""

from typing import NamedTuple

import numpy as np

from .._types import Array

MOST_LEVELS = 64
"""A category gets an indicator for this many levels at most, the commonest, to bound the matrix's width."""


class Predictors(NamedTuple):
    """Training and test rows. `owners` gives the feature of each column, and the first `ordered` are numbers.

    The others are indicators, of a level or of a gap.
    """

    train: Array
    test: Array
    owners: Array
    ordered: int


def quantiles(values: Array, shares: list[float]) -> Array:
    """Return a row of each column's order statistics for each share, ignoring NaN. An empty column gets 0."""
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
    ranks = np.rint(np.outer(shares, last)).astype(np.intp)
    return np.nan_to_num(np.take_along_axis(np.sort(values, axis=0), ranks, 0))


def predictors(values: Array, unordered: Array, train: Array, test: Array, fill: bool) -> Predictors:
    """Code categories one-hot. With `fill`, a gap becomes the training median, beside an indicator."""
    owners = [np.flatnonzero(~unordered)]
    parts = [values[:, owners[0]]]
    if fill and (absent := np.isnan(parts[0])).any():
        gappy = absent[train].any(axis=0)
        parts = [np.where(absent, quantiles(parts[0][train], [0.5]), parts[0]), absent[:, gappy]]
        owners.append(owners[0][gappy])
    for feature in np.flatnonzero(unordered):
        codes = np.nan_to_num(values[:, feature], nan=np.inf)
        levels, counts = np.unique(codes[train], return_counts=True)
        parts.append(codes[:, None] == levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
        owners.append(np.full(parts[-1].shape[1], feature))
    matrix = np.hstack(parts)
    return Predictors(matrix[train], matrix[test], np.concatenate(owners), len(owners[0]))
