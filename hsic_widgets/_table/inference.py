"""The rules that decide what a column is: from its dtype and, for text, from its values."""

import datetime
import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._types import Array
from .reading import EXACT_INTEGERS, Reading, levelled, names, parse_dates, parse_numbers, seconds

FEW_LEVELS = 12
"""Text with no more levels than this makes a fair category, whatever it looks like."""
GLANCE = 2048
"""So many texts, spread over a column of distinct ones, are enough to show that they are IDs."""
BLANKS = frozenset(
    ["-", "--", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "none", "missing"]
)
# Digits dressed with separators, signs, currency, per cent, a comparison or a short unit.
NUMBER_LIKE = re.compile(
    "[(<>\u2264\u2265~'=\"]* ?[-+\u2212\u2013]? ?(?:[$€£¥₹]|USD|EUR|GBP|CHF)? ?[-+\u2212]?[.,]?\\d"
    "[\\d.,' \u2019]*(?:[eE][-+]?\\d+)?(?: ?[%$€£¥₹°+-]| [A-Za-z/°µ]{1,4}|[kcm]?[gml])?[)\"]?"
)
ONE_NUMBER = re.compile(r"(\D*?)[-+]?(\d(?:[\d.,]*\d)?)(\D*)")
YEAR_FIRST = re.compile(r"\d{4}(?:-\d{2}|([-/])\d{1,2}\1\d{1,2}(?:[T ].*)?)")
DATE_LIKE = re.compile(
    r"(?:\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{1,2}[- ]?[A-Za-z]{3,9}[- ]?\d{4}|\d{1,2}[- ][A-Za-z]{3}[- ]\d{2}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4})(?:[T ,:].*)?"
    r"|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ]\d{4}|\d{4}-\d{2}"
    r"|(?:-?\d+ days?,? \+?)?\d{1,2}:\d{2}(?::[\d.]+)?(?: ?[AaPp][Mm])?"
)
TO_NUMBERS = "convert it to numbers (see decimal and thousands in pandas.read_csv)"
TO_DATES = "convert it with pandas.to_datetime and a format"


def infer(column: pd.Series) -> Reading:
    """Decide what a column is."""
    if isinstance(column.dtype, pd.ArrowDtype) and hasattr(column.dtype.pyarrow_dtype, "ordered"):
        column = column.array.__arrow_array__().to_pandas()  # A dictionary becomes a category.
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if dtype.ordered:
            return Reading("ordered", categories=dtype.categories.astype(object))
        return _Text(column).declared()
    if dtype.kind in "fb":
        return Reading()
    present = column.dropna()
    if not len(present):
        return Reading("text number")
    first = present.iloc[0]
    held = pd.api.types.infer_dtype(present if dtype.kind == "O" else present.iloc[:1].astype(object))
    if held in ("datetime", "datetime64", "date", "period"):
        return Reading("date", origin=_middle(seconds(present, "date")))
    if held in ("timedelta", "timedelta64"):
        return Reading("duration")
    if held == "integer":
        low, high = int(present.min()), int(present.max())
        return Reading(origin=low if max(-low, high) > EXACT_INTEGERS else 0)
    if held in ("floating", "mixed-integer-float", "boolean"):
        return Reading()
    if held in ("decimal", "mixed", "mixed-integer") and all(isinstance(v, numbers.Real) for v in present):
        return Reading()
    if held == "decimal":
        return Reading("text number")
    if held == "time":
        return Reading("ordered", categories=pd.Index(sorted(present.unique()), dtype=object))
    if held == "complex" or not (pd.api.types.is_scalar(first) or isinstance(first, tuple | datetime.time)):
        note = f"holds values such as {str(first)[:40]}: split it into real columns"
        return levelled(names(column)[1], "unreadable", note)
    return _Text(column).undeclared()


def _middle(values: Array) -> int:
    known = values[~np.isnan(values)]
    return int(np.median(known)) if len(known) else 0


