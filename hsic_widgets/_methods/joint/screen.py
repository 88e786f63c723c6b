"""Cheap scores that cut a wide table down to the candidates that a joint method can afford."""

from dataclasses import replace

import numpy as np

from ..._codes.ranked import Ranked
from ..._design.design import Design
from ..._gram.cache import Cache
from ..._gram.objective import Hsic
from ..._options import SolveOptions
from ..._types import Array
from ..._work import spans, spread

PAIR_COMPONENTS = 3
SCAN_WORK, LEAST_ROWS = 2 * 10**10, 2048
"""The scan thins the rows until columns^2 x rows is this, but leaves at least half of `LEAST_ROWS`."""


def marginal_order(sample: Design, columns: Array, options: SolveOptions, cache: Cache) -> Array:
    """Return places in `columns`, by falling HSIC of that column alone."""
    hsic = Hsic(sample, replace(options, kernel_x="gaussian", debias=True), cache)
    # Rounding lets equal values tie, where the order of summation would otherwise part them.
    return np.argsort(-hsic.relevance(columns).round(5), kind="stable")


def _scores(ranked: Ranked, columns: Array, rows: Array) -> Array:
    """Return standardised ranks. A category is split in two, with alternate levels on each side."""
    scores = np.empty((len(columns), len(rows)), np.float32)
    for part in spans(len(columns), 2**18 // len(rows)):
        block = columns[part]
        values = np.nan_to_num(ranked.quantiles(block), nan=0.5)
        unordered = ranked.levels[block] > 0
        values[unordered] = ranked.codes[block[unordered]] % 2
        values = values[:, rows]
        values -= values.mean(axis=1, keepdims=True)
        scores[part] = values / np.maximum(values.std(axis=1, keepdims=True), 1e-9)
    return scores


def strongest_pairs(
    ranked: Ranked, columns: Array, rows: Array, target: Array, count: int
) -> tuple[Array, Array]:
    """Return the pairs of places whose product best follows a leading target feature, and their z-scores.

    Each place is listed with its best later partner only, so one strong feature cannot fill the list.
    """
    stride = -(-len(rows) // max(LEAST_ROWS, SCAN_WORK // len(columns) ** 2))
    scores, leading = _scores(ranked, columns, rows[::stride]), target[::stride, :PAIR_COMPONENTS].T
    leading = leading - leading.mean(axis=1, keepdims=True)
    leading = (leading / np.maximum(np.linalg.norm(leading, axis=1, keepdims=True), 1e-9)).astype(np.float32)
    best, partners = np.zeros(len(columns)), np.zeros(len(columns), np.intp)

    def scan(part: slice) -> None:
        later = scores[part.start :].T
        z = np.triu(np.max([np.abs(scores[part] * feature @ later) for feature in leading], axis=0), 1)
        best[part], partners[part] = z.max(axis=1), z.argmax(axis=1) + part.start

    spread(scan, spans(len(columns) - 1, 256), "Scanning pairs")
    first = np.argsort(-best, kind="stable")[:count]
    first = first[best[first] > 0]
    return np.stack([first, partners[first]], axis=1), best[first]
