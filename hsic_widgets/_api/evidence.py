"""What the additive model says of a set of picks: their p-values, and what they leave out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.types import Positions
from .._data.design.encoding import SAMPLE_ROWS
from .._model.evidence import Evidence, judge
from .._model.signals import Signal
from .._model.tests import SETTLED, Tests, likeliest
from .methods.automatic import full_search
from .question import Question

OMISSION_ROWS = 2 * SAMPLE_ROWS
"""Omitted features are sought on at most this many rows. On more, that would cost far more than the picks."""
OMISSION_COLUMNS = 2048
"""The search for them keeps to so many of the likeliest features, since all pairs of more take seconds."""


class Omissions(NamedTuple):
    """The significant columns left out, strongest first, and the picks that stand in for them."""

    columns: list[int]
    proxies: list[int]


def evidence_for(question: Question, columns: Positions, confirmed: list[int]) -> Evidence:
    return judge(question.search(columns), confirmed, columns)


def is_capped(question: Question, picks: Positions) -> bool:
    """Say whether an automatic selection has as many features as it may."""
    return full_search(question).room(picks.tolist()) <= 0


def omissions(question: Question, picks: Positions, signals: dict[int, Signal]) -> Omissions:
    """Compare some picks with what a search of all features confirms. `signals` has the confirmed picks.

    A pick is significant given the other picks alone, so it may only stand in for omitted features.
    """
    columns, rule, confirmed = question.columns, question.rule, list(signals)
    tests = Tests(question.design.sample(OMISSION_ROWS), columns, question.cache)
    # One scan costs less than the search, and shows whether that would add anything.
    given, size = tests.passing(columns, confirmed, rule), len(confirmed) + 1
    adding = columns[rule.passes(given["p"], size)]
    if len(columns) > OMISSION_COLUMNS:
        likely = np.union1d(likeliest(given, OMISSION_COLUMNS), columns.searchsorted(picks))
        columns, given = columns[likely], given[likely]
    if not len(adding) and not rule.passes(tests.pairs(columns, confirmed).p, size + 1, of_pair=True).any():
        return Omissions([], [])
    search = replace(full_search(question), tests=tests, pool=columns)
    whole = search.confirmed()
    # A rival is reported with its pick, and so is omitted only if it would also add to the picks.
    rivals = [rival for signal in signals.values() if signal.located for rival in signal.rivals.tolist()]
    omitted = np.setdiff1d(whole, [*picks, *np.setdiff1d(rivals, adding)]).astype(np.intp)
    if tests.design is not question.design:  # A sample names only what more rows would not overturn.
        omitted = omitted[np.array([search.evidence(j, whole)[1] <= SETTLED for j in omitted.tolist()], bool)]
    omitted = omitted[likeliest(given[columns.searchsorted(omitted)])]
    absent = np.array(
        [j for j in sorted(signals) if not np.isin([j, *signals[j].rivals], whole).any()], np.intp
    )
    if not len(omitted) or not len(absent):
        return Omissions(omitted.tolist(), [])
    still_passes = rule.passes(question.tests.scan(absent, whole)["p"], len(whole) + 1)
    return Omissions(omitted.tolist(), absent[~still_passes].tolist())
