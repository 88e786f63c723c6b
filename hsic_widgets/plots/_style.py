"""What every matplotlib plot shares: plain axes, titles, the marks of a pick, and the legend."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullLocator, ScalarFormatter
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from .._core.types import Array
from .._results import Selection
from ._marks import BLUE, GREY, MARKS, Mark
from ._names import drawable, literal, name_ticks
from ._placement import FONT_SIZE, text_width
from ._sheet import WIDTH, Layout, OwnSheet, Sheet
from ._text import wrapped

P = ParamSpec("P")
Drawn = TypeVar("Drawn", bound=Artist)
Entry = tuple[str, dict[str, Any]]
"""A legend's text, and the keywords of the line or marker beside it."""

FONT = 10.0
POINTS = 72 / 96
"""In a CSS pixel."""
NARROW = 7.5
"""Inches. A figure below this width wraps names sooner."""
LINE = 0.15
"""Inches: the height of a line of text."""
LETTERS_PER_INCH, TITLE_LETTERS_PER_INCH = 12, 13.5
MOST_PICKS = 100
"""The rows of a plot that lists the picks: already 20 inches."""
BAND: dict[str, Any] = {
    "color": BLUE,
    "alpha": 0.15,
    "linestyle": "-",
    "linewidth": 8,
    "solid_capstyle": "butt",
}
"""A broad line that highlights the size or the gamma in use."""
CLEAR_TO_BLUE = LinearSegmentedColormap.from_list("clear", [to_rgba(BLUE, 0.04), to_rgba(BLUE, 1)])
"""A scale on which "none" is the colour of the page, in any theme."""


def marker(mark: Mark) -> dict[str, Any]:
    """Return the keywords that draw a mark."""
    if mark.shape == "--":
        return {"linestyle": "--", "linewidth": 0.9, "color": mark.colour}
    return {
        "marker": mark.shape,
        "color": mark.colour,
        "markerfacecolor": mark.colour if mark.filled else "none",
    }


def expect(result: object, wanted: type, source: str) -> None:
    if not isinstance(result, wanted):
        raise ValueError(
            f"This plot takes the {wanted.__name__} from {source}; got a {type(result).__name__}."
        )


def expect_same_features(selection: object, own: Selection) -> None:
    """Refuse a `selection` argument whose positions would mean other features than those of `own`."""
    if not isinstance(selection, Selection) or not selection.labels.equals(own.labels):
        raise ValueError("selection must be a Selection among the same features as the result.")


def stop_tex(drawn: Artist) -> None:
    for text in drawn.findobj(Text):
        text.set_usetex(False)


def without_tex(plot: Callable[P, Drawn]) -> Callable[P, Drawn]:
    """Keep LaTeX off a plot whatever `text.usetex` says, since it would misread "%" and many names."""

    @wraps(plot)
    def plain(*args: P.args, **options: P.kwargs) -> Drawn:
        drawn = plot(*args, **options)
        stop_tex(drawn)
        return drawn

    return plain


def sized(figure: Figure | SubFigure | None, height: float) -> Figure | SubFigure:
    """Give a figure of ours its height in inches. A new one is pyplot's, so that `plt.show()` shows it."""
    if figure is None:
        import matplotlib.pyplot as plt

        return plt.figure(figsize=(WIDTH, height), layout="constrained", FigureClass=Sheet)
    if isinstance(figure, OwnSheet):
        figure.set_figheight(height)
    return figure


def grow(figure: Figure | SubFigure, inches: float, is_new: bool) -> None:
    """Make a figure taller, unless it is the user's: neither one of our own nor opened by this call."""
    if isinstance(figure, Sheet) and (is_new or isinstance(figure, OwnSheet)):
        figure.set_figheight(figure.get_figheight() + inches)


def inches_across(place: Axes | Figure | SubFigure | None) -> float:
    """Return the width of the figure that a plot will be on."""
    figure = place.figure if isinstance(place, Axes) else place
    return WIDTH if figure is None else figure.bbox.width / figure.dpi


def name_width(place: Axes | Figure | SubFigure | None) -> int:
    """Return how many characters a line of a row's name may take."""
    return 32 if inches_across(place) >= NARROW else 20


