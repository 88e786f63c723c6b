"""What kind of task each target column poses, and whether it poses one at all."""

import numpy as np

from .columns import Columns
from .sources import ALL, Source

MAX_INFERRED_CLASSES = 10


def check_readable(side: Columns, argument: str) -> None:
    for column, reading in side.readings.items():
        if reading.kind == "unreadable":
            raise ValueError(f"The {argument} {side.label(column)!r} {reading.note}.")
        if reading.kind == "id":
            raise ValueError(
                f"The {argument} {side.label(column)!r} {reading.note}: nearly all its classes are distinct. "
                "Choose another column, or group its values."
            )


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
