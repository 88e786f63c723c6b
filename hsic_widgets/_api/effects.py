"""The picks' effects on each target, as the fields of a `Pick` and as a result of their own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.labels import called, index_of
from .._core.types import Array, Label, Positions
from .._data.design.design import Design
from .._data.design.target import Target
from .._model.effects.curves import Comparison
from .._model.effects.estimates import Estimate, Estimates, Pair
from .._model.effects.gam import MOST_PAIRS
from .._model.evidence import Evidence
from .._model.scores import INTERACTION, MAIN, SPREAD
from .._model.tests import Tests
from .._results import Effect, Effects, Selection
from .._results.numbers import HAZARD_RATIO, MEASURES, Interaction
from .._text import directions as words
from .directions import label_of, of_side_test, shown, worded
from .evidence import evidence_for
from .methods.automatic import confirmed_among
from .question import Question

BESIDE_A_SIDE_TEST = 0.001
"""A feature confirmed for its spread or an interaction has an effect too, if that has this p-value."""
MENTIONED = 0.25
"""A direction mentions an interaction that has this multiple of the variance of the feature's own curve."""
BY_CHANCE = 10
"""A pure product has a curve too, since the partner's mean in n rows is not exactly 0. Its variance is that
of the product over n, times a chi-square that is seldom as large as this."""


class Described(NamedTuple):
    """The fields of a `Pick` that come from the model of the effects. `no_effect` says why it has none."""

    share: float
    direction: str
    marks: Label | None
    partner: Label | None
    effect: Effect | None
    ratio: Effect | None
    no_effect: str


class Description(NamedTuple):
    picks: list[Described]
    interactions: tuple[Interaction, ...]
    notes: list[str]


class _Row(NamedTuple):
    """One feature with one target, and the test that it is described beside."""

    column: int
    target: int
    result: Array
    estimate: Estimate


def _unit(design: Design, row: _Row) -> str:
    target, level = design.target, row.estimate.level
    if target.event or target.average_effect:
        return target.average_effect.unit if target.average_effect else HAZARD_RATIO
    if level is not None:
        return target.probability(row.target, level)
    name = target.columns.label(row.target)
    return words.rate_unit(name, target.exposure.label(0)) if target.exposure else called(name)


def _direction(design: Design, row: _Row, found: Comparison) -> str:
    if not found.is_clear:
        return words.NO_SHAPE
    shape: str = found.shape
    if shape in ("level", "missing"):
        shape = "higher" if found.change[0] > bool(design.target.event) else "lower"
    value = shown(design, row.column, found.at if shape in ("jumps", "drops") else found.end)
    return worded(design, row.target, row.estimate.level, shape, value)


def _described(design: Design, row: _Row) -> Described:
    """Describe a feature, with the variance of its terms as its share."""
    (curve, level, model, _), kind = row.estimate, int(row.result["kind"])
    pairs = [pair for pair in model.pairs if row.column in pair[:2]]
    variance = model.to_share * (curve.variance + sum(pair.variance for pair in pairs) / 2)
    found = curve.comparison
    marks = None if level is None else design.target.columns.shown(row.target, level)
    side, partner = of_side_test(design, row.result) if kind != MAIN else ("", None)
    is_all_side = bool(side) and not (found and found.p < BESIDE_A_SIDE_TEST)
    if pairs:
        partner = label_of(design, pairs[0].first + pairs[0].second - row.column)
        if kind == INTERACTION or pairs[0].variance > MENTIONED * curve.variance:
            side, kind = words.interacts(partner), INTERACTION
            is_all_side |= design.n * curve.variance < BY_CHANCE * pairs[0].variance or not (
                found and found.is_clear
            )
    if is_all_side:
        reasons = {SPREAD: words.ONLY_SPREAD, INTERACTION: words.ONLY_WITH_PARTNER}
        return Described(variance, side, marks, partner, None, None, reasons.get(kind, words.ONLY_OVER_TIME))
    if not design.coded.varies[row.column]:
        return Described(0.0, words.NOT_TESTED, None, None, None, None, words.NOT_TESTED)
    if found is None:
        return Described(variance, words.NO_SHAPE, marks, partner, None, None, words.UNSUPPORTED)
    ends, family = [shown(design, row.column, one) for one in found[1:3]], design.families[row.target]
    effect = Effect(ends[0], ends[1], *found.change, _unit(design, row))
    measure = MEASURES.get(family)
    ratio = Effect(ends[0], ends[1], *found.ratio, measure) if found.ratio and measure else None
    direction = "; ".join(filter(None, [_direction(design, row, found), side]))
    return Described(variance, direction, marks, partner, effect, ratio, "")


def _rows(question: Question, evidence: Evidence, confirmed: Sequence[int], each_target: bool) -> list[_Row]:
    """Return a row for each feature: with `each_target`, or with the one that its test follows most."""
    estimates, count, rows = Estimates(question.tests, confirmed), len(question.design.target.tasks), []
    for column, result in zip(evidence.columns.tolist(), evidence.given, strict=True):
        followed = int(question.tests.pilot.response.columns[result["target"]]) if count > 1 else 0
        for target in range(count) if each_target else [followed]:
            own = result.copy()
            if column not in confirmed or target != followed:  # Then any side test may have won by chance.
                own["kind"] = MAIN
            rows.append(_Row(column, target, own, estimates.of(column, target, int(result["transform"]))))
    return rows


