"""Fit a model on some columns of the training rows, and score it on the test rows."""

from functools import partial
from inspect import Parameter, signature
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.recfunctions import repack_fields

from ..._core.types import Array
from ..._data.design.design import Design
from ..._data.design.rows import numbered
from ..._data.table.sources import ALL, by_column
from . import metrics
from .boosting import Boosting
from .kernel_ridge import KernelRidge
from .model import Model
from .predictors import Predictors, predictors, tree_predictors
from .sampling import Sampling, is_weighted, sampled_rows
from .splits import Split


def _outcome(design: Design, column: int) -> Array:
    """Return one target as scikit-learn or scikit-survival takes it, with the user's names for classes.

    Counts with an exposure become rates. Weighted by the exposure, they have the counts' Poisson deviance.
    """
    target, values = design.target, design.target.values[column]
    if target.event:
        fields = {"event": target.events, "time": values} | (
            {"entry": target.entries} if target.entry else {}
        )
        return pd.DataFrame(fields).to_records(index=False).view(np.ndarray)
    if not target.classes[column]:
        return values if target.exposures is None else values / target.exposures
    reading = target.columns.reading(column)
    if reading.categories is not None and reading.categories.inferred_type in ("string", "integer"):
        return np.asarray(reading.restore(values))
    is_whole = (values == values.round()).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if is_whole else numbered(values)


def _for_others(y: Array) -> Array:
    """scikit-survival's models and scorers take no time of entry."""
    return y if metrics.entries(y) is None else repack_fields(y[["event", "time"]])


def _metric_name(task: str, y: Array) -> str:
    if task == "classification":
        return "AUC" if len(np.unique(y)) <= 2 else "balanced accuracy"
    return {"survival": "concordance", "rate": "Poisson D²", "regression": "R²"}[task]


def _takes_weights(scorer: Any) -> bool:
    """Read its signature. One from `make_scorer` accepts weights only if the metric that it wraps does."""
    parameters = signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    return any(one.name == "sample_weight" or one.kind is Parameter.VAR_KEYWORD for one in parameters)


def _usual_score(metric: str, model: Any, X: Array, y: Array, weights: Array) -> float:
    if metric == "AUC":
        if hasattr(model, "decision_function"):
            scores = model.decision_function(X)
        else:
            has_chances = hasattr(model, "predict_proba")
            scores = model.predict_proba(X)[:, -1] if has_chances else model.predict(X) == model.classes_[-1]
        return metrics.auc(y == model.classes_[-1], np.ravel(scores), weights)
    predicted = np.ravel(model.predict(X))
    if metric == "concordance":
        if not isinstance(model, Model):
            from .estimator import predicts_time

            predicted = -predicted if predicts_time(model) else predicted
        return metrics.concordance(y["time"], y["event"], predicted, weights, metrics.entries(y))
    score = {"R²": metrics.r_squared, "Poisson D²": metrics.d_squared}.get(metric, metrics.balanced_accuracy)
    return score(y, predicted, weights)


