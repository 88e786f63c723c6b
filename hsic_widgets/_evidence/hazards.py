"""Cox's model, which says how many events to expect of each row once some features are given."""

import numpy as np

from .._design.survival import RiskSets
from .._types import Array

RIDGE = 0.1
"""A wide prior on the log hazard of each standardised term. It keeps a level with no events finite."""
STEPS = 30
SETTLED = 1e-4


def relative_risks(sets: RiskSets, terms: Array) -> Array:
    """Maximise the partial likelihood by Newton steps, with the baseline hazard held fixed within a step."""
    terms = terms.astype(np.float64)
    terms /= np.maximum(terms.std(axis=1, keepdims=True), 1e-9)
    coefficients, risks = np.zeros(len(terms)), np.ones(terms.shape[1])
    for _ in range(STEPS if len(terms) else 0):
        expected = sets.weights * sets.expected(risks)
        centred = terms - (terms @ expected / max(expected.sum(), 1e-300))[:, None]
        slope = centred @ (sets.weights * sets.event - expected) - RIDGE * coefficients
        step = np.linalg.solve(centred * expected @ centred.T + RIDGE * np.eye(len(terms)), slope)
        coefficients += step / max(1.0, np.abs(step @ centred).max() / 2)  # A far step can overshoot.
        logs = coefficients @ terms
        risks = np.exp(np.clip(logs - logs.mean(), -30, 30))
        if step @ slope < SETTLED:
            break
    return risks
