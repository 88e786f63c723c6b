"""The figures that the package makes for itself.

They are styled artist by artist. `rc_context` would be shorter, but it changes settings for every thread,
and the panel draws while the user's own cells run.
"""

import io
import threading
from collections.abc import Callable
from inspect import signature
from typing import Any

from matplotlib import rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.text import Text

from ._marks import BLUE, GREY, ORANGE

WIDTH = 8.5
"""In inches: the panel's 816 pixels."""
INK = "#222222"
ON_BLUE = "#fefefe"


class _TrueType(int):
    """The font type that journals ask for. Its class tells our setting from an equal one of the user's."""


_SAVING = threading.Lock()


class Sheet(Figure):
    """A figure that saves its PDF with TrueType fonts, and shows in a notebook with or without pyplot."""

    def savefig(self, fname: Any, **options: Any) -> None:
        is_pdf = str(options.get("format") or fname).lower().rpartition(".")[2] == "pdf"
        # PdfPages embeds its fonts later, when it is closed, and the type must be the same then.
        if not is_pdf or hasattr(fname, "get_pagecount"):
            return super().savefig(fname, **options)
        # matplotlib takes the font type from rcParams alone, which all threads share.
        with _SAVING:
            before = rcParams["pdf.fonttype"]
            rcParams._set("pdf.fonttype", _TrueType(42))
            try:
                super().savefig(fname, **options)
            finally:
                if isinstance(rcParams["pdf.fonttype"], _TrueType):
                    rcParams["pdf.fonttype"] = before

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=192)
        return image.getvalue(), {"width": round(96 * self.get_figwidth())}


class OwnSheet(Sheet):
    """A sheet outside pyplot, which takes its height from the plot and ignores the `savefig.*` settings."""

    def savefig(self, fname: Any, **options: Any) -> None:
        own = {"facecolor": "auto", "edgecolor": "auto", "transparent": False, "dpi": "figure"}
        if rcParams["savefig.bbox"] == "tight":
            options.setdefault("bbox_inches", self.bbox_inches.frozen())
        super().savefig(fname, **own | options)


class Layout(TightLayoutEngine):
    """The tight layout, below some inches of `headroom` for a legend.

    It measures each text once. The constrained layout would measure twice, and so would this one's `rect`.
    """

    headroom = 0.0

    def execute(self, fig: Figure) -> None:
        super().execute(fig)
        places = fig.subplotpars
        top = places.top - self.headroom / fig.get_figheight()
        if places.bottom < top < places.top:
            shrunk = (top - places.bottom) / (places.top - places.bottom)
            fig.subplots_adjust(top=top, hspace=places.hspace / shrunk)


def draw(plot: Callable[..., Any], *args: Any, width: float = WIDTH, **options: Any) -> Figure:
    """Call a plot function on a new figure, `width` inches wide, in dark ink on white."""
    layout = Layout(pad=1, h_pad=1.2, w_pad=1, rect=None)  # type: ignore[arg-type]
    sheet = OwnSheet((width, 3), dpi=96, facecolor="white", edgecolor="white", layout=layout)
    FigureCanvasAgg(sheet)
    place = {"figure": sheet} if "figure" in signature(plot).parameters else {"ax": sheet.add_subplot()}
    plot(*args, **place, **options)
    for ax in (one for outer in sheet.axes for one in (outer, *outer.child_axes)):
        ax.set_facecolor("none")
        ax.spines[:].set(edgecolor=GREY, linewidth=0.8)
        ax.tick_params(color=GREY, width=0.8, direction="out")
    for text in sheet.findobj(Text):
        if to_hex(text.get_color()) not in (BLUE, ORANGE, GREY, ON_BLUE):
            text.set_color(INK)
    return sheet
