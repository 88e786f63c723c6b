"""Which confirmed features the rows single out, and which a correlate could replace."""

from collections.abc import Sequence

import numpy as np

from .._types import Positions
from .replacements import log_bayes_factors
from .tests import Tests

DECISIVE = 100
"""The Bayes factor that rules a correlate out: the odds that are conventionally called decisive."""


def rivals(tests: Tests, confirmed: Sequence[int]) -> dict[int, Positions]:
    """Return the features that fit about as well in each confirmed one's place, best first."""
    members, on, found = sorted(confirmed), tests.broad, {}
    columns = np.unique(np.concatenate([members, *tests.neighbours(members)])).astype(np.intp)
    factors = log_bayes_factors(on, on.fits(members), members, columns) if members else np.empty((0, 0))
    for member, row in zip(members, factors, strict=True):
        close = np.flatnonzero(
            (row > row[columns.searchsorted(member)] - np.log(DECISIVE)) & ~np.isin(columns, members)
        )
        found[member] = columns[close[np.argsort(-row[close], kind="stable")]][:100]
    return found
