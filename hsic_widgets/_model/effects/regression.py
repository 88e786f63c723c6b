"""The ordinary regression of a paper's table: a line for each number, and a coefficient for each level."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from ..._core.types import Array, Functions, Positions
from ..hazards import proportionality
from .families import Cox, Gaussian
from .fitting import Fit
from .separation import bound, is_complete
from .study import Outcome, Study
from .terms import Term, Variable

CHECK_LEVEL = 0.01
"""A note doubts a straight line, or a constant hazard ratio, at this level over all the features."""
EXACT = 1e-12
"""Residuals of this variance, for a target within 1 of its mean, are only rounding."""
VAST = 20
"""A log ratio with this standard error, for a level or a standard deviation, is on its way to infinity."""


class Line(NamedTuple):
    """A row of the table, on the link's scale. `place` is that of its level, or None for a number."""

    variable: int
    place: int | None
    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    p: float = np.nan


def _is_independent(functions: Functions, strata: Positions) -> Array:
    """Say of each function whether it varies within the strata, beyond what the earlier ones do."""
    sizes, left = np.bincount(strata).clip(1), np.zeros(len(functions))
    within = [one - (np.bincount(strata, one) / sizes)[strata] for one in functions]
    diagonal = np.diagonal(np.linalg.qr(np.reshape(within, functions.shape).T, mode="r"))
    left[: len(diagonal)] = np.abs(diagonal)
    return left > 1e-7 * np.linalg.norm(functions, axis=1)


