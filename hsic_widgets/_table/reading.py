"""The rules that decide what a column is, and turn its values into numbers."""

import datetime
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._types import Array

EXACT_INTEGERS = 2**53
BLANKS = frozenset(["", "-", "--", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "missing"])
# Digits dressed with separators, signs, currency, per cent, a comparison or a short unit.
NUMBER_LIKE = (
    "[(<>~'=\"]*\\s*[-+\u2212\u2013]?\\s*(?:[$€£¥₹]|USD|EUR|GBP|CHF)?\\s*[-+\u2212]?[.,]?\\d"
    "[\\d.,' \u00a0\u202f\u2019]*(?:[eE][-+]?\\d+)?(?:\\s*[%$€£¥₹°+-]|\\s[A-Za-z/°µ]{1,4}|[kcm]?[gml])?[)\"]?"
)
ISO_DATE = r"\d{4}-\d{2}-\d{2}(?:[T ].*)?"
DATE_LIKE = (
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9}\.? \d{1,2},? \d{4})"
    r"(?:[T ,].*)?|\d{1,2}:\d{2}(?::\d{2})?(?: ?[AaPp][Mm])?"
)


@dataclass(frozen=True)
class Reading:
    """How one column is read.

    `kind` is number, text number, category, ordered, date, duration, id or unreadable. `note` continues a
    sentence that starts with the column's name. `origin` is subtracted from integers too large for a float.
    """

    kind: str = "number"
    note: str = ""
    categories: pd.Index | None = None
    origin: int = 0

    @property
    def unordered(self) -> bool:
        return self.kind in ("category", "id", "unreadable")

    def numbers(self, column: pd.Series) -> Array:
        """Return the column as float64, with NaN where it is missing."""
        if self.categories is not None:
            known = column.astype(object) if self.kind == "ordered" else _names(column)
            codes = self.categories.get_indexer(known)
            return np.where(codes < 0, np.nan, codes)
        if self.kind in ("date", "duration"):
            return ((_times(column, self.kind) - self._zero()) / pd.Timedelta(1, "s")).to_numpy(float)
        if self.kind == "text number":
            column = pd.to_numeric(_names(column).str.strip(), errors="coerce")
        if self.origin:
            column = column.astype(object) - self.origin
        return column.astype("Float64" if column.dtype == object else column.dtype).to_numpy(
            np.float64, na_value=np.nan
        )

    def restore(self, values: Array) -> Any:
        """Undo `numbers`, for display."""
        if self.categories is not None:
            codes = np.nan_to_num(values, nan=-1).astype(int)
            restored = pd.Categorical.from_codes(codes, self.categories, ordered=self.kind == "ordered")
            return restored.remove_unused_categories()
        if self.kind in ("date", "duration"):
            return pd.to_timedelta(values, unit="s") + self._zero()
        return pd.Categorical(values) if self.unordered else values + float(self.origin)

    def _zero(self) -> Any:
        zero = np.datetime64 if self.kind == "date" else np.timedelta64
        return zero(self.origin, "s")


def _names(column: pd.Series) -> pd.Series:
    """Return the values as text, and keep the missing ones missing."""
    values = column.astype(object)
    return values.map(str).astype(object).where(values.notna())


def _times(column: pd.Series, kind: str) -> pd.Series:
    if kind == "duration":
        return pd.to_timedelta(column if isinstance(column.dtype, np.dtype) else column.astype(object))
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if not isinstance(column.dtype, np.dtype | pd.DatetimeTZDtype) or column.dtype == object:
        column = _names(column).str.strip()
    return pd.to_datetime(column, utc=True, format="ISO8601", errors="coerce").dt.tz_localize(None)


def is_plain(dtype: Any) -> bool:
    """Say whether a dtype holds numbers that need no rule. 64-bit integers may be too large, so they do."""
    return isinstance(dtype, np.dtype) and (dtype.kind in "fb" or (dtype.kind in "iu" and dtype.itemsize < 8))


def as_category(column: pd.Series, kind: str = "category", note: str = "") -> Reading:
    """Read a column as unordered levels. They are sorted, so that the order of rows cannot matter."""
    return Reading(kind, note, pd.Index(sorted(_names(column).dropna().unique()), dtype=object))


