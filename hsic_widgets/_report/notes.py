"""The sentences that a selection carries: what was set aside, and how far its numbers can be trusted."""

from collections.abc import Iterator

import numpy as np

from .._design.column_notes import aside_notes
from .._methods.catalogue import Choice
from .._methods.problem import Problem
from .._table.labels import listing
from .substitutes import SHORTLIST_ROWS

LARGE_ERROR = 0.01


def _on_kernels(problem: Problem, error: float) -> Iterator[str]:
    table, hsic, columns = problem.table, problem.hsic, problem.columns
    if hsic.table is not table:
        yield "Laplace HSIC values come from columns quantised to 255 levels; error includes that."
    if len(vanished := columns[(hsic.norms(columns) == np.inf) & table.coded.varies[columns]]):
        cause = (
            "the covariates determine them" if table.covariates else "gamma_x makes their kernels constant"
        )
        yield f"Set aside, since {cause}: {listing(table.data.labels[vanished])}."
    narrow, narrow_target = hsic.too_narrow(columns)
    sides = {"gamma_x": table.data.labels[narrow], "gamma_y": table.target.labels if narrow_target else []}
    for gamma, names in sides.items():
        if len(names):
            yield (
                f"The kernel of {listing(names)} is so narrow that most rows resemble no other. "
                f"Use a smaller {gamma}{'' if table.coded.scale else ', or a scale'}."
            )
    if error > LARGE_ERROR:
        remedies = ["a smaller gamma"] + ["scale='rank'"] * (table.coded.scale != "rank")
        remedies += ["quantise=False"] * (table.held is not None)
        yield f"HSIC values may be off by {error:.2g}. Try {' or '.join(remedies)}."


def notes(problem: Problem, choice: Choice, error: float) -> Iterator[str]:
    table = problem.table
    yield from table.notes
    yield from aside_notes(table, {*problem.kept.tolist(), *problem.excluded.tolist()})
    if table.held is not None and table.n > SHORTLIST_ROWS:
        yield f"Substitutes were shortlisted on {SHORTLIST_ROWS:,} rows, then compared on all."
    yield from _on_kernels(problem, error)
    yield from choice.notes
    if not choice.confirmed.any():
        yield "Nothing beats chance: unrelated features would score as high as these."
