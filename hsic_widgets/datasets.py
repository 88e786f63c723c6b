"""Seeded tables with a known truth. Each function returns `X`, `y` and the columns that matter."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ._options import whole
from ._types import Array

__all__ = ["Dataset", "additive", "counterexample", "non_additive", "xor"]


class Dataset(NamedTuple):
    """Features of shape (n, p), a target of shape (n,), and the positions of the true features."""

    X: Array
    y: Array
    truth: list[int]


def _normal(n: int, p: int, least: int, correlation: float, random_state: int) -> tuple[Array, Array]:
    """Draw AR(1) columns of unit variance, then the noise."""
    if not -1 < correlation < 1:
        raise ValueError(f"correlation must be between -1 and 1; got {correlation!r}.")
    rng = np.random.default_rng(random_state)
    X = rng.normal(0, 1, (whole("n", n, 1), whole("p", p, least)))
    for column in range(1, p if correlation else 0):
        X[:, column] = correlation * X[:, column - 1] + np.sqrt(1 - correlation**2) * X[:, column]
    return X, rng.normal(0, 1, n)


def _spread(thousandths: Sequence[int], p: int) -> list[int]:
    return [place * p // 1000 for place in thousandths]


def additive(n: int = 500, p: int = 1000, *, correlation: float = 0.0, random_state: int = 0) -> Dataset:
    """Draw ``y = -2 sin(2 a) + b^2 + c + exp(-d) + noise``.

    With p = 1,000, a to d are columns 50, 300, 450 and 800; their places scale with p. Neighbouring columns
    have the given `correlation`.

    Examples
    --------
    >>> X, y, truth = additive()
    >>> X.shape, truth
    ((500, 1000), [50, 300, 450, 800])
    """
    X, noise = _normal(n, p, 7, correlation, random_state)
    a, b, c, d = truth = _spread([50, 300, 450, 800], p)
    return Dataset(X, -2 * np.sin(2 * X[:, a]) + X[:, b] ** 2 + X[:, c] + np.exp(-X[:, d]) + noise, truth)


def non_additive(n: int = 500, p: int = 1000, *, correlation: float = 0.0, random_state: int = 0) -> Dataset:
    """Draw ``y = a exp(2 b) + c^2 + noise``. With p = 1,000, a to c are columns 50, 300 and 800."""
    X, noise = _normal(n, p, 4, correlation, random_state)
    a, b, c = truth = _spread([50, 300, 800], p)
    return Dataset(X, X[:, a] * np.exp(2 * X[:, b]) + X[:, c] ** 2 + noise, truth)


def xor(n: int = 500, p: int = 1000, *, flip: float = 0.2, random_state: int = 0) -> Dataset:
    """Draw ``y = sign(a b)`` with a share `flip` of the labels flipped. Neither column matters alone."""
    if not 0 <= flip <= 1:
        raise ValueError(f"flip must be between 0 and 1; got {flip!r}.")
    rng = np.random.default_rng(random_state)
    X = rng.normal(0, 1, (whole("n", n, 1), whole("p", p, 2)))
    a, b = truth = _spread([300, 800], p)
    return Dataset(X, np.where((X[:, a] * X[:, b] > 0) != (rng.random(n) < flip), 1, -1), truth)


def counterexample(
    n: int = 200,
    deltas: tuple[float, float] = (0.8, 0.4),
    *,
    exact: bool = False,
    noise_columns: int = 0,
    random_state: int = 0,
) -> Dataset:
    """Draw a family on which maximising joint HSIC can drop a feature that matters.

    y is -1 or 1 with equal chance. Given y, columns 0 and 1 are independent, and column i equals y with
    probability ``(1 + deltas[i]) / 2``. Noise columns are random signs. With `exact`, the rows hold that
    distribution exactly, which needs an n that makes every count whole.

    Examples
    --------
    >>> X, y, _ = counterexample(exact=True)
    >>> int(((X[:, 0] == 1) & (X[:, 1] == 1) & (y == 1)).sum())
    63
    """
    if len(deltas) != 2 or not all(-1 <= delta <= 1 for delta in deltas):
        raise ValueError(f"deltas must be two numbers between -1 and 1; got {deltas!r}.")
    rng = np.random.default_rng(random_state)
    cells = np.array(list(product([1, -1], repeat=3)))
    chances = np.prod((1 + cells[:, 1:] * cells[:, :1] * np.array(deltas)) / 2, axis=1) / 2
    expected = whole("n", n, 1) * chances
    if exact and not np.allclose(expected, np.rint(expected), rtol=0, atol=1e-6):
        raise ValueError(f"n={n} rows cannot hold deltas={deltas} exactly. With deltas in tenths, use n=800.")
    rows = (
        np.repeat(cells, np.rint(expected).astype(int), axis=0) if exact else rng.choice(cells, n, p=chances)
    )
    noise = rng.choice([-1.0, 1.0], (n, whole("noise_columns", noise_columns, 0)))
    return Dataset(np.hstack([rows[:, 1:], noise]), rows[:, 0], [0, 1])
