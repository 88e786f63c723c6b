"""The rule that maps each value of a tall table to one of 256 bins, and what each bin then stands for."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..._core.types import Array
from ..._core.work import spans
from .edges import just_above
from .levels import Levels

BINS = 256
MISSING = BINS - 1
MAX_LEVELS = BINS - 2
TILE_ROWS = 4096
TILE_COLUMNS = 64
"""A tile of float64 then takes 2 MB, so it is transposed inside the processor's cache."""
LEAST_SHARE = 1e-15
"""Keeps the normal score of a row with next to no weight finite: nearer to 1 than this, a share rounds to
1."""


class Summary(NamedTuple):
    """What adds over blocks of rows: the bins' counts and, if they are needed, `quantise`'s sums."""

    counts: Array
    sums: Array


class Bins(NamedTuple):
    """For each column and bin: its rows, their weight, their scaled value (NaN if missing), its variance."""

    counts: Array
    masses: Array
    centres: Array
    variances: Array


class Codebook(NamedTuple):
    """Edges (columns x 255, the last infinite), the levels of the categorical columns, and the scale."""

    edges: Array
    categories: dict[int, Levels]
    scale: str | None
    weighted: bool

    @classmethod
    def of(
        cls, edges: Array, categories: dict[int, Levels], scale: str | None, weighted: bool = False
    ) -> "Codebook":
        return cls(np.column_stack([edges, np.full(len(edges), np.inf)]), categories, scale, weighted)

    def part(self, columns: slice) -> "Codebook":
        return self._replace(edges=self.edges[columns], categories=within(self.categories, columns))

    def _units(self) -> Array:
        """Return a power of two for each column that brings it near 1, so that its squares stay in range."""
        size = np.abs(self.edges[:, [63, 191]]).max(axis=1)
        return np.ldexp(1.0, -np.frexp(np.where(size > 1e-300, size, 1))[1])

    def blank(self) -> Summary:
        width = len(self.edges)
        summed = width if self.weighted or self.scale != "rank" else 0
        return Summary(np.zeros((width, BINS), np.int32), np.zeros((summed, BINS, 3)))

    def encode_runs(self, values: Array, starts: Array, summary: Summary, weights: Array | None) -> Array:
        """Return the codes of float64 columns laid end to end, and add them to `summary`.

        `weights` has one for each value.
        """
        from .quantise_loop import quantise

        codes = np.empty(len(values), np.uint8)
        levelled = list(self.categories)
        counts, masses = summary.counts[levelled], summary.sums[levelled if self.weighted else [], :, 0]
        each = np.empty(0) if weights is None else weights
        quantise(values, each, starts, self.edges, self._units(), codes, *summary)
        for place, (column, levels) in enumerate(self.categories.items()):
            run = slice(starts[column], starts[column + 1])
            codes[run] = np.nan_to_num(levels.number(values[run]), nan=MISSING)
            summary.counts[column] = counts[place] + np.bincount(codes[run], minlength=BINS)
            if weights is not None:
                summary.sums[column, :, 0] = masses[place] + np.bincount(codes[run], weights[run], BINS)
        return codes

    def encode(self, block: Array, weights: Array | None = None) -> tuple[Array, Summary]:
        """Return the codes (columns x rows) of a block of rows with these weights, and their summary."""
        from .quantise_loop import transpose

        codes, summary = np.empty(block.shape[::-1], dtype=np.uint8), self.blank()
        room = np.empty(min(len(block), TILE_ROWS) * min(block.shape[1], TILE_COLUMNS))
        for rows in spans(len(block), TILE_ROWS):
            for columns in spans(block.shape[1], TILE_COLUMNS):
                tile = room[: block[rows, columns].size].reshape(-1, rows.stop - rows.start)
                transpose(block[rows, columns], tile)
                starts = np.arange(len(tile) + 1, dtype=np.int64) * (rows.stop - rows.start)
                share = Summary(summary.counts[columns], summary.sums[columns])
                each = None if weights is None else np.tile(weights[rows], len(tile))
                coded = self.part(columns).encode_runs(tile.ravel(), starts, share, each)
                codes[columns, rows] = coded.reshape(tile.shape)
        return codes, summary

    def bins(self, summary: Summary) -> Bins:
        """Say what each bin stands for, given the summary of all rows."""
        masses = summary.sums[:, :, 0] if self.weighted else summary.counts
        present = masses[:, :MISSING].astype(np.float64)
        centres, variances = np.full(masses.shape, np.nan), np.zeros(masses.shape)
        if self.scale == "rank":
            mixed = summary.counts[:, :MISSING] > 1
            mixed[:, 1:] &= just_above(self.edges[:, :-1]) < self.edges[:, 1:]
            centres[:, :MISSING], variances[:, :MISSING] = _normal_scores(present, mixed)
        else:
            centres[:, :MISSING], variances[:, :MISSING] = self._means(present, summary.sums[:, :MISSING, 1:])
        for column in self.categories:
            centres[column] = variances[column] = 0
        return Bins(summary.counts, masses, centres, variances)

    def _means(self, masses: Array, sums: Array) -> tuple[Array, Array]:
        units, used = self._units()[:, None], masses > 0
        offsets, squares = np.moveaxis(sums / np.maximum(masses, 1e-300)[:, :, None], 2, 0)
        with np.errstate(over="ignore", under="ignore"):
            lower = np.column_stack([self.edges[:, 0], self.edges[:, :-1]])
            means = np.where(used, lower + offsets / units, 0)
            deviations = np.sqrt(np.maximum(squares - offsets**2, 0)) / units
            if self.scale == "standard":
                shares = masses / np.maximum(masses.sum(axis=1, keepdims=True), 1e-300)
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


def _normal_scores(masses: Array, mixed: Array) -> tuple[Array, Array]:
    """Give each bin the score of its midrank. One that may hold several values varies as normal scores do."""
    upto = np.cumsum(masses, axis=1)
    observed = np.maximum(upto[:, -1:], 1e-300)
    # An empty bin beyond the outermost values takes their score, so that every score is finite.
    shares, used = (upto - masses / 2) / observed, masses > 0
    lowest = shares.min(axis=1, keepdims=True, where=used, initial=0.5).clip(LEAST_SHARE)
    highest = shares.max(axis=1, keepdims=True, where=used, initial=0.5).clip(0, 1 - LEAST_SHARE)
    centres = ndtri(shares.clip(lowest, highest))
    widths = masses / observed * np.sqrt(2 * np.pi) * np.exp(centres**2 / 2)
    # An outermost bin is an exponential tail, which varies about three times as much as an even one.
    outermost = (upto == masses) | (upto == observed)
    return centres, widths**2 * mixed * np.where(outermost, 1 / 4, 1 / 12)
