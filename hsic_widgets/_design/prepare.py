"""From columns to a table: settle the rows, the task and the encoding, and note each decision."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._codes.binned import Binned
from .._codes.ranked import Ranked
from .._options import TableOptions
from .._table.columns import Columns
from .._table.labels import counted, listing, plain
from .._table.limits import MIN_ROWS
from .._table.sources import ALL, Source, Sparse
from .._types import Array
from .column_notes import column_notes
from .design import SAMPLE_ROWS, Design, kept_rows
from .repeats import repeat_notes
from .sides import read_side
from .suspects import COPY, find_suspects, totals_row
from .tasks import check_readable, infer_tasks, side_notes

EXACT_CELLS = 2 * 10**6
EXACT_ROWS = 50_000


def prepare(data: Columns, target: Any, options: TableOptions, earlier: Design | None = None) -> Design:
    """Build the table. `earlier`, a table of the same data, lends its codes if the rows are the same."""
    if target is None:
        raise ValueError("target is None. Give a column label, a list of labels, or the values.")
    y, taken = read_side(data, target, "target")
    check_readable(y, "target", options.task == "classification")
    sides = [data, y]
    empty = isinstance(options.covariates, list | tuple | set | pd.Index) and not len(options.covariates)
    if options.covariates is not None and not empty:
        covariates, adjusted = read_side(data, options.covariates, "covariates")
        check_readable(covariates, "covariate")
        if len(both := np.intersect1d(taken, adjusted)):
            raise ValueError(
                f"{listing(data.labels[both])} is both the target and in covariates. Remove it from one."
            )
        sides.append(covariates)
        taken = np.concatenate([taken, adjusted])
    features = np.delete(data.positions, taken)
    if not len(features):
        raise ValueError("data has no feature columns once the target and covariates are taken out.")

    notes = side_notes(*sides[1:])
    if _looks_shifted(data):
        notes.append(
            f"The last column, {data.label(len(data) - 1)!r}, is empty. If each row of a file ends in a "
            "separator, pandas shifts every column by one: read it with index_col=False."
        )
        if len(data) - 1 in taken:
            raise ValueError(notes[-1])
    whole = sides
    sides, dropped = _keep_rows(sides, y.source.complete(y.positions), f"the target {listing(y.labels)}")
    if dropped and options.missing == "raise":
        raise ValueError(
            f"missing='raise': the target {listing(y.labels)} is missing in {counted(dropped, 'row')}."
        )
    if dropped:
        notes.append(f"Dropped {counted(dropped, 'row')} where the target {listing(y.labels)} is missing.")
    table = _encode(sides, features, options, earlier)
    table = _screen(table, whole[0], whole[1])
    table, gaps = _settle_missing(table, sides, options)
    return replace(table, notes=(*notes, *column_notes(table), *table.notes, *gaps, *repeat_notes(table)))


def _looks_shifted(data: Columns) -> bool:
    """Say whether pandas seems to have taken the first column of a file as the index, under no name."""
    if data.index is None or isinstance(data.index, pd.RangeIndex) or data.index.name is not None:
        return False
    last = slice(len(data) - 1, None)
    return all(np.isnan(data.source.read(rows, last)).all() for rows in (slice(0, 1), ALL))


def _keep_rows(sides: list[Columns], mask: Any, cause: str) -> tuple[list[Columns], int]:
    kept, n = int(mask.sum()), sides[0].source.shape[0]
    if kept < MIN_ROWS:
        raise ValueError(
            f"Only {kept} of {n:,} rows have values for {cause}, and at least {MIN_ROWS} are needed. "
            "Fill the gaps, or choose other columns."
        )
    return (sides if kept == n else [side.on(side.source.where(mask)) for side in sides]), n - kept


def _should_quantise(source: Source, setting: bool | str) -> bool:
    n, p = source.shape
    sampled = n > len(kept_rows(source.shape, 0))  # Otherwise the sample that it keeps is the whole table.
    if hasattr(source, "encode") and sampled:
        if not setting:
            raise ValueError("quantise=False cannot be used with Dask input. Call .compute() on it first.")
        return True
    if setting != "auto":
        return bool(setting)
    if isinstance(source, Sparse):
        return n > EXACT_ROWS or (n * p > EXACT_CELLS and sampled)
    return n > EXACT_ROWS or (n * p > EXACT_CELLS and n > SAMPLE_ROWS)


def _encode(sides: list[Columns], features: Array, options: TableOptions, earlier: Design | None) -> Design:
    source, seed = sides[0].source, options.random_state
    lent = earlier if earlier is not None and earlier.data.source is source else None
    held: tuple[Source, ...] | None = None
    if _should_quantise(source, options.quantise):
        rows = kept_rows(source.shape, seed)
        sample = lent.held[0] if lent and lent.held else source.take(rows)
        held = (sample, *(side.source.take(rows) for side in sides[1:]))
    elif hasattr(source, "encode"):  # No larger than the sample would be.
        sides = [side.on(side.source.take(np.arange(source.shape[0]))) for side in sides]
    data, target, *covariates = sides
    tasks = infer_tasks(target, held[1] if held else target.source, options.task)
    if lent:
        coded = lent.coded
    elif held:
        coded = Binned(data.source, data.unordered, options.scale, held[0])
    else:
        coded = Ranked(data.source, data.unordered, options.scale)
    return Design(data, target, covariates[0] if covariates else None, features, tasks, coded, seed, held)


def _screen(table: Design, data: Columns, target: Columns) -> Design:
    """Set aside IDs, unreadable columns and row numbers, and find leaks. `data` still has all its rows."""
    features = set(table.features.tolist()) if data.readings else set()
    aside = {
        j: how.note for j, how in data.readings.items() if how.kind in ("id", "unreadable") and j in features
    }
    length, x, y = data.source.shape[0], data.source, target.source
    candidates, notes = replace(table, aside=aside).usable, []
    if table.held is not None or hasattr(data.source, "encode"):
        rows = kept_rows(data.source.shape, table.seed)
        x, y = table.held[0] if table.held and table.n == length else x.take(rows), y.take(rows)
    elif (row := totals_row(x, y, candidates[table.coded.levels[candidates] == 0])) is not None:
        name = row if data.index is None else plain(data.index[row])
        notes.append(f"Row {name!r} looks like a row of totals: it is the sum of the others. Drop it if so.")
    found = find_suspects(x, data.labels, y, list(table.classes), candidates, length)
    for column, why in sorted(found.aside.items()):
        if data.reading(column).kind in ("number", "text number"):
            aside[column] = why
    leaks = {
        column: why
        for column, why in sorted(found.leaks.items())
        if column not in aside and (why == COPY or column not in data.readings)
    }
    return replace(table, aside=aside, leaks=leaks, notes=tuple(notes))


def _settle_missing(table: Design, sides: list[Columns], options: TableOptions) -> tuple[Design, list[str]]:
    gappy = table.usable[table.coded.observed[table.usable] < table.n]
    names, counts = table.data.labels[gappy], table.n - table.coded.observed[gappy]
    gappy_covariates = np.empty(0, dtype=np.intp)
    if table.covariates:
        absent = table.n - table.coded_covariates.observed
        gappy_covariates = np.flatnonzero(absent)
        names = names.astype(object).append(table.covariates.labels[gappy_covariates].astype(object))
        counts = np.append(counts, absent[absent > 0])
    if not len(names):
        return table, []
    where = ", ".join(
        f"{listing([name])} ({count:,})" for name, count in zip(names[:8], counts, strict=False)
    )
    where += f" and {len(names) - 8:,} more columns ({counts[8:].sum():,})" if len(names) > 8 else ""
    if options.missing == "keep":
        return table, [f"Missing or infinite values count as a state of their own in {where}."]
    if options.missing == "raise":
        raise ValueError(
            f"missing='raise': there are missing or infinite values in {where}. Use 'keep' or 'drop'."
        )
    mask: Any = True
    for side, columns in ((sides[0], gappy), (sides[-1], gappy_covariates)):
        if len(columns):
            mask = side.source.complete(columns) & mask
    sides, dropped = _keep_rows(
        sides, mask, f"{listing(names)} under missing='drop' (missing='keep' uses every row)"
    )
    smaller = _encode(sides, table.features, options, None)
    smaller = replace(smaller, aside=table.aside, leaks=table.leaks, notes=table.notes)
    return smaller, [f"Dropped {counted(dropped, 'row')} with missing or infinite values in {where}."]
