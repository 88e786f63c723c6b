"""`method="additive"`: the model's own search, cut short or carried on to any size."""

from functools import partial

import numpy as np

from .._gram.cache import digest
from .._inference.forward import forward, shortlist
from .._inference.search import weakest_first
from .automatic import Decision, Sizing, full_search
from .choice import Choice
from .problem import Problem
from .scope import fitted

STRIDE = 8
"""Beyond the confirmed features, this many join from each scan."""


def _strongest_first(problem: Problem, confirmed: list[int]) -> tuple[int, ...]:
    """Order the confirmed features by backward elimination."""
    fits, gone = problem.tests.first.fits(confirmed), list[int]()
    while rest := [j for j in confirmed if j not in (*gone, *problem.kept)]:
        gone.append(weakest_first(fits, rest, gone)[0])
    return (*problem.kept.tolist(), *reversed(gone))


def _further(problem: Problem, members: list[int]) -> tuple[int, ...]:
    results = problem.tests.scan(problem.columns, members)
    order = shortlist(problem.tests, results)
    return tuple(forward(problem.tests.close, members, problem.columns[order], STRIDE, None))


def additive(problem: Problem, size: int) -> Choice:
    """Each size holds the picks of every smaller one. A pick's gain is the rise in deviance without it."""
    search, on = full_search(problem), problem.tests.first
    confirmed = search.confirmed()
    key = (problem.design.identity, "additive", digest(problem.columns), search.kept, problem.rule)
    order = list(problem.cache.get(key, lambda: _strongest_first(problem, confirmed)))
    while len(order) < size and (
        more := problem.cache.get((key, len(order)), partial(_further, problem, order))
    ):
        order += more
    members = order[:size]
    fits = on.fits(members)
    gains = [sum(fit.without([j]).deviance - fit.deviance for fit in fits) for j in members]
    is_settled = size >= len({*confirmed, *search.kept}) and search.room(confirmed) > 0
    return fitted(problem, np.array(members, np.intp), "forward and backward")._replace(
        gains=np.maximum(gains, 0), confirmed=tuple(confirmed) if is_settled else None
    )


def confirmed_only(problem: Problem) -> Decision:
    search = full_search(problem)
    confirmed = search.confirmed()
    choice = additive(problem, len({*confirmed, *search.kept}))._replace(confirmed=tuple(confirmed))
    return Decision(choice, sizing=Sizing("model", searched_all=True, is_capped=not search.room(confirmed)))
