"""The panel as Python sees it."""

import sys
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from IPython import get_ipython
from IPython.display import display
from traitlets import Bunch, HasTraits, TraitType

from .._analysis import Analysis
from .._options import Sparsity
from .._solver import splicing
from .code import Sources, names_in
from .export import export
from .session import is_rich, mute, reporting, session
from .settings import DEFAULTS, part, retargeting, same
from .state import State
from .views import check_view

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .screen import Screen

CELL_SECONDS = 2.0
"""How long the cell waits for the first verdict, so that Run All and nbconvert save it."""


class _Live(TraitType[Any, Any]):
    """A trait that holds nothing: it reads what is on screen, and setting it asks for a change."""

    def get(self, obj: Any, cls: Any = None) -> Any:
        value = obj._seen[self.name]
        return list(value) if self.name in ("keep", "exclude") else value

    def set(self, obj: Any, value: Any) -> None:
        obj.update(**{str(self.name): value})


_Settings: Any = type("_Settings", (HasTraits,), {name: _Live() for name in DEFAULTS})


class Panel(_Settings):
    """A selection that can be explored with sliders. `explore` and ``%hsic_select`` make one and show it.

    Every option of `select` is an attribute, as are `target` and `view`. Reading one gives the value behind
    what is on screen. Setting one solves before it returns. ``panel.observe(function, "selection")`` calls
    `function` with a traitlets change after each new selection, and works for the other attributes too.

    Attributes
    ----------
    selection : Selection
        What is on screen.
    audit : Audit or None
        The audit of that selection, once it is done.
    """

    selection = _Live(read_only=True)
    audit = _Live(read_only=True)
    view = _Live()

    def __init__(
        self,
        data: Any,
        target: Any,
        sparsity: Sparsity = "auto",
        *,
        truth: Any = None,
        view: str = "support",
        audit: bool = True,
        synchronous: bool = False,
        reuse: Analysis | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        state = State(
            data,
            {"target": target, "sparsity": sparsity, **options},
            truth=truth,
            view=view,
            audit=audit,
            synchronous=synchronous,
            reuse=reuse,
        )
        self._open: State | None = state
        self._screen: Screen | None = None
        self._seen = self._read(state)
        self._last_code = ""
        state.listeners.append(self._notify)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or hasattr(type(self), name) or name == "notify_change":
            super().__setattr__(name, value)
        else:
            self.update(**{name: value})  # `gamma`, or a slip that must not pass in silence.

    @property
    def _state(self) -> State:
        if self._open is None:
            raise ValueError("This panel is closed, as happens when its cell is run again. Use the new one.")
        return self._open

    @staticmethod
    def _read(state: State) -> dict[str, Any]:
        shown = state.shown
        return {**shown.settings, "view": state.view, "selection": shown.selection, "audit": shown.audit}

    def _notify(self) -> None:
        before, self._seen = self._seen, self._read(self._state)
        for name, new in list(self._seen.items()):
            if not same(before[name], new):
                old = list(before[name]) if name in ("keep", "exclude") else before[name]
                self.notify_change(
                    Bunch(name=name, old=old, new=getattr(self, name), owner=self, type="change")
                )

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords with which ``select(data, **settings)`` repeats the selection."""
        return part(self._seen, DEFAULTS)

    @property
    def analysis(self) -> Analysis:
        """The analysis behind the selection, with its warm cache."""
        return self._state.shown.analysis

    @property
    def code(self) -> str:
        """Python that repeats the selection."""
        return self._last_code if self._open is None else self._open.code(self._open.shown)

    def update(self, **changes: Any) -> None:
        """Change several settings with one solve. If that fails, it raises and the panel stays as it was."""
        state = self._state
        view = check_view(changes.pop("view", state.view))
        if "target" in changes:
            changes = {**retargeting(self.analysis.labels, state.wanted, changes["target"]), **changes}
        try:
            state.change(changes, view)
            state.worker.wait(lambda: state.settled)
        except KeyboardInterrupt:
            state.cancel()
            raise
        state.rest()
        if state.failure is not None:
            raise state.failure

    def reset(self) -> None:
        """Go back to the settings that the panel opened with."""
        self.update(**part(self._state.initial, DEFAULTS))

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until all work is done, the audit included, and return whether it is."""
        state = self._state
        if (
            state.paint is None and state.auditing
        ):  # With no verdict to show, nothing has asked for the audit.
            state.result("audit", state.shown)
            state.rest()
        return state.worker.wait(lambda: False, timeout)

    def cancel(self) -> None:
        """Stop the work in progress. The last selection stays."""
        self._state.cancel()

    def figure(self, view: str | None = None) -> "Figure":
        """Return a view, by default the current one, as a new matplotlib figure in your own style."""
        state = self._state
        return state.figure(state.view if view is None else check_view(view), state.shown)

    def export(self, folder: str | PathLike[str] = "hsic_selection") -> Path:
        """Write the table, the code, and as PNG and PDF each view whose result is at hand.

        Nothing is overwritten: if `folder` has files, "folder-2" is used, and so on. It returns the one used.
        """
        return export(self._state, self._state.shown, folder)

    def close(self) -> None:
        """Free the widgets and the data. `selection`, `settings` and `code` can still be read."""
        self._last_code = self.code
        state, screen, self._open, self._screen = self._open, self._screen, None, None
        if state is not None:
            state.release()
        if screen is not None:
            screen.close()

    def __repr__(self) -> str:
        return repr(self.selection)

    def _ipython_display_(self) -> None:
        if self._open is None or not is_rich(get_ipython()):
            display(self.selection)
            return
        if self._screen is not None:
            self._screen.show()
            return
        from .screen import Screen

        with reporting(get_ipython(), self.progress):
            self._screen = Screen(self._state)
        self._screen.show()
        # A slider may need skscope. Imported on the worker, it would race with the next cell's imports.
        try:
            with self._screen.loading():
                splicing.preload()
        finally:
            self._state.worker.wake()
        self.wait(CELL_SECONDS)


def open_panel(
    shell: Any, data: Any, options: Mapping[str, Any], sources: Sources, show: bool = True
) -> Panel:
    """Make a panel that shares the session's cache and replaces those of its cell's last run."""
    memory = session(shell)
    with reporting(shell, options.get("progress", True)):
        panel = Panel(data, **{"reuse": memory.last, **options})
    panel._state.sources = sources
    memory.last = panel.analysis
    if shell is not None:
        memory.adopt(shell, panel)
        mute(shell, panel)
        if show:
            panel._ipython_display_()
    return panel


def explore(data: Any, target: Any, sparsity: Sparsity = "auto", **options: Any) -> Panel:
    """Show a panel for exploring the selection, and return it. Outside IPython, nothing is shown.

    Parameters
    ----------
    data, target, sparsity, **options
        As for `select`.
    truth : list of labels, optional
        The features known to matter, which the support plot marks.
    view : str, default "support"
        Or "marginals", "path", "gamma", "redundancy", "stability" or "audit".
    audit : bool, default True
        Whether to check each selection for what it missed.
    synchronous : bool, default False
        Work in the widgets' callbacks, for front ends that drop updates from threads.

    Examples
    --------
    >>> from hsic_widgets import datasets
    >>> X, y, truth = datasets.additive(p=100)
    >>> panel = explore(X, y, 2)
    >>> panel.sparsity = 4
    >>> panel.selection.support.tolist() == truth
    True
    """
    caller = sys._getframe(1)
    sources = names_in({**caller.f_globals, **caller.f_locals}, [data, target, *options.values()])
    return open_panel(get_ipython(), data, {"target": target, "sparsity": sparsity, **options}, sources)
