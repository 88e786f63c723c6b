"""The span of some functions in a transform, kept orthonormal as functions join and leave."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._core.types import Array, Functions
from .._core.work import spans, spread
from .whitening import Transform

COLLINEAR = 1e-4
"""A function that adds less of its variance than this adds only float32's rounding."""
FEW = 5
"""OpenBLAS copies both sides of a product of matrices. With so few functions on one side, it is quicker to
multiply by them one at a time."""
STRETCH = 2**14
"""Longer functions are multiplied in stretches of this many rows, which fit a cache and are shared among
threads."""


def whitener(functions: Functions, sizes: Array, least: float = COLLINEAR) -> Array:
    """Return the matrix that makes functions orthonormal, less those that add under `least` of `sizes`."""
    count, exact = len(functions), functions.astype(np.float64)
    gram = exact @ exact.T
    if count == 1:
        return (gram[gram > least * max(sizes[0], 1e-30)] ** -0.5).astype(np.float32)[:, None]
    # Of equally good pivots the first is taken. Otherwise rounding would decide which function is left out.
    scales = 1 / np.sqrt(np.maximum(sizes, 1e-30) * (1 + 1e-5 * np.arange(count)))
    gram *= scales * scales[:, None]
    if gram.diagonal().max(initial=0) <= least:
        return np.zeros((0, count), dtype=np.float32)
    factor, pivots, rank, _ = lapack.dpstrf(gram, least, lower=True)
    scaled = np.diag(scales)[pivots[:rank] - 1]
    return lapack.dtrtrs(factor[:rank, :rank], scaled, lower=True)[0].astype(np.float32, order="C")


def unit(functions: Functions, least: Array | float = 0.0) -> Functions:
    """Scale functions to norm 1, with zero for those whose squared norm is not above `least`."""
    squares = np.vecdot(functions, functions)
    return functions * (np.where(squares > least + 1e-20, squares, np.inf) ** -0.5)[..., None]


def _product(few: Array, matrix: Array) -> Array:
    return (few[:, None] @ matrix)[:, 0] if 1 < len(few) <= FEW else few @ matrix


def _flat(stack: Array) -> Array:
    return stack if stack.ndim == 2 else stack.reshape(math.prod(stack.shape[:-1]), stack.shape[-1])


def times(functions: Functions, others: Functions) -> Array:
    """Return the products of any stack of functions with `others`."""
    flat, n = _flat(functions), others.shape[1]
    few, many = (others, flat) if len(others) <= min(FEW, len(flat)) else (flat, others)
    if n <= STRETCH:
        products = _product(few, many.T)
    else:
        parts = spread(lambda rows: _product(few[:, rows], many[:, rows].T), spans(n, STRETCH), "Fitting")
        products = np.sum(parts, axis=0)
    return (products if few is flat else products.T).reshape(*functions.shape[:-1], len(others))


def grams(functions: Functions) -> Array:
    """Return the products among each feature's own functions."""
    if functions.shape[1] > 2 * FEW:
        return functions @ functions.mT
    return np.vecdot(functions[:, :, None], functions[:, None])


def less(functions: Functions, loadings: Array, axes: Functions) -> Functions:
    """Return `functions - loadings @ axes`, for any stack of functions."""
    flat, loadings, n = _flat(functions), _flat(loadings), axes.shape[1]
    if n <= STRETCH:
        rest = _product(loadings, axes)
        return np.subtract(flat, rest, out=rest).reshape(functions.shape)
    rest = np.empty_like(flat)

    def subtract(rows: slice) -> None:
        np.subtract(flat[:, rows], _product(loadings, axes[:, rows]), out=rest[:, rows])

    spread(subtract, spans(n, STRETCH), "Fitting")
    return rest.reshape(functions.shape)


def sizes_of(functions: Functions, mapped: Functions) -> Array:
    """Return mapped functions' squared norms, raised so that what a transform cancels counts as collinear."""
    sizes = np.vecdot(mapped, mapped)
    return sizes if mapped is functions else sizes + 1e-5 * np.vecdot(functions, functions)


class Span(NamedTuple):
    """The projection is the sum of `signs` times each of the `axes` squared.

    An axis that has left is listed again with the sign -1, which spares rotating all the others. `sources`
    are the functions of the table's rows that the transform maps to the axes. `freedom` is what the
    transform's degrees of freedom leave beside the span.
    """

    transform: Transform
    axes: Functions
    sources: Functions
    signs: Array
    freedom: float

    @classmethod
    def of(cls, transform: Transform, functions: Functions) -> "Span":
        nothing = transform(functions[:1])[:0], functions[:0], np.empty(0, np.float32)
        return cls(transform, *nothing, transform.freedom).plus(functions)

    @property
    def nbytes(self) -> int:
        return self.axes.nbytes + (0 if self.sources is self.axes else self.sources.nbytes)

    def loadings(self, mapped: Functions) -> Array:
        return times(mapped, self.axes) * self.signs

    def outside(self, mapped: Functions) -> Functions:
        return less(mapped, self.loadings(mapped), self.axes)

    def _with(self, axes: Functions, sources: Functions, sign: int) -> "Span":
        stacked = np.concatenate([self.axes, axes])
        sources = stacked if self.transform.is_identity else np.concatenate([self.sources, sources])
        signs = np.array([*self.signs.tolist(), *[sign] * len(axes)], np.float32)
        return Span(self.transform, stacked, sources, signs, self.freedom - sign * len(axes))

    def plus(self, functions: Functions) -> "Span":
        """Add functions by a block step of Gram and Schmidt's process, repeated against rounding."""
        mapped = self.transform(functions)
        loadings = self.loadings(mapped)
        rest = less(mapped, loadings, self.axes)
        matrix = whitener(rest, sizes_of(functions, mapped))
        axes = self.outside(np.dot(matrix, rest))
        is_same = self.transform.is_identity
        sources = axes if is_same else np.dot(matrix, less(functions, loadings, self.sources))
        return self._with(axes, sources, 1)

    def minus(self, directions: Array) -> "Span":
        """Remove orthonormal directions, given by their coordinates on the axes."""
        axes = _product(directions, self.axes)
        return self._with(
            axes, axes if self.transform.is_identity else _product(directions, self.sources), -1
        )
