"""Signs that the rows are not independent, where the user has passed neither `groups` nor `order`.

Dependence makes noise beat chance only when the target and the features both have it. If related rows have
a correlation of a in the target and b in a feature, a test's variance is 1 + a b (m - 1) times what it is
taken to be, with m related rows (Moulton's factor). So the target is checked first, which is cheap.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from .._design.design import Design
from .._design.rows import numbered
from .._design.sample import Sample
from .._results import Suggestion
from .._table.columns import Columns
from .._table.inference import FEW_LEVELS
from .._table.labels import At, matches
from .._table.sources import ALL
from .._types import Array, Label
from .outcomes import are_whole, codes_of, outcomes, shares_below
from .suspects import ID_NAME

SUBJECT_NAME = re.compile(
    r"(?:patient|subject|subj|participant|person|individual|donor|respondent|student|user|customer|client"
    r"|animal|mouse|rat|sample|specimen|household|family|litter|school|ptid|usubjid)"
    r"(?:[ _.]?(?:id|no|nr|num|number|code|name))?",
    re.IGNORECASE,
)
TIME_NAME = re.compile(r"t|time(?:[ _]?stamp)?|date|day|week|month|year|period|step", re.IGNORECASE)
SEPARATORS = "_-./: "
CHANCE = 0.002
"""The level of each test of the target. With a few dozen columns tried, independent rows rarely pass one."""
LEAST_INFLATION = 1.3
"""At this factor, a search of 50 features at level 0.05 gives a false alarm in about one draw in five."""
ALIKE = 0.3
"""A column that is not named as an ID must make rows this alike in most features. The neighbourhoods of the
Ames houses, an ordinary if strong feature, reach 0.2."""
LEAST_GROUPS = 5
LEAST_SERIES = 30
FURTHER = 3
"""Rows this many steps apart have forgotten much of what neighbours share, and yet share any smooth trend."""
PROBED = 24
MOST_TRIED = 128
STRETCH = 2048
"""These three bound the cost: the features looked at, the columns tried as IDs, and the rows of a series."""


def is_named_as_id(label: Label) -> bool:
    name = str(label).strip()
    return bool(ID_NAME.fullmatch(name) or SUBJECT_NAME.fullmatch(name))


def likeness(codes: Array, scores: Array, ordered: bool) -> tuple[Array, Array]:
    """Return each score's correlation between rows that share a code, and the p-value of its being 0.

    The numbers of IDs mean nothing, so for `ordered` codes only a jump from one to the next counts, and a
    quantity with a smooth effect has none.
    """
    sizes, n = np.bincount(codes), len(codes)
    means, count = np.array([np.bincount(codes, row) for row in scores]) / sizes, len(sizes)
    within = np.maximum(np.vecdot(scores, scores) - means**2 @ sizes, 1e-9) / (n - count)
    if ordered:
        precision = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
        between, size = np.diff(means) ** 2 @ precision / (count - 1), 2 * precision.mean()
    else:
        between = (means - (means @ sizes)[:, None] / n) ** 2 @ sizes / (count - 1)
        size = (n - sizes @ sizes / n) / (count - 1)
    excess = np.maximum(between - within, 0) / size
    freedom = (count - 1) * (2 / 3 if ordered else 1)  # Successive differences overlap.
    return excess / (excess + within), fdtrc(freedom, n - count, between / within)


def _ranks(block: Array) -> Array:
    return np.array([shares_below(codes_of(row)) for row in block]).reshape(block.shape)


def _spaced(columns: Array, most: int) -> Array:
    return columns[np.arange(min(most, len(columns))) * max(len(columns), most) // most]


class _Candidate(NamedTuple):
    """Values on the sample's rows that may be IDs, and the `phrase` that a note calls them by.

    `value()` is what to pass as groups. Unless that is a label, `code` is how a user would compute it.
    """

    values: Array
    ordered: bool
    named: bool
    phrase: str
    code: str | None
    value: Callable[[], Any]
    column: int = -1


class Grouping(NamedTuple):
    """A suggestion of groups. One that is `named` as an ID has its `codes` on the sample's rows."""

    suggestion: Suggestion
    named: bool
    codes: Array


