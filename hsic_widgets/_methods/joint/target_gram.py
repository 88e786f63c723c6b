"""The target's side of a joint method: its Gram matrix or its features, with the covariates projected out."""

from functools import cached_property
from typing import Any

import numpy as np

from ..._design.design import Design
from ..._gram.cache import Cache
from ..._gram.objective import EXPLAINED_AWAY, adjustment_of, target_kernel
from ..._kernels import factorise, indicators
from ..._options import SolveOptions
from ..._table.labels import listing
from ..._types import Array
from ..._work import spans, spread

TARGET_RANK = 64
STRIP_CELLS = 2**17


def _basis(table: Design, cache: Cache) -> Array:
    """Return orthonormal rows that span the constant and the covariates' functions."""
    constant, adjustment = np.full((1, table.n), table.n**-0.5), adjustment_of(table, cache)
    return np.concatenate([constant, adjustment.rows()]) if adjustment else constant


class Target:
    """P L P on the rows of `sample`, in the order `rows`, where P removes the span of `basis`.

    Several targets count as the sum of their kernels, each scaled to their mean norm.
    """

    def __init__(
        self, table: Design, sample: Design, options: SolveOptions, cache: Cache, rows: Any = slice(None)
    ) -> None:
        self._table, self.n = table, sample.n
        self._kernel, self._classes = target_kernel(table, options)
        coded = sample.coded_target(self._classes)
        self._values = [
            coded.codes[column, rows] if is_class else coded.scaled(np.array([column]))[0, rows]
            for column, is_class in enumerate(self._classes)
        ]
        self.basis = _basis(sample, cache)[:, rows]

    def _sides(self, column: int) -> Array:
        """Return what a linear kernel multiplies, or 1 / n_c with classes sized as in the whole table."""
        values = self._values[column]
        if self._classes[column]:
            return self.n / self._table.n / np.bincount(values)[values]
        return values - values.mean()

    @cached_property
    def _all_sides(self) -> list[Array]:
        return [self._sides(column) for column in range(len(self._values))]

    def _plain(self, column: int, a: slice, b: slice) -> Array:
        """Return a block of one target's Gram matrix, up to a constant that P removes."""
        values, sides = self._values[column], self._all_sides[column]
        if self._classes[column]:
            return (values[a, None] == values[b]) * sides[b]
        if self._kernel.name == "linear":
            return sides[a, None] * sides[b]
        return self._kernel.minus_one(values[a, None], values[b])

    def _shares(self, norms: Array, before: Array) -> Array:
        if (lost := ~(norms > EXPLAINED_AWAY * before)).any():
            name = listing(self._table.target.labels[lost])
            cause = "is a function of the covariates" if before[lost].all() else "has a constant kernel"
            if self.n < self._table.n:
                raise ValueError(
                    f"The target {name} {cause} on the {self.n:,} rows that joint methods sample. Check "
                    "covariates, pass a subset in which rare values are commoner, or use method='scope'."
                )
            raise ValueError(
                f"The target {name} {cause}, so nothing is left to explain. Check covariates and gamma_y."
            )
        return norms.mean() / norms

    def _measure(self, column: int) -> tuple[Array, float, float]:
        """Return U, where P L P = L - B'U - U'B, and the norm of P L P with and without covariates."""

        def strip(rows: slice) -> tuple[Array, float]:
            block = self._plain(column, rows, slice(None))
            return self.basis @ block.T, float(np.vdot(block, block))

        parts = spread(strip, spans(self.n, STRIP_CELLS // self.n), "Target kernel")
        loadings, total = np.hstack([part for part, _ in parts]), sum(size for _, size in parts)
        core = loadings @ self.basis.T

        def norm(size: int) -> float:
            squared = total - 2 * np.sum(loadings[:size] ** 2) + np.sum(core[:size, :size] ** 2)
            return float(squared**0.5) if squared > 1e-12 * total else 0.0

        return loadings - core @ self.basis / 2, norm(len(core)), norm(1)

    def blocks(self) -> Any:
        """Return a function from two slices of rows to that block of P L P."""
        updates, norms, before = zip(*map(self._measure, range(len(self._values))), strict=True)
        shares = self._shares(np.array(norms), np.array(before))
        update = np.tensordot(shares, updates, 1)
        left, right = np.concatenate([self.basis, update]).T, -np.concatenate([update, self.basis])

        def block(a: slice, b: slice) -> Array:
            values = left[a] @ right[:, b]
            for column, share in enumerate(shares):
                values += share * self._plain(column, a, b)
            return values

        return block

    def gram(self) -> Array:
        """Return all of P L P."""
        block, gram = self.blocks(), np.empty((self.n, self.n))
        for rows in spans(self.n, STRIP_CELLS // self.n):
            gram[rows] = block(rows, slice(None))
        return gram

    def _factor(self, column: int) -> Array:
        values = self._values[column]
        if self._classes[column]:
            return indicators(np.bincount(values), balanced=True)[values]
        return factorise(self._kernel, values[None], np.ones((1, self.n)), TARGET_RANK)[0][0]

    def features(self) -> Array:
        """Return T with T T' proportional to P L P: components, largest first, of variance 1 in all."""
        plain = [self._factor(column) for column in range(len(self._values))]
        factors = [factor - self.basis.T @ (self.basis @ factor) for factor in plain]
        norms, before = (np.array([np.linalg.norm(f.T @ f) for f in group]) for group in (factors, plain))
        shares = self._shares(norms, before)
        stacked = np.hstack([factor * share**0.5 for factor, share in zip(factors, shares, strict=True)])
        variances, axes = np.linalg.eigh(stacked.T @ stacked)
        features = stacked @ axes[:, variances > 1e-6 * variances[-1]][:, ::-1]
        return features * (self.n / np.sum(features**2)) ** 0.5
