"""Work out what a result must tell its reader, and in what order. `_text.notes` has the words."""

from collections.abc import Container, Iterator, Sequence

import numpy as np

from .._checks.notes import table_notes
from .._core.types import Array, Positions
from .._data.design.design import Design
from .._model import neighbours
from .._model.audit import findings
from .._model.evidence import Evidence, scarcity
from .._model.other_task import missed_by_task
from .._model.response import TESTED_CLASSES
from .._model.search import MOST
from .._model.tests import SETTLED, Tests
from .._results import Pick, Selection, Suggestion
from .._text import notes as say
from .._text.selection import how_sized, on_proposals, on_the_rest
from .evidence import OMISSION_ROWS
from .methods.automatic import Decision
from .methods.catalogue import method_of
from .question import Question

LARGE_ERROR = 0.01
COPY = 0.9999
"""A feature this similar to a pick is the same but for rounding, so its going untested needs no note."""


def on_kernels(question: Question) -> Iterator[str]:
    """Name the kernels that are constant, too narrow, or approximated badly."""
    design, hsic, columns = question.design, question.problem.hsic, question.columns
    if len(vanished := columns[(hsic.norms(columns) == np.inf) & design.coded.varies[columns]]):
        yield say.constant_kernels(design.names(vanished), bool(design.covariates))
    narrow, narrow_target = hsic.too_narrow(columns)
    if len(narrow):
        yield say.narrow_kernels(design.names(narrow), "gamma_x", bool(design.coded.scale))
    if narrow_target:
        yield say.narrow_kernels(design.target.labels.tolist(), "gamma_y", bool(design.coded.scale))
    if (error := hsic.error(columns)) > LARGE_ERROR:
        yield say.inexact(error, design.coded.scale == "rank", design.held is not None)


def on_coverage(tests: Tests, given: Sequence[int]) -> Iterator[str]:
    """Say which rows and pairs a scan of all features left out."""
    others = np.count_nonzero(~np.isin(tests.columns, given))
    if tests.screening_rows < tests.full_rows:
        yield say.screening_rows(tests.screening_rows, tests.design.n)
    if (covered := tests.screening.reach(given)) < others:
        yield say.scanned_pairs(covered, int(others))


def on_samples(tests: Tests, pilot: bool = True) -> Iterator[str]:
    """Say on which rows the p-values rest, unless that is all of them."""
    rows, n = tests.full_rows, tests.design.n
    if (fewest := tests.pilot_rows if pilot else rows) < n:
        yield say.tested_rows(rows, n, fewest, SETTLED)


def untestable(tests: Tests, columns: Positions, given: Sequence[int], results: Array) -> Positions:
    """Return those that a scan could not test, unless that is for want of anything left to explain."""
    if tests.determines(given):
        return columns[:0]
    return columns[np.isnan(results["p"]) & ~np.isin(columns, given)]


def on_untested(tests: Tests, untested: Positions, given: Sequence[int]) -> Iterator[str]:
    design = tests.design
    if len(untested):
        yield say.untested(
            design.names(untested), bool(given), bool(design.covariates), design.rows.clusters is not None
        )


def on_table(design: Design, settled: Container[int] = ()) -> list[str]:
    """Return the notes of the table's checks, less those on the columns that the user has `settled`."""
    warnings, reading = table_notes(design, settled)
    return [*warnings, *reading]


def _on_treatment(question: Question) -> Iterator[str]:
    design = question.design
    if assigned_by := design.target.assigned_by:
        yield say.not_randomised(design.names(assigned_by))
    if adjusted_for := design.target.adjusted_for:
        yield say.treatment_adjusted(design.names(adjusted_for))


def _on_classes(design: Design) -> Iterator[str]:
    target = design.in_memory.target
    for column in np.flatnonzero(target.classes).tolist():
        if (count := len(np.unique(target.values[column]))) > TESTED_CLASSES:
            yield say.tested_in_sets(target.columns.label(column), count, TESTED_CLASSES)


