"""Writing a selection's table, code and figures to a folder."""

from itertools import count
from os import PathLike
from pathlib import Path

from . import views
from .state import State


def export(state: State, outcome: views.Outcome, folder: str | PathLike[str]) -> Path:
    """Write to `folder`, or to "folder-2" and so on if it has files in it, and return the one used."""
    shown = [view for view in views.VIEWS if view == state.view or state.has_result(view, outcome)]
    if outcome.audit is None and state.view != "audit":
        shown.remove("audit")
    figures = {view: state.figure(view, outcome) for view in shown}
    first = Path(folder).expanduser().resolve()
    others = (first.with_name(f"{first.name}-{number}") for number in count(2))
    is_free = not first.exists() or (first.is_dir() and not any(first.iterdir()))
    place = first if is_free else next(other for other in others if not other.exists())
    place.mkdir(parents=True, exist_ok=True)
    table = outcome.selection.to_frame()
    table["substitutes"] = ["; ".join(map(str, labels)) for labels in table["substitutes"]]
    table.to_csv(place / "selection.csv")
    (place / "selection.py").write_text(state.code(outcome) + "\n", encoding="utf-8")
    for view, sheet in figures.items():
        for suffix in ("png", "pdf"):
            sheet.savefig(place / f"{view}.{suffix}", dpi=300 if suffix == "png" else "figure")
    return place
