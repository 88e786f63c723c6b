"""The unselected features that stand closest to each pick.

A whole column of Q for each pick would cost more than the solve. So a few cosines of the ranks shortlist
each pick's rivals, whatever the kernel, and only those get their exact normalised HSIC.
"""

import numpy as np

from .._evidence.functions import COSINES, Block, Functions
from .._gram.cache import digest
from .._gram.centring import Centring
from .._methods.problem import Problem
from .._results import Substitute
from .._types import Array
from .._work import spread

MOST = 5
LEAST_SIMILARITY = 0.1
"""Two normal columns are this similar at a correlation of about 0.4."""
SHORTLIST = 48
"""Ten times as many as are shown, since the cosines order the rivals only roughly."""
SHORTLIST_ROWS = 1024
"""On this many rows, chance scores a fifth of what a rival at `LEAST_SIMILARITY` does."""
CACHED_CELLS = 2**22
"""Up to this many cells, the rivals' functions are cached for the next pick: 50 MB."""


def _shortlists(problem: Problem, columns: Array) -> list[Array]:
    design = problem.design if problem.design.held is None else problem.design.sample(SHORTLIST_ROWS)
    rivals, centring, functions = problem.scored, Centring(design), Functions(design.ranked, None)
    key = ("shortlist", design.coded.key, centring.key, digest(rivals))

    def centred(features: Array, block: Block) -> tuple[Array, Array]:
        """Return the features' centred functions as rows, and each feature's sum of squares."""
        rows = centring.project(functions.tested(features, block).reshape(-1, design.n))
        if centring.weights is not None:
            rows *= centring.roots.astype(rows.dtype)
        return rows, np.maximum(np.vecdot(rows, rows).reshape(len(block.places), -1).sum(axis=1), 1e-3)

    def compute(_: list[int], picks: Array) -> list[Array]:
        def scores(block: Block) -> Array:
            if len(rivals) * design.n > CACHED_CELLS:
                rows, traces = centred(rivals, block)
            else:
                rows, traces = problem.cache.get((key, int(block.places[0])), lambda: centred(rivals, block))
            products = [np.square(rows @ own.T).reshape(len(traces), -1) / trace for own, trace in probes]
            return np.array([one.sum(axis=1) for one in products]) / traces

        probes = [centred(pick, next(functions.blocks(pick, COSINES))) for pick in picks[:, None]]
        blocks = list(functions.blocks(rivals, COSINES))
        scored = rivals[np.concatenate([block.places for block in blocks])]
        lists = np.full((len(picks), SHORTLIST), -1)
        for found, row in zip(lists, np.hstack(spread(scores, blocks, "Finding substitutes")), strict=True):
            places = np.flatnonzero(row > LEAST_SIMILARITY / 20 + 2 / design.n)  # A twin scores about 1/3.
            places = places[np.argsort(-row[places], kind="stable")[:SHORTLIST]]
            found[: len(places)] = scored[places]
        return [lists]

    return [np.sort(found[found >= 0]) for found in problem.cache.rows([key], columns, compute)[0]]


def substitutes(problem: Problem, columns: Array, selected: Array) -> list[tuple[Substitute, ...]]:
    """List those whose similarity is well above its chance level, which is high on short tables."""
    if not len(columns):
        return []
    hsic, few = problem.hsic, len(problem.scored) <= SHORTLIST
    eligible = np.ones(len(problem.design.data), dtype=bool)
    eligible[selected] = eligible[problem.excluded] = False
    least = np.clip(25 / hsic.freedom, LEAST_SIMILARITY, 0.7)

    def closest(column: int, rivals: Array) -> tuple[Substitute, ...]:
        if not len(rivals := rivals[eligible[rivals] & (rivals != column)]):
            return ()
        similarity = hsic.redundancy([column], rivals)[0]
        chance = hsic.chance_redundancy(np.array([column]), rivals)[0]
        places = np.flatnonzero(similarity > chance + least * (1 - chance))
        places = places[np.argsort(-similarity[places], kind="stable")[:MOST]]
        pairs = zip(rivals[places].tolist(), similarity[places].tolist(), strict=True)
        return tuple(Substitute(problem.design.data.label(j), j, min(value, 1.0)) for j, value in pairs)

    shortlists = [problem.scored] * len(columns) if few else _shortlists(problem, columns)
    return [closest(column, rivals) for column, rivals in zip(columns.tolist(), shortlists, strict=True)]
