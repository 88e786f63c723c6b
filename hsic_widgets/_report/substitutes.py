"""The unselected features that stand closest to each pick.

A whole column of Q for each pick would cost more than the solve. So two functions of the ranks shortlist
each pick's neighbours, whatever the kernel, and only those get their exact normalised HSIC.
"""

import numpy as np

from .._codes.digests import digest
from .._codes.ranked import Ranked
from .._gram.centring import Centring
from .._gram.gram import grouped
from .._methods.problem import Problem
from .._results import Substitute
from .._types import Array
from .._work import spread

MOST = 5
LEAST_SIMILARITY = 0.5
"""A substitute shares most of the pick's kernel. Two normal columns do at a correlation of about 0.8."""
SHORTLIST = 24
"""About five times as many as are shown, since the ranks order the neighbours only roughly."""
LEAST_SCORE = 0.01
"""A fiftieth of a twin's score, so that a neighbour which the two functions fit poorly is still listed."""
SHORTLIST_ROWS = 1024
"""On this many rows, chance scores a tenth of `LEAST_SCORE`."""
MOST_LEVELS = 16
"""The indicators of a category's commonest levels. More would cost more than comparing it exactly."""
BLOCK_CELLS = 2**16
"""Their functions stay in a core's cache."""


def _ordered(coded: Ranked, columns: Array) -> Array:
    """Return each column's centred rank and its square, at equal variances. A gap ranks last."""
    functions = np.empty((2, len(columns), coded.n), dtype=np.float32)
    middles = (coded.observed[columns, None] - 1).astype(np.float32)
    np.subtract(coded.codes[columns], middles, out=functions[0])
    # On (-a, a) a uniform value varies as much as its square does if a^2 = 15 / 4.
    functions[0] *= (15 / 4) ** 0.5 / np.maximum(middles, 1)
    np.square(functions[0], out=functions[1])
    return functions


def _shortlists(problem: Problem, columns: Array) -> list[Array]:
    design = problem.design if problem.design.held is None else problem.design.sample(SHORTLIST_ROWS)
    coded, features, centring = design.ranked, problem.scored, Centring(design)

    def functions(block: Array) -> tuple[Array, Array]:
        """Return the functions of features of one kind as rows, and each feature's centred sum of squares."""
        if levels := min(int(coded.levels[block[0]]), MOST_LEVELS):
            codes, shown = coded.codes[block], np.arange(levels)[:, None]
            if levels == MOST_LEVELS:
                shown = np.array(
                    [np.argsort(-np.bincount(own, minlength=levels), kind="stable")[:levels] for own in codes]
                ).T
            rows = (codes == shown.astype(codes.dtype)[:, :, None]).astype(np.float32)
        else:
            rows = _ordered(coded, block)
        rows = rows.reshape(-1, design.n)
        if centring.adjustment or centring.weights is not None:
            rows = centring.project(rows) * centring.roots.astype(np.float32)
            squares = np.vecdot(rows, rows)
        else:
            squares = np.vecdot(rows, rows) - (rows @ np.ones(design.n, dtype=np.float32)) ** 2 / design.n
        return rows, np.maximum(squares.reshape(-1, len(block)).sum(axis=0), 1e-3)

    def unit_functions(pick: Array) -> Array:
        rows, (squares,) = functions(pick)
        return (rows if centring.weights is not None else centring.centred(rows)) / squares**0.5

    def compute(_: list[int], picks: Array) -> list[Array]:
        def scores(block: Array) -> Array:
            rows, squares = functions(block)
            return (
                np.array([np.square(own @ rows.T).reshape(-1, len(block)).sum(axis=0) for own in of_picks])
                / squares
            )

        of_picks = [unit_functions(pick) for pick in picks[:, None]]
        kinds = np.minimum(coded.levels[features], MOST_LEVELS)
        blocks = [
            features[places]
            for places in grouped(kinds, lambda kind: 2 * BLOCK_CELLS // (design.n * max(2, kind)))
        ]
        scored, lists = np.concatenate(blocks), np.full((len(picks), SHORTLIST), -1)
        for found, row in zip(lists, np.hstack(spread(scores, blocks, "Finding substitutes")), strict=True):
            places = np.flatnonzero(row > LEAST_SCORE + 4 / design.n)
            places = places[np.argsort(-row[places], kind="stable")[:SHORTLIST]]
            found[: len(places)] = scored[places]
        return [lists]

    key = ("shortlist", coded.key, centring.key, digest(features))
    return [np.sort(found[found >= 0]) for found in problem.cache.rows([key], columns, compute)[0]]


def neighbours(problem: Problem, columns: Array) -> list[Array]:
    """Return the other features that stand closest to each column, less the excluded ones."""
    few = len(problem.scored) <= SHORTLIST or not len(columns)
    shortlists = [problem.scored] * len(columns) if few else _shortlists(problem, columns)
    return [
        near[(near != column) & ~np.isin(near, problem.excluded)]
        for column, near in zip(columns, shortlists, strict=True)
    ]


def substitutes(problem: Problem, column: int, nearby: Array, selected: Array) -> tuple[Substitute, ...]:
    """List those whose similarity is well above its chance level, which is high on short tables."""
    if not len(nearby) or not len(nearby := nearby[~np.isin(nearby, selected)]):
        return ()
    hsic, units = problem.hsic, problem.design.rows.units
    least = np.clip(25 / min(hsic.freedom, np.inf if units is None else units.max()), LEAST_SIMILARITY, 0.7)
    similarity = hsic.redundancy([column], nearby)[0]
    chance = hsic.chance_redundancy(np.array([column]), nearby)[0]
    places = np.flatnonzero(similarity > chance + least * (1 - chance))
    places = places[np.argsort(-similarity[places], kind="stable")[:MOST]]
    pairs = zip(nearby[places].tolist(), similarity[places].tolist(), strict=True)
    return tuple(Substitute(problem.design.data.label(j), j, min(value, 1.0)) for j, value in pairs)
