"""The automatic size: let the audit add what a selection missed, and drop what the rest makes needless."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._work import track
from .audit import Auditor
from .chance import LEVEL

MOST = 30
"""No automatic selection holds more features than this, beside the kept ones."""
STRICT_LEVEL = 0.001
"""For a feature that has won one search among all columns, and so need not pay for it in full again."""
SAFE_MARGIN = 1.5
PASSES = 2


class Revision(NamedTuple):
    """The members, and whether the audit then found nothing more."""

    members: list[int]
    complete: bool


def _next_finding(auditor: Auditor, members: list[int]) -> tuple[int, ...]:
    found = auditor.flagged(members, LEVEL)[0] or auditor.flagged_pairs(members, LEVEL)[0]
    return found[0][0] if found else ()


def revise(
    auditor: Auditor, start: list[int], kept: list[int], doubts: Callable[[list[int]], dict[int, float]]
) -> Revision:
    """Add the top finding until there is none, and drop the needless members; twice at most, then add again.

    `start` has beaten chance, and comes weakest first. `doubts` says which of its members to test, and at
    what level. A member that was dropped and then flagged again stays for good.
    """
    members, dropped, safe = list(start), set[int](), set(kept)
    for passes in range(PASSES + 1):
        for _ in track(range(MOST + 1), "Adding what the audit finds", MOST):
            if not (found := _next_finding(auditor, members)) or len(members) + len(found) > MOST + len(kept):
                break
            members += found
            safe |= dropped & set(found)
        if auditor.low_power or passes == PASSES:
            break
        levels = doubts(members) | {column: STRICT_LEVEL for column in members if column not in start}
        doubtful = [j for j in members if j in levels and j not in safe]
        before = len(members)
        for column in track(doubtful, "Dropping needless features", len(doubtful)):
            others = [member for member in members if member != column]
            margin = auditor.margin(column, others, levels[column], shared=False)
            if margin < 1:
                members = others
                dropped.add(column)
            elif margin > SAFE_MARGIN:
                safe.add(column)
        if len(members) == before:
            break
    return Revision(members, complete=not found)


def prune(auditor: Auditor, ranked: Sequence[int], kept: Sequence[int]) -> list[int]:
    """From the weakest up, drop each column that the audit does not flag given the rest."""
    members = list(ranked)
    for column in track(reversed(ranked), "Dropping needless features", len(ranked)):
        others = [member for member in members if member != column]
        if column not in kept and auditor.margin(column, others, LEVEL) < 1:
            members = others
    return members
