"""The audit: every other feature and pair, tested against what some given features leave unexplained."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._results import Audit, Finding
from .._table.labels import counted
from .._types import Array
from .family import SETTLED, SMALLEST, Family, likeliest
from .judgement import FEW_ROWS, scarcity
from .tester import LISTED_PAIRS


def z_scores(p: Array | float) -> Array:
    """Return the normal deviates that have these two-sided p-values."""
    return np.abs(ndtri(np.maximum(p, SMALLEST) / 2))


def findings(family: Family, given: Sequence[int], level: float) -> list[Finding]:
    """Return the flagged features, strongest first, then the flagged pairs."""
    others = family.others(given)
    results, pairs = family.scan(others, given), family.pairs(others, given)
    order = likeliest(results)
    order, flagged = (
        order[family.adjusted(results["p"][order]) <= level],
        family.adjusted_pairs(pairs.p) <= level,
    )
    ends = [*others[order, None].tolist(), *pairs.columns[flagged].tolist()]
    scores = z_scores(np.concatenate([results["p"][order], pairs.p[flagged]])).tolist()
    names = family.design.names
    return [Finding(tuple(names(one)), tuple(one), score) for one, score in zip(ends, scores, strict=True)]


def coverage_notes(family: Family, given: Sequence[int]) -> list[str]:
    """Say which rows and pairs a scan of all features left out."""
    notes, others, rows = [], len(family.others(given)), family.scanned_rows
    if rows < family.close_rows:
        notes.append(
            f"All features and pairs were scanned on a sample of {rows:,} of the {family.design.n:,} "
            "rows, and the likeliest features then tested on more."
        )
    if (covered := family.broad.reach(given)) < others:
        notes.append(
            f"The pair scan covered the {covered:,} of {others:,} features that score highest alone, "
            f"which is {covered * (covered - 1) / (others * (others - 1)):.2%} of the pairs."
        )
    return notes


def sample_notes(family: Family, first_look: bool = True) -> list[str]:
    """Say on which rows the p-values rest, unless that is all of them."""
    first, rows, n = family.first_rows, family.close_rows, family.design.n
    used = (
        f"all {n:,} rows"
        if rows == n
        else f"a sample of {rows:,} of the {n:,} rows, which keeps rare classes"
    )
    if first_look and first < rows:
        return [f"P-values come from {used}; or from {first:,} rows, where those give one under {SETTLED:g}."]
    return [f"P-values come from {used}."] * (rows < n)


def audit(family: Family, given: Sequence[int], level: float) -> Audit:
    design, others = family.design, family.others(given)
    found, p = findings(family, given, level), family.scan(others, given)["p"]
    notes = [*sample_notes(family), *coverage_notes(family, given)]
    few, determined = scarcity(family), family.determines(given)
    if (
        not few
        and not determined
        and max(fit.freedom for fit in family.first.residuals(sorted(given))) < FEW_ROWS / 2
    ):
        few = f"{counted(design.n, 'row')} and {counted(len(given), 'feature')} given"
    if few:
        notes.append(
            f'With only {few}, the audit has little power: "nothing found" does not mean that '
            "nothing was missed."
        )
    if determined:
        notes.append("What is given leaves nothing of the target to explain, so no feature was tested.")
    elif untested := int(np.isnan(p).sum()):
        notes.append(
            f"Not tested, since what is given nearly determines them: {counted(untested, 'feature')}."
        )
    singles = sum(len(one.columns) == 1 for one in found)
    if singles > 1:
        notes.append("A missed feature also raises flags on its correlates: add the first and audit again.")
    if len(found) - singles == LISTED_PAIRS:
        notes.append(f"Only the {LISTED_PAIRS} strongest pairs are listed.")
    scores = np.full(len(design.data), np.nan)
    scores[others] = z_scores(p)
    return Audit(
        given=design.names(given),
        findings=tuple(found),
        scores=pd.Series(scores[design.features], design.labels, name="score"),
        threshold=float(z_scores(level / family.adjusted(1.0))),
        pair_threshold=float(z_scores(level / family.adjusted_pairs(1.0))),
        level=level,
        low_power=bool(few),
        notes=notes,
    )