def _interactions(design: Design, rows: Sequence[_Row]) -> list[tuple[Interaction, Pair]]:
    """Return the largest, each pair once."""
    found: dict[tuple[int, int], tuple[Interaction, Pair]] = {}
    own = [(row, pair) for row in rows for pair in row.estimate.model.pairs if row.column in pair[:2]]
    for row, pair in sorted(own, key=lambda one: -one[1].share):
        first, second, target = (
            *(label_of(design, j) for j in pair[:2]),
            design.target.columns.label(row.target),
        )
        found.setdefault(
            pair[:2], (Interaction(first, second, pair.share, pair.p, target, _unit(design, row)), pair)
        )
    return list(found.values())[:MOST_PAIRS]


def _notes(question: Question, rows: Sequence[_Row], described: Sequence[Described]) -> Iterator[str]:
    design = question.design
    for target, wild in {row.target: row.estimate.model.wild for row in rows}.items():
        if len(wild):
            values = design.target_at(wild).values[target].tolist()
            yield words.on_wild_rows(
                design.target.columns.label(target), design.row_labels(wild), values, True
            )
    ratios = {row.column: one.ratio.change for row, one in zip(rows, described, strict=True) if one.ratio}
    if separated := [column for column, ratio in ratios.items() if ratio in (0, np.inf)]:
        yield words.on_separation(design.names(separated))
    for place in sorted({row.estimate.transform for row in rows if row.estimate.transform is not None}):
        names = design.names({row.column: None for row in rows if row.estimate.transform == place})
        yield words.on_one_contrast(names, question.tests.pilot.transforms[place].compares_means)


def describe(question: Question, evidence: Evidence, confirmed: Sequence[int]) -> Description:
    """Describe each of the evidence's columns, given the `confirmed` ones."""
    rows = _rows(question, evidence, confirmed, False)
    described = [_described(question.design, row) for row in rows]
    total = sum(one.share for one in described)
    return Description(
        [one._replace(share=one.share / total if total else 1 / len(rows)) for one in described],
        tuple(one for one, _ in _interactions(question.design, rows)),
        list(_notes(question, rows, described)),
    )


def _p_values(question: Question, confirmed: list[int], evidence: Evidence) -> Array:
    """Return picks x targets. Of several targets each is tested apart, and no row beats its pick."""
    design, target = question.design, question.design.target
    if len(target.tasks) == 1:
        return evidence.p_values[:, None]
    table = []
    for k, task in enumerate(target.tasks):
        alone = design.with_target(Target(target.columns.pick(np.array([k])), (task,)))
        tests = Tests(alone, question.columns, question.cache)
        table.append(
            [
                tests.test([j], confirmed, without=[j] if j in confirmed else [])["p"][0]
                for j in evidence.columns.tolist()
            ]
        )
    adjusted = question.rule.adjusted(np.reshape(table, (len(table), -1)).T * len(table), len(confirmed))
    return np.maximum(adjusted, evidence.p_values[:, None])


def _frame(design: Design, band: Array, **values: tuple[int, Array]) -> pd.DataFrame:
    """Return a curve with its band, beside the values of one or two variables as the user knows them."""
    columns = {
        name: (
            design.data.reading(key) if key >= 0 or not design.covariates else design.covariates.reading(~key)
        ).restore(own)
        for name, (key, own) in values.items()
    }
    return pd.DataFrame(columns | dict(zip(("effect", "lower", "upper"), band, strict=True)))


def effects(question: Question, selection: Selection, picks: Positions) -> Effects:
    """`picks` are the selection's columns in this design."""
    design, confirmed = question.design, confirmed_among(question, picks, selection.settings["sparsity"])
    evidence = evidence_for(question, picks, confirmed)
    rows, table = _rows(question, evidence, confirmed, True), []
    described = [_described(design, row) for row in rows]
    for row, one, p in zip(rows, described, _p_values(question, confirmed, evidence).ravel(), strict=True):
        effect = one.effect or (None, None, np.nan, np.nan, np.nan, _unit(design, row))
        table.append((design.target.columns.label(row.target), one.direction, *effect, p))
    index = index_of(design.names(row.column for row in rows), "feature")
    frame = pd.DataFrame(table, index, ["target", "direction", *Effect._fields, "p_value"], dtype=object)
    interactions = _interactions(design, rows)
    return Effects(
        frame.astype(dict.fromkeys(["change", "lower", "upper", "p_value"], float)),
        tuple(
            _frame(design, row.estimate.curve.band, value=(row.column, row.estimate.curve.values))
            for row in rows
        ),
        selection,
        [*_notes(question, rows, described), words.on_search()],
        tuple(one.ratio for one in described),
        tuple(one for one, _ in interactions),
        tuple(
            _frame(
                design,
                pair.curves[2],
                value=(pair.first, pair.curves[0]),
                level=(pair.second, pair.curves[1]),
            )
            for _, pair in interactions
        ),
        tuple(one.marks for one in described),
        tuple(one.no_effect for one in described),
    )
