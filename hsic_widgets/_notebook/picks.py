"""The table of picks, which also shows the matches of a search, with the buttons for each row.

The text is one HTML widget and the buttons stand beside it, so that a new selection is a few messages.
"""

from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any

import ipywidgets as w

from .._results import Pick, Substitute
from .._table.labels import matches
from . import words
from .finder import Finder
from .parts import Parts, assign, flag
from .settings import columns, handle, marking, retargeting

MOST_MATCHES = 8
MOST_BUTTON_ROWS = 100
SPARE_ROWS = 3
TAIL = 5
MENU = "…"


@dataclass(frozen=True)
class Row:
    column: int
    name: str
    number: float | None
    tags: list[str]
    substitutes: tuple[Substitute, ...] = ()
    tip: str = ""


def _pick_row(pick: Pick) -> Row:
    tip = f"weight {pick.weight:.4g}, relevance {pick.relevance:.4g}, gain {pick.gain:.4g}"
    weight = None if pick.source == "candidate" else pick.weight
    return Row(pick.column, words.name(pick.label), weight, words.tags(pick), pick.substitutes, tip)


def _table(rows: list[Row], title: str, measure: str, footer: str) -> str:
    largest = max((row.number or 0 for row in rows), default=0) or 1
    lines = [f'<tr><th scope="col">{title}</th><th scope="col">{measure}</th></tr>']
    for row in rows:
        tags = "".join(f'<span class="hsic-tag hsic-{tag.split()[-1]}">{tag}</span>' for tag in row.tags)
        bar = f'<i style="width:{max(0, row.number or 0) / largest:.0%}"></i>'
        number = "" if row.number is None else f"{bar}<span>{row.number:#.3g}</span>"
        # A name that does not fit loses its middle, since names often differ only at the end.
        halves = f"<span>{escape(row.name[:-TAIL])}</span><span>{escape(row.name[-TAIL:])}</span>"
        name = f'<span class="hsic-name" title="{escape(row.name)}">{halves}</span>'
        lines.append(
            f'<tr><td><div>{name}{tags}</div></td><td title="{row.tip}"><div>{number}</div></td></tr>'
        )
    return f"<table>{''.join(lines)}</table>" + (f"<p>{footer}</p>" if footer else "")


class _Buttons:
    """The buttons of one row. They are kept and pointed at whichever feature comes to stand there."""

    def __init__(self, parts: Parts, picks: "Picks") -> None:
        self._row: Row | None = None
        self._picks = picks
        self._pin = parts.button("pin", lambda: self._toggle("keep"), icon="thumb-tack")
        self._exclude = parts.button("drop", lambda: self._toggle("exclude"), icon="ban")
        self._menu = parts.control(w.Dropdown, "menu", self._choose, options=[(MENU, 0)])
        self.widget = parts.box("buttons hidden", self._pin, self._exclude, self._menu)

    def _toggle(self, name: str) -> None:
        assert self._row is not None
        self._picks.mark(
            **{"free" if self._picks.is_in(name, self._row.column) else name: [self._row.column]}
        )

    def _choose(self, number: int) -> None:
        assert self._row is not None
        if number < 0:
            self._picks.retarget(self._row.column)
        elif number:
            self._picks.mark(keep=[self._row.substitutes[number - 1].column], exclude=[self._row.column])

    def show(self, row: Row, pinned: bool, excluded: bool) -> None:
        self._row = row
        fixed = "target" in row.tags or "covariate" in row.tags
        for button, on, verbs in (
            (self._pin, pinned, ("Pin", "Unpin")),
            (self._exclude, excluded, ("Exclude", "Restore")),
        ):
            style = "primary" if on else ""
            assign(button, tooltip=f"{verbs[on]} {row.name}", button_style=style, disabled=fixed)
        swaps = [
            (f"Swap for {words.name(one.label)} (similarity {one.similarity:.2f})", number)
            for number, one in enumerate(row.substitutes, 1)
        ]
        options = ((MENU, 0), *swaps, ("Use as the target", -1))
        assign(self._menu, options=options, value=0, tooltip=f"Swap {row.name}, or use it as the target")


