"""Which confirmed features the rows single out, and which a correlate could replace.

A p-value shows that a feature adds something. Among correlated columns, the one that adds it may only stand
near those that act.
"""

from collections.abc import Sequence

import numpy as np

from .._types import Array
from .family import SMALLEST, Family
from .stepwise import CORRELATED

DECISIVE = 100
"""The likelihood ratio that rules a correlate out: the odds that are conventionally called decisive."""


def rivals(family: Family, column: int, confirmed: Sequence[int], nearby: Array) -> Array:
    """Return those `nearby` that fit about as well as a confirmed column in its place, best first."""
    own, others = np.array([column]), [other for other in confirmed if other != column]
    left = nearby[~np.isin(nearby, confirmed)]
    if len(left):
        left = left[family.first.correlates(left, own)[0] > CORRELATED]
    # A first look at a tall table rules most of them out.
    for tester in dict.fromkeys([family.first, family.close]):
        if not len(left):
            break
        result, effects = tester.test(own, others, True)[0], tester.test(left, others, True)["effect"]
        # The logarithm of the likelihood grows as that of the p-value does: in proportion to the effect.
        strength = -np.log(max(result["p"], SMALLEST))
        close = strength * (result["effect"] - effects) < np.log(DECISIVE) * result["effect"]
        left = left[close][np.argsort(-effects[close], kind="stable")]
    return left
