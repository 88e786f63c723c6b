"""The sentences that a selection carries: what was set aside, and how far its numbers can be trusted."""

from collections.abc import Iterator

import numpy as np

from .._diagnostics.column_notes import aside_notes
from .._evidence.audit import sample_notes
from .._evidence.judgement import FEW_GROUPS, scarcity
from .._methods.choice import Choice
from .._methods.problem import Problem
from .._results import Pick
from .._table.labels import listing
from .substitutes import SHORTLIST_ROWS

LARGE_ERROR = 0.01


def _on_kernels(problem: Problem, error: float) -> Iterator[str]:
    design, hsic, columns = problem.design, problem.hsic, problem.columns
    if hsic.design is not design:
        yield "Laplace HSIC values come from columns quantised to 255 levels; error includes that."
    if len(vanished := columns[(hsic.norms(columns) == np.inf) & design.coded.varies[columns]]):
        cause = (
            "the covariates determine them" if design.covariates else "gamma_x makes their kernels constant"
        )
        yield f"Set aside, since {cause}: {listing(design.data.labels[vanished])}."
    for column, levels in hsic.coded_target.categories.items():
        if levels.pooled:
            yield (
                f"The target {design.target.columns.label(column)!r} has so many classes that its "
                f"{levels.pooled:,} rarest count as one in relevance and weights."
            )
    narrow, narrow_target = hsic.too_narrow(columns)
    by_gamma = {
        "gamma_x": design.data.labels[narrow],
        "gamma_y": design.target.labels if narrow_target else [],
    }
    for gamma, names in by_gamma.items():
        if len(names):
            yield (
                f"The kernel of {listing(names)} is so narrow that most rows resemble no other. "
                f"Use a smaller {gamma}{'' if design.coded.scale else ', or a scale'}."
            )
    if error > LARGE_ERROR:
        remedies = ["a smaller gamma"] + ["scale='rank'"] * (design.coded.scale != "rank")
        remedies += ["quantise=False"] * (design.held is not None)
        yield f"HSIC values may be off by {error:.2g}. Try {' or '.join(remedies)}."


def _on_evidence(problem: Problem, picks: list[Pick]) -> Iterator[str]:
    groups = problem.design.rows.n_groups
    yield from sample_notes(problem.family)
    if groups is not None and groups < FEW_GROUPS:
        yield (
            f"With only {groups} groups, too few to compare, only a strong effect can be confirmed: above "
            "all for a feature that is constant within each."
        )
    if not any(pick.confirmed for pick in picks):
        among = " among these picks" if picks else ""
        few = scarcity(problem.family)
        yield f"Nothing beats chance{among}: " + (
            f"with only {few}, even a strong effect can go unseen."
            if few
            else "unrelated features would score as high."
        )
    if contested := [pick for pick in picks if pick.rivals]:
        first = contested[0]
        yield (
            f"The rows do not single out {listing([pick.label for pick in contested])}: a correlated feature "
            f"(a rival) would fit about as well, as {listing(first.rivals[:1])} would in place of "
            f"{listing([first.label])}. The p-value shows an effect, but not which of them has it."
        )


def notes(problem: Problem, choice: Choice, picks: list[Pick], error: float) -> Iterator[str]:
    design = problem.design
    yield from design.notes
    yield from aside_notes(design, {*problem.kept.tolist(), *problem.excluded.tolist()})
    if design.held is not None and design.n > SHORTLIST_ROWS:
        yield f"Substitutes were shortlisted on {SHORTLIST_ROWS:,} rows, then compared on all."
    yield from _on_kernels(problem, error)
    yield from choice.notes
    yield from _on_evidence(problem, picks)
