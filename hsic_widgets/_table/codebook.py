"""The rule that maps each value of a tall table to one of 256 bins. It applies to any block of rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from .._types import Array
from .levels import Levels

BINS = 256
MISSING = BINS - 1
MAX_LEVELS = BINS - 2
EDGES = BINS - 2


def edges_of(sample: Array, count: int = EDGES) -> Array:
    """Choose bin edges for each row of `sample`, in its own dtype.

    The edges are evenly spaced in the cube root of the normal density, which minimises the squared error of
    the normal scores. A value that takes two edges is a tie, and gets a bin to itself.
    """
    ordered = np.sort(np.where(np.isfinite(sample), sample, np.inf), axis=1)
    observed = np.count_nonzero(ordered < np.inf, axis=1)
    shares = ndtr(np.sqrt(3) * ndtri(np.arange(1, count + 1) / (count + 1)))
    edges = np.take_along_axis(
        ordered, (shares * observed[:, None]).astype(np.intp).clip(0, sample.shape[1] - 1), 1
    )
    edges[observed == 0] = 0
    repeated = np.zeros(edges.shape, dtype=bool)
    repeated[:, 1:] = edges[:, 1:] == edges[:, :-1]
    with np.errstate(over="ignore", under="ignore"):
        return np.where(repeated, np.nextafter(edges, np.inf), edges)


def sealed(edges: Array) -> Array:
    """Add the last edge, which no finite value reaches, so that bin 255 is free for missing values."""
    return np.pad(edges, ((0, 0), (0, 1)), constant_values=np.inf)


@dataclass(frozen=True, eq=False)
class Codebook:
    """Bin edges (columns x 255), and the levels of the categorical columns."""

    edges: Array
    categories: dict[int, Levels]
    with_moments: bool

    def encode(self, block: Array, codes: Array) -> Array:
        """Fill `codes` (columns x rows), and return summaries that add over blocks of rows.

        They are the bins' counts and, if `with_moments`, their sums and sums of squares about `middle`.
        """
        from .loops import quantise

        counts = np.zeros((block.shape[1], BINS), dtype=np.int64)
        quantise(block.astype(self.edges.dtype, copy=False), self.edges, codes, counts)
        for column, levels in self.categories.items():
            codes[column] = np.nan_to_num(levels.number(block[:, column]), nan=MISSING)
            counts[column] = np.bincount(codes[column], minlength=BINS)
        if not self.with_moments:
            return counts[None]
        offsets = np.nan_to_num(block.T - self.middle[:, None], posinf=0, neginf=0)
        cells = (codes + BINS * np.arange(len(codes))[:, None]).ravel()
        sums = [np.bincount(cells, (offsets**power).ravel(), counts.size) for power in (1, 2)]
        return np.stack([counts, *(total.reshape(counts.shape) for total in sums)])

    @property
    def middle(self) -> Array:
        return self.edges[:, EDGES // 2].astype(np.float64)

    def exact_bins(self, columns: Array) -> Array:
        """Mark the bins that can hold only one value."""
        edges = self.edges[columns]
        with np.errstate(over="ignore", under="ignore"):
            return np.pad(np.nextafter(edges[:, :-1], np.inf) >= edges[:, 1:], ((0, 0), (1, 1)))