class Picks:
    """The table, the search box that takes it over, and the chips of the excluded features."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._state = parts, parts.state
        self._finder: Finder | None = None
        self._buttons: list[_Buttons] = []
        self._chips: list[Any] = []
        self._excluded: list[int] = []
        self._shown: Any = None
        self._used = 0
        self.find = parts.control(
            w.Text, "find", self._search, description="find", placeholder="any column, by name"
        )
        self._table = parts.make(w.HTML, "table")
        self._heads = parts.make(
            w.HTML, "heads", value="<span>pin</span><span>exclude</span><span>swap</span>"
        )
        self._actions = parts.box("actions")
        self._chips_title = parts.make(w.Label, value="Excluded:")
        self._restore_all = parts.button("chip", lambda: self.mark(free=self._excluded))
        self.widget = parts.box("picks", self._table, self._actions)
        self.excluded = parts.box("excluded hidden")

    def is_in(self, name: str, column: int) -> bool:
        return column in columns(self._state.shown.analysis.labels, self._state.wanted, name)

    def mark(self, **marks: list[int]) -> None:
        self._ask(marking(self._state.shown.analysis.labels, self._state.wanted, **marks))

    def retarget(self, column: int) -> None:
        labels = self._state.shown.analysis.labels
        self._ask(retargeting(labels, self._state.wanted, handle(labels, column)))

    def _ask(self, changes: dict[str, Any]) -> None:
        with self._parts.writing():
            self.find.value, self._shown = "", None
        self._state.change(changes)

    def _search(self, _query: str) -> None:
        with self._parts.writing():
            self.refresh()

    def refresh(self) -> None:
        state, query = self._state, self.find.value.strip()
        shown = state.shown
        if self._shown is not None and self._shown[0] is shown and self._shown[1] == query:
            return
        self._shown = shown, query
        kept, self._excluded = (
            columns(shown.analysis.labels, shown.settings, one) for one in ("keep", "exclude")
        )
        if query:
            rows, total = self._matches(query)
            footer = f"{total - len(rows):,} more match." if total > len(rows) else ""
            self._table.value = _table(
                rows, "match", "relevance", footer if rows else "No column has that name."
            )
        else:
            rows = [_pick_row(pick) for pick in (*shown.selection.picks, *shown.selection.candidates)]
            self._table.value = _table(rows, "feature", "weight", "" if rows else "Nothing is selected.")
        rows = rows[:MOST_BUTTON_ROWS]
        self._used = len(rows)
        self._grow(len(rows))
        for buttons, row in zip(self._buttons, rows, strict=False):
            buttons.show(row, row.column in kept, row.column in self._excluded)
        for number, buttons in enumerate(self._buttons):
            flag(buttons.widget, "hidden", number >= len(rows))
        self._refresh_chips()

    def add_spares(self) -> None:
        """Make the next rows' buttons ahead of need: a browser is slow to build a widget."""
        self._grow(min(self._used + SPARE_ROWS, MOST_BUTTON_ROWS))

    def _grow(self, rows: int) -> None:
        self._buttons += [_Buttons(self._parts, self) for _ in range(rows - len(self._buttons))]
        self._actions.children = (self._heads, *(one.widget for one in self._buttons))

    def _matches(self, query: str) -> tuple[list[Row], int]:
        shown = self._state.shown
        labels, selection = shown.analysis.labels, shown.selection
        if self._finder is None or self._finder.labels is not labels:
            self._finder = Finder(labels)
        found, total = self._finder.find(query, MOST_MATCHES)
        picks = {pick.column: pick for pick in selection.picks}
        rows = []
        for column in found:
            label, pick = labels[column], picks.get(column)
            at = matches(selection.labels, label)
            tags = (words.tags(pick) or ["selected"]) if pick else ["excluded"] * (column in self._excluded)
            if not at:
                tags = ["target" if label in shown.analysis.targets else "covariate"]
            relevance = float(selection.relevance[at[0]]) if len(at) == 1 else None

            rows.append(Row(column, words.name(label), relevance, tags, pick.substitutes if pick else ()))
        return rows, total

    def _refresh_chips(self) -> None:
        labels, latest = self._state.shown.analysis.labels, self._excluded[-MOST_MATCHES:]
        for number in range(len(self._chips), len(latest)):
            self._chips.append(self._parts.button("chip", partial(self._restore, number), icon="undo"))
        for chip, column in zip(self._chips, latest, strict=False):
            name = words.name(labels[column])
            assign(chip, description=name, tooltip=f"Restore {name}")
        self._restore_all.description = f"restore all {len(self._excluded):,}"
        last = [self._restore_all] * (len(self._excluded) > 1)
        self.excluded.children = (self._chips_title, *self._chips[: len(latest)], *last)
        flag(self.excluded, "hidden", not latest)

    def _restore(self, number: int) -> None:
        self.mark(free=[self._excluded[-MOST_MATCHES:][number]])
