"""Sentences about the target and the covariates."""

from .._table.columns import Columns
from .._table.inference import BLANKS
from .._table.labels import listing


def side_notes(target: Columns, covariates: Columns | None = None) -> list[str]:
    """Say what was guessed about the targets and the covariates."""
    notes = []
    for side in filter(None, (target, covariates)):
        if side.realigned:
            notes.append(
                f"The rows of {listing(side.labels)} were in another order than those of data, and were "
                "matched by index label. Pass .to_numpy() to match them by position."
            )
        notes += [f"{side.label(j)!r} {how.note}." for j, how in side.readings.items() if how.note]
    for column, reading in target.readings.items():
        levels = reading.categories if reading.unordered and reading.categories is not None else ()
        if blanks := [level for level in levels if level.casefold() in BLANKS - {"none", "-"}]:
            notes.append(
                f"{blanks[0]!r} counts as a class of the target {target.label(column)!r}. "
                "If it means missing, replace it with NaN."
            )
    return notes
