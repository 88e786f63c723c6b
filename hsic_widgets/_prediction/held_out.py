"""Select anew inside each fold, at each size, and score the picks on the rows held out."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._design.encoding import SAMPLE_CELLS
from .._gram.cache import Cache, digest
from .._methods.automatic import Decision
from .._methods.catalogue import at_size, check_size, method_of, support
from .._methods.joint.choose import interacting
from .._methods.problem import Problem
from .._options import OPTIONS
from .._results import Evaluation
from .._table.labels import counted
from .._table.limits import MIN_ROWS
from .._types import Array
from .._work import track
from .scoring import Scorer
from .splits import Split, splits

FOLDS, CV_SPARSITY = 5, 50
EVERY_SIZE, GROWTH = 30, 1.15
"""Every size is scored up to the default limit. Beyond it the curve is flat, and sizes grow by this."""
CLEAR_ERRORS, CLEAR_SHARE = 3, 0.05
"""A clear lead is this many standard errors (t at 2% with five folds), and this share of the leader's gain
over the baseline."""


def _sizes(least: int, most: int) -> list[int]:
    sizes = [least]
    while sizes[-1] < most:
        sizes.append(min(most, sizes[-1] + 1 if sizes[-1] < EVERY_SIZE else int(sizes[-1] * GROWTH)))
    return sizes


class _Folds:
    """A problem's splits, and what is needed to score any method on them."""

    def __init__(self, problem: Problem, cv: Any, estimator: Any, scoring: Any) -> None:
        self.problem, self.sample = problem, problem.design.sample()
        self.score = Scorer(self.sample, estimator, scoring)
        offered, self.notes = splits(problem.design, self.sample, cv)
        if (fewest := min(len(train) for train, _ in offered)) < MIN_ROWS:
            raise ValueError(f"A fold has {counted(fewest, 'training row')}; selecting needs {MIN_ROWS}.")
        self.splits = [one for one in track(offered, "Splitting", len(offered)) if self.score.can_use(one)]
        why = "their rows hold too few classes, values or events"
        if not self.splits:
            raise ValueError(f"No fold can be scored by {self.score.metric}: {why}. Use fewer folds.")
        if lost := len(offered) - len(self.splits):
            self.notes.append(f"Left out {lost} of the {len(offered)} folds, since {why}.")
        self.notes += self.score.notes
        self.widest = SAMPLE_CELLS // self.sample.n
        self.always_chosen = problem.columns

    def _sets(self, split: Split, methods: Sequence[str], sizes: list[int], every: bool) -> Iterator[Array]:
        """Yield each method's columns at each size and then, with `every`, all the columns and none."""
        whole, train = self.problem, self.sample.subset(split[0])
        cache = Cache(whole.cache.budget)  # Its own, so that folds do not push out what the sliders need.
        # skscope seldom improves on the exchange search, and would take most of the time.
        solver = "exchange" if whole.options.solver == "auto" else whole.options.solver
        for method in methods:
            problem = Problem(
                train, replace(whole.options, method=method, solver=solver), cache, whole.device
            )
            yield from (support(problem, size) for size in sizes)
            self.always_chosen = np.intersect1d(self.always_chosen, support(problem, sizes[-1]))
        if every:
            columns = whole.columns
            if len(columns) > self.widest:
                columns = columns[np.argsort(-problem.relevance[columns], kind="stable")[: self.widest]]
            yield from (columns, columns[:0])

    def _scores(self, methods: Sequence[str], sizes: list[int], every: bool) -> Iterator[float]:
        for number, split in enumerate(self.splits, 1):
            known: dict[bytes, float] = {}
            try:
                for columns in map(np.sort, self._sets(split, methods, sizes, every)):
                    if (key := digest(columns)) not in known:
                        known[key] = self.score(columns, split)
                    if not np.isfinite(known[key]):
                        raise ValueError(f"{counted(len(columns), 'column')} scored {known[key]}.")
                    yield known[key]
            except ValueError as error:
                raise ValueError(f"Evaluation failed in fold {number}. {error}") from error

    def table(self, methods: Sequence[str], sizes: list[int], every: bool = False) -> Array:
        """Return a row for each set of `_sets`, and a column for each fold."""
        shape = len(self.splits), len(methods) * len(sizes) + 2 * every
        scores = track(self._scores(methods, sizes, every), "Evaluating", shape[0] * shape[1])
        return np.reshape(list(scores), shape).T


def _leads(leader: Array, other: Array, baseline: float) -> bool:
    """Say whether one row of fold scores is clearly above another."""
    gaps = pd.Series(leader - other)
    return bool(gaps.mean() > max(CLEAR_ERRORS * gaps.sem(), CLEAR_SHARE * abs(leader.mean() - baseline)))


def _best_row(scores: pd.DataFrame) -> Array:
    return scores.loc[scores.mean(axis=1).idxmax()].to_numpy()


