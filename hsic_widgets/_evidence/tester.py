"""Tests of features and pairs on one set of a design's rows, given any other features."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from .._codes.remote import RemoteSource
from .._design.design import Design
from .._gram.cache import Cache, digest
from .._kernels import Kernel
from .._types import Array
from .._work import spans, spread
from .contrasts import Contrast, contrasts
from .functions import BLOCK_CELLS, COSINES, FINE_COSINES, Block, Functions, Terms, standardised
from .pairs import reach, scan_pairs
from .residuals import COLLINEAR, LEADING, Residuals, Response, residuals, whitener
from .scores import DETERMINED, RESULT, score, untested

T = TypeVar("T")
TESTED_CLASSES = 128
LISTED_PAIRS = 100


class Pairs(NamedTuple):
    """Rows of two columns, likeliest first, and the p-value of each pair by itself."""

    columns: Array
    p: Array


class Tester:
    """Works on at most `most` rows. Each answer is cached under the whole of its question."""

    def __init__(self, design: Design, most: int, cache: Cache) -> None:
        self._design, self._cache = design, cache
        study = design.study(most)
        self.rows, self.target, self._adjustment = study.rows, study.target, study.adjustment
        self.positions = study.positions if most < design.n else None
        adjusted = self._adjustment and self._adjustment.key
        self._sample = (design.coded.key, self.positions is not None and digest(self.positions))
        self._key = ("tests", self._sample, self.rows.key, self.target.key, adjusted)

    def remember(self, question: Hashable, compute: Callable[[], T]) -> T:
        return self._cache.get((self._key, question), compute)

    @cached_property
    def functions(self) -> Functions:
        coded, fetched = self._design.coded, None
        if isinstance(self._design.data.source, RemoteSource):
            rows = np.arange(coded.n) if self.positions is None else self.positions
            fetched = self._cache.get(self._sample, lambda: coded.codes_at(self._design.data.positions, rows))
        return Functions(coded, self.positions, fetched)

    def _adjust(self, functions: Array) -> Array:
        """Remove the constant and the covariates. A function that they determine becomes zero."""
        centred = functions - functions.mean(axis=-1, keepdims=True)
        least = 1e-9 * np.vecdot(functions, functions)
        if self._adjustment:
            least = np.maximum(least, DETERMINED * np.vecdot(centred, centred))
            centred = self._adjustment.project(centred.reshape(-1, self.rows.n)).reshape(functions.shape)
        centred[np.vecdot(centred, centred) <= least] = 0
        return centred

    def _project(self, functions: Array) -> Array:
        if self._adjustment:
            return self._adjustment.project(functions)
        return functions - functions.mean(axis=-1, keepdims=True)

    @cached_property
    def _contrasts(self) -> list[Contrast]:
        return contrasts(self.rows, self._adjustment)

    @cached_property
    def factors(self) -> list[Array]:
        """Each target's functions: its normal score, its classes' indicators or its martingale residual."""
        weights = self.rows.weights
        return list(
            self.remember(
                "target",
                lambda: tuple(self.target.factors(Kernel("linear"), "rank", weights, most=TESTED_CLASSES)),
            )
        )

    @cached_property
    def response(self) -> Response:
        numeric = [task == "regression" for task in self.target.tasks]
        covariates = self._adjustment.basis if self._adjustment else np.empty((0, self.rows.n))
        return Response(
            self._project(standardised(np.vstack(self.factors, dtype=np.float32) * self.rows.n**0.5)),
            np.repeat(numeric, list(map(len, self.factors))),
            self.target.risk_sets(self.rows.weights) if self.target.event else None,
            covariates,
        )

    def _terms(self, column: int) -> Terms:
        def compute() -> Terms:
            always, finer = self.functions.terms(column)
            always = standardised(self._adjust(always))
            basis, finer = whitener(always, np.zeros(len(always))) @ always, self._adjust(finer)
            left = finer - finer @ basis.T @ basis
            return Terms(
                always[always.any(axis=1)], left[np.vecdot(left, left) > DETERMINED * np.vecdot(finer, finer)]
            )

        return self.remember(("terms", column), compute)

    def residuals(self, given: Sequence[int]) -> tuple[Residuals, ...]:
        """Return what is left in each contrast that has anything left. `given` is sorted."""

        def compute() -> tuple[Residuals, ...]:
            terms = [self._terms(column) for column in given]
            fits = (residuals(self.response, one, terms, self._project) for one in self._contrasts)
            return tuple(fit for fit in fits if len(fit.main))

        return self.remember(("residuals", tuple(given)), compute)

    def weakest_first(self, given: Sequence[int]) -> list[int]:
        """Order features roughly by what they add, from one additive fit of independent rows."""

        def compute() -> tuple[int, ...]:
            terms = [self._terms(column).always for column in sorted(given)]
            stacked, ends = np.vstack(terms), np.cumsum([len(one) for one in terms])
            inverse = np.linalg.inv(stacked @ stacked.T / self.rows.n + COLLINEAR * np.eye(len(stacked)))
            slopes = inverse @ (stacked @ self.response.functions.T)
            parts = [slice(end - len(one), end) for end, one in zip(ends, terms, strict=True)]
            added = [np.vdot(slopes[at], np.linalg.solve(inverse[at, at], slopes[at])) for at in parts]
            return tuple(
                np.sort(given)[
                    np.argsort(added / np.sqrt(np.diff(ends, prepend=0) + 1), kind="stable")
                ].tolist()
            )

        return list(self.remember(("weakest", tuple(sorted(given))), compute) if given else given)

    def _score(self, functions: Array, first: int | None, fits: Sequence[Residuals]) -> Array:
        """Take each feature's best contrast, and pay for as many as could test it."""
        if not fits:
            return untested(len(functions))
        functions = self._adjust(functions)
        results = np.array([score(functions, first, fit) for fit in fits])
        best = results[np.nan_to_num(results["p"], nan=2).argmin(axis=0), np.arange(len(functions))]
        best["p"] = np.minimum(best["p"] * np.count_nonzero(results["p"] >= 0, axis=0), 1)
        return best

    def test(self, columns: Array, given: Sequence[int], fine: bool) -> Array:
        """Return a `RESULT` for each column, whose `partner` is a column. `fine` adds the finer cosines."""
        given = sorted(given)

        def compute() -> Array:
            fits, functions = self.residuals(given), self.functions
            blocks = list(functions.blocks(columns, FINE_COSINES if fine else COSINES))

            def work(block: Block) -> Array:
                return self._score(functions.tested(columns, block), block.first, fits)

            results = np.empty(len(columns), RESULT)
            for block, part in zip(blocks, spread(work, blocks, "Testing features"), strict=True):
                results[block.places] = part
            results["partner"] = np.append(given, -1)[results["partner"]]
            return results

        return self.remember(("test", digest(columns), tuple(given), fine), compute)

    def correlates(self, columns: Array, of: Array) -> Array:
        """Return the size of the rank correlation of each of `of` (rows) with each of `columns`."""

        def compute() -> Array:
            own, whose = self.functions.paired(of)

            def work(part: slice) -> Array:
                functions, owners = self.functions.paired(columns[part])
                sizes = np.zeros((len(of), part.stop - part.start), dtype=np.float32)
                np.maximum.at(sizes, (whose[:, None], owners), np.abs(own @ functions.T) / self.rows.n)
                return sizes

            return np.hstack(
                spread(work, spans(len(columns), BLOCK_CELLS // self.rows.n), "Finding correlates")
            )

        return self.remember(("correlates", digest(columns), digest(of)), compute)

    def reach(self, given: Sequence[int]) -> int:
        """Return how many columns one scan of pairs can cover."""
        return reach(self.rows.n, sum(min(LEADING, len(fit.main)) for fit in self.residuals(sorted(given))))

    def pairs(self, columns: Array, given: Sequence[int], least: float) -> Pairs:
        """Test the product of each likely pair's ranks as one more function.

        The scan's z-score must reach `least`, where the rows are independent and so that score means
        anything.
        """
        given = sorted(given)

        def compute() -> Pairs:
            fits = [fit.main_only() for fit in self.residuals(given)]
            if len(columns) < 2 or not fits:
                return Pairs(np.empty((0, 2), dtype=np.intp), np.empty(0))
            functions, owners = self.functions.paired(columns)
            found = np.empty((0, 2), dtype=np.intp)
            for fit in fits:
                pairs, z = scan_pairs(
                    functions, owners, fit.contrast.adjoint(fit.main[:LEADING]), LISTED_PAIRS
                )
                found = np.vstack([found, pairs[z >= least * (fit.contrast.matrix is None)]])

            def work(part: slice) -> Array:
                return self._score(functions[found[part]].prod(axis=1, keepdims=True), None, fits)["p"]

            parts = spread(work, spans(len(found), BLOCK_CELLS // self.rows.n), "Testing pairs")
            ends = owners[found]
            p = np.nan_to_num(np.concatenate([[], *parts]), nan=1) * np.bincount(owners)[ends].prod(axis=1)
            order = np.argsort(p, kind="stable")
            ends = np.sort(columns[ends[order]], axis=1)
            first = np.sort(np.unique(ends[:, 0] * len(self._design.data) + ends[:, 1], return_index=True)[1])
            first = first[:LISTED_PAIRS]
            return Pairs(ends[first], np.minimum(p[order][first], 1))

        return self.remember(("pairs", digest(columns), tuple(given), least), compute)
