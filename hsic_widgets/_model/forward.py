"""Forward selection among a shortlist, from products that are updated as each feature joins."""

from collections.abc import Sequence

import numpy as np

from .._core.types import Array, Functions, Positions
from .basis import COSINES, Block
from .fits import Fits
from .multiplicity import SMALLEST, Rule, best_transform
from .products import grams, times
from .residuals import EXHAUSTED, Residuals
from .shapes import LINE, SHARES, Outcome, least_kept, outcome, shape_tests, traces
from .tests import Tests, likeliest

LEAST, CELLS = 32, 2**19
"""A shortlist holds at least this many features, and more while each step reads at most this many cells."""


def shortlist(tests: Tests, results: Array) -> Positions:
    """Return the places of the likeliest results that were tested."""
    most = max(LEAST, CELLS // tests.pilot_rows)
    return likeliest(results, min(most, int(np.count_nonzero(results["p"] >= 0))))


class _Products:
    """Each feature's Gram matrix and products with the residuals in one transform, less the fit's span."""

    def __init__(self, residuals: Residuals, blocks: list[Block], functions: list[Functions]) -> None:
        self.residuals, span, self._blocks = residuals, residuals.span, []
        self._main, self._left = residuals.main, np.eye(len(residuals.main))
        self._tests: list[Array] = []
        self._firsts = [block.first for block in blocks]
        self._places = [(k, place) for k, block in enumerate(blocks) for place in range(len(block.places))]
        for mapped in map(span.transform, functions):
            loadings, whole = span.axes.times(mapped), grams(mapped)
            gram, least = whole - loadings @ loadings.mT, least_kept(whole, mapped.shape[-1])
            self._blocks.append((mapped, gram, times(mapped, self._main), least))

    def join(self, terms: Functions) -> None:
        """Take the new axes out of every product, with one pass over the features' functions."""
        span = self.residuals.span.plus(terms)
        axes = span.axes.latest(len(span.axes) - len(self.residuals.span.axes))
        self.residuals, explained = (
            Residuals(span, self.residuals.target, self.residuals),
            axes @ self._main.T,
        )
        self._left -= explained.T @ explained
        for mapped, gram, scores, _ in self._blocks:
            loadings = times(mapped, axes)
            gram -= loadings @ loadings.mT
            scores -= loadings @ explained

    def test(self) -> Outcome:
        """Test all features beside those that have joined. The p-values are without their guards."""
        variances, axes = np.linalg.eigh(self._left)
        kept = np.argsort(-variances)[: len(self.residuals.main)]
        whitener = (axes[:, kept] / np.sqrt(np.maximum(variances[kept], EXHAUSTED))).astype(np.float32)
        self._tests, table = [], np.empty((2, len(self._places), len(SHARES)))
        start = 0
        for first, (_, gram, scores, least) in zip(self._firsts, self._blocks, strict=True):
            self._tests.append(shape_tests(gram, least, first)[0])
            # A category's one test stands for each of a number's.
            table[:, start : (start := start + len(gram))] = traces(self._tests[-1], scores @ whitener)
        return outcome(table[0], table[1], self.residuals)

    def guarded(self, feature: int, shape: int) -> Array:
        """Return the p-value of one feature's latest test of some shape, from the rows themselves."""
        (block, place), residuals = self._places[feature], self.residuals
        tests = self._tests[block][place]
        matrix = tests[min(shape, len(tests) - 1)]
        own = residuals.span.outside(np.dot(matrix[matrix.any(axis=1)], self._blocks[block][0][place]))
        if not len(own):
            return np.ones(1)
        return residuals.guarded_tail(own[None], np.array([len(own)]), residuals.main, False)


def forward(
    on: Fits, selected: Sequence[int], waiting: Positions, room: float, rule: Rule | None
) -> list[int]:
    """Add the first of `waiting`, then the likeliest beside it, and so on, while they pass any `rule`.

    All are compared by their products alone. Only the likeliest goes back to the rows, for the guards of its
    test. Side tests and finer terms are left to the search, which tests whatever has joined once more.
    """
    blocks = list(on.basis.blocks(waiting, COSINES, line=True))
    columns = waiting[np.concatenate([waiting[:0], *(block.places for block in blocks)])]
    functions, joined = [on.basis.tested(waiting, block) for block in blocks], waiting[:1].tolist()
    products = [_Products(null.residuals, blocks, functions) for null in on.testable(selected)]
    is_open, is_line = ~np.isin(columns, joined), False
    while products and len(joined) < room and is_open.any():
        terms = on.terms(joined[-1:])[joined[-1]]
        for one in products:
            one.join(terms.start if is_line else np.vstack([terms.start, terms.bends]))
        if not (products := [one for one in products if len(one.residuals.main)]):
            break
        outcomes, size = [one.test() for one in products], len(selected) + len(joined) + 1
        transforms, p = best_transform(np.array([one.p for one in outcomes]))
        explained = np.max([one.explained for one in outcomes], axis=0)
        order = np.lexsort([-explained, np.maximum(p, 2 * SMALLEST)])
        for best in order[is_open[order] & (rule is None or rule.passes(p[order], size))].tolist():
            one, found = products[transforms[best]], outcomes[transforms[best]]
            is_open[best], is_line = False, found.best[best] == LINE
            guarded = found.raised(np.array([best]), one.guarded(best, found.best[best]))
            if rule is None or rule.passes(guarded[0] * len(products), size):
                joined.append(int(columns[best]))
                break
        else:
            break
    return joined
