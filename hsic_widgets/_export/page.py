"""The report: one HTML page that needs no other file, no script and no network."""

import math
import platform
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.metadata import version
from importlib.resources import files
from typing import NamedTuple

from .._results import Audit, Ranking, Selection
from .._results.numbers import p_text
from .._table.labels import counted
from ..plots._marks import by_share
from ..plots._shorten import one_line
from .cells import NUMERIC, cells
from .paragraph import listed, methods_paragraph

RANKED_ROWS = 20
LIBRARIES = ("hsic_widgets", "numpy", "scipy", "pandas", "scikit-learn", "matplotlib")
CAPTIONS = {
    "support": "Each feature's dependence with the target, alone. A numbered dot is that row of the table.",
    "marginals": "The target against each pick.",
    "path": "What enters the selection at each size, and how much is explained.",
    "gamma": "What is chosen at other kernel widths. A larger gamma is a narrower kernel.",
    "redundancy": "How alike the picks and their closest substitutes are.",
    "stability": "How often each feature is chosen in random halves of the data.",
    "audit": "The features and pairs that say most about the target, given the picks.",
    "ranking": "The evidence for each feature alone.",
    "evaluation": "How well selections of each size predict rows that they have not seen.",
    "feature": "One feature against the target.",
}
GLOSSARY = (
    "Share is a pick's part of what the selection carries. Its p-value is given the other confirmed picks, "
    "and allows for the search. Relevance is its normalised HSIC with the target, alone. Substitutes are "
    "unselected features that closely resemble it. Rivals are correlated features that would fit about as "
    "well in its place."
)


class OnScreen(NamedTuple):
    """What the panel says beside the results.

    `lead` holds the sentences that follow the verdict, and `captions` those that go with each view.
    """

    heading: str = ""
    verdict: str = ""
    tone: str = "open"
    lead: Sequence[str] = ()
    captions: Mapping[str, Sequence[str]] = {}
    notes: Sequence[str] = ()


NO_SCREEN = OnScreen()


def page(
    selection: Selection,
    code: str,
    images: Mapping[str, bytes],
    ranking: Ranking | None,
    audit: Audit | None,
    screen: OnScreen = NO_SCREEN,
) -> str:
    """Return the page. `images` are PNG files, by the name of their view."""
    targets = listed(map(one_line, selection.target_values.columns[: len(selection.tasks)]))
    title = f"Features selected for {targets}"
    others = [note for result in (audit, ranking) if result is not None for note in result.notes]
    notes = dict.fromkeys([*selection.notes, *others, *screen.notes])
    lead = _tag("p", screen.heading, "aside") + _tag("p", screen.verdict, f"verdict {screen.tone}")
    lead += "".join(_tag("p", sentence) for sentence in (*screen.lead, selection.summary))
    sections = {
        "Picks": _picks(selection),
        "Notes": _list(note for note in notes if note not in screen.lead),
        "Figures": "".join(_figure(view, image, screen) for view, image in images.items()),
        "Audit": "" if audit is None else _audit(audit),
        "Ranking": "" if ranking is None else _ranking(ranking),
        "Methods": _tag("p", methods_paragraph(selection, audit)),
        "Code": _tag("pre", code),
        "Versions": _tag("p", _versions(selection)),
    }
    body = "".join(
        f"<section>{_tag('h2', name)}{part}</section>\n" for name, part in sections.items() if part
    )
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{_tag('title', title)}<style>{style}</style></head>\n"
        f"<body>{_tag('h1', title)}{lead}\n{body}</body></html>\n"
    )


def _tag(name: str, text: str, classes: str = "") -> str:
    """Return an element that holds `text` as text. All words reach the page through here."""
    attribute = f' class="{classes}"' if classes else ""
    return f"<{name}{attribute}>{escape(text)}</{name}>"


def _list(items: Iterable[str]) -> str:
    lines = "".join(_tag("li", item) for item in items)
    return lines and f"<ul>{lines}</ul>"


def _number(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}"


def _table(columns: Mapping[str, Sequence[str]], numeric: Sequence[str]) -> str:
    """Return a table, less its empty columns."""
    columns = {name: texts for name, texts in columns.items() if any(texts)}
    classes = ["number" if name in numeric else "name" if name == "feature" else "" for name in columns]

    def row(tag: str, texts: Iterable[str]) -> str:
        pairs = zip(texts, classes, strict=True)
        return f"<tr>{''.join(_tag(tag, *pair) for pair in pairs)}</tr>\n"

    rows = "".join(row("td", texts) for texts in zip(*columns.values(), strict=True))
    return f'<div class="table"><table><thead>{row("th", columns)}</thead><tbody>{rows}</tbody></table></div>'


def _picks(selection: Selection) -> str:
    picks = by_share(selection)
    names = [
        f"{one_line(pick.label)} ({row})" for row, pick in enumerate(selection.candidates, len(picks) + 1)
    ]
    runners_up = _tag("p", f"The next best, not selected: {listed(names)}.", "aside") if names else ""
    if not picks:
        return _tag("p", "No feature was selected.") + runners_up
    rows = list(map(cells, picks))
    columns = {
        "#": [str(row) for row in range(1, len(picks) + 1)],
        **{head: [row[head] for row in rows] for head in rows[0]},
        "relevance": [_number(pick.relevance) for pick in picks],
        "substitutes": [", ".join(one_line(one.label) for one in pick.substitutes) for pick in picks],
        "rivals": [listed(map(one_line, pick.rivals)) for pick in picks],
    }
    return _table(columns, ["#", *NUMERIC, "relevance"]) + _tag("p", GLOSSARY, "aside") + runners_up


def _figure(view: str, image: bytes, screen: OnScreen) -> str:
    said = "".join(_tag("p", sentence) for sentence in screen.captions.get(view, ()) if sentence)
    caption = CAPTIONS.get(view, view)
    source = f"data:image/png;base64,{b64encode(image).decode()}"
    picture = f'<img alt="{escape(view)} plot" src="{source}">'
    return f"{said}<figure>{picture}{_tag('figcaption', caption)}</figure>\n"


def _audit(audit: Audit) -> str:
    shown = audit.findings[:RANKED_ROWS]
    lines = [f"{' with '.join(map(one_line, one.labels))} (z-score {one.score:.1f})" for one in shown]
    if len(audit.findings) > len(shown):
        lines.append(f"and {len(audit.findings) - len(shown):,} more")
    return _tag("p", f"The audit looks for what the picks miss. {audit.summary}") + _list(lines)


def _ranking(ranking: Ranking) -> str:
    frame = ranking.to_frame()
    top = frame.iloc[:RANKED_ROWS]
    columns = {
        "feature": [one_line(label) for label in top.index],
        "relevance": [_number(value) for value in top["relevance"]],
        "p-value": [p_text(value) for value in top["p_value"]],
        "q-value": [p_text(value) for value in top["q_value"]],
        "direction": list(top["direction"]),
        "status": list(top["status"]),
    }
    about = (
        "Each feature is tested alone here. The q-value is the false discovery rate at which it would pass. "
        f"ranking.csv has the {counted(len(frame), 'feature')} in full."
    )
    return _table(columns, ["relevance", "p-value", "q-value"]) + _tag("p", about, "aside")


def _versions(selection: Selection) -> str:
    libraries = [*LIBRARIES, "skscope"] if "skscope" in selection.solver else LIBRARIES
    return ", ".join([f"Python {platform.python_version()}", *(f"{one} {version(one)}" for one in libraries)])
