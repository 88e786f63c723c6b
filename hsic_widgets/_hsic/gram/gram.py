"""What the objective asks of a route: the sizes of centred Gram matrices, and their inner products.

A pair's value comes from products whose shapes depend on that pair alone. So it is the same to the last bit
whatever else is computed with it, and the cache and the thread count cannot change an answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from ..._core.cache import Cache
from ..._core.types import Array
from ..._core.work import on_one_thread, spans, spread
from .centring import Centring

if TYPE_CHECKING:
    import jax

Operand = TypeVar("Operand")
Device: TypeAlias = "jax.Device | None"
"""Where JAX does the heavy products. None means NumPy."""
THREADED_CELLS = 2**18
"""Fewer cells take about three milliseconds, in tasks so short that threads only wait for each other."""


def require_jax(option: str, instead: str) -> None:
    if find_spec("jax") is None:
        raise ValueError(
            f"{option} needs JAX, which is not installed. Run: pip install jax. Or use {instead}."
        )


class Sizes(NamedTuple):
    """Measures of centred Gram matrices, with an entry for each column."""

    norm: Array
    trace: Array
    within_clusters: Array
    """The sum over pairs of rows in one cluster, the diagonal included."""
    error: Array
    """A bound on the norm of what the route gets wrong."""
    unadjusted: Array
    """The norm before covariates are removed."""


class Gram(ABC, Generic[Operand]):
    """The centred Gram matrices of one table's columns under one kernel.

    An *operand* is one column, prepared so that a block of others can be multiplied with it.
    """

    def __init__(self, key: Hashable, centring: Centring, cache: Cache) -> None:
        self.key: Hashable = (key, centring.key)
        self._centring, self._cache = centring, cache

    @abstractmethod
    def diagonal(self, column: int) -> Array:
        """Return the diagonal of an ordered column's Gram matrix, centred but not adjusted or weighted."""

    @abstractmethod
    def _operand(self, column: int) -> Operand: ...

    @abstractmethod
    def _blocks(self, features: Array) -> list[Array]:
        """Cut features into blocks that are computed alike. Return places in `features`."""

    @abstractmethod
    def _multiply(self, block: Array, operands: Sequence[Operand], sized: bool) -> list[Array]:
        """Return a block's inner products with each operand and then, if `sized`, the fields of `Sizes`."""

    def _map(self, work: Callable[[Array], Array], blocks: list[Array], stage: str) -> list[Array]:
        return spread(work, blocks, stage)

    def _sweep(self, other: Self, columns: Sequence[int], features: Array, sized: bool) -> Array:
        operands, places = [other._operand(column) for column in columns], self._blocks(features)
        with on_one_thread(len(features) * self._centring.n * max(1, len(columns)) < THREADED_CELLS):
            parts = self._map(
                lambda block: np.array(self._multiply(block, operands, sized), dtype=np.float64),
                [features[place] for place in places],
                "HSIC values" if columns else "Kernels",
            )
        values = np.empty((len(parts[0]), len(features)))
        values[:, np.concatenate(places)] = np.concatenate(parts, axis=1)
        return values

    def products(self, other: Self, columns: Sequence[int], features: Array, sized: bool = False) -> Array:
        """Return <K_k, other's K_l> for each l in `columns` (rows) and k in `features`.

        If `sized`, the fields of the features' `Sizes` follow as more rows. One pass gives both.
        """
        keys: list[Hashable] = [(self.key, other.key, column) for column in columns]
        keys += [(self.key, name) for name in Sizes._fields] * sized

        def compute(places: list[int], lacking: Array) -> Array:
            wanted = [columns[place] for place in places if place < len(columns)]
            values = self._sweep(other, wanted, lacking, len(wanted) < len(places))
            fields = [place - len(columns) + len(wanted) for place in places[len(wanted) :]]
            return values[[*range(len(wanted)), *fields]]

        return self._cache.rows(keys, features, compute)

    def sizes(self, features: Array) -> Sizes:
        return Sizes(*self.products(self, [], features, sized=True))


def grouped(kinds: Array, size: Callable[[int], int]) -> list[Array]:
    """Return the places of each kind's members, in runs of at most `size(kind)`."""
    order = np.argsort(kinds, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1)
    return [run[part] for run in runs for part in spans(len(run), size(int(kinds[run[0]])))]
