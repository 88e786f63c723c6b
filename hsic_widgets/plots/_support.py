"""Every feature's relevance by position, with the picks labelled."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._results import Selection
from .._table.labels import At, as_list, locate_all
from .._types import Array
from . import _style as style
from ._names import Placed, draw_labels, place_labels, short

HEIGHT = 2.9
MOST_LABELS = 30
ROW = 0.115
"""The height of a row of markers, as a share of the relevance axis."""
ROW_MARKS: dict[str, dict[str, Any]] = {
    "truth": {"marker": "*", "color": style.GREY, "size": 7},
    "HSIC": {"marker": "o", "color": style.BLUE, "size": 5},
    "linear": {"marker": "x", "color": style.ORANGE, "size": 5.5},
}


def support(
    selection: Selection, *, truth: Any = None, baseline: Selection | None = None, ax: Axes | None = None
) -> Axes:
    """Plot every feature's relevance by position, and label the picks.

    Parameters
    ----------
    selection : Selection
    truth : list of labels, optional
        The features known to matter, for a row of markers under the plot.
    baseline : Selection, optional
        A selection by ``method="linear"`` on the same features, for another row.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(selection, Selection, "select")
    if baseline is not None:
        style.expect(baseline, Selection, "select(method='linear')")
        if baseline.settings["method"] != "linear" or not baseline.labels.equals(selection.labels):
            raise ValueError("baseline must be a selection by method='linear' among the same features.")
    rows = marker_rows(selection, truth, None if baseline is None else baseline.support)
    ax = style.plain_axes(ax, HEIGHT)
    draw(ax, selection, rows)
    return ax


def marker_rows(selection: Selection, truth: Any, linear: Array | None) -> dict[str, Array]:
    """Return the positions to mark in each row under the plot."""
    rows = {}
    if truth is not None:
        if any(isinstance(label, At) for label in as_list(truth)):
            raise ValueError("truth takes labels, not At. Rename the columns whose labels repeat.")
        rows["truth"] = locate_all(selection.labels, truth, "truth")
    if linear is not None or rows:
        rows["linear" if selection.settings["method"] == "linear" else "HSIC"] = selection.support
    if linear is not None:
        rows.setdefault("linear", linear)
    return rows


def draw(ax: Axes, selection: Selection, rows: Mapping[str, Array]) -> None:
    draw_frame(ax, len(selection.labels), len(rows))
    draw_scale(ax, tuple(rows), *scale(selection))
    draw_labels(ax, draw_marks(ax, selection, rows, style.skyline(ax, selection.relevance)))


def _levels(rows: int) -> tuple[Array, float]:
    """Return the heights of the rows of markers and of the bottom edge, where the top edge is 1."""
    return -ROW * (np.arange(rows) + 1.1), -ROW * (rows + 0.8 if rows else 0.3)


def draw_frame(ax: Axes, count: int, rows: int) -> None:
    """Draw what no slider changes."""
    levels, bottom = _levels(rows)
    style.position_axis(ax, count)
    ax.set_ylabel("relevance (HSIC)", fontsize=style.FONT, y=(0.5 - bottom) / (1 - bottom))
    for level in (0, *levels):
        line = style.add_line(ax, [0, 1], [(level - bottom) / (1 - bottom)] * 2, zorder=1)
        line.set(transform=ax.transAxes, color=style.GREY, linewidth=0.6, alpha=0.3 if level else 0.8)


def scale(selection: Selection) -> tuple[tuple[float, ...], tuple[str, ...]]:
    """Return the relevance axis's ticks, and the kinds of pick that the legend must explain."""
    highest = max(float(np.fmax(selection.relevance, 0).max()), 1e-6)
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(0, 1.08 * highest)
    present = {style.kind(pick) for pick in (*selection.picks, *selection.candidates)}
    kinds = () if present == {"selected"} else tuple(kind for kind in style.MARKS if kind in present)
    return tuple(map(float, ticks)), kinds


def draw_scale(ax: Axes, rows: tuple[str, ...], ticks: tuple[float, ...], kinds: tuple[str, ...]) -> None:
    """Set the relevance axis and the legend, which a slider changes now and then."""
    top, (levels, bottom) = ticks[-1], _levels(len(rows))
    ax.set_yticks([*ticks, *(top * levels)], [*(f"{tick:.3g}" for tick in ticks), *rows])
    ax.set_ylim(top * bottom, top)
    ax.spines["left"].set_bounds(0, top)
    style.key(ax, [(kind, style.MARKS[kind]) for kind in kinds])


def draw_marks(
    ax: Axes, selection: Selection, rows: Mapping[str, Array], skyline: Array, pen: style.Pen = style.add_line
) -> list[Placed]:
    """Draw the picks over `skyline`, lowest layer first. Return the labels, which are left to draw."""
    picks = (*selection.picks, *selection.candidates)
    heights = np.fmax(selection.relevance, 0)
    groups = [
        (at, mark)
        for kind, mark in style.MARKS.items()
        if (at := [pick.position for pick in picks if style.kind(pick) == kind])
    ]
    for at, mark in groups:
        style.stems(ax, at, heights[at], mark["color"], max(1.2, style.stem_width(len(heights))), 0.55, pen)
    most = 28 if len(picks) <= 12 else 20
    points = [
        (one.position, heights[one.position], short(one.label, most), style.MARKS[style.kind(one)]["color"])
        for one in picks[:MOST_LABELS]
    ]
    labels = place_labels(ax, points, skyline, pen)
    for at, mark in groups:
        style.dots(ax, at, heights[at], pen=pen, **mark)
    for (name, positions), level in zip(rows.items(), _levels(len(rows))[0] * ax.get_ylim()[1], strict=True):
        style.dots(ax, positions, np.full(len(positions), level), pen=pen, **ROW_MARKS[name])
    return labels
