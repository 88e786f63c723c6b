"""The one intake: NumPy, pandas, polars, Arrow, SciPy sparse, AnnData and Dask become `Columns`."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse

from .._types import Array
from . import sources
from .columns import Columns
from .labels import index_of, locate_all
from .limits import check_shape, require_memory
from .reading import EXACT_INTEGERS, Reading, as_category, infer, is_plain


def library(value: Any) -> str:
    """Name the library that a value comes from, without importing it."""
    return type(value).__module__.partition(".")[0].removesuffix("_expr")


def read(data: Any, argument: str = "data", categorical: Any = None) -> Columns:
    """Read a table or matrix, with the columns that `categorical` names as unordered categories."""
    if library(data) == "anndata":
        return _anndata(data, categorical)
    if library(data) == "dask":
        from .cluster import read_dask

        return read_dask(data, categorical)
    data = native(data, argument)
    if argument == "data":
        check_shape(*data.shape)
    if isinstance(data, pd.DataFrame):
        return _frame(data, categorical)
    labels = pd.RangeIndex(data.shape[1])
    source = _sparse(data) if scipy.sparse.issparse(data) else sources.from_array(data)
    return Columns(source, labels, forced_categories(labels, categorical))


def native(data: Any, argument: str) -> Any:
    """Return a pandas frame, a 2-D numeric array or a sparse matrix."""
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return data.to_frame() if isinstance(data, pd.Series) else unindexed(pd.Series(data).to_frame())
    if isinstance(data, pd.DataFrame):
        return data
    if scipy.sparse.issparse(data):
        if data.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: split {argument} into real columns.")
        return data.reshape(-1, 1) if data.ndim == 1 else data
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise ValueError(f"{argument} is a lazy frame. Call .collect() on it, or pass a Dask DataFrame.")
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        frame = wrapped.to_frame() if isinstance(wrapped, nw.Series) else wrapped
        return unindexed(pd.DataFrame({name: _series(frame[name]) for name in frame.columns}, copy=False))
    if isinstance(data, dict):
        return unindexed(pd.DataFrame(data))
    return _array(data, argument)


def unindexed(frame: pd.DataFrame) -> pd.DataFrame:
    """Mark a frame that was built here, whose row labels mean nothing."""
    frame.attrs["unindexed"] = True
    return frame


def _series(column: nw.Series[Any]) -> Any:
    dtype = column.dtype
    if nw.is_ordered_categorical(column):
        return pd.Categorical(column.to_list(), column.cat.get_categories().to_list(), ordered=True)
    if dtype in (nw.Categorical, nw.Enum):
        return pd.Categorical(column.to_list())
    if (
        dtype.is_float()
        or (dtype.is_integer() and not column.null_count())
        or dtype in (nw.Datetime, nw.Duration)
    ):
        return column.to_numpy()
    return pd.Series(column.to_list(), dtype=object)


def _array(data: Any, argument: str) -> Array | pd.DataFrame:
    if isinstance(data, np.ma.MaskedArray):
        return unindexed(pd.DataFrame(data))
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{argument} has rows of different lengths: {error}") from error
    if array.dtype.names:
        return unindexed(pd.DataFrame(array))
    if array.ndim not in (1, 2):
        got = f"{array.ndim} dimensions" if array.ndim else f"a {type(data).__name__}"
        raise ValueError(
            f"{argument} must be a table or matrix, rows by columns; got {got}. To use a file, read it with pandas."
        )
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: split {argument} into real columns.")
    if array.dtype.kind in "US" and isinstance(data, list):
        array = np.asarray(data, dtype=object)
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind in "iu" and not is_plain(array.dtype) and array.size:
        require_memory(array.size, f"Reading {argument}")
        if max(-int(array.min()), int(array.max())) <= EXACT_INTEGERS:
            return array
    return array if is_plain(array.dtype) else unindexed(pd.DataFrame(array))


def flat(labels: pd.Index) -> pd.Index:
    return labels.to_flat_index() if isinstance(labels, pd.MultiIndex) else labels


def forced_categories(labels: pd.Index, categorical: Any) -> dict[int, Reading]:
    return {int(column): Reading("category") for column in locate_all(labels, categorical, "categorical")}


def frame_readings(frame: pd.DataFrame, categorical: Any) -> dict[int, Reading]:
    """Apply the column rules to every column that is not a plain NumPy number."""
    readings = forced_categories(flat(frame.columns), categorical)
    dtypes = frame.dtypes.tolist()
    ruled = {dtype for dtype in set(dtypes) if not is_plain(dtype)}
    if ruled & {np.dtype(np.int64)}:
        integers = np.flatnonzero(frame.dtypes == np.int64)
        block = frame.iloc[:, integers]
        small = (block.max() <= EXACT_INTEGERS).to_numpy() & (block.min() >= -EXACT_INTEGERS).to_numpy()
        for column in integers[small]:
            dtypes[column] = None
    for column, dtype in enumerate(dtypes if ruled else []):
        if dtype is not None and dtype in ruled:
            values = frame.iloc[:, column]
            readings[column] = as_category(values) if column in readings else infer(values)
    return readings


def _frame(frame: pd.DataFrame, categorical: Any) -> Columns:
    labels = flat(frame.columns)
    index = None if frame.attrs.get("unindexed") else frame.index
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in set(frame.dtypes)):
        return Columns(_sparse(frame.sparse.to_coo()), labels, forced_categories(labels, categorical), index)
    readings = frame_readings(frame, categorical)
    require_memory(8 * len(frame) * len(readings), "Converting the columns that are not plain numbers")
    source = sources.from_frame(frame, readings)
    return Columns(source, labels, readings, index)


def _sparse(matrix: Any) -> sources.Sparse:
    require_memory(
        matrix.nnz * (matrix.dtype.itemsize + 8.0) + 8.0 * matrix.shape[1], "Reading the sparse matrix"
    )
    own = scipy.sparse.csc_array(matrix, copy=matrix.format == "csc")
    own.sum_duplicates()
    own.eliminate_zeros()
    return sources.Sparse(own)


def _anndata(data: Any, categorical: Any) -> Columns:
    data = data.to_memory() if data.isbacked else data
    if data.X is None:
        raise ValueError("data is an AnnData with no X. Set X to the layer to analyse.")
    labels, annotations = index_of(data.var_names), data.obs.copy()
    forced = locate_all(labels.append(annotations.columns), categorical, "categorical")
    for name in annotations.columns[forced[forced >= len(labels)] - len(labels)]:
        annotations[name] = annotations[name].astype(object).astype("category")
    matrix = read(data.X, categorical=forced[forced < len(labels)])
    return replace(matrix, labels=labels, index=data.obs_names, annotations=annotations)
