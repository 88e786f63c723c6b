"""What every plot shares: the colours, the marks of a pick, and plain axes."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .._results import Pick
from .._types import Array

# Blue against orange survives each common colour blindness, and both show on white and on near-black.
# Colour never stands alone: a shape or a word says the same.
BLUE = "#2a7fd0"
ORANGE = "#cf6a0a"
GREY = "#8c8c8c"
ON_BLUE = "#fefefe"
FONT = 10.0
WIDTH = 8.5
MOST_STEMS = 1500

Pen = Callable[..., Line2D]
"""Puts a line on axes, as `add_line` does."""

MARKS: dict[str, dict[str, Any]] = {
    "selected": {"marker": "o", "color": BLUE},
    "pinned": {"marker": "s", "color": BLUE},
    "from the audit": {"marker": "D", "color": ORANGE},
    "unconfirmed": {"marker": "o", "color": BLUE, "markerfacecolor": "none"},
}


def kind(pick: Pick) -> str:
    """Return the key in `MARKS` for a pick."""
    if pick.source == "audit":
        return "from the audit"
    if pick.source == "keep":
        return "pinned"
    return "selected" if pick.confirmed and pick.source != "candidate" else "unconfirmed"


def expect(result: Any, wanted: type, source: str) -> None:
    if not isinstance(result, wanted):
        raise ValueError(
            f"This plot takes the {wanted.__name__} from {source}; got a {type(result).__name__}."
        )


def new_figure(height: float) -> Figure:
    """Open a figure through pyplot, so that a notebook or `plt.show()` shows it."""
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(WIDTH, height), layout="constrained")


def plain_axes(ax: Axes | None, height: float = 3.0) -> Axes:
    ax = new_figure(height).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FONT - 0.5, length=3)
    ax.grid(False)
    return ax


def rows_height(rows: int) -> float:
    """Return the height in inches of a plot with a named row for each of `rows` things."""
    return 1.0 + 0.19 * max(rows, 5)


def add_line(ax: Axes, x: Any, y: Any, **style: Any) -> Line2D:
    """Draw a line without touching the limits."""
    ax.add_artist(line := Line2D(x, y, **style))
    return line


def dots(
    ax: Axes, x: Any, y: Any, size: float = 6, *, color: str, pen: Pen = add_line, **style: Any
) -> Line2D:
    edge = {"markeredgewidth": 1.2, "markeredgecolor": color}
    return pen(ax, x, y, color=color, linestyle="none", markersize=size, zorder=3, **edge, **style)


def stems(ax: Axes, x: Any, y: Any, color: str, width: float, alpha: float, pen: Pen = add_line) -> Line2D:
    """Draw a stroke from zero to each value, all as one line, which is far faster than a collection."""
    heights = np.column_stack([np.zeros(len(x)), y, np.full(len(x), np.nan)]).ravel()
    return pen(ax, np.repeat(x, 3), heights, color=color, linewidth=width, alpha=alpha, solid_capstyle="butt")


def skyline(ax: Axes, values: Array, pen: Pen = add_line) -> Array:
    """Draw each value by position, and return the tips. Where they outnumber the pixels, draw the peaks."""
    heights = np.fmax(values, 0)
    run = -(-len(heights) // MOST_STEMS)
    padded = np.pad(heights, (0, -len(heights) % run)).reshape(-1, run)
    at = padded.argmax(axis=1) + run * np.arange(len(padded))
    stems(ax, at, heights[at], GREY, stem_width(len(heights)), 0.4 if len(heights) < 150 else 0.75, pen)
    return np.column_stack([at, heights[at]])


def stem_width(count: int) -> float:
    return float(np.clip(200 / count, 0.7, 2.0))


def position_axis(ax: Axes, count: int) -> None:
    margin = max(0.6, 0.015 * count)
    ax.set_xlim(-margin, count - 1 + margin)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    ax.set_xlabel("feature position", fontsize=FONT)


def key(ax: Axes, entries: Iterable[tuple[str, dict[str, Any]]]) -> None:
    """Put a one-line legend above the axes."""
    handles = [Line2D([], [], label=text, **{"linestyle": "none", **style}) for text, style in entries]
    for handle in handles:
        handle.set_markeredgecolor(handle.get_color())
        handle.set_markeredgewidth(1.2)
    if handles:
        ax.legend(
            handles=handles,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=len(handles),
            frameon=False,
            fontsize=FONT - 0.5,
            borderaxespad=0.1,
            handletextpad=0.4,
            columnspacing=1.2,
        )


def say(ax: Axes, message: str) -> Axes:
    """Stand in for a plot that has nothing to draw."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, message, ha="center", va="center", fontsize=FONT + 1, transform=ax.transAxes)
    return ax
