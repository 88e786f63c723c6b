"""The regression table of some features, as a result."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._core.cache import Cache
from .._core.labels import listing
from .._core.types import Array, Label, Positions
from .._data.design.design import Design
from .._data.table.columns import Columns
from .._data.table.sources import by_column
from .._model.effects.families import LARGEST
from .._model.effects.regression import Line, Regression
from .._model.effects.study import Study, wild_rows
from .._model.effects.terms import Variable
from .._model.tests import Tests
from .._results import RegressionTable, Selection
from .._results.numbers import MEASURES
from .._text import directions as words

ERRORS = {
    "model": "the model's own standard errors",
    "HC3": "robust standard errors (HC3)",
    "HC0": "robust standard errors",
    "cluster": "standard errors clustered by group",
    "design": "standard errors that allow for the study design",
}
DAY = 86_400


class _Column(NamedTuple):
    """One column of a table, with its values in the rows of the study."""

    table: Columns
    place: int
    values: Array

    @property
    def label(self) -> Label:
        return self.table.label(self.place)

    @property
    def has_levels(self) -> bool:
        reading = self.table.reading(self.place)
        return reading.unordered or reading.categories is not None

    def reference(self, variable: Variable) -> int | None:
        """Return the place of the level that the others are compared with, or None for a number."""
        reading = self.table.reading(self.place)
        if reading.unordered and not reading.declared:
            return int(np.argmax(variable.masses * np.isfinite(variable.values)))
        return int(self.ranks(variable).argmin()) if self.has_levels or variable.count == 2 else None

    def ranks(self, variable: Variable) -> Array:
        """Return numbers that sort the levels as the column declares them, with missing last."""
        declared = {code: rank for rank, code in enumerate(self.table.reading(self.place).declared)}
        return np.array([declared.get(code, len(declared)) for code in variable.values.tolist()])

    def level(self, value: float) -> Label:
        if np.isfinite(value):
            return self.table.shown(self.place, value)
        return "missing" if np.isnan(value) else "all rare levels"


def _checked_family(design: Design) -> str:
    target = design.target
    if len(target.tasks) > 1:
        raise ValueError(
            f"A regression table has one target; got {listing(target.labels)}. Take them in turn."
        )
    if design.families[0] not in MEASURES:
        raise ValueError(
            f"A regression table needs a number, a censored time or two classes, but "
            f"{listing(target.labels)} has more classes. Compare one class with the rest."
        )
    return design.families[0]


def _columns(study: Study, features: Positions) -> list[_Column]:
    """Return the covariates, any treatment and the features, with their exact values."""
    design, covariates, treatment = study.design, study.on.sample.covariates, study.target.treatment
    if design.held is None or not len(features):
        values = [study.values(column) for column in features.tolist()]
    else:
        held, now = design.held.columns(features), design.data.source.read(design.held.positions, features)
        if not np.array_equal(held, now.T, equal_nan=True):
            raise ValueError("data was edited after this analysis read it. Make a new Analysis.")
        values = list(design.data.source.read(study.on.sample.positions, features).T.astype(np.float64))
    found = [
        _Column(table, place, own)
        for table in filter(None, [covariates, treatment])
        for place, own in enumerate(by_column(table.source))
        if table is treatment or place not in study.strata
    ]
    found += [
        _Column(design.data, column, own) for column, own in zip(features.tolist(), values, strict=True)
    ]
    return [one._replace(values=np.where(np.isfinite(one.values), one.values, np.nan)) for one in found]


def _complete_rows(study: Study, gappy: list[_Column]) -> Positions:
    """Return the rows that have all these columns' values."""
    kept = np.flatnonzero(~np.any([np.zeros(study.rows.n), *(np.isnan(one.values) for one in gappy)], axis=0))
    y, events = study.target.values[0, kept], study.target.events
    if not len(kept) or not (np.ptp(y) if events is None else events[kept].any()):
        raise ValueError(
            f"Only {len(kept):,} of the rows have values for all of {listing([one.label for one in gappy])}, "
            "which is too few for a regression table. Give fewer features, or fill their missing values."
        )
    return kept


def _row(line: Line, column: _Column, variable: Variable, events: Array, is_ratio: bool) -> tuple[Any, ...]:
    numbers, level, own = np.array([line.estimate, line.lower, line.upper]), None, variable.codes >= 0
    if line.place is not None:
        level, own = column.level(variable.values[line.place]), variable.codes == line.place
    elif column.table.reading(column.place).kind in ("date", "duration"):
        level, numbers = "per day", numbers * DAY
    elif is_ratio and np.abs(numbers).max() > LARGEST and np.ptp(variable.values) < 1:
        step = 10 ** np.floor(np.log10(np.ptp(variable.values)))  # A ratio per 1 would overflow.
        level, numbers = f"per {step:g}", numbers * step
    with np.errstate(over="ignore"):
        return (
            column.label,
            level,
            own.sum(),
            events[own].sum(),
            *(np.exp(numbers) if is_ratio else numbers),
            line.p,
        )


