"""What selections of each size are worth on rows that they have not seen."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._table.labels import counted
from .shown import Shown


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Shown):
    """Held-out scores, for which the features were selected anew inside each fold. Higher is better.

    With several methods, `scores` and the like describe the first, and ``evaluation[method]`` any other.

    Attributes
    ----------
    fold_scores : dict of str to DataFrame
        For each method, a row for each sparsity and a column for each fold.
    reference_scores : DataFrame
        The rows "all features" and "baseline", on the same folds. The baseline has any covariates, and no
        feature.
    metric : str
        Such as "R²", "AUC", "balanced accuracy" or "concordance".
    n_features : int
        How many "all features" are.
    """

    fold_scores: dict[str, pd.DataFrame]
    reference_scores: pd.DataFrame
    metric: str
    n_features: int
    notes: list[str]

    def __getitem__(self, method: str) -> "Evaluation":
        if method not in self.fold_scores:
            raise KeyError(f"This evaluation has {', '.join(map(repr, self.methods))}; got {method!r}.")
        return replace(self, fold_scores={method: self.fold_scores[method]})

    @property
    def methods(self) -> list[str]:
        return list(self.fold_scores)

    @property
    def _folds(self) -> pd.DataFrame:
        return self.fold_scores[self.methods[0]]

    @property
    def scores(self) -> pd.Series:
        """The mean over the folds, by sparsity."""
        return self._folds.mean(axis=1).rename("score")

    @property
    def std_errors(self) -> pd.Series:
        """The standard error of each of `scores`. Folds share training rows, so it is a rough guide."""
        return self._folds.sem(axis=1).rename("std_error")

    @property
    def all_features(self) -> float:
        """The mean score with every feature."""
        return float(self.reference_scores.loc["all features"].mean())

    @property
    def baseline(self) -> float:
        """The mean score with no feature."""
        return float(self.reference_scores.loc["baseline"].mean())

    @property
    def best(self) -> int:
        """The sparsity with the highest score. Having been picked out, that score is a little optimistic."""
        return int(self.scores.idxmax())

    @property
    def suggested(self) -> int:
        """The smallest sparsity that trails the best by no more than one standard error of the gap."""
        gaps = self._folds.loc[self.best] - self._folds
        return int((gaps.mean(axis=1) <= np.nan_to_num(gaps.sem(axis=1))).idxmax())

    @property
    def summary(self) -> str:
        def clause(method: str) -> str:
            one = self[method]
            size, by = one.suggested, f"by {method!r}, " * (len(self.methods) > 1)
            columns = counted(self.n_features, "column")
            return f"{by}{size:,} of {columns} score{'s' * (size == 1)} {self.metric} {one.scores[size]:.2f}"

        clauses = "; ".join(map(clause, self.methods))
        references = f"all of them {self.all_features:.2f}, and none {self.baseline:.2f}"
        return f"{clauses[0].upper()}{clauses[1:]}; {references}."

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each sparsity, with `score` and `std_error`: under each method, if several."""
        if len(self.methods) > 1:
            return pd.concat({method: self[method].to_frame() for method in self.methods}, axis=1)
        return pd.concat([self.scores, self.std_errors], axis=1)
