"""The audit's findings as a result."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._model.audit import findings, z_scores
from .._model.evidence import FEW_ROWS, scarcity
from .._model.fits import LISTED_PAIRS
from .._model.multiplicity import Rule
from .._model.tests import Tests
from .._results import Audit, Finding
from .._text import notes as say
from .notes import on_coverage, on_samples, on_untested, untestable

MOST_ADDITIONS = 3
"""Each addition costs a fit, and three are as many as a sentence can name."""


def _additions(tests: Tests, given: Sequence[int], found: list[Finding], rule: Rule) -> tuple[Finding, ...]:
    """Take the findings, strongest first, that are still significant given those already taken."""
    taken, model = list[Finding](), list(given)
    for finding in sorted(found, key=lambda one: -one.score):
        columns = np.array(finding.columns)
        if len(taken) == MOST_ADDITIONS:
            break
        # A near copy of a feature in the model has no test of its own, and would only repeat that feature.
        if np.isin(columns, model).any() or np.isnan(p := tests.scan(columns, model)["p"]).any():
            continue
        if is_pair := len(columns) == 2:
            p = tests.screening.pairs(columns, model, 0).p
        if rule.passes(p, of_pair=is_pair).any():
            taken, model = [*taken, finding], [*model, *finding.columns]
    return tuple(taken)


def _low_power(tests: Tests, given: Sequence[int]) -> list[str]:
    if scarce := scarcity(tests):
        return [say.low_power(*scarce)]
    if (
        tests.determines(given)
        or max(fit.span.residual_df for fit in tests.pilot.fits(given)) >= FEW_ROWS / 2
    ):
        return []
    return [say.low_power(tests.design.n, "rows", len(given))]


def audit(tests: Tests, given: Sequence[int], level: float) -> Audit:
    design, rule, low_power = tests.design, tests.rule(level), _low_power(tests, given)
    results = tests.scan(tests.columns, given)
    found, untested = findings(tests, given, results, rule), untestable(tests, tests.columns, given, results)
    singles = sum(len(one.columns) == 1 for one in found)
    notes = [
        *low_power,
        *([say.NOTHING_LEFT] if tests.determines(given) else []),
        *on_untested(tests, untested, given),
        *([say.FLAGS_OVERLAP] if singles > 1 else []),
        *([say.listed_pairs(LISTED_PAIRS)] if len(found) - singles == LISTED_PAIRS else []),
        *on_samples(tests),
        *on_coverage(tests, given),
    ]
    scores = np.full(len(design.data), np.nan)
    scores[tests.columns] = z_scores(results["p"])
    return Audit(
        given=design.names(given),
        findings=tuple(found),
        scores=pd.Series(scores[design.features], design.labels, name="score"),
        threshold=float(z_scores(rule.threshold())),
        pair_threshold=float(z_scores(rule.threshold(of_pair=True))),
        level=level,
        low_power=bool(low_power),
        notes=notes,
        untested=len(untested),
        additions=_additions(tests, given, found, rule),
    )
