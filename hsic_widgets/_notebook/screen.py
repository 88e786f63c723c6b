"""The panel on the page: the widgets, then the picture and the picks as outputs of their own.

Widgets do not survive saving, but outputs with a display id do. While the widgets live, their style sheet
hides the saved picks, which they show better.
"""

import uuid
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from typing import Any

import ipywidgets as w
from IPython.display import display

from . import words
from .controls import Controls, Options
from .export import export
from .parts import Parts, assign, flag
from .picks import Picks
from .picture import Painter
from .settings import DEFAULTS, marking, part
from .state import State, explain
from .views import VIEWS
from .worker import Progress

STYLE = files(__package__).joinpath("panel.css").read_text(encoding="utf-8")


class Export:
    """The drawer with the code to copy and the button that saves files."""

    def __init__(self, parts: Parts) -> None:
        self._state = parts.state
        self._code = parts.make(w.Textarea, "code", tooltip="Code that repeats this selection")
        self._folder = parts.make(w.Text, "folder", description="folder", value="hsic_selection")
        save = parts.button("save", self._save, description="Save table, code and figures")
        self.widget = parts.box("drawer export", self._code, parts.box("line", self._folder, save))

    def _save(self) -> None:
        state, folder = self._state, self._folder.value.strip() or "hsic_selection"
        state.chore("Saving", lambda outcome: f"Saved in {export(state, outcome, folder)}")

    def refresh(self) -> None:
        code = self._state.code(self._state.shown)
        assign(self._code, value=code, rows=min(code.count("\n") + 1, 14))


