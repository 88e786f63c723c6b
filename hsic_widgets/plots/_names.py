"""A user's labels in a plot: literal, short enough, in a font that has them, and clear of each other."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from .._types import Array, Label
from ._style import FONT, GREY, Pen, add_line


@lru_cache(4096)
def _family_with(character: str) -> str | None:
    """Name an installed font that can draw the character."""
    fonts = [font for font in font_manager.fontManager.ttflist if not font.name.startswith("Last Resort")]
    for font in sorted(fonts, key=lambda font: (font.name != "DejaVu Sans", font.name)):
        is_upright = font.style == "normal" and font.weight in (400, "normal")
        if is_upright and font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def short(label: Label, most: int = 28) -> str:
    """Return a label on one line. A long one loses its middle, since names often differ only at an end."""
    text = "".join(
        letter if letter.isascii() or _family_with(letter) else ascii(letter)[1:-1]
        for letter in " ".join(str(label).split())
        if letter.isprintable()
    )
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def literal(text: str) -> dict[str, Any]:
    """Return the keywords under which matplotlib draws `text` as it is, with no maths between dollars."""
    others = {_family_with(letter) for letter in text if not letter.isascii()}
    families = [*rcParams["font.family"], *sorted(filter(None, others))]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def name_ticks(axis: Axis, texts: Sequence[str], at: Iterable[float] | None = None, **style: Any) -> None:
    places = list(range(len(texts)) if at is None else at)
    axis.set_ticks(places, labels=texts, **literal("".join(texts)), **style)
    axis.set_tick_params(length=0)


@lru_cache(4096)
def _width(text: str, families: tuple[str, ...]) -> float:
    font = font_manager.FontProperties(family=list(families), size=FONT)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


class Placed(NamedTuple):
    """A label with the middle of its left edge, in data coordinates."""

    x: float
    y: float
    text: str
    colour: str


def place_labels(
    ax: Axes, points: Sequence[tuple[float, float, str, str]], skyline: Array, pen: Pen = add_line
) -> list[Placed]:
    """Find each (x, y, text, colour) the nearest free place, and draw lines to those that had to move away.

    Earlier points choose first, and one for which no place is left stays unlabelled. The tallest stems of
    `skyline` are avoided where that is easy.
    """
    per_point = ax.figure.dpi / 72
    left, _, right, top = np.array(ax.bbox.extents) / per_point
    floor = ax.transData.transform((0, 0))[1] / per_point
    anchors = ax.transData.transform(np.reshape([point[:2] for point in points], (-1, 2))) / per_point
    tips = np.vstack([anchors, ax.transData.transform(skyline[np.argsort(-skyline[:, 1])[:40]]) / per_point])
    taken = np.hstack([anchors - (12, 4), anchors + np.array([12, 4])]).T
    height = 1.2 * FONT
    # To the right, to the left and centred: beside the point, then in rows ever further above and below it.
    rises = np.repeat([0, *(sign * step for step in range(1, 13) for sign in (1, -1))], 3)[:, None] * height
    sides = np.tile([0, 1, 0.5], len(rises) // 3)[:, None]
    corners, named, leaders = [], [], []
    for own, ((x, y), (*_, text, colour)) in enumerate(zip(anchors, points, strict=True)):
        width = _width(text, tuple(literal(text)["fontfamily"])) + 3
        starts, lows = x + 5 - sides * (width + 10), max(y - height / 2, floor + 0.2 * height) + rises
        ends, highs = starts + width, lows + height - 0.01
        outside = (starts < left) | (ends > right) | (lows < floor) | (highs > top)
        meets = (starts < taken[2]) & (ends > taken[0]) & (lows < taken[3]) & (highs > taken[1])
        # A label keeps clear of other points, lest it seem theirs, but may stand beside its own.
        meets[:, own] &= sides[:, 0] == 0.5
        crossings = ((starts < tips[:, 0]) & (ends > tips[:, 0]) & (lows < tips[:, 1])).sum(axis=1)
        costs = np.where(outside[:, 0] | meets.any(axis=1), np.inf, np.arange(len(rises)) + 5 * crossings)
        if costs[best := costs.argmin()] == np.inf:
            continue
        box = np.array([starts[best], lows[best], ends[best], highs[best]])
        taken, middle = np.hstack([taken, box]), box[1, 0] + height / 2
        corners.append((box[0, 0] + 1.5, middle))
        named.append((text, colour))
        if abs(middle - y) > 0.8 * height:
            end = min(max(x, box[0, 0]), box[2, 0]), middle - np.sign(middle - y) * 0.4 * height
            leaders += [(x, y), end, (np.nan, np.nan)]
    to_data = ax.transData.inverted().transform
    at, lines = (to_data(np.reshape(one, (-1, 2)) * per_point) for one in (corners, leaders))
    if leaders:
        pen(ax, lines[:, 0], lines[:, 1], color=GREY, linewidth=0.7)
    return [Placed(x, y, *name) for (x, y), name in zip(at, named, strict=True)]


def draw_labels(ax: Axes, labels: Iterable[Placed]) -> None:
    """Draw labels on a wash of the background, so that no stem runs through them."""
    wash = {"facecolor": ax.get_facecolor(), "alpha": 0.8 * to_rgba(ax.get_facecolor())[3], "linewidth": 0}
    for placed in labels:
        ax.add_artist(as_text(placed)).set(bbox={**wash, "pad": 0})


def as_text(placed: Placed) -> Text:
    x, y, text, colour = placed
    return Text(x, y, text, color=colour, va="center_baseline", fontsize=FONT, zorder=5, **literal(text))
