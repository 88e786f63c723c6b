"""How well selections of each size predict rows that they have not seen."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from .._results import Evaluation
from .._table.labels import counted
from . import _style as style
from ._marks import BLUE, GREY, ORANGE
from ._names import drawable, literal

HEIGHT = 3.7
LONGEST_EVEN_AXIS = 60
"""Past this sparsity the axis is logarithmic, or the first few sizes, where most happens, would be lost."""
# One for each method. The further colours are Okabe and Ito's, made for colour blindness.
LINES = [(BLUE, "o"), (ORANGE, "s"), ("#009e73", "^"), ("#cc79a7", "D"), ("#56b4e9", "v"), (GREY, "P")]


@style.without_tex
def evaluation(result: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Plot each method's held-out score by sparsity, against the scores with all features and with none.

    A band is one standard error each way, and a ring marks the suggested size.

    Parameters
    ----------
    result : Evaluation
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(result, Evaluation, "Analysis.evaluate")
    ax = style.plain_axes(ax, HEIGHT)
    entries = []
    for method, (colour, marker) in zip(result.methods, LINES, strict=False):
        one = result[method]
        sizes, scores, errors = one.scores.index, one.scores.to_numpy(), np.nan_to_num(one.std_errors)
        line: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 3, "linestyle": "-"}
        ax.fill_between(sizes, scores - errors, scores + errors, color=colour, alpha=0.13, linewidth=0)
        ax.plot(sizes, scores, linewidth=1.5, gid=method, **line)
        ring = {"marker": "o", "markerfacecolor": "none", "gid": "suggested"}
        style.dots(ax, [one.suggested], [one.scores[one.suggested]], 11, color=colour, **ring)
        entries.append((f"{method}: {one.suggested:,} suggested", line))
    references = (
        (f"all {counted(result.n_features, 'feature')}", result.all_features, "--"),
        ("no feature", result.baseline, ":"),
    )
    for name, score, dashes in references:
        level: dict[str, Any] = {"color": GREY, "linestyle": dashes, "linewidth": 1.3}
        ax.axhline(score, zorder=1, gid=name, **level)
        entries.append((f"{name}: {score:,.{2 if abs(score) < 100 else 0}f}", level))
    if result.scores.index.max() > LONGEST_EVEN_AXIS:
        ax.set_xscale("log")
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    style.faint_grid(ax, "y")
    ax.set_xlabel("features selected", fontsize=style.FONT)
    title = f"held-out {drawable(result.metric)}"
    ax.set_ylabel(title, fontsize=style.FONT, **literal(title))
    style.key(ax, entries)
    return ax
