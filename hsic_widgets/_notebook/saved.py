"""The picks and the picture as ordinary outputs, which unlike widgets survive saving.

While the widgets live, a style sheet among them hides these. A page that is reloaded forgets which outputs
can be updated, so each copy says which call it shows, and one that has fallen behind shows a warning.
"""

import uuid
from collections.abc import Sequence
from html import escape
from typing import Any

from IPython.display import display

from . import words
from .picture import Image, Picture
from .views import VIEWS, Outcome

HEADS = ("", "feature", "share", "direction", "p-value", "")
OUTPUT = ":is(.jp-OutputArea-child, .output_area, .display_data)"
"""One output in JupyterLab and its relatives, in the classic notebook, and in Colab."""


def display_image(picture: Picture, **where: Any) -> None:
    text = f"{VIEWS[picture.view]}."
    data, metadata = {"text/plain": text}, {}
    if picture.image is not None and picture.image.png:
        data["image/png"] = picture.image.png
        metadata["image/png"] = {"width": picture.image.width, "height": picture.image.height, "alt": text}
    display(data, metadata=metadata, raw=True, **where)


class SavedCopy:
    """The two outputs of one panel."""

    def __init__(self) -> None:
        self._id, self._revision = uuid.uuid4().hex, 0
        self._image: Image | None = None
        self._text = ""

    @property
    def style(self) -> str:
        mine = f".hsic-saved-{self._id}"
        return (
            f"<style>{mine} > *, {OUTPUT}:has({mine}) + * {{display: none !important}}"
            f"{mine}:not(.hsic-revision-{self._revision}) {{--hsic-behind: block}}</style>"
        )

    def send(self, picture: Picture, verdict: str, call: str, update: bool) -> None:
        """Display the outputs, or update those that have changed. The picks are the picture's own."""
        text = _as_text(picture.outcome, verdict, call)
        if not update or text != self._text or picture.image is not self._image:
            self._revision += update
            classes = f"hsic-saved hsic-saved-{self._id} hsic-revision-{self._revision}"
            page = _as_html(picture.outcome, verdict, call)
            html = f'<div class="{classes} tex2jax_ignore mathjax_ignore">{page}</div>'
            where = {"display_id": f"{self._id}-picks", "update": update}
            display({"text/html": html, "text/plain": text}, raw=True, **where)
        if not update or picture.image is not self._image:
            display_image(picture, display_id=f"{self._id}-picture", update=update)
        self._image, self._text = picture.image, text


def _rows(outcome: Outcome) -> list[tuple[str, ...]]:
    return [
        (
            str(number),
            words.name(pick.label),
            words.share(pick),
            pick.direction,
            words.p_value(pick.p_value),
            ", ".join(words.tags(pick)),
        )
        for number, pick in enumerate(outcome.rows, 1)
    ]


def _as_text(outcome: Outcome, verdict: str, call: str) -> str:
    rows = _rows(outcome)
    widths = [max(map(len, column)) for column in zip(HEADS, *rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (HEADS, *rows)] * bool(rows)
    notes = [f"Note: {note}" for note in outcome.selection.notes]
    return "\n".join(filter(None, [f"Saved from {call}", outcome.selection.summary, *table, verdict, *notes]))


def _as_html(outcome: Outcome, verdict: str, call: str) -> str:
    def wrap(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    rows = "".join(f"<tr>{wrap('td', row)}</tr>" for row in _rows(outcome))
    page = f"<p>Saved from {wrap('code', [call])}</p>{wrap('p', [outcome.selection.summary])}"
    page += f"<table><thead><tr>{wrap('th', HEADS)}</tr></thead><tbody>{rows}</tbody></table>" if rows else ""
    page += f"{wrap('p', [verdict])}<ul>{wrap('li', outcome.selection.notes)}</ul>"
    # JupyterLab typesets text between dollar signs unless each stands in an element of its own.
    return page.replace("$", "<span>$</span>")
