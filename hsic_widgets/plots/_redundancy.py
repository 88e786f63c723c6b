"""How alike the picks and their substitutes are."""

import numpy as np
from matplotlib.axes import Axes

from .._results import Selection
from . import _style as style
from ._marks import by_share
from ._names import name_ticks, names
from ._sheet import ON_BLUE

MOST_ROWS = 24
"""Unless the picks and `SUBSTITUTES` others need more."""
SUBSTITUTES = 8
ROW = 0.145
"""Inches: the least that a row needs for its name."""
NUMBERED_CELL = 0.27
"""Inches: the least that a cell needs for its number."""
MARGINS = 2.6
"""Inches beside the cells, for the names and the scale."""


@style.without_tex
def redundancy(selection: Selection, *, ax: Axes | None = None) -> Axes:
    """Plot normalised HSIC among the picks (in bold) and their substitutes, with like next to like.

    Parameters
    ----------
    selection : Selection
        Every pick is shown, with the substitutes closest to one of them: up to 24 rows, and at least 8 more.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    """
    import seaborn
    from scipy.cluster.hierarchy import leaves_list, linkage

    style.expect(selection, Selection, "select")
    similarity, count = selection.similarity.to_numpy(dtype=float), len(selection.picks)
    if not count or len(similarity) < 2:
        return style.say(style.plain_axes(ax, 2), "There are no two features to compare.")
    picks = [selection.picks.index(pick) for pick in by_share(selection)[: style.MOST_PICKS]]
    closest = count + np.argsort(-similarity[picks, count:].max(axis=0), kind="stable")
    shown = np.concatenate([picks, closest[: max(SUBSTITUTES, MOST_ROWS - count)]])
    distances = 1 - similarity[np.ix_(shown, shown)][np.triu_indices(len(shown), 1)].clip(0, 1)
    shown = shown[leaves_list(linkage(distances, "average", optimal_ordering=True))]
    cells = similarity[np.ix_(shown, shown)].clip(0, 1)

    cell_width = (style.inches_across(ax) - MARGINS) / len(shown)
    has_column_names = cell_width >= 0.68 * ROW
    row_height = max(ROW, min(cell_width, 0.5, 4.6 / len(shown)))
    ax = style.plain_axes(ax, len(shown) * row_height + (1.6 if has_column_names else 0.7))
    style.stop_tex(ax)  # seaborn draws the figure on the spot.
    plain = {"cbar": False, "xticklabels": False, "yticklabels": False}
    seaborn.heatmap(cells, vmin=0, vmax=1, cmap=style.CLEAR_TO_BLUE, ax=ax, **plain)
    if min(cell_width, row_height) >= NUMBERED_CELL:
        for row, column in np.argwhere((cells >= 0.1) & ~np.eye(len(shown), dtype=bool)):
            value = cells[row, column]
            ink = ON_BLUE if value > 0.6 else None
            text = f"{value:.2f}".removeprefix("0")
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=8, color=ink)
    texts = names(selection.similarity.index[shown], style.name_length(ax))
    middles, size = np.arange(len(shown)) + 0.5, style.FONT - (0.5 if row_height > 1.2 * ROW else 2)
    name_ticks(ax.yaxis, texts, middles, shown < count, rotation=0, size=size)
    if has_column_names:
        turn = 40 if cell_width > 1.5 * ROW else 90
        slant = {"rotation": turn, "ha": "right", "va": "center", "rotation_mode": "anchor"}
        name_ticks(ax.xaxis, texts, middles, shown < count, size=min(size, 66 * cell_width), **slant)
    else:
        ax.set_xlabel("columns in the same order", fontsize=style.FONT - 0.5)
    style.colour_scale(ax.collections[-1], ax, "normalised HSIC")
    title = "picks in bold, with their substitutes" + style.picks_left_out(selection)
    ax.set_title(title, fontsize=style.FONT - 0.5, loc="right")
    return ax
