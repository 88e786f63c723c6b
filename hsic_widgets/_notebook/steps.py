"""The steps from what a panel shows to what it has been asked to show, most urgent first."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from .._results import Audit, Selection
from .._types import Array
from . import skscope_process, views
from .picture import NO_IMAGE, Picture, paint, with_image, with_narrow_copy
from .settings import SOLVE, Settings, differing, part
from .skscope_process import Postponed, postpone, splicing_by
from .state import State, Task
from .views import Outcome
from .words import explain
from .worker import SLOW_SECONDS, Step, stop_if_unwanted

REST_SECONDS = 0.25
"""A slider that has not moved for this long is at rest. Held keys and drags repeat sooner."""


def may_postpone(settings: Settings) -> bool:
    """Whether skscope is only a check on the search, which is also quick enough to run twice."""
    return bool(settings["solver"] == "auto" and settings["sparsity"] != "cv")


class Planner:
    """Chooses the worker's next step. Every method but the steps' `work` runs under the worker's lock."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._waits_for_skscope: Outcome | None = None
        """An outcome whose check found skscope still loading, and so comes after all other work."""
        self._ahead: dict[int, Outcome | None] = {}
        """The selections of one feature more and one fewer, made ready while the slider rests."""
        self._is_quick = False
        """Whether the last solve was quick enough to spend two more on that."""

    def __call__(self) -> Step | None:
        if (step := self._most_urgent()) is None:
            return None

        def work() -> Any:
            with self._splicing():
                return step.work()

        return replace(step, work=work)

    def _most_urgent(self) -> Step | None:
        state = self._state
        shown, picture = state.shown, state.picture
        if state.wanted is not shown.settings:
            return self._select(state.wanted)
        if not state.resting:
            return self._rest(shown)
        if shown.provisional and (state.waiters or state.tasks or self._waits_for_skscope is not shown):
            return self._check(shown, patient=bool(state.waiters or state.tasks))
        if picture is not None and not state.current:
            return self._draw(shown)
        if picture is not None and not picture.complete:
            return self._fit_baseline(shown) if shown.linear is None else self._draw(shown)
        if picture is not None and picture.image is None:
            return self._improve(picture, with_image)
        if state.tasks:
            return self._do(state.tasks[0], shown)
        if picture is not None and state.auditing and shown.audit is None and not shown.unaudited:
            return self._audit(shown)
        if picture is not None and not picture.fits_any_width:
            return self._improve(picture, with_narrow_copy)
        if picture is not None and self._is_quick and not state.worker.synchronous:
            for size in (shown.size + 1, shown.size - 1):
                if size > 0 and size not in self._ahead:
                    return self._look_ahead(shown, size)
        return self._check(shown, patient=True) if shown.provisional else None

    def _splicing(self, patient: bool = True) -> AbstractContextManager[None]:
        """Say where skscope runs. With no sliders on a thread to hold up, it can be in this process."""
        if self._state.picture is None or self._state.worker.synchronous:
            return nullcontext()
        return splicing_by(partial(skscope_process.run, patient))

    def _select(self, settings: Settings) -> Step:
        state = self._state
        is_live = state.picture is not None and not state.waiters

        ready = self._ahead.get(settings["sparsity"]) if is_live else None
        start = time.monotonic()

        def work() -> tuple[Outcome, Picture | None]:
            before, analysis = state.shown, state.analysis_for(settings)
            if ready is not None and ready.analysis is analysis and not differing(ready.settings, settings):
                outcome = replace(ready, settings=settings)
            else:
                with splicing_by(postpone) if is_live and may_postpone(settings) else nullcontext():
                    outcome = state.solve(settings, analysis)
            if views.baseline_question(outcome) == views.baseline_question(before):
                outcome.linear = before.linear
            stop_if_unwanted()
            if not is_live or state.view != "support":
                return outcome, None
            return outcome, paint("support", outcome, state.feature, outcome.selection, hover=False)

        def done(result: tuple[Outcome, Picture | None]) -> None:
            state.shown, state.picture, state.resting = result[0], result[1] or state.picture, not is_live
            self._ahead, self._is_quick = {}, time.monotonic() - start < SLOW_SECONDS

        return Step("Selecting", work, lambda: state.wanted is settings, done, state.give_up)

    def _look_ahead(self, outcome: Outcome, size: int) -> Step:
        state, settings = self._state, {**outcome.settings, "sparsity": size}

        def work() -> Outcome:
            with splicing_by(postpone) if may_postpone(settings) else nullcontext():
                return state.solve(settings, outcome.analysis)

        def end(result: Outcome | Exception) -> None:
            self._ahead[size] = result if isinstance(result, Outcome) else None

        return Step("", work, lambda: state.current and state.shown is outcome and not state.tasks, end, end)

    def _rest(self, outcome: Outcome) -> Step:
        state = self._state

        def done(_: None) -> None:
            state.resting = True

        return Step(
            "", lambda: None, lambda: state.wanted is outcome.settings, done, state.give_up, REST_SECONDS
        )

    def _check(self, outcome: Outcome, patient: bool) -> Step:
        """Solve again with skscope. Nearly always that changes nothing, and what is on screen can stay."""
        state, settings = self._state, outcome.settings
        asked = state.view, state.feature, state.auditing, len(state.tasks)

        def work() -> Selection | None:
            try:
                with self._splicing(patient):
                    return outcome.analysis.select(settings["sparsity"], **part(settings, SOLVE))
            except Postponed:
                return None

        def wanted() -> bool:
            is_latest = asked == (state.view, state.feature, state.auditing, len(state.tasks))
            return state.wanted is settings and outcome.provisional and is_latest

        def done(selection: Selection | None) -> None:
            if selection is None:
                self._waits_for_skscope = outcome
            elif selection.support.tolist() == outcome.selection.support.tolist():
                outcome.selection, outcome.provisional = selection, False
            else:
                state.shown = Outcome(settings, outcome.analysis, selection, outcome.truth)

        def failed(error: Exception) -> None:
            outcome.provisional = False
            state.failure = RuntimeError(f"skscope could not check this selection. {explain(error)}")

        return Step("Checking with skscope" * bool(state.tasks), work, wanted, done, failed)

    def _draw(self, outcome: Outcome) -> Step:
        state = self._state
        view, feature = state.view, state.feature

        def wanted() -> bool:
            is_open = state.picture is not None
            return (
                is_open
                and state.wanted is outcome.settings
                and (state.view, state.feature) == (view, feature)
            )

        def work() -> Picture:
            result = state.results.get(view, outcome, feature)
            stop_if_unwanted()
            return paint(view, outcome, feature, result)

        return Step(f"Preparing the {view} view", work, wanted, self._show, partial(self._not_drawn, view))

    def _show(self, picture: Picture) -> None:
        self._state.picture = picture

    def _not_drawn(self, view: str, error: Exception) -> None:
        state = self._state
        state.give_up(error)
        if view == state.view:  # There is no other view to go back to.
            state.picture = Picture(state.shown, view, state.feature, None, "", image=NO_IMAGE)

    def _fit_baseline(self, outcome: Outcome) -> Step:
        state = self._state

        def done(linear: Array) -> None:
            outcome.linear = linear

        def failed(error: Exception) -> None:
            outcome.linear, state.failure = views.NO_PICKS, error

        return Step(
            "Fitting the linear baseline",
            lambda: views.baseline(outcome),
            lambda: state.current and outcome.linear is None,
            done,
            failed,
        )

    def _improve(self, picture: Picture, improved: Callable[[Picture], Picture]) -> Step:
        state = self._state

        def failed(error: Exception) -> None:
            state.picture = replace(picture, image=picture.image or NO_IMAGE, fits_any_width=True)
            state.failure = error

        return Step(
            "",
            lambda: improved(picture),
            lambda: state.current and state.picture is picture,
            self._show,
            failed,
        )

    def _do(self, task: Task, outcome: Outcome) -> Step:
        state = self._state

        def work() -> None:
            # Not left to `done`: work that got to its end must say so, even if Cancel came just too late.
            state.message = task.work(outcome)

        def end(error: Exception | None) -> None:
            state.tasks.remove(task)
            state.failure = error or state.failure

        return Step(task.title, work, lambda: task in state.tasks, end, end)

    def _audit(self, outcome: Outcome) -> Step:
        state = self._state

        def done(audit: Audit) -> None:
            outcome.audit = audit

        def failed(error: Exception) -> None:
            outcome.unaudited = f"The audit failed. {explain(error)}"

        def wanted() -> bool:
            is_first = state.current and not state.tasks and not (outcome.provisional and state.waiters)
            return is_first and state.auditing and not outcome.unaudited and state.picture is not None

        return Step("Auditing", lambda: views.run_audit(outcome), wanted, done, failed)
