"""The rule that maps each value of a tall table to one of 256 bins, and what each bin then stands for."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .._types import Array
from .._work import spans
from .edges import just_above
from .levels import Levels

BINS = 256
MISSING = BINS - 1
MAX_LEVELS = BINS - 2
TILE_CELLS = 2**16
TILE_ROWS = 4096


class Summary(NamedTuple):
    """What adds over blocks of rows: the bins' counts and, unless the scale is rank, `quantise`'s sums."""

    counts: Array
    sums: Array


class Bins(NamedTuple):
    """For each column and bin: its rows, their scaled value (NaN if missing), and their variance about it."""

    counts: Array
    centres: Array
    variances: Array


class Codebook(NamedTuple):
    """Edges (columns x 255, the last infinite), the levels of the categorical columns, and the scale."""

    edges: Array
    categories: dict[int, Levels]
    scale: str | None

    @classmethod
    def of(cls, edges: Array, categories: dict[int, Levels], scale: str | None) -> "Codebook":
        return cls(np.column_stack([edges, np.full(len(edges), np.inf)]), categories, scale)

    def part(self, columns: slice) -> "Codebook":
        return self._replace(edges=self.edges[columns], categories=within(self.categories, columns))

    def _units(self) -> Array:
        """Return a power of two for each column that brings it near 1, so that its squares stay in range."""
        size = np.abs(self.edges[:, [63, 191]]).max(axis=1)
        return np.ldexp(1.0, -np.frexp(np.where(size > 1e-300, size, 1))[1])

    def blank(self) -> Summary:
        width = len(self.edges)
        return Summary(np.zeros((width, BINS), np.int32), np.zeros((width * (self.scale != "rank"), BINS, 2)))

    def encode_runs(self, values: Array, starts: Array, summary: Summary) -> Array:
        """Return the codes of float64 columns laid end to end, and add them to `summary`."""
        from .quantise_loop import SIDE, quantise

        codes, hints = np.empty(len(values), np.uint8), np.empty(2 * SIDE, np.uint8)
        before = {column: summary.counts[column].copy() for column in self.categories}
        quantise(values, starts, self.edges, self._units(), codes, *summary, hints)
        for column, levels in self.categories.items():
            run = slice(starts[column], starts[column + 1])
            codes[run] = np.nan_to_num(levels.number(values[run]), nan=MISSING)
            summary.counts[column] = before[column] + np.bincount(codes[run], minlength=BINS)
        return codes

    def encode(self, block: Array) -> tuple[Array, Summary]:
        """Return the codes (columns x rows) of a block of rows, and their summary."""
        codes, summary = np.empty(block.shape[::-1], dtype=np.uint8), self.blank()
        for rows in spans(len(block), TILE_ROWS):
            for columns in spans(block.shape[1], TILE_CELLS // TILE_ROWS * 2):
                tile = np.ascontiguousarray(block[rows, columns].T, dtype=np.float64)
                starts = np.arange(len(tile) + 1, dtype=np.int64) * tile.shape[1]
                share = Summary(summary.counts[columns], summary.sums[columns])
                codes[columns, rows] = (
                    self.part(columns).encode_runs(tile.ravel(), starts, share).reshape(tile.shape)
                )
        return codes, summary

    def bins(self, summary: Summary) -> Bins:
        """Say what each bin stands for, given the summary of all rows."""
        counts = summary.counts[:, :MISSING].astype(np.float64)
        centres, variances = np.full(summary.counts.shape, np.nan), np.zeros(summary.counts.shape)
        if self.scale == "rank":
            mixed = counts > 1
            mixed[:, 1:] &= just_above(self.edges[:, :-1]) < self.edges[:, 1:]
            centres[:, :MISSING], variances[:, :MISSING] = _normal_scores(counts, mixed)
        else:
            centres[:, :MISSING], variances[:, :MISSING] = self._means(counts, summary.sums[:, :MISSING])
        for column in self.categories:
            centres[column] = variances[column] = 0
        return Bins(summary.counts, centres, variances)

    def _means(self, counts: Array, sums: Array) -> tuple[Array, Array]:
        units, used = self._units()[:, None], counts > 0
        offsets, squares = np.moveaxis(sums / np.maximum(counts, 1)[:, :, None], 2, 0)
        with np.errstate(over="ignore", under="ignore"):
            lower = np.column_stack([self.edges[:, 0], self.edges[:, :-1]])
            means = np.where(used, lower + offsets / units, 0)
            deviations = np.sqrt(np.maximum(squares - offsets**2, 0)) / units
            if self.scale == "standard":
                shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
                power = -np.frexp(np.abs(means).max(axis=1, keepdims=True))[1]
                means, deviations = np.ldexp(means, power), np.ldexp(deviations, power)
                means = (means - np.vecdot(shares, means)[:, None]) * used
                size = np.sqrt(np.vecdot(shares, means**2 + deviations**2))[:, None]
                means, deviations = (part / np.where(size > 0, size, 1) for part in (means, deviations))
            return means, np.minimum(deviations, 1e150) ** 2


def within(categories: dict[int, Levels], columns: slice) -> dict[int, Levels]:
    """Return the categories among a run of columns, numbered from its start."""
    run = range(columns.start, columns.stop) if categories else ()
    return {place: categories[column] for place, column in enumerate(run) if column in categories}


def _normal_scores(counts: Array, mixed: Array) -> tuple[Array, Array]:
    """Give each bin the score of its midrank. One that may hold several values varies as normal scores do."""
    observed = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    upto, least = np.cumsum(counts, axis=1), 0.5 / observed
    centres = ndtri(((upto - counts / 2) / observed).clip(least, 1 - least))
    widths = counts / observed * np.sqrt(2 * np.pi) * np.exp(centres**2 / 2)
    # An outermost bin is an exponential tail, which varies about three times as much as an even one.
    outermost = (upto == counts) | (upto == observed)
    return centres, widths**2 * mixed * np.where(outermost, 1 / 4, 1 / 12)