def _checks(regression: Regression, lines: list[Line], columns: list[_Column], is_ratio: bool) -> list[str]:
    """Name the features that cannot be estimated, and those for which the model is too simple."""
    unknown = {line.variable for line in lines if np.isnan(line.estimate)}
    unbounded = unknown - regression.aliased if is_ratio else set()
    found = [
        (words.on_aliased, unknown - unbounded),
        (words.on_separation, {line.variable for line in lines if np.isinf(line.estimate)}),
        (words.on_complete_separation, unbounded),
        (words.on_curved, regression.curved()),
        (words.on_changing_hazards, regression.changing()),
    ]
    return [note([columns[k].label for k in sorted(places)]) for note, places in found if places]


def _on_rows(study: Study, kept: Positions) -> Iterator[str]:
    design, target, y = study.design, study.target, study.target.values[0]
    if target.task == "regression" and not target.exposure and len(wild := wild_rows(y)):
        names = design.row_labels(study.on.sample.positions[kept[wild]])
        yield words.on_wild_rows(target.columns.label(0), names, y[wild].tolist(), False)
    if design.covariates and study.strata:
        yield words.on_strata([design.covariates.label(place) for place in study.strata])
    if study.on.rows.n < design.n:
        yield words.on_sample(study.on.rows.n, design.n)
    yield from (note for note in design.notes if note.startswith("Dropped"))


def _on_search(selection: Selection) -> Iterator[str]:
    yield words.on_searched_table()
    if unconfirmed := [pick.label for pick in selection.picks if not pick.confirmed]:
        yield words.on_unconfirmed_terms(unconfirmed)


def regression_table(
    design: Design, features: Positions, cache: Cache, selection: Selection | None
) -> RegressionTable:
    """Fit all the `features` and the covariates. They may be those of a `selection`."""
    family, whole = _checked_family(design), Study(design, Tests(design, features, cache).full, cache)
    columns, is_ratio = _columns(whole, features), family != "gaussian"
    gappy = [one for one in columns if np.isnan(one.values).any()]
    dropping = [one for one in gappy if not one.has_levels]
    kept = _complete_rows(whole, dropping)
    study = Study(design, whole.on, cache, kept) if dropping else whole
    y, target = study.target.values[0], design.target.columns
    level = float(y.max()) if family == "logistic" else None
    outcome = study.outcome(0, level, None)

    variables = [Variable.of(one.values[kept], study.weights, one.has_levels) for one in columns]
    references = {k: at for k, one in enumerate(columns) if (at := one.reference(variables[k])) is not None}
    regression = Regression(study, outcome, variables, references)
    covariance, df, errors = regression.covariance()
    given = len(columns) - len(features)  # The covariates are fitted first, and listed last.
    ranks = {k: columns[k].ranks(variables[k]) for k in references}

    def position(line: Line) -> tuple[int, ...]:
        k, place = line[:2]
        return k < given, k, *(() if place is None else (place != references[k], ranks[k][place], place))

    lines = sorted(regression.lines(covariance, df), key=position)

    events = y if outcome.family.has_dispersion else outcome.family.y
    events = events if is_ratio and (events % 1 == 0).all() else np.full(len(y), np.nan)
    rows = [_row(one, columns[one.variable], variables[one.variable], events, is_ratio) for one in lines]
    kinds = {"n": int} | dict.fromkeys(["events", "estimate", "lower", "upper", "p_value"], float)
    left_out, as_level = whole.rows.n - len(kept), [one.label for one in gappy if one.has_levels]
    return RegressionTable(
        pd.DataFrame(rows, columns=["feature", "level", *kinds], dtype=object).astype(kinds),
        MEASURES[family],
        family,
        target.label(0),
        None if level is None else target.shown(0, level),
        len(kept),
        ERRORS[errors],
        [
            *(_on_search(selection) if selection is not None else ()),
            *_checks(regression, lines, columns, is_ratio),
            *_on_rows(study, kept),
            *([words.on_left_out(left_out, [one.label for one in dropping])] if dropping else []),
            *([words.on_missing_level(as_level)] if as_level else []),
        ],
        not gappy and design.kept is None,
    )
