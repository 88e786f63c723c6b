"""The automatic size: let the audit add what a selection missed, and drop what the rest makes needless."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._work import track
from .audit import Auditor
from .chance import LEVEL

MOST = 30
"""No automatic selection adds more features than this."""
STAY_LEVEL = 0.001


class Revision(NamedTuple):
    """The members, and whether the audit then found nothing more."""

    members: list[int]
    complete: bool


def _drop_one(auditor: Auditor, members: list[int], doubtful: Sequence[int], trusted: set[int]) -> int | None:
    """Return the member that the others make most needless, if any.

    One that has already beaten chance need not pay again for the search among all columns.
    """
    margins = {}
    for column in doubtful:
        others = [member for member in members if member != column]
        level, shared = (STAY_LEVEL, False) if column in trusted else (LEVEL, True)
        margins[column] = auditor.margin(column, others, level, shared)
    weakest = min(margins, key=margins.__getitem__, default=None)
    return weakest if weakest is not None and margins[weakest] < 1 else None


def revise(
    auditor: Auditor, start: Sequence[int], kept: Sequence[int], in_doubt: Callable[[list[int]], list[int]]
) -> Revision:
    """Add the top finding until there is none, then drop one needless member, and repeat.

    `start` has beaten chance. Such a member is tested only while `in_doubt` lists it. A dropped column never
    returns, so this ends.
    """
    members, dropped, paired = list(start), set[int](), set[int]()
    complete = False
    for _ in track(range(4 * MOST), "Choosing the size", 4 * MOST):
        room = MOST + len(kept) - len(members)
        found = [ends for ends, _ in auditor.flagged(members, LEVEL)[0] if dropped.isdisjoint(ends)]
        found = found or [
            ends for ends, _ in auditor.flagged_pairs(members, LEVEL)[0] if dropped.isdisjoint(ends)
        ]
        complete = not found
        if found and len(found[0]) <= room:
            members += found[0]
            paired.update(found[0] if len(found[0]) == 2 else ())
            continue
        if auditor.low_power:
            break
        doubtful = sorted(({*in_doubt(members)} | (set(members) - set(start))) - set(kept))
        before = len(members)
        while (needless := _drop_one(auditor, members, doubtful, {*start, *paired})) is not None:
            members.remove(needless)
            dropped.add(needless)
            doubtful = sorted(({*in_doubt(members)} | (set(members) - set(start))) & set(doubtful) - dropped)
        if len(members) == before:
            break
    return Revision(members, complete)


def prune(auditor: Auditor, ranked: Sequence[int], kept: Sequence[int]) -> list[int]:
    """From the weakest up, drop each column that the audit does not flag given the rest."""
    members = list(ranked)
    for column in track(reversed(ranked), "Choosing the size", len(ranked)):
        others = [member for member in members if member != column]
        if column not in kept and auditor.margin(column, others, LEVEL) < 1:
            members = others
    return members