class Dependence:
    """`data` is the table with all its rows. `kept` says where the sample's stand in it, if that is known."""

    def __init__(self, design: Design, sample: Sample, data: Columns, kept: Array | None) -> None:
        self._design, self._sample, self._data, self._kept = design, sample, data, kept
        self._target = np.vstack([y.scores for y in outcomes(sample.target)[:PROBED]])
        self._probed = _spaced(design.usable, PROBED)

    @cached_property
    def _features(self) -> Array:
        return _ranks(self._sample.columns(self._probed))

    @cached_property
    def _tried(self) -> Array:
        """All of a narrow table. In a wide one, IDs and dates are not plain numbers, or stand at an end."""
        features, readings = self._design.features, self._data.readings
        if len(features) <= MOST_TRIED:
            return features
        read = np.array([column for column in readings if column not in self._design.roles], dtype=np.intp)
        return np.unique(np.concatenate([features[:8], features[-8:], _spaced(read, MOST_TRIED)]))

    @cached_property
    def _labelling(self) -> list[tuple[Any, pd.Index]]:
        """The levels of the index and the annotations that no option took, each with its name."""
        data, design = self._data, self._design
        if self._kept is None or data.index is None or isinstance(data.index, pd.RangeIndex):
            return []
        levels = [(name, data.index.get_level_values(k)) for k, name in enumerate(data.index.names)]
        if data.annotations is not None:
            levels += [(name, pd.Index(values)) for name, values in data.annotations.items()]
        taken = {*design.target.labels, *(design.covariates.labels if design.covariates else ())}
        return [(name, values) for name, values in levels if name not in taken]

    def _name(self, column: int) -> Label:
        """Return what to pass for a column: its label, unless another has it too."""
        label = self._data.label(column)
        return label if matches(self._data.labels, label) == [column] else At(column)

    def _in_columns(self) -> Iterator[_Candidate]:
        first = self._sample.data.read(slice(0, 4), self._tried)
        tried = self._tried[(first == np.round(first)).any(axis=0)]
        if not len(tried):
            return
        for column, values in zip(tried.tolist(), self._sample.columns(tried), strict=True):
            label, reading = self._data.label(column), self._data.reading(column)
            if reading.kind == "id":
                texts = partial(_texts, self._data, column)
                yield from _parts(texts(values), repr(label), f"df[{label!r}]", texts)
            elif reading.kind not in ("date", "duration", "ordered") and are_whole(values):
                named, value = is_named_as_id(label), partial(self._name, column)
                yield _Candidate(values, not reading.unordered, named, repr(label), None, value, column)

    def _in_labelling(self) -> Iterator[_Candidate]:
        for name, level in self._labelling:
            if level.dtype.kind not in "iuOT":
                continue
            values, ordered = np.asarray(level[self._kept]), level.dtype.kind in "iu"
            whole = level.to_numpy
            if isinstance(name, str):
                yield _Candidate(values, ordered, is_named_as_id(name), repr(name), None, name.__str__)
            else:
                yield _Candidate(values, ordered, True, "an index label", "df.index", whole)
            if isinstance(values[0], str) and level.is_unique and level is self._data.index:
                code = "df.index" if self._data.annotations is None else "adata.obs_names"
                yield from _parts(values, "the index", code, whole)

    def _is_adjusted_for(self, codes: Array) -> bool:
        """Say whether a covariate already gives each of these groups, or each part of one, its own level."""
        if (covariates := self._sample.covariates) is None:
            return False
        values = covariates.source.read(ALL, ALL).T
        return any(
            numbered(own, codes).max() == numbered(own).max()
            for j, own in enumerate(values)
            if covariates.reading(j).unordered or is_named_as_id(covariates.label(j))
        )

    def _inflation(self, one: _Candidate, codes: Array) -> float:
        """Return the factor by which these groups would inflate a test's variance, or 1 if they do not."""
        sizes, n = np.bincount(codes), len(codes)
        least = LEAST_GROUPS if one.named else FEW_LEVELS + 1
        if not least <= len(sizes) <= n - LEAST_SERIES // 2 or 2 * sizes.max() > n:
            return 1.0
        ordered = one.ordered and not one.named
        alike, chance = likeness(codes, self._target, ordered)
        target = np.max(alike, where=chance < CHANCE / len(chance), initial=0)
        others, related = self._probed != one.column, (sizes @ sizes / n - 1) * self._design.n / n
        if 1 + target * related < LEAST_INFLATION or not others.any():
            return 1.0
        alike, chance = (part[others] for part in likeness(codes, self._features, ordered))
        alike[chance > 10 * CHANCE] = 0
        if (not one.named and 2 * np.sum(alike >= ALIKE) < len(alike)) or self._is_adjusted_for(codes):
            return 1.0
        return float(1 + target * np.quantile(alike, 0.75) * related)

    def grouping(self) -> Grouping | None:
        """Find the ID whose groups matter most. One that is named as an ID comes before any other."""
        found = []
        for one in (*self._in_columns(), *self._in_labelling()):
            codes = codes_of(one.values)
            if (inflation := self._inflation(one, codes)) >= LEAST_INFLATION:
                found.append(((one.named, inflation), one, codes))
        if not found:
            return None
        _, one, codes = max(found, key=lambda entry: entry[0])
        value = one.value()
        note = (
            f"Rows that share {one.phrase} are alike in the target and in the features, so noise may seem to "
            "beat chance. If they are repeated measures of one subject, pass "
            f"groups={one.code or repr(value)}."
        )
        return Grouping(Suggestion("groups", value, note), one.named, codes)

    def _clocks(self) -> Iterator[tuple[Label, Array]]:
        """Yield the names of dates and the like, with their ranks on the sample's rows."""
        for name, level in self._labelling:
            is_date = isinstance(level, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex)
            if isinstance(name, str) and (
                is_date or (TIME_NAME.fullmatch(name) and level.dtype.kind in "iuf")
            ):
                yield name, numbered(pd.factorize(level[self._kept], sort=True)[0])
        for column, label in zip(self._tried.tolist(), self._data.labels[self._tried].tolist(), strict=True):
            reading = self._data.reading(column)
            if reading.kind == "date" or (not reading.unordered and TIME_NAME.fullmatch(str(label))):
                yield self._name(column), numbered(self._sample.columns(np.array([column]))[0])

    def series(self) -> Suggestion | None:
        """Find an order in which the rows are a series: that of a date, or the one that they stand in."""
        for name, times in self._clocks():
            if times.max() + 1 < LEAST_SERIES:
                continue
            if self._as_they_stand and (np.diff(times) >= 0).all():
                return _series(f"in {name!r}", name)
            if _is_series(_by_time(self._target, times), partial(self._features_by, times)):
                return _series(f"in {name!r}", name)
        return _series("in the table", True) if self._as_they_stand else None

    def _features_by(self, times: Array) -> Array:
        return _by_time(self._features, times)

    @cached_property
    def _as_they_stand(self) -> bool:
        design = self._design
        if self._sample.rows.n == design.n:
            return _is_series(self._target, lambda: self._features)
        rows = np.arange(STRETCH) + (design.n - STRETCH) // 2 if design.n > STRETCH else np.arange(design.n)
        target = np.vstack([y.scores for y in outcomes(design.target.take(rows))[:PROBED]])
        return _is_series(target, lambda: _ranks(design.data.source.read(rows, self._probed).T))