def plain_axes(ax: Axes | None, height: float | None = None) -> Axes:
    """Strip axes of decoration, or open new ones. `height` is what the whole figure needs."""
    if ax is None or height is not None:
        figure = sized(None if ax is None else ax.figure, height or 3.0)
        ax = figure.add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FONT - 0.5, length=3, top=False, right=False)
    ax.grid(False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set(major_locator=MaxNLocator(6, steps=[1, 2, 5, 10]), minor_locator=NullLocator())
        axis.set_major_formatter(formatter := ScalarFormatter())
        formatter.set_usetex(False)
    return ax


def settled_size(ax: Axes) -> Array:
    """Lay the figure out, and return the axes' width and height in CSS pixels."""
    stop_tex(ax)
    figure = ax.figure.figure
    if (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)
    return np.array(ax.bbox.size) / figure.dpi * 96


def row_axes(
    ax: Axes | None, texts: Sequence[str], picked: Iterable[bool] = (), lines: ArrayLike = 1
) -> Axes:
    """Return axes with a row for each name, from the top down. Each has room for its `lines` too."""
    counts = np.maximum([text.count("\n") + 1 for text in texts], lines)
    row = 0.05 + LINE * np.convolve(counts, [0.5, 0.5]).max(initial=1)  # Two neighbours share their space.
    ax = plain_axes(ax, 1.4 + row * max(len(texts), 4))
    name_ticks(ax.yaxis, texts, picked=picked)
    ax.tick_params(axis="y", pad=7)
    ax.set_ylim(len(texts) - 0.3, -0.7)
    return ax


def beside_rows(ax: Axes, texts: Sequence[str]) -> None:
    """Write a text to the right of each row."""
    edge = offset_copy(ax.get_yaxis_transform(), ax.figure.figure, 3.5, units="points")
    style = {"transform": edge, "va": "center_baseline", "size": FONT - 1.5, **literal("".join(texts))}
    for row, text in enumerate(texts):
        ax.text(1, row, text, **style)


def name_axis(axis: Axis, text: str, inches: float | None = None) -> None:
    """Give an axis a title, wrapped to its length: by default, most of the figure's width."""
    inches = inches or 0.6 * inches_across(axis.axes)
    text = wrapped(drawable(text), int(LETTERS_PER_INCH * inches))
    axis.set_label_text(text, fontsize=FONT - 0.5, **literal(text))


def name_plot(ax: Axes, text: str, inches: float) -> None:
    """Write above a plot of this width. With `y` given, matplotlib need not measure the axes to place it."""
    text = wrapped(drawable(text), int(TITLE_LETTERS_PER_INCH * inches))
    ax.set_title(text, fontsize=FONT - 1.5, loc="center", y=1, **literal(text))


def padded(values: Array) -> tuple[float, float]:
    """Return limits that hold all the finite values, with a margin."""
    finite = values[np.isfinite(values)]
    margin = 0.06 * (np.ptp(finite) or 1)
    return finite.min() - margin, finite.max() + margin


class _RatioLocator(Locator):
    """Round ratios: 1, 2 and 5 times a power of ten, thinned over many decades, or even steps within one."""

    def __call__(self) -> Any:
        assert self.axis is not None
        low, high = self.axis.get_view_interval()
        decades = np.log10(high / low)
        if decades < 0.8:
            return np.maximum(
                MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3).tick_values(low, high), low / 2
            )
        return LogLocator(subs=(1, 2, 5) if decades < 2.2 else (1,), numticks=6).tick_values(low, high)


def ratio_axis(axis: Axis) -> None:
    """Make an axis logarithmic, with its ticks written as plain numbers."""
    axis.axes.set(**{"xscale" if axis is axis.axes.xaxis else "yscale": "log"})
    axis.set(major_locator=_RatioLocator(), minor_locator=NullLocator(), major_formatter="{x:g}")


def per_cent(share: float, _: float) -> str:
    return f"{100 * share:.3g}%"


