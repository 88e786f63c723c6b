"""How the selection changes with the sparsity, and with gamma."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from .._results import GammaPath, Pick, SelectionPath
from . import _style as style
from ._names import name_ticks, short

MOST_ROWS = 24


def path(result: SelectionPath, *, current: int | None = None, ax: Axes | None = None) -> Axes:
    """Plot the share explained at each sparsity, with the features that enter and the suggested size.

    Parameters
    ----------
    result : SelectionPath
    current : int, optional
        A sparsity to highlight.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(result, SelectionPath, "Analysis.path")
    sizes = np.array(path_sizes(result))
    ax = style.plain_axes(ax, style.rows_height(min(len(sizes), MOST_ROWS)))
    steps = [result[size].picks for size in sizes]
    explained = np.array([result[size].explained for size in sizes])
    confirmed = np.array([all(pick.confirmed or pick.source == "keep" for pick in picks) for picks in steps])
    changes = [_change(before, after) for before, after in zip([(), *steps], steps, strict=False)]
    every = -(-len(sizes) // (MOST_ROWS + 8))
    texts = [f"{change}   {size:>2}" for change, size in zip(changes, sizes, strict=True)]
    name_ticks(ax.yaxis, texts[::every], sizes[::every])

    entries = [("every pick beats chance", style.MARKS["selected"])] if confirmed.any() else []
    entries += [] if confirmed.all() else [("some do not", style.MARKS["unconfirmed"])]
    ax.plot(explained, sizes, color=style.BLUE, linewidth=1, alpha=0.5)
    ax.hlines(sizes, 0, explained, color=style.GREY, linewidth=0.5, alpha=0.3)
    style.dots(ax, explained[confirmed], sizes[confirmed], **style.MARKS["selected"])
    style.dots(ax, explained[~confirmed], sizes[~confirmed], **style.MARKS["unconfirmed"])
    if result.suggested:
        line = {"color": style.ORANGE, "linestyle": "--", "linewidth": 1.2}
        ax.axhline(result.suggested + 0.5, color=style.ORANGE, linestyle="--", linewidth=1.2)
        entries.append((f"suggested size: {result.suggested}", line))
    if current is not None and current in sizes:
        ax.axhspan(current - 0.5, current + 0.5, color=style.BLUE, alpha=0.13, linewidth=0)
    ax.set_ylim(sizes[-1] + 0.7, sizes[0] - 0.7)
    ax.set_xlim(min(0, explained.min()), 1.06 * max(explained.max(), 1e-3))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.3g}%"))
    ax.set_xlabel("share of the target kernel explained", fontsize=style.FONT)
    ax.set_ylabel("sparsity, and what enters", fontsize=style.FONT)
    style.key(ax, entries)
    return ax


def path_sizes(result: SelectionPath) -> list[int]:
    """Return the sparsities up to the last that changes the selection."""
    sizes = list(result.selections)
    while len(sizes) > 1 and np.array_equal(result[sizes[-1]].support, result[sizes[-2]].support):
        sizes.pop()
    return sizes


def _change(before: tuple[Pick, ...], after: tuple[Pick, ...]) -> str:
    old, new = ({pick.position for pick in picks} for picks in (before, after))
    entered = [pick.label for pick in after if pick.position not in old]
    if not entered:
        return "no change"
    names = ", ".join(short(label, 30 if len(entered) == 1 else 20) for label in entered[:2])
    more = f" +{len(entered) - 2}" if len(entered) > 2 else ""
    return names + more + (f" ({len(old - new)} out)" if old - new else "")


def gamma_path(result: GammaPath, *, current: float | None = None, ax: Axes | None = None) -> Axes:
    """Plot which features are selected at each gamma. A dot's area is its share of the largest weight.

    Parameters
    ----------
    result : GammaPath
    current : float, optional
        A gamma to highlight.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(result, GammaPath, "Analysis.gamma_path")
    ax = style.plain_axes(ax, style.rows_height(gamma_rows(result)))
    picks = [(gamma, pick) for gamma, one in result.selections.items() for pick in one.picks]
    if not picks:
        return style.say(ax, "Nothing is selected at any gamma.")
    counts = Counter(pick.position for _, pick in picks)
    rows = {position: row for row, (position, _) in enumerate(counts.most_common(MOST_ROWS))}
    labels = {pick.position: pick.label for _, pick in picks}
    largest = {gamma: float(one.coef.max()) or 1.0 for gamma, one in result.selections.items()}
    entries = []
    for kind, mark in style.MARKS.items():
        if same := [(g, pick) for g, pick in picks if style.kind(pick) == kind and pick.position in rows]:
            ax.scatter(
                [gamma for gamma, _ in same],
                [rows[pick.position] for _, pick in same],
                [12 + 90 * pick.weight / largest[gamma] for gamma, pick in same],
                marker=mark["marker"],
                edgecolors=mark["color"],
                facecolors=mark.get("markerfacecolor", mark["color"]),
                zorder=3,
            )
            entries.append((kind, mark))
    gammas = list(result.selections)
    if current is not None:
        ax.axvline(current, color=style.BLUE, alpha=0.13, linewidth=16)
    ax.set_xscale("log")
    ticks = gammas[:: -(-len(gammas) // 14)]
    ax.set_xticks(ticks, [f"{gamma:.3g}" for gamma in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    name_ticks(ax.yaxis, [short(labels[position]) for position in rows])
    ax.grid(True, axis="y", color=style.GREY, linewidth=0.5, alpha=0.3)
    ax.set_ylim(len(rows) - 0.3, -0.7)
    hidden = f"; {len(counts) - len(rows)} rarer picks not shown" if len(counts) > len(rows) else ""
    ax.set_xlabel(
        f"gamma, for features and target (a larger dot is a larger weight{hidden})", fontsize=style.FONT
    )
    style.key(ax, entries)
    return ax


def gamma_rows(result: GammaPath) -> int:
    return min(MOST_ROWS, len({pick.position for one in result.selections.values() for pick in one.picks}))
