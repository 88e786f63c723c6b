"""The span of some functions in a transform, kept orthonormal as functions join and leave."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._core.types import Array, Functions
from .products import Stacked
from .whitening import Transform

COLLINEAR = 1e-4
"""A function that adds less of its variance than this adds only float32's rounding."""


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


def sizes_of(functions: Functions, mapped: Functions) -> Array:
    """Return mapped functions' squared norms, raised so that what a transform cancels counts as collinear."""
    sizes = np.vecdot(mapped, mapped)
    return sizes if mapped is functions else sizes + 1e-5 * np.vecdot(functions, functions)


class Rest(NamedTuple):
    """Some `functions` of the table's rows, and what is left of them `outside` a span, once mapped."""

    functions: Functions
    outside: Functions
    loadings: Array
    sizes: Array

    @property
    def units(self) -> Functions:
        """What is left of each, at norm 1, or else 0 if that is nothing."""
        return unit(self.outside, COLLINEAR * self.sizes)

    def take(self, which: Array) -> "Rest":
        return Rest(*(part[which] for part in self))


class Span(NamedTuple):
    """The projection is the sum of `signs` times each of the `axes` squared.

    An axis that has left is listed again with the sign -1, which spares rotating all the others. `sources`
    are the functions of the table's rows that the transform maps to the axes. `residual_df` is what the span
    leaves of the transform's degrees of freedom.
    """

    transform: Transform
    axes: Stacked
    sources: Stacked
    signs: Array
    residual_df: float

    @classmethod
    def of(cls, transform: Transform, functions: Functions) -> "Span":
        axes, sources = (Stacked((one[:0].copy(),)) for one in (transform(functions[:1]), functions))
        return cls(transform, axes, sources, np.empty(0, np.float32), transform.residual_df).plus(functions)

    @property
    def nbytes(self) -> int:
        return self.axes.nbytes + (0 if self.sources is self.axes else self.sources.nbytes)

    def loadings(self, mapped: Functions) -> Array:
        return self.axes.times(mapped) * self.signs

    def outside(self, mapped: Functions) -> Functions:
        return self.axes.taken_from(mapped, self.loadings(mapped)) if len(self.signs) else mapped

    def rest(self, functions: Functions) -> Rest:
        mapped = self.transform(functions)
        loadings = self.loadings(mapped)
        outside = self.axes.taken_from(mapped, loadings) if len(self.signs) else mapped
        return Rest(functions, outside, loadings, sizes_of(functions, mapped))

    def _with(self, axes: Functions, sources: Functions, sign: int) -> "Span":
        stacked = self.axes.plus(axes)
        stacked_sources = stacked if self.transform.is_identity else self.sources.plus(sources)
        signs = np.concatenate([self.signs, np.full(len(axes), sign, np.float32)])
        return Span(self.transform, stacked, stacked_sources, signs, self.residual_df - sign * len(axes))

    def plus(self, functions: Functions | Rest, is_last: bool = False) -> "Span":
        """Add functions by a block step of Gram and Schmidt's process.

        Rounding errors would grow from step to step, so the step is repeated unless it `is_last`.
        """
        rest = functions if isinstance(functions, Rest) else self.rest(functions)
        matrix = whitener(rest.outside, rest.sizes)
        axes = sources = np.dot(matrix, rest.outside)
        if not self.transform.is_identity:
            sources = np.dot(matrix, self.sources.taken_from(rest.functions, rest.loadings))
        return self._with(axes if is_last else self.outside(axes), sources, 1)

    def minus(self, directions: Array) -> "Span":
        """Remove orthonormal directions, given by their coordinates on the axes."""
        axes = self.axes.combined(directions)
        return self._with(axes, axes if self.transform.is_identity else self.sources.combined(directions), -1)
