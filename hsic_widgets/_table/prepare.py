"""From columns to a table: settle the rows, the task and the encoding, and note each decision."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._options import TableOptions
from .._types import Array
from .binned import Binned
from .columns import Columns
from .labels import counted, listing
from .limits import MIN_ROWS
from .ranked import Ranked
from .sides import read_side
from .sources import Source, Sparse
from .suspects import find_suspects
from .table import SAMPLE_ROWS, Table, kept_rows
from .target import check_readable, infer_tasks

EXACT_CELLS = 2 * 10**6
EXACT_ROWS = 50_000


def prepare(data: Columns, target: Any, options: TableOptions, earlier: Table | None = None) -> Table:
    """Build the table. `earlier`, a table of the same data, lends its codes if the rows are the same."""
    if target is None:
        raise ValueError("target is None. Give a column label, a list of labels, or the values.")
    y, taken = read_side(data, target, "target")
    check_readable(y, "target")
    sides = [data, y]
    if options.covariates is not None and not (
        isinstance(options.covariates, list) and not options.covariates
    ):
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

    notes = [
        f"{side.label(j)!r} {how.note}." for side in sides[1:] for j, how in side.readings.items() if how.note
    ]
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
    return replace(table, notes=(*notes, *_column_notes(table), *table.notes, *gaps))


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
    if hasattr(source, "encode"):
        if not setting:
            raise ValueError("quantise=False cannot be used with Dask input. Call .compute() on it first.")
        return n > SAMPLE_ROWS or n * p > EXACT_CELLS or setting is True
    if setting != "auto":
        return bool(setting)
    return n > EXACT_ROWS or (n * p > EXACT_CELLS and (n > SAMPLE_ROWS or isinstance(source, Sparse)))


def _encode(sides: list[Columns], features: Array, options: TableOptions, earlier: Table | None) -> Table:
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
    return Table(data, target, covariates[0] if covariates else None, features, tasks, coded, seed, held)


def _screen(table: Table, data: Columns, target: Columns) -> Table:
    """Set aside IDs, unreadable columns and row numbers, and warn of leaks. `data` still has all its rows."""
    features = set(table.features.tolist()) if data.readings else set()
    aside = {
        j: how.note for j, how in data.readings.items() if how.kind in ("id", "unreadable") and j in features
    }
    rows = np.arange(data.source.shape[0])
    sources = data.source, target.source
    if table.held is not None or hasattr(data.source, "encode"):
        rows = kept_rows(data.source.shape, table.seed)
        same = table.held is not None and table.n == data.source.shape[0]
        sources = (table.held[0] if same and table.held else data.source.take(rows)), target.source.take(rows)
    candidates = replace(table, aside=aside).usable
    numbering, leaks = find_suspects(*sources, rows, list(table.classes), candidates)
    for column in sorted(numbering):
        if data.reading(column).kind in ("number", "text number"):
            aside[column] = "looks like a row number, which would leak any order in the rows"
    notes = [
        f"Possible leak: {name!r} is a copy or monotone transform of the target. Exclude it unless that is meant."
        for name in table.names(sorted(leaks))
    ]
    return replace(table, aside=aside, notes=tuple(notes))


def _settle_missing(table: Table, sides: list[Columns], options: TableOptions) -> tuple[Table, list[str]]:
    gappy = table.usable[table.coded.observed[table.usable] < table.n]
    names, counts = table.data.labels[gappy], table.n - table.coded.observed[gappy]
    gappy_covariates = np.empty(0, dtype=np.intp)
    if table.covariates:
        absent = table.n - table.coded_covariates.observed
        gappy_covariates = np.flatnonzero(absent)
        names, counts = (
            names.append(table.covariates.labels[gappy_covariates]),
            np.append(counts, absent[absent > 0]),
        )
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
    smaller = replace(_encode(sides, table.features, options, None), aside=table.aside, notes=table.notes)
    return smaller, [f"Dropped {counted(dropped, 'row')} with missing or infinite values in {where}."]


def _column_notes(table: Table) -> list[str]:
    data, coded = table.data, table.coded
    notes = []
    flat = table.features[~coded.varies[table.features]]
    for columns, state in (
        (flat[coded.observed[flat] > 0], "constant"),
        (flat[coded.observed[flat] == 0], "all missing"),
    ):
        if len(columns):
            notes.append(f"Set aside as {state}: {listing(data.labels[columns])}.")
    guessed: dict[str, list[int]] = {}
    usable = set(table.usable.tolist()) if data.readings else set()
    for column, reading in data.readings.items():
        if column in usable and reading.note:
            guessed.setdefault(reading.note, []).append(column)
        if column in usable and column in coded.categories and (pooled := coded.categories[column].pooled):
            guessed.setdefault(f"has too many levels, so its {pooled:,} rarest were pooled", []).append(
                column
            )
    for note, same in guessed.items():
        notes.append(f"{'Each of ' if len(same) > 1 else ''}{listing(data.labels[same])} {note}.")
    if table.held is not None:
        notes.append(
            f"All {table.n:,} rows were used, with each column quantised to 255 levels; error includes that."
        )
    return notes
