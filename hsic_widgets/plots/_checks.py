"""The checks on a selection: how stable it is, and what it missed."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from .._results import Audit, Selection, Stability
from .._table.labels import counted, matches
from .._types import Label
from . import _style as style
from ._marks import BLUE, GREY, ORANGE, by_share, kind
from ._names import draw_labels, name_ticks, names
from ._placement import place
from ._support_plan import position_limits, skyline, tallest

AUDIT_HEIGHT = 3.1
MOST_FLAGS = 10
MOST_UNSELECTED = 8


@style.without_tex
def stability(result: Stability, *, selection: Selection | None = None, ax: Axes | None = None) -> Axes:
    """Plot how often each pick, its group of substitutes and the likeliest other features were chosen.

    Parameters
    ----------
    result : Stability
    selection : Selection, optional
        Whose picks to mark. By default, `result.selection`.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    """
    style.expect(result, Stability, "Analysis.stability")
    selection = result.selection if selection is None else selection
    style.expect_same_features(selection, result.selection)
    frequency, picks = result.frequency, by_share(selection)
    if result.positions is None:  # A result saved without them can only be read by label.
        rows = [matches(frequency.index, pick.label)[0] for pick in picks]
    else:
        rows = np.argsort(result.positions)[[pick.position for pick in picks]].tolist()
    unselected = np.setdiff1d(np.flatnonzero(frequency.to_numpy() > 0), rows)[:MOST_UNSELECTED]
    picks = picks[: style.MOST_PICKS]
    shown = frequency.iloc[[*rows[: len(picks)], *unselected]]
    ax = style.plain_axes(ax, style.rows_height(len(shown)))
    if not len(shown):
        return style.say(ax, "No feature was chosen in any subsample.")

    shares, at = shown.to_numpy(), np.arange(len(shown))
    picked = at < len(picks)
    ax.barh(at[picked], shares[picked], 0.3, color=BLUE, alpha=0.45, linewidth=0)
    ax.barh(at[~picked], shares[~picked], 0.3, color=GREY, alpha=0.7, linewidth=0)
    entries = style.marked_dots(ax, shares[picked], at[picked], list(map(kind, picks)))
    if len(unselected):
        entries.append(("not selected", {"linestyle": "-", "linewidth": 4, "color": GREY, "alpha": 0.7}))
    positions = (pick.position for pick in result.selection.picks)
    by_position = dict(zip(positions, result.group_frequency, strict=True))
    groups = np.array([by_position.get(pick.position, 0.0) for pick in picks])
    if len(helped := np.flatnonzero(groups > shares[picked])):
        end: dict[str, Any] = {"marker": "|", "color": ORANGE}
        ax.hlines(helped, shares[helped], groups[helped], color=ORANGE, linewidth=1)
        style.dots(ax, groups[helped], helped, 7, **end)
        entries.append(("it or a substitute", {**end, "markersize": 7}))
    name_ticks(ax.yaxis, names(shown.index, style.name_length(ax)), picked=picked)
    ax.tick_params(axis="y", pad=7)
    ax.set(xlim=(0, 1.02), ylim=(len(shown) - 0.3, -0.7))
    style.faint_grid(ax, "x")
    ax.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{share:.0%}"))
    title = f"chosen in this share of {counted(result.resamples, 'subsample')}"
    ax.set_xlabel(title + style.picks_left_out(selection), fontsize=style.FONT)
    style.key(ax, entries)
    return ax


@style.without_tex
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
    singles = [finding for finding in result.findings if len(finding.labels) == 1]
    if np.isnan(scores).all() and not pairs:
        return style.say(ax, "No feature is left to test.")
    levels = np.array([result.threshold, np.nanmax(scores, initial=1), *(pair.score for pair in pairs)])
    top = 1.2 * levels[np.isfinite(levels)].max()
    scores = np.minimum(scores, top)
    style.by_position(ax, len(scores), stems := skyline(scores))
    ax.set_ylim(0, top)
    ax.set_ylabel(f"z-score, given {counted(len(result.given), 'feature')}", fontsize=style.FONT)

    line: dict[str, Any] = {"color": ORANGE, "linestyle": "--", "linewidth": 1.1}
    ax.axhline(result.threshold, **line)
    entries = [(f"threshold at level {result.level:g}", line)]
    at = [_position(result, finding.labels[0], finding.columns[0]) for finding in singles]
    if singles:
        style.dots(ax, at, scores[at], 5, marker="D", color=ORANGE)
        entries.append(("flagged", {"marker": "D", "markersize": 5, "color": ORANGE}))
    joined: dict[str, Any] = {"color": BLUE, "linestyle": "-", "linewidth": 1.1, "marker": "o"}
    lefts, along = [], []
    for pair in pairs:
        ends = sorted(_position(result, *one) for one in zip(pair.labels, pair.columns, strict=True))
        height = min(pair.score, top)
        ax.plot(ends, [height, height], markersize=5, **joined)
        lefts.append((ends[0], height))
        along += [(x, height) for x in np.linspace(ends[0], ends[1], 20)[1:]]
    if pairs:
        dotted: dict[str, Any] = {"color": BLUE, "linestyle": ":", "linewidth": 1.1}
        ax.axhline(result.pair_threshold, **dotted)
        entries += [("threshold for pairs", dotted), ("flagged pair", joined)]
    style.key(ax, entries)

    named = [*pairs, *singles[:MOST_FLAGS]]
    labels = {column: label for one in named for column, label in zip(one.columns, one.labels, strict=True)}
    short = dict(zip(labels, names(labels.values(), 20), strict=True))
    texts = [" & ".join(short[column] for column in one.columns) for one in named]
    left, right = position_limits(len(scores))
    origin, span = np.array([left, 0]), np.array([right - left, top])
    flagged = np.column_stack([at, scores[at]])
    points = np.vstack([np.reshape(lefts, (-1, 2)), flagged[:MOST_FLAGS], np.reshape(along, (-1, 2))])
    dots = (np.vstack([points, tallest(flagged[MOST_FLAGS:])]) - origin) / span
    placed = place(dots, texts, (tallest(stems) - origin) / span, *style.settled_size(ax))
    draw_labels(ax, placed, dots, ax.transAxes)
    return ax


def _position(result: Audit, label: Label, column: int) -> int:
    """Find a flagged feature among the scores. Of namesakes, it is the last not past its input position."""
    return max(position for position in matches(result.scores.index, label) if position <= column)
