"""What the panel says of a selection: the verdict, alerts, suggestions and notes."""

from functools import partial
from html import escape
from typing import Any

import ipywidgets as w

from .. import words
from ..verdict import DOUBTS, Remedy, verdict
from .parts import Parts, assign, flag


class Status:
    """`verdict` and `alert` stand above the picture. `notes` is below it, since their length varies."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._state = parts, parts.state
        self._verdict = parts.make(w.HTML, "verdict")
        self._remedy: Remedy | None = None
        self._button = parts.button("remedy", self._apply_remedy, button_style="primary")
        self._suggestions: list[Any] = []
        self._suggested = parts.box("suggestions")
        self._notes = parts.make(w.HTML, "notes")
        self._history = parts.make(w.HTML, "history")
        self.verdict = parts.box("status", self._verdict, self._button)
        self.alert = parts.make(w.HTML, "alert")
        self.notes = parts.box("remarks", self._suggested, self._notes, self._history)

    def _apply_remedy(self) -> None:
        if self._remedy is not None:
            self._state.apply(self._remedy)

    def _take_suggestion(self, number: int) -> None:
        for suggestion in self._state.shown.selection.suggestions[number : number + 1]:
            self._state.take(suggestion)

    def refresh(self) -> None:
        state, shown = self._state, self._state.shown
        text, tone, self._remedy = verdict(shown, state.auditing)
        title = escape(text)
        self._verdict.value = f'<span class="hsic-{tone}" role="status" title="{title}">{title}</span>'
        if self._remedy is not None:
            self._button.description = self._remedy.text
        flag(self._button, "hidden", self._remedy is None)
        self.alert.value = self._alerts()
        self._refresh_suggestions()
        lines = "".join(
            f'<li tabindex="0">{escape(note)}</li>' for note in words.notes(shown, self._other_notes())
        )
        self._notes.value = f"<ul>{lines}</ul>" if lines else ""
        reason = escape(shown.selection.reason)
        self._history.value = reason and f"<details><summary>Why this many?</summary>{reason}</details>"

    def _alerts(self) -> str:
        state = self._state
        edited = f'<p class="hsic-edited" role="status">{words.EDITED}</p>' if state.source.is_edited else ""
        if state.failure is not None:
            return f'{edited}<p class="hsic-error" role="alert">{escape(words.explain(state.failure))}</p>'
        if state.message:
            return f'{edited}<p class="hsic-message" role="status">{escape(state.message)}</p>'
        return edited

    def _other_notes(self) -> list[str]:
        """Return the notes of the result in the picture, and of a null check that still applies."""
        state, picture = self._state, self._state.picture
        notes = (
            list(getattr(picture.result, "notes", ())) if picture and picture.outcome is state.shown else []
        )
        if (check := state.results.at_hand("null_check", state.shown)) is not None:
            notes += [note for note in (check.summary, *check.notes) if note != state.message]
        return notes

    def _refresh_suggestions(self) -> None:
        parts, suggestions = self._parts, self._state.shown.selection.suggestions
        for number in range(len(self._suggestions), len(suggestions)):
            take = parts.button("take", partial(self._take_suggestion, number))
            self._suggestions.append(parts.box("suggestion", parts.make(w.HTML, "suggested"), take))
        for row, suggestion in zip(self._suggestions, suggestions, strict=False):
            note, take = row.children
            text = escape(suggestion.note)
            if suggestion.option == "structure":  # The table has said it already.
                text = f'<details><summary>Why "one of many"?</summary>{text}</details>'
            note.value = text
            flag(row, "doubt", suggestion.option in DOUBTS)
            assign(take, description=words.offer(suggestion))
            flag(take, "hidden", self._remedy is not None and self._remedy.suggestion is suggestion)
        self._suggested.children = self._suggestions[: len(suggestions)]