def _texts(data: Columns, column: int, values: Array | None = None) -> Array:
    """Return the text of some values of a column or, by default, of all its rows."""
    values = data.source.read(ALL, np.array([column]))[:, 0] if values is None else values
    return np.append(np.asarray(data.reading(column).categories), "")[
        np.nan_to_num(values, nan=-1).astype(int)
    ]


def _cut(texts: Callable[[], Array], how: str, mark: str, side: int) -> Array:
    split = getattr(str, how)
    return np.array([split(str(text), mark, 1)[side] for text in texts()], dtype=object)


def _parts(texts: Array, name: str, code: str, whole: Callable[[], Array]) -> Iterator[_Candidate]:
    """Yield the parts of IDs such as "309_1", of which one may name the subject."""
    for mark in (mark for mark in SEPARATORS if mark in texts[0]):
        cuts = [("rsplit", 0, "before its last"), ("rsplit", -1, "after its last")]
        for how, side, where in cuts + [("split", 0, "before its first")] * (texts[0].count(mark) > 1):
            phrase, steps = f"the part of {name} {where} {mark!r}", f".str.{how}({mark!r}, n=1).str[{side}]"
            values, value = _cut(texts.view, how, mark, side), partial(_cut, whole, how, mark, side)
            yield _Candidate(values, False, True, phrase, code + steps, value)


def _by_time(scores: Array, times: Array) -> Array:
    return np.array([np.bincount(times, row) for row in scores]) / np.bincount(times)


def _series(where: str, value: Any) -> Suggestion:
    note = (
        f"Rows that follow each other {where} are alike in the target and in the features, so noise may seem "
        f"to beat chance. If they are a series, pass order={value!r}."
    )
    return Suggestion("order", value, note)


def _memory(scores: Array) -> Array:
    """Return how much closer a row is to its neighbours' mean than to that of rows a little further off.

    Sorting independent rows gives the other columns a smooth trend with fresh noise in each row, and so no
    memory. What they were sorted by counts as having none.
    """
    bends = (scores[:, 2 * k :] + scores[:, : -2 * k] - 2 * scores[:, k:-k] for k in (1, FURTHER))
    near, further = (np.vecdot(one, one) / one.shape[1] for one in bends)
    steps = np.diff(scores)
    one_run = np.count_nonzero(steps, axis=1) <= 2  # A class in a table that is sorted by class.
    is_sorted = one_run | (steps.min(axis=1) >= 0) | (steps.max(axis=1) <= 0)
    return np.where(is_sorted | (further <= near), 0, 1 - near / np.maximum(further, 1e-300))


def _is_series(target: Array, features: Callable[[], Array]) -> bool:
    n = target.shape[1]
    least = 3 / n**0.5  # Two standard errors: both the target and a quarter of the features must pass.
    if n < LEAST_SERIES or (own := _memory(target).max()) < least:
        return False
    theirs = np.quantile(_memory(features()), 0.75, method="higher")
    return bool(theirs >= least and 1 + 2 * own * theirs >= LEAST_INFLATION)
