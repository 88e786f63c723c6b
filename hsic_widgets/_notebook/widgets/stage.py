"""The tabs of the views, the picture with its caption, and the progress of slow work."""

from functools import partial
from html import escape

import ipywidgets as w

from .. import words
from ..picture import Picture
from ..settings import columns
from ..views import VIEWS, asked_column
from .parts import Parts, assign, flag
from .picks import toggle


def _caption(picture: Picture) -> str:
    result = picture.result
    if picture.view == "feature" and result is not None:
        heading = f"<b>{escape(words.name(result.label))}</b>: {escape(result.status)}"
        return f"{heading}<small>{escape(words.evidence(result))}</small>"
    return escape(result.summary) if picture.view in ("ranking", "evaluation") and result is not None else ""


class Stage:
    def __init__(self, parts: Parts) -> None:
        self._state = state = parts.state
        self._shown: Picture | None = None
        self.tabs = parts.control(
            w.ToggleButtons,
            "views",
            lambda view: state.change({}, view),
            options=list(VIEWS),
            tooltips=list(VIEWS.values()),
        )
        self._picture = parts.make(w.HTML, "picture")
        self._caption = parts.make(w.HTML, "caption")
        self._pin = parts.button("pin-asked", partial(self._toggle, "keep"))
        self._exclude = parts.button("drop-asked", partial(self._toggle, "exclude"))
        self._use_size = parts.button("use-size", lambda: state.change({"sparsity": self._suggested_size()}))
        self._card = parts.box("card", self._caption, self._pin, self._exclude, self._use_size)
        self._progress = parts.make(w.HTML, "progress")
        cancel = parts.button("cancel", state.press_cancel, description="Cancel")
        self._work = parts.box("work", self._progress, cancel)
        self.widget = parts.box("stage", self._card, self._picture, self._work)

    def _asked_column(self) -> int:
        assert self._shown is not None
        return asked_column(self._shown.outcome, self._shown.feature)

    def _suggested_size(self) -> int:
        assert self._shown is not None
        return max(1, int(self._shown.result.suggested))

    def _toggle(self, name: str) -> None:
        state, column = self._state, self._asked_column()
        with state.worker.held():
            state.change({}, "feature", column)
            toggle(state, name, column)

    def refresh(self) -> None:
        state, picture, progress = self._state, self._state.picture, self._state.worker.progress
        if picture is not None and picture is not self._shown:
            self._shown, self._picture.value = picture, picture.html
            self._refresh_card(picture)
        self.tabs.value = state.view
        is_behind = picture is not None and picture.outcome is not state.shown
        flag(self.widget, "behind", is_behind or (progress is not None and not state.current))
        flag(self._work, "hidden", progress is None)
        if progress is not None:
            value = "" if not progress.share else f' value="{progress.share:.2f}"'
            self._progress.value = f"<label>{progress.title}… <progress{value}></progress></label>"
            flag(self._work.children[1], "hidden", state.worker.synchronous)

    def _refresh_card(self, picture: Picture) -> None:
        self._caption.value = caption = _caption(picture)
        flag(self._card, "hidden", not caption)
        if not caption:
            return
        for button in (self._pin, self._exclude):
            flag(button, "hidden", picture.view != "feature")
        flag(self._use_size, "hidden", picture.view != "evaluation")
        if picture.view == "evaluation":
            assign(self._use_size, description=f"Select {self._suggested_size()}")
        if picture.view == "feature":
            outcome, column = picture.outcome, self._asked_column()
            is_in = {
                name: column in columns(outcome.analysis.labels, outcome.settings, name)
                for name in ("keep", "exclude")
            }
            assign(self._pin, description="Unpin" if is_in["keep"] else "Pin")
            assign(self._exclude, description="Restore" if is_in["exclude"] else "Exclude")
