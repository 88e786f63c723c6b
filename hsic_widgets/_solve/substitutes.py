"""The unselected features that stand closest to each pick."""

import numpy as np

from .._gram.hsic import Hsic
from .._options import SolveOptions
from .._results import Substitute
from .._types import Array
from .problem import Problem

MOST = 5
LEAST_SIMILARITY = 0.1
SHORTLIST_ROWS = 1024
SHORTLIST = 8


def _shortlist(problem: Problem, columns: Array) -> Array:
    """On a quantised table, spare a pass over all rows for each pick: rank rivals on a sample first.

    The sample's kernel is fixed, so that a new gamma needs no new shortlist.
    """
    sample = problem.table.sample(SHORTLIST_ROWS, by_rank=True)
    rough = Hsic(sample, SolveOptions(), problem.cache)
    excess = rough.redundancy(columns.tolist(), problem.columns) - rough.chance_redundancy(
        columns, problem.columns
    )
    closest = np.argpartition(-excess, min(SHORTLIST, excess.shape[1] - 1), axis=1)[:, : SHORTLIST + 1]
    return problem.columns[np.unique(closest[np.take_along_axis(excess, closest, 1) > LEAST_SIMILARITY / 3])]


def substitutes(problem: Problem, columns: Array, selected: Array) -> list[tuple[Substitute, ...]]:
    """List those whose similarity is well above its chance level, which is high on short tables."""
    hsic, table = problem.hsic, problem.table
    rivals = problem.columns if table.held is None or not len(columns) else _shortlist(problem, columns)
    if not len(columns) or not len(rivals):
        return [() for _ in columns]
    similarity, chance = hsic.redundancy(columns.tolist(), rivals), hsic.chance_redundancy(columns, rivals)
    least = np.clip(25 / hsic.freedom, LEAST_SIMILARITY, 0.7)
    close = (
        (similarity > chance + least * (1 - chance))
        & ~np.isin(rivals, selected)
        & (rivals != columns[:, None])
    )
    found = []
    for row, marks in zip(similarity, close, strict=True):
        places = np.flatnonzero(marks)
        places = places[np.argsort(-row[places], kind="stable")[:MOST]]
        pairs = zip(rivals[places].tolist(), row[places].tolist(), strict=True)
        found.append(tuple(Substitute(table.data.label(j), j, min(value, 1.0)) for j, value in pairs))
    return found
