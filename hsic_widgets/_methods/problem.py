"""One table under one set of solve options: which columns compete, and their quadratic."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._design.design import Design
from .._evidence.audit import Auditor
from .._evidence.chance import survivors, thresholds
from .._gram.cache import Cache, digest
from .._gram.objective import Hsic
from .._options import SolveOptions
from .._solver.quadratic import Quadratic, best_weights
from .._table.labels import listing, locate_all
from .._types import Array


def feature_columns(table: Design, labels: Any, argument: str) -> Array:
    """Locate labels that must name feature columns."""
    columns = locate_all(table.data.labels, labels, argument)
    if len(columns) and len(taken := columns[~np.isin(columns, table.features)]):
        raise ValueError(
            f"{argument}: {listing(table.names(taken))} is the target or a covariate. Leave it out."
        )
    return columns


class Refit(NamedTuple):
    """The quadratic among some columns, and its exact non-negative solution."""

    q: Array
    c: Array
    weights: Array
    gain: float


class Problem:
    """`scored` are the columns whose relevance is known, and `columns` those of them not excluded."""

    def __init__(self, table: Design, options: SolveOptions, cache: Cache, device: Any) -> None:
        self.table, self.options, self.cache, self.device = table, options, cache, device
        self.kept = np.sort(feature_columns(table, options.keep, "keep"))
        self.excluded = np.sort(locate_all(table.data.labels, options.exclude, "exclude"))
        self.scored = np.union1d(table.usable, self.kept) if len(self.kept) else table.usable
        self.columns = self.scored
        if len(self.excluded):
            if len(both := np.intersect1d(self.kept, self.excluded)):
                raise ValueError(
                    f"{listing(table.names(both))} is in both keep and exclude. Remove it from one."
                )
            self.columns = self.scored[~np.isin(self.scored, self.excluded)]
        if not len(self.columns):
            reasons = [f"{table.data.label(column)!r} {why}." for column, why in table.aside.items()][:3]
            reasons += ["The rest are in exclude."] if len(self.scored) else table.notes
            raise ValueError(" ".join(["No feature is left to choose from.", *reasons]))
        self.hsic = Hsic(table, options, cache, device)

    @cached_property
    def relevance(self) -> Array:
        """Each input column's relevance, and zero for one that was not scored."""
        relevance = np.zeros(len(self.table.data))
        relevance[self.scored] = self.hsic.relevance(self.scored)
        return relevance

    @cached_property
    def quadratic(self) -> Quadratic:
        return Quadratic(self.columns, self.relevance[self.columns], self.hsic.redundancy, self.kept)

    @cached_property
    def auditor(self) -> Auditor:
        return Auditor(self.table, self.columns, self.cache)

    def memory(self, objective: Hashable) -> Callable[[Hashable, Callable[[], Any]], Any]:
        """Return a function that caches the steps of a search on this objective, among these columns."""
        key = (objective, digest(self.columns), self.kept.tobytes())
        return lambda step, compute: self.cache.get((key, step), compute)

    def refit(self, columns: Array) -> Refit:
        q, c = self.hsic.among(columns), self.relevance[columns, None]
        return Refit(q, c, *best_weights(q, c, signed=False))

    def needed(self, columns: Array) -> Array:
        """Return the root of the gain that each column needs to beat chance."""
        return thresholds(self.hsic, columns, len(self.table.usable) or 1)

    def confirmed(self, columns: Array, refit: Refit) -> Array:
        return survivors(refit.q, refit.weights, self.needed(columns))

    def coefficients(self, columns: Array, unit_weights: Array) -> Array:
        """Turn weights on unit-norm Gram matrices into weights on the centred ones."""
        return unit_weights[:, 0] * self.hsic.target_sizes[1] / self.hsic.norms(columns)
