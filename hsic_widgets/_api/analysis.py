"""The one facade: read a table once, then ask it questions."""

import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._checks.describe import describe
from .._checks.screening import checked_design
from .._core.cache import Cache, CacheInfo
from .._core.labels import At, listing, locate_all
from .._core.options import (
    SolveOptions,
    Sparsity,
    TableOptions,
    check_names,
    check_sparsity,
    positive,
    solve_options,
    table_options,
    whole,
)
from .._core.types import Array, Label
from .._core.work import job
from .._data.design.arguments import read_data
from .._data.design.inputs import Inputs, read_inputs
from .._data.table.checksum import checksum
from .._hsic.gram.gram import Device, require_jax
from .._hsic.score import options_of, score
from .._model.effects.treatment import as_asked
from .._model.tests import Tests
from .._results import (
    Audit,
    Effects,
    Evaluation,
    GammaPath,
    Inquiry,
    NullCheck,
    Ranking,
    RegressionTable,
    Selection,
    SelectionPath,
    Stability,
    Suggestion,
)
from .audit import audit
from .compat import analysis_state
from .effects import effects
from .features import inquire, ranking
from .notes import on_table
from .paths import gamma_path, path
from .prediction.held_out import evaluate, methods_in
from .question import Question, feature_columns
from .regression import regression_table
from .resampling import null_check, stability
from .selection import answer, chosen, chosen_columns, confirmed_columns, solve

KERNEL_OPTIONS = ("gamma", "gamma_x", "gamma_y", "kernel_x", "kernel_y")
PICKLE_VERSION = 2


def _device(options: TableOptions, data: object) -> Device:
    if options.device == "cpu":
        return None
    require_jax("device='gpu'", "device='cpu'")
    from .._hsic.gram.device import find_device

    return find_device(options.device, data)


def _checked(selection: Any) -> Selection:
    if not isinstance(selection, Selection):
        raise ValueError(f"selection must be a Selection, as select returns; got {selection!r}.")
    return selection


