"""Fit a model on some columns of the training rows, and score it on the test rows."""

from typing import Any

import numpy as np
import pandas as pd

from .._design.design import Design
from .._design.rows import numbered
from .._table.sources import ALL
from .._types import Array
from . import metrics
from .kernel_ridge import KernelRidge
from .predictors import Predictors, predictors
from .splits import Split


def _outcome(design: Design, column: int) -> Array:
    """Return one target as scikit-learn or scikit-survival takes it, with the user's names for classes."""
    target, values = design.target, design.target.values[column]
    if target.event:
        return pd.DataFrame({"event": target.events, "time": values}).to_records(index=False).view(np.ndarray)
    if not target.classes[column]:
        return values
    reading = target.columns.reading(column)
    if reading.categories is not None and reading.categories.inferred_type in ("string", "integer"):
        return np.asarray(reading.restore(values))
    is_whole = (values == values.round()).all() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if is_whole else numbered(values)


def _metric_name(task: str, y: Array) -> str:
    if task == "classification":
        return "AUC" if len(np.unique(y)) <= 2 else "balanced accuracy"
    return "concordance" if task == "survival" else "R²"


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
        return metrics.concordance(y["time"], y["event"], predicted, weights)
    return (metrics.r_squared if metric == "R²" else metrics.balanced_accuracy)(y, predicted, weights)


class Scorer:
    """Scores sets of columns of an exactly coded design. Several targets get a model each, and the mean."""

    def __init__(self, design: Design, estimator: Any, scoring: Any) -> None:
        self._design, self._estimator, self._scorer = design, None, None
        self._outcomes = [_outcome(design, column) for column in range(len(design.target.tasks))]
        self._metrics = list(map(_metric_name, design.target.tasks, self._outcomes))
        self._fill, self._weight_argument = True, "sample_weight"
        self.notes: list[str] = []
        names = list(dict.fromkeys(self._metrics))
        self.metric = names[0] if len(names) == 1 else f"mean of {' and '.join(names)}"
        if len(self._outcomes) > 1:
            self.notes.append(f"Each score is the mean over the {len(self._outcomes)} targets.")
        if estimator is not None:
            self._adopt(estimator)
        if scoring is not None:
            from sklearn.metrics import get_scorer

            if not (isinstance(scoring, str) or callable(scoring)):
                raise ValueError(f"scoring must be one scikit-learn scorer, or its name; got {scoring!r}.")
            self._scorer = get_scorer(scoring)
            self.metric = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")

    def _adopt(self, estimator: Any) -> None:
        from sklearn.base import clone, is_classifier
        from sklearn.utils import get_tags
        from sklearn.utils.validation import has_fit_parameter

        if isinstance(estimator, type) or not all(hasattr(estimator, one) for one in ("fit", "get_params")):
            raise ValueError(
                f"estimator must be a scikit-learn estimator, such as Ridge(); got {estimator!r}."
            )
        name, tasks = type(estimator).__name__, self._design.target.tasks
        if wrong := [task for task in tasks if (task == "classification") != is_classifier(estimator)]:
            raise ValueError(f"estimator: {name} does not suit a target for {wrong[0]}. Change it, or task.")
        unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
        self._estimator = clone(estimator).set_params(**dict.fromkeys(unseeded, self._design.rows.seed))
        self._fill = not get_tags(estimator).input_tags.allow_nan
        step, last = estimator.steps[-1] if hasattr(estimator, "steps") else ("", estimator)
        self._weight_argument = f"{step}__sample_weight" if step else "sample_weight"
        if self._design.rows.weights is not None and not has_fit_parameter(last, "sample_weight"):
            self._weight_argument = ""
            self.notes.append(f"{name} takes no sample_weight, so only selection and scores are weighted.")

    def _predictors(self, columns: Array, split: Split) -> Predictors:
        design, covariates = self._design, self._design.covariates
        values, unordered = design.ranked.raw(columns).T, design.ranked.levels[columns] > 0
        if covariates:
            given = covariates.source.read(ALL, ALL)
            values = np.hstack([values, np.where(np.isfinite(given), given, np.nan)])
            unordered = np.append(unordered, np.isin(covariates.positions, covariates.unordered))
        return predictors(values, unordered, *split, self._fill)

    def _fit(self, target: int, X: Predictors, train: Array) -> Any:
        rows, argument = self._design.rows, self._weight_argument
        if self._estimator is None or not len(X.owners):  # With no column, the default model is a constant.
            balanced = self._scorer is None and self._metrics[target] == "balanced accuracy"
            model: Any = KernelRidge(
                self._design.target.tasks[target], X.owners, X.ordered, balanced, rows.seed
            )
            argument = "sample_weight"
        else:
            from sklearn.base import clone

            model = clone(self._estimator)
        weights = {argument: rows.weights[train]} if argument and rows.weights is not None else {}
        model.fit(X.train, self._outcomes[target][train], **weights)
        return model

    def __call__(self, columns: Array, split: Split) -> float:
        """Return the test rows' score, with the covariates beside these columns."""
        (train, test), X, scores = split, self._predictors(columns, split), []
        weights = self._design.rows.weights
        for target, y in enumerate(self._outcomes):
            model = self._fit(target, X, train)
            if self._scorer is None:
                each = np.ones(len(test)) if weights is None else weights[test]
                scores.append(_usual_score(self._metrics[target], model, X.test, y[test], each))
            else:
                given = {} if weights is None else {"sample_weight": weights[test]}
                try:
                    scores.append(float(self._scorer(model, X.test, y[test], **given)))
                except (AttributeError, TypeError, ValueError) as error:
                    raise ValueError(f"scoring={self.metric!r} does not suit this model: {error}") from error
        return float(np.mean(scores))

    def can_use(self, split: Split) -> bool:
        """Say whether every target varies in the training rows, and the test rows define a score."""
        train = split[0]
        for metric, y in zip(self._metrics, self._outcomes, strict=True):
            if len(np.unique(y[train])) < 2 or (metric == "concordance" and not y["event"][train].any()):
                return False
        return bool(np.isfinite(self(np.empty(0, np.intp), split)))
