"""Moments of a quantised table, from two-way counts."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._table.binned import Binned
from .._types import Array
from .basis import band_basis, band_of, fine_rows
from .cache import Cache
from .kernels import Kernel, factorise, indicators
from .moments import grouped
from .sums import Probe, bin_sums, on_cluster

TASK_CELLS = 2**24


class CountMoments:
    """Rank-scaled Gaussian columns use their band's functions, whose moments are cached free of gamma.

    A new gamma in the band is then a small product that does not depend on the number of rows. Categories
    have no gamma. Any other column has a factor of its own, and is counted again for each gamma.
    """

    def __init__(self, coded: Binned, kernel: Kernel, cache: Cache, device: Any, double: bool) -> None:
        self.key: Hashable = ("counts", coded.key, kernel, str(device), double)
        self.n = coded.n
        self.rounding = 1e-5
        self.threaded = not on_cluster(coded.codes)
        self._coded, self._kernel, self._cache, self._device = coded, kernel, cache, device
        self._dtype = np.float64 if double else np.float32
        self._banded = coded.scale == "rank" and kernel.name == "gaussian"
        if self._banded:
            top = band_of(kernel.gamma)
            self._band = cache.get(("band", top, self.n), lambda: band_basis(top, self.n))
            self._mix, self._missed = cache.get(
                ("mix", kernel.gamma, self.n), lambda: self._band.mix(kernel.gamma)
            )

    def _kind(self, column: int) -> tuple[Hashable, Array | None]:
        """Return a key for the column's functions, and the matrix that turns them into its factor."""
        start = (self._coded.key, str(self._device), self._dtype)
        if self._coded.levels[column]:
            return (*start, "levels", self._kernel.balanced), None
        return ((*start, band_of(self._kernel.gamma)), self._mix) if self._banded else (self.key, None)

    def _tables(self, block: Array) -> tuple[Array, Array]:
        """Return centred functions (features x bins x functions), and the trace that they leave out."""
        coded, counts = self._coded, self._coded.counts[block]
        if coded.levels[block[0]]:
            return indicators(counts[0], self._kernel.balanced)[None].astype(self._dtype), np.zeros(1)
        if self._banded:
            tables = self._band.fine.take(fine_rows(coded.centres(block)[0], self.n), axis=0)
            tables -= (counts / self.n).astype(np.float32)[:, None] @ tables
            return tables, np.zeros(len(block))

        def build() -> tuple[Array, Array]:
            tables, left = factorise(self._kernel, coded.centres(block)[0], counts.astype(np.float64))
            return tables.astype(self._dtype), left

        return self._cache.get((self.key, "factor", int(block[0])), build)

    def blocks(self, features: Array) -> list[Array]:
        alone = (self._coded.levels[features] > 0) | (not self._banded)
        size = min(64, max(4, TASK_CELLS // self.n)) if self.threaded else 512
        return grouped(alone.astype(np.int8), lambda group: 1 if group else size)

    def probe(self, column: int) -> Probe:
        key, mix = self._kind(column)
        table = self._cache.get((key, "probe", column), lambda: self._tables(np.array([column]))[0][0])
        return Probe((key, column), self._coded.codes[column], table, mix)

    def own(self, block: Array) -> tuple[Array, Array]:
        key, mix = self._kind(block[0])

        def compute(_: list[int], part: Array) -> list[Array]:
            tables, left = self._tables(part)
            moments = (tables * self._coded.counts[part, :, None].astype(tables.dtype)).mT @ tables
            # A last row carries the trace left out, then the variance inside the bins.
            moments = np.pad(moments, ((0, 0), (0, 2), (0, 0)))
            moments[:, -2, 0] = left
            moments[:, -1, 0] = 0 if self._coded.levels[part[0]] else self._coded.centres(part)[1]
            return [moments]

        (stack,) = self._cache.grid([(key, "own")], block, compute)
        moments, left, blur = stack[:, :-2], stack[:, -2, 0], stack[:, -1, 0]
        if mix is not None:
            moments, left = mix.T @ moments @ mix, self.n * self._missed
        return moments, left + self.n * self._blurring(blur, np.trace(moments, axis1=1, axis2=2) / self.n)

    def _blurring(self, variance: Array, diagonal: Array) -> Array:
        """Estimate, for each row, how far moving values to their bin's centre shifts an HSIC value.

        The kernel loses the part that varies inside a bin, and the other column sees that part as noise.
        """
        gamma = self._kernel.gamma
        lost = {"gaussian": 2 * gamma * variance, "laplace": gamma * (1 + gamma) * variance}.get(
            self._kernel.name, variance
        )
        noise = gamma * np.sqrt(variance) if self._kernel.name == "laplace" else lost
        return lost / 2 + np.sqrt(noise * np.maximum(diagonal, 0) / self.n)

    def cross(self, block: Array, probes: Sequence[Probe]) -> list[Array]:
        key, mix = self._kind(block[0])

        def compute(places: list[int], part: Array) -> list[Array]:
            tables = self._tables(part)[0]
            return [
                sums.mT @ tables
                for sums in bin_sums(self._coded.codes, part, [probes[i] for i in places], self._device)
            ]

        if (
            key == self.key and self._kernel.name == "laplace"
        ):  # As large as the counts, and good for one gamma.
            stacks = compute(list(range(len(probes))), block)
        else:
            stacks = self._cache.grid([(key, probe.key) for probe in probes], block, compute)
        stacks = stacks if mix is None else [stack @ mix for stack in stacks]
        return [
            stack if probe.mix is None else probe.mix.T @ stack
            for probe, stack in zip(probes, stacks, strict=True)
        ]

    def energies(self, column: int) -> tuple[Array, Array]:
        table, mix = self._tables(np.array([column]))[0][0], self._kind(column)[1]
        factor = table if mix is None else table @ mix
        return np.square(factor, dtype=np.float64).sum(axis=1), self._coded.counts[column]
