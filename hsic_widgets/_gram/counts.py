"""Moments of a quantised table, from two-way counts."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._codes.binned import Binned
from .._kernels import Kernel, factorise, indicators
from .._types import Array
from .bands import LAST_BAND, band_basis, band_of
from .cache import Cache
from .moments import grouped
from .sums import BinSums, Probe

RUN = 16
"""Gaussian factors of their own are made for fixed runs of this many neighbouring columns."""


class CountMoments:
    """Rank-scaled Gaussian columns use their band's functions, whose moments are cached free of gamma.

    A new gamma in the band is then a small product that does not depend on the number of rows. Categories
    have no gamma. Any other column has a factor of its own, and is counted again for each gamma.
    """

    def __init__(self, coded: Binned, kernel: Kernel, cache: Cache, device: Any, double: bool) -> None:
        self.key: Hashable = ("counts", coded.key, kernel, str(device), double)
        self.n = coded.n
        self.rounding = 1e-5
        self._sums = BinSums(coded.codes, coded.n, device)
        self.threaded = not self._sums.remote
        self._coded, self._kernel, self._cache = coded, kernel, cache
        self._dtype = np.float64 if double else np.float32
        self._base = (coded.key, str(device), double)
        self._run = RUN if kernel.name == "gaussian" else 1
        self._banded = coded.scale == "rank" and kernel.name == "gaussian" and kernel.gamma <= LAST_BAND
        if self._banded:
            self._top = top = band_of(kernel.gamma)
            self._band = cache.get(("band", top, self.n), lambda: band_basis(top, self.n))
            self._mix, self._missed = cache.get(
                ("mix", kernel.gamma, self.n), lambda: self._band.mix(kernel.gamma)
            )

    def _kind(self, column: int) -> tuple[Hashable, Array | None]:
        """Return a key for the column's functions, and the matrix that turns them into its factor."""
        if self._coded.levels[column]:
            return (self._base, "levels", self._kernel.balanced), None
        return ((self._base, self._top), self._mix) if self._banded else (self.key, None)

    def _tables(self, block: Array) -> Array:
        """Return centred functions: features x bins x functions."""
        coded = self._coded
        if coded.levels[block[0]]:
            return indicators(coded.counts[block[0]], self._kernel.balanced)[None].astype(self._dtype)
        if not self._banded:
            return self._factors(block)[0]
        tables = self._band(coded.centres[block])
        tables -= (coded.counts[block] / self.n).astype(np.float32)[:, None] @ tables
        return tables

    def _factors(self, block: Array) -> tuple[Array, Array]:
        """Return centred factors of their own for columns of one run, and the trace that each leaves out."""
        start = int(block[0]) // self._run * self._run

        def build() -> tuple[Array, Array]:
            run = slice(start, start + self._run)
            points, weights = (
                part[run].astype(np.float64) for part in (self._coded.centres, self._coded.counts)
            )
            tables, left = factorise(self._kernel, points, weights)
            return tables.astype(self._dtype, copy=False), left

        # A Laplace factor is as large as a two-way count, and quick to make again.
        large = self._kernel.name == "laplace"
        tables, left = build() if large else self._cache.get((self.key, "factors", start), build)
        return tables[block - start], left[block - start]

    def blocks(self, features: Array) -> list[Array]:
        ordered = 0 if self._banded else features // self._run
        groups = np.where(self._coded.levels[features] > 0, -1, ordered)
        places = grouped(groups, lambda group: 1 if group < 0 else self._sums.block_size)
        self._sums.expect(features[np.concatenate(places)])
        return places

    def probe(self, column: int) -> Probe:
        key, mix = self._kind(column)
        table = self._cache.get((key, "probe", column), lambda: self._tables(np.array([column]))[0])
        return Probe((key, column), self._coded.codes[column], table, mix)

    def own(self, block: Array) -> tuple[Array, Array]:
        coded = self._coded
        if coded.levels[block[0]]:
            return _scatter(self._tables(block), coded.counts[block]), np.zeros(1)
        counts = coded.counts[block]
        if self._banded:
            (moments,) = self._cache.grid(
                [(self._kind(block[0])[0], "own")],
                block,
                lambda _, part: [_scatter(self._tables(part), coded.counts[part])],
            )
            moments = self._mix.T @ moments @ self._mix
            # Where nearly all rows are alike, so few pairs differ that the band's error shrinks too.
            left = self._missed * np.minimum(self.n, 4.0 * (self.n - counts.max(axis=1)))
            width = 1 + 2 * self._kernel.gamma
            near = np.exp(np.square(coded.centres[block]) * (-self._kernel.gamma / width)) / width**0.5
        else:
            tables, left = self._factors(block)
            moments = _scatter(tables, counts)
            near = 1 - (np.vecdot(tables, tables) + np.trace(moments, axis1=1, axis2=2)[:, None] / self.n) / 2
        return moments, left + self.n * self._blurring(block, moments, near)

    def _blurring(self, block: Array, moments: Array, near: Array) -> Array:
        """Estimate, for each row, how far moving values to their bin's centre shifts an HSIC value.

        The kernel loses the part that varies inside a bin. That shifts values as far as the bin lies among
        other rows: `near` is its mean kernel with them. The other column also sees the lost part as noise.
        The constants come from comparisons with the exact route, which the tests repeat.
        """
        name, gamma = self._kernel.name, self._kernel.gamma
        shares = self._coded.counts[block].astype(np.float32) / np.float32(self.n)
        variances, flat = self._coded.variances[block], moments.reshape(len(block), -1)
        norms = np.maximum(np.sqrt(np.vecdot(flat, flat))[:, None] / self.n, 1e-30)
        lost = shifts = variances
        with np.errstate(over="ignore"):
            if name in ("gaussian", "laplace"):
                kink = np.minimum(gamma * np.sqrt(variances), 1) if name == "laplace" else None
                lost = np.minimum(2 * gamma * variances, 1 if kink is None else kink)
                shifts = lost * np.fmin(np.fmax(near, shares) / (2 * norms), 1.25)
                if kink is not None:  # Only the pairs of rows in one bin feel it.
                    shifts += kink / 4 * np.minimum(shares / norms, 1)
        return np.vecdot(shifts, shares) + np.sqrt(np.vecdot(lost, shares) * norms[:, 0] / self.n)

    def cross(self, block: Array, probes: Sequence[Probe]) -> list[Array]:
        key, mix = self._kind(block[0])

        def compute(places: Sequence[int], part: Array) -> list[Array]:
            tables = self._tables(part)
            return [sums.mT @ tables for sums in self._sums(part, [probes[place] for place in places])]

        if key == self.key and self._kernel.name == "laplace":
            stacks = compute(range(len(probes)), block)
        else:
            stacks = self._cache.grid([(key, probe.key) for probe in probes], block, compute)
        stacks = stacks if mix is None else [stack @ mix for stack in stacks]
        return [
            stack if probe.mix is None else probe.mix.T @ stack
            for probe, stack in zip(probes, stacks, strict=True)
        ]

    def energies(self, column: int) -> tuple[Array, Array]:
        _, _, table, mix = self.probe(column)
        factor = table if mix is None else table @ mix
        return np.square(factor, dtype=np.float64).sum(axis=1), self._coded.counts[column].astype(np.int64)


def _scatter(tables: Array, counts: Array) -> Array:
    return (tables * counts[:, :, None].astype(tables.dtype)).mT @ tables
