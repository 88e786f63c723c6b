"""A pick as text. The panel's table, its saved copy and the report all write these same cells."""

from .._results import Pick
from .._results.numbers import p_text
from ..plots._marks import kind, percent
from ..plots._shorten import one_line

NUMERIC = ("share", "p-value")


def tags(pick: Pick) -> list[str]:
    """Say what sets a pick apart from one that the method chose and the evidence confirmed."""
    words = [kind(pick)]
    if not pick.confirmed and pick.source != "candidate":
        words.append("unconfirmed")
    return [word for word in dict.fromkeys(words) if word != "selected"]


def cells(pick: Pick) -> dict[str, str]:
    """Return the text of a pick's row, by the heading of each column."""
    return {
        "feature": one_line(pick.label),
        "direction": pick.direction,
        "share": "" if pick.source == "candidate" else percent(pick.share),
        "p-value": p_text(pick.p_value),
        "status": ", ".join(["confirmed", *tags(pick)] if pick.confirmed else tags(pick)),
    }