class Scorer:
    """Scores sets of columns on a design's sample. Several targets get a model each, and the mean."""

    def __init__(self, whole: Design, estimator: Any, scoring: Any) -> None:
        self._design = design = whole.sample()
        self._outcomes = [_outcome(design, column) for column in range(len(design.target.tasks))]
        self._tasks = ("rate",) if design.target.exposure else design.target.tasks
        self._metrics = list(map(_metric_name, self._tasks, self._outcomes))
        self._sampling = Sampling(whole.rows, sampled_rows(whole), design.target.exposures)
        self.notes: list[str] = []
        if design.target.exposure:
            self.notes.append("Each model predicts the count per unit of exposure, weighted by exposure.")
        names = list(dict.fromkeys(self._metrics))
        self.metric = names[0] if len(names) == 1 else f"mean of {' and '.join(names)}"
        if len(self._outcomes) > 1:
            self.notes.append(f"Each score is the mean over the {len(self._outcomes)} targets.")
        self.model, self._estimator, self._scorer = "kernel ridge", None, None
        self._takes_missing: bool | None = False
        if estimator is not None:
            from .estimator import Estimator

            self._estimator = Estimator(estimator, design)
            self.model, self._takes_missing = self._estimator.name, None  # The first missing value will show.
            if is_weighted(design) and not self._estimator.takes_weights:
                self.notes.append(
                    f"{self.model} takes no sample_weight, so only selection and scores are weighted."
                )
        if design.target.entry and (estimator is not None or scoring is not None):
            self.notes.append("Your estimator or scorer is not told of entry, so late entry can bias it.")
        if scoring is not None:
            from sklearn.metrics import get_scorer

            if not (isinstance(scoring, str) or callable(scoring)):
                raise ValueError(f"scoring must be one scikit-learn scorer, or its name; got {scoring!r}.")
            self._scorer = get_scorer(scoring)
            self.metric = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")
            if is_weighted(design) and not _takes_weights(self._scorer):
                raise ValueError(
                    f"scoring={self.metric!r} takes no sample_weight, so it would ignore the rows' "
                    f"{'exposure' if design.target.exposure else 'weights'}. Use a scorer that does."
                )

    def _weights(self, rows: Array) -> Array | None:
        return None if self._sampling.weights is None else self._sampling.weights[rows]

    def _groups(self, rows: Array) -> Array | None:
        return None if self._design.rows.groups is None else self._design.rows.groups[rows]

    def _predictors(self, columns: Array, split: Split, boosted: bool) -> Predictors:
        design, covariates = self._design, self._design.covariates
        values, unordered = design.ranked.raw(columns).T, design.ranked.levels[columns] > 0
        if covariates:
            values = np.hstack([values, by_column(covariates.source).T])
            unordered = np.append(unordered, np.isin(covariates.positions, covariates.unordered))
        if boosted:
            return tree_predictors(values, unordered, *split)
        if self._estimator and self._takes_missing is None:
            X = predictors(values, unordered, *split, fill=False)
            if np.isnan(X.train).any() or np.isnan(X.test).any():
                y, groups = self._outcomes[0][split[0]], self._groups(split[0])
                self._takes_missing = self._estimator.takes_missing(X, _for_others(y), groups)
        return predictors(values, unordered, *split, fill=not self._takes_missing)

    def _fit(self, target: int, X: Predictors, train: Array, boosted: bool) -> Any:
        y, weights = self._outcomes[target][train], self._weights(train)
        if self._estimator and len(X.owners):
            rows = ALL if self._estimator.takes_weights else self._sampling.is_typical[train]
            return self._estimator.fit(
                X.train[rows], _for_others(y[rows]), weights, self._groups(train[rows])
            )
        # With no column, kernel ridge is a constant.
        kind = Boosting if boosted and len(X.owners) else KernelRidge
        balanced = self._scorer is None and self._metrics[target] == "balanced accuracy"
        model: Any = kind(self._tasks[target], X.owners, X.ordered, balanced, self._design.rows.take(train))
        if self._estimator and (scoring := self._estimator.own_scoring):
            from sklearn.metrics import get_scorer

            model.score = partial(get_scorer(scoring), model)  # A baseline must score as the estimator does.
        return model.fit(X.train, y, weights)

    def _score(self, target: int, model: Any, X: Array, test: Array) -> float:
        y, weights, scorer = self._outcomes[target][test], self._weights(test), self._scorer
        if scorer is None:
            each = np.ones(len(test)) if weights is None else weights
            return _usual_score(self._metrics[target], model, X, y, each)

        y = _for_others(y)

        def weighted(rows: Array, weights: Array) -> float:
            return float(scorer(model, X[rows], y[rows], sample_weight=weights))

        try:
            if weights is not None and _takes_weights(scorer):
                return self._sampling.debiased(weighted, test)
            typical = self._sampling.is_typical[test]
            return float(scorer(model, X[typical], y[typical]))
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"scoring={self.metric!r} does not suit this model: {error}") from error

    def _seen(self, target: int, rows: Array) -> Array | slice:
        missing = self._design.target.missing
        return ALL if missing is None else ~missing[target, rows]

    def __call__(self, columns: Array, split: Split, boosted: bool = False) -> float:
        """Return the test rows' score, with the covariates beside these columns."""
        (train, test), X = split, self._predictors(columns, split, boosted)
        scores = []
        for target in range(len(self._outcomes)):
            learnt, held = self._seen(target, train), self._seen(target, test)
            model = self._fit(target, X._replace(train=X.train[learnt]), train[learnt], boosted)
            scores.append(self._score(target, model, X.test[held], test[held]))
        return float(np.mean(scores))

    def can_use(self, split: Split) -> bool:
        """Say whether every target varies in the training rows, and the test rows define a score."""
        for target, (metric, y) in enumerate(zip(self._metrics, self._outcomes, strict=True)):
            train, test = (rows[self._seen(target, rows)] for rows in split)
            if (
                not len(test)
                or len(np.unique(y[train])) < 2
                or (metric == "concordance" and not y["event"][train].any())
            ):
                return False
        return bool(np.isfinite(self(np.empty(0, np.intp), split)))