def dots(ax: Axes, x: ArrayLike, y: ArrayLike, size: float = 6, *, color: str, **style: Any) -> Line2D:
    """Draw markers without touching the limits."""
    edge: dict[str, Any] = {"markeredgewidth": 1.2, "markeredgecolor": color}
    line = Line2D(x, y, color=color, linestyle="none", markersize=size, zorder=3, **edge, **style)
    ax.add_artist(line)
    return line


def marked_dots(ax: Axes, x: Array, y: Array, kinds: list[str], size: float = 6) -> list[Entry]:
    """Draw each point with the mark of its kind of pick, and return the legend's entries."""
    marks = {name: mark for name, mark in MARKS.items() if name in kinds}
    for name, mark in marks.items():
        same = np.array(kinds) == name
        dots(ax, x[same], y[same], size, gid=name, **marker(mark)).set(clip_on=False, in_layout=False)
    return [(mark.meaning, marker(mark)) for mark in marks.values()]


def faint_grid(ax: Axes, axis: Any) -> None:
    ax.grid(True, axis=axis, color=GREY, linewidth=0.5, alpha=0.25, linestyle="-")
    ax.set_axisbelow(True)


def key(
    place: Axes | Figure | SubFigure, entries: Iterable[Entry], size: float = FONT - 1, **layout: Any
) -> int:
    """Put a legend above some axes or a figure, on as few lines as fit. Return how many that is."""
    handles = [Line2D([], [], label=text, **{"linestyle": "none", **style}) for text, style in entries]
    if not handles:
        return 0
    for handle in handles:
        handle.set(markeredgecolor=handle.get_color(), markeredgewidth=1.2)
    labels = [drawable(str(handle.get_label())) for handle in handles]
    widths = np.array([size * (text_width(label) / FONT_SIZE + 2.5) / 72 for label in labels])
    # matplotlib fills a legend column by column.
    columns = next(
        count
        for count in range(len(labels), 0, -1)
        if count == 1 or sum(map(max, np.array_split(widths, count))) <= 0.97 * inches_across(place)
    )
    options: dict[str, Any] = {"ncols": columns, "loc": "outside upper right"}
    if isinstance(place, Axes):
        options |= {"loc": "lower right", "bbox_to_anchor": (1, 1)}
    options |= {"borderaxespad": 0.1, "handletextpad": 0.4, "columnspacing": 1.2, "handlelength": 1.5}
    legend = place.legend(handles, labels, frameon=False, fontsize=size, labelspacing=0.2, **options | layout)
    for text in (*legend.get_texts(), legend.get_title()):
        text.set(**literal(text.get_text()))
    return -(-len(labels) // columns)


def key_above(figure: Figure | SubFigure, entries: Iterable[Entry], is_new: bool = False) -> None:
    """Give a whole figure one legend, which has its full width. Do this last, once its height is known."""
    inches = (LINE + 0.02) * key(figure, entries)
    grow(figure, inches, is_new)
    if isinstance(figure, OwnSheet) and isinstance(layout := figure.get_layout_engine(), Layout):
        layout.headroom = inches


def wide_key(ax: Axes, entries: Iterable[Entry]) -> None:
    """Names leave the axes narrow, so the legend takes the figure's width if that is ours to take."""
    if isinstance(ax.figure, OwnSheet):
        key_above(ax.figure, entries)
    else:
        key(ax, entries)


def picks_left_out(selection: Selection) -> str:
    """Return a last line for the title of a plot that has a row for only `MOST_PICKS` of the picks."""
    count = len(selection.picks)
    return f"\nthe first {MOST_PICKS} of {count:,} selected features" if count > MOST_PICKS else ""


def say(ax: Axes | None, message: str) -> Axes:
    """Stand in for a plot that has nothing to draw."""
    ax = plain_axes(ax, 1.5)
    ax.set_axis_off()
    ax.text(0.5, 0.5, message, ha="center", va="center", fontsize=FONT, wrap=True, transform=ax.transAxes)
    return ax


def say_on(figure: Figure | SubFigure | None, message: str) -> Figure | SubFigure:
    """Stand in for a grid that has nothing to draw."""
    return say(None if figure is None else figure.add_subplot(), message).figure
