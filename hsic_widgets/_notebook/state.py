"""What a panel shows, and what it has been asked to show. `steps` goes from the one to the other.

Every request replaces the one before it. When a request fails or is cancelled, the settings go back to
those of the selection on screen, so the two always agree once the work has stopped.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._analysis import Analysis
from .._export import write_folder
from .._options import TABLE_OPTIONS
from .._results import Suggestion
from .._table.annotated import annotations
from .._table.intake import library
from .._table.labels import locate, locate_all, matches
from .._types import Label
from . import views
from .code import Sources, arguments, call, script, suggested_expression
from .picture import Picture, paint, with_image
from .settings import (
    DEFAULTS,
    ROLES,
    SOLVE,
    Settings,
    changed,
    differing,
    listed,
    marking,
    named_columns,
    part,
    same,
)
from .skscope_process import Postponed
from .views import Outcome
from .worker import Step, Worker, stop_if_unwanted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SLIDER_END = 30
EXPORT_FOLDER = "hsic_selection"


@dataclass(frozen=True, eq=False)
class Task:
    """Work that the user asked for once, on the selection that the controls ask for. It returns a message."""

    title: str
    work: Callable[[Outcome], str]
    yields: bool = False
    """Whether a change of settings ends it."""


class State:
    """Solves in the constructor, so that bad input raises there, and afterwards through a `Worker`.

    Attributes
    ----------
    wanted, view, feature
        What has been asked for. `feature` is the column that the feature view is about.
    shown, picture
        What is on screen. There is no picture until the panel is displayed.
    resting
        False just after a new selection, while a slider is likely to move again.
    """

    def __init__(
        self,
        data: Any,
        options: Mapping[str, Any],
        planner: Callable[["State"], Callable[[], Step | None]],
        *,
        truth: Any = None,
        view: str = "support",
        audit: bool = True,
        synchronous: bool = False,
        reuse: Analysis | None = None,
    ) -> None:
        self.view, self.auditing, self.slider_end = views.check_view(view), audit, SLIDER_END
        self.feature: int | None = None
        self.picture: Picture | None = None
        self.resting = True
        self.failure: Exception | None = None
        self.message = ""
        self.tasks: list[Task] = []
        self.results = views.Results()
        self.listeners: list[Callable[[], None]] = []
        self.sources: Sources = []
        self.waiters = 0
        """How many Python calls are waiting for the result. Nothing is put off while there are any."""
        self.worker = Worker(planner(self), self._announce, synchronous)
        self._data, self._opened_with = data, (audit, synchronous)
        self._sparsity_before_pins = (0, 0)
        """The sparsity that the user chose, and the one that pins then raised it to."""

        unread = changed(DEFAULTS, options, None)
        analysis = Analysis(data, unread["target"], reuse=reuse, **part(unread, TABLE_OPTIONS))
        self.initial = self.wanted = changed(DEFAULTS, options, analysis.labels)
        self._truth = None if truth is None else _known(analysis, truth)
        self.shown = self.solve(self.wanted, analysis)

    def start_painting(self) -> Picture:
        """Draw the first picture on the caller's thread. Every later one is a step."""
        view, outcome = self.view, self.shown
        if view == "support":
            outcome.linear = views.baseline(outcome)
        result = self.results.get(view, outcome, self.feature)
        self.picture = with_image(paint(view, outcome, self.feature, result))
        return self.picture

    # Requests. Each returns at once, unless the worker is synchronous.

    def change(self, changes: Mapping[str, Any], view: str | None = None, feature: int | None = None) -> None:
        with self.worker.held():
            wanted = changed(self.wanted, changes, self.shown.analysis.labels)
            if wanted is not self.wanted:
                self.tasks = [task for task in self.tasks if not task.yields]
            self.wanted = wanted if differing(wanted, self.shown.settings) else self.shown.settings
            self.view, self.feature = view or self.view, self.feature if feature is None else feature
            self._tell()

    def mark(self, at_least: int = 0, /, **marks: Iterable[int]) -> None:
        """Pin, exclude or free columns.

        The sparsity grows to hold the pins, and to `at_least`. It gives that room back when they go.
        """
        with self.worker.held():
            changes = marking(self.shown.analysis.labels, self.wanted, **marks)
            if isinstance(size := self.wanted["sparsity"], int):
                chosen, raised = self._sparsity_before_pins
                chosen, pins = chosen if size == raised else size, len(changes["keep"])
                released = max(0, len(self.wanted["keep"]) - pins)
                changes["sparsity"] = max(chosen, size - released, pins, at_least)
                self._sparsity_before_pins = chosen, changes["sparsity"]
            self.change(changes)

    def assign(self, role: str, value: Any) -> None:
        """Set the target, or one of `ROLES`. Its columns can no longer be pinned or excluded."""
        labels = self.shown.analysis.labels
        taken = named_columns(labels, value)
        view = "support" if self.view == "feature" and self.feature in taken else None
        self.change({**marking(labels, self.wanted, free=taken), role: value}, view)

    def take(self, suggestion: Suggestion) -> None:
        option, value = suggestion.option, suggestion.value
        if expression := suggested_expression(suggestion, self._data, self.sources):
            self.sources = [*self.sources, (value, expression)]
        if option in ROLES:
            self.assign(option, value)
        else:
            self.change({option: value})

    @property
    def covariates(self) -> list[Any]:
        return listed(self.wanted["covariates"])

    def toggle_covariate(self, label: object) -> None:
        others = [one for one in self.covariates if not same(one, label)]
        self.assign(
            "covariates", (others if len(others) < len(self.covariates) else [*others, label]) or None
        )

    def set_auditing(self, on: bool) -> None:
        with self.worker.held():
            self.auditing, self.shown.unaudited = on, ""
            self._tell()

    def reset(self) -> None:
        with self.worker.held():
            self.slider_end, self._sparsity_before_pins = SLIDER_END, (0, 0)
            audit, self.worker.synchronous = self._opened_with
            self.set_auditing(audit)
            self.change(part(self.initial, DEFAULTS))

    def save(self, folder: str) -> None:
        self._add(Task("Saving", lambda outcome: f"Saved in {self.export(folder, outcome)}"))

    def check_null(self) -> None:
        self._add(
            Task("The null check", lambda outcome: self.results.get("null_check", outcome).summary, True)
        )

    def _add(self, task: Task) -> None:
        with self.worker.held():
            if all(task.title != other.title for other in self.tasks):  # A double click is one request.
                self.tasks.append(task)
            self._tell()

    def cancel(self) -> None:
        with self.worker.held():
            progress = self.worker.progress
            self.give_up()
            self.shown.unaudited = "The audit was cancelled." if self.shown.audit is None else ""
            if self.shown.linear is None:
                self.shown.linear = views.NO_PICKS
            self._tell(f"{progress.title} was cancelled." if progress else "Cancelled.")

    def press_cancel(self) -> None:
        """Cancel the work whose progress is on show. A click can arrive long after it was made."""
        with self.worker.held():
            if self.worker.progress is not None:
                self.cancel()
            else:
                self._tell("The work had ended before Cancel arrived. A click waits while a cell is running.")

    def give_up(self, error: Exception | None = None) -> None:
        """Go back to asking for what is on screen."""
        picture, self.failure = self.picture, error
        self.wanted, self.tasks = self.shown.settings, []
        if picture is not None and picture.outcome is self.shown:
            self.view, self.feature = picture.view, picture.feature
        elif picture is not None:
            self.view = "support"  # The one view that needs no more work.

    def report(self, error: Exception) -> None:
        with self.worker.lock:
            self.failure = error
            self._announce()

    def release(self) -> None:
        """Stop all work, and tell no one of it."""
        with self.worker.held():
            self.listeners, self.picture, self.results = [], None, views.Results()
            self.shown.provisional = False
            self.give_up()

    def _tell(self, message: str = "") -> None:
        self.failure, self.message = None, message
        self._announce()

    def _announce(self) -> None:
        for listener in list(self.listeners):
            try:
                listener()
            except Exception as error:  # noqa: BLE001 - a fault in one must not stop the worker.
                self.failure = error

    # Progress.

    @property
    def current(self) -> bool:
        """Whether the selection and the picture are the ones last asked for."""
        asked, picture = (self.shown, self.view, self.feature), self.picture
        is_drawn = picture is None or (picture.outcome, picture.view, picture.feature) == asked
        return self.wanted is self.shown.settings and is_drawn

    @property
    def settled(self) -> bool:
        """Whether, beyond that, skscope has checked the selection and the notebook holds its picture."""
        is_saved = self.picture is None or (self.picture.complete and self.picture.image is not None)
        return self.current and is_saved and self.resting and not self.shown.provisional

    @contextmanager
    def awaited(self) -> Iterator[None]:
        with self.worker.lock:
            self.waiters += 1
        try:
            yield
        finally:
            with self.worker.lock:
                self.waiters -= 1

    # Results.

    def solve(self, settings: Settings, analysis: Analysis) -> Outcome:
        """Select. If skscope's step is postponed, do without it for now."""
        select = partial(analysis.select, settings["sparsity"], **part(settings, SOLVE))
        try:
            selection, provisional = select(), False
        except Postponed:
            selection, provisional = select(solver="exchange"), True
        truth = None
        if self._truth is not None and same(settings["target"], self.initial["target"]):
            truth = [label for label in self._truth if matches(analysis.features, label)]
        return Outcome(settings, analysis, selection, truth, provisional)

    def analysis_for(self, settings: Settings) -> Analysis:
        before, analysis = self.shown.settings, self.shown.analysis
        news = differing(settings, before, ("target", *TABLE_OPTIONS))
        if not news:
            return analysis
        if set(news) <= {"target", "task"} and settings["task"] == "auto":
            return analysis.with_target(settings["target"])
        return Analysis(self._data, settings["target"], reuse=analysis, **part(settings, TABLE_OPTIONS))

    def feature_column(self, label: object) -> int:
        return locate(self.shown.analysis.labels, label, "feature")

    def figure(self, view: str, outcome: Outcome) -> "Figure":
        stop_if_unwanted()
        return views.figure(view, outcome, self.results.get(view, outcome, self.feature))

    def export(self, folder: str | PathLike[str], outcome: Outcome) -> Path:
        """Save the ranking, the view on screen, and each other view whose result is at hand."""
        ranking = self.results.get("ranking", outcome)
        audit = self.results.get("audit", outcome) if self.auditing else outcome.audit
        names = [
            view
            for view in views.VIEWS
            if view == self.view or self.results.at_hand(view, outcome, self.feature) is not None
        ]
        figures = {view: self.figure(view, outcome) for view in names}
        return write_folder(
            folder, outcome.selection, code=self.code(outcome), figures=figures, ranking=ranking, audit=audit
        )

    @property
    def annotations(self) -> list[Label]:
        """The names of an AnnData's `obs` columns, which are not features but can take any other role."""
        return list(annotations(self._data).columns) if library(self._data) == "anndata" else []

    def code(self, outcome: Outcome) -> str:
        return script(arguments(self._data, outcome.settings, outcome.analysis.labels, self.sources))

    def call(self, outcome: Outcome) -> str:
        """Return the call that gives exactly this outcome, checked or not, on one line."""
        settings = {**outcome.settings, "solver": outcome.selection.settings["solver"]}
        return call(arguments(self._data, settings, outcome.analysis.labels, self.sources))


def _known(analysis: Analysis, truth: Any) -> list[Label]:
    """Return the labels of the true features."""
    labels = list(analysis.labels[locate_all(analysis.labels, truth, "truth")])
    return list(analysis.features[locate_all(analysis.features, labels, "truth")])
