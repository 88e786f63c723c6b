"""The tests of a design's features and pairs, each on as many of the rows as it needs and can afford."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

import numpy as np

from .._core.cache import Cache, digest
from .._core.options import LEVEL
from .._core.types import Array, Positions
from .._data.design.design import Design
from .._data.design.encoding import SAMPLE_ROWS, held_size
from .determined import is_summed, is_tabulated
from .fits import NO_PAIRS, Fits, Pairs
from .multiplicity import SMALLEST, Rule
from .neighbours import Neighbours, neighbours
from .response import TESTED_CLASSES
from .scores import GUARDED, untested

FULL_ROWS = 250_000
"""A few features are tested on up to this many rows, which shows an effect of 0.01% of the variance. At a
power of two, functions would collide in the processor's cache."""
FETCHED_ROWS = 2**15
"""The same for a table on a cluster, whose rows must first be brought here."""
SETTLED = 1e-6
"""An adjusted p-value this small on a sample passes any level in use, so more rows would only cost time."""
SCANNED_CELLS = 2**24
"""All features are scanned on as many rows as make this many cells, which takes about a quarter of a
second."""
ROUGH_PASSES, NEAR = 2, 20
"""A rough fit has so many passes of candidate terms. Within this factor of passing, a feature gets all."""
SHORTLIST = 16
"""So many of the likeliest features of a scan are tested closely."""
FEW_FEATURES = 128
"""With no more than this, all are tested closely."""
SUSPECT = 0.75
"""A regression leaves less than this of a target that its features determine, unless many act only
together."""


def likeliest(results: Array, most: int | None = None) -> Positions:
    """Order results by p-value, and by effect where that is too small to tell. Settled ones come first."""
    p, settled, places = (
        np.fmin(np.maximum(results["p"], SMALLEST), 2),
        results["settled"],
        np.arange(len(results)),
    )
    if most is not None and most < len(results):  # Sorting a million would take longer than testing them.
        roughly = p - 3 * settled
        places = np.flatnonzero(roughly <= np.partition(roughly, most)[most])
    return places[np.lexsort([-results["effect"][places], p[places], ~settled[places]])][:most]


