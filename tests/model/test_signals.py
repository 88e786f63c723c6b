"""Signals: whether a confirmed pick, or one of its rivals, can be taken to be a column that acts."""

import numpy as np
import pytest
from numpy.linalg import slogdet
from scipy.linalg import null_space

import hsic_widgets as hw
from hsic_widgets._model import signals
from hsic_widgets._model.basis import covariate_terms, standardised
from hsic_widgets._model.model import AdditiveFit
from hsic_widgets._model.replacements import DECISIVE, PRIOR_SIZE, Places
from hsic_widgets._model.response import Response
from hsic_widgets._model.scores import untested
from hsic_widgets._model.span import unit
from hsic_widgets._model.whitening import Transform
from tests.model.tools import confirmed, noise, picks, says


def pattern(rng, n=400, p=150, loading=1.0):
    """Return columns that all share one hidden factor, and that factor."""
    factor = rng.normal(size=n)
    return noise(rng, n, p).add(loading * factor, axis=0), factor


@pytest.mark.parametrize("method", ["scope", "additive", "lasso", "linear", "conditional"])
def test_near_copies_are_one_signal_whatever_the_method(rng, method):
    X = noise(rng, 300, 8)
    y = X.x0 + X.x1 + rng.normal(size=300)
    X[["x2", "x3"]] = X[["x2", "x3"]].div(500).add(X.x0, axis=0)
    selection = hw.select(X, y, 2, method=method)
    assert sorted(map(sorted, selection.signals)) == [["x0", "x2", "x3"], ["x1"]]
    assert [signal[0] for signal in selection.signals] == selection.features
    assert selection.to_frame().located.all()
    assert sorted(pick.which for pick in selection.picks) == ["one of 3", "this one"]


def test_a_rival_takes_no_row_and_is_named_in_the_ranking(rng):
    X = noise(rng, 120, 8)
    analysis = hw.Analysis(X.assign(x1=X.x0 + X.x1 / 50), X.x0 + rng.normal(size=120))
    selection = analysis.select(level=0.001)
    (pick,) = selection.picks
    assert (pick.share, {pick.label, *pick.rivals}) == (1, {"x0", "x1"})
    assert analysis.inquire(pick.rivals[0], selection).status == f"a rival of {pick.label}"


def test_an_unconfirmed_pick_is_not_located(rng):
    X = noise(rng, 200, 5)
    selection = hw.select(X, X.x0 + rng.normal(size=200), keep="x4", level=1e-4)
    assert selection.signals == [("x0",)]
    assert (picks(selection)["x4"].located, picks(selection)["x4"].which) == (False, "unconfirmed")


def test_a_column_that_only_stands_near_a_pattern_is_one_of_many(rng):
    """Over eight tables, since each has only a few confirmed picks."""
    found = []
    for _ in range(8):
        X, factor = pattern(rng, 250, loading=2)
        selection = hw.select(X, 0.5 * factor + rng.normal(size=250), method="additive")
        found += [pick.located for pick in selection.picks if pick.confirmed]
    assert len(found) >= 8
    assert np.mean(found) < 0.35


def test_structure_is_suggested_for_a_pattern_and_cures_it(rng):
    X, factor = pattern(rng)
    y = factor + rng.normal(size=400)
    selection = hw.select(X, y)
    assert "one of many" in repr(selection)
    assert says(selection, "the very thing sought")
    assert [one[:2] for one in selection.suggestions] == [("structure", True)]
    cured = hw.select(X, y, structure=True, level=0.001)
    assert (confirmed(cured), cured.suggestions) == (set(), ())


@pytest.mark.parametrize("structure", [False, True])
def test_a_column_that_acts_beside_a_pattern_is_located(rng, structure):
    X, factor = pattern(rng)
    selection = hw.select(X, factor + 0.6 * X.x0 + rng.normal(size=400), structure=structure)
    assert ("x0",) in selection.signals


def test_a_few_correlated_columns_are_rivals_and_no_pattern(rng):
    X = noise(rng, 600, 30)
    X.iloc[:, 1:6] = X.iloc[:, 1:6].div(30).add(X.x0, axis=0)
    selection = hw.select(X, 0.3 * X.x0 + rng.normal(size=600), 1)
    assert list(map(sorted, selection.signals)) == [list(X)[:6]]