def _on_missing_values(question: Question, evidence: Evidence) -> Iterator[str]:
    """Name the confirmed picks that matter by being missing, and give their values' evidence apart."""
    which = evidence.confirmed & evidence.given["by_missing"]
    p_values = question.rule.adjusted(evidence.given["p_observed"][which], int(evidence.confirmed.sum()))
    yield from map(say.by_missing_values, question.design.names(evidence.columns[which]), p_values)


def task_suggestions(question: Question, confirmed: Sequence[int]) -> Iterator[Suggestion]:
    """Suggest the other task for whole numbers, if it finds features that this one misses."""
    target = question.design.target
    if len(found := missed_by_task(question.tests, question.rule, confirmed)):
        task = "regression" if target.classes[0] else "classification"
        yield Suggestion("task", task, say.other_task(target.task, task, question.design.names(found)))


def structure_suggestions(question: Question, picks: Sequence[Pick]) -> Iterator[Suggestion]:
    """Offer `structure` where a confirmed pick is one of many, and the method could honour it."""
    many = [pick.label for pick in picks if pick.confirmed and not pick.located and not pick.is_proxy]
    if many and not question.design.rows.structure and "structure" in method_of(question).honours:
        yield Suggestion("structure", True, say.shared_pattern(many))


def notes(
    question: Question,
    decision: Decision,
    picks: Sequence[Pick],
    evidence: Evidence,
    suggestions: Sequence[Suggestion],
    on_effects: Sequence[str],
    is_capped: bool,
) -> list[str]:
    """Return a selection's notes: first what could make its picks wrong, then its numbers, then the rest."""
    tests, confirmed = question.tests, evidence.columns[evidence.confirmed].tolist()
    searched = question.columns if decision.sized_by == "search" else np.sort(evidence.columns)
    copies = [
        one.column for pick in picks if pick.confirmed for one in pick.substitutes if one.similarity > COPY
    ]
    untested = untestable(tests, searched, confirmed, tests.passing(searched, confirmed, question.rule))
    warnings, reading = table_notes(question.design, question.settled)
    ordered = [
        *warnings,
        *(one.note for one in suggestions),
        *_on_treatment(question),
        *([say.low_power(*scarce)] if (scarce := scarcity(tests)) else []),
        *_on_classes(question.design),
        *([say.capped(MOST)] if is_capped else []),
        *decision.choice.notes,
        *on_effects,
        *_on_missing_values(question, evidence),
        *on_kernels(question),
        *on_untested(tests, untested[~np.isin(untested, copies)], confirmed),
        *reading,
    ]
    return list(dict.fromkeys(ordered))


def details(question: Question, decision: Decision, confirmed: Sequence[int]) -> Iterator[str]:
    """Say what was approximated, or done on a sample."""
    design, hsic = question.design, question.problem.hsic
    if hsic.design is not design:
        yield say.LAPLACE_QUANTISED
    for column, levels in hsic.coded_target.categories.items():
        if levels.pooled:
            yield say.pooled_classes(design.target.columns.label(column), levels.pooled)
    if decision.sized_by == "search":
        yield from on_coverage(question.tests, confirmed)
    elif (rows := min(design.rows_in_memory.n, OMISSION_ROWS)) < design.n:
        yield say.omissions_sampled(rows)
    yield from on_samples(question.tests)
    if design.held is not None and design.n > neighbours.ROWS:
        yield say.shortlisted(neighbours.ROWS)


def reason(question: Question, decision: Decision, selection: Selection, is_capped: bool) -> str:
    """Say which step chose what, and why an automatic selection has its size."""
    parts = [decision.reason, how_sized(decision.sized_by, MOST)]
    if decision.proposed is not None:
        parts.append(on_proposals(selection))
    if decision.sized_by == "search":
        tests, confirmed = question.tests, [pick.column for pick in selection.picks if pick.confirmed]
        results = tests.passing(tests.columns, confirmed, question.rule)
        found = findings(tests, confirmed, results, tests.rule(question.options.level))
        parts.append(on_the_rest(tests.determines(confirmed), found[0].labels if found else (), is_capped))
    return " ".join(filter(None, parts))
