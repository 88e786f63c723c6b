"""How often a selection confirms anything on the user's own table, once its target is shuffled."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._design.design import Design
from .._results import NullCheck
from .._types import Array
from .._work import track
from .stepwise import Rule


def null_check(design: Design, confirm: Callable[[Design], Array], draws: int, rule: Rule) -> NullCheck:
    """Apply `confirm` to each shuffle. The covariates and any event move with the target."""
    sample = design if design.held is None else design.sample()
    rows, confirmed = sample.rows, []
    for moved in track(rows.shuffles(draws), "Shuffling the target", draws):
        target = sample.target.take(moved)
        if np.ptp(target.values, axis=1).all() and (target.events is None or target.events.any()):
            classes = None if rows.classes is None else rows.classes[moved]
            shuffled = replace(
                sample,
                target=target,
                covariates=sample.covariates_at(moved),
                rows=replace(rows, classes=classes),
            )
            confirmed.append(design.names(confirm(shuffled)))
    if not confirmed:
        raise ValueError("No shuffle left the target more than one value. Its cases are too few to check.")
    how = "Each draw shuffled the target among the rows"
    if rows.groups is not None:
        how = "Each draw gave every group the target of another, read from a random row onward"
    elif rows.times is not None:
        how = "Each draw shifted the target in time"
    notes = [f"{how}{', together with the covariates' * bool(design.covariates)}."]
    if rows.units is None:
        notes.append("That takes the rows to be independent, so it cannot show a need for groups or order.")
    elif rows.groups is None:
        notes.append("A regular cycle survives a shift, so a column such as the hour may still be confirmed.")
    if sample.n < design.n:
        notes.append(f"It used a sample of {sample.n:,} of the {design.n:,} rows.")
    if len(confirmed) < draws:
        notes.append(f"Left out {draws - len(confirmed):,} of the draws, in which the target was constant.")
    return NullCheck(tuple(confirmed), rule.level, notes)
