"""What the panel says."""

from collections.abc import Sequence
from html import escape

from .._results import Finding, Pick
from .._table.labels import counted, plain
from .._types import Label
from .code import Sources
from .views import Outcome

MOST_NAMED = 3


def name(label: Label) -> str:
    """Name a column in a sentence, where a bare number would read as a count."""
    label = plain(label)
    return f"column {label}" if type(label) is int else str(label)


def joined(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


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
    size = f"{counted(rows, 'row')} \N{MULTIPLICATION SIGN} {counted(features, 'feature')}"
    return f"{size} · {outcome.analysis.task}{inferred} · target: {target_name(outcome, sources)}"


def tags(pick: Pick) -> list[str]:
    source = {"audit": ["from audit"], "keep": ["pinned"]}.get(pick.source, [])
    return source + ["unconfirmed"] * (pick.source == "candidate" or not pick.confirmed)


def named_findings(outcome: Outcome) -> tuple[Finding, ...]:
    """Return the findings that the verdict names, and that its button adds. A pair is never crowded out."""
    findings = () if outcome.audit is None else outcome.audit.findings
    pairs = tuple(one for one in findings if len(one.labels) == 2)[: MOST_NAMED - 1]
    return tuple(one for one in findings if len(one.labels) == 1)[: MOST_NAMED - len(pairs)] + pairs


def verdict(outcome: Outcome, auditing: bool) -> tuple[str, str]:
    """Return the verdict on a selection, and its tone: "clear", "flag" or "open"."""
    selection, audit = outcome.selection, outcome.audit
    doubtful = sum(not pick.confirmed for pick in selection.picks)
    lead = counted(len(selection.picks), "feature") + (f", {doubtful} unconfirmed" if doubtful else "")
    lead = lead if selection.picks else "No feature beats chance"
    after = " The best candidates are listed, unconfirmed." if selection.candidates else ""
    if audit is None:
        if auditing and not outcome.unaudited:
            return f"{lead}; checking for anything missed…", "open"
        return f"{lead}. {outcome.unaudited or 'The audit is off.'}{after}", "open"
    if not audit.findings:
        found = "nothing else found" if selection.picks else "the audit found nothing either"
        weak = ", but there are too few rows to rule much out" if audit.low_power else ""
        return (
            f"{lead}; {found}{weak}.{after}",
            "open" if weak or doubtful or not selection.picks else "clear",
        )
    named = named_findings(outcome)
    singles = [name(one.labels[0]) for one in named if len(one.labels) == 1]
    parts = [f"{joined(singles)} also matter{'s' * (len(singles) == 1)}"] if singles else []
    parts += [
        f"{joined(list(map(name, one.labels)))} matter together" for one in named if len(one.labels) == 2
    ]
    more = f" ({len(audit.findings) - len(named):,} more flagged)" if len(audit.findings) > len(named) else ""
    return f"{lead}; {'; '.join(parts)}{more}.", "flag"


def notes(outcome: Outcome, extra: Sequence[str] = ()) -> list[str]:
    selection = outcome.selection
    return list(dict.fromkeys(filter(None, [*selection.notes, selection.reason, *extra])))


def _saved_rows(outcome: Outcome) -> list[tuple[str, str, str]]:
    picks = (*outcome.selection.picks, *outcome.selection.candidates)
    return [(name(pick.label), f"{pick.weight:#.3g}", ", ".join(tags(pick))) for pick in picks]


def saved_text(outcome: Outcome, verdict: str) -> str:
    """Return the picks for a saved notebook. pandas would take longer over it than the solve does."""
    rows = _saved_rows(outcome)
    width = max((len(row[0]) for row in rows), default=0)
    table = [f"{label:<{width}}  {weight:>9}  {marks}".rstrip() for label, weight, marks in rows]
    lines = [
        outcome.selection.summary,
        *table,
        verdict,
        *(f"Note: {note}" for note in outcome.selection.notes),
    ]
    return "\n".join(filter(None, lines))


def saved_html(outcome: Outcome, verdict: str) -> str:
    def wrap(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    rows = "".join(f"<tr>{wrap('td', row)}</tr>" for row in _saved_rows(outcome))
    head = wrap("th", ["feature", "weight", ""])
    page = wrap("p", [outcome.selection.summary])
    page += f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>" if rows else ""
    page += f"{wrap('p', [verdict])}<ul>{wrap('li', outcome.selection.notes)}</ul>"
    # JupyterLab typesets text between dollar signs unless each stands in an element of its own.
    return page.replace("$", "<span>$</span>")
