"""What the panel says of a selection: the verdict, alerts, suggestions and notes."""

from functools import partial
from html import escape
from typing import Any

import ipywidgets as w
from pandas.api.types import is_hashable

from ..._table.labels import plain
from .. import words
from .parts import Parts, assign, flag


class Status:
    """`verdict` and `alert` stand above the picture. `notes` is below it, since their length varies."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._state = parts, parts.state
        self._verdict = parts.make(w.HTML, "verdict")
        self._add = parts.button("add", self._add_findings, button_style="primary")
        self._suggestions: list[Any] = []
        self._suggested = parts.box("suggestions")
        self._notes = parts.make(w.HTML, "notes")
        self.verdict = parts.box("status", self._verdict, self._add)
        self.alert = parts.make(w.HTML, "alert")
        self.notes = parts.box("remarks", self._suggested, self._notes)

    def _add_findings(self) -> None:
        shown = self._state.shown
        found = [column for one in words.named_findings(shown) for column in one.columns]
        size = len({*found, *(pick.column for pick in shown.selection.picks)})
        self._state.mark(size, keep=found)

    def _take_suggestion(self, number: int) -> None:
        for suggestion in self._state.shown.selection.suggestions[number : number + 1]:
            self._state.take(suggestion)

    def refresh(self) -> None:
        state, shown = self._state, self._state.shown
        text, tone = words.verdict(shown, state.auditing)
        title = escape(text)
        self._verdict.value = f'<span class="hsic-{tone}" role="status" title="{title}">{title}</span>'
        if found := sum(len(one.columns) for one in words.named_findings(shown)):
            self._add.description = "Add it" if found == 1 else "Add them"
        flag(self._add, "hidden", not found)
        alert = f'<p class="hsic-message" role="status">{escape(state.message)}</p>' if state.message else ""
        if state.failure is not None:
            alert = f'<p class="hsic-error" role="alert">{escape(words.explain(state.failure))}</p>'
        self.alert.value = alert
        self._refresh_suggestions()
        lines = "".join(f"<li>{escape(note)}</li>" for note in words.notes(shown, self._other_notes()))
        self._notes.value = f"<ul>{lines}</ul>" if lines else ""

    def _other_notes(self) -> list[str]:
        """Return the notes of the result in the picture, and of a null check that still applies."""
        state, picture = self._state, self._state.picture
        notes = (
            list(getattr(picture.result, "notes", ())) if picture and picture.outcome is state.shown else []
        )
        if (check := state.results.at_hand("null_check", state.shown)) is not None:
            notes += [check.summary] * (check.summary != state.message) + list(check.notes)
        return notes

    def _refresh_suggestions(self) -> None:
        parts, suggestions = self._parts, self._state.shown.selection.suggestions
        for number in range(len(self._suggestions), len(suggestions)):
            take = parts.button("take", partial(self._take_suggestion, number))
            self._suggestions.append(parts.box("suggestion", parts.make(w.HTML, "suggested"), take))
        for row, suggestion in zip(self._suggestions, suggestions, strict=False):
            note, take = row.children
            note.value = escape(suggestion.note)
            option, value = suggestion.option, plain(suggestion.value)
            assign(
                take, description=f"Use {option}={value!r}" if is_hashable(value) else f"Use these {option}"
            )
        self._suggested.children = self._suggestions[: len(suggestions)]
