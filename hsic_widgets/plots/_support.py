"""The support plot, drawn by matplotlib."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D

from .._results import Selection
from . import _style as style
from ._feature_axis import feature_axis
from ._marks import BLUE, GREY, MARKS, ORANGE, OTHER_MARKS
from ._names import draw_labels, drawable, literal
from ._placement import FONT_SIZE, text_width
from ._support_plan import (
    FULL_HEIGHT,
    MOST_LABELS,
    ROW_HEIGHT,
    ROW_MARKS,
    Y_TITLE,
    SupportPlan,
    stem_style,
    support_plan,
)

HEIGHT = 3.4
"""Inches, which leave the axes the plan's full height."""
KEY_FONT = 8.5
KEY_LINE = 1.35 * KEY_FONT
"""Points from one line of the list of numbered picks to the next."""
BELOW_AXES = 42
"""Points from the axes to that list, past the ticks and the title."""


def support(
    selection: Selection, *, truth: Any = None, baseline: Selection | None = None, ax: Axes | None = None
) -> Axes:
    """Plot every feature's relevance in the table's order, label the picks, and mark their rivals.

    Where there is no room for their names, the picks are numbered by falling share and listed below.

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
    return from_plan(support_plan(selection, truth, None if baseline is None else baseline.support), ax=ax)


@style.without_tex
def from_plan(plan: SupportPlan, *, ax: Axes | None = None) -> Axes:
    """Draw the plot that `plan` describes."""
    plan, is_new = plan.spelled(drawable), ax is None
    ax = style.plain_axes(ax, HEIGHT)
    _frame(ax, plan)
    tips = np.reshape([(dot.pick.position, dot.height) for dot in plan.dots], (-1, 2))
    for colour in (BLUE, ORANGE):
        same = np.array([MARKS[dot.kind].colour == colour for dot in plan.dots], bool)
        style.stems(ax, tips[same], colour, max(1.4, stem_style(len(plan.names))[0]), 0.5)
    for link in plan.links:
        ax.plot(*plan.arc(link).T, color=MARKS[link[0].kind].colour, linewidth=0.9, linestyle="--")
    for name, others in plan.others.items():
        style.dots(ax, others[:, 0], others[:, 1], 5.2, gid=name, **style.marker(OTHER_MARKS[name]))
    style.marked_dots(ax, tips[:, 0], tips[:, 1], [dot.kind for dot in plan.dots], 5.2)

    # Only the part of the axes above zero holds labels.
    above_zero = np.array([1, plan.y_ticks[-1] / np.ptp(ax.get_ylim())])
    labels, numbered = plan.labels(*style.settled_size(ax) * above_zero)
    if numbered:
        style.grow(ax.figure, _list_picks(ax, plan), is_new)
        labels = plan.numbered(*style.settled_size(ax) * above_zero)
    left, right = plan.x_limits
    shares = Affine2D().scale(right - left, plan.y_ticks[-1]).translate(left, 0) + ax.transData
    draw_labels(ax, labels, plan.shares(*tips.T), shares)
    return ax


def _frame(ax: Axes, plan: SupportPlan) -> None:
    """Draw the axes, the grey stems, the rows of markers and the legend."""
    top = plan.y_ticks[-1]
    pixel = top / plan.height
    levels = -pixel * ROW_HEIGHT * np.arange(1, len(plan.rows) + 1)
    bottom = -pixel * (FULL_HEIGHT - plan.height + (8 if plan.rows or plan.excluded else 0))
    style.stems(ax, plan.stems, GREY, *stem_style(len(plan.names)))
    axis = feature_axis(plan.names, style.inches_across(ax) * ax.get_position().width * 96)
    texts = [
        f"\n{text}" if axis.is_staggered and at % 2 else text
        for at, text in enumerate(map(drawable, axis.texts))
    ]
    ax.set_xticks(axis.positions, texts, fontsize=FONT_SIZE * style.POINTS, **literal("".join(texts)))
    ax.set_xlim(*plan.x_limits)
    title = drawable(axis.title)
    ax.set_xlabel(title, fontsize=style.FONT, **literal(title))
    ax.set_yticks([*plan.y_ticks, *levels], [*(f"{tick:.3g}" for tick in plan.y_ticks), *plan.rows])
    ax.set_ylim(bottom, top)
    ax.set_ylabel(Y_TITLE, fontsize=style.FONT, y=(top / 2 - bottom) / (top - bottom))
    ax.spines["left"].set_bounds(0, top)
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    style.faint_grid(ax, "y")
    for (name, positions), level in zip(plan.rows.items(), levels, strict=True):
        style.dots(ax, positions, np.full(len(positions), level), 5.2, **style.marker(ROW_MARKS[name]))
    style.key(ax, [(name, style.marker(mark)) for name, mark in plan.legend.items()])


def _list_picks(ax: Axes, plan: SupportPlan) -> float:
    """List the numbered picks in columns under the axes, and return the inches that they take."""
    lines = [f"{number}  {dot.caption}" for number, dot in zip(plan.numbers, plan.dots, strict=True)]
    if len(lines) > MOST_LABELS:
        lines[MOST_LABELS:] = [f"and {len(lines) - MOST_LABELS:,} more"]
    column_width = KEY_FONT * (max(map(text_width, lines)) / FONT_SIZE + 1)
    columns = max(1, int(style.settled_size(ax)[0] * style.POINTS // column_width))
    rows = -(-len(lines) // columns)
    for index, line in enumerate(lines):
        column, row = divmod(index, rows)
        # A line with a one-digit number is set in by a digit's width, so that the names line up.
        offset = (0.64 * KEY_FONT if index < 9 else 0, -BELOW_AXES - row * KEY_LINE - KEY_FONT)
        where: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        ax.annotate(line, (column / columns, 0), offset, size=KEY_FONT, gid="key", **where, **literal(line))
    return (rows * KEY_LINE + KEY_FONT) / 72
