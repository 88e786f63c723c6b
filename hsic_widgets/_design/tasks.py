"""What kind of task each target column poses, and whether it poses one at all."""

import numpy as np

from .._table.columns import Columns
from .._table.inference import BLANKS
from .._table.labels import listing
from .._table.sources import ALL, Source

MAX_INFERRED_CLASSES = 10


def check_readable(side: Columns, argument: str, as_classes: bool = False) -> None:
    for column, reading in side.readings.items():
        name = f"The {argument} {side.label(column)!r} {reading.note}"
        if reading.kind == "unreadable" and not as_classes:
            raise ValueError(f"{name}.")
        if reading.kind == "id":
            raise ValueError(f"{name}. Nearly all its classes are distinct: choose another, or group them.")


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


def infer_tasks(target: Columns, sample: Source, task: str) -> tuple[str, ...]:
    """Return "regression" or "classification" for each target column."""
    tasks = []
    for column, values in enumerate(sample.read(ALL, ALL).T):
        name, reading, distinct = repr(target.label(column)), target.reading(column), np.unique(values)
        if len(distinct) <= MAX_INFERRED_CLASSES and sample.shape != target.source.shape:
            distinct = target.source.tally(column).index.to_numpy()
        if len(distinct) < 2:
            raise ValueError(
                f"The target {name} is constant (one class), so nothing can explain it. Choose another."
            )
        few = len(distinct) <= min(MAX_INFERRED_CLASSES, max(2, len(values) // 2))
        counted = few and reading.kind in ("number", "text number") and bool(np.all(distinct % 1 == 0))
        classes = reading.unordered or reading.kind == "ordered" or counted
        tasks.append(task if task != "auto" else "classification" if classes else "regression")
        if tasks[-1] == "classification":
            check_classes(name, len(distinct), len(values))
        elif reading.unordered and len(distinct) > 2:
            raise ValueError(
                f"task='regression' needs an ordered target, but {name} holds unordered categories. "
                "Make it numeric or an ordered category, or use task='classification'."
            )
    return tuple(tasks)


def check_classes(name: str, classes: int, rows: int) -> None:
    if classes > 0.9 * rows:
        raise ValueError(
            f"The target {name} has {classes:,} distinct values in {rows:,} rows, so they cannot be classes. "
            "Use task='regression' with kernel_y='auto', or group its values."
        )
