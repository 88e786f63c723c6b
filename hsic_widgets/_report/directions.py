"""How a feature relates to the target, in words."""

from typing import Any, NamedTuple

import numpy as np

from .._design.rows import numbered
from .._inference.evidence import Evidence
from .._inference.fits import TESTED_CLASSES, covariate_number
from .._inference.scores import INTERACTION, LATE, MAIN, SPREAD
from .._inference.tests import Tests
from .._table.columns import Columns
from .._table.labels import plain
from .._types import Array, Label

# By the function that the target follows most (gaps, then cosines), as the target falls and as it rises with
# it.
QUANTITY = [("lower when missing", "higher when missing"), ("falls", "rises"), ("arch-shaped", "U-shaped")]
RISK = [
    ("less risk when missing", "more risk when missing"),
    ("lowers risk", "raises risk"),
    ("most risk in the middle", "most risk at the ends"),
]
CLASS = [("seldom missing", "missing"), ("low", "high"), ("mid-range", "extreme")]


class Direction(NamedTuple):
    words: str
    marks: Label | None = None
    partner: Label | None = None


class _Function(NamedTuple):
    """A function of the target: its column, any class, and the opposite class if there are two."""

    column: int
    level: Any = None
    opposite: int | None = None


def _shown(columns: Columns, column: int, value: float) -> Label:
    """Return a level as the user wrote it."""
    categories = columns.reading(column).categories
    if categories is not None:
        return plain(categories[int(value)])
    level = plain(columns.reading(column).restore(np.array([value]))[0])
    return int(level) if isinstance(level, float) and level.is_integer() else level


class Directions:
    def __init__(self, tests: Tests) -> None:
        self._design, self._fits = tests.design, tests.first
        target, weights, self._functions = self._fits.target, self._fits.rows.weights, list[_Function]()
        for column, as_classes in enumerate(target.classes):
            if not as_classes:
                self._functions.append(_Function(column))
                continue
            first, values = len(self._functions), target.classes_of(column, weights, TESTED_CLASSES)
            self._functions += [
                _Function(
                    column, _shown(target.columns, column, value), first + 1 - k if len(values) == 2 else None
                )
                for k, value in enumerate(values)
            ]

    def _name(self, member: int) -> Label:
        covariates = self._design.covariates
        if member < 0 and covariates is not None:
            return covariates.label(covariate_number(member))
        return self._design.data.label(member)

    def _place(self, function: _Function) -> str:
        """Name a class, or one of several targets."""
        target, level = self._design.target, function.level
        name = target.columns.label(function.column)
        if len(target.tasks) > 1:
            return f"{name}" if level is None else f"{name} = {level}"
        return "" if level is None else level if isinstance(level, str) else f"class {level}"

    def _by_level(self, column: int, place: int) -> Direction:
        """Name the level of a category in which a function of the target is most clearly high."""
        codes, function = self._fits.basis.codes(np.array([column]))[0], self._functions[place]
        scores = np.bincount(codes, self._fits.response.functions[place]) / np.sqrt(
            np.maximum(np.bincount(codes), 1)
        )
        kept, best = self._design.coded.categories[column].kept, int(scores.argmax())
        pooled = best < len(self._design.coded.categories[column])
        level = (
            _shown(self._design.data, column, kept[best])
            if best < len(kept)
            else "a rare level"
            if pooled
            else "a gap"
        )
        where = self._place(function)
        if function.level is not None:
            return Direction(f"{level} is common in {where}", function.level)
        return Direction(
            f"{'most risk' if self._design.target.event else 'highest'} at "
            f"{level}{f' ({where})' * bool(where)}"
        )

    def of(self, column: int, result: Array) -> Direction:
        strongest, rises, place = int(result["strongest"]), bool(result["rises"]), int(result["target"])
        if np.isnan(result["p"]):
            return Direction("not tested")
        if result["kind"] == INTERACTION:
            partner = self._name(int(result["partner"]))
            return Direction(f"with {'column ' * isinstance(partner, int)}{partner}", partner=partner)
        if result["kind"] in (SPREAD, LATE):
            return Direction("changes spread" if result["kind"] == SPREAD else "risk changes over time")
        if (opposite := self._functions[place].opposite) is not None:  # Either class could be named.
            place, rises = (
                (max(place, opposite), True) if strongest < 0 else (place if rises else opposite, True)
            )
        if strongest < 0:
            return self._by_level(column, place)
        function, where = self._functions[place], self._place(self._functions[place])
        if function.level is not None:
            return Direction(
                f"{CLASS[strongest][rises] if strongest < len(CLASS) else 'differs'} in {where}",
                function.level,
            )
        words = RISK if self._design.target.event else QUANTITY
        return Direction(
            (words[strongest][rises] if strongest < len(words) else "wavy") + f" ({where})" * bool(where)
        )

    def of_pick(self, evidence: Evidence, place: int) -> Direction:
        """Describe a pick as its own plot shows it, unless the other picks tell another story."""
        column, alone, given = int(evidence.columns[place]), evidence.alone[place], evidence.given[place]
        if not evidence.confirmed[place]:
            return self.of(column, alone)
        beside = self.of(column, given)
        if beside.partner is not None or not alone["p"] <= evidence.rule.level:
            return beside
        trends = alone["strongest"] == given["strongest"] == 1 and alone["kind"] == given["kind"] == MAIN
        if trends and alone["target"] == given["target"] and alone["rises"] != given["rises"]:
            return beside._replace(words=f"{beside.words}, given the others")
        return self.of(column, alone)

    def words(self, columns: Array, results: Array) -> Array:
        """Describe many features, each kind of result once."""
        fields = [results[name] for name in ("strongest", "rises", "target", "kind", "partner")]
        kinds = numbered(*fields, np.isnan(results["p"]), np.where(results["strongest"] < 0, columns, -1))
        examples = np.unique(kinds, return_index=True)[1]
        return np.array([self.of(int(columns[k]), results[k]).words for k in examples], dtype=object)[kinds]
