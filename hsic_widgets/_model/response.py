"""What the tests see of the target: normal scores, indicators of classes, or a likelihood's residual."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._core.types import Array, Functions, Positions
from .._data.design.adjustment import mid_shares
from .._data.design.target import Target
from .basis import standardised
from .likelihoods import Counts, Likelihood

TESTED_CLASSES = 256
"""More classes than this are pooled into so many sets, since the cost grows with their number squared."""


class Response(NamedTuple):
    """The target's standardised functions, and for each the target's column and the value of its class.

    `spread` marks the functions whose spread may be a finding too, and `missing` the rows at which each is
    unknown. With a `likelihood` there is one function, and the tests see the residual of that model instead.
    """

    functions: Functions
    spread: Array
    missing: Array | None = None
    likelihood: Likelihood | None = None
    columns: Positions = np.zeros(1, np.intp)
    levels: Array = np.full(1, np.nan)

    @property
    def nbytes(self) -> int:
        return self.functions.nbytes + (0 if self.likelihood is None else 64 * self.functions.shape[1])


class _Part(NamedTuple):
    """One function of a target column, which is unknown outside the rows that it has `seen`."""

    values: Array
    seen: Array
    level: float = np.nan
    spread: bool = False


def _normal_scores(values: Array, seen: Array, weights: Array) -> Array:
    return np.nan_to_num(ndtri(mid_shares(np.where(seen, values, np.nan), weights)))


def _of_number(values: Array, seen: Array, weights: Array) -> list[_Part]:
    """A number that is mostly zero has two parts, as in a hurdle model: whether it is zero, and its size.

    Its ranks alone would hardly show what sets the size.
    """
    others = seen & (values != 0)
    sizes = np.unique(values[others], return_counts=True)[1]
    if 2 * sizes.sum() < seen.sum() and 2 * sizes.max(initial=0) < sizes.sum():
        return [
            _Part(others * np.sign(values[others].mean()), seen),
            _Part(_normal_scores(values, others, weights), others),
        ]
    return [_Part(_normal_scores(values, seen, weights), seen, spread=bool(seen.all()))]


def _of_classes(values: Array, seen: Array, marks: Callable[[], Array]) -> Iterator[_Part]:
    """Yield the indicators of the classes, largest first, or only that of the second of two.

    Some searches can afford only the first few. So that names decide nothing, classes of one size are put in
    order by the rows' `marks`.
    """
    levels, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(levels) <= 2:
        yield _Part(values == levels[-1], seen, levels[-1])
        return
    has_ties = len(np.unique(sizes)) < len(sizes)
    order = np.lexsort([np.bincount(codes, marks()) if has_ties else sizes, -sizes])
    sets = (np.argsort(order) % TESTED_CLASSES)[codes]
    for place, level in enumerate(levels[order[:TESTED_CLASSES]]):
        yield _Part(sets == place, seen, level if place + TESTED_CLASSES >= len(levels) else np.nan)


def _likelihood(target: Target, weights: Array | None) -> Likelihood | None:
    if target.event:
        return target.risk_sets(weights)
    if target.exposure:
        return Counts.of(target.values[0], weights, target.exposures)
    if target.classes == (True,) and target.families == ("logistic",):
        return Counts.of(1.0 * (target.values[0] == target.values[0].max()), weights)
    return None


def response_of(target: Target, weights: Array | None, marks: Callable[[], Array]) -> Response:
    """`marks` gives each row a number that does not depend on the target."""
    likelihood, (count, n) = _likelihood(target, weights), target.values.shape
    if target.is_score:  # It varies in spread for reasons that are no finding.
        return Response(standardised(target.score(weights)[None]), np.zeros(1, bool), None, likelihood)
    weights = np.ones(n) if weights is None else weights
    by_column = [
        list(_of_classes(values, seen, marks)) if as_classes else _of_number(values, seen, weights)
        for values, seen, as_classes in zip(
            target.values,
            np.ones((count, n), bool) if target.missing is None else ~target.missing,
            target.classes,
            strict=True,
        )
    ]
    values, seen, levels, spread = map(
        np.array, zip(*(part for own in by_column for part in own), strict=True)
    )
    missing = None if seen.all() else ~seen
    if missing is not None:
        values = (
            values - (values * seen).sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1)
        ) * seen
    columns = np.repeat(np.arange(count), list(map(len, by_column)))
    return Response(standardised(values), spread, missing, likelihood, columns, levels)
