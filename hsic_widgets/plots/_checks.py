"""The checks on a selection: how stable it is, and what it missed."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._results import Audit, Stability
from .._table.labels import counted, matches
from .._types import Label
from . import _style as style
from ._names import draw_labels, name_ticks, place_labels, short

AUDIT_HEIGHT = 3.1
MOST_ROWS = 24
MOST_FLAGS = 10
RIVALS = 8


def stability_rows(result: Stability) -> list[tuple[Label, float, float]]:
    """Return (label, frequency, group frequency) for the picks and their rivals. A rival's group is NaN."""
    frequency, picks = result.frequency, result.selection.picks[:MOST_ROWS]
    others = frequency.to_numpy() > 0
    rows = []
    for pick in result.selection.picks:
        others[matches(frequency.index, pick.label)[:1]] = False
    for pick, group in zip(picks, result.group_frequency, strict=False):
        found = matches(frequency.index, pick.label)
        rows.append((pick.label, float(frequency.iloc[found[0]]) if found else 0.0, float(group)))
    rows += [(label, float(share), np.nan) for label, share in frequency[others].iloc[:RIVALS].items()]
    return sorted(rows, key=lambda row: -row[1])


def stability(result: Stability, *, ax: Axes | None = None) -> Axes:
    """Plot how often each pick, its group of substitutes and its strongest rivals were chosen.

    Parameters
    ----------
    result : Stability
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(result, Stability, "Analysis.stability")
    rows = stability_rows(result)
    ax = style.plain_axes(ax, style.rows_height(len(rows)))
    if not rows:
        return style.say(ax, "No feature was chosen in any subsample.")
    shares, groups = np.array([row[1:] for row in rows]).T
    at, picked = np.arange(len(rows)), ~np.isnan(groups)
    ax.barh(at[picked], shares[picked], 0.66, color=style.BLUE, linewidth=0)
    ax.barh(at[~picked], shares[~picked], 0.3, color=style.GREY, linewidth=0)
    entries: list[tuple[str, dict[str, Any]]] = [("selected", {"marker": "s", "color": style.BLUE})]
    if not picked.all():
        entries.append(("not selected", {"linestyle": "-", "linewidth": 4, "color": style.GREY}))
    if (helped := groups > shares).any():
        ax.hlines(at[helped], shares[helped], groups[helped], color=style.ORANGE, linewidth=1)
        style.dots(ax, groups[helped], at[helped], 5, marker="D", color=style.ORANGE)
        entries.append(("it or a substitute", {"marker": "D", "markersize": 5, "color": style.ORANGE}))
    name_ticks(ax.yaxis, [short(row[0]) for row in rows])
    ax.set(xlim=(0, 1.02), ylim=(len(rows) - 0.3, -0.7), axisbelow=True)
    ax.grid(True, axis="x", color=style.GREY, linewidth=0.5, alpha=0.3)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel(f"share of {counted(result.resamples, 'subsample')} that chose it", fontsize=style.FONT)
    style.key(ax, entries)
    return ax


def audit(result: Audit, *, ax: Axes | None = None) -> Axes:
    """Plot what each feature still says about the target, with the threshold and the flagged pairs.

    Parameters
    ----------
    result : Audit
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(result, Audit, "Analysis.audit")
    ax = style.plain_axes(ax, AUDIT_HEIGHT)
    scores = result.scores.to_numpy(dtype=float)
    pairs = [finding for finding in result.findings if len(finding.labels) == 2][:MOST_FLAGS]
    if np.isnan(scores).all() and not pairs:
        return style.say(ax, "No feature is left to test.")
    levels = np.array([result.threshold, np.nanmax(scores, initial=1), *(pair.score for pair in pairs)])
    top = 1.2 * levels[np.isfinite(levels)].max()
    style.position_axis(ax, len(scores))
    ax.set_ylim(0, top)
    ax.set_ylabel(f"z-score, given {counted(len(result.given), 'feature')}", fontsize=style.FONT)
    scores = np.minimum(scores, top)
    skyline = style.skyline(ax, scores)

    line: dict[str, Any] = {"color": style.ORANGE, "linestyle": "--", "linewidth": 1.1}
    ax.axhline(result.threshold, **line)
    entries = [(f"threshold at level {result.level:g}", line)]
    singles = [finding for finding in result.findings if len(finding.labels) == 1]
    at = [_position(result, finding.labels[0], finding.columns[0]) for finding in singles]
    points = [
        (x, scores[x], short(finding.labels[0]), style.ORANGE)
        for x, finding in zip(at[:MOST_FLAGS], singles, strict=False)
    ]
    if singles:
        style.dots(ax, at, scores[at], 5, marker="D", color=style.ORANGE)
        entries.append(("flagged", {"marker": "D", "markersize": 5, "color": style.ORANGE}))
    joined: dict[str, Any] = {"color": style.BLUE, "linestyle": "-", "linewidth": 1.1, "marker": "o"}
    for pair in pairs:
        ends = [_position(result, *one) for one in zip(pair.labels, pair.columns, strict=True)]
        height = min(pair.score, top)
        ax.plot(ends, [height, height], markersize=5, **joined)
        points.insert(
            0, (min(ends), height + top / 18, " & ".join(short(one, 20) for one in pair.labels), style.BLUE)
        )
    if pairs:
        dotted: dict[str, Any] = {"color": style.BLUE, "linestyle": ":", "linewidth": 1.1}
        ax.axhline(result.pair_threshold, **dotted)
        entries += [("threshold for pairs", dotted), ("flagged pair", joined)]
    style.key(ax, entries)
    draw_labels(ax, place_labels(ax, points, skyline))
    return ax


def _position(result: Audit, label: Label, column: int) -> int:
    """Find a flagged feature among the scores. Of namesakes, it is the last not past its input position."""
    return max(position for position in matches(result.scores.index, label) if position <= column)
