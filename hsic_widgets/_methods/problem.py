"""One design under one set of solve options: which columns compete, their quadratic and their tests."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._design.design import Design
from .._gram.cache import Cache, digest
from .._gram.gram import Device
from .._gram.objective import Hsic
from .._inference.search import Search
from .._inference.tests import Tests
from .._inference.treatment import as_asked
from .._options import SolveOptions
from .._solver.quadratic import Quadratic, best_weights
from .._table.labels import listing, locate_all
from .._types import Array


def feature_columns(design: Design, labels: Any, argument: str) -> Array:
    """Locate labels that must name feature columns."""
    columns = locate_all(design.data.labels, labels, argument)
    if taken := [column for column in columns.tolist() if column in design.roles]:
        role = design.roles[taken[0]]
        role = "the target or a covariate" if role in ("target", "covariates") else f"given as {role}"
        raise ValueError(f"{argument}: {listing(design.names(taken))} is {role}. Leave it out.")
    return columns


class Refit(NamedTuple):
    """The quadratic among some columns, and its exact non-negative solution."""

    q: Array
    c: Array
    weights: Array
    gain: float


class Problem:
    """`scored` are the columns whose relevance is known, and `columns` those of them not excluded.

    With a treatment, `design` has its effect as the target, and `stated` is the design that the user gave.
    """

    def __init__(self, design: Design, options: SolveOptions, cache: Cache, device: Device) -> None:
        self.design, self.options, self.cache, self.device = design, options, cache, device
        self.kept = np.sort(feature_columns(design, options.keep, "keep"))
        self.excluded = np.sort(locate_all(design.data.labels, options.exclude, "exclude"))
        self.scored = np.union1d(design.usable, self.kept) if len(self.kept) else design.usable
        self.columns = self.scored
        if len(self.excluded):
            if len(both := np.intersect1d(self.kept, self.excluded)):
                raise ValueError(
                    f"{listing(design.names(both))} is in both keep and exclude. Remove it from one."
                )
            self.columns = self.scored[~np.isin(self.scored, self.excluded)]
        if not len(self.columns):
            reasons = [f"{design.data.label(column)!r} {why}." for column, why in design.aside.items()][:3]
            reasons += ["The rest are in exclude."] if len(self.scored) else design.notes
            raise ValueError(" ".join(["No feature is left to choose from.", *reasons]))
        self.stated, self.design = design, as_asked(design, self.columns, cache)
        self.tests = Tests(self.design, self.columns, cache)
        self.rule = self.tests.rule(options.level, options.fdr)

    def search(self, pool: Array, most: float = np.inf) -> Search:
        """Return the model's search among some columns, which starts with the kept ones."""
        return Search(self.tests, self.rule, np.sort(pool), tuple(self.kept.tolist()), most)

    @cached_property
    def hsic(self) -> Hsic:
        return Hsic(self.design, self.options, self.cache, self.device)

    @cached_property
    def relevance(self) -> Array:
        """Each input column's relevance, and zero for one that was not scored."""
        relevance = np.zeros(len(self.design.data))
        relevance[self.scored] = self.hsic.relevance(self.scored)
        return relevance

    @cached_property
    def quadratic(self) -> Quadratic:
        return Quadratic(self.columns, self.relevance[self.columns], self.hsic.redundancy, self.kept)

    def memory(self, objective: Hashable) -> Callable[[Hashable, Callable[[], Any]], Any]:
        """Return a function that caches the steps of a search on this objective, among these columns."""
        key = (objective, digest(self.columns), self.kept.tobytes())
        return lambda step, compute: self.cache.get((key, step), compute)

    def refit(self, columns: Array) -> Refit:
        q, c = self.hsic.among(columns), self.relevance[columns, None]
        return Refit(q, c, *best_weights(q, c, signed=False))

    def coefficients(self, columns: Array, unit_weights: Array) -> Array:
        """Turn weights on unit-norm Gram matrices into weights on the centred ones."""
        return unit_weights[:, 0] * self.hsic.target_sizes[1] / self.hsic.norms(columns)
