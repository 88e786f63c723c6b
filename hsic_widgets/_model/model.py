"""The additive model in one transform: a regression of the target on its variables' terms.

A variable is a feature, named by its column; a series' `TIME`; or a covariate, named by a lower number.
A term is a function of one variable, or a product of two. A fit is updated as terms join and variables
leave.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._core.types import Array, Functions, Positions
from .._data.design.survival import RiskSets
from .basis import Terms
from .hazards import strata
from .likelihoods import Counts, fitted_risks
from .random_effects import with_random_effect
from .residuals import EXHAUSTED, Residuals, WorkingResiduals
from .response import Response
from .span import COLLINEAR, Span, sizes_of, unit
from .whitening import Transform

NOBODY, TIME = -1, -2


class TermSet(NamedTuple):
    """Terms, and the two variables (or the same one twice) that each is a function of."""

    functions: Functions
    owners: Positions

    @classmethod
    def of(cls, functions: Functions, owner: int | Positions = NOBODY) -> "TermSet":
        return cls(functions, np.full((len(functions), 2), owner))

    @classmethod
    def joined(cls, sets: Iterable["TermSet"]) -> "TermSet":
        first, *rest = sets
        filled = [one for one in (first, *rest) if len(one.owners)] or [first]
        return filled[0] if len(filled) == 1 else cls(*map(np.concatenate, zip(*filled, strict=True)))

    def take(self, which: Array) -> "TermSet":
        return TermSet(*(part[which] for part in self))


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    """`span` is that of the `terms` whose owners are all still `variables`."""

    response: Response
    variables: Mapping[int, Terms]
    terms: tuple[TermSet, ...]
    span: Span
    earlier_risks: Array | None = None
    """Where a likelihood's fit starts: the risks of the fit that this one was updated from."""

    @classmethod
    def of(cls, response: Response, transform: Transform, variables: Mapping[int, Terms]) -> "AdditiveFit":
        """Fit the variables' starting terms, and again for each dependence among the rows."""
        start = _starting(transform, variables, response.functions.shape[1])
        fit = cls(response, variables, (start,), Span.of(transform, start.functions))
        if transform.places is not None:
            fit = fit.under(transform.prewhitened(fit.linearised.mapped))
        while fit.transform.kernels:
            fit = fit.under(with_random_effect(fit.span, fit.linearised.main))
        return fit

    def under(self, transform: Transform) -> "AdditiveFit":
        """Return the fit of the same terms in another transform."""
        if transform is self.transform:
            return self
        span = Span.of(transform, TermSet.joined(self.terms).functions)
        return replace(self, span=span, earlier_risks=self.risks)

    @property
    def transform(self) -> Transform:
        return self.span.transform

    @property
    def nbytes(self) -> int:
        return self.span.nbytes + sum(terms.functions.nbytes for terms in self.terms)

    def plus(self, terms: TermSet) -> "AdditiveFit":
        return replace(
            self, terms=(*self.terms, terms), span=self.span.plus(terms.functions), earlier_risks=self.risks
        )

    @cached_property
    def _coordinates(self) -> tuple[Array, Array, Positions]:
        """Each term's coordinates on the axes at norm 1, its dual's, and its owners."""
        functions, owners = TermSet.joined(self.terms)
        mapped = self.transform(functions)
        scales = np.sqrt(np.maximum(sizes_of(functions, mapped), 1e-30))[:, None]
        own = (self.span.axes.times(mapped) / scales).astype(np.float64)
        return own, np.linalg.solve(own.T @ own + 1e-9 * np.eye(own.shape[1]), own.T).T, owners

    @cached_property
    def _directions(self) -> dict[frozenset[int], Array]:
        return {}

    def directions_of(self, variables: Iterable[int]) -> Array:
        """Return coordinates of the orthonormal directions that only these variables' terms span."""
        if (key := frozenset(variables)) not in self._directions:
            self._directions[key] = self._own_directions(key)
        return self._directions[key]

    def _own_directions(self, variables: frozenset[int]) -> Array:
        own, duals, owners = self._coordinates
        theirs = (owners[:, :, None] == list(variables)).any(axis=(1, 2))
        duals = unit(duals[theirs])
        sizes, mixes = np.linalg.eigh(duals @ duals.T)
        directions = (mixes[:, sizes > 1e-9] / np.sqrt(sizes[sizes > 1e-9])).T @ duals
        shared = own[~theirs] @ directions.T
        if np.vdot(shared, shared) >= COLLINEAR:  # A level that two categories have in common must stay.
            overlaps, mixes = np.linalg.eigh(shared.T @ shared)
            directions = mixes[:, overlaps < COLLINEAR].T @ directions
        return directions.astype(np.float32)

    def drop_scores(self, variables: Sequence[int], gone: Sequence[int] = ()) -> Array:
        """Return Wald's statistic of each variable, given the others less those `gone`, as a z-score."""
        residuals = self.linearised
        noise = np.vecdot(residuals.mapped, residuals.mapped) + EXHAUSTED * residuals.total + 1e-30
        loadings = residuals.loadings * np.sqrt(max(self.span.residual_df, 1) / noise)[:, None]
        removed, scores = self.directions_of(gone), []
        for variable in variables:
            own = self.directions_of([*gone, variable])
            residual_df = max(1, (len(own) - len(removed)) * len(loadings))
            added = np.square(loadings @ own.T).sum() - np.square(loadings @ removed.T).sum()
            scores.append((added - residual_df) / residual_df**0.5)
        return np.array(scores)

    def without(self, variables: Iterable[int]) -> "AdditiveFit":
        """Remove some variables from a fit that has had none removed."""
        if not (gone := set(variables)):
            return self
        staying = {variable: terms for variable, terms in self.variables.items() if variable not in gone}
        return replace(
            self, variables=staying, span=self.span.minus(self.directions_of(gone)), earlier_risks=self.risks
        )

    @property
    def _staying(self) -> Functions:
        variables = list(self.variables)
        return np.vstack([one.functions[np.isin(one.owners, variables).all(axis=1)] for one in self.terms])

    @cached_property
    def risks(self) -> Array | None:
        """Each row's odds, rate or hazard, relative to the average, if the target has a likelihood."""
        likelihood = self.response.likelihood
        return None if likelihood is None else fitted_risks(likelihood, self._staying, self.earlier_risks)

    @cached_property
    def risk_sets(self) -> RiskSets | None:
        """Who is compared with whom. A variable whose hazards are not proportional parts them into strata."""
        if not isinstance(sets := self.response.likelihood, RiskSets) or self.risks is None:
            return None
        partners = [one for own in self.variables.values() for one in own.partners]
        return sets.within(strata(sets, self.risks, np.array(partners))) if partners else sets

    @cached_property
    def target(self) -> Functions:
        """What is regressed: the target's functions or, with a likelihood, the events less those expected.

        A missing value is filled by the fit to the other rows, which leaves it no residual.
        """
        if (likelihood := self.risk_sets or self.response.likelihood) and self.risks is not None:
            residual = likelihood.residual(self.risks) / (likelihood.residual(self.risks**0).std() or 1)
            if isinstance(likelihood, Counts):
                residual /= likelihood.overdispersion(self.risks)
            return residual[None].astype(np.float32)
        if self.response.missing is None:
            return self.response.functions
        filled, staying = self.response.functions.copy(), self._staying
        terms = np.vstack([np.ones(staying.shape[1]), staying])
        gram = terms @ terms.T + np.eye(len(terms))
        for function, missing in zip(filled, self.response.missing, strict=True):
            absent = terms[:, missing]
            function[missing] = (
                np.linalg.solve(gram - absent @ absent.T, terms @ (function * ~missing)) @ absent
            )
        return filled

    @cached_property
    def deviance(self) -> float:
        """Minus twice the log likelihood, less a constant. Without a likelihood it is a normal one."""
        if self.response.likelihood is not None and self.risks is not None:
            return -2 * self.response.likelihood.log_likelihood(self.risks)
        residuals = self.residuals
        size = self.transform.residual_df * self.transform.kish
        if self.span.residual_df < 3:
            return 0.0
        scaled = residuals.mapped[residuals.total > 0].astype(np.float64) / self.span.residual_df**0.5
        log_det = np.linalg.slogdet(scaled @ scaled.T + EXHAUSTED * np.eye(len(scaled)))[1]
        return float(size * log_det + len(residuals.main) * self.transform.log_det)

    @cached_property
    def linearised(self) -> Residuals:
        """A linear regression on the span whose loadings stand for the variables' effects.

        It orders the variables, compares correlates and fits the dependence between rows. No p-value comes
        from it. A class is regressed as it is, since the steps of a logistic fit run away under separation.
        """
        if (likelihood := self.response.likelihood) is None:
            return Residuals(self.span, self.target)
        if (isinstance(likelihood, Counts) and likelihood.is_binary) or (risks := self.risks) is None:
            return Residuals(self.span, self.response.functions)
        if isinstance(likelihood, Counts):
            roots = np.sqrt(likelihood.variance(risks))
            working = likelihood.residual(risks) / roots / roots.mean()
        else:
            residual = (self.risk_sets or likelihood).residual(risks)
            working = residual / (residual.var() or 1)
        working += np.log(risks)
        return Residuals(self.span, (working / (working.std() or 1))[None].astype(np.float32))

    @cached_property
    def residuals(self) -> Residuals:
        """What features are tested against.

        Independent rows of equal weight get the logistic or Poisson score test itself. Under any other
        design the score is the same, and its variance comes from the design's own sandwich.
        """
        counts = self.response.likelihood
        if counts is None or not len(self.linearised.main):
            return self.linearised
        # With nothing given, all rows have the same odds, and the plain regression is the logistic test.
        if (
            isinstance(counts, Counts)
            and self.transform.is_identity
            and (self.variables or not counts.is_binary)
        ):
            assert self.risks is not None
            constant = self.terms[0].functions[0]
            return WorkingResiduals(counts, self.risks, np.vstack([constant, self._staying]))
        return Residuals(self.span, self.target)


def _starting(transform: Transform, variables: Mapping[int, Terms], n: int) -> TermSet:
    """Return the constant and the variables' first terms.

    A few means cannot afford them all. They get those that vary mostly between the means, and the rest
    become candidate terms.
    """
    sets = (TermSet.of(own.start, variable) for variable, own in variables.items())
    terms = TermSet.joined([TermSet.of(np.ones((1, n), np.float32)), *sets])
    if not transform.compares_means or len(terms.owners) <= transform.residual_df / 4:
        return terms
    return terms.take(np.square(transform(terms.functions)).mean(axis=1) > 0.5)
