"""What the Gram layer asks of an encoding: cross-moments of centred factors, a block of features at a time.

A pair's moments come from products whose shapes depend on that pair alone. So they are the same to the last
bit whatever else is in the block, and the cache and the thread count cannot change an answer.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

import numpy as np

from .._types import Array
from .._work import spans


class Moments(Protocol):
    key: Hashable
    n: int
    rounding: float
    threaded: bool

    def blocks(self, features: Array) -> list[Array]:
        """Cut features into blocks whose factors have one shape. Return places in `features`."""

    def own(self, block: Array) -> tuple[Array, Array]:
        """Return F'F for each feature, and a bound on the norm of what its factor leaves out."""

    def probe(self, column: int) -> Any:
        """Prepare one column for `cross`, which may belong to other moments over the same rows."""

    def cross(self, block: Array, probes: Sequence[Any]) -> list[Array]:
        """Return, for each probe G, the stack of G'F over the block's features."""

    def energies(self, column: int) -> tuple[Array, Array]:
        """Return the diagonal of a column's centred Gram matrix, and how many rows take each entry."""


def grouped(groups: Array, size: Callable[[int], int]) -> list[Array]:
    """Return the places of each group's members, in runs of at most `size(group)`."""
    order = np.argsort(groups, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return [run[part] for run in runs for part in spans(len(run), size(int(groups[run[0]])))]
