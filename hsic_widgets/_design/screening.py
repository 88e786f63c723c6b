"""Set aside what is no feature, and mark what gives the target away."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._codes.remote import RemoteSource
from .._table.columns import Columns
from .._table.labels import plain
from .._table.sources import ALL
from .design import Design
from .encoding import held_size
from .rows import Rows
from .suspects import COPY, find_suspects, totals_row


def screen(design: Design, data: Columns, target: Columns) -> Design:
    """Set aside IDs, unreadable columns and row numbers, and find leaks. `data` still has all its rows."""
    features = set(design.features.tolist()) if data.readings else set()
    aside = {
        j: how.note for j, how in data.readings.items() if how.kind in ("id", "unreadable") and j in features
    }
    length, x, y = data.source.shape[0], data.source, target.source
    candidates, notes = replace(design, aside=aside).usable, []
    if design.held is not None and design.n == length:
        x, y = design.held.data, design.held.target.columns.source
    elif design.held is not None or isinstance(x, RemoteSource):
        rows = Rows(length, design.rows.seed).uniform_sample(held_size(x.shape))
        x, y = x.take(rows), y.take(rows)
    elif (row := totals_row(x, y, candidates[design.coded.levels[candidates] == 0])) is not None:
        name = row if data.index is None else plain(data.index[row])
        notes.append(f"Row {name!r} looks like a row of totals: it is the sum of the others. Drop it if so.")
    found = find_suspects(x, data.labels, y, list(design.target.classes), candidates, length)
    for column, why in sorted(found.aside.items()):
        if data.reading(column).kind in ("number", "text number"):
            aside[column] = why
    leaks = {
        column: why
        for column, why in sorted(found.leaks.items())
        if column not in aside and (why == COPY or column not in data.readings)
    }
    return replace(design, aside=aside, leaks=leaks, notes=(*design.notes, *notes))


def looks_shifted(data: Columns) -> bool:
    """Say whether pandas seems to have taken the first column of a file as the index, under no name."""
    if data.index is None or isinstance(data.index, pd.RangeIndex) or data.index.name is not None:
        return False
    last = slice(len(data) - 1, None)
    return all(np.isnan(data.source.read(rows, last)).all() for rows in (slice(0, 1), ALL))