class Screen:
    """Keeps the page in step with a state. Every refresh sends only what has changed."""

    def __init__(self, state: State) -> None:
        state.start_painting(Painter())
        self._state, self._id = state, uuid.uuid4().hex
        self._parts = parts = Parts(state)
        self._sent: dict[str, Any] = {}
        self._loading: Progress | None = None
        self._picks = Picks(parts)
        self._controls = Controls(parts, self._picks.find)
        self._heading = parts.make(w.HTML, "heading")
        self._verdict = parts.make(w.HTML, "verdict")
        self._add = parts.button("add", self._add_findings, button_style="primary")
        self._progress = parts.make(w.HTML, "progress")
        self._cancel = parts.button("cancel", state.cancel, description="Cancel")
        self._work = parts.box("work", self._progress, self._cancel)
        self._notes = parts.make(w.HTML, "notes")
        self._views = parts.control(
            w.ToggleButtons,
            "views",
            lambda view: state.change({}, view),
            options=list(VIEWS),
            tooltips=list(VIEWS.values()),
        )
        self._drawers: dict[str, Options | Export] = {}
        self._toggles = {
            name: parts.control(w.ToggleButton, f"toggle-{name}", self._fold, description=text)
            for name, text in (("options", "Options"), ("export", "Code & export"))
        }
        reset = parts.button(
            "reset", self._reset, description="Reset", tooltip="Go back to the first settings"
        )
        self._unfolded = parts.box("drawers")
        style = f"<style>{STYLE}.hsic-saved-{self._id} {{display: none}}</style>"
        self.widget = parts.box(
            "panel",
            parts.make(w.HTML, "style", value=style),
            parts.box("top", self._heading, *self._toggles.values(), reset),
            parts.box("middle", self._controls.widget, self._picks.widget),
            self._unfolded,
            self._picks.excluded,
            parts.box("status", self._verdict, self._add, self._work),
            self._notes,
            self._views,
        )
        self.refresh()
        state.listeners.insert(0, self.refresh)

    def show(self) -> None:
        with self._state.worker.lock:
            bundle = self.widget._repr_mimebundle_()
            display({**bundle, "text/plain": "Run this cell to bring back the panel's controls."}, raw=True)
            self._send_picture(update=False)
            self._send_picks(update=False)

    def close(self) -> None:
        self._parts.close()

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Say why the controls do not answer yet."""
        self._loading = Progress("Loading the solver", None)
        try:
            self.refresh()
            yield
        finally:
            self._loading = None
            self.refresh()

    def _add_findings(self) -> None:
        state = self._state
        shown = state.shown
        found = dict.fromkeys(column for one in words.named_findings(shown) for column in one.columns)
        changes = marking(shown.analysis.labels, shown.settings, keep=found)
        if "sparsity" in changes:
            changes["sparsity"] = len({*found, *(pick.column for pick in shown.selection.picks)})
        state.change(changes)

    def _reset(self) -> None:
        self._picks.find.value = ""
        self._state.change(part(self._state.initial, DEFAULTS))

    def _fold(self, _open: bool) -> None:
        with self._parts.writing():
            if self._toggles["options"].value and "options" not in self._drawers:
                self._drawers["options"] = Options(self._parts, self._controls)
            if self._toggles["export"].value and "export" not in self._drawers:
                self._drawers["export"] = Export(self._parts)
            self.refresh()

    def refresh(self) -> None:
        state = self._state
        with self._parts.writing():
            if self._sent:
                self._send_picture(update=True)
            self._picks.refresh()
            self._controls.refresh()
            unfolded = [self._drawers[name] for name in self._drawers if self._toggles[name].value]
            for drawer in unfolded:
                drawer.refresh()
            self._unfolded.children = [drawer.widget for drawer in unfolded]
            self._heading.value = escape(words.heading(state.shown, state.sources))
            self._views.value = state.view
            self._refresh_status()
            if self._sent and state.resting:
                self._picks.add_spares()
                self._send_picks(update=True)

    def _refresh_status(self) -> None:
        state = self._state
        shown, progress = state.shown, state.worker.progress or self._loading
        text, tone = words.verdict(shown, state.auditing)
        self._verdict.value = f'<span class="hsic-{tone}" role="status">{escape(text)}</span>'
        found = sum(len(one.columns) for one in words.named_findings(shown))
        if found:
            self._add.description = "Add it" if found == 1 else "Add them"
        flag(self._add, "hidden", not found)

        flag(self.widget, "outdated", progress is not None and state.wanted is not shown.settings)
        flag(self._work, "hidden", progress is None)
        if progress is not None:
            value = "" if not progress.share else f' value="{progress.share:.2f}"'
            self._progress.value = f"<label>{progress.title}… <progress{value}></progress></label>"
            flag(self._cancel, "hidden", progress is self._loading or state.worker.synchronous)

        lines = [f"<li>{escape(note)}</li>" for note in words.notes(shown, state.view_notes())]
        alert = f'<p class="hsic-message" role="status">{escape(state.message)}</p>' if state.message else ""
        if state.failure is not None:
            alert = f'<p class="hsic-error" role="alert">{escape(explain(state.failure))}</p>'
        self._notes.value = alert + (f"<ul>{''.join(lines)}</ul>" if lines else "")

    def _is_news(self, name: str, value: Any, update: bool) -> bool:
        sent, self._sent[name] = self._sent.get(name), value
        return not update or sent != value

    def _send_picture(self, update: bool) -> None:
        state = self._state
        picture, outdated = state.picture, state.worker.progress is not None and not state.settled
        if not self._is_news("picture", (picture, outdated), update):
            return
        text = f"{VIEWS[state.view]}."
        data, metadata = {"text/plain": text if picture else "There is no picture."}, {}
        if picture is not None:
            data["image/png"] = b64encode((picture.faded() if outdated else picture).png).decode()
            metadata["image/png"] = {"width": picture.width, "height": picture.height, "alt": text}
        display(data, metadata=metadata, raw=True, display_id=f"{self._id}-picture", update=update)

    def _send_picks(self, update: bool) -> None:
        shown = self._state.shown
        if not self._is_news("picks", (shown.selection, shown.audit), update):
            return
        verdict = "" if shown.audit is None else words.verdict(shown, True)[0]
        page = words.saved_html(shown, verdict)
        data = {
            "text/html": f'<div class="hsic-saved-{self._id} tex2jax_ignore mathjax_ignore">{page}</div>',
            "text/plain": words.saved_text(shown, verdict),
        }
        display(data, raw=True, display_id=f"{self._id}-picks", update=update)
