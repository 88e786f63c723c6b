"""CSV files in which a user's text stays text when a spreadsheet opens them."""

import re
from pathlib import Path

import pandas as pd

from .._results import Selection
from .._table.labels import index_of
from .._work import spans, track
from ..plots._marks import by_share

# Apostrophes count as part of the start, so that taking one off always gives the original back.
FORMULA = re.compile(r"['\s]*[=+\-@]")
ROWS_AT_ONCE = 50_000
"""About a third of a second, after which a long table reports progress and can be cancelled."""


def picks_frame(selection: Selection) -> pd.DataFrame:
    """Return the selection's table by falling share, with each pick's substitutes in one cell."""
    frame = selection.to_frame().iloc[[selection.picks.index(pick) for pick in by_share(selection)]]
    return frame.assign(substitutes=["; ".join(map(str, labels)) for labels in frame["substitutes"]])


def _as_text(cells: pd.Series | pd.Index) -> list[object]:
    """Put an apostrophe before each text that a spreadsheet would take for a formula."""
    return [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in cells.tolist()]


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 with a byte order mark, without which Excel garbles accents. pandas skips the mark."""
    texts = frame.select_dtypes(exclude=["number", "bool"]).columns
    parts = spans(max(len(frame), 1), ROWS_AT_ONCE)
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        for rows in track(parts, "Saving", len(parts)):
            part = frame.iloc[rows]
            part = part.assign(**{name: _as_text(part[name]) for name in texts})
            part.index = index_of(_as_text(part.index), frame.index.name)
            # The line ending of RFC 4180, under which a cell with either kind of line break is quoted.
            part.to_csv(file, header=not rows.start, lineterminator="\r\n")
