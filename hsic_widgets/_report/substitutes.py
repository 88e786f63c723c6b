"""The unselected features that stand closest to each pick.

A whole column of Q for each pick would cost more than the solve. So a few cosines of the ranks shortlist
each pick's rivals, whatever the kernel, and only those get their exact normalised HSIC.
"""

import numpy as np

from .._evidence.functions import COSINES, Functions
from .._gram.cache import digest
from .._methods.problem import Problem
from .._results import Substitute
from .._types import Array
from .._work import spans, spread

BLOCK_CELLS = 2**16
MOST = 5
LEAST_SIMILARITY = 0.1
SHORTLIST = 48
SHORTLIST_ROWS = 1024
HELD_CELLS = 2**22


def _shortlists(problem: Problem, columns: Array) -> list[Array]:
    table = problem.design if problem.design.held is None else problem.design.sample(SHORTLIST_ROWS)
    coded, covariates, rivals = table.ranked, table.adjustment, problem.scored
    key = ("shortlist", coded.key, covariates and covariates.key, digest(rivals))

    def compute(_: list[int], picks: Array) -> list[Array]:
        def functions(block: Array) -> tuple[Array, Array, Array]:
            source = Functions(coded, None)
            kinds = list(source.blocks(block, COSINES))
            rows = np.vstack([source.tested(block, kind).reshape(-1, table.n) for kind in kinds])
            owners = np.concatenate([np.repeat(kind.places, kind.width) for kind in kinds])
            rows = (
                table.adjustment.project(rows)
                if table.adjustment
                else rows - rows.mean(axis=1, keepdims=True)
            )
            return rows, owners, np.maximum(np.bincount(owners, np.vecdot(rows, rows), len(block)), 1e-3)

        def scores(part: slice) -> Array:
            if len(rivals) * table.n > HELD_CELLS:
                rows, owners, traces = functions(rivals[part])
            else:
                rows, owners, traces = problem.cache.get((key, part.start), lambda: functions(rivals[part]))
            products = (np.square(own @ rows.T).sum(axis=0) / trace for own, _, trace in probes)
            return np.array([np.bincount(owners, one, len(traces)) / traces for one in products], np.float32)

        probes = [functions(pick) for pick in picks[:, None]]
        parts = spans(len(rivals), max(16, 2 * BLOCK_CELLS // table.n))
        lists = np.full((len(picks), SHORTLIST), -1)
        for found, row in zip(lists, np.hstack(spread(scores, parts, "Finding substitutes")), strict=True):
            places = np.flatnonzero(row > LEAST_SIMILARITY / 20 + 2 / table.n)  # A twin scores about 1/3.
            places = places[np.argsort(-row[places], kind="stable")[:SHORTLIST]]
            found[: len(places)] = rivals[places]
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