def test_a_background_that_the_target_does_not_follow_is_seldom_fitted(rng):
    """Half of such likelihood ratios are positive, and by their chi-square law under 8% exceed 2."""
    transform, members = Transform(200), {0: covariate_terms(rng.normal(size=200))}
    spectrum = transform.spectrum(rng.normal(size=(20, 200)).astype(np.float32))
    responses = (Response(y[None], np.ones(1, bool)) for y in standardised(rng.normal(size=(300, 200))))
    fits = (AdditiveFit.of(one, transform, members) for one in responses)
    assert (
        0.01 < np.mean([Places(fit, [0], untested(1), spectrum, [0]).has_background for fit in fits]) < 0.14
    )


@pytest.mark.parametrize("weights", [None, (1 + np.arange(200) % 5) / 3])
@pytest.mark.parametrize("has_background", [False, True])
def test_a_bayes_factor_is_a_ratio_of_dense_marginal_likelihoods(rng, weights, has_background):
    """The second column also has an effect of its own, which is taken off. The third is unrelated."""
    n, kernel, (x, other, extra) = 200, rng.normal(size=(4, 200)), rng.normal(size=(3, 200))
    x = x + kernel[0] / 2
    y = standardised((x + other + extra + has_background * kernel.sum(axis=0) + rng.normal(size=n))[None])
    transform, members = Transform(n, weights=weights), dict(enumerate(map(covariate_terms, [x, other])))
    columns = np.array([x + rng.normal(size=n) / 3, x + extra, rng.normal(size=n)])
    functions, prior = standardised(np.stack([columns, columns**2], axis=1)), np.array([1, 0.4])
    fit = AdditiveFit.of(Response(y, np.ones(1, bool)), transform, members)
    spectrum = transform.spectrum(kernel.astype(np.float32))
    places = Places(fit, [0], untested(1), spectrum, [0] * has_background)
    assert places.has_background.tolist() == [has_background]
    axes, variances = spectrum
    covariance = np.eye(n) + places._places[0].ratio * (axes.T * variances) @ axes

    def dense(own, given):
        fixed = transform(np.vstack([np.ones(n), *(members[j].start for j in given)]))
        own, target = transform(own), transform(y)[0]
        rest = null_space(fixed).T
        without = rest @ covariance @ rest.T
        within = without + rest @ (own.T * PRIOR_SIZE * prior / prior.sum()) @ own @ rest.T
        left = [rest @ target @ np.linalg.solve(one, rest @ target) for one in (within, without)]
        residual = unit(target @ rest.T @ rest)
        size = len(rest) * transform.efficiency(residual[None])[0]
        return -(size * np.log(left[0] / left[1]) + slogdet(within)[1] - slogdet(without)[1]) / 2

    assert dense(functions[0], [0, 1]) < np.log(DECISIVE) < dense(functions[1], [0, 1])
    expected = [dense(functions[0], [1]), dense(functions[1], [1]) - dense(functions[1], [0, 1]), np.nan]
    np.testing.assert_allclose(places.log_bayes_factors(functions, prior)[:, 0], expected, atol=0.02)


def test_signals_are_not_sought_again_while_the_confirmed_set_stays(rng, monkeypatch):
    X = noise(rng, 300, 6)
    analysis = hw.Analysis(X.assign(x5=X.x0 + X.x5 / 50), X.x0 + X.x1 + rng.normal(size=300))
    first = analysis.select(2, keep="x0")
    monkeypatch.setattr(signals, "log_bayes_factors", lambda *_: pytest.fail("Rivals were weighed again."))
    assert sorted(analysis.select(2, keep="x0", gamma=2).signals) == sorted(first.signals)
    assert ("x0", "x5") in first.signals


def test_a_feature_mostly_overlaps_with_a_pick_only_if_that_one_alone_does(rng):
    X = noise(rng, 1500, 6)
    y, extra = X.sum(axis=1) + rng.normal(size=1500), rng.normal(size=(2, 1500))
    analysis = hw.Analysis(X.assign(proxy=X.x0 + extra[0] / 2, blend=X.sum(axis=1) + 4 * extra[1]), y)
    status = analysis.ranking(level=0.001).to_frame().status
    assert status["proxy"] == "mostly overlaps with x0"
    assert status["blend"] == "not picked: adds little once the picks are known"


def test_a_feature_that_the_picks_determine_is_said_to_be_untested(rng):
    flags = noise(rng, 500, 2) > 0
    table = flags.assign(count=flags.sum(axis=1) + 0.0)
    analysis = hw.Analysis(table, flags.x0 + 3 * flags.x1 + rng.normal(size=500) / 3)
    selection = analysis.select(keep=["x0", "x1"])
    assert analysis.inquire("count", selection).status == "cannot be tested beside the picks"