class Regression:
    """The fit of some variables. Those among the `references` have levels, and the rest are lines."""

    def __init__(
        self, study: Study, outcome: Outcome, variables: Sequence[Variable], references: dict[int, int]
    ) -> None:
        self._study, self._outcome, self._variables, self._references = study, outcome, variables, references
        lines, functions = list[Line](), list[Array]()
        for k, one in enumerate(variables):
            places = (
                [at for at in range(len(one.values)) if at != references[k]] if k in references else [None]
            )
            lines += [Line(k, place) for place in places]
            functions += [self._function(one, place) for place in places]
        # As in R, a column that the earlier ones determine is left out. The strata come first.
        stacked = np.reshape(functions, (-1, study.rows.n))
        strata = [np.zeros(study.rows.n, np.intp), *study.strata.values()]
        kept = np.all([_is_independent(stacked, codes) for codes in strata], axis=0)
        if np.count_nonzero(kept) + 1 >= study.rows.n:
            raise ValueError(
                f"A regression table of these features needs {len(functions) + 1:,} coefficients, but only "
                f"{study.rows.n:,} rows have values for them all. Give fewer features."
            )
        self._fitted = [line for line, is_kept in zip(lines, kept, strict=True) if is_kept]
        self._aliased = [line for line, is_kept in zip(lines, kept, strict=True) if not is_kept]
        # Groups need only a sandwich. A series, or a covariate of very many levels, needs whitening too.
        self._dependence = study.dependence(outcome.family)
        if study.rows.times is None and not study.strata:
            self._dependence = self._dependence._replace(transforms=())
        terms = [Term(stacked[kept], len(self._fitted), (0,)), *study.background]
        rough = Fit(outcome.family, terms, self._dependence, ridge=0)
        self._fit = Fit(outcome.family, terms, self._dependence, rough.start, ridge=0)  # To all its digits.

    @staticmethod
    def _function(variable: Variable, place: int | None) -> Array:
        if place is not None:
            return 1.0 * (variable.codes == place)
        values = variable.values / (np.abs(variable.values).max() or 1)
        values = values - variable.masses @ values
        return values[variable.codes] / (np.sqrt(variable.masses @ values**2) or 1)

    def covariance(self) -> tuple[Array, Array | float, str]:
        """Return the coefficients' covariance, their degrees of freedom, and the name of the method."""
        fit, family, by_cluster = self._fit, self._fit.family, self._dependence.by_cluster
        (count, n), is_linear = fit.functions.shape, type(family) is Gaussian
        if self._dependence.transforms or self._study.background:
            return fit.covariance, fit.df(slice(count), np.eye(count)), "design"
        if not fit.is_robust:
            return fit.inverse, np.inf, "model"
        scores = fit.inverse @ family.scores(fit.functions, fit.predictor) / fit.dispersion
        pooled: Array | float = 0
        if not isinstance(family, Cox):
            scaled = fit.functions * np.sqrt(family.working(fit.predictor)[1] / fit.dispersion)
            leverages = np.einsum("ki,ki->i", scaled, influence := fit.inverse @ scaled)
            # A level of one row has no residual, so it takes the variance of the other rows.
            alone = leverages > 0.999
            pooled = influence[:, alone] @ influence[:, alone].T
            if is_linear and by_cluster is None:
                scores /= np.where(alone, np.inf, 1 - leverages)
        if by_cluster is None:
            return (
                scores @ scores.T + pooled,
                n - count if is_linear else np.inf,
                "HC3" if is_linear else "HC0",
            )
        sums, clusters = by_cluster @ scores.T, by_cluster.shape[0]
        factor = 1 if isinstance(family, Cox) else clusters / max(clusters - 1, 1) * (n - 1) / (n - count)
        return sums.T @ sums * factor + pooled, max(clusters - 1, 1), "cluster"

    def lines(self, covariance: Array, df: Array | float) -> list[Line]:
        """Return the table's rows, the references among them, in no particular order."""
        fit, is_linear = self._fit, type(self._fit.family) is Gaussian
        errors, df = (
            np.sqrt(covariance.diagonal().clip(1e-30)),
            np.broadcast_to(df, len(covariance)),
        )
        unknown = (fit.used < 0.5) | (not is_linear and fit.inverse.diagonal() > VAST**2) | is_complete(fit)
        lines = [*(Line(k, place, 0.0) for k, place in self._references.items()), *self._aliased]
        for at, line in enumerate(self._fitted, 1):
            variable, value = self._variables[line.variable], float(fit.coefficients[at])
            numbers = value + stdtrit(df[at], 0.975) * errors[at] * np.array([0, -1, 1])
            numbers *= self._outcome.scale if is_linear else 1
            if line.place is None:  # From its standard deviations to its own units.
                numbers *= np.ptp(fit.functions[at]) / np.ptp(variable.values)
            else:
                rows = variable.codes == np.c_[[self._references[line.variable], line.place]]
                if not is_complete(fit) and (
                    limits := bound(fit, rows, value, 0.05, self._dependence.by_cluster)
                ):
                    lines.append(
                        Line(line.variable, line.place, *limits) if min(map(abs, limits)) < VAST else line
                    )
                    continue
            p = float(2 * stdtr(df[at], -abs(value) / errors[at]))
            lines.append(
                line if unknown[at] else Line(line.variable, line.place, *numbers.tolist())._replace(p=p)
            )
        return lines

    @property
    def aliased(self) -> set[int]:
        return {line.variable for line in self._aliased}

    def curved(self) -> set[int]:
        """Return the numbers whose splines clearly bend, when added to this model."""
        bent = {
            k: one for k, one in enumerate(self._variables) if k not in self._references and one.count > 2
        }
        if not bent or self._fit.dispersion < EXACT:
            return set()
        # An end that bent by itself would fit its few rows, and hide their variance from the robust test.
        bends = (one.at_rows(one.table[one.fixed : len(one.table) - one.ends]) for one in bent.values())
        fit = Fit(self._fit.family, [*self._fit.terms, *(Term(one, 0) for one in bends)], self._dependence)
        parts = zip(bent, fit.parts[-len(bent) :], strict=True)
        return {k for k, part in parts if fit.wald(part) < CHECK_LEVEL / len(bent)}

    def changing(self) -> set[int]:
        """Return the variables whose hazard ratios clearly change over time."""
        family = self._fit.family
        if not isinstance(family, Cox) or not self._fitted:
            return set()
        p = proportionality(family.sets, family.mean(self._fit.predictor), self._fit.terms[0].functions)
        found = zip(self._fitted, p * len(p), strict=True)
        return {line.variable for line, own in found if own < CHECK_LEVEL}
