"""HSIC values of an exactly coded table: <K_k, K_l> = ||F_k' P F_l||^2, with no n x n matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._codes.ranked import Ranked
from .._kernels import Kernel
from .._types import Array
from .cache import Cache
from .centring import Centring, Indicators, squared_norms, sums_by_level
from .factors import MANY, Factors, Stack
from .gram import Device, Gram


class _Functions(NamedTuple):
    """A column's projected and weighted factor as rows, over `size`, so that float32 can hold it."""

    double: Array
    single: Array
    size: float


class ExactGram(Gram):
    """A probe is projected, so the features' factors need not be. They are centred only for their sizes."""

    def __init__(
        self, coded: Ranked, kernel: Kernel, centring: Centring, cache: Cache, device: Device
    ) -> None:
        super().__init__(("exact", coded.key, kernel, str(device)), centring, cache)
        self._coded, self._kernel, self._device = coded, kernel, device
        self._factors = Factors(coded, kernel, cache)
        self._rounding = 2e-6 * max(1.0, coded.n / 4096) ** 0.5  # Of a float32 sum over the rows.

    def _factor(self, column: int) -> Array:
        (stack,) = self._factors.stacks(np.array([column]))
        return np.ascontiguousarray(stack.gathered()[0].T, dtype=np.float64)

    def _indicators(self, column: int) -> Indicators:
        codes, balanced = self._coded.codes[column], self._kernel.balanced
        return self._cache.get(
            (self._coded.key, self._centring.key, balanced, column),
            lambda: self._centring.indicators(codes, balanced),
        )

    def diagonal(self, column: int) -> Array:
        return np.square(self._centring.centred(self._factor(column))).sum(axis=0)

    def _probe(self, column: int) -> _Functions | Indicators:
        if self._factors.kind(np.array([column]))[0] == MANY:
            return self._indicators(column)
        functions = self._centring.project(self._factor(column))
        if self._centring.weights is not None:
            functions *= self._centring.weights
        size = float(np.abs(functions).max()) or 1.0
        functions /= size
        return _Functions(functions, functions.astype(np.float32), size)

    def _blocks(self, features: Array) -> list[Array]:
        return self._factors.blocks(features)

    def _multiply(self, block: Array, probes: Sequence[_Functions | Indicators], sized: bool) -> list[Array]:
        kind, centring = self._factors.kind(block)[0], self._centring
        if kind == MANY:
            return list(np.array([self._of_category(column, probes, sized) for column in block.tolist()]).T)
        dense = [probe for probe in probes if isinstance(probe, _Functions)]
        sparse = [probe for probe in probes if isinstance(probe, Indicators)]
        alike = self._factors.untied(block) & centring.plain if sized else None
        measured = alike is not None and not alike.all()
        products, moments = [], []
        for stack in (
            self._factors.stacks(block, whole=self._device is not None) if probes or measured else ()
        ):
            factors = stack.gathered() if self._device is None or sparse or measured else None
            rows = [squared_norms(cross) for cross in self._crosses(stack, factors, dense)]
            if factors is not None and (sparse or measured):
                factors = self._centred(factors)
                loadings = centring.loadings(factors)
                rows += [
                    squared_norms(one.left_of(sums_by_level(one.factor, factors), loadings)) for one in sparse
                ]
                if measured:
                    by_unit = centring.by_unit and sums_by_level(centring.by_unit.factor, factors)
                    # With a copy, NumPy calls the general product, which is twice as quick at these shapes.
                    moments.append(centring.moments(factors.mT @ factors.copy("K"), loadings, by_unit))
            products.append(rows)
        found = [np.concatenate(parts, dtype=np.float64) for parts in zip(*products, strict=True)]
        of_dense, of_sparse = iter(found), iter(found[len(dense) :])
        values = [
            next(of_dense) * one.size**2 if isinstance(one, _Functions) else next(of_sparse) for one in probes
        ]
        return values if alike is None else values + self._sizes(block, moments, alike)

    def _crosses(self, stack: Stack, factors: Array | None, probes: list[_Functions]) -> list[Array]:
        functions = [probe.single if stack.table.dtype == np.float32 else probe.double for probe in probes]
        if self._device is None:
            return [one @ factors for one in functions]
        from .device import gathered_products

        return gathered_products(*stack, functions, self._device)

    def _centred(self, factors: Array) -> Array:
        """Centre and weight a stack of factors in place."""
        centring = self._centring
        factors -= (centring.each / centring.n).astype(factors.dtype)[None] @ factors
        if centring.weights is not None:
            factors *= centring.roots.astype(factors.dtype)[:, None]
        return factors

    def _sizes(self, block: Array, parts: list[Array], alike: Array) -> list[Array]:
        """`alike` marks the columns that share their moments, which then need no pass over the rows."""
        moments = (
            np.concatenate(parts, dtype=np.float64) if parts else self._factors.untied_moments()[None, None]
        )
        if parts and alike.any():
            moments[alike] = self._factors.untied_moments()
        left_out = self._factors.left_out(block, np.trace(moments[:, 0], axis1=1, axis2=2))
        return list(np.broadcast_arrays(*self._centring.sizes(moments, left_out, self._rounding)))

    def _of_category(
        self, column: int, probes: Sequence[_Functions | Indicators], sized: bool
    ) -> list[float]:
        own, centring = self._indicators(column), self._centring
        values = [
            own.inner(one)
            if isinstance(one, Indicators)
            else np.square((one.double / centring.roots) @ own.factor).sum() * one.size**2
            for one in probes
        ]
        if not sized:
            return values
        norm = unadjusted = own.inner(own) ** 0.5
        if centring.adjustment:
            centred = own._replace(loadings=(centring.roots / centring.n**0.5)[None] @ own.factor)
            unadjusted = centred.inner(centred) ** 0.5
        within_units = own.inner(centring.by_unit) if centring.by_unit else own.trace
        return [*values, norm, own.trace, within_units, self._rounding * unadjusted, unadjusted]
