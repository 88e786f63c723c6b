"""What a panel shows and what it has been asked to show, and the steps from one to the other.

Every request replaces the one before it. When a request fails or is cancelled, the settings go back to
those of the selection on screen, so the two always agree once the work has stopped.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._analysis import Analysis
from .._options import TABLE_OPTIONS
from .._table.intake import library
from .._table.labels import locate_all, matches
from . import views
from .code import Sources, code
from .settings import DEFAULTS, SOLVE, Settings, changed, differing, part, same
from .views import Outcome
from .worker import Step, Worker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .picture import Picture

PATIENCE_SECONDS = 0.15


def explain(error: BaseException) -> str:
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"


class State:
    """Solves in the constructor, so that bad input raises there, and afterwards through a `Worker`."""

    def __init__(
        self,
        data: Any,
        options: Mapping[str, Any],
        *,
        truth: Any = None,
        view: str = "support",
        audit: bool = True,
        synchronous: bool = False,
        reuse: Analysis | None = None,
    ) -> None:
        self.view, self.auditing = views.check_view(view), audit
        self.listeners: list[Callable[[], None]] = []
        self.sources: Sources = []
        self.failure: Exception | None = None
        self.message = ""
        self.resting = True
        """False just after a new selection, while a slider is likely to move again."""
        self.paint: Callable[[str, Outcome, Any], Picture] | None = None
        self.picture: Picture | None = None
        self.worker = Worker(self._plan, self._announce, synchronous)
        self._data, self._drawn, self._chores = data, "", list[Step]()
        self._results: dict[str, tuple[Analysis, Any, Any]] = {}

        unread = changed(DEFAULTS, options, None)
        analysis = Analysis(data, unread["target"], reuse=reuse, **part(unread, TABLE_OPTIONS))
        self.initial = self.wanted = changed(DEFAULTS, options, analysis.labels)
        self._truth = None if truth is None else _known(analysis, truth)
        self.shown = self._solve(self.wanted, analysis)

    def start_painting(self, paint: Callable[[str, Outcome, Any], "Picture"]) -> None:
        """Draw the first picture on the caller's thread, and every later one as a step."""
        view, outcome = self.view, self.shown
        picture = paint(view, outcome, self.result(view, outcome))
        with self.worker.lock:
            self.paint, self.picture, self._drawn = paint, picture, view if outcome is self.shown else ""

    # Requests. Each returns at once, unless the worker is synchronous.

    def change(self, changes: Mapping[str, Any], view: str | None = None) -> None:
        with self.worker.lock:
            wanted = changed(self.wanted, changes, self.shown.analysis.labels)
            self.wanted = wanted if differing(wanted, self.shown.settings) else self.shown.settings
            self.view = view or self.view
        self._request()

    def set_auditing(self, on: bool) -> None:
        with self.worker.lock:
            self.auditing, self.shown.unaudited = on, ""
        self._request()

    def chore(self, title: str, work: Callable[[Outcome], str]) -> None:
        """Run `work` on the selection now on screen, and show the sentence that it returns."""
        outcome = self.shown

        def finish(result: Any) -> None:
            self._chores.remove(step)
            if isinstance(result, Exception):
                self.failure = result
            else:
                self.message = result

        step = Step(title, lambda: work(outcome), lambda: step in self._chores, finish, finish)
        self._chores.append(step)
        self._request()

    def cancel(self) -> None:
        with self.worker.lock:
            if self.wanted is self.shown.settings and self._drawn != self.view:
                self.view = self._drawn or "support"
            self.wanted, self._chores = self.shown.settings, []
            if self.shown.audit is None:
                self.shown.unaudited = "The audit was cancelled."
            if self.shown.linear is None:
                self.shown.linear = []
        self._request("Cancelled.")

    def rest(self, _result: Any = None) -> None:
        with self.worker.lock:
            self.resting = True
            self._announce()

    def report(self, error: Exception) -> None:
        with self.worker.lock:
            self.failure = error
            self._announce()

    def _request(self, message: str = "") -> None:
        with self.worker.lock:
            self.failure, self.message = None, message
            self._announce()
        self.worker.wake()

    @property
    def settled(self) -> bool:
        """Whether the selection and the picture are the ones last asked for."""
        return self.wanted is self.shown.settings and (self.paint is None or self._drawn == self.view)

    def release(self) -> None:
        """Stop all work, and tell no one of it."""
        with self.worker.lock:
            self.listeners, self.paint, self.picture, self._results = [], None, None, {}
            self.cancel()

    def _announce(self) -> None:
        for listener in list(self.listeners):
            try:
                listener()
            except Exception as error:  # noqa: BLE001 - an observer's fault must not stop the panel.
                self.failure = error

    # Results.

    def _solve(self, settings: Settings, analysis: Analysis) -> Outcome:
        selection = analysis.select(settings["sparsity"], **part(settings, SOLVE))
        truth = None
        if self._truth is not None and same(settings["target"], self.initial["target"]):
            truth = [label for label in self._truth if matches(analysis.features, label)]
        return Outcome(settings, analysis, selection, truth)

    def _analysis(self, settings: Settings) -> Analysis:
        before, analysis = self.shown.settings, self.shown.analysis
        news = differing(settings, before, ("target", *TABLE_OPTIONS))
        if not news:
            return analysis
        if set(news) <= {"target", "task"} and settings["task"] == "auto":
            return analysis.with_target(settings["target"])
        return Analysis(self._data, settings["target"], reuse=analysis, **part(settings, TABLE_OPTIONS))

    def result(self, view: str, outcome: Outcome) -> Any:
        """Compute what a view plots. The last result of each view is kept."""
        if view == "audit":
            outcome.audit = outcome.audit or outcome.analysis.audit(outcome.selection)
            return outcome.audit
        if (asked := views.question(view, outcome)) is None:
            return None
        if not self.has_result(view, outcome):
            method, keywords = asked
            self._results[view] = outcome.analysis, keywords, getattr(outcome.analysis, method)(**keywords)
        return self._results[view][2]

    def figure(self, view: str, outcome: Outcome) -> "Figure":
        """Draw a view in the user's own matplotlib style."""
        if view == "support":
            outcome = replace(outcome, linear=self.linear(outcome))
        return views.figure(view, outcome, self.result(view, outcome))

    @property
    def annotations(self) -> list[Any]:
        """The names of an AnnData's `obs` columns, which can be targets but are not features."""
        return list(self._data.obs.columns) if library(self._data) == "anndata" else []

    def code(self, outcome: Outcome) -> str:
        return code(self._data, outcome.settings, outcome.analysis.labels, self.sources)

    def view_notes(self) -> list[str]:
        """Return the notes of the result in the picture."""
        has_one = self._drawn in self._results or (self._drawn == "audit" and self.shown.audit is not None)
        if not has_one or not self.has_result(self._drawn, self.shown):
            return []
        return list(self.result(self._drawn, self.shown).notes)

    def has_result(self, view: str, outcome: Outcome) -> bool:
        if (asked := views.question(view, outcome)) is None:
            return True
        analysis, keywords, _ = self._results.get(view, (None, None, None))
        return analysis is outcome.analysis and keywords == asked[1]

    def linear(self, outcome: Outcome) -> Any:
        """Compute the baseline's picks. A table that least squares refuses has none."""
        with suppress(ValueError):
            return views.baseline(outcome) if outcome.linear is None else outcome.linear
        return []

    # Steps, most urgent first.

    def _plan(self) -> Step | None:
        shown = self.shown
        if self.wanted is not shown.settings:
            return self._selecting(self.wanted)
        if not self.resting:
            patience = PATIENCE_SECONDS if self.settled and self.paint is not None else 0
            return Step(
                "", lambda: None, lambda: self.wanted is shown.settings, self.rest, self.rest, patience
            )
        if self.paint is not None and self._drawn != self.view:
            return self._drawing(shown, self.view, self.paint)
        if self._chores:
            return self._chores[0]
        if self.paint is not None and self.view == "support" and shown.linear is None:
            return self._comparing(shown, self.paint)
        if self.paint is not None and self.auditing and shown.audit is None and not shown.unaudited:
            return self._auditing(shown)
        return None

    def _selecting(self, settings: Settings) -> Step:
        def work() -> tuple[Outcome, "Picture | None"]:
            before, analysis = self.shown, self._analysis(settings)
            outcome, paint = self._solve(settings, analysis), self.paint
            if paint is None or self.view != "support" or self.wanted is not settings:
                return outcome, None
            if views.baseline_question(outcome) == views.baseline_question(before):
                outcome.linear = before.linear
            return outcome, paint("support", outcome, None)

        def done(result: tuple[Outcome, "Picture | None"]) -> None:
            (self.shown, picture), self.resting = result, False
            self._drawn, self.picture = ("support", picture) if picture else ("", self.picture)

        def failed(error: Exception) -> None:
            self.wanted, self.failure = self.shown.settings, error

        return Step("Selecting", work, lambda: self.wanted is settings, done, failed)

    def _drawing(self, outcome: Outcome, view: str, paint: Callable[..., "Picture"]) -> Step:
        def done(picture: "Picture | None") -> None:
            self._drawn, self.picture = view, picture

        def failed(error: Exception) -> None:
            self.failure = error
            if view == "support":
                done(None)
            else:
                self.view = self._drawn or "support"

        return Step(
            f"Preparing the {view} view",
            lambda: paint(view, outcome, self.result(view, outcome)),
            lambda: self.wanted is outcome.settings and self.view == view,
            done,
            failed,
        )

    def _comparing(self, outcome: Outcome, paint: Callable[..., "Picture"]) -> Step:
        def work() -> tuple[Any, "Picture"]:
            linear = self.linear(outcome)
            return linear, paint("support", replace(outcome, linear=linear), None)

        def done(result: tuple[Any, "Picture"]) -> None:
            outcome.linear, self.picture = result

        def failed(error: Exception) -> None:
            outcome.linear, self.failure = [], error

        def wanted() -> bool:
            return self.settled and self.view == "support" and outcome.linear is None

        return Step("Fitting the linear baseline", work, wanted, done, failed)

    def _auditing(self, outcome: Outcome) -> Step:
        def done(audit: Any) -> None:
            outcome.audit = audit

        def failed(error: Exception) -> None:
            outcome.unaudited = f"The audit failed. {explain(error)}"

        return Step(
            "Auditing",
            lambda: outcome.analysis.audit(outcome.selection),
            lambda: self.settled and self.auditing and not outcome.unaudited and not self._chores,
            done,
            failed,
        )


def _known(analysis: Analysis, truth: Any) -> list[Any]:
    """Return the labels of the true features."""
    labels = list(analysis.labels[locate_all(analysis.labels, truth, "truth")])
    return list(analysis.features[locate_all(analysis.features, labels, "truth")])
