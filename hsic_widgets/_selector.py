"""`Analysis` as a scikit-learn feature selector."""

import warnings
from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ._analysis import Analysis
from ._design.sides import Values
from ._options import Sparsity, check_sparsity, split_options
from ._table.intake import library, native
from ._table.labels import as_list
from ._types import Array


def _table(X: Any) -> Any:
    """Leave a table as it is, and check anything else as scikit-learn does, without changing its dtype."""
    if library(X) in ("anndata", "dask") or nw.dependencies.is_into_dataframe(X):
        return X
    if isinstance(X, dict) or nw.dependencies.is_polars_lazyframe(X):
        return native(X, "X")
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2:
        return X
    array = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False, input_name="X")
    # NumPy would turn the numbers into text too, in rows that hold both.
    return np.asarray(X, dtype=object) if isinstance(X, list) and array.dtype.kind == "U" else array


def _labels(X: Any) -> pd.Index | None:
    if library(X) == "anndata":
        return X.var_names
    labels = getattr(X, "column_names" if library(X) == "pyarrow" else "columns", None)
    return labels if isinstance(labels, pd.Index | None) else pd.Index(labels)


def _header(X: Any) -> Any:
    """Return a table with no rows for scikit-learn to check, whose names must be distinct strings."""
    labels = _labels(X)
    named = labels is not None and labels.inferred_type == "string" and labels.is_unique
    return pd.DataFrame(np.empty((0, X.shape[1])), columns=labels) if named else np.empty((0, X.shape[1]))


def _columns(X: Any, positions: Array) -> Any:
    """Slice first. A frame then becomes an array, as is usual, only if it is all of one numeric dtype."""
    if hasattr(X, "iloc"):
        part, dtypes = X.iloc[:, positions.tolist()], set(X.dtypes)
        numeric = isinstance(X, pd.DataFrame) and all(
            isinstance(d, np.dtype) and d.kind in "fiub" for d in dtypes
        )
        return part.to_numpy() if numeric and len(dtypes) == 1 else part
    if nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        part, dtypes = frame[:, positions.tolist()], set(frame.schema.dtypes())
        if len(dtypes) == 1 and dtypes.pop().is_float():
            return part.to_numpy() if len(positions) else np.empty((len(frame), 0))
        return part.to_native()
    if scipy.sparse.issparse(X) and X.format not in ("csr", "csc"):
        X = X.tocsr()
    return X[:, positions]


def _covariate_labels(covariates: Any, X: Any) -> list[Any]:
    """Values given to the constructor would not follow the rows into each fold, and would be pickled."""
    labels = as_list(covariates)
    values = isinstance(covariates, pd.Series) or len(getattr(covariates, "shape", ())) > 1
    too_many = any(isinstance(size, int) and len(labels) >= size > 0 for size in X.shape)
    if values or too_many or not all(map(pd.api.types.is_hashable, labels)):
        raise ValueError(
            "covariates must name columns of X, and leave at least one feature. "
            "Add their values to X as columns, so that they are split along with it."
        )
    return labels


