"""How often each feature is chosen over random halves of the rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .._design.design import Design
from .._results import Selection, Stability
from .._table.labels import index_of
from .._table.limits import MIN_ROWS
from .._types import Array
from .._work import track


def stability(
    design: Design, selection: Selection, choose: Callable[[Design], Array], resamples: int
) -> Stability:
    """Apply `choose` to each half. A pick's group is the pick and its substitutes on the whole table."""
    half = design.rows_in_memory.n // 2
    if half < MIN_ROWS:
        raise ValueError(f"stability needs at least {2 * MIN_ROWS} rows, to halve them; data has {design.n}.")
    if (design.rows.n_groups or MIN_ROWS) < MIN_ROWS:
        raise ValueError(
            f"stability needs at least {MIN_ROWS} groups, to halve them; data has {design.rows.n_groups}."
        )
    groups = [[pick.column, *(one.column for one in pick.substitutes)] for pick in selection.picks]
    counts, group_counts = np.zeros(len(design.data)), np.zeros(len(groups))
    for drawn in track(design.rows_in_memory.halves(resamples), "Resampling", resamples):
        try:
            chosen = choose(design.subset(drawn))
        except ValueError as error:
            raise ValueError(f"stability failed on a subsample of {half:,} rows. {error}") from error
        counts[chosen] += 1
        group_counts += [np.isin(group, chosen).any() for group in groups]
    pool = f"a sample of {design.rows_in_memory.n:,} of " if design.rows_in_memory.n < design.n else ""
    frequency = pd.Series(counts[design.features] / resamples, design.labels, name="frequency")
    order, rows = np.argsort(-frequency.to_numpy(), kind="stable"), design.rows_in_memory
    held = (
        f"{half:,} rows"
        if rows.units is None
        else f"half of the {'blocks of time' if rows.groups is None else 'groups'}"
    )
    return Stability(
        frequency=frequency.iloc[order],
        selection=selection,
        group_frequency=pd.Series(
            group_counts / resamples, index_of(selection.features), name="group_frequency"
        ),
        resamples=resamples,
        notes=[f"Each subsample holds {held}, drawn without replacement from {pool}the {design.n:,} rows."],
        positions=order,
    )
