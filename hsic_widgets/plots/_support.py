"""Every feature's relevance by position, with the picks labelled."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._results import Selection
from .._table.labels import At, as_list, locate_all
from .._types import Array
from . import _style as style
from ._names import label_points, short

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
    draw_frame(ax, *frame(selection, rows))
    draw_marks(ax, selection, rows)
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


def frame(
    selection: Selection, rows: Mapping[str, Array]
) -> tuple[int, tuple[float, ...], tuple[str, ...], tuple[str, ...]]:
    """Return all that `draw_frame` depends on. Selections with equal frames can share a background."""
    highest = max(float(np.fmax(selection.relevance, 0).max()), 1e-6)
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(0, 1.08 * highest)
    present = {style.kind(pick) for pick in (*selection.picks, *selection.candidates)}
    kinds = () if present == {"selected"} else tuple(kind for kind in style.MARKS if kind in present)
    return len(selection.labels), tuple(map(float, ticks)), tuple(rows), kinds


def draw_frame(
    ax: Axes, count: int, ticks: tuple[float, ...], rows: tuple[str, ...], kinds: tuple[str, ...]
) -> None:
    top = ticks[-1]
    levels = [-ROW * top * (row + 1.1) for row in range(len(rows))]
    style.position_axis(ax, count)
    ax.set_yticks([*ticks, *levels], [*(f"{tick:.3g}" for tick in ticks), *rows])
    ax.set_ylim(-ROW * top * (len(rows) + 0.8 if rows else 0.3), top)
    ax.spines["left"].set_bounds(0, top)
    ax.set_ylabel("relevance (HSIC)", fontsize=style.FONT, y=1 - top / np.ptp(ax.get_ylim()) / 2)
    for level in (0, *levels):
        ax.axhline(level, color=style.GREY, linewidth=0.6, alpha=0.3 if level else 0.8)
    style.key(ax, [(kind, style.MARKS[kind]) for kind in kinds])


def draw_marks(ax: Axes, selection: Selection, rows: Mapping[str, Array]) -> list[Artist]:
    """Draw what changes from one selection to the next, and return it."""
    picks = (*selection.picks, *selection.candidates)
    heights = np.fmax(selection.relevance, 0)
    skyline = style.skyline(ax, heights)
    artists: list[Artist] = [skyline]
    for kind, mark in style.MARKS.items():
        if at := [pick.position for pick in picks if style.kind(pick) == kind]:
            width = max(1.2, style.stem_width(len(heights)))
            artists.append(style.stems(ax, at, heights[at], mark["color"], width, alpha=0.55))
            artists.append(style.dots(ax, at, heights[at], **mark))
    for row, (name, positions) in enumerate(rows.items()):
        level = -ROW * ax.get_ylim()[1] * (row + 1.1)
        artists.append(style.dots(ax, positions, np.full(len(positions), level), **ROW_MARKS[name]))
    most = 28 if len(picks) <= 12 else 20
    points = [
        (
            pick.position,
            heights[pick.position],
            short(pick.label, most),
            style.MARKS[style.kind(pick)]["color"],
        )
        for pick in picks[:MOST_LABELS]
    ]
    return artists + label_points(ax, points, skyline)
