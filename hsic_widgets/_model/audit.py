"""The audit: every other feature and pair, tested against what some given features leave unexplained."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from .._core.types import Array
from .._results import Finding
from .multiplicity import SMALLEST, Rule
from .tests import Tests, likeliest


def z_scores(p: Array | float) -> Array:
    """Return the normal deviates that have these two-sided p-values."""
    return np.abs(ndtri(np.maximum(p, SMALLEST) / 2))


def findings(tests: Tests, given: Sequence[int], results: Array, rule: Rule) -> list[Finding]:
    """Return the features that a scan's `results` flag, strongest first, then the flagged pairs."""
    pairs = tests.pairs(tests.columns, given)
    passing, flagged = np.flatnonzero(rule.passes(results["p"])), rule.passes(pairs.p, of_pair=True)
    order = passing[likeliest(results[passing])]
    ends = [*tests.columns[order, None].tolist(), *pairs.columns[flagged].tolist()]
    scores = z_scores(np.concatenate([results["p"][order], pairs.p[flagged]])).tolist()
    names = tests.design.names
    return [Finding(tuple(names(one)), tuple(one), score) for one, score in zip(ends, scores, strict=True)]
