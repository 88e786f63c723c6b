"""The additive model on one sample of a design's rows: its fit to any set of features, and the tests."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array

from .._core.cache import Cache, digest
from .._core.pairs import affordable, reach, scan_pairs
from .._core.types import Array, Functions, Positions
from .._core.work import spans, spread
from .._data.design.adjustment import FEW_LEVELS, has_few_values, independent_values
from .._data.design.design import Design
from .._data.design.rows import numbered
from .._data.table.sources import by_column
from .basis import (
    BLOCK_CELLS,
    COSINES,
    FINE_COSINES,
    Basis,
    Block,
    Terms,
    category_terms,
    covariate_terms,
    standardised,
    time_terms,
)
from .candidates import PASSES, grown
from .model import TIME, AdditiveFit
from .multiplicity import best_transform
from .random_effects import place_kernels, shared_kernel
from .response import Response, response_of
from .scores import GUARDED, NullModel, score, untested
from .whitening import Transform, clusters_of, sums, transforms

T = TypeVar("T")
LISTED_PAIRS = 100
KEPT_ROWS = 2**15
"""On more rows a few features' functions would push the fit itself out of the cache."""


class Pairs(NamedTuple):
    """Rows of two columns, likeliest first, and the p-value of each pair by itself."""

    columns: Positions
    p: Array


NO_PAIRS = Pairs(np.empty((0, 2), dtype=np.intp), np.empty(0))


def covariate_number(place: int) -> int:
    """Turn a covariate's place into its number as a variable, or the number back into the place."""
    return TIME - 1 - place


