"""One table's HSIC values under one choice of kernels. The route depends on data and settings alone."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._codes.ranked import Ranked
from .._design.design import Design
from .._design.encoding import SAMPLE_ROWS
from .._design.tasks import check_classes
from .._kernels import MAX_RANK, Kernel
from .._options import SolveOptions
from .._table.labels import listing
from .._types import Array
from .._work import spans
from . import dense
from .basis import reach
from .cache import Cache
from .counts import CountMoments
from .factored import Adjustment, FactoredGram
from .row_moments import RowMoments

EXPLAINED_AWAY = 1e-3
"""A Gram matrix that keeps less of its norm than this after adjustment is a function of the covariates."""
QUANTILES = 32


def target_kernel(table: Design, options: SolveOptions) -> tuple[Kernel, tuple[bool, ...]]:
    """Return the kernel of ordered targets, and which targets are classes."""
    if table.target.event:
        if options.kernel_y not in ("auto", "linear"):
            raise ValueError(
                f"kernel_y={options.kernel_y!r} would mistake censoring for an effect. Use kernel_y='auto'."
            )
        return Kernel("linear", balanced=True), (False,)
    classes = (
        table.target.classes
        if options.kernel_y == "auto"
        else (options.kernel_y == "delta",) * len(table.target.tasks)
    )
    for column, as_classes in enumerate(classes):
        name, reading = repr(table.target.columns.label(column)), table.target.columns.reading(column)
        if as_classes == table.target.classes[column]:
            continue
        distinct = len(table.target.columns.source.tally(column))
        if as_classes:
            check_classes(name, distinct, table.n)
        elif reading.unordered and distinct > 2:
            raise ValueError(
                f"kernel_y={options.kernel_y!r} needs an ordered target, but {name} holds unordered "
                "categories. Use kernel_y='auto'."
            )
    name = "linear" if all(classes) else "gaussian" if options.kernel_y == "auto" else options.kernel_y
    return Kernel(name, 0.0 if name == "linear" else options.gamma_y, balanced=True), classes


def _moments(coded: Any, kernel: Kernel, cache: Cache, device: Any, double: bool) -> Any:
    return (RowMoments if isinstance(coded, Ranked) else CountMoments)(coded, kernel, cache, device, double)


def adjustment_of(table: Design, cache: Cache, device: Any = None) -> Adjustment | None:
    """Return what projects the covariates out. An ordered one gets a cosine for every 20 rows, up to 8."""
    if not table.covariates:
        return None
    smooth = Kernel("smooth", min(8, max(1, table.n // (20 * len(table.covariates)))))
    adjustment = Adjustment(
        _moments(table.coded_covariates, smooth, cache, device, True), len(table.covariates), cache
    )
    if table.n - 1 - adjustment.size < 3:
        raise ValueError(
            f"covariates leave too few of the {table.n:,} rows free. Adjust for fewer, or pool levels."
        )
    return adjustment


def _has_small_factors(table: Design, kernel: Kernel, cache: Cache) -> bool:
    """Guess each column's rank from how many kernel widths it covers, and weigh that against n."""
    coded = table.ranked
    if coded.scale == "rank":
        return 5.4 * reach(coded.n) * kernel.gamma**0.5 < max(128, (16 * coded.n) ** 0.5)

    def gaps() -> Array:
        parts = []
        for part in spans(len(coded.levels), 2**18 // coded.n):
            values = np.sort(coded.scaled(np.arange(part.start, part.stop)), axis=1)
            ends = np.linspace(0, 1, QUANTILES + 1) * np.maximum(coded.observed[part, None] - 1, 0)
            parts.append(np.nan_to_num(np.diff(np.take_along_axis(values, ends.astype(int), 1))))
        return np.concatenate(parts).clip(0, 1e30).astype(np.float32)

    ordered = table.usable[coded.levels[table.usable] == 0]
    widths = 2.7 * kernel.gamma**0.5 * cache.get((coded.key, "gaps"), gaps)[ordered].astype(np.float64)
    ranks = np.minimum(np.minimum(widths, coded.n / QUANTILES).sum(axis=1), coded.distinct[ordered])
    return not len(ranks) or (ranks.max() < 0.6 * MAX_RANK and np.mean(ranks**2) < max(48**2, 8 * coded.n))


class Hsic:
    """Relevance and redundancy on unit-norm Gram matrices. Several targets' kernels are summed."""

    def __init__(self, table: Design, options: SolveOptions, cache: Cache, device: Any = None) -> None:
        self.options, self.cache = options, cache
        kernel = Kernel(options.kernel_x, options.gamma_x)
        is_dense = False
        if isinstance(table.coded, Ranked):
            if table.n <= dense.MAX_ROWS:
                is_dense = kernel.name == "laplace" or not _has_small_factors(table, kernel, cache)
            elif kernel.name == "laplace":
                table = table.quantised
        self.table = table
        kernel_y, self.classes = target_kernel(table, options)
        adjustment = adjustment_of(table, cache, device)
        self.freedom = table.n - 1 - (adjustment.size if adjustment else 0)

        def gram(coded: Any, kernel: Kernel) -> Any:
            if is_dense:
                return dense.DenseGram(coded, kernel, adjustment, cache)
            return FactoredGram(
                _moments(coded, kernel, cache, device, coded.scale != "rank"), adjustment, cache
            )

        self.features = gram(table.coded, kernel)
        self.target = gram(table.coded_target(self.classes), kernel_y)
        self.key = (self.features.key, self.target.key, options.debias)
        self._sizes = np.full((3, len(table.data)), np.nan)

    @cached_property
    def target_sizes(self) -> tuple[Array, float, float, float]:
        """Each target's share of the summed kernel, and that kernel's norm, trace and relative error."""
        columns = self.table.target.columns.positions
        norm, trace, error, before = self.target.sizes(columns)
        if (lost := ~(norm > EXPLAINED_AWAY * before)).any():
            cause = "is a function of the covariates" if self.table.covariates else "has a constant kernel"
            raise ValueError(
                f"The target {listing(self.table.target.labels[lost])} {cause}, so nothing is left to "
                "explain. Check covariates and gamma_y."
            )
        shares = norm.mean() / norm
        squared = norm[0] ** 2
        if len(columns) > 1:
            squared = shares @ self.target.against(self.target, columns.tolist(), columns) @ shares
        return shares, float(squared**0.5), float(shares @ trace), float(shares @ error / squared**0.5)

    @cached_property
    def on_sample(self) -> "Hsic":
        """The same kernels on an exactly coded table of bounded length."""
        if self.table.sample() is self.table:
            return self
        most = dense.MAX_ROWS if self.options.kernel_x == "laplace" else SAMPLE_ROWS
        return Hsic(self.table.sample(most), self.options, self.cache)

    def _sized(self, features: Array) -> Array:
        """Return norms, and traces and errors as shares of them. They are held for this solve."""
        if len(new := features[np.isnan(self._sizes[0, features])]):
            norm, trace, error, before = self.features.sizes(new)
            alive = (norm > np.maximum(EXPLAINED_AWAY * before, 1e-150)) & self.table.coded.varies[new]
            norm = np.where(alive, norm, np.inf)
            self._sizes[:, new] = norm, trace / norm, error / norm
        return self._sizes[:, features]

    def norms(self, features: Array) -> Array:
        """Return the norms of the centred Gram matrices, with infinity for one that has vanished."""
        return self._sized(features)[0]

    def relevance(self, features: Array) -> Array:
        """With `debias`, each value is less its mean under independence."""
        shares, norm, trace, _ = self.target_sizes
        products = shares @ self.features.against(self.target, range(len(shares)), features)
        norms, traces, _ = self._sized(features)
        return (products / norms - self.options.debias * traces * trace / self.freedom) / norm

    def redundancy(self, columns: Sequence[int], features: Array) -> Array:
        values = self.features.against(self.features, columns, features)
        return values / self.norms(np.array(columns))[:, None] / self.norms(features)

    def chance_redundancy(self, columns: Array, features: Array) -> Array:
        """Return the mean of `redundancy` under independence."""
        return np.outer(self._sized(columns)[1] / self.freedom, self._sized(features)[1])

    def among(self, columns: Array) -> Array:
        """Return Q among some columns, made exactly symmetric."""
        q = self.redundancy(columns.tolist(), columns) if len(columns) else np.empty((0, 0))
        q = (q + q.T) / 2
        np.fill_diagonal(q, 1)
        return q

    def too_narrow(self, features: Array) -> tuple[Array, bool]:
        """Return the ordered features, and whether the target, under whose kernel most rows are alone."""
        _, norm, trace, _ = self.target_sizes
        least = max(8.0, self.freedom / 2) ** 0.5  # The identity's trace is the root of n times its norm.
        narrow = (self._sized(features)[1] > least) & (self.table.coded.levels[features] == 0)
        return features[narrow], trace / norm > least and not any(self.classes)

    def error(self, features: Array) -> float:
        """Bound the error of any value among these features. A factor's counts twice: once for its norm."""
        worst = float(self._sized(features)[2].max(initial=0))
        return min(1.0, 2 * (worst + max(worst, self.target_sizes[3])))