class _Text:
    """A column's distinct texts, in sorted order, with how many rows take each."""

    def __init__(self, column: pd.Series) -> None:
        codes, texts = names(column)
        listed = texts.tolist()
        order = sorted(range(len(listed)), key=listed.__getitem__)
        self.texts, self.counts = texts[order], np.bincount(codes + 1, minlength=len(texts) + 1)[1:][order]
        self.blank = self._mark(lambda text: text.casefold() in BLANKS)
        self.filled = int(self.counts[~self.blank].sum())
        self.few = np.count_nonzero(~self.blank) <= min(FEW_LEVELS, self.filled // 2)

    def _mark(self, test: Callable[[str], Any]) -> Array:
        return np.fromiter(map(bool, map(test, self.texts)), dtype=bool, count=len(self.texts))

    def _most(self, mask: Array, share: float = 0.5) -> bool:
        return bool(self.counts[mask].sum() > share * self.filled)

    @cached_property
    def values(self) -> Array:
        return parse_numbers(self.texts)

    @cached_property
    def dressed(self) -> Array:
        """Mark the texts that a person reads as numbers and pandas does not."""
        marked = self._mark(NUMBER_LIKE.fullmatch)
        # Any unit counts if most rows share it. A prefix before whole numbers makes a name, as in "site 3".
        found = [ONE_NUMBER.fullmatch(text) for text in self.texts]
        frames = [match and (match[1], match[3]) for match in found]
        if common := Counter(filter(None, frames)).most_common(1):
            (prefix, _), framed = common[0][0], np.array([frame == common[0][0] for frame in frames])
            if self._most(framed) and (
                not prefix or any(not match[2].isdecimal() for match in found if match and match[1] == prefix)
            ):
                marked |= framed
        return marked & np.isnan(self.values)

    def declared(self) -> Reading:
        """Read a column whose dtype says that it is a category."""
        if self.few or not self._most(numeric := (np.abs(np.modf(self.values)[0]) > 0) | self.dressed):
            return self._levels()
        kind = "id" if self._is_id else "category"
        note = f"is a category whose levels are numbers, such as {self.texts[numeric][0]!r}"
        return levelled(self.texts, kind, f"{note}: if it is a measurement, {TO_NUMBERS}")

    def undeclared(self) -> Reading:
        """Read a column of plain text."""
        if self._is_id and len(self.texts) > 4 * GLANCE:
            glance = _Text(pd.Series(self.texts[:: len(self.texts) // GLANCE]))
            if glance.undeclared().kind == "id":
                return self._levels()
        if not self._mark(re.compile(r"\d").search).any():
            return self._levels()
        if self._most(dated := self._mark(DATE_LIKE.fullmatch)):
            return self._dates(dated)
        parsed = ~np.isnan(self.values)
        dressed = self.dressed if not (parsed | self.blank).all() else np.zeros_like(parsed)
        # Many distinct numbers may stand behind one common word, such as "not detected".
        if not (self._most(parsed | dressed) or (parsed | dressed).sum() > 0.8 * len(parsed) > 8):
            return self._levels()
        if dressed.any():
            return self._unread("numbers", self.texts[dressed][0], TO_NUMBERS)
        if self.few and self._most(words := ~parsed & ~self.blank, 0.05):
            note = f"mixes numbers with text such as {self.texts[words][0]!r}, and was read as categories"
            return levelled(self.texts, note=f"{note}; use pandas.to_numeric if it holds numbers")
        finite = self.values[np.isfinite(self.values)]
        origin = int(finite.min()) if len(finite) and np.abs(finite).min() > EXACT_INTEGERS else 0
        return Reading("text number", self._read_as("numbers", parsed), origin=origin)

    def _dates(self, dated: Array) -> Reading:
        times = parse_dates(self.texts)
        if (unread := dated & (np.isnan(times) | ~self._mark(YEAR_FIRST.fullmatch))).any():
            return self._unread("dates or times", self.texts[unread][0], TO_DATES)
        return Reading("date", self._read_as("dates", ~np.isnan(times)), origin=_middle(times))

    def _read_as(self, what: str, read: Array) -> str:
        note = f"holds {what} as text, and was read as {what}"
        if read.all():
            return note
        example, count = self.texts[~read][self.blank[~read].argmin()], self.counts[~read].sum()
        return f"{note}; other text, such as {example!r}, counts as missing in {count:,} of its rows"

    def _unread(self, what: str, example: str, remedy: str) -> Reading:
        note = f"holds {what} as text, such as {example!r}"
        if self.few:
            return levelled(
                self.texts, note=f"{note}, and was read as categories; to use their order, {remedy}"
            )
        return levelled(self.texts, "unreadable", f"{note}: {remedy}, or list it in categorical")

    @property
    def _is_id(self) -> bool:
        return int(np.count_nonzero(~self.blank)) >= max(4, 0.9 * self.filled)

    def _levels(self) -> Reading:
        if self._is_id:
            return levelled(self.texts, "id", f"looks like an ID, with {len(self.texts):,} different values")
        seen: dict[str, str] = {}
        for text in self.texts[~self.blank]:
            twin = seen.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip(".,;"), text)
            if twin != text:
                note = f"has levels spelled almost alike, such as {twin!r} and {text!r}; they stay apart"
                return levelled(self.texts, note=note)
        return levelled(self.texts)
