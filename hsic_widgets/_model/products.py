"""Products of functions of the rows, arranged so that they read memory as little as they can."""

import math
from dataclasses import dataclass

import numpy as np

from .._core.types import Array, Functions
from .._core.work import spans, spread

FEW = 6
"""OpenBLAS copies both sides of a product of matrices. If one side has so few functions, it is quicker to
multiply by them one at a time."""
STRETCH_CELLS = 2**20
"""More cells are multiplied in stretches of rows, which fit a cache and are shared among threads."""
COPIED_BYTES = 2**21
"""Functions are added to a block by copying it, until it is this large."""


def _product(few: Array, matrix: Array) -> Array:
    if 1 < len(few) <= FEW:
        return (few[:, None] @ matrix)[:, 0]
    return few * matrix if len(matrix) == 1 else few @ matrix


def _stretches(functions: Functions, others: Functions) -> list[slice]:
    return spans(others.shape[1], max(1024, STRETCH_CELLS // max(len(functions), len(others), 1)))


def _flat(stack: Array) -> Array:
    return stack if stack.ndim == 2 else stack.reshape(math.prod(stack.shape[:-1]), stack.shape[-1])


def times(functions: Functions, others: Functions) -> Array:
    """Return the products of any stack of functions with `others`."""
    flat = _flat(functions)
    few, many = (others, flat) if len(others) <= min(FEW, len(flat)) else (flat, others)
    if max(flat.size, others.size) <= STRETCH_CELLS:
        products = _product(few, many.T)
    else:
        parts = spread(lambda rows: _product(few[:, rows], many[:, rows].T), _stretches(few, many), "Fitting")
        products = np.sum(parts, axis=0)
    return (products if few is flat else products.T).reshape(*functions.shape[:-1], len(others))


def grams(functions: Functions) -> Array:
    """Return the products among each feature's own functions."""
    if functions.shape[1] > 2 * FEW:
        return functions @ functions.mT
    return np.vecdot(functions[:, :, None], functions[:, None])


def less(functions: Functions, loadings: Array, axes: Functions) -> Functions:
    """Return `functions - loadings @ axes`, for any stack of functions."""
    flat, loadings = _flat(functions), _flat(loadings)
    if max(flat.size, axes.size) <= STRETCH_CELLS:
        rest = _product(loadings, axes)
        return np.subtract(flat, rest, out=rest).reshape(functions.shape)
    rest = np.empty_like(flat)

    def subtract(rows: slice) -> None:
        np.subtract(flat[:, rows], _product(loadings, axes[:, rows]), out=rest[:, rows])

    spread(subtract, _stretches(flat, axes), "Fitting")
    return rest.reshape(functions.shape)


@dataclass(frozen=True, eq=False)
class Stacked:
    """Functions held in blocks, so that a longer stack shares most of its memory with a shorter one."""

    blocks: tuple[Functions, ...]

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self.blocks)

    def plus(self, functions: Functions) -> "Stacked":
        *earlier, last = self.blocks
        if last.nbytes >= COPIED_BYTES:
            return Stacked((*self.blocks, functions))
        return Stacked((*earlier, np.concatenate([last, functions]) if len(last) else functions))

    def latest(self, count: int) -> Functions:
        """Return so many of the functions that were last added."""
        return self.blocks[-1][len(self.blocks[-1]) - count :]

    def times(self, functions: Functions) -> Array:
        """Return the products of any stack of functions with these."""
        parts = [times(functions, block) for block in self.blocks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def taken_from(self, functions: Functions, loadings: Array) -> Functions:
        """Return `functions` less their `loadings` times these."""
        for block in self.blocks:
            functions, loadings = (
                less(functions, loadings[..., : len(block)], block),
                loadings[..., len(block) :],
            )
        return functions

    def combined(self, weights: Array) -> Functions:
        """Return the sums of these functions under each row of `weights`."""
        return self.taken_from(np.zeros((len(weights), self.blocks[0].shape[1]), np.float32), -weights)
