"""The evaluation plot, with the panel's selection marked on it."""

from matplotlib.axes import Axes

from .._results import Evaluation, Selection
from . import _style as style
from ._evaluation import evaluation
from ._marks import BLUE
from ._paths import BAND_KEY


@style.without_tex
def evaluation_of(result: Evaluation, selection: Selection, *, ax: Axes | None = None) -> Axes:
    """An automatic selection is marked at its own score, which stands at the mean size over the folds."""
    ax = evaluation(result, ax=ax)
    size: float = len(selection.picks)
    text = f"on screen: size {size}"
    if selection.settings["sparsity"] == "auto" and result.automatic is not None:
        size, text = result.automatic.size, "on screen: automatic"
    ax.axvline(size, zorder=0, gid="on screen", **BAND_KEY)
    left, right = ax.get_xlim()
    offset, side = (-7, "right") if size > (left + right) / 2 else (7, "left")
    where = ("data", "axes fraction")
    ax.annotate(
        text, (size, 0.15), (offset, 0), where, "offset points", ha=side, color=BLUE, size=style.FONT - 1
    )
    return ax
