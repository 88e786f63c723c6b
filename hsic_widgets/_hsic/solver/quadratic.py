"""The problem: maximise the gain 2 c'a - a'Q a over a few weights, with Q read a few entries at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..._core.types import Array

NEGLIGIBLE = 1e-10
"""A gain below this share of the target's squared norm is rounding."""
REDUNDANT = 1e-5
"""A feature that keeps less of its squared norm than this, given the support, is a copy of what is there."""
FIRST_WIDTH = 32
"""A request for fewer entries of Q than this costs more in overhead than in arithmetic."""
FAINT = 1e-3
"""A feature that gains less than this share of what the best one does is seldom needed."""


class Fit(NamedTuple):
    """Members in increasing order, their weights (members x targets), and the gain."""

    members: Array
    weights: Array
    gain: float

    @property
    def active(self) -> Array:
        return np.count_nonzero(self.weights, axis=1) > 0

    def beats(self, other: "Fit") -> bool:
        """Say whether this gains more, beyond the rounding of single-precision HSIC values."""
        return self.gain > other.gain * (1 + 1e-7) + NEGLIGIBLE


class Quadratic:
    """Q has a unit diagonal. Features are renumbered: the kept ones first, then by their gain alone.

    With `signed` false, weights are non-negative and Q has no negative entry. Then a feature adds no more to
    any support than it gains alone, so only a leading part of each row of Q is ever needed.
    """

    def __init__(
        self,
        columns: Array,
        c: Array,
        entries: Callable[[Sequence[int], Array], Array],
        kept: Array,
        signed: bool = False,
    ) -> None:
        c = c[:, None] if c.ndim == 1 else c
        alone = np.square(c if signed else np.maximum(c, 0)).sum(axis=1)
        forced = np.isin(columns, kept)
        hopeful = np.flatnonzero(~forced & ((alone > NEGLIGIBLE) | signed))
        order = np.concatenate([np.flatnonzero(forced), hopeful[np.argsort(-alone[hopeful], kind="stable")]])
        self.columns, self.c, self.alone = columns[order], c[order], alone[order]
        self.kept, self.signed = int(forced.sum()), signed
        self._entries = entries
        self._strong = self.above(FAINT * self.alone.max(initial=0))
        # Feature k's row of Q is `_rows[_places[k], : _known[k]]`.
        self._rows, self._used = np.empty((0, 0)), 0
        self._places, self._known = np.zeros((2, len(order)), dtype=np.intp)

    def __len__(self) -> int:
        return len(self.columns)

    def above(self, gain: float) -> int:
        """Return how many leading features could add more than `gain` to a support."""
        if self.signed:
            return len(self)
        return len(self) - int(self.alone[self.kept :][::-1].searchsorted(gain, side="right"))

    def width(self, needed: int) -> int:
        """Round a number of leading features up, so that rows grow in few steps.

        Faint ones are left out until needed: their order changes with gamma, and each new one reads the rows.
        """
        rounded = min(len(self), max(FIRST_WIDTH, 1 << (max(needed, 1) - 1).bit_length()))
        return min(rounded, self._strong) if needed <= self._strong else rounded

    def rows(self, members: Array, width: int) -> Array:
        """Return Q[members, :width]."""
        if len(short := members[self._known[members] < width]):
            new = short[self._known[short] == 0]
            self._places[new], self._used = self._used + np.arange(len(new)), self._used + len(new)
            if self._used > len(self._rows) or width > self._rows.shape[1]:
                height = len(self._rows) if self._used <= len(self._rows) else 2 * self._used
                old, self._rows = self._rows, np.empty((height, max(width, self._rows.shape[1])))
                self._rows[: len(old), : old.shape[1]] = old
            self._rows[self._places[short], :width] = self._entries(
                self.columns[short].tolist(), self.columns[:width]
            )
            self._known[short] = width
        return self._rows[self._places[members], :width] if len(members) else np.empty((0, width))

    def block(self, members: Array) -> Array:
        """Return Q among the members, made exactly symmetric."""
        if not len(members):
            return np.empty((0, 0))
        if members.max() < 2 * FIRST_WIDTH:  # Rows that start alike serve the next size too.
            self.rows(members, self.width(int(members.max()) + 1))
        block, known = np.empty((len(members), len(members))), self._known[members] > members.max()
        if known.any():
            block[known] = self._rows.take(self._places[members[known], None] * self._rows.shape[1] + members)
        if not known.all():
            block[~known] = self._entries(self.columns[members[~known]].tolist(), self.columns[members])
        block = (block + block.T) / 2
        np.fill_diagonal(block, 1)
        return block

    def fit(self, members: Array) -> Fit:
        """Refit exactly, and let go of any member with no weight that is not kept."""
        members = np.sort(members)
        weights, gain = best_weights(self.block(members), self.c[members], self.signed)
        stays = weights.any(axis=1) | (members < self.kept)
        return Fit(members[stays], weights[stays], gain)


def best_weights(q: Array, c: Array, signed: bool) -> tuple[Array, float]:
    """Solve one small problem exactly in float64. A member that copies earlier ones gets no weight."""
    weights, free = np.zeros(c.shape), np.arange(len(q))
    while len(free):
        root, failed = lapack.dpotrf(q if len(free) == len(q) else q[np.ix_(free, free)], lower=True)
        left = root.diagonal()[: failed - 1 if failed else None] ** 2
        if not failed and left.min() > REDUNDANT / 2:
            break
        free = np.delete(free, np.argmax(np.append(left, 0) <= REDUNDANT / 2))
    else:
        return weights, 0.0
    solution = lapack.dpotrs(root, c[free], lower=True)[0]
    if not signed and solution.min() <= 0:
        from scipy.optimize import nnls

        solution = nnls(root.T, np.linalg.solve(root, c[free, 0]), maxiter=30 * len(free))[0][:, None]
    weights[free] = solution
    return weights, float(np.vdot(solution, c[free]))


def inverted(q: Array) -> Array:
    """Invert Q among members that have weight, of which none is a copy."""
    if not len(q):
        return q
    root = lapack.dtrtri(lapack.dpotrf(q, lower=True)[0], lower=True)[0]
    return root.T @ root


def losses(q: Array, c: Array, signed: bool) -> Array:
    """Return how much of the gain is lost without each member, once the others are refitted."""
    weights, gain = best_weights(q, c, signed)
    active = np.flatnonzero(weights.any(axis=1))
    inverse = inverted(q[np.ix_(active, active)])
    steps, lost = weights[active] / inverse.diagonal()[:, None], np.zeros(len(c))
    lost[active] = np.vecdot(weights[active], steps)
    # That holds unless a weight would turn negative, or a member without one would take over.
    idle, is_exact = np.flatnonzero(~weights.any(axis=1)), np.full(len(active), len(active) == len(c))
    if not signed:
        refitted = weights[active, 0] - inverse * steps
        np.fill_diagonal(refitted, 0)
        slopes = c[idle, 0] - refitted @ q[np.ix_(active, idle)]
        is_exact = (refitted >= 0).all(axis=1) & (slopes <= 0).all(axis=1)
    for member in active[~is_exact]:
        rest = np.delete(np.arange(len(c)), member)
        lost[member] = max(0.0, gain - best_weights(q[np.ix_(rest, rest)], c[rest], signed)[1])
    return lost
