"""The best support of a given size."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from .._work import track
from . import splicing
from .exchange import climb
from .proof import prove
from .quadratic import NEGLIGIBLE, Fit, Quadratic

Remember = Callable[[Hashable, Callable[[], Any]], Any]


class Found(NamedTuple):
    fit: Fit
    optimal: bool
    solver: str


def warm_start(problem: Quadratic, size: int, remember: Remember) -> Fit:
    """Grow a support one size at a time, always from the smallest, so that earlier calls cannot matter."""
    fit = problem.fit(np.arange(problem.kept))
    sizes = range(problem.kept + 1, size + 1)
    for step in track(sizes, "Searching", len(sizes)):
        fit = remember(("climb", step), lambda fit=fit, step=step: climb(problem, fit, step))  # type: ignore[misc]
        if len(fit.members) < step:
            break
    return fit


def search(problem: Quadratic, size: int, remember: Remember) -> Found:
    """Exchange, then splice with skscope. A support already proven best skips that, and its import."""
    fit = warm_start(problem, size, remember)
    if (
        len(fit.members) < size
    ):  # No feature has a positive slope, which is the optimum of the convex problem.
        return Found(
            fit, not problem.signed or fit.gain > 1 - 1e-9 or len(fit.members) == len(problem), "exchange"
        )
    if proven := prove(problem, fit, size):
        return Found(proven, True, "exchange")
    if not splicing.AVAILABLE or problem.c.shape[1] > 1:
        return Found(fit, False, "exchange")
    spliced = splicing.splice(problem, fit, size)
    if spliced.gain > fit.gain * (1 + 1e-7) + NEGLIGIBLE:
        fit = climb(problem, spliced, size)
    return Found(fit, False, "skscope+exchange")
