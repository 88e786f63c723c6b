"""HSIC values from low-rank moments: <Kbar_k, Kbar_l> = ||F_k' P F_l||^2, with no n x n matrix."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._types import Array
from .._work import spread, track
from .cache import Cache
from .moments import Moments

COLLINEAR = 1e-5


class Adjustment:
    """An orthonormal basis B of the covariates' centred functions, so that P = H - B B'."""

    def __init__(self, moments: Moments, columns: int, cache: Cache) -> None:
        self.key = moments.key
        self._moments, self._columns = moments, range(columns)
        self.whitener = cache.get((self.key, "whitener"), self._whiten)
        self.size = len(self.whitener)

    @cached_property
    def probes(self) -> list[Any]:
        return [self._moments.probe(column) for column in self._columns]

    def _whiten(self) -> Array:
        crosses = [
            np.concatenate(self._moments.cross(np.array([j]), self.probes), axis=1)[0] for j in self._columns
        ]
        gram = np.concatenate(crosses, axis=1).astype(np.float64)
        size = np.sqrt(np.maximum(np.diag(gram), 0))
        scale = (size > 1e-6) / np.maximum(size, 1e-6)
        variances, axes = np.linalg.eigh(gram * np.outer(scale, scale))
        kept = variances > COLLINEAR
        return (axes[:, kept] / np.sqrt(variances[kept])).T * scale

    def loadings(self, crosses: Sequence[Array]) -> Array:
        """Turn a block's moments with `probes` into B'F."""
        return self.whitener @ np.concatenate(crosses, axis=1)

    def rows(self) -> Array:
        """Return B', for an exactly coded table."""
        return self.whitener @ np.concatenate(self.probes)


def squared_norms(stack: Array) -> Array:
    flat = stack.reshape(len(stack), -1)
    return np.vecdot(flat, flat)


class FactoredGram:
    """The centred Gram matrices of one table's columns under one kernel."""

    def __init__(self, moments: Moments, adjustment: Adjustment | None, cache: Cache) -> None:
        self.key: Hashable = (moments.key, adjustment and adjustment.key)
        self.rounding = moments.rounding
        self._moments, self._adjustment, self._cache = moments, adjustment, cache

    def _by_block(self, work: Callable[[Array], Array], features: Array, stage: str) -> Array:
        places = self._moments.blocks(features)
        blocks = [features[place] for place in places]
        parts = (
            spread(work, blocks, stage)
            if self._moments.threaded
            else list(map(work, track(blocks, stage, len(blocks))))
        )
        values = np.empty((len(features), parts[0].shape[1]))
        values[np.concatenate(places)] = np.concatenate(parts)
        return values

    def _loadings(self, block: Array) -> Array:
        assert self._adjustment
        return self._adjustment.loadings(self._moments.cross(block, self._adjustment.probes))

    def _own(self, block: Array) -> tuple[Array, Array, Array]:
        moments, left = self._moments.own(block)
        moments = moments.astype(np.float64, copy=False)
        before = np.sqrt(squared_norms(moments))
        if self._adjustment:
            loadings = self._loadings(block)
            moments = moments - loadings.mT @ loadings
        return moments, left, before

    def sizes(self, features: Array) -> Array:
        """Return each feature's norm, trace, error (in norm) and norm before covariates, as four rows."""

        def work(block: Array) -> Array:
            moments, left, before = self._own(block)
            norm = np.sqrt(squared_norms(moments)) if self._adjustment else before
            return np.stack(
                [norm, np.trace(moments, axis1=1, axis2=2), left + self.rounding * before, before], 1
            )

        return self._cache.rows(
            [(self.key, "sizes")], features, lambda _, ids: [self._by_block(work, ids, "Kernels")]
        )[0].T

    def against(self, other: Any, columns: Sequence[int], features: Array) -> Array:
        """Return <Kbar_k, other's Kbar_l> for each l in `columns` (rows) and k in `features`."""

        def compute(places: list[int], ids: Array) -> Array:
            probes = [other._moments.probe(columns[place]) for place in places]
            if self._adjustment:
                shares = [other._loadings(np.array([columns[place]]))[0].T for place in places]
                probes += self._adjustment.probes

            def work(block: Array) -> Array:
                crosses = self._moments.cross(block, probes)
                if self._adjustment:
                    loadings = self._adjustment.loadings(crosses[len(places) :])
                    crosses = [
                        cross - share @ loadings for cross, share in zip(crosses, shares, strict=False)
                    ]
                return np.stack([squared_norms(cross) for cross in crosses], axis=1)

            return self._by_block(work, ids, "HSIC values").T

        return self._cache.rows([(self.key, other.key, column) for column in columns], features, compute)

    def profile(self, column: int) -> tuple[Array, Array, Array]:
        """Return a column's eigenvalues, its diagonal, and how many rows take each diagonal entry."""
        return np.linalg.eigvalsh(self._own(np.array([column]))[0][0]), *self._moments.energies(column)

    def factor(self, column: int) -> Array:
        """Return a column's centred and adjusted factor, transposed, for an exactly coded table."""
        factor = self._moments.probe(column).astype(np.float64)
        if self._adjustment:
            basis = self._adjustment.rows()
            factor -= factor @ basis.T @ basis
        return factor
