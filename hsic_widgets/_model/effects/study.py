"""What a fit needs from one sample of a design: the outcome, the columns, and how the rows are related."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..._core.cache import Cache
from ..._core.types import Array, Positions
from ..._data.design.adjustment import FEW_LEVELS
from ..._data.design.design import Design
from ..._data.design.rows import numbered
from ..._data.table.sources import by_column
from ..fits import Fits
from ..random_effects import place_kernels
from ..whitening import Transform, clusters_of, sums, transforms
from .families import Cox, Family, Gaussian, Logistic, Poisson
from .fitting import Dependence
from .terms import Term, Variable

WILD_SHARE, WILD_GAP, WILD_TAIL = 0.01, 3, 10
"""Wild values are at most this share of the rows. They lie so many times as far out as the next value does,
and that gap is so many times what the length of the tail leads one to expect."""
TAIL_ROWS = 20
MAP_TERMS, BROAD_TERMS = 100, 12
"""A map has so many functions. The broadest have a variance of their own, since its range is not known."""


class Outcome(NamedTuple):
    """A target, or one class of it, in a family. Its values are `centre` plus `scale` times the family's.

    The `wild` rows have been given a weight of 0.
    """

    family: Family
    centre: float = 0.0
    scale: float = 1.0
    wild: Positions = np.empty(0, np.intp)


def wild_rows(y: Array) -> Positions:
    """Return the few rows that lie far beyond the end of a target's tail, however long that is.

    In a Pareto tail the k-th gap between the logarithms of the largest values, times k, is exponential with
    one mean. The gaps further in estimate that mean, as in Hill's estimator.
    """
    distances = np.abs(y - np.median(y))
    most = max(1, int(WILD_SHARE * len(y)))
    order = np.argsort(-distances, kind="stable")[: min(most + TAIL_ROWS + 1, len(y) // 2)]
    gaps = -np.diff(np.log(distances[order][distances[order] > 0]))
    scaled = gaps * np.arange(1, len(gaps) + 1)
    for count in np.flatnonzero(gaps[:most] > np.log(WILD_GAP))[::-1] + 1:
        further = scaled[count : count + TAIL_ROWS]
        if 4 * len(further) >= TAIL_ROWS and scaled[count - 1] > WILD_TAIL * further.mean():
            return np.sort(order[:count])
    return order[:0]


def _singles_out(variable: Variable, rows: Positions) -> bool:
    """Say whether several rows are most of those with some value, which would then explain them."""
    own = np.bincount(variable.codes[rows], minlength=len(variable.values))
    return bool(np.any((own > 1) & (2 * own >= np.bincount(variable.codes))))


class Study:
    """The rows that `on` holds, or those of them that are `kept`. `weights` say what each stands for."""

    def __init__(self, design: Design, on: Fits, cache: Cache, kept: Positions | None = None) -> None:
        self.design, self.on, self._cache = design, on, cache
        self.rows, self.target, self._table = on.rows, on.target, on.sample.covariates
        self._kept = slice(None) if kept is None else kept
        if kept is not None:
            self.rows, self.target = on.rows.take(kept), on.target.take(kept)
            self._table = self._table and self._table.take(kept)
        weights = np.ones(self.rows.n) if on.weights is None else on.weights[self._kept]
        self.weights = weights / weights.mean()

    def values(self, column: int) -> Array:
        """Return a column's numbers. A quantised table gives the held rows' quantile at each rank."""
        design, alone, held = self.design, np.array([column]), self.design.held
        if design.coded.levels[column]:
            return design.coded.categories[column].values(self.on.basis.codes(alone)[0])
        if held is None:
            return design.ranked.raw(alone)[0, self.on.sample.positions]
        known, weights = held.columns(alone)[0], design.rows.weights_of(held.positions)
        seen, (ranks, missing) = np.isfinite(known), self.on.basis.ranks(alone)
        if not seen.any():
            return np.where(missing[0], np.nan, ranks[0])
        weights = None if weights is None or design.rows.weights is not None else weights[seen]
        distinct, places = np.unique(ranks[0], return_inverse=True)
        values = np.quantile(known[seen], distinct + 0.5, method="inverted_cdf", weights=weights)[places]
        return np.where(missing[0], np.nan, values)

    def variable(self, column: int) -> Variable:
        is_category = bool(self.design.coded.levels[column])
        key = self.design.identity, "variable", self.on.rows.n, column
        return self._cache.get(key, lambda: Variable.of(self.values(column), self.weights, is_category))

    @cached_property
    def _covariates(self) -> tuple[dict[int, Array], dict[int, Array]]:
        table, strata = self._table, {}
        found = dict(enumerate(by_column(table.source))) if table else {}
        for place in table.unordered if table else ():
            if (codes := numbered(found[place])).max() >= FEW_LEVELS:
                strata[place] = codes
                del found[place]
        return {place: np.where(np.isfinite(one), one, np.nan) for place, one in found.items()}, strata

    @property
    def strata(self) -> dict[int, Array]:
        """The covariates with so many levels that rows are compared within them."""
        return self._covariates[1]

    @cached_property
    def covariates(self) -> dict[int, Variable]:
        """The other covariates, by their place among all."""
        unordered = self._table.unordered if self._table else []
        return {k: Variable.of(one, self.weights, k in unordered) for k, one in self._covariates[0].items()}

    @cached_property
    def background(self) -> list[Term]:
        """The design's own terms: a series' trend, and random effects of places and of shared structure."""
        rows, terms = self.rows, []
        if rows.times is not None:
            terms.append(Variable.of(1.0 * rows.times, self.weights, False).term())
        if rows.places is not None:
            kernel = place_kernels(rows)[2].astype(np.float64)
            terms.append(
                Term(
                    np.linalg.eigh(kernel @ kernel.T)[1][:, -MAP_TERMS:].T @ kernel,
                    0,
                    ends=min(BROAD_TERMS, len(kernel)),
                )
            )
        if rows.structure:
            terms.append(Term(self.on.shared_kernel[:, self._kept].astype(np.float64), 0))
        return terms

    def group_means(self, variables: Sequence[Variable]) -> list[Term]:
        """Return the groups' means of what varies within groups too. Cox's model cannot be whitened, and
        these keep a difference between groups from passing for an effect within them."""
        if (groups := self.rows.groups) is None or self.target.event is None:
            return []
        functions = [function for one in variables for function in one.at_rows(one.stiff[:2])]
        means = [(np.bincount(groups, one) / np.bincount(groups))[groups] for one in functions]
        return [Term(np.array([one for one in means if one.var() < 0.8]).reshape(-1, len(groups)), 0)]

    def outcome(self, target: int, level: float | None, variables: Sequence[Variable] | None) -> Outcome:
        """Return one target, or one `level` of it against the rest.

        Given the `variables`, wild values that none of them explains are left out.
        """
        whole, name = self.target, self.design.families[target]
        y, weights = (
            whole.values[target],
            self.weights * (1 if whole.missing is None else ~whole.missing[target]),
        )
        if whole.events is not None:
            sets = whole.risk_sets(weights).within(numbered(np.zeros(len(y)), *self.strata.values()))
            return Outcome(Cox(sets, 1.0 * whole.events, weights))
        if level is not None:
            return Outcome(Logistic(1.0 * (y == level), weights))
        wild = np.empty(0, np.intp)
        if whole.exposures is not None:
            y, weights = y / whole.exposures, weights * whole.exposures / whole.exposures.mean()
        elif variables is not None and whole.average_effect is None:
            wild = np.flatnonzero(weights)[wild_rows(y[weights > 0])]
            wild = wild[:0] if len(wild) and any(_singles_out(one, wild) for one in variables) else wild
            weights[wild] = 0
        y = np.where(weights > 0, y, y[weights.argmax()])
        mean = float(y @ (weights / (weights.sum() or 1)))
        if name == "poisson":
            return Outcome(Poisson(y / (mean or 1), weights), 0.0, mean or 1, wild)
        scale = float(np.abs(y - mean).max()) or 1.0
        return Outcome(Gaussian((y - mean) / scale, weights), mean, scale, wild)

    @cached_property
    def transforms(self) -> list[Transform]:
        return transforms(self.rows, list(self.strata.values()))

    @cached_property
    def by_cluster(self) -> csr_array | None:
        """Sums the rows by group, block of time or region."""
        clusters = clusters_of(self.rows)
        return None if clusters is None else sums(clusters)

    def dependence(self, family: Family, only: int | None = None) -> Dependence:
        """Return how a family's rows are whitened: by each transform in which it varies, or by `only` one."""
        used = [] if isinstance(family, Cox) else self.transforms if only is None else [self.transforms[only]]
        used = [one for one in used if one.steps and one(family.y[None]).var() > 1e-9 * family.y.var()]
        return Dependence(used, self.rows.weights, self.by_cluster, self.on.weights is not None)
