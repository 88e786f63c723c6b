"""HSIC values from whole Gram matrices, for short tables whose kernels have no small factor."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._codes.ranked import Ranked
from .._kernels import Kernel, factorise, indicators
from .._types import Array
from .._work import spans, spread
from .cache import Cache

MAX_ROWS = 2048
HELD_BYTES = 2**27


class DenseGram:
    """The same interface as `FactoredGram`. Only a few matrices exist at any time."""

    rounding = 1e-10

    def __init__(self, coded: Ranked, kernel: Kernel, adjustment: Any, cache: Cache) -> None:
        self.key: Hashable = ("dense", coded.key, kernel, adjustment and adjustment.key)
        self._coded, self._kernel, self._cache = coded, kernel, cache
        constant = np.full((1, coded.n), coded.n**-0.5)
        self._basis = np.concatenate([constant, adjustment.rows()]) if adjustment else constant

    def _matrix(self, column: int) -> Array:
        """Return a Gram matrix, up to a constant that centring removes."""
        if self._coded.levels[column]:
            codes = self._coded.codes[column]
            return (codes[:, None] == codes) / (np.bincount(codes)[codes] if self._kernel.balanced else 1.0)
        values = self._coded.scaled(np.array([column]))[0]
        if self._kernel.name == "linear":
            return np.outer(values - values.mean(), values - values.mean())
        return self._kernel.minus_one(values[:, None], values)

    @staticmethod
    def _project(matrix: Array, basis: Array) -> Array:
        loadings = basis @ matrix
        loadings -= (loadings @ basis.T) @ basis / 2
        matrix -= np.concatenate([basis, loadings]).T @ np.concatenate([loadings, basis])
        return matrix

    def _each(self, work: Any, features: Array, stage: str) -> Array:
        blocks = [features[part] for part in spans(len(features), 2**21 // self._coded.n**2)]
        return np.concatenate(spread(lambda block: [work(self._matrix(k)) for k in block], blocks, stage))

    def sizes(self, features: Array) -> Array:
        def work(matrix: Array) -> list[Any]:
            norm = before = np.linalg.norm(self._project(matrix, self._basis[:1]))
            if len(self._basis) > 1:
                norm = np.linalg.norm(self._project(matrix, self._basis))
            return [norm, np.trace(matrix), self.rounding * before, before]

        return self._cache.rows(
            [(self.key, "sizes")], features, lambda _, ids: [self._each(work, ids, "Kernels")]
        )[0].T

    def against(self, other: Any, columns: Sequence[int], features: Array) -> Array:
        def compute(places: list[int], ids: Array) -> Array:
            rows = []
            for part in spans(len(places), HELD_BYTES // (8 * self._coded.n**2)):
                held = [self._project(other._matrix(columns[place]), self._basis) for place in places[part]]
                rows.append(
                    self._each(
                        lambda own, held=held: [np.vdot(own, one) for one in held], ids, "HSIC values"
                    ).T
                )
            return np.concatenate(rows)

        return self._cache.rows([(self.key, other.key, column) for column in columns], features, compute)

    def factor(self, column: int) -> Array:
        """Return the leading part of a column's factor, transposed."""
        if self._coded.levels[column]:
            codes = self._coded.codes[column]
            factor = indicators(np.bincount(codes), self._kernel.balanced)[codes].T
        else:
            points = self._coded.scaled(np.array([column]))
            factor = factorise(self._kernel, points, np.ones(points.shape), most=128)[0][0].T
        return factor - factor @ self._basis.T @ self._basis

    def profile(self, column: int) -> tuple[Array, Array, Array]:
        factor = self.factor(column)
        diagonal = np.diag(self._project(self._matrix(column), self._basis))
        return np.linalg.eigvalsh(factor @ factor.T), diagonal, np.ones(self._coded.n)