class Analysis:
    """A table that has been read once, with the cache that makes each further question quick.

    Parameters
    ----------
    data : table or matrix of shape (n_rows, n_columns)
        NumPy, pandas, polars, Arrow, SciPy sparse, AnnData, Dask, or a list of rows. It is never changed.
    target : label, list of labels, or values
        Labelled input takes labels only; otherwise a label is a column's position.
    reuse : Analysis, optional
        Share its cache. Entries are keyed by content, so data that has changed is never confused with it.
    scale : {"rank", "standard", None}, default "rank"
        Normal scores, z-scores or raw values, for the features and the target.
    task : {"auto", "regression", "classification", "survival"}, default "auto"
    family : {"auto", "gaussian", "poisson"}, default "auto"
        The model behind a numeric target's effects. "poisson" has a log link and robust errors, so it also
        suits costs. "auto" takes it for counts and with `exposure`.
    categorical : labels, optional
        Columns to treat as unordered categories, beside those that hold text or categories.
    covariates : labels or values, optional
        What to adjust for, such as batch or age. They are never selected.
    groups : label or values, optional
        Rows that belong together, such as a patient's visits. Groups are independent; their rows are not.
    order : label, values or True, optional
        The rows are a series in this order, or as they stand.
    sample_weight : label or values, optional
        Sampling weights. Their scale does not matter, and 0 drops the row.
    exposure : label or values, optional
        The time at risk, or the number insured, behind each count. Its logarithm is an offset.
    event : label or values, optional
        True where the event was seen, which makes the target a censored time.
    entry : label or values, optional
        With `event`: when each row came under observation, on the target's clock.
    location : one to three labels, or values, optional
        Coordinates. Rows that lie near each other are not independent.
    structure : bool, default False
        Allow for what many columns share, such as ancestry or a hidden batch.
    treatment : label or values, optional
        Two levels. The question becomes which columns change this treatment's effect on the target.
    layer : str, optional
        The layer of an AnnData to read.
    missing : {"keep", "drop", "raise"}, default "keep"
        With "keep", being missing is a state of its own in that column's kernel.
    quantise : {"auto", True, False}, default "auto"
        Whether to put each column in 255 bins, which "auto" does for tall tables.
    cache_bytes : int, default 512 MiB
    n_jobs : int, default -1
        The cores to use: -1 for all, and None for one. The answer does not depend on it.
    device : {"cpu", "gpu"} or jax.Device, default "cpu"
    progress : bool or callable, default True
        Show a bar for work that takes over two seconds, or call ``progress(stage, done, total)``.
    random_state : int, default 0
        Seeds every sample of rows.

    Examples
    --------
    >>> from hsic_widgets import datasets
    >>> X, y, truth = datasets.non_additive()
    >>> analysis = Analysis(X, y)
    >>> analysis.select(3).support.tolist() == truth
    True
    >>> analysis.audit([50, 300]).missed
    [800]
    """

    def __init__(self, data: Any, target: Any, *, reuse: "Analysis | None" = None, **options: Any) -> None:
        self._options = table_options(options)
        if not isinstance(reuse, Analysis | None):
            raise ValueError(f"reuse must be an earlier Analysis; got {type(reuse).__name__}.")
        budget = self._options.cache_bytes
        self._cache: Cache = reuse._cache if reuse and reuse._cache.budget == budget else Cache(budget)
        self._device = _device(self._options, data)
        with self._job():
            self._columns = read_data(data, self._options)
            self._inputs = read_inputs(self._columns, target, self._options)
            self._design = checked_design(self._inputs, self._options, self._cache.get)

    def __getstate__(self) -> dict[str, Any]:
        """Store only what the design is built from, so that a pickle outlives changes to the engine."""
        options, inputs = dict(vars(self._options)), dict(vars(self._inputs))
        return {"version": PICKLE_VERSION, "options": options, "columns": self._columns, "inputs": inputs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = state if "version" in state else analysis_state(state)
        self._options, self._columns = TableOptions(**state["options"]), state["columns"]
        self._cache, self._device = Cache(self._options.cache_bytes), _device(self._options, None)
        self._inputs = Inputs(**state["inputs"])
        with self._job():
            self._design = checked_design(self._inputs, self._options, self._cache.get)

    def _job(self) -> AbstractContextManager[None]:
        return job(self._options.n_jobs, self._options.progress)

    def _question(self, options: SolveOptions) -> Question:
        return Question(self._design, options, self._cache, self._device)

    def _given(self, features: Any) -> Array:
        if isinstance(features, Selection):
            same = features.labels.equals(self.features)
            features = [At(self._design.features[p.position]) if same else p.label for p in features.picks]
        return feature_columns(self._design, features, "features")

    @property
    def task(self) -> str:
        """The task: "regression", "classification", "survival", or "mixed" for several of the first two."""
        return self._design.target.task

    @property
    def shape(self) -> tuple[int, int]:
        """The rows used and the feature columns."""
        return self._design.n, len(self._design.features)

    @property
    def labels(self) -> pd.Index:
        """The labels of all the input's columns."""
        return self._design.data.labels

    @property
    def features(self) -> pd.Index:
        """The labels of the feature columns: the input less the target and the covariates."""
        return self._design.labels

    @property
    def targets(self) -> list[Label]:
        """The labels of the targets."""
        return self._design.target.labels.tolist()

    @property
    def notes(self) -> list[str]:
        """Each thing that reading the table set aside, dropped or guessed."""
        return on_table(self._design)

    @property
    def suggestions(self) -> tuple[Suggestion, ...]:
        """The options that the table seems to need, such as `groups`. Each is also one of `notes`."""
        return self._design.suggestions

    @property
    def checksum(self) -> str:
        """The SHA-256 of the table and the target, as the report prints it."""
        with self._job():
            return checksum(self._columns, self._inputs.arguments["target"])

    def __repr__(self) -> str:
        return f"<Analysis: {self.task}, {self.shape[0]:,} rows x {self.shape[1]:,} features>"

    def describe_columns(self) -> pd.DataFrame:
        """Return a row for each input column: its role, kind, kernel, missing count and any note."""
        return describe(self._design)

    def cache_info(self) -> CacheInfo:
        """Return the cache's hits, misses, bytes and budget."""
        return self._cache.info()

    def with_target(self, target: Any) -> "Analysis":
        """Return an analysis of the same data and cache with another target, whose task is inferred anew."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._options = replace(self._options, task="auto")
        with self._job():
            other._inputs = read_inputs(self._columns, target, other._options)
            other._design = checked_design(other._inputs, other._options, self._cache.get, self._design)
        return other

    def select(self, sparsity: Sparsity = "auto", **options: Any) -> Selection:
        """Choose features.

        Parameters
        ----------
        sparsity : int, "auto" or "cv"
            The most features to select. "auto" takes those that the evidence supports, and "cv" the fewest
            that predict held-out rows about as well as the best number does.
        method : str, default "scope"
            Or "additive", "conditional", "lasso", "linear", "max_hsic" or "max_hsic_weights".
        gamma, gamma_x, gamma_y : float, default 0.7
            The kernels' gamma, in scaled units. `gamma` sets both, and the specific one wins.
        kernel_x : {"gaussian", "laplace"}, default "gaussian"
        kernel_y : {"auto", "gaussian", "laplace", "linear", "delta"}, default "auto"
        keep, exclude : labels, optional
            Features forced in or out. A kept one counts toward `sparsity`.
        debias : bool, default True
            Subtract each feature's chance-level relevance.
        norm, radius : default 1 and 1.0
            The ball for "max_hsic_weights".
        level : float, default 0.05
            The chance of confirming any false pick, over all the features searched.
        fdr : float, optional
            In place of `level`: the expected share of false picks among the confirmed.
        solver : {"auto", "exchange", "skscope"}, default "auto"
            "auto" and "exchange" are our own exchange search, and "skscope" lets skscope do the search.
        """
        sparsity, checked = check_sparsity(sparsity), solve_options(options)
        with self._job():
            return answer(self._question(checked), sparsity, self._options)

    def _preview(self, sparsity: Sparsity, **options: Any) -> Selection:
        """Return the picks of ``select(sparsity, **options)`` with no evidence. A fixed size runs no test."""
        sparsity, checked = check_sparsity(sparsity), solve_options(options)
        with self._job():
            question = self._question(checked)
            return chosen(question, solve(question, sparsity), sparsity, self._options)

    def _completed(self, preview: Selection) -> Selection:
        """Return the whole result of which `preview` has the picks."""
        return self.select(preview.settings["sparsity"], **vars(options_of(preview)))

    def path(self, max_sparsity: int = 20, **options: Any) -> SelectionPath:
        """Select at each sparsity up to `max_sparsity`, so that ``path[s]`` equals ``select(s)``."""
        most, checked = whole("max_sparsity", max_sparsity, 1), solve_options(options)
        with self._job():
            return path(self._question(checked), most, self._options, self._completed)

    def gamma_path(
        self, sparsity: Sparsity, gammas: Iterable[float] | None = None, **options: Any
    ) -> GammaPath:
        """Select at each gamma, used for both kernels. The default is ten from 0.02 to 20."""
        sparsity, checked = check_sparsity(sparsity), solve_options(options)
        with self._job():
            return gamma_path(self._question(checked), sparsity, gammas, self._options, self._completed)

    def score(self, selection: Selection) -> float:
        """Return the share of the target kernel that `selection`, with its weights fixed, explains here.

        On the rows that it was made from this is `selection.explained`. On held-out rows it can be negative.
        """
        with self._job():
            design, columns = self._design, self._given(_checked(selection))
            if design.target.treatment:
                design = self._question(options_of(selection)).design
            return score(design, selection, columns, self._cache, self._device)

    def joint_hsic(self, features: Any, **options: Any) -> float:
        """Return tr(K H L H) / n^2 for one kernel on all of `features`. It warns if it samples rows.

        The options are `gamma`, `gamma_x`, `gamma_y`, `kernel_x` and `kernel_y`, as in `select`.
        """
        from .._hsic.joint.value import joint_hsic

        check_names(options, KERNEL_OPTIONS)
        with self._job():
            value, notes = joint_hsic(
                as_asked(self._design, self._design.usable, self._cache),
                self._given(features),
                solve_options(options),
                self._cache,
            )
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return value

    def audit(self, features: Any, level: float = 0.05, *, exclude: Any = None) -> Audit:
        """Find the features, and the pairs, that still carry information given `features`.

        Parameters
        ----------
        features : labels or Selection
            What is given, beside the covariates. It may be empty.
        level : float, default 0.05
            The chance of any false alarm, features and pairs together.
        exclude : labels, optional
            Features not to test. By default, those that a `Selection` excluded.
        """
        level, given = positive("level", level, below=1), self._given(features)
        if exclude is None and isinstance(features, Selection):
            exclude = features.settings["exclude"]
        columns = np.setdiff1d(
            np.union1d(self._design.usable, given), locate_all(self.labels, exclude, "exclude")
        )
        with self._job():
            return audit(
                Tests(as_asked(self._design, columns, self._cache), columns, self._cache),
                given.tolist(),
                level,
            )

    def ranking(self, selection: Selection | None = None, **options: Any) -> Ranking:
        """Test every feature alone, and say why each is in or out of a selection.

        Give the `selection`, or else the options of `select` with which to make one.
        """
        if selection is not None and options:
            raise ValueError(
                f"A selection brings its own options. Give it, or {listing(list(options))}; not both."
            )
        with self._job():
            selection = self.select(**options) if selection is None else _checked(selection)
            return ranking(self._question(options_of(selection)), selection, self._given(selection))

    def effects(self, selection: Selection) -> Effects:
        """Return each pick's effect on each target, with its curve. `plots.effects` draws the result."""
        with self._job():
            return effects(self._question(options_of(_checked(selection))), selection, self._given(selection))

    def regression_table(self, features: Any) -> RegressionTable:
        """Fit one ordinary regression of all `features` and the covariates, as a paper's table reports it.

        `features` are labels or a `Selection`. Each number enters as a straight line, and each category with
        a reference level. `plots.forest` draws the result.
        """
        with self._job():
            selection = features if isinstance(features, Selection) else None
            return regression_table(self._design, self._given(features), self._cache, selection)

    def inquire(self, feature: Any, selection: Selection) -> Inquiry:
        """Return one feature's evidence, and why it is in or out. `plots.feature` draws the result."""
        (column,) = feature_columns(self._design, [feature], "feature").tolist()
        with self._job():
            return inquire(
                self._question(options_of(_checked(selection))), selection, self._given(selection), column
            )

    def null_check(self, draws: int = 40, sparsity: Sparsity = "auto", **options: Any) -> NullCheck:
        """Count how often ``select(sparsity, **options)`` confirms anything with the target shuffled.

        Groups are shuffled whole, and a series is shifted in time.
        """
        draws, sparsity, checked = whole("draws", draws, 1), check_sparsity(sparsity), solve_options(options)
        cache = Cache(self._cache.budget)  # So that the draws do not push out what the sliders need.
        confirm = partial(confirmed_columns, sparsity, checked, cache, self._device)
        with self._job():
            return null_check(self._design, confirm, draws, checked.fdr or checked.level)

    def evaluate(
        self, max_sparsity: int = 30, cv: Any = 5, estimator: Any = None, scoring: Any = None, **options: Any
    ) -> Evaluation:
        """Score the automatic selection and each sparsity on held-out rows, selecting anew in each fold.

        `cv` is a number of folds, which respect classes, groups and order. It, the default model (kernel
        ridge) and the default score can be replaced by scikit-learn's splitters, estimators and scorers.
        `method` may be a list.
        """
        most, methods = whole("max_sparsity", max_sparsity, 1), methods_in(options)
        with self._job():
            question = self._question(solve_options({**options, "method": methods[0]}))
            result = evaluate(question, methods, most, cv, estimator, scoring)
        return replace(result, notes=[*result.notes, *on_table(self._design, question.settled)])

    def stability(self, sparsity: Sparsity = "auto", resamples: int = 50, **options: Any) -> Stability:
        """Repeat ``select(sparsity, **options)`` on random halves of the rows, and count each feature."""
        resamples, checked = whole("resamples", resamples, 1), solve_options(options)
        choose = partial(chosen_columns, sparsity, checked, self._cache.budget, self._device)
        with self._job():
            return stability(self._design, self.select(sparsity, **options), choose, resamples)
