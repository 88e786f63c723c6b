"""The panel's views: the result that each needs beyond the selection, and its plot on a figure."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import plots
from .._analysis import Analysis
from .._prediction.held_out import CV_SPARSITY
from .._results import Audit, Pick, Selection
from .._table.labels import At
from .._types import Array, Label
from ..plots._marks import by_share
from ..plots._support_plan import support_plan
from .settings import SOLVE, Settings, part

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VIEWS = {
    "support": "Every feature's relevance by position, with the picks labelled",
    "marginals": "The target against each pick",
    "ranking": "Every feature's evidence, strongest first",
    "evaluation": "How well each number of features predicts held-out rows",
    "path": "What enters at each sparsity, and the suggested size",
    "gamma": "The selection at each gamma",
    "redundancy": "How alike the picks and their substitutes are",
    "stability": "How often each feature is chosen in random halves of the rows",
    "audit": "What still carries information, given the picks",
    "feature": "The target against one feature, and why that is in or out",
}
OF_THE_SELECTION = ("support", "marginals", "redundancy")
"""The views that need no other result."""
PATH_LENGTH = 20
EVALUATED_SIZES = 30
"""With `PATH_LENGTH`, the defaults of `Analysis.evaluate` and `Analysis.path`."""
NO_PICKS: Array = np.empty(0, np.intp)


def check_view(view: Any) -> str:
    if not isinstance(view, str) or view not in VIEWS:
        raise ValueError(f"view must be one of {', '.join(map(repr, VIEWS))}; got {view!r}.")
    return view


@dataclass(eq=False)
class Outcome:
    """A selection, what it came from, and what has been learned about it since."""

    settings: Settings
    analysis: Analysis
    selection: Selection
    truth: list[Label] | None = None
    provisional: bool = False
    """Whether skscope has yet to check the selection, which the exchange search made alone."""
    audit: Audit | None = None
    unaudited: str = ""
    """Why there will be no audit."""
    linear: Array | None = None
    """The positions that the linear baseline picks."""

    @property
    def rows(self) -> list[Pick]:
        """The picks and then the runners-up, as the table lists them."""
        return [*by_share(self.selection), *self.selection.candidates]

    @property
    def size(self) -> int:
        """The sparsity for a view that needs a number."""
        sparsity = self.settings["sparsity"]
        return max(1, len(self.selection.picks)) if isinstance(sparsity, str) else int(sparsity)


def question(name: str, outcome: Outcome, feature: int | None) -> tuple[str, dict[str, Any]]:
    """Return the `Analysis` method and the keywords that give a view's result, or the null check."""
    options = part(outcome.settings, SOLVE)
    # "auto" finds pairs that no fixed size does. "cv" would be far too slow to repeat.
    sparsity = "auto" if outcome.settings["sparsity"] == "auto" else outcome.size
    match name:
        case "ranking":
            return "ranking", {"selection": outcome.selection}
        case "evaluation":
            # Over the same sizes as "cv", so that the curve suggests the size that is on screen.
            most = CV_SPARSITY if outcome.settings["sparsity"] == "cv" else EVALUATED_SIZES
            return "evaluate", {"max_sparsity": max(most, outcome.size), **options}
        case "path":
            return "path", {"max_sparsity": max(PATH_LENGTH, outcome.size), **options}
        case "gamma":
            del options["gamma_x"], options["gamma_y"]
            return "gamma_path", {"sparsity": sparsity, **options}
        case "stability":
            return "stability", {"sparsity": sparsity, **options}
        case "feature":
            return "inquire", {"feature": At(asked_column(outcome, feature)), "selection": outcome.selection}
    return "null_check", {"sparsity": sparsity, **options}


def asked_column(outcome: Outcome, feature: int | None) -> int:
    """Until the user asks about a feature, it is the table's first."""
    if feature is None and not outcome.rows:
        raise ValueError("Nothing is selected. Find a feature by name to ask about it.")
    return outcome.rows[0].column if feature is None else feature


def run_audit(outcome: Outcome) -> Audit:
    return outcome.audit or outcome.analysis.audit(outcome.selection, outcome.settings["level"])


class Results:
    """Computes what each view plots, and keeps its last result."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[Analysis, Any, Any]] = {}

    def at_hand(self, name: str, outcome: Outcome, feature: int | None = None) -> Any:
        """Return a result that needs no work, or None."""
        if name == "audit":
            return outcome.audit
        if name in OF_THE_SELECTION:
            return outcome.selection
        analysis, asked, result = self._last.get(name, (None, None, None))
        return result if analysis is outcome.analysis and asked == question(name, outcome, feature) else None

    def get(self, name: str, outcome: Outcome, feature: int | None = None) -> Any:
        if name == "audit":
            outcome.audit = run_audit(outcome)
        if (result := self.at_hand(name, outcome, feature)) is None:
            asked = question(name, outcome, feature)
            result = getattr(outcome.analysis, asked[0])(**asked[1])
            self._last[name] = outcome.analysis, asked, result
        return result


def baseline_question(outcome: Outcome) -> tuple[Any, ...]:
    """Return what the baseline depends on, which no gamma changes."""
    own = outcome.selection if outcome.settings["method"] == "linear" else None
    return outcome.analysis, len(outcome.selection.picks), outcome.settings["exclude"], own


def baseline(outcome: Outcome) -> Array:
    """Return the positions that least squares picks, given as many features and the same exclusions."""
    if outcome.linear is not None:
        return outcome.linear
    if outcome.settings["method"] == "linear" or not outcome.selection.picks:
        return outcome.selection.support
    size, exclude = len(outcome.selection.picks), list(outcome.settings["exclude"])
    with suppress(ValueError):  # A table that least squares refuses has no baseline.
        return outcome.analysis.select(size, method="linear", exclude=exclude, solver="exchange").support
    return NO_PICKS


def figure(view: str, outcome: Outcome, result: Any, **size: float) -> "Figure":
    """Draw a view on a new figure that pyplot knows nothing of."""
    from ..plots._sheet import draw
    from ..plots._support import from_plan

    if view == "support":
        return draw(from_plan, support_plan(outcome.selection, outcome.truth, baseline(outcome)), **size)
    plot = getattr(plots, "gamma_path" if view == "gamma" else view)
    marked: dict[str, Any] = (
        {"selection": outcome.selection} if view in ("path", "gamma", "stability") else {}
    )
    return draw(plot, result, **marked, **size)
