"""A view as a PNG that reads on any page: a clear background and grey ink, since a kernel has no theme."""

import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from ..plots import _style, _support
from . import views

INK = "#777777"
PAGE_DPI = 96
DPI = 144
BACKGROUNDS = 4


@dataclass(frozen=True)
class Picture:
    """An image, and its size on the page in CSS pixels."""

    png: bytes
    width: int
    height: int

    def faded(self) -> "Picture":
        """Return a ghost of the picture, to stand in while the next one is being worked out."""
        pixels = np.array(Image.open(io.BytesIO(self.png)))
        pixels[..., 3] //= 5
        return replace(self, png=_encode(pixels))


def _encode(pixels: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png", compress_level=1)
    return file.getvalue()


def _capture(canvas: FigureCanvasAgg) -> Picture:
    width, height = canvas.figure.get_size_inches() * PAGE_DPI
    return Picture(_encode(np.asarray(canvas.buffer_rgba())), round(width), round(height))


def _print(figure: Figure) -> FigureCanvasAgg:
    """Draw a figure in the panel's ink."""
    figure.set(dpi=DPI, facecolor="none")
    for ax in figure.axes:
        ax.set_facecolor("none")
        ax.spines[:].set(edgecolor=INK, linewidth=0.7)
        ax.tick_params(color=INK, width=0.7)
        for axis in (ax.xaxis, ax.yaxis):
            axis.get_ticklabels()  # Ticks are made on demand; these must exist to be recoloured.
    for text in figure.findobj(Text):
        if to_hex(text.get_color()) not in (_style.BLUE, _style.ORANGE, _style.ON_BLUE):
            text.set_color(INK)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return canvas


class Painter:
    """Draws the views of one panel. The support plot follows a slider, so its backgrounds are kept."""

    def __init__(self) -> None:
        self._backgrounds: dict[Any, tuple[Axes, FigureCanvasAgg, Any]] = {}

    def __call__(self, view: str, outcome: views.Outcome, result: Any) -> Picture:
        if view != "support":
            return _capture(_print(views.figure(view, outcome, result)))
        # The baseline's row is there before its markers are, so that the plot does not jump when they come.
        linear = np.empty(0) if outcome.linear is None else outcome.linear
        rows = _support.marker_rows(outcome.selection, outcome.truth, linear)
        ax, canvas, background = self._background(_support.frame(outcome.selection, rows))
        canvas.restore_region(background)
        marks = _support.draw_marks(ax, outcome.selection, rows)
        for artist in sorted(marks, key=lambda artist: artist.zorder):
            ax.draw_artist(artist)
            artist.remove()
        return _capture(canvas)

    def _background(self, frame: Any) -> tuple[Axes, FigureCanvasAgg, Any]:
        kept = self._backgrounds.pop(frame, None)
        if kept is None:
            figure = Figure((_style.WIDTH, _support.HEIGHT))
            ax = _style.plain_axes(figure.add_axes((0.08, 0.145, 0.91, 0.77)))
            _support.draw_frame(ax, *frame)
            canvas = _print(figure)
            kept = ax, canvas, canvas.copy_from_bbox(figure.bbox)
        self._backgrounds[frame] = kept
        if len(self._backgrounds) > BACKGROUNDS:
            del self._backgrounds[next(iter(self._backgrounds))]
        return kept
