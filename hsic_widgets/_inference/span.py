"""The span of some functions in a contrast, kept orthonormal as functions join and leave."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._types import Array, Functions
from .whitening import Contrast

COLLINEAR = 1e-4
"""A function that adds less of its variance than this adds only float32's rounding."""


def whitener(functions: Functions, sizes: Array, least: float = COLLINEAR) -> Array:
    """Return the matrix that makes functions orthonormal, less those that add under `least` of `sizes`."""
    exact, scales = functions.astype(np.float64), 1 / np.sqrt(np.maximum(sizes, 1e-30), dtype=np.float64)
    gram = exact @ exact.T * np.outer(scales, scales)
    if not (gram.diagonal() > least).any():
        return np.zeros((0, len(functions)), dtype=np.float32)
    factor, pivots, rank, _ = lapack.dpstrf(gram, least, lower=True)
    matrix, used = np.zeros((rank, len(functions)), dtype=np.float32), pivots[:rank] - 1
    matrix[:, used] = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0]) * scales[used]
    return matrix


def unit(functions: Functions, least: Array | float = 0.0) -> Functions:
    """Scale functions to norm 1, with zero for those whose squared norm is not above `least`."""
    squares = np.vecdot(functions, functions)
    return functions * ((squares > np.maximum(least, 1e-20)) / np.sqrt(np.maximum(squares, 1e-20)))[..., None]


def times(functions: Functions, others: Functions) -> Array:
    """Return the products of any stack of functions with `others`, in one call.

    BLAS is up to three times as quick with the taller side first.
    """
    flat = functions.reshape(math.prod(functions.shape[:-1]), functions.shape[-1])
    products = flat @ others.T if len(flat) >= len(others) else (others @ flat.T).T
    return products.reshape(*functions.shape[:-1], len(others))


def sizes_of(functions: Functions, mapped: Functions) -> Array:
    """Return mapped functions' squared norms, raised so that what a contrast cancels counts as collinear."""
    return np.vecdot(mapped, mapped) + (0 if mapped is functions else 1e-5 * np.vecdot(functions, functions))


class Span(NamedTuple):
    """The projection is the sum of `signs` times each of the `axes` squared.

    An axis that has left is listed again with the sign -1, which spares rotating all the others. `sources`
    are the functions of the table's rows that the contrast maps to the axes.
    """

    contrast: Contrast
    axes: Functions
    sources: Functions
    signs: Array

    @classmethod
    def of(cls, contrast: Contrast, functions: Functions) -> "Span":
        return cls(contrast, contrast(functions[:1])[:0], functions[:0], np.empty(0, np.float32)).plus(
            functions
        )

    @property
    def freedom(self) -> float:
        return self.contrast.freedom - float(self.signs.sum())

    @property
    def nbytes(self) -> int:
        return self.axes.nbytes + (0 if self.sources is self.axes else self.sources.nbytes)

    def loadings(self, mapped: Functions) -> Array:
        return times(mapped, self.axes) * self.signs

    def outside(self, mapped: Functions) -> Functions:
        loadings = self.loadings(mapped).reshape(math.prod(mapped.shape[:-1]), len(self.axes))
        fitted = (loadings @ self.axes).reshape(mapped.shape)
        return np.subtract(mapped, fitted, out=fitted)

    def _with(self, axes: Functions, sources: Functions, sign: int) -> "Span":
        stacked = np.vstack([self.axes, axes])
        sources = stacked if self.contrast.is_identity else np.vstack([self.sources, sources])
        signs = np.append(self.signs, np.full(len(axes), sign, np.float32))
        return Span(self.contrast, stacked, sources, signs)

    def plus(self, functions: Functions) -> "Span":
        """Add functions by a block step of Gram and Schmidt's process, repeated against rounding."""
        mapped = self.contrast(functions)
        loadings = self.loadings(mapped)
        rest = mapped - loadings @ self.axes
        matrix = whitener(rest, sizes_of(functions, mapped))
        axes = self.outside(matrix @ rest)
        sources = axes if self.contrast.is_identity else matrix @ (functions - loadings @ self.sources)
        return self._with(axes, sources, 1)

    def minus(self, directions: Array) -> "Span":
        """Remove orthonormal directions, given by their coordinates on the axes."""
        axes = directions @ self.axes
        return self._with(axes, axes if self.contrast.is_identity else directions @ self.sources, -1)
