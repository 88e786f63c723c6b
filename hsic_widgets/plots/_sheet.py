"""The figures that the package makes for itself.

They are styled artist by artist. `rc_context` would be shorter, but it changes settings for every thread,
and the panel draws while the user's own cells run.
"""

import io
from collections.abc import Callable
from inspect import signature
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

from ._marks import BLUE, GREY, ORANGE

WIDTH = 8.5
"""In inches: the panel's 816 pixels."""
INK = "#222222"
ON_BLUE = "#fefefe"
TRUETYPE = 42
"""matplotlib's default is Type 3, which journals refuse and drawing programs cannot edit."""


class Sheet(Figure):
    """A figure that saves its text as TrueType, and shows in a notebook with or without pyplot."""

    def savefig(self, *args: Any, **options: Any) -> None:
        # matplotlib takes the font type from rcParams alone.
        before, rcParams["pdf.fonttype"] = rcParams["pdf.fonttype"], TRUETYPE
        try:
            super().savefig(*args, **options)
        finally:
            rcParams["pdf.fonttype"] = before

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=192)
        return image.getvalue(), {"width": round(96 * self.get_figwidth())}


class OwnSheet(Sheet):
    """A sheet outside pyplot, which takes its height from the plot and ignores the `savefig.*` settings."""

    def savefig(self, *args: Any, **options: Any) -> None:
        own = {"facecolor": "auto", "edgecolor": "auto", "transparent": False, "dpi": "figure"}
        if rcParams["savefig.bbox"] == "tight":
            options.setdefault("bbox_inches", self.bbox_inches.frozen())
        super().savefig(*args, **own | options)


def draw(plot: Callable[..., Any], *args: Any, width: float = WIDTH, **options: Any) -> Figure:
    """Call a plot function on a new figure, `width` inches wide, in dark ink on white."""
    sheet = OwnSheet((width, 3), dpi=96, facecolor="white", edgecolor="white", layout="constrained")
    FigureCanvasAgg(sheet)
    place = {"figure": sheet} if "figure" in signature(plot).parameters else {"ax": sheet.add_subplot()}
    plot(*args, **place, **options)
    for ax in sheet.findobj(Axes):
        ax.set_facecolor("none")
        ax.spines[:].set(edgecolor=GREY, linewidth=0.8)
        ax.tick_params(color=GREY, width=0.8, direction="out")
    for text in sheet.findobj(Text):
        if to_hex(text.get_color()) not in (BLUE, ORANGE, GREY, ON_BLUE):
            text.set_color(INK)
    return sheet
