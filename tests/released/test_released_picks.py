"""At a given sparsity each method picks what each release picked, in that order, with those weights."""

import pytest

import hsic_widgets as hw

from . import RELEASES, entries, recorded
from .cases import CALLS, DESIGNED_CALLS, PLANTED, SPARSITY, TABLES, numbers


@pytest.mark.parametrize(("release", "name", "then"), entries("picks", "select"))
def test_picks_and_weights(release, name, then):
    table, options = (CALLS | DESIGNED_CALLS)[name]
    selection = hw.select(table(), "y", SPARSITY, **options)
    assert selection.features == list(then)
    # These weights come from an iterative search, which stops at a tolerance.
    tolerance = 1e-2 if options.get("method") == "max_hsic_weights" else 1e-4
    weights = [pick.weight for pick in selection.picks]
    assert weights == pytest.approx(list(then.values()), abs=tolerance * max(then.values()))


@pytest.mark.parametrize("release", RELEASES)
def test_the_textbook_weights(release):
    table = numbers()
    weights = hw.hsic(table.drop(columns="y").to_numpy(), table.y.to_numpy(), SPARSITY)
    assert weights.tolist() == pytest.approx(recorded(release, "picks")["hsic"]["weights"], abs=1e-5)


@pytest.mark.parametrize("name", TABLES)
def test_the_conditional_method_finds_the_planted_features(name):
    table, options = TABLES[name]
    assert sorted(hw.select(table(), "y", 3, method="conditional", **options).features) == PLANTED
