"""Saving a panel: the report leads as the screen does, and holds all that was on it."""

from os import PathLike
from pathlib import Path

from .._export import OnScreen, write_folder
from . import views, words
from .source import Source
from .verdict import verdict
from .worker import stop_if_unwanted


def export(
    folder: str | PathLike[str],
    outcome: views.Outcome,
    look: views.Look,
    results: views.Results,
    source: Source,
    auditing: bool,
) -> Path:
    """Save the ranking, the view on screen, and each other view whose result is at hand."""
    ranking = results.get("ranking", outcome)
    audit = results.get("audit", outcome) if auditing else outcome.audit
    figures, captions, notes = {}, {}, []
    for view in views.VIEWS:
        if view == look.view or results.at_hand(view, outcome, look.feature) is not None:
            stop_if_unwanted()
            one, result = look._replace(view=view), results.get(view, outcome, look.feature)
            figures[view] = views.figure(one, outcome, result)
            captions[view] = words.caption(one, outcome, result)
            notes += result.notes
    lead = [one.note for one in outcome.selection.suggestions]
    if source.is_edited:
        lead.append(words.EDITED)
    if (check := results.at_hand("null_check", outcome)) is not None:
        lead.append(check.summary)
        notes += check.notes
    text, tone, _ = verdict(outcome, auditing)
    screen = OnScreen(words.heading(outcome), text, tone, lead, captions, notes)
    selection, code = outcome.with_target_name(outcome.selection), source.code(outcome)
    return write_folder(
        folder, selection, code=code, figures=figures, ranking=ranking, audit=audit, screen=screen
    )
