"""`sparsity="auto"`: let the tests settle how many features there are."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..._core.options import Sparsity
from ..._core.types import Positions
from ..._hsic.choice import Choice
from ..._hsic.scope import exchanged, fitted, scope
from ..._model.evidence import needless
from ..._model.search import MOST, Search
from ..._model.signals import signals
from ..._model.tests import likeliest
from ..question import Question


class Decision(NamedTuple):
    """A choice, and what set its size if the user did not.

    That is the model's "search" of all features, its tests in "sifting" a method's best, the size of "scope",
    or the method's own "objective". Cross-validation gives a `reason`. With "search", `proposed` holds what
    HSIC-SCOPE picks, if it was asked.
    """

    choice: Choice
    reason: str = ""
    sized_by: Literal["", "search", "sifting", "scope", "objective"] = ""
    proposed: Sequence[int] | None = None


def full_search(question: Question) -> Search:
    """Return the model's search of all features. No kernel setting enters it."""
    return question.search(question.columns, np.inf if question.rule.is_fdr else MOST)


def searches_all(question: Question, sparsity: Sparsity) -> bool:
    """Say whether the picks can be the work of `full_search`."""
    method = question.options.method
    return method == "additive" or (method == "scope" and isinstance(sparsity, str))


def confirmed_among(question: Question, picks: Positions, sparsity: Sparsity) -> list[int]:
    """Return the picks that are significant: by the search that chose them, or by a search among them."""
    if searches_all(question, sparsity):
        search = full_search(question)
        found = search.confirmed()
        is_finished = search.room(found) > 0 or np.isin(picks, [*found, *search.kept]).all()
        if is_finished and np.isin(found, picks).all():
            return found
    return question.search(picks).confirmed()


def _undecided(question: Question, confirmed: list[int], columns: Positions) -> Positions:
    """Return the columns that are significant alone, and that the tests can neither confirm nor rule out.

    The likeliest come first. A rival of a confirmed feature is left out, since it is reported with that one.
    """
    alone, given = (question.tests.passing(columns, model, question.rule) for model in ([], confirmed))
    is_open = question.rule.passes(alone["p"], len(confirmed)) & ~np.isin(
        columns, [*confirmed, *question.kept]
    )
    places = np.flatnonzero(is_open)
    places = places[~needless(question.tests, confirmed, alone[places], given[places])]
    undecided = columns[places[likeliest(given[places])]]
    found = signals(question.tests, confirmed).values() if len(undecided) else ()
    return undecided[~np.isin(undecided, [rival for one in found if one.located for rival in one.rivals])]


def _proposals(question: Question, least: int, undecided: Positions) -> Positions:
    """Grow HSIC-SCOPE while each new pick would be significant with just the relevance that it adds.

    There is no need to go on once it has the `least` size, and holds all the `undecided` columns.
    """
    proposed, alone = question.kept, question.tests.passing(question.columns, [], question.rule)["p"]
    explained = question.problem.refit(proposed).gain
    for size in range(len(proposed) + 1, len(proposed) + MOST + 1):
        if size > least and np.isin(undecided, proposed).all():
            break
        if len(columns := exchanged(question.problem, size)) < size:
            break
        new = np.setdiff1d(columns, proposed)
        before, explained = explained, question.problem.refit(columns).gain
        # The logarithm of a p-value grows in proportion to the relevance behind it.
        added = (max(explained - before, 0) ** 0.5 / question.problem.relevance[new]).clip(0, 1)
        if not question.rule.passes(alone[question.columns.searchsorted(new)] ** added, size).all():
            break
        proposed = columns
    return np.sort(proposed)


def _with_proposals(question: Question, always: bool) -> tuple[Positions, Positions]:
    """Return the default's columns, and HSIC-SCOPE's: if they can change those, or else only if `always`."""
    search = full_search(question)
    confirmed, nothing = search.confirmed(), question.kept[:0]
    room = int(min(search.room(confirmed), len(question.columns)))
    certain = np.union1d(question.kept, np.array(confirmed, np.intp))
    undecided = _undecided(question, confirmed, question.columns) if room else nothing
    proposed = _proposals(question, len(certain), undecided) if always or len(undecided) else nothing
    return np.union1d(certain, undecided[np.isin(undecided, proposed)][:room]), proposed


def default_columns(question: Question) -> Positions:
    """Take what the model confirms, and those of HSIC-SCOPE's picks that it lacks the power to rule out."""
    return _with_proposals(question, always=False)[0]


def from_scope(question: Question) -> Decision:
    """Weigh the default's columns, and record which of them HSIC-SCOPE picks."""
    columns, proposed = _with_proposals(question, always=True)
    if len(columns) and np.array_equal(columns, proposed):
        own = scope(question.problem, len(columns))  # This adds the proof that they are the best, if any.
        is_best = own.optimal and np.array_equal(np.sort(own.columns), columns)
        choice = fitted(question.problem, columns, own.solver, is_best)
    else:
        choice = fitted(question.problem, columns, "exchange+model")
    return Decision(choice, sized_by="search", proposed=proposed.tolist())


def scope_size(at_size: Callable[[Question, int], Choice], question: Question) -> Decision:
    """Take as many features as the default method does."""
    columns = default_columns(question)
    choice = (
        at_size(question, len(columns)) if len(columns) else fitted(question.problem, columns, "exchange")
    )
    return Decision(choice, sized_by="scope")


def sifted(choose: Callable[[Question, int], Choice], question: Question) -> Decision:
    """Keep those of a method's best features that the tests do not rule out. `fdr` may need more of them."""
    size = len(question.kept) + MOST
    while True:
        choice = choose(question, min(size, len(question.columns)))
        confirmed = question.search(choice.columns).confirmed()
        if not question.rule.is_fdr or 2 * len(confirmed) <= size or len(choice.columns) < size:
            break
        size *= 2
    undecided = _undecided(question, confirmed, np.sort(choice.columns))
    stays = np.isin(choice.columns, [*question.kept, *confirmed, *undecided])
    parts = {name: getattr(choice, name)[stays] for name in ("columns", "weights", "gains")}
    return Decision(choice._replace(**parts), sized_by="sifting")


def own_size(choose: Callable[[Question, None], Choice], question: Question) -> Decision:
    """A maximiser returns its own answer. What it omits is named, and never added."""
    return Decision(choose(question, None), sized_by="objective")
