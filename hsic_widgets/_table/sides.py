"""The target and the covariates: given as labels or as values, and matched to the table's rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from .._types import Array
from . import sources
from .columns import Columns
from .intake import library, native, read, unindexed
from .labels import index_of, locate_all, matches


def _names_columns(data: Columns, value: Any) -> bool:
    """Tell labels from values. A list with one entry a row is values, unless each names a different column."""
    if isinstance(value, list) and len(value) == data.source.shape[0]:
        return all(matches(data.labels, item) for item in value) and len(set(value)) == len(value)
    if isinstance(value, list):
        return len(value) <= len(data) + (
            0 if data.annotations is None else data.annotations.shape[1]
        ) and all(pd.api.types.is_hashable(item) and not isinstance(item, pd.Series) for item in value)
    return isinstance(value, str | tuple | pd.Index) or (
        np.ndim(value) == 0 and not hasattr(value, "__len__")
    )


def read_side(data: Columns, value: Any, argument: str) -> tuple[Columns, Array]:
    """Read the target or the covariates. Return them with the positions that they take up in `data`."""
    rows = data.source.shape[0]
    is_values = (
        isinstance(value, pd.Index | tuple) and len(value) == rows and not matches(data.labels, value[0])
    )
    if library(value) == "dask" or is_values or not _names_columns(data, value):
        return _values(data, value, argument), np.empty(0, np.intp)
    extra = data.annotations
    found = locate_all(data.labels if extra is None else data.labels.append(extra.columns), value, argument)
    if not len(found):
        raise ValueError(f"{argument} is empty. Give a column label, a list of labels, or the values.")
    inside = found[found < len(data)]
    if extra is None or len(inside) == len(found):
        return data.pick(found), inside
    frame = extra.iloc[:, found[found >= len(data)] - len(data)].copy()
    for column in inside:
        frame[data.label(column)] = data.source.read(sources.ALL, np.array([column]))[:, 0]
    return _values(data, frame, argument), inside


def _values(data: Columns, value: Any, argument: str) -> Columns:
    rows = data.source.shape[0]
    distributed = hasattr(data.source, "beside")
    if library(value) == "dask" and not distributed:
        value = value.compute()
    if (
        isinstance(value, list)
        and value
        and all(np.shape(item) == (rows,) for item in value)
        and len(value) != rows
    ):
        parts = [pd.DataFrame(_aligned(data, native(item, argument), argument)) for item in value]
        value = unindexed(pd.concat([part.reset_index(drop=True) for part in parts], axis=1))
    if library(value) != "dask":
        value = _aligned(
            data, native(value.toarray() if scipy.sparse.issparse(value) else value, argument), argument
        )
    side = read(value, argument)
    if side.source.shape[0] != rows:
        raise ValueError(
            f"{argument} has {side.source.shape[0]:,} rows but data has {rows:,}. Give one a row."
        )
    if not len(side):
        raise ValueError(f"{argument} has no columns. Give a column label, a list of labels, or the values.")
    if isinstance(side.labels, pd.RangeIndex) or list(side.labels) in ([0], [""], [None]):
        stem = argument.removesuffix("s")
        side = replace(
            side, labels=index_of([stem] if len(side) == 1 else (f"{stem} {j}" for j in side.positions))
        )
    side = side.pick(side.positions)
    return side.on(data.source.beside(side.source)) if hasattr(data.source, "beside") else side


def _aligned(data: Columns, value: Any, argument: str) -> Any:
    """Put labelled values into the order of the table's rows."""
    if data.index is None or not isinstance(value, pd.DataFrame) or value.attrs.get("unindexed"):
        return value
    if len(value) != len(data.index) or value.index.equals(data.index):
        return value
    way_out = f"Align them, or pass {argument}.to_numpy() to match rows by position."
    strangers = value.index[~value.index.isin(data.index)]
    if len(strangers):
        raise ValueError(
            f"The index of {argument} has labels that data lacks, such as {strangers[0]!r}. {way_out}"
        )
    if not (value.index.is_unique and data.index.is_unique):
        raise ValueError(f"The indexes of {argument} and data differ and have repeated labels. {way_out}")
    return value.reindex(data.index)
