"""The target: numbers, classes or a censored time, as the centred factor that every consumer reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..._core.digests import digest_of
from ..._core.kernels import MAX_RANK, Kernel, factorise
from ..._core.types import Array
from ..._results.numbers import TreatmentEffect, probability_of
from ..codes.ranked import standardise
from ..table.columns import Columns
from ..table.sources import ALL, owned
from .adjustment import mid_shares
from .survival import RiskSets
from .tasks import NUMBERS, are_counts


@dataclass(frozen=True, eq=False)
class Target:
    """`tasks` has one for each of `columns`. For survival the one column is the time, beside its `event`.

    `entry` says when each row came under observation, on the clock of that time. `treatment` is 0 or 1, and
    its reading names those two levels. A target that scores a treatment's effect has its `average_effect`,
    and the columns that the treatment was `assigned_by` and that its effect is `adjusted_for`.
    """

    columns: Columns
    tasks: tuple[str, ...]
    event: Columns | None = None
    entry: Columns | None = None
    treatment: Columns | None = None
    average_effect: TreatmentEffect | None = None
    assigned_by: tuple[int, ...] = ()
    adjusted_for: tuple[int, ...] = ()
    precision: Array | None = None
    """Each score's weight in the model. A row that was nearly sure of its arm says little."""
    family: str = "auto"
    """As the user stated it. `families` has the one that each column takes."""
    exposure: Columns | None = None

    @property
    def is_score(self) -> bool:
        """Whether kernels see a residual, of which only the mean is of interest."""
        return not (self.event is None and self.average_effect is None and self.exposure is None)

    @property
    def labels(self) -> pd.Index:
        return self.columns.labels

    @property
    def task(self) -> str:
        return self.tasks[0] if len(set(self.tasks)) == 1 else "mixed"

    @property
    def classes(self) -> tuple[bool, ...]:
        return tuple(task == "classification" for task in self.tasks)

    @cached_property
    def families(self) -> tuple[str, ...]:
        """Each column's model: "gaussian", "poisson", "logistic", "multinomial" or "cox"."""
        return tuple(map(self._family, range(len(self.tasks))))

    def probability(self, column: int, level: float) -> str:
        """Return the words for the probability of one class."""
        is_binary = self.families[column] == "logistic"
        return probability_of(self.columns.shown(column, level), self.columns.label(column), is_binary)

    def _family(self, column: int) -> str:
        if self.event is not None:
            return "cox"
        if self.classes[column]:
            return "logistic" if len(np.unique(self.values[column])) <= 2 else "multinomial"
        if self.family != "auto":
            return self.family
        is_number = self.columns.reading(column).kind in NUMBERS
        return "poisson" if self.exposure or (is_number and are_counts(self.values[column])) else "gaussian"

    @cached_property
    def _as_given(self) -> Array:
        return self.columns.source.read(ALL, ALL).T.astype(np.float64)

    @cached_property
    def missing(self) -> Array | None:
        """Where each column is missing, if any is. A row is kept while it has one of several."""
        gaps = ~np.isfinite(self._as_given)
        return gaps if gaps.any() else None

    @cached_property
    def values(self) -> Array:
        """Each column's numbers as a row, in this process. The median stands in for a missing value."""
        if self.missing is None:
            return self._as_given
        known = np.sort(np.where(self.missing, np.nan, self._as_given), axis=1)
        middles = np.take_along_axis(known, np.count_nonzero(~self.missing, axis=1)[:, None] // 2, 1)
        return np.where(self.missing, np.nan_to_num(middles), self._as_given)

    @cached_property
    def events(self) -> Array | None:
        """Whether each row's event was seen, for survival."""
        return None if self.event is None else self.event.source.read(ALL, ALL)[:, 0] > 0

    @cached_property
    def entries(self) -> Array | None:
        return None if self.entry is None else self.entry.source.read(ALL, ALL)[:, 0]

    @cached_property
    def exposures(self) -> Array | None:
        return None if self.exposure is None else self.exposure.source.read(ALL, ALL)[:, 0]

    @cached_property
    def treated(self) -> Array | None:
        """Whether each row has the treatment's second level."""
        return None if self.treatment is None else self.treatment.source.read(ALL, ALL)[:, 0] > 0

    @cached_property
    def key(self) -> bytes:
        parts = self._as_given, self.events, self.entries, self.treated, self.exposures
        return digest_of(repr((self.tasks, self.is_score, self.family)), *parts)

    def take(self, rows: Array) -> "Target":
        """Return the target of these rows, in this process. A Dask table's rows must be increasing."""
        names = ("columns", "event", "entry", "treatment", "exposure")
        taken: dict[str, Any] = {name: one.take(rows) for name in names if (one := getattr(self, name))}
        return replace(self, **taken, precision=None if self.precision is None else self.precision[rows])

    def risk_sets(self, weights: Array | None) -> RiskSets:
        assert self.events is not None
        return RiskSets(self.values[0], self.events, weights, self.entries)

    def score(self, weights: Array | None) -> Array:
        """Return a treatment's score, a time's martingale residual, or the Pearson residual of counts."""
        if self.average_effect is not None:
            return standardise(self.values)[0]
        if self.exposures is None:
            return self.risk_sets(weights).residual()
        counts = self.values[0]
        rate = np.average(counts, weights=weights) / np.average(self.exposures, weights=weights)
        residual = (counts - rate * self.exposures) / np.sqrt(np.maximum(rate * self.exposures, 1e-300))
        return residual - np.average(residual, weights=weights)

    def for_kernels(self, weights: Array | None) -> Columns:
        """Return the columns that a kernel sees: for a censored time or an exposure, a residual.

        That takes a linear kernel. Any other sees the residual's spread, which censoring or the exposure
        alone can change.
        """
        if self.average_effect is not None:
            centred = standardise(self.values) * (1 if self.precision is None else self.precision)
            return Columns(owned(centred.T), self.labels)
        if not self.is_score:
            is_whole = (
                len(self.tasks) == 1 or self.missing is None
            )  # A single target may stay on its cluster.
            return self.columns if is_whole else replace(self.columns, source=owned(self.values.T))
        return Columns(owned(self.score(weights)[:, None]), self.labels)

    def classes_of(self, column: int, weights: Array | None, most: int) -> Array:
        """Return the values of a column's `most` largest classes, in increasing order."""
        values, codes = np.unique(self.values[column], return_inverse=True)
        return values[np.sort(np.argsort(-np.bincount(codes, weights), kind="stable")[:most])]

    def factors(
        self,
        kernel: Kernel,
        scale: str | None,
        weights: Array | None = None,
        classes: tuple[bool, ...] | None = None,
        most: int = MAX_RANK,
    ) -> list[Array]:
        """Return, for each column, at most `most` centred functions whose products make its Gram matrix.

        `classes` marks the columns to read as classes, if not those of `tasks`. A class's function is its
        indicator over the root of its size; beyond `most`, the smallest classes have none.
        """
        if self.event or self.exposure:
            return [self.score(weights)[None]]
        factors, scale = [], "standard" if self.is_score else scale
        for column, (values, as_classes) in enumerate(zip(self.values, classes or self.classes, strict=True)):
            seen = (
                slice(None) if self.missing is None or self.missing[column].all() else ~self.missing[column]
            )
            own = None if weights is None else weights[seen]
            each = np.ones(len(values[seen])) if own is None else own
            if as_classes:
                members = values[seen] == self.classes_of(column, weights, most)[:, None]
                sizes = (members @ each)[:, None]
                factor = (members - sizes / each.sum()) / np.sqrt(sizes)
            else:
                factor = factorise(kernel, _scaled(values[seen], scale, own)[None], each[None], most)[0][0].T
            factors.append(np.zeros((len(factor), len(values)), factor.dtype))
            factors[-1][:, seen] = factor
        return factors


def _scaled(values: Array, scale: str | None, weights: Array | None) -> Array:
    if scale == "rank":
        return ndtri(mid_shares(values, weights))
    if scale is None:
        return values
    scores = standardise(values[None])[0]
    scores -= np.average(scores, weights=weights)
    return scores / (np.average(scores**2, weights=weights) ** 0.5 or 1)
