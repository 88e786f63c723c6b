"""Saving a panel: the report leads as the screen does, and holds all that was on it."""

from os import PathLike
from pathlib import Path

from .. import plots
from .._export import OnScreen, write_folder
from . import views, words
from .source import UserTable
from .verdict import verdict
from .worker import stop_if_unwanted


def export(
    folder: str | PathLike[str],
    outcome: views.Outcome,
    look: views.Look,
    results: views.Results,
    source: UserTable,
    auditing: bool,
) -> Path:
    """Save the ranking, the effects, the view on screen, and each other view whose result is at hand."""
    from ..plots._sheet import draw

    ranking, effects = results.get("ranking", outcome), results.get("effects", outcome)
    audit = results.get("audit", outcome) if auditing else outcome.audit
    figures, captions, notes = {}, {}, []
    for view in views.VIEWS:
        if view == look.view or results.at_hand(view, outcome, look.feature) is not None:
            stop_if_unwanted()
            one, result = look._replace(view=view, page=None), results.get(view, outcome, look.feature)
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
    figures["marginals"] = draw(plots.marginals, selection)
    found = {"ranking": ranking, "audit": audit, "effects": outcome.with_target_name(effects)}
    return write_folder(folder, selection, code=code, figures=figures, screen=screen, **found)
