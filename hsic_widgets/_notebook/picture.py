"""A view as a PNG that reads on any page: a clear background and grey ink, since a kernel has no theme."""

import io
import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from isal import isal_zlib as zlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.lines import Line2D
from matplotlib.text import Text

from .._results import Selection
from .._types import Array
from ..plots import _style, _support
from ..plots._names import Placed, as_text
from . import views

INK = "#777777"
PAGE_DPI = 96
DPI = 144
STAMP_HEIGHT = 40
WASH = 10


@dataclass(frozen=True)
class Picture:
    """An image, and its size on the page in CSS pixels."""

    png: bytes
    width: int
    height: int

    def faded(self) -> "Picture":
        """Return a ghost of the picture, to stand in while the next one is being worked out."""
        pixels = imread(io.BytesIO(self.png)) * np.array([255, 255, 255, 50], np.float32)
        return replace(self, png=_encode(pixels.round().astype(np.uint8)))


def _encode(pixels: Array) -> bytes:
    """Write a PNG with ISA-L and no row filters. Pillow would take longer than the solve."""
    height, width, _ = pixels.shape
    rows = np.zeros((height, 1 + 4 * width), np.uint8)
    rows[:, 1:] = pixels.reshape(height, -1)
    header = struct.pack(">2I5B", width, height, 8, 6, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.data, 1), b"IEND")
    framed = (struct.pack(">I", len(one) - 4) + one + struct.pack(">I", zlib.crc32(one)) for one in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _capture(canvas: FigureCanvasAgg) -> Picture:
    width, height = canvas.figure.get_size_inches() * PAGE_DPI
    return Picture(_encode(np.asarray(canvas.buffer_rgba())), round(width), round(height))


def _ink(artist: Artist) -> None:
    for text in artist.findobj(Text):
        text.set_bbox(None)
        if to_hex(text.get_color()) not in (_style.BLUE, _style.ORANGE, _style.ON_BLUE):
            text.set_color(INK)


def _print(figure: Figure) -> FigureCanvasAgg:
    """Draw a figure in the panel's ink."""
    figure.set(dpi=DPI, facecolor="none")
    for ax in figure.axes:
        ax.set_facecolor("none")
        ax.spines[:].set(edgecolor=INK, linewidth=0.7)
        ax.tick_params(color=INK, width=0.7)
        for axis in (ax.xaxis, ax.yaxis):
            axis.get_ticklabels()  # Ticks are made on demand, and must exist to be recoloured.
    _ink(figure)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return canvas


class _LiveSupport:
    """The support plot, which follows a slider. It redraws only the layers that have changed."""

    def __init__(self, count: int, rows: tuple[str, ...]) -> None:
        self.shape = count, rows
        figure = Figure((_style.WIDTH, _support.HEIGHT))
        self._ax = ax = _style.plain_axes(figure.add_axes((0.09, 0.15, 0.9, 0.76)))
        _support.draw_frame(ax, count, len(rows))
        ax.tick_params(labelcolor=INK)
        ax.yaxis.set_label_coords(-0.074, ax.yaxis.label.get_position()[1])
        for layer in (ax.yaxis, ax.spines["left"]):
            layer.set_animated(True)
        self._canvas = _print(figure)
        self._frame = self._scaled = self._skylined = self._canvas.copy_from_bbox(figure.bbox)
        self._scale: Any = None
        self._relevance = self._skyline = np.empty(0)
        self._lines: dict[tuple[Any, ...], Line2D] = {}
        self._stamp = lru_cache(256)(partial(_stamp, figure))

    def _pen(self, ax: Axes, x: Any, y: Any, **style: Any) -> Line2D:
        """Draw a line now, by moving the last one of its style. Making one takes longer than drawing it."""
        if (key := tuple(style.items())) not in self._lines:
            self._lines[key] = _style.add_line(ax, x, y, **style)
        self._lines[key].set_data(x, y)
        ax.draw_artist(self._lines[key])
        return self._lines[key]

    def _draw_background(self, selection: Selection) -> None:
        ax, canvas = self._ax, self._canvas
        if (scale := _support.scale(selection)) != self._scale:
            self._scale, self._relevance = None, np.empty(0)  # Until they are drawn, in case of an interrupt.
            canvas.restore_region(self._frame)
            _support.draw_scale(ax, self.shape[1], *scale)
            ax.draw_artist(ax.yaxis)
            ax.draw_artist(ax.spines["left"])
            if (legend := ax.get_legend()) is not None:
                _ink(legend)
                ax.draw_artist(legend)
                legend.remove()
            self._scale, self._scaled = scale, canvas.copy_from_bbox(canvas.figure.bbox)
        if np.array_equal(selection.relevance, self._relevance):
            canvas.restore_region(self._skylined)
            return
        canvas.restore_region(self._scaled)
        tips = _style.skyline(ax, selection.relevance, self._pen)
        self._skylined = canvas.copy_from_bbox(canvas.figure.bbox)
        self._relevance, self._skyline = selection.relevance.copy(), tips

    def draw(self, selection: Selection, rows: Mapping[str, Array]) -> Picture:
        ax, canvas = self._ax, self._canvas
        self._draw_background(selection)
        labels = _support.draw_marks(ax, selection, rows, self._skyline, self._pen)
        renderer = canvas.get_renderer()
        brush = renderer.new_gc()
        alpha = np.asarray(canvas.buffer_rgba())[::-1, :, 3]
        corners = ax.transData.transform(np.reshape([label[:2] for label in labels], (-1, 2)))
        for label, (x, y) in zip(labels, corners.round().astype(int).tolist(), strict=True):
            stamp = self._stamp(label.text, label.colour)
            alpha[y - WASH : y + WASH, x : x + stamp.shape[1]] //= 5  # No stem may run through a name.
            renderer.draw_image(brush, x, y - STAMP_HEIGHT // 2, stamp)
        return _capture(canvas)


def _stamp(figure: Figure, text: str, colour: str) -> Array:
    """Draw a label by itself, bottom row first. Copying it is far quicker than setting it again."""
    label = as_text(Placed(0, STAMP_HEIGHT / 2, text, colour))
    label.set_figure(figure)
    renderer = RendererAgg(math.ceil((len(text) + 1) * _style.FONT * DPI / 72), STAMP_HEIGHT, DPI)
    label.draw(renderer)
    pixels = np.asarray(renderer.buffer_rgba())[::-1]
    return pixels[:, : np.flatnonzero(pixels[..., 3].any(axis=0)).max(initial=0) + 1].copy()


class Painter:
    """Draws the views of one panel."""

    def __init__(self) -> None:
        self._support: _LiveSupport | None = None

    def __call__(self, view: str, outcome: views.Outcome, result: Any) -> Picture:
        if view != "support":
            return _capture(_print(views.figure(view, outcome, result)))
        # The baseline's row is there before its markers are, so that the plot does not jump when they come.
        linear = np.empty(0) if outcome.linear is None else outcome.linear
        rows = _support.marker_rows(outcome.selection, outcome.truth, linear)
        shape = len(outcome.selection.labels), tuple(rows)
        if self._support is None or self._support.shape != shape:
            self._support = _LiveSupport(*shape)
        return self._support.draw(outcome.selection, rows)