def _advice(folds: _Folds, result: Evaluation) -> list[str]:
    """Name a method that predicts clearly better. "conditional" is tried unasked if much seems missed."""
    first, *others = result.methods
    own, compared = _best_row(result.fold_scores[first]), {one: result.fold_scores[one] for one in others}
    everything = result.reference_scores.loc["all features"].to_numpy()
    if not others and first != "conditional" and len(folds.splits) > 1:
        with suppress(ValueError):  # It may refuse a table, such as one in raw units, that `first` accepts.
            missed = np.setdiff1d(interacting(folds.problem), folds.always_chosen)
            if len(missed) or _leads(everything, own, result.baseline):
                sizes = sorted({*result.scores.index[1::4], result.scores.index[-1]})
                compared["conditional"] = pd.DataFrame(folds.table(["conditional"], sizes), sizes)
    return [
        f"method={method!r} predicts clearly better: {result.metric} {scores.mean(axis=1).max():.2f} with "
        f"{counted(scores.mean(axis=1).idxmax(), 'feature')}, against at most {own.mean():.2f} for {first!r}."
        for method, scores in compared.items()
        if _leads(_best_row(scores), own, result.baseline)
    ]


def _notes(folds: _Folds, result: Evaluation) -> Iterator[str]:
    design, sample = folds.problem.design, folds.sample
    yield from _advice(folds, result)
    own, baseline = _best_row(result.fold_scores[result.methods[0]]), result.reference_scores.loc["baseline"]
    if len(folds.splits) > 1 and not _leads(own, baseline.to_numpy(), result.baseline):
        yield f"No size of {result.methods[0]!r} predicts clearly better than no feature at all."
    yield "The best score on the curve is a little optimistic, since it was picked out among the sizes."
    yield from folds.notes
    if design.covariates:
        yield "Every model has the covariates too, the baseline included."
    if sample.n < design.n:
        favoured = ", which favours any rare class" * (design.rows.classes is not None)
        yield f"The evaluation used a sample of {sample.n:,} of the {design.n:,} rows{favoured}."
    if result.n_features > folds.widest:
        yield f'"All features" are the {folds.widest:,} most relevant in each fold: a model cannot hold more.'


def _evaluate(folds: _Folds, methods: Sequence[str], sizes: list[int]) -> Evaluation:
    table, index = folds.table(methods, sizes, every=True), pd.Index(sizes, name="sparsity")
    parts = np.split(table[:-2], len(methods))
    result = Evaluation(
        {method: pd.DataFrame(part, index) for method, part in zip(methods, parts, strict=True)},
        pd.DataFrame(table[-2:], ["all features", "baseline"]),
        folds.score.metric,
        len(folds.problem.columns),
        [],
    )
    return replace(result, notes=list(_notes(folds, result)))


def methods_in(options: Mapping[str, Any]) -> list[str]:
    """Return the one method or the several that these solve options name."""
    named = options.get("method", OPTIONS["method"].default)
    listed = named if isinstance(named, list | tuple) and named else [named]
    return list(dict.fromkeys(OPTIONS["method"].checked("method", one) for one in listed))


def evaluate(
    problem: Problem,
    methods: Sequence[str],
    most: int,
    cv: Any = FOLDS,
    estimator: Any = None,
    scoring: Any = None,
) -> Evaluation:
    """Score each method at sizes up to `most`. Nothing is cached that depends on a user's object."""
    check_size(problem, most, "max_sparsity")
    for method in methods:  # Refuse before any work is done.
        method_of(
            Problem(problem.design, replace(problem.options, method=method), problem.cache, problem.device)
        )
    sizes = _sizes(max(1, len(problem.kept)), min(most, len(problem.columns)))

    def compute() -> Evaluation:
        return _evaluate(_Folds(problem, cv, estimator, scoring), methods, sizes)

    if estimator is not None or not isinstance(scoring, str | None) or type(cv) is not int:
        return compute()
    design, sample = problem.design, problem.design.sample()
    study = sample.target.key, sample.rows.key, sample.rows.seed, sample.adjustment and sample.adjustment.key
    key = "evaluation", design.n, sample.ranked.raw_key, study, problem.options.key, str(problem.device)
    return copy.deepcopy(problem.memory(key)((*methods, most, cv, scoring), compute))


def by_prediction(problem: Problem) -> Decision:
    """Choose the smallest size that predicts held-out rows about as well as the best."""
    try:
        result = evaluate(problem, [problem.options.method], len(problem.kept) + CV_SPARSITY)
    except ValueError as error:
        raise ValueError(f"sparsity='cv' could not cross-validate, so give a number. {error}") from error
    size, last = result.suggested, result.scores.index[-1]
    choice, notes = at_size(problem, size), result.notes
    if size == last < len(problem.columns):
        notes.append(f"sparsity='cv' stops at {last} features, and more may help. Try evaluate({2 * last}).")
    reason = f"Size by cross-validation, the least that predicts about as well as the best: {result.summary}"
    return Decision(choice._replace(notes=(*choice.notes, *notes)), reason)
