"""The target against each pick."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .._results import Selection
from .._types import Array
from . import _style as style
from ._names import literal, name_ticks, short

MOST_PLOTS = 12
MOST_TARGETS = 4
MOST_LEVELS = 8
ACROSS = 4


@dataclass(frozen=True)
class _Variable:
    """A column as coordinates: level numbers if it has `levels`, else its values, with NaN where missing."""

    name: str
    values: Array
    levels: list[str] | None = None
    limits: tuple[float, float] = (0, 1)
    is_date: bool = False

    @property
    def clipped(self) -> Array:
        return self.values.clip(*self.limits)


def _read(column: pd.Series, as_levels: bool) -> _Variable:
    name = short(column.name, 21)
    is_date = pd.api.types.is_datetime64_any_dtype(column)
    if not as_levels and pd.api.types.is_timedelta64_dtype(column):
        name, column = f"{name} (days)", column / pd.Timedelta(days=1)
    if as_levels or not (is_date or pd.api.types.is_numeric_dtype(column)) or column.nunique() <= 2:
        return _levels(name, column)
    values = date2num(column.dt.tz_localize(None)) if is_date else column.to_numpy(float, na_value=np.nan)
    seen = values[~np.isnan(values)]
    low, high = np.quantile(seen, [0.05, 0.95])
    near = seen[(seen >= 2 * low - high) & (seen <= 2 * high - low)]
    near = near if np.ptp(near) else seen
    margin = 0.04 * np.ptp(near)
    return _Variable(name, values, None, (near.min() - margin, near.max() + margin), is_date)


def _levels(name: str, column: pd.Series) -> _Variable:
    coded = pd.Categorical(column).remove_unused_categories()
    counts = np.bincount(coded.codes[coded.codes >= 0], minlength=len(coded.categories))
    most = MOST_LEVELS if len(counts) <= MOST_LEVELS else MOST_LEVELS - 1
    common = np.sort(np.argsort(-counts, kind="stable")[:most])
    levels = [short(f"{one:.10g}" if isinstance(one, float) else one, 12) for one in coded.categories[common]]
    numbers = np.full(len(counts) + 1, len(common))
    numbers[common] = np.arange(len(common))
    if len(common) < len(counts):
        levels.append(f"{len(counts) - len(common)} others")
    if (coded.codes < 0).any():
        numbers[-1] = len(levels)
        levels.append("missing")
    return _Variable(name, numbers[coded.codes].astype(float), levels, (-0.5, len(levels) - 0.5))


def grid(selection: Selection) -> tuple[int, int, int]:
    """Return how many features and targets are shown, and the rows of plots that they take."""
    targets = min(selection.target_values.shape[1], MOST_TARGETS)
    features = min(selection.values.shape[1], MOST_PLOTS if targets == 1 else ACROSS)
    return features, targets, max(1, targets * -(-features // ACROSS))


def marginals_height(selection: Selection) -> float:
    return 0.75 + 1.85 * grid(selection)[2]


def marginals(selection: Selection, *, figure: Figure | SubFigure | None = None) -> Figure | SubFigure:
    """Plot the target against each pick: with a smooth fit, or by class or category.

    Far outliers are drawn as triangles on the edge, and pull on the fit only from there.

    Parameters
    ----------
    selection : Selection
        The 12 strongest picks are shown, on at most 5,000 rows. With several targets, 4 picks and 4 targets.
    figure : Figure or SubFigure, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(selection, Selection, "select")
    figure = style.new_figure(marginals_height(selection)) if figure is None else figure
    features, targets, rows = grid(selection)
    if not features:
        style.say(figure.add_subplot(), "No feature is selected.")
        return figure
    picks = (*selection.picks, *selection.candidates)
    across = max(2, -(-features * targets // rows))
    cells = figure.add_gridspec(rows, across)
    for target in range(targets):
        y = _read(selection.target_values.iloc[:, target], selection.tasks[target] == "classification")
        for feature, pick in enumerate(picks[:features]):
            row, column = divmod(feature, across)
            ax = style.plain_axes(figure.add_subplot(cells[target + row, column]))
            x = _read(selection.values.iloc[:, feature], as_levels=False)
            _draw(ax, x, y)
            mark = "" if style.kind(pick) == "selected" else f"\n({style.kind(pick)})"
            ax.set_xlabel(x.name + mark, fontsize=style.FONT - 0.5, **literal(x.name))
            if column:
                ax.tick_params(labelleft=False)
            else:
                ax.set_ylabel(y.name, fontsize=style.FONT, **literal(y.name))
    counts = (
        (features, len(picks), "features"),
        (targets, selection.target_values.shape[1], "targets"),
        (len(selection.values), selection.n_rows, "rows"),
    )
    if parts := [f"{shown:,} of {total:,} {noun}" for shown, total, noun in counts if shown < total]:
        figure.supxlabel(f"Showing {', '.join(parts)}.", fontsize=style.FONT - 1, x=0.99, ha="right")
    return figure


def _draw(ax: Axes, x: _Variable, y: _Variable) -> None:
    if x.levels is not None and y.levels is not None:
        _shares(ax, x, y)
    else:
        _cloud(ax, x, y)
    ax.set(xlim=x.limits, ylim=y.limits)
    _ticks(ax.yaxis, y)
    _ticks(ax.xaxis, x)
    if x.levels is None and (absent := np.isnan(x.values)).any():
        _missing(ax, x, y, absent)


def _ticks(axis: Axis, variable: _Variable) -> None:
    if variable.levels is not None:
        crowded = axis.axes.xaxis is axis and len(variable.levels) * max(map(len, variable.levels)) > 18
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        name_ticks(axis, variable.levels, None, **slant)
    elif variable.is_date:
        locator = AutoDateLocator(minticks=1, maxticks=4)
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        size, span = max(map(abs, variable.limits)), np.ptp(variable.limits)
        if 1e4 <= size < 100 * span and size < 1e15:
            axis.set_major_formatter(FuncFormatter(_in_thousands))


def _in_thousands(value: float, _: Any) -> str:
    power = int(np.log10(max(abs(value), 1)) // 3)
    return f"{value / 1000**power:.4g}{' kMGT'[power : power + 1].strip()}"


def _spread(variable: _Variable) -> Array:
    """Return where to draw each row. Rows of one level are spread evenly across its band."""
    if variable.levels is None:
        return variable.clipped
    return variable.values + 0.6 * (np.arange(len(variable.values)) * 0.618034 % 1 - 0.5)


def _faint(count: int) -> dict[str, Any]:
    return {
        "size": float(np.clip(60 / count**0.5, 1.2, 3.5)),
        "alpha": float(np.clip(8 / count**0.5, 0.15, 0.65)),
    }


def _cloud(ax: Axes, x: _Variable, y: _Variable) -> None:
    across, up = _spread(x), _spread(y)
    seen = ~np.isnan(across)
    left, right, below, above = (
        side & seen for one in (x, y) for side in (one.values < one.limits[0], one.values > one.limits[1])
    )
    near = seen & ~(left | right | below | above)
    style.dots(ax, across[near], up[near], marker="o", color=style.BLUE, **_faint(len(across)))
    for marker, far in zip("<>v^", (left, right, below, above), strict=True):
        if far.any():
            edge = style.dots(ax, across[far], up[far], 3.5, marker=marker, color=style.BLUE, alpha=0.6)
            edge.set(clip_on=False, in_layout=False)
    fit: dict[str, Any] = {"color": style.ORANGE, "zorder": 4, "solid_capstyle": "butt"}
    if x.levels is None and y.levels is None:
        ax.plot(*smooth(across[seen], up[seen]), linewidth=2, **fit)
        return
    groups, measured = (x, y) if x.levels is not None else (y, x)
    for level in np.unique(groups.values[seen]):
        low, middle, high = np.quantile(measured.clipped[seen & (groups.values == level)], [0.25, 0.5, 0.75])
        box = (level + 0.36 * np.array([-1, 1, 1, -1, -1]), [low, low, high, high, low])
        median = ([level - 0.36, level + 0.36], [middle, middle])
        for shape, width in ((box, 0.9), (median, 2)):
            ax.plot(*(shape if groups is x else shape[::-1]), linewidth=width, **fit)


def smooth(x: Array, y: Array) -> tuple[Array, Array]:
    """Fit a line around each of 60 quantiles of x, with weights that fall off by rank."""
    values, inverse, counts = np.unique(x, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2) / len(x)
    at = np.unique(np.searchsorted(counts.cumsum(), np.linspace(0.005, 0.995, 60) * len(x)))
    weights = np.exp(-0.5 * ((ranks[inverse] - ranks[at, None]) / (0.25 * len(x) ** -0.2)) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    scaled = (x - values[0]) / (np.ptp(values) or 1)
    offsets = scaled - (weights @ scaled)[:, None]
    slopes = (weights * offsets) @ (y - y.mean()) / ((weights * offsets**2).sum(axis=1) + 1e-9)
    own = (values[at] - values[0]) / (np.ptp(values) or 1) - weights @ scaled
    return values[at], weights @ y + slopes * own


def _missing(ax: Axes, x: _Variable, y: _Variable, absent: Array) -> None:
    """Give the rows where x is missing a strip of their own, on the left."""
    low, span = x.limits[0], np.ptp(x.limits)
    ticks = [tick for tick in ax.get_xticks() if low <= tick <= x.limits[1]]
    across = low - span * (0.05 + 0.08 * (np.arange(absent.sum()) * 0.618034 % 1))
    style.dots(ax, across, _spread(y)[absent], marker="o", color=style.GREY, **_faint(len(absent)))
    ax.axvline(low - 0.02 * span, color=style.GREY, linewidth=0.6, linestyle=":")
    ax.set_xticks(ticks)
    ax.set_xlim(left=low - 0.16 * span)
    ax.text(0.01, 1.01, "missing", transform=ax.transAxes, fontsize=style.FONT - 1.5, va="bottom")


def _shares(ax: Axes, x: _Variable, y: _Variable) -> None:
    """Shade each class's share of the rows in each category."""
    assert x.levels is not None
    assert y.levels is not None
    counts = np.zeros((len(y.levels), len(x.levels)))
    np.add.at(counts, (y.values.astype(int), x.values.astype(int)), 1)
    shares = counts / counts.sum(axis=0)
    for (row, column), share in np.ndenumerate(shares):
        ax.bar(column, 0.94, 0.94, row - 0.47, color=style.BLUE, alpha=0.04 + 0.96 * share, linewidth=0)
        if len(x.levels) <= 5:
            ink = style.ON_BLUE if share > 0.6 else None
            ax.text(column, row, f"{share:.0%}", ha="center", va="center", fontsize=8, color=ink)
