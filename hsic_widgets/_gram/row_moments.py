"""Moments of an exactly coded table: gather each feature's factor row by row, and multiply."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._codes.ranked import Ranked
from .._kernels import Kernel, factorise, indicators
from .._types import Array
from .basis import shared_basis
from .cache import Cache
from .moments import grouped

GATHER_BYTES = 2**20
TASK_BYTES = 2**22
OWN_CELLS = 2**14


class RowMoments:
    """Features fall in three kinds of group.

    Rank-scaled Gaussian columns with equally many observed values share one table of factor rows, indexed by
    code. Categories with equally many levels share the identity. Any other column has a factor of its own,
    made in fixed runs of neighbouring columns.
    """

    threaded = True

    def __init__(self, coded: Ranked, kernel: Kernel, cache: Cache, device: Any, double: bool) -> None:
        self.key: Hashable = ("rows", coded.key, kernel, str(device), double)
        self.n = coded.n
        self.rounding = 1e-10 if double and device is None else 2e-6 * max(1.0, coded.n / 4096) ** 0.5
        self._coded, self._kernel, self._cache, self._device = coded, kernel, cache, device
        self._dtype = np.float64 if double else np.float32
        self._shared = coded.scale == "rank" and kernel.name == "gaussian"
        self._run = max(1, OWN_CELLS // coded.n)
        self._recent: dict[Hashable, Any] = {}

    def _kept(self, name: Hashable, compute: Any) -> Any:
        """Hold a shared table for this solve, even when the cache's budget is zero."""
        if (value := self._recent.get(name)) is None:
            if len(self._recent) > 256:
                self._recent.clear()
            key = ("shared", self._kernel.gamma, self.n, self._dtype, name)
            self._recent[name] = value = self._cache.get(key, compute)
        return value

    def _table(self, observed: int) -> tuple[Array, Array, float]:
        """Return the factor rows for each code, the same with every component, and the diagonal left out."""

        def build() -> tuple[Array, Array, float]:
            gappy = observed < self.n
            basis = self._kept(("basis", gappy), lambda: shared_basis(self._kernel, self.n, gappy))
            scores = ndtri(np.arange(1, 2 * observed) / (2 * observed))
            rows, left = basis(np.append(scores, np.nan) if gappy else scores)
            return rows[:, : basis.rank].astype(self._dtype), rows.astype(self._dtype), float(left.max())

        return self._kept(("table", observed), build)

    def _own_factors(self, block: Array) -> tuple[Array, Array]:
        start = int(block[0]) // self._run * self._run

        def build() -> tuple[Array, Array]:
            columns = np.arange(start, min(start + self._run, len(self._coded.levels)))
            points = self._coded.scaled(columns)
            points[self._coded.levels[columns] > 0] = 0
            factors, left = factorise(self._kernel, points, np.ones(points.shape))
            return factors.astype(self._dtype, copy=False), left

        factors, left = self._cache.get((self.key, "factors", start), build)
        return (
            (factors, left)
            if len(block) == len(left) and np.all(np.diff(block) == 1)
            else (factors[block - start], left[block - start])
        )

    def _lookup(self, block: Array) -> tuple[Array, Array | None]:
        """Return a table and codes into it, or the factors themselves and None."""
        if levels := int(self._coded.levels[block[0]]):
            if self._kernel.balanced:
                return np.stack([self.probe(column).T for column in block]), None
            return np.eye(levels, dtype=self._dtype), self._coded.codes[block]
        if self._shared:
            return self._table(int(self._coded.observed[block[0]]))[0], self._coded.codes[block]
        return self._own_factors(block)[0], None

    def blocks(self, features: Array) -> list[Array]:
        levels = self._coded.levels[features]
        ordered = self._coded.observed[features] if self._shared else features // self._run
        groups = np.where(levels > 0, -levels, ordered)

        def size(group: int) -> int:
            if group < 0:
                return 1 if self._kernel.balanced else TASK_BYTES // (4 * self.n * max(16, -group))
            return TASK_BYTES // (self.n * self._table(group)[0][0].nbytes) if self._shared else self._run

        return grouped(groups, size)

    def probe(self, column: int) -> Array:
        """Return a column's centred factor, transposed."""
        codes = self._coded.codes[column]
        if self._coded.levels[column]:
            factor = indicators(np.bincount(codes), self._kernel.balanced)[codes]
        elif self._shared:
            factor = self._table(int(self._coded.observed[column]))[0].take(codes, axis=0)
            if self._coded.distinct[column] < self.n:
                factor = factor - factor.mean(axis=0, dtype=np.float64)
            else:
                factor -= self._plain()[2]
        else:
            factor = self._own_factors(np.array([column]))[0][0]
        return np.ascontiguousarray(factor.T, dtype=self._dtype)

    def _plain(self) -> tuple[Array, float, Array]:
        """Columns without ties differ only by a permutation, so one computation serves them all."""

        def build() -> tuple[Array, float, Array]:
            table, whole, floor = self._table(self.n)
            rank, rows = table.shape[1], whole[::2].astype(np.float64)
            mean = rows.mean(axis=0)
            rows -= mean
            left = float(np.sum(rows[:, rank:] ** 2)) + self.n * floor
            return rows[:, :rank].T @ rows[:, :rank], left, mean[:rank].astype(self._dtype)

        return self._kept("plain", build)

    def own(self, block: Array) -> tuple[Array, Array]:
        coded = self._coded
        if coded.levels[block[0]]:
            table, codes = self._lookup(block)
            return _scatter(table if codes is None else table[codes]), np.zeros(len(block))
        if not self._shared:
            factors, left = self._own_factors(block)
            return factors.mT @ factors, left
        table, whole, floor = self._table(int(coded.observed[block[0]]))
        rank, tied = table.shape[1], coded.distinct[block] < self.n
        moments, left = np.empty((len(block), rank, rank)), np.empty(len(block))
        if not tied.all():
            moments[:], left[:], _ = self._plain()
        places = np.flatnonzero(tied)
        for start in range(0, len(places), step := max(1, GATHER_BYTES // (self.n * whole[0].nbytes))):
            part = places[start : start + step]
            scatter = _scatter(whole.take(coded.codes[block[part]], axis=0))
            moments[part] = scatter[:, :rank, :rank]
            left[part] = np.trace(scatter[:, rank:, rank:], axis1=1, axis2=2) + self.n * floor
        return moments, left

    def cross(self, block: Array, probes: Sequence[Array]) -> list[Array]:
        table, codes = self._lookup(block)
        if self._device is not None:
            from .device import gathered_products

            return gathered_products(table, codes, probes, self._device)
        if codes is None:
            return [probe @ table for probe in probes]
        stacks = [
            np.empty((len(block), len(probe), table.shape[1]), np.result_type(probe, table))
            for probe in probes
        ]
        step = max(1, GATHER_BYTES // (self.n * table[0].nbytes))
        for start in range(0, len(block), step):
            factors = table.take(codes[start : start + step], axis=0)
            for probe, stack in zip(probes, stacks, strict=True):
                np.matmul(probe, factors, out=stack[start : start + step])
        return stacks

    def energies(self, column: int) -> tuple[Array, Array]:
        return np.square(self.probe(column), dtype=np.float64).sum(axis=0), np.ones(self.n)


def _scatter(factors: Array) -> Array:
    """Return F'F for a stack of factors, each centred first. It overwrites them."""
    n = factors.shape[1]
    factors -= np.full((1, n), 1 / n, dtype=factors.dtype) @ factors
    return factors.mT @ factors
