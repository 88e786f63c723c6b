"""The panel's views: the result that each needs beyond the selection, and its plot on a figure."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._analysis import Analysis
from .._results import Audit, Selection
from .settings import SOLVE, Settings, part

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VIEWS = {
    "support": "Every feature's relevance by position, with the picks labelled",
    "marginals": "The target against each pick",
    "path": "What enters at each sparsity, and the suggested size",
    "gamma": "The selection at each gamma",
    "redundancy": "How alike the picks and their substitutes are",
    "stability": "How often each feature is chosen in random halves of the rows",
    "audit": "What still carries information, given the picks",
}
PATH_LENGTH = 20


def check_view(view: Any) -> str:
    if not isinstance(view, str) or view not in VIEWS:
        raise ValueError(f"view must be one of {', '.join(map(repr, VIEWS))}; got {view!r}.")
    return view


@dataclass
class Outcome:
    """A selection, what it came from, and what has been learned about it since."""

    settings: Settings
    analysis: Analysis
    selection: Selection
    truth: Any = None
    audit: Audit | None = None
    unaudited: str = ""
    """Why there will be no audit."""
    linear: Any = None
    """The positions that the linear baseline picks."""

    @property
    def size(self) -> int:
        """The sparsity for a view that needs a number."""
        if self.settings["sparsity"] != "auto":
            return int(self.settings["sparsity"])
        return len(self.selection.picks) or max(1, len(self.selection.candidates))


def question(view: str, outcome: Outcome) -> tuple[str, dict[str, Any]] | None:
    """Return the `Analysis` method and the keywords that give a view's result, if it needs one."""
    options = part(outcome.settings, SOLVE)
    if view == "path":
        return "path", {"max_sparsity": max(PATH_LENGTH, outcome.size), **options}
    if view == "gamma":
        del options["gamma_x"], options["gamma_y"]
        return "gamma_path", {"sparsity": outcome.size, **options}
    if view == "stability":
        return "stability", {"sparsity": outcome.size, **options}
    return None


def baseline_question(outcome: Outcome) -> tuple[Any, ...]:
    """Return what the baseline depends on, which no gamma changes."""
    own = outcome.selection if outcome.settings["method"] == "linear" else None
    return outcome.analysis, len(outcome.selection.picks), outcome.settings["exclude"], own


def baseline(outcome: Outcome) -> Any:
    """Return the positions that least squares picks, given as many features and the same exclusions."""
    if outcome.settings["method"] == "linear" or not outcome.selection.picks:
        return outcome.selection.support
    size, exclude = len(outcome.selection.picks), list(outcome.settings["exclude"])
    return outcome.analysis.select(size, method="linear", exclude=exclude).support


def figure(view: str, outcome: Outcome, result: Any) -> "Figure":
    """Draw a view on a new figure that pyplot knows nothing of."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    from ..plots import _checks, _marginals, _paths, _redundancy, _style, _support

    sheet = Figure(layout="constrained")
    FigureCanvasAgg(sheet)
    selection, settings = outcome.selection, outcome.settings

    def axes(height: float) -> Any:
        sheet.set_size_inches(_style.WIDTH, height)
        return _style.plain_axes(sheet.add_subplot())

    if view == "support":
        ax, rows = axes(_support.HEIGHT), _support.marker_rows(selection, outcome.truth, outcome.linear)
        _support.draw(ax, selection, rows)
    elif view == "marginals":
        sheet.set_size_inches(_style.WIDTH, _marginals.marginals_height(selection))
        _marginals.marginals(selection, figure=sheet)
    elif view == "path":
        height = _style.rows_height(min(len(_paths.path_sizes(result)), _paths.MOST_ROWS))
        _paths.path(result, current=len(selection.picks), ax=axes(height))
    elif view == "gamma":
        current = settings["gamma_x"] if settings["gamma_x"] == settings["gamma_y"] else None
        _paths.gamma_path(result, current=current, ax=axes(_style.rows_height(_paths.gamma_rows(result))))
    elif view == "redundancy":
        sheet.set_layout_engine("compressed")
        _redundancy.redundancy(selection, ax=axes(_redundancy.redundancy_height(selection)))
    elif view == "stability":
        _checks.stability(result, ax=axes(_style.rows_height(len(_checks.stability_rows(result)))))
    else:
        _checks.audit(result, ax=axes(_checks.AUDIT_HEIGHT))
    return sheet
