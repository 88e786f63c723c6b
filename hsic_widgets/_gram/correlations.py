"""Plain correlations, for the least-squares baseline."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._codes.ranked import standardise
from .._design.design import Design
from .._kernels import indicators
from .._types import Array
from .._work import spans, spread
from .cache import Cache


class Correlations:
    """Relevance and redundancy of standardised raw columns. A missing value stands at its column's mean."""

    def __init__(self, table: Design, cache: Cache) -> None:
        self._table, self._cache = table, cache
        targets, covariates = table.coded_target(table.target.classes), table.coded_covariates
        self.key = ("linear", table.ranked.raw_key, targets.raw_key, covariates and covariates.raw_key)
        self._basis = np.empty((0, table.n))
        if table.covariates:
            design = np.concatenate([self._side(covariates, j) for j in table.covariates.positions])
            _, sizes, axes = np.linalg.svd(design, full_matrices=False)
            self._basis = axes[sizes > 1e-8]
        parts = [self._adjusted(self._side(targets, j)) for j in table.target.columns.positions]
        self.target = (
            np.concatenate([part / max(float(np.linalg.norm(part)), 1e-300) for part in parts])
            / len(parts) ** 0.5
        )
        self.freedom = table.n - 1 - len(self._basis)

    def _side(self, coded: Any, column: int) -> Array:
        if coded.levels[column]:
            codes = coded.codes[column]
            return indicators(np.bincount(codes), balanced=True)[codes].T
        return np.nan_to_num(standardise(coded.raw(np.array([column]))))

    def _adjusted(self, rows: Array) -> Array:
        return rows - rows @ self._basis.T @ self._basis if len(self._basis) else rows

    def _unit(self, features: Array) -> Array:
        rows = self._adjusted(np.nan_to_num(standardise(self._table.ranked.raw(features))))
        norms = np.linalg.norm(rows, axis=1, keepdims=True)
        return rows / np.where(norms > 1e-6, norms, np.inf)

    def _against(self, probes: Array, features: Array) -> Array:
        blocks = [features[part] for part in spans(len(features), 2**17 // self._table.n)]
        return np.concatenate(
            spread(lambda block: np.vecdot(self._unit(block)[:, None], probes), blocks, "Correlations")
        )

    def relevance(self, features: Array) -> Array:
        """Return features x target dimensions."""
        return self._cache.rows([self.key], features, lambda _, ids: [self._against(self.target, ids)])[0]

    def redundancy(self, columns: Sequence[int], features: Array) -> Array:
        def compute(places: list[int], ids: Array) -> Array:
            return self._against(self._unit(np.array(columns)[places]), ids).T

        return self._cache.rows([(self.key, column) for column in columns], features, compute)