class HSICSelector(SelectorMixin, BaseEstimator):
    """Select the few columns that matter, even non-linearly.

    `X` may be any table that `Analysis` reads, with text, dates and missing values. `transform` keeps the
    dtypes of the selected columns, so a frame of mixed dtypes comes back as a frame.

    Parameters
    ----------
    sparsity : int or "auto", default "auto"
        The most features to select.
    method, gamma, gamma_x, gamma_y, kernel_x, kernel_y, keep, exclude, debias, norm, radius
        As in `Analysis.select`. Both gammas are 0.7 unless given.
    scale, task, categorical, missing, quantise, cache_bytes, n_jobs, device, progress, random_state
        As in `Analysis`. There is no progress bar unless asked for.
    covariates : labels, optional
        Columns of `X` to adjust for, so that they are split along with it. They are never selected.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features_in_,)
        Each column's non-negative weight.
    selection_ : Selection
        The whole result, with its notes and substitutes. A pickle leaves out the rows kept for plots.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Defined when the columns of `X` have names that are all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> HSICSelector(2).fit(X, y).get_feature_names_out()
    array(['bmi', 's5'], dtype=object)
    """

    def __init__(
        self,
        sparsity: Sparsity = "auto",
        gamma_x: float | None = None,
        gamma_y: float | None = None,
        *,
        method: str = "scope",
        gamma: float | None = None,
        kernel_x: str = "gaussian",
        kernel_y: str = "auto",
        keep: Any = None,
        exclude: Any = None,
        debias: bool = True,
        norm: float = 1,
        radius: float = 1.0,
        scale: str | None = "rank",
        task: str = "auto",
        categorical: Any = None,
        covariates: Any = None,
        missing: str = "keep",
        quantise: bool | str = "auto",
        cache_bytes: int | None = None,
        n_jobs: int | None = -1,
        device: Any = "cpu",
        progress: Any = False,
        random_state: int | None = 0,
        solver: str = "auto",
        level: float = 0.05,
        fdr: float | None = None,
        groups: Any = None,
        order: Any = None,
        sample_weight: Any = None,
        event: Any = None,
        layer: str | None = None,
    ) -> None:
        self.sparsity = sparsity
        self.gamma_x = gamma_x
        self.gamma_y = gamma_y
        self.method = method
        self.gamma = gamma
        self.kernel_x = kernel_x
        self.kernel_y = kernel_y
        self.keep = keep
        self.exclude = exclude
        self.debias = debias
        self.norm = norm
        self.radius = radius
        self.scale = scale
        self.task = task
        self.categorical = categorical
        self.covariates = covariates
        self.missing = missing
        self.quantise = quantise
        self.cache_bytes = cache_bytes
        self.n_jobs = n_jobs
        self.device = device
        self.progress = progress
        self.random_state = random_state
        self.solver = solver
        self.level = level
        self.fdr = fdr
        self.groups = groups
        self.order = order
        self.sample_weight = sample_weight
        self.event = event
        self.layer = layer

    def _analyse(self, X: Any, y: Any, options: dict[str, Any]) -> Analysis:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if isinstance(y, str):
            raise ValueError(
                f"y must hold the target's values; got {y!r}. Pass X[{y!r}], and drop it from X."
            )
        return Analysis(X, Values(y), **options)

    def fit(self, X: Any, y: Any) -> Self:
        """Choose among the columns of `X`, of shape (n_rows, n_columns), for one or several targets `y`."""
        options = self.get_params(deep=False)
        sparsity = check_sparsity(options.pop("sparsity"))
        for_table, for_solve = split_options(options)
        X = _table(X)
        for_table["covariates"] = _covariate_labels(self.covariates, X)
        analysis = self._analyse(X, y, for_table)
        selection = analysis.select(sparsity, **for_solve)
        validate_data(self, _header(X), skip_check_array=True)
        self._labels = _labels(X)
        self.selection_, self.coef_ = selection, np.zeros(len(analysis.labels))
        self.coef_[[pick.column for pick in selection.picks]] = [pick.weight for pick in selection.picks]
        return self

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        X = _table(X)
        validate_data(self, _header(X), skip_check_array=True, reset=False)
        if not ((labels := _labels(X)) is None or self._labels is None or labels.equals(self._labels)):
            raise ValueError(
                "X has other column labels than in fit. Pass the same columns, in the same order."
            )
        return X

    def transform(self, X: Any) -> Any:
        """Return the selected columns of `X`, in their order there and with their dtypes."""
        X, positions = self._checked(X), self.get_support(indices=True)
        if not len(positions):
            warnings.warn(
                "No features were selected: nothing beats chance. Give a sparsity, or see selection_.notes.",
                stacklevel=2,
            )
        return _columns(X, positions)

    def score(self, X: Any, y: Any) -> float:
        """Return the share of the target kernel that the fitted weights explain on these rows.

        Higher is better, and 1 is the most. On the training rows it is ``selection_.explained``.
        """
        X = self._checked(X)
        options, _ = split_options({k: v for k, v in self.selection_.settings.items() if k != "sparsity"})
        return self._analyse(X, y, options).score(self.selection_)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        mask = np.zeros(len(self.coef_), dtype=bool)
        mask[[pick.column for pick in self.selection_.picks]] = True
        return mask

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if (selection := state.get("selection_")) is not None:
            state["selection_"] = replace(
                selection,
                values=pd.DataFrame(columns=selection.values.columns, dtype=float),
                target_values=pd.DataFrame(columns=selection.target_values.columns, dtype=float),
            )
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.categorical = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
