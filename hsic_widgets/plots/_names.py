"""A user's labels in a plot: literal, short enough, in a font that has them, and clear of each other."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from .._types import Label
from ._style import FONT, GREY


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


def label_points(ax: Axes, points: Sequence[tuple[float, float, str, str]], skyline: Line2D) -> list[Artist]:
    """Label each (x, y, text, colour) at the nearest free place. Earlier points choose first.

    A point for which no place is left stays unlabelled. The stems of `skyline` are avoided where that is easy.
    """
    if not points:
        return []
    per_point = ax.figure.dpi / 72
    left, _, right, top = ax.bbox.extents / per_point
    floor = ax.transData.transform((0, 0))[1] / per_point
    anchors = ax.transData.transform([point[:2] for point in points]) / per_point
    tips = ax.transData.transform(np.asarray(skyline.get_xydata())[1::3]) / per_point
    tips = np.vstack([anchors, tips[np.argsort(-tips[:, 1])[:40]]])
    to_data = ax.transData.inverted()
    height = 1.2 * FONT
    taken = np.hstack([anchors - 3.5, anchors + 3.5])
    # Beside the point, then in rows ever further above and below it.
    rises = np.repeat([0, *(sign * step for step in range(1, 16) for sign in (1, -1))], 3) * height
    sides = np.tile([0, 1, 0.5], len(rises) // 3)
    artists: list[Artist] = []
    for (x, y), (*_, text, colour) in zip(anchors, points, strict=True):
        style = literal(text)
        width = _width(text, tuple(style["fontfamily"])) + 3
        starts, middles = x + 5 - sides * (width + 10), max(y, floor + 0.7 * height) + rises
        boxes = np.column_stack([starts, middles - height / 2, starts + width, middles + height / 2])
        inside = (boxes[:, :2] >= (left, floor)).all(axis=1) & (boxes[:, 2:] <= (right, top)).all(axis=1)
        meets = (boxes[:, None, :2] < taken[:, 2:] - 0.01) & (boxes[:, None, 2:] > taken[:, :2] + 0.01)
        free = np.flatnonzero(inside & ~meets.all(axis=2).any(axis=1))
        if not len(free):
            continue
        crossed = (boxes[free, None, 0] < tips[:, 0]) & (tips[:, 0] < boxes[free, None, 2])
        crossings = (crossed & (boxes[free, None, 1] < tips[:, 1])).sum(axis=1)
        best = free[np.argmin(free + 12 * crossings)]
        box, middle = boxes[best], middles[best]
        taken = np.vstack([taken, box])
        at = to_data.transform(np.array([box[0] + 1.5, middle]) * per_point)
        artists.append(ax.text(at[0], at[1], text, va="center", fontsize=FONT, color=colour, **style))
        if abs(middle - y) > 0.8 * height:
            end = np.clip(x, box[0], box[2]), middle - np.sign(middle - y) * 0.3 * height
            leader = to_data.transform(np.array([(x, y), end]) * per_point)
            artists.append(ax.add_artist(Line2D(leader[:, 0], leader[:, 1], color=GREY, linewidth=0.5)))
    return artists
