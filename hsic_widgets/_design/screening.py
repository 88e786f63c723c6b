"""Set aside what is no feature, mark what gives the target away, and say what the study seems to need."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._table.columns import Columns
from .._table.labels import plain
from .._table.sources import ALL
from .._types import Array
from .dependence import Dependence
from .design import Design
from .glance import LEAST_ROWS, Glance
from .leaks import find_leaks
from .rows import numbered
from .study_notes import study_notes
from .suspects import find_suspects, totals_row


def screen(design: Design, data: Columns, target: Columns) -> Design:
    """Add all that a glance at the rows shows. `data` and `target` still have any rows that were dropped."""
    features = set(design.features.tolist()) if data.readings else set()
    aside = {
        j: how.note for j, how in data.readings.items() if how.kind in ("id", "unreadable") and j in features
    }
    design = replace(design, aside=aside)
    if design.n < LEAST_ROWS:
        return design
    glance, notes = Glance.at(design), _totals(design, data, target)
    found = find_suspects(glance, data.labels, design.usable, data.source.shape[0])
    if numbered_rows := {j: why for j, why in found.aside.items() if _is_number(data, j)}:
        design = replace(design, aside=aside | dict(sorted(numbered_rows.items())))

    groups = None if design.rows.groups is None else numbered(design.rows.groups[glance.positions])
    suggestion = None
    if groups is None and len(design.usable):
        dependence = Dependence(design, glance, data, _kept(design, glance, data, target))
        grouping = dependence.grouping()
        if grouping and grouping.named:
            suggestion, groups = grouping.suggestion, grouping.codes
        elif design.rows.times is None:  # In a series, the rows of any month or season are alike.
            series = dependence.series()
            suggestion = grouping.suggestion if grouping and (not series or series.value is True) else series
    suggestions = (suggestion,) if suggestion else ()

    unordered = np.zeros(len(data), dtype=bool)
    unordered[data.unordered] = True
    leaks = {j: why for j, why in found.leaks.items() if j not in design.aside and j not in data.readings}
    if suggestion and suggestion.option == "order":
        leaks = {j: why for j, why in leaks.items() if data.label(j) != suggestion.value}
    leaks |= find_leaks(glance, design.usable, unordered, groups)
    notes += [*study_notes(design, glance), *(one.note for one in suggestions)]
    return replace(design, leaks=leaks, notes=(*design.notes, *notes), suggestions=suggestions)


def _is_number(data: Columns, column: int) -> bool:
    return data.reading(column).kind in ("number", "text number")


def _kept(design: Design, glance: Glance, data: Columns, target: Columns) -> Array | None:
    """Return where the glance's rows stand in the table as it was given, if its index is of use."""
    if design.n == data.source.shape[0]:
        return glance.positions
    if data.index is None:
        return None
    kept = np.flatnonzero(target.source.complete(target.positions))
    return kept[glance.positions] if len(kept) == design.n else None


def _totals(design: Design, data: Columns, target: Columns) -> list[str]:
    if design.held is not None:
        return []
    numeric = design.usable[design.coded.levels[design.usable] == 0]
    whole = design.n == data.source.shape[0]
    x, y = (design.data.source, design.target.columns.source) if whole else (data.source, target.source)
    if (row := totals_row(x, y, numeric)) is None:
        return []
    name = row if data.index is None else plain(data.index[row])
    return [f"Row {name!r} looks like a row of totals: it is the sum of the others. Drop it if so."]


def looks_shifted(data: Columns) -> bool:
    """Say whether pandas seems to have taken the first column of a file as the index, under no name."""
    if data.index is None or isinstance(data.index, pd.RangeIndex) or data.index.name is not None:
        return False
    last = slice(len(data) - 1, None)
    return all(np.isnan(data.source.read(rows, last)).all() for rows in (slice(0, 1), ALL))
