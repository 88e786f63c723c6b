"""The seam for a table that stays on a cluster's workers."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from .._table.sources import Source
from .._types import Array
from .codebook import Codebook, Summary


@runtime_checkable
class RemoteSource(Protocol):
    """What a `Source` also does when its rows lie elsewhere."""

    def tallies(self, columns: Sequence[int]) -> list[pd.Series]:
        """Count the values of several columns in one pass."""

    def over_rows(self, function: Callable[[Array, int], Any], columns: Array, stage: str) -> list[Any]:
        """Apply `function(block, first_row)` to some columns of each block of rows."""

    def beside(self, other: Source) -> Source:
        """Return another source's rows, cut into this one's blocks."""

    def encode(self, book: Codebook) -> tuple[Any, Summary, list[bytes]]:
        """Quantise each block where it lies. Return the codes, their summary and their digests."""


def beside(data: Source, other: Source) -> Source:
    """Return `other` where `data` lies, so that their rows can be paired."""
    return data.beside(other) if isinstance(data, RemoteSource) else other
