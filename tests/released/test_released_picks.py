"""At a given sparsity each method picks what version 0.1.0 picked, in that order, with those weights."""

import json
from pathlib import Path

import pytest

import hsic_widgets as hw

from .cases import CALLS, PLANTED, SPARSITY, TABLES, numbers

RELEASED = json.loads((Path(__file__).parent / "picks.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", CALLS)
def test_picks_and_weights(name):
    table, options = CALLS[name]
    selection, then = hw.select(table(), "y", SPARSITY, **options), RELEASED["select"][name]
    assert selection.features == list(then)
    # These weights come from an iterative search, which stops at a tolerance.
    tolerance = 1e-2 if options.get("method") == "max_hsic_weights" else 1e-4
    weights = [pick.weight for pick in selection.picks]
    assert weights == pytest.approx(list(then.values()), abs=tolerance * max(then.values()))


def test_the_textbook_weights():
    table = numbers()
    weights = hw.hsic(table.drop(columns="y").to_numpy(), table.y.to_numpy(), SPARSITY)
    assert weights.tolist() == pytest.approx(RELEASED["hsic"]["weights"], abs=1e-5)


@pytest.mark.parametrize("name", TABLES)
def test_the_conditional_method_finds_the_planted_features(name):
    table, options = TABLES[name]
    assert sorted(hw.select(table(), "y", 3, method="conditional", **options).features) == PLANTED