class Fits:
    """Works on at most `most` rows. A fit depends only on its set of features, and is cached under that."""

    def __init__(self, design: Design, most: int, cache: Cache, passes: int = PASSES) -> None:
        """Each fit adds candidate terms in at most so many `passes`."""
        self._passes = passes
        self._design, self._cache, self.sample = design, cache, design.study(most)
        self.rows, self.target = self.sample.rows, self.sample.target
        if (precision := self.target.precision) is not None:
            weights = precision * (1 if self.rows.weights is None else self.rows.weights)
            self.rows = replace(self.rows, weights=weights / weights.mean())
        if self.target.exposure and self.rows.n < design.n and design.rows.classes is not None:
            # A sample that favours the rows with events would break the link between counts and exposure.
            self.rows = replace(self.rows, weights=design.rows.weights_of(self.sample.positions))
        self._is_whole = self.rows.n == design.n
        self._table = (design.coded.key, self._is_whole or digest(self.sample.positions))
        covariates = self.sample.covariates
        adjusted = covariates and (tuple(covariates.unordered), digest(self._covariate_values))
        self._study = (self._table, self.rows.key, adjusted, self.rows.structure and digest(design.usable))
        self._key = ("fits", self._study, self.target.key)
        self._latest: tuple[frozenset[int], tuple[NullModel, ...]] | None = None

    def remember(self, question: Hashable, compute: Callable[[], T]) -> T:
        return self._cache.get((self._key, question), compute)

    def remember_of_table(self, question: Hashable, compute: Callable[[], T]) -> T:
        """Cache what does not depend on the target."""
        return self._cache.get((self._table, question), compute)

    @cached_property
    def basis(self) -> Basis:
        design, positions, fetched = self._design, self.sample.positions, None
        if design.is_remote:
            fetched = self.remember_of_table(
                "codes", lambda: design.coded.codes_at(design.data.positions, positions)
            )
        return Basis(design.coded, None if self._is_whole else positions, fetched)

    @cached_property
    def _covariate_values(self) -> Array:
        if self.sample.covariates is None:
            return np.empty((0, self.rows.n))
        return by_column(self.sample.covariates.source)

    @cached_property
    def covariates(self) -> tuple[dict[int, Terms], list[Array]]:
        """The covariates as variables, and as strata: those with so many levels that means are subtracted."""

        def compute() -> tuple[Terms | Array, ...]:
            found: list[Terms | Array] = []
            for place, values in enumerate(self._covariate_values):
                codes, unordered = (
                    numbered(values),
                    self.sample.covariates and self.sample.covariates.unordered,
                )
                if place in (unordered or ()) or has_few_values(
                    codes, independent_values(codes, self.rows.groups)
                ):
                    found.append(codes if codes.max() >= FEW_LEVELS else category_terms(codes))
                else:
                    found.append(covariate_terms(values))
            return tuple(found)

        found = self.remember("covariates", compute)
        variables = {covariate_number(k): one for k, one in enumerate(found) if isinstance(one, Terms)}
        if self.rows.times is not None:
            variables[TIME] = time_terms(self.rows.times)
        return variables, [one for one in found if not isinstance(one, Terms)]

    @cached_property
    def transforms(self) -> list[Transform]:
        def compute() -> tuple[Transform, ...]:
            kernels = [] if self.rows.places is None else [place_kernels(self.rows)]
            if self.rows.structure:
                kernels.append((self.shared_kernel,))
            return tuple(
                replace(one, kernels=tuple(kernels)) for one in transforms(self.rows, self.covariates[1])
            )

        return list(self._cache.get(("transforms", self._study), compute))

    @cached_property
    def weights(self) -> Array | None:
        """How much of the table each row stands for."""
        if self.target.precision is not None:
            return self.rows.weights
        return self._design.rows.weights_of(self.sample.positions)

    @cached_property
    def by_cluster(self) -> csr_array | None:
        """Sums the rows by cluster."""
        clusters = clusters_of(self.rows)
        return None if clusters is None else sums(clusters)

    @property
    def shared_kernel(self) -> Functions:
        """What the usable columns share, whether or not they are excluded."""
        usable = self._design.usable
        return self.remember_of_table(("shared", digest(usable)), lambda: shared_kernel(self.basis, usable))

    @cached_property
    def response(self) -> Response:
        def marks() -> Array:
            ordered = self._design.usable[self._design.coded.levels[self._design.usable] == 0]
            return self.basis.codes(ordered[:: -(-len(ordered) // 256) or 1]).sum(axis=0, dtype=np.float64)

        return self.remember("response", lambda: response_of(self.target, self.rows.weights, marks))

    def terms(self, columns: Sequence[int]) -> dict[int, Terms]:
        if self.rows.n > KEPT_ROWS:
            return dict(zip(columns, spread(self.basis.terms, columns, "Fitting"), strict=True))
        return {j: self.remember_of_table(("terms", j), partial(self.basis.terms, j)) for j in columns}

    def nulls(self, given: Sequence[int], without: Sequence[int] = ()) -> tuple[NullModel, ...]:
        """Return the fit to the covariates and the `given` features in each transform, less any `without`."""

        def compute() -> tuple[NullModel, ...]:
            variables = self.covariates[0] | self.terms(sorted(given))
            return tuple(
                NullModel(grown(AdditiveFit.of(self.response, one, variables), self._passes))
                for one in self.transforms
            )

        # The latest fit is held too, since that of a tall table may not stay in the cache.
        if self._latest is None or self._latest[0] != frozenset(given):
            self._latest = None
            self._latest = frozenset(given), self.remember(("fit", frozenset(given), self._passes), compute)
        nulls = self._latest[1]
        return tuple(NullModel(null.fit.without(without)) for null in nulls) if without else nulls

    def fits(self, given: Sequence[int]) -> list[AdditiveFit]:
        return [null.fit for null in self.nulls(given)]

    def testable(self, given: Sequence[int], without: Sequence[int] = ()) -> list[NullModel]:
        """Return the fits that leave anything of the target."""
        return [null for null in self.nulls(given, without) if len(null.residuals.main)]

    def over_blocks(
        self,
        columns: Positions,
        count: int,
        work: Callable[[Functions, Block], Array],
        stage: str,
        line: bool = False,
    ) -> Array:
        """Apply `work` to the columns' functions, with `count` cosines, and join its rows in their order."""
        basis, key = self.basis, digest(columns)
        is_kept = line and basis.is_small(columns) and basis.n <= KEPT_ROWS
        blocks = list(basis.blocks(columns, count, line))

        def one(number: int) -> Array:
            def compute() -> Functions:
                return basis.tested(columns, blocks[number])

            functions = self.remember_of_table((key, count, number), compute) if is_kept else compute()
            return work(functions, blocks[number])

        parts = spread(one, range(len(blocks)), stage)
        results = np.empty((len(columns), *parts[0].shape[1:]), parts[0].dtype)
        for block, part in zip(blocks, parts, strict=True):
            results[block.places] = part
        return results

    def test(
        self,
        columns: Positions,
        given: Sequence[int],
        fine: bool,
        without: Sequence[int] = (),
        guarded: float = GUARDED,
    ) -> Array:
        """Return a `RESULT` for each column that is not in the fit. `fine` adds the test of finer cosines."""
        nulls, variables = self.nulls(given, without), {*given} - {*without}

        def work(functions: Functions, block: Block) -> Array:
            is_open = [column not in variables for column in columns[block.places].tolist()]
            if all(is_open):
                return _best(functions, block.first, nulls, guarded)
            results = untested(len(functions))
            if any(is_open):
                results[is_open] = _best(functions[is_open], block.first, nulls, guarded)
            return results

        return self.over_blocks(columns, FINE_COSINES if fine else COSINES, work, "Testing features", True)

    def reach(self, given: Sequence[int]) -> int:
        """Return how many columns one scan of pairs can cover."""
        counts = [min(affordable(np.inf), len(null.residuals.main)) for null in self.nulls(given)]
        return reach(self.rows.n, sum(counts))

    def pairs(
        self, columns: Positions, given: Sequence[int], least: float, without: Sequence[int] = ()
    ) -> Pairs:
        """Test the product of each likely pair's ranks as one more function.

        The scan's z-score must reach `least`, where the rows are independent and so that score means
        anything.
        """

        def compute() -> Pairs:
            if len(columns) < 2 or not (nulls := self.testable(given, without)):
                return NO_PAIRS
            functions, owners = self.basis.paired(columns)
            found, count = np.empty((0, 2), dtype=np.intp), affordable(self.rows.n * len(functions) ** 2)
            for null in nulls:
                transform = null.fit.transform
                pulled = null.residuals.span.transform.adjoint(null.residuals.main[:count])
                pairs, z = scan_pairs(functions, owners, pulled, LISTED_PAIRS)
                found = np.vstack([found, pairs[z >= least] if transform.is_identity else pairs])

            def work(part: slice) -> Array:
                products = standardised(functions[found[part]].prod(axis=1, keepdims=True))
                return _best(products, None, nulls, GUARDED, sides=False)["p"]

            parts = spread(work, spans(len(found), BLOCK_CELLS // self.rows.n), "Testing pairs")
            ends = owners[found]
            p = np.nan_to_num(np.concatenate([[], *parts]), nan=1) * np.bincount(owners)[ends].prod(axis=1)
            order = np.argsort(p, kind="stable")
            ends = np.sort(columns[ends[order]], axis=1)
            first = np.sort(np.unique(ends[:, 0] * len(self._design.data) + ends[:, 1], return_index=True)[1])
            first = first[:LISTED_PAIRS]
            return Pairs(ends[first], np.minimum(p[order][first], 1))

        return self.remember(("pairs", digest(columns), frozenset(given), frozenset(without), least), compute)


def _best(
    functions: Functions, first: int | None, nulls: Sequence[NullModel], guarded: float, sides: bool = True
) -> Array:
    """Test features in each transform, and take each one's best."""
    results = np.array(
        [
            score(functions, first, null, guarded, sides)
            if len(null.residuals.main)
            else untested(len(functions))
            for null in nulls
        ]
        or [untested(len(functions))]
    )
    if len(results) == 1:
        return results[0]
    which, p = best_transform(results["p"])
    best = results[which, np.arange(len(functions))]
    best["p"], best["transform"] = p, which
    for name in ("p_own", "p_observed"):
        best[name] = best_transform(results[name])[1]
    return best
