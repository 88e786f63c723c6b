"""`sparsity="auto"`: let the evidence settle the size, and say why."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._evidence.audit import coverage_notes, findings
from .._evidence.family import likeliest
from .._evidence.judgement import confirm, needless, scarcity
from .._evidence.stepwise import Stepwise
from .._solver.search import search
from .._table.labels import counted, listing
from .._types import Array
from .choice import Choice
from .problem import Problem
from .scope import exchanged, fitted

MOST = 30
"""Without `fdr`, no automatic selection holds more than this beside the kept features: more are hard to
read."""
NAMED = 3


class Decision(NamedTuple):
    """A choice, the reason for its size, the `steps` that settled it and the features they `added`."""

    choice: Choice
    reason: str = ""
    steps: Stepwise | None = None
    added: frozenset[int] = frozenset()


def _start(problem: Problem) -> Array:
    """Grow HSIC-SCOPE while each new pick would beat chance with just the relevance that it adds."""
    start, family = problem.kept, problem.family
    for size in range(len(start) + 1, len(start) + MOST + 1):
        columns = exchanged(problem, size)
        new = ~np.isin(columns, np.union1d(start, problem.kept))
        if len(columns) < size:
            break
        # The logarithm of a p-value grows in proportion to the relevance behind it.
        added = np.sqrt(fitted(problem, columns, "").gains[new]) / problem.relevance[columns[new]]
        p = family.test(columns[new], [])["p"] ** added.clip(0, 1)
        if not problem.rule.passes(family.adjusted(p), size).all():
            break
        start = columns
    return np.sort(start)


def _unsettled(problem: Problem, steps: Stepwise, columns: Array) -> tuple[Array, Array]:
    """Part the unconfirmed columns that beat chance alone: those that may add something, and the rest."""
    family, columns = problem.family, np.setdiff1d(columns, [*steps.confirmed, *problem.kept]).astype(np.intp)
    alone, given = family.scan(columns, []), family.scan(columns, steps.confirmed)
    order = likeliest(given)
    order = order[problem.rule.passes(family.adjusted(alone["p"][order]), len(steps.confirmed))]
    goes = needless(family, alone[order], given[order])
    return columns[order[~goes]], columns[order[goes]]


def _what_is_left(problem: Problem, steps: Stepwise, members: Array) -> str:
    family, given, few = problem.family, members.tolist(), scarcity(problem.family)
    if given and family.determines(given):
        return "together they leave nothing of the target to explain"
    if found := findings(family, given, problem.options.level):
        flags = f"the audit still flags {listing(found[0].labels)}{' and more' * (len(found) > 1)}"
        if not steps.is_exhaustive:
            return flags
        if len(members) > len(steps.confirmed):
            return f"with the unconfirmed ones given too, {flags}"
        return f"{flags}, but that does not stay confirmed once it is added"
    found_none = f"the audit found nothing{' else' * bool(given)}"
    return f"{found_none}, but with {few} it has little power" if few else found_none


def _reason(problem: Problem, steps: Stepwise, middle: list[str], unsettled: Array, members: Array) -> str:
    confirmed = len(steps.confirmed)
    count = counted(confirmed, "feature") if confirmed else "no feature"
    parts = [f"{len(problem.kept)} kept"] * bool(len(problem.kept))
    parts += [f"{count} {'is' if confirmed < 2 else 'are'} confirmed at {problem.rule}", *middle]
    if len(unsettled):
        verbs, whose = "beats chance alone and stays", "its"
        if len(unsettled) > 1:
            verbs, whose = "beat chance alone and stay", "their"
        parts.append(
            f"{len(unsettled)} more {verbs}, unconfirmed, since nothing shows that the others carry "
            f"{whose} information"
        )
    return f"Automatic size: {'; '.join([*parts, _what_is_left(problem, steps, members)])}."


def _as_searched(problem: Problem, columns: Array) -> Choice:
    """Weigh HSIC-SCOPE's own picks, and see if they are proven the best of their size."""
    solver = "skscope" if problem.options.solver == "skscope" else "exchange"
    found = search(problem.quadratic, len(columns), problem.memory(problem.hsic.key), solver)
    same = np.array_equal(np.sort(problem.quadratic.columns[found.fit.members]), columns)
    return fitted(problem, columns, solver, found.optimal and same and len(columns) > 0)


def from_scope(problem: Problem) -> Decision:
    """Start from HSIC-SCOPE, add what the picks leave unexplained, and drop what the others carry."""
    names, start, most = problem.design.names, _start(problem), np.inf if problem.rule.is_fdr else MOST
    steps = Stepwise(problem.family, problem.rule, problem.columns, problem.kept.tolist(), most)
    unsettled, dropped = _unsettled(problem, steps.run(start.tolist()), start)
    notes = []
    if steps.places_left < max(1, len(unsettled)):
        unsettled = unsettled[: int(steps.places_left)]
        notes.append(
            f"sparsity='auto' stops at {MOST} features, and more may matter. Give fdr, or a larger sparsity."
        )
    members = np.unique([*problem.kept, *steps.confirmed, *unsettled]).astype(np.intp)
    added = [column for column in steps.confirmed if column not in start]
    choice = (
        _as_searched(problem, members)
        if np.array_equal(members, start)
        else fitted(problem, members, "exchange+audit")
    )
    middle = [f"the audit added {listing(names(added), NAMED)}"] * bool(added)
    middle += [f"the picks carry the information of {listing(names(dropped), NAMED)}, now dropped"] * bool(
        len(dropped)
    )
    choice = choice._replace(notes=(*coverage_notes(problem.family, members.tolist()), *notes))
    return Decision(choice, _reason(problem, steps, middle, unsettled, members), steps, frozenset(added))


def scope_size(at_size: Callable[[Problem, int], Choice], problem: Problem) -> Decision:
    """Take as many features as HSIC-SCOPE's automatic selection has."""
    choice = from_scope(problem).choice
    size = len(choice.columns)
    reason = (
        f"Automatic size, taken from HSIC-SCOPE, which selects {counted(size, 'feature')} at {problem.rule}."
    )
    return Decision(at_size(problem, size) if size else choice, reason)


def sifted(choose: Callable[[Problem, int], Choice], problem: Problem) -> Decision:
    """Keep those of a method's leading features that the evidence supports. `fdr` may need more."""
    size = len(problem.kept) + MOST
    while True:
        choice = choose(problem, min(size, len(problem.columns)))
        steps = confirm(problem.family, problem.rule, choice.columns, problem.kept.tolist())
        if not problem.rule.is_fdr or 2 * len(steps.confirmed) <= size or len(choice.columns) < size:
            break
        size *= 2
    unsettled, _ = _unsettled(problem, steps, choice.columns)
    stays = np.isin(choice.columns, [*problem.kept, *steps.confirmed, *unsettled])
    middle = [f"{problem.options.method} offered {len(stays)}"]
    choice = choice._replace(
        columns=choice.columns[stays], weights=choice.weights[stays], gains=choice.gains[stays]
    )
    return Decision(choice, _reason(problem, steps, middle, unsettled, choice.columns), steps)


def own_size(choose: Callable[[Problem, None], Choice], problem: Problem) -> Decision:
    """A maximiser returns its own answer: the audit adds a note, never a feature."""
    choice = choose(problem, None)
    found = findings(problem.family, choice.columns.tolist(), problem.options.level)
    if missed := [one.labels[0] for one in found if len(one.labels) == 1]:
        choice = choice._replace(
            notes=(*choice.notes, f"The audit finds information left in {listing(missed)}.")
        )
    return Decision(choice, "Automatic size: the size at which joint HSIC is largest.")
