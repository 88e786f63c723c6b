"""A feature's direction from its test alone, for features that the model of the effects does not hold."""

import numpy as np

from .._core.types import Array, Label
from .._data.design.design import Design
from .._data.design.rows import numbered
from .._model.fits import covariate_number
from .._model.scores import INTERACTION, MAIN, SPREAD
from .._model.tests import Tests
from .._text import directions as words

BY_FUNCTION = [("lower missing", "higher missing"), ("falls", "rises"), ("peak", "valley")]
"""The shape of a target that falls, and that rises, with being missing, with a trend and with a bend."""


def shown(design: Design, key: int, value: float) -> Label:
    """Return a value as the user knows it: of a feature by its column, or of a covariate by ~place."""
    if not np.isfinite(value):
        return "missing" if np.isnan(value) else "a rare level"
    return (
        design.data.shown(key, value)
        if key >= 0 or not design.covariates
        else design.covariates.shown(~key, value)
    )


def label_of(design: Design, key: int) -> Label:
    return design.data.label(key) if key >= 0 or not design.covariates else design.covariates.label(~key)


def worded(design: Design, target: int, level: float | None, shape: str, value: Label = None) -> str:
    """Say what a shape means for one target, or for its class `level`."""
    whole = design.target
    subject = "risk" if whole.event else "" if level is None else whole.probability(target, level)
    said = words.shape(shape, subject, value)
    return words.of_one_target(said, whole.columns.label(target)) if len(whole.tasks) > 1 else said


def of_side_test(design: Design, result: Array) -> tuple[str, Label | None]:
    """Return the words for a feature whose test saw something other than the mean, and any partner."""
    partner = None
    if result["kind"] == INTERACTION:
        other = int(result["partner"])
        partner = label_of(design, other if other >= 0 else ~covariate_number(other))
        said = words.interacts(partner)
    elif result["kind"] == SPREAD:
        said = words.SPREAD
    else:
        return words.OVER_TIME, None
    return words.of_being_missing(said) if result["by_missing"] else said, partner


def _direction(tests: Tests, column: int, result: Array) -> str:
    design, on, strongest, place = tests.design, tests.pilot, int(result["strongest"]), int(result["target"])
    if result["kind"] != MAIN:
        return of_side_test(design, result)[0]
    target, level = int(on.response.columns[place]), float(on.response.levels[place])
    marked = None if np.isnan(level) else level
    if marked is None and design.target.classes[target]:  # It follows the pooled rare classes.
        return words.NO_SHAPE
    if strongest >= 0:
        shape = BY_FUNCTION[strongest][int(result["rises"])] if strongest < len(BY_FUNCTION) else "wavy"
        return worded(design, target, marked, shape)
    codes = on.basis.codes(np.array([column]))[0]
    scores = np.bincount(codes, on.response.functions[place]) / np.sqrt(np.bincount(codes).clip(1))
    (value,) = design.coded.categories[column].values(scores.argmax(keepdims=True))
    return worded(design, target, marked, "higher", shown(design, column, float(value)))


def directions_alone(tests: Tests, columns: Array, results: Array, significant: Array) -> Array:
    """Describe features by their tests, each kind of result once. One that is not `significant` has none."""
    said = np.where(np.isnan(results["p"]), words.NOT_TESTED, words.NO_SHAPE).astype(object)
    if significant.any():
        columns, results = columns[significant], results[significant]
        fields = [results[name] for name in ("strongest", "rises", "target", "kind", "partner", "by_missing")]
        kinds = numbered(*fields, np.where(results["strongest"] < 0, columns, -1))
        examples = np.unique(kinds, return_index=True)[1]
        each = [_direction(tests, int(columns[k]), results[k]) for k in examples]
        said[significant] = np.array(each, dtype=object)[kinds]
    return said
