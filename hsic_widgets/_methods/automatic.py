"""Each method at `sparsity="auto"`, with the reason for the size."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._evidence.auto import MOST, STRICT_LEVEL, prune, revise
from .._evidence.chance import LEVEL
from .._solver.search import warm_start
from .._table.labels import counted, listing
from .._types import Array
from .catalogue import JOINT, Choice, at_size, fitted, joint, scope
from .problem import Problem

ENTANGLED = 0.03
"""Two members depend on each other if their normalised HSIC is this far above its chance level."""
NARROWLY = 1.5


def _beyond_chance(problem: Problem) -> Array:
    """Grow HSIC-SCOPE while every pick that is not kept beats chance. Return the weakest first."""
    quadratic, remember, size = problem.quadratic, problem.memory(problem.hsic.key), len(problem.kept)
    while size < len(problem.kept) + MOST:
        columns = quadratic.ids[warm_start(quadratic, size + 1, remember).members]
        sound = problem.confirmed(columns, problem.refit(columns)) | np.isin(columns, problem.kept)
        if len(columns) <= size or not sound.all():
            break
        size += 1
    if size == len(problem.kept):
        return problem.kept
    choice = scope(problem, size)
    return choice.columns[np.argsort(choice.gains, kind="stable")]


def _doubts(problem: Problem, members: list[int]) -> dict[int, float]:
    """Return the level at which to test each member that may be luck (it is weak) or another's stand-in.

    Any other member depends on the target and on no other member, so it is needed.
    """
    columns = np.array(members, dtype=np.intp)
    excess = problem.hsic.among(columns) - problem.hsic.chance_redundancy(columns, columns)
    np.fill_diagonal(excess, 0)
    levels = dict.fromkeys(columns[(excess > ENTANGLED).any(axis=1)].tolist(), LEVEL)
    if problem.auditor.rows == problem.table.n:  # On a sample, the audit cannot see a weak feature.
        weak = problem.relevance[columns] < NARROWLY * problem.needed(columns)
        levels |= dict.fromkeys(columns[weak].tolist(), STRICT_LEVEL)
    return levels


def _scope(problem: Problem) -> Choice:
    auditor, start, table = problem.auditor, _beyond_chance(problem).tolist(), problem.table
    members, complete = revise(auditor, start, problem.kept.tolist(), partial(_doubts, problem))
    added, dropped = [j for j in members if j not in start], [j for j in start if j not in members]
    if start and not added and not dropped:
        choice = scope(problem, len(start))
    else:
        choice = fitted(problem, np.array(sorted(members), dtype=np.intp), "exchange+audit")
    count = len(start) - len(problem.kept)
    steps = [f"{counted(count, 'feature') if count else 'no single feature'} beat{'s' * (count < 2)} chance"]
    if len(problem.kept):
        steps[0] = f"{len(problem.kept)} kept, and beside them {steps[0]}"
    if added:
        steps.append(f"the audit added {listing(table.names(added))}")
    if dropped:
        steps.append(f"the audit dropped {listing(table.names(dropped))}, as needless beside the others")
    if auditor.low_power:
        steps.append(f"with {auditor.rows} rows the audit has little power, so chance decided")
    elif complete:
        steps.append("the audit found nothing else")
    notes = auditor.limits(members)
    if not complete or len(members) == len(problem.kept) + MOST:
        notes.append(
            f"sparsity='auto' stops at {MOST} features, and more may matter. Give a larger sparsity."
        )
    return replace(
        choice,
        confirmed=choice.confirmed | np.isin(choice.columns, np.setdiff1d(members, problem.kept)),
        audited=frozenset(added),
        notes=tuple(notes),
        reason=f"Automatic size: {'; '.join(steps)}.",
    )


def _pruned(problem: Problem, choice: Choice) -> Choice:
    """Keep what the audit flags given the rest or, where it has little power, what beats chance."""
    auditor, order = problem.auditor, np.argsort(-choice.weights, kind="stable")
    stays = np.isin(choice.columns, prune(auditor, choice.columns[order].tolist(), problem.kept.tolist()))
    confirmed = choice.confirmed | (stays & ~np.isin(choice.columns, problem.kept))
    rule = f"the audit flags {{}} given the others, at level {LEVEL:g}"
    if auditor.low_power:
        stays |= choice.confirmed
        rule = f"{{}} beat chance; with {auditor.rows} rows the audit has little power"
    reason = f"Automatic size: of {counted(len(stays), 'feature')} with weight, {rule.format(stays.sum())}."
    columns, weights, gains = choice.columns[stays], choice.weights[stays], choice.gains[stays]
    return replace(
        choice, columns=columns, weights=weights, gains=gains, confirmed=confirmed[stays], reason=reason
    )


def _maximised(problem: Problem, choice: Choice) -> Choice:
    """The maximisers return their own answer: the audit adds a note, never a feature."""
    given, notes = choice.columns.tolist(), list(choice.notes)
    if missed := [ends[0] for ends, _ in problem.auditor.flagged(given, LEVEL)[0]]:
        notes.append(f"The audit finds information left in {listing(problem.table.names(missed))}.")
    return replace(
        choice, notes=tuple(notes), reason="Automatic size: the size at which joint HSIC is largest."
    )


def automatic(problem: Problem) -> Choice:
    method = problem.options.method
    if method in JOINT:
        return (_pruned if method == "conditional" else _maximised)(problem, joint(problem, None))
    choice = _scope(problem)
    if method == "scope":
        return choice
    reason = choice.reason.replace("Automatic size:", "Automatic size, taken from HSIC-SCOPE:")
    return replace(at_size(problem, len(choice.columns)) if len(choice.columns) else choice, reason=reason)