class Tests:
    """Tests of `columns`. P-values allow for all usable features, so excluding one helps no other."""

    __test__ = False  # It is no class of pytest's.

    def __init__(self, design: Design, columns: Positions, cache: Cache) -> None:
        self.design, self.columns, self.cache = design, columns, cache
        self.count = max(len(design.usable), len(columns), 1)
        scanned = max(held_size((design.n, len(design.data))), SCANNED_CELLS // len(design.data))
        self.full_rows = min(design.n, min(FETCHED_ROWS, scanned) if design.is_remote else FULL_ROWS)
        # Each number of rows needs a fit of its own, so a sample must spare at least half of them.
        self.screening_rows = (
            self.full_rows if design.held is None or self.full_rows <= 2 * scanned else scanned
        )
        rows = design.rows
        unlike = rows.has_rare_class or (rows.classes is not None and rows.classes.max() >= TESTED_CLASSES)
        self.pilot_rows = self.full_rows if unlike or self.full_rows <= 2 * SAMPLE_ROWS else SAMPLE_ROWS
        self._fits: dict[int, Fits] = {}

    def _on(self, rows: int) -> Fits:
        if rows not in self._fits:
            self._fits[rows] = Fits(self.design, rows, self.cache)
        return self._fits[rows]

    @property
    def full(self) -> Fits:
        """For a few features, on as many rows as can be afforded."""
        return self._on(self.full_rows)

    @property
    def screening(self) -> Fits:
        """For scans of all features."""
        return self._on(self.screening_rows)

    @property
    def pilot(self) -> Fits:
        """A pilot sample at a tall table, if a small sample is like it."""
        return self._on(self.pilot_rows)

    def rule(self, level: float, fdr: float | None = None) -> Rule:
        return Rule(level, self.count) if fdr is None else Rule(fdr, self.count, True)

    def neighbours(self, columns: Sequence[int] | Positions) -> list[Neighbours]:
        """Return each column's neighbours among those tested, closest first."""
        found = neighbours(self.design, np.array(columns, np.intp), self.design.usable, self.cache)
        if np.array_equal(self.columns, self.design.usable):
            return found
        return [one._replace(columns=one.columns[np.isin(one.columns, self.columns)]) for one in found]

    def determines(self, given: Sequence[int], without: Sequence[int] = ()) -> bool:
        """Say whether these features, less any `without`, leave nothing of the target to explain."""

        def compute() -> bool:
            nulls, columns = self.pilot.testable(given, without), np.setdiff1d(given, without).astype(np.intp)
            if not nulls or not len(columns) or self.design.target.event:
                return not nulls
            if any(null.residuals.unexplained >= SUSPECT for null in nulls):
                return False
            return is_tabulated(self.pilot, columns) or is_summed(self.design, columns)

        if without and not self.determines(given):
            return False
        # Equal ranks can hide other values, so this answer belongs to this very design.
        return self.cache.get((self.design.identity, frozenset(given), frozenset(without)), compute)

    def _remember(self, question: Hashable, compute: Callable[[], Array]) -> Array:
        """Cache results, which the caller must copy before it changes them."""
        results = self.cache.get((self.design.identity, self.count, question), compute)
        results.flags.writeable = False
        return results

    def _on_sample(
        self,
        fits: Fits,
        columns: Positions,
        given: Sequence[int],
        fine: bool,
        without: Sequence[int] = (),
        guarded: float = GUARDED,
    ) -> Array:
        if not len(columns) or self.determines(given, without):
            return untested(len(columns))
        return fits.test(columns, given, fine, without, guarded)

    def test(
        self,
        columns: Sequence[int] | Positions,
        given: Sequence[int],
        fits: Fits | None = None,
        without: Sequence[int] = (),
    ) -> Array:
        """Test a few features closely. Unless told which `fits`, spare those that a pilot sample settles."""

        def compute() -> Array:
            on, tested = fits or self.pilot, np.array(columns, dtype=np.intp)
            results = self._on_sample(on, tested, given, True, without)
            if on.rows.n < self.full_rows:
                results["settled"] = settled = self.rule(SETTLED).passes(results["p"])
                if (is_open := ~settled & ~np.isin(tested, [*{*given} - {*without}])).any():
                    results[is_open] = self._closely(tested[is_open], given, without)
            return results

        rows = self.pilot_rows if fits is None else fits.rows.n
        return self._remember((tuple(columns), frozenset(given), frozenset(without), rows), compute)

    def _closely(self, columns: Positions, given: Sequence[int], without: Sequence[int]) -> Array:
        """Test features on all the rows that can be afforded.

        Most of that time goes to the later candidate terms, which serve to clear proxies. So they are
        sought only if some feature comes near to passing without them.
        """
        if given and not without and self.screening_rows < self.full_rows:
            rough = Fits(self.design, self.full_rows, self.cache, ROUGH_PASSES)
            results = self._on_sample(rough, columns, given, True)
            if not self.rule(LEVEL).passes(results["p"] / NEAR).any():
                return results
        return self.test(columns, given, self.full, without)

    def of_selected(self, column: int, given: Sequence[int]) -> Array:
        """Test one of the `given` features, given the others."""
        return self.test([column], given, without=[column])[0]

    def passing(self, columns: Positions, given: Sequence[int], rule: Rule) -> Array:
        """Scan for the features that pass a rule. The others' p-values may be too small to report.

        Where a scan shortlists features for closer tests, the order of all matters, and so do their guards.
        """
        is_close = len(self.columns) == len(columns) <= FEW_FEATURES and self.pilot_rows == self.design.n
        if not is_close or rule.is_fdr or self.design.held:
            return self.scan(columns, given)
        guarded = max(rule.threshold(), GUARDED / self.count)  # The usual levels then share their results.
        compute = partial(self._on_sample, self.full, columns, given, True, (), guarded)
        return self._remember(("passing", digest(columns), frozenset(given), guarded), compute)

    def scan(self, columns: Positions, given: Sequence[int], fits: Fits | None = None) -> Array:
        """Test any number of features, and then the likeliest closely. Any that is given is left untested."""
        is_part = len(columns) < len(self.columns)

        def compute() -> Array:
            results, others = untested(len(columns)), np.flatnonzero(~np.isin(columns, given))
            is_few = len(others) <= (2 * SHORTLIST if is_part or self.design.held else FEW_FEATURES)
            if not is_few:
                results = self._on_sample(fits or self.screening, columns, given, False)
                others = np.sort(likeliest(results, SHORTLIST))
            elif is_part:  # One by one, so that a slider's step tests only its new pick.
                for place, column in zip(others.tolist(), columns[others].tolist(), strict=True):
                    results[place] = self.test([column], given, fits)[0]
                return results
            elif len(others):  # With the given ones too, so that each scan finds their functions cached.
                return self.test(columns, given, fits)
            results[others] = self.test(columns[others], given, fits)
            return results

        return self._remember((digest(columns), frozenset(given), fits and fits.rows.n, is_part), compute)

    def pairs(self, columns: Positions, given: Sequence[int]) -> Pairs:
        """Test the likeliest pairs among all the columns or, if they are too many, the likeliest alone."""
        if len(others := columns[~np.isin(columns, given)]) < 2 or self.determines(given):
            return NO_PAIRS
        if len(others) > (most := self.screening.reach(given)):
            others = np.sort(columns[likeliest(self.scan(columns, given), most)])
        # One with under half the chi-square that it needs is not worth a test.
        return self.screening.pairs(others, given, float(np.log(self.rule(1).pairs)) ** 0.5)
