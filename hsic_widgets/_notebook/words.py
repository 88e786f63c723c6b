"""What the panel says."""

import math
from collections.abc import Sequence

from pandas.api.types import is_hashable

from .._results import Finding, Inquiry, Pick
from .._table.labels import At, counted, plain
from .._types import Label
from ..plots._marks import SMALLEST_P, p_text, percent
from .code import Sources
from .views import Outcome

MOST_NAMED = 3
MOST_LISTED = 20
DOUBTS = {"groups": "the rows may belong to groups", "order": "the rows may be a series"}
"""The suggestions that put every p-value in doubt until they are taken."""


def explain(error: BaseException) -> str:
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"


def name(label: Label) -> str:
    """Name a column in a sentence, where a bare number would read as a count."""
    label = plain(label)
    return f"column {label}" if type(label) is int else str(label)


def joined(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def value_name(value: object, sources: Sources) -> str:
    """Name what was given for a role: labels, or values by the user's expression."""
    if isinstance(value, list) and len(value) <= MOST_LISTED:
        return ", ".join(value_name(one, sources) for one in value)
    if value is None or value is True:
        return "none" if value is None else "the rows as they stand"
    if isinstance(value, At) or is_hashable(value):
        return name(value.position if isinstance(value, At) else value)
    return next((text for held, text in sources if held is value), "the given values")


def target_name(outcome: Outcome, sources: Sources) -> str:
    """Name the target by its labels, or by the user's expression if it came as bare values."""
    targets = outcome.analysis.targets
    if targets[0] in ("target", "target 0") and not isinstance(outcome.settings["target"], str | list):
        return next(
            (text for held, text in sources if held is outcome.settings["target"]), "the given values"
        )
    more = [f"{len(targets) - MOST_NAMED} more"] if len(targets) > MOST_NAMED else []
    return joined([*map(name, targets[:MOST_NAMED]), *more])


def heading(outcome: Outcome, sources: Sources) -> str:
    rows, features = outcome.analysis.shape
    inferred = " (inferred)" if outcome.settings["task"] == "auto" else ""
    groups = outcome.selection.n_groups
    within = f" in {counted(groups, 'group')}" if groups else ""
    size = f"{counted(rows, 'row')}{within} \N{MULTIPLICATION SIGN} {counted(features, 'feature')}"
    return f"{size} · {outcome.analysis.task}{inferred} · target: {target_name(outcome, sources)}"


def tags(pick: Pick) -> list[str]:
    source = {"audit": ["from audit"], "keep": ["pinned"], "candidate": ["runner-up"]}.get(pick.source, [])
    return source + ["unconfirmed"] * (pick.source != "candidate" and not pick.confirmed)


def share(pick: Pick) -> str:
    return "" if pick.source == "candidate" else percent(pick.share)


def p_value(p: float) -> str:
    """Write a p-value briefly: it keeps a second digit only where that could be read against a level."""
    return f"{p:.0e}".replace("e-0", "e-") if SMALLEST_P <= p < 0.001 else p_text(p)


def evidence(inquiry: Inquiry) -> str:
    facts = {
        "relevance": "" if math.isnan(inquiry.relevance) else f"{inquiry.relevance:.3g}",
        "p-value alone": p_value(inquiry.p_value),
        "given the picks, adjusted for the search": p_value(inquiry.p_value_given),
        "fit about as well in its place": ", ".join(map(name, inquiry.rivals)),
    }
    return " · ".join(f"{fact}: {value}" for fact, value in facts.items() if value)


def named_findings(outcome: Outcome) -> tuple[Finding, ...]:
    """Return the findings that the verdict names, and that its button adds, with no column twice.

    Pairs come first in the choice, since no other view would show them.
    """
    findings = () if outcome.audit is None else outcome.audit.findings
    named: list[Finding] = []
    for size, most in ((2, MOST_NAMED - 1), (1, MOST_NAMED)):
        for finding in findings:
            is_new = all(column not in one.columns for one in named for column in finding.columns)
            if len(finding.columns) == size and is_new and len(named) < most:
                named.append(finding)
    return tuple(sorted(named, key=lambda one: len(one.columns)))


def verdict(outcome: Outcome, auditing: bool) -> tuple[str, str]:
    """Return the verdict on a selection, and its tone: "clear", "flag" or "open"."""
    text, tone = _audited(outcome, auditing)
    doubts = dict.fromkeys(
        DOUBTS[one.option] for one in outcome.selection.suggestions if one.option in DOUBTS
    )
    if doubts:
        return f"Caution: {joined(list(doubts))} (see the note below). {text}", "flag"
    return text, tone


def _audited(outcome: Outcome, auditing: bool) -> tuple[str, str]:
    selection, audit, fdr = outcome.selection, outcome.audit, outcome.settings["fdr"]
    doubtful = sum(not pick.confirmed for pick in selection.picks)
    lead = counted(len(selection.picks), "feature") + (f", {doubtful} unconfirmed" if doubtful else "")
    if not selection.picks:
        lead = "Nothing is selected"
    elif fdr is not None:
        lead += f" at a false discovery rate of {fdr:g}"
    if audit is None:
        if auditing and not outcome.unaudited:
            return f"{lead}; checking for anything missed…", "open"
        return f"{lead}. {outcome.unaudited or 'The audit is off.'}", "open"
    if not audit.findings:
        weak = ", but there is too little data to rule much out" if audit.low_power else ""
        if not selection.picks:
            return f"No feature beats chance; the audit found nothing either{weak}.", "open"
        return f"{lead}; nothing else found{weak}.", "open" if weak or doubtful else "clear"
    named = named_findings(outcome)
    singles = [name(one.labels[0]) for one in named if len(one.labels) == 1]
    verb = f"{'also ' * bool(selection.picks)}matter{'s' * (len(singles) == 1)}"
    parts = [f"{joined(singles)} {verb}"] if singles else []
    parts += [
        f"{joined(list(map(name, one.labels)))} matter together" for one in named if len(one.labels) == 2
    ]
    columns = {column for one in named for column in one.columns}
    others = sum(not columns.issuperset(one.columns) for one in audit.findings)
    return f"{lead}; {'; '.join(parts)}{f' ({others:,} more flagged)' * bool(others)}.", "flag"


def notes(outcome: Outcome, extra: Sequence[str] = ()) -> list[str]:
    """Return the notes but those of suggestions, which stand apart with their buttons."""
    selection = outcome.selection
    suggested = {one.note for one in selection.suggestions}
    every = dict.fromkeys([*selection.notes, selection.reason, *extra])
    return [note for note in every if note and note not in suggested]
