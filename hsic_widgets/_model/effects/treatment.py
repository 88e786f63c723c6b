"""With a treatment, the question is which columns change its effect. That effect becomes the target.

Each row gets the augmented inverse-probability score (Robins, Rotnitzky and Zhao, JASA 89, 1994), from an
additive model of the outcome and a logistic one of the treatment. Its mean follows the treatment's effect,
and an error in either model reaches it only as multiplied by the other's.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtr, stdtrit

from ..._core.cache import Cache, digest
from ..._core.labels import index_of, listing
from ..._core.options import LEVEL
from ..._core.types import Array, Positions
from ..._data.design.design import Design
from ..._data.design.rows import Rows
from ..._data.design.target import Target
from ..._data.table.columns import Columns
from ..._data.table.sources import owned
from ..._results.numbers import TreatmentEffect
from ..basis import standardised
from ..candidates import grown, linked
from ..fits import Fits
from ..likelihoods import Counts
from ..model import AdditiveFit
from ..residuals import Residuals
from ..response import Response
from ..search import MOST, Search
from ..tests import Tests
from ..whitening import transforms

LEAST_CHANCE = 0.05
"""No row's chance of either arm is taken to be lower, so that a few rows cannot swamp the rest."""
ROWS_PER_MODIFIER = 20
"""The average effect allows for one product of the treatment with a feature in so many rows."""
LEAST_OVERLAP = 0.02
"""If the columns leave less than this of the treatment's variance, the arms cannot be compared."""


def _predictors(design: Design, columns: Positions, cache: Cache) -> list[int]:
    tests = Tests(design, columns, cache)
    return Search(tests, tests.rule(LEVEL), columns, most=MOST).confirmed()


def _fit(on: Fits, values: Array, variables: Sequence[int], likelihood: Counts | None = None) -> AdditiveFit:
    """Fit the variables and the covariates to some values, as if the rows were independent."""
    (transform,) = transforms(Rows(on.rows.n, weights=on.rows.weights), on.covariates[1])
    response = Response(standardised(values[None]), np.zeros(1, bool), None, likelihood)
    return grown(AdditiveFit.of(response, transform, on.covariates[0] | on.terms(variables)))


def _by_row(residuals: Residuals, mapped: Array) -> Array:
    weights = residuals.span.transform.weights
    return mapped if weights is None else mapped / np.sqrt(weights)


def _average(on: Fits, outcome: AdditiveFit, left: Residuals, arm_left: Array, inverse: Array) -> Array:
    """Return the mean effect over all rows, its standard error and its degrees of freedom.

    The outcome's model gains the treatment, and its product with each feature. The estimate is that model's
    mean effect, plus its residuals weighted by the `inverse` probabilities. Both are linear in the outcome.
    """
    n, span = on.rows.n, left.span
    shares = np.full(n, 1 / n) if on.weights is None else on.weights / on.weights.sum()
    roots = np.ones(n) if span.transform.weights is None else np.sqrt(span.transform.weights)
    lines = [own.start[:2] for own in outcome.variables.values()]
    modifiers = np.vstack([np.ones(n), *lines, *(own.partners for own in outcome.variables.values())])
    modifiers = modifiers[: max(1, int(span.residual_df / ROWS_PER_MODIFIER))]
    products = span.outside(span.transform((modifiers * arm_left).astype(np.float32))).astype(np.float64)
    weighing = span.outside((shares * inverse / roots)[None].astype(np.float32))[0]
    solution = np.linalg.pinv(products @ products.T, 1e-6, hermitian=True) @ products
    influence = weighing + (modifiers @ shares - products @ weighing) @ solution
    slopes = solution @ left.mapped[0]
    effects, surprise = slopes @ modifiers, left.mapped[0] - slopes @ products
    residual_df = max(span.residual_df - len(products), 1)
    # The rows are a sample too, so the spread of their own effects adds to the error.
    terms = influence * surprise * (n / residual_df) ** 0.5 + shares * (effects - shares @ effects)
    carried = np.square(influence)
    if on.by_cluster is not None:
        terms, carried = on.by_cluster @ terms, on.by_cluster @ carried
    effective = max(carried.sum() ** 2 / (carried @ carried) - 1, 1)  # Satterthwaite's degrees of freedom.
    variance = terms @ terms * (1 if on.by_cluster is None else 1 + 1 / effective)
    return np.array([influence @ left.mapped[0], variance**0.5, min(effective, residual_df)])