def infer(column: pd.Series) -> Reading:
    """Decide what a column is from its dtype and, for text, its values."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if dtype.ordered:
            return Reading("ordered", categories=dtype.categories.astype(object))
        return _levels(column)
    present = column.dropna()
    if not len(present):
        return Reading("text number")
    first = present.iloc[0]
    held = pd.api.types.infer_dtype(present if dtype.kind == "O" else present.iloc[:1].astype(object))
    if held in ("datetime", "datetime64", "date", "period"):
        start = _times(present, "date").min()
        return Reading("date", origin=0 if pd.isna(start) else int(start.timestamp()))
    if held in ("timedelta", "timedelta64"):
        return Reading("duration")
    if held == "integer":
        low, high = int(present.min()), int(present.max())
        return Reading(origin=low if max(-low, high) > EXACT_INTEGERS else 0)
    if held in ("floating", "mixed-integer-float", "boolean"):
        return Reading()
    if held == "decimal":
        return Reading("text number")
    if isinstance(first, datetime.time):
        return Reading("ordered", categories=pd.Index(sorted(present.unique()), dtype=object))
    if held == "complex" or not (pd.api.types.is_scalar(first) or isinstance(first, numbers.Real | tuple)):
        return as_category(
            column, "unreadable", f"holds values such as {first!r}: split it into real columns"
        )
    return _text(column)


def _text(column: pd.Series) -> Reading:
    counts = _names(column).str.strip().value_counts().sort_index()
    text = counts.index.to_series()
    blank = text.str.casefold().isin(BLANKS)
    parsed = pd.to_numeric(text, errors="coerce").notna()
    dated = text.str.fullmatch(DATE_LIKE)
    dressed = text.str.fullmatch(NUMBER_LIKE) & ~parsed & ~dated
    filled = counts[~blank].sum()

    def most(mask: pd.Series, share: float = 0.5) -> bool:
        return bool(counts[mask].sum() > share * filled)

    if most(dated):
        iso = text.str.fullmatch(ISO_DATE)
        if (iso | blank).all() and _times(text[iso], "date").notna().all():
            return Reading("date", "holds dates as text, and was read as dates")
        example = text[~iso & ~blank].iloc[0] if not (iso | blank).all() else text[iso].iloc[-1]
        remedy = "convert it with pandas.to_datetime and a format, or list it in categorical"
        return as_category(
            column, "unreadable", f"holds dates or times as text, such as {example!r}: {remedy}"
        )
    if not most(parsed | dressed):
        if parsed.sum() > 0.8 * len(text) > 8:  # Many distinct numbers behind one common word.
            return _text_number(text[~parsed], counts[~parsed].sum())
        return _levels(column)
    if dressed.any():
        remedy = "convert it (see decimal and thousands in pandas.read_csv), or list it in categorical"
        example = text[dressed].iloc[0]
        return as_category(column, "unreadable", f"holds numbers as text, such as {example!r}: {remedy}")
    words = ~parsed & ~blank
    if parsed.sum() <= 10 and most(words, 0.05):
        note = f"mixes numbers with text such as {text[words].iloc[0]!r}, and was read as categories"
        return as_category(column, note=f"{note}; use pandas.to_numeric if it holds numbers")
    return _text_number(text[~parsed], counts[~parsed].sum())


def _text_number(failed: pd.Series, count: int) -> Reading:
    note = "holds numbers as text, and was read as numbers"
    if count:
        note += (
            f"; {count:,} of its values, such as {failed.iloc[0]!r}, are not numbers and count as missing "
            "(clean them, or list it in categorical)"
        )
    return Reading("text number", note)


def _levels(column: pd.Series) -> Reading:
    names = _names(column).dropna()
    levels = pd.Series(sorted(names.unique()), dtype=object)
    if len(levels) >= max(4, 0.9 * len(names)):
        return as_category(column, "id", f"looks like an ID, with {len(levels):,} different values")
    folded = levels.str.strip().str.casefold()
    if folded.duplicated().any():
        one, other = levels[folded == folded[folded.duplicated()].iloc[0]].iloc[:2]
        note = (
            f"has levels that differ only in case or spaces, such as {one!r} and {other!r}; they stay apart"
        )
        return as_category(column, note=note)
    return as_category(column)
