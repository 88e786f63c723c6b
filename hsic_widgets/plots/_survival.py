"""Survival curves, by the levels or the thirds of a feature."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .._types import Array
from . import _style as style
from ._marks import BLUE, GREY, ORANGE
from ._names import literal_legend
from ._variables import Variable, binned, crossed, halves, pooled

MOST_CURVES = 4
"""Beside one for missing values."""
FEWEST_AT_RISK = 5
"""A curve ends where fewer rows are left: one event would then move it by a quarter, and stretch the axis."""
LINES = [(BLUE, "-"), (GREY, "-."), (ORANGE, "--"), (BLUE, ":"), (GREY, ":")]


def kaplan_meier(times: Array, events: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Return each distinct time, and the estimated share of rows with no event up to and including it."""
    weights = np.ones(len(times)) if weights is None else weights
    distinct, at = np.unique(times, return_inverse=True)
    at_risk = np.bincount(at, weights)[::-1].cumsum()[::-1]
    return distinct, np.cumprod(1 - np.bincount(at, weights * events) / at_risk)


def curves(ax: Axes, x: Variable, y: Variable, events: Array, partner: Variable | None) -> None:
    """Draw a Kaplan-Meier curve for each group of rows, with its size in the legend."""
    times = y.values
    if partner is None:
        # Early events, late events and the censored rows tell which levels matter.
        outcome = np.where(events, times > np.median(times[events]) if events.any() else 0, 2)
        against = x.with_levels(outcome, ["early", "late", "censored"])
        groups = pooled(binned(x, 3), [against], MOST_CURVES)
    else:
        groups = crossed(halves(x), partner)
    assert groups.levels is not None
    entries, ends = [], []
    lines = LINES[::2] if len(groups.levels) == 2 else LINES
    for level, (name, (colour, dashes)) in enumerate(zip(groups.levels, lines, strict=False)):
        rows = groups.values == level
        at, surviving = kaplan_meier(times[rows], events[rows], y.weights_of(rows))
        line: dict[str, Any] = {"color": colour, "linestyle": dashes, "linewidth": 1.5}
        # A small group keeps at least three quarters of its rows.
        ends.append(np.sort(times[rows])[-min(FEWEST_AT_RISK, -(-rows.sum() // 4))])
        shown = at <= ends[-1]
        ax.step([min(0, times.min()), *at[shown]], [1, *surviving[shown]], where="post", **line)
        entries.append((f"{name} (n = {rows.sum():,})", line))
    ax.set(xlim=(min(0, times.min()), None), ylim=(0, 1.03))
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{share:.0%}"))
    # The legend goes under the curves or over them, wherever they leave more room halfway along.
    halfway = np.interp(max(ends) / 2, *kaplan_meier(times, events))
    corner = ("lower left", (0, 0)) if halfway > 0.5 else ("upper right", (1, 1))
    style.key(
        ax, entries, 8, loc=corner[0], bbox_to_anchor=corner[1], ncols=1, labelspacing=0.2, handlelength=2.4
    )
    literal_legend(ax)