def _scores(design: Design, columns: Positions, cache: Cache) -> Design:
    target, arms, treated = design.target, design.target.treatment, design.target.treated
    assert arms is not None
    assert treated is not None
    outcome = design.with_target(replace(target, treatment=None))
    assigned_by = _predictors(design.with_target(Target(arms, ("classification",))), columns, cache)
    variables = sorted({*assigned_by, *_predictors(outcome, columns, cache)})
    on = Tests(outcome, columns, cache).full
    y, arm, unit = on.target.values[0], 1.0 * treated[on.sample.positions], str(target.columns.label(0))
    if target.classes[0]:
        y, unit = 1.0 * (y == y.max()), target.probability(0, y.max())
    scale = float(np.abs(y - np.median(y)).max()) or 1.0  # It keeps the squares in range.
    y = (y - np.median(y)) / scale
    assignment = _fit(on, arm, variables if assigned_by else [], Counts.of(arm, on.rows.weights))
    unassigned = Residuals(assignment.span, assignment.target)
    arm_left = _by_row(unassigned, unassigned.mapped[0]) * arm.std()
    if arm_left.var() <= LEAST_OVERLAP * arm.var():
        causes = listing(design.names(assigned_by)) if assigned_by else "the covariates and the design"
        raise ValueError(
            f"Who got the treatment {arms.label(0)!r} is determined by {causes}, so no rows like each other "
            "got different arms. Exclude any column that only restates the treatment."
        )
    chances = np.clip(arm - arm_left, min(LEAST_CHANCE, arm.mean()), max(1 - LEAST_CHANCE, arm.mean()))
    inverse, fit, scale = arm_left / (chances * (1 - chances)), _fit(on, y, variables), scale * y.std()
    left = linked(fit)
    change, error, residual_df = _average(on, fit, left, arm_left, inverse).tolist()
    margin, p = stdtrit(residual_df, 0.975) * error, 2 * stdtr(residual_df, -abs(change) / max(error, 1e-300))
    ends = (float(scale * (change + side * margin)) for side in (0, -1, 1))
    average = TreatmentEffect._make([arms.shown(0, 0), arms.shown(0, 1), *ends, unit, float(p)])
    # The scores' model of the outcome has one effect for all, so that no modifier is fitted before its test.
    # Rows outside a tall table's sample say nothing: they get that effect.
    y_left = _by_row(left, left.mapped[0])
    common = np.average(arm_left * y_left, weights=on.weights) / np.average(arm_left**2, weights=on.weights)
    scores, precision = np.full(design.n, common), np.full(design.n, np.mean(chances * (1 - chances)))
    precision[on.sample.positions] = chances * (1 - chances)
    scores[on.sample.positions] += (y_left - common * arm_left) * inverse
    label = index_of([f"effect of {arms.label(0)} on {target.columns.label(0)}"])
    scored = Target(Columns(owned(scale * scores[:, None]), label), ("regression",), family="gaussian")
    is_uneven = assigned_by or design.covariates
    return design.with_target(
        replace(
            scored,
            average_effect=average,
            assigned_by=tuple(assigned_by),
            adjusted_for=tuple(variables),
            precision=precision if is_uneven else None,
        )
    )


def as_asked(design: Design, columns: Positions, cache: Cache) -> Design:
    """Return the design whose target is the treatment's effect, or this one if it has no treatment."""
    if design.target.treatment is None:
        return design
    key = (design.identity, design.rows, "treatment", digest(columns))
    return cache.get(key, lambda: _scores(design, columns, cache))
