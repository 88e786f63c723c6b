"""The picks and the picture as ordinary outputs, which unlike widgets survive saving.

While the widgets live, a style sheet among them hides these. A page that is reloaded forgets which outputs
can be updated, so each copy says which call it shows, and one that has fallen behind shows a warning.
"""

import uuid
from collections.abc import Sequence
from html import escape
from typing import Any

from IPython.display import display

from .._export.cells import by_heading
from .picture import Image, Picture
from .views import VIEWS, Outcome

OUTPUT = ":is(.jp-OutputArea-child, .output_area, .display_data)"
"""One output in JupyterLab and its relatives, in the classic notebook, and in Colab."""
DISCONNECTED = "jupyter-widgets-disconnected"
"""The class that ipywidgets gives to a widget whose kernel has been restarted."""


def display_image(picture: Picture, **where: Any) -> None:
    text = f"{VIEWS[picture.look.view]}."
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
        after_dead_panel = f"{OUTPUT}:has(.hsic-panel.{DISCONNECTED}) + *"
        return (
            f"<style>{mine}:not({after_dead_panel} *) > *,"
            f"{OUTPUT}:has({mine}):not({after_dead_panel}) + * {{display: none !important}}"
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


def _table(outcome: Outcome) -> list[list[str]]:
    """Return the headings and the rows, or nothing if there are no rows."""
    columns = by_heading(outcome.rows)
    return [list(columns), *map(list, zip(*columns.values(), strict=True))] if columns else []


def _as_text(outcome: Outcome, verdict: str, call: str) -> str:
    rows = _table(outcome)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    notes = [f"Note: {note}" for note in outcome.selection.notes]
    return "\n".join(filter(None, [f"Saved from {call}", verdict, outcome.selection.summary, *table, *notes]))


def _as_html(outcome: Outcome, verdict: str, call: str) -> str:
    """Use only the tags that nbconvert's sanitiser keeps. It would print a p or a th as text."""

    def wrap(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    page = f"<div>Saved from {wrap('code', [call])}</div><div>{wrap('b', [verdict])}</div>"
    page += wrap("div", [outcome.selection.summary])
    if table := _table(outcome):
        heads = "".join(f"<td>{wrap('b', [head])}</td>" for head in table[0])
        rows = "".join(f"<tr>{wrap('td', row)}</tr>" for row in table[1:])
        page += f"<table><tr>{heads}</tr>{rows}</table>"
    page += f"<ul>{wrap('li', outcome.selection.notes)}</ul>"
    # JupyterLab typesets text between dollar signs unless each stands in an element of its own.
    return page.replace("$", "<span>$</span>")
