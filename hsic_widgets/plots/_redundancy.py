"""How alike the picks and their substitutes are."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba

from .._results import Selection
from . import _style as style
from ._names import name_ticks, short

MOST_ROWS = 24
MOST_NUMBERED = 16


def redundancy_height(selection: Selection) -> float:
    return 2.8 + 0.14 * min(len(selection.similarity), MOST_ROWS)


def redundancy(selection: Selection, *, ax: Axes | None = None) -> Axes:
    """Plot normalised HSIC among the picks (in bold) and their substitutes, with like next to like.

    Parameters
    ----------
    selection : Selection
        At most 24 features are shown: the picks, then the substitutes closest to one of them.
    ax : Axes, optional
        Where to draw. By default, a new pyplot figure.
    """
    import seaborn
    from scipy.cluster.hierarchy import leaves_list, linkage

    style.expect(selection, Selection, "select")
    ax = style.plain_axes(ax, redundancy_height(selection))
    similarity, picks = selection.similarity.to_numpy(dtype=float), len(selection.picks)
    if not picks or len(similarity) < 2:
        return style.say(ax, "There are no two features to compare.")
    closest = picks + np.argsort(-similarity[:picks, picks:].max(axis=0), kind="stable")
    shown = np.concatenate([np.arange(picks), closest])[:MOST_ROWS]
    distances = 1 - similarity[np.ix_(shown, shown)][np.triu_indices(len(shown), 1)].clip(0, 1)
    shown = shown[leaves_list(linkage(distances, "average", optimal_ordering=True))]
    cells = similarity[np.ix_(shown, shown)].clip(0, 1)

    # The scale runs from clear to blue, so that "unrelated" is the colour of the page in any theme.
    scale = LinearSegmentedColormap.from_list("clear", [to_rgba(style.BLUE, 0.04), to_rgba(style.BLUE, 1)])
    seaborn.heatmap(
        cells,
        vmin=0,
        vmax=1,
        cmap=scale,
        square=True,
        xticklabels=False,
        yticklabels=False,
        cbar_kws={"shrink": 0.6, "aspect": 25, "pad": 0.02},
        ax=ax,
    )
    if len(shown) <= MOST_NUMBERED:
        for row, column in np.argwhere((cells >= 0.1) & ~np.eye(len(shown), dtype=bool)):
            value = cells[row, column]
            ink = style.ON_BLUE if value > 0.6 else None
            text = f"{value:.2f}".removeprefix("0")
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=7.5, color=ink)
    names = [short(selection.similarity.index[one], 24) for one in shown]
    middles = np.arange(len(shown)) + 0.5
    name_ticks(ax.xaxis, names, middles, rotation=40, ha="right", rotation_mode="anchor")
    name_ticks(ax.yaxis, names, middles, rotation=0)
    for texts in (ax.get_xticklabels(), ax.get_yticklabels()):
        for name, one in zip(texts, shown, strict=True):
            if one < picks:
                name.set(fontweight="bold", color=style.BLUE)
    bar = ax.collections[-1].colorbar
    assert bar is not None
    bar.set_label("normalised HSIC", fontsize=style.FONT)
    bar.ax.tick_params(labelsize=style.FONT - 0.5, length=0)
    ax.set_title("picks in bold, with their substitutes", fontsize=style.FONT - 0.5, loc="right")
    bar.ax.set_facecolor("none")
    return ax
