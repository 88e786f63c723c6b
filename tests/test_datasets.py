import numpy as np
import pytest

import hsic_widgets as hw
from hsic_widgets.datasets import (
    additive,
    counterexample,
    many_effects,
    repeated_measures,
    series,
    survival,
    xor,
)


def test_neighbours_have_the_given_correlation():
    X = additive(20_000, 8, correlation=0.8).X
    np.testing.assert_allclose(np.corrcoef(X.T)[3], 0.8 ** np.abs(np.arange(8) - 3), atol=0.02)
    np.testing.assert_allclose(X.std(axis=0), 1, atol=0.02)


def test_xor_flips_the_given_share():
    X, y, truth = xor(20_000, 4, flip=0.2)
    assert np.mean(np.sign(X[:, truth].prod(axis=1)) != y) == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(("exact", "n", "tolerance"), [(True, 200, 1e-12), (False, 50_000, 0.02)])
def test_the_counterexample_has_its_conditional_means(exact, n, tolerance):
    X, y, _ = counterexample(n, exact=exact, noise_columns=2)
    means = [y[(X[:, 0] == 1) & (X[:, 1] == second)].mean() for second in (1, -1)]
    assert means == pytest.approx([10 / 11, 10 / 17], abs=tolerance)
    assert X.shape == (n, 4)


def test_rows_that_cannot_be_exact_are_refused():
    with pytest.raises(ValueError, match="cannot hold"):
        counterexample(101, exact=True)


def test_many_effects_are_equal_and_explain_the_given_share():
    X, y, truth = many_effects(40_000, 10, effects=5, explained=0.6, correlation=0)
    bins = np.argsort(np.argsort(X, axis=0), axis=0).T // 400
    shares = np.array([np.var(np.bincount(own, y) / 400) for own in bins]) / y.var()
    np.testing.assert_allclose(shares, 0.6 / 5 * np.isin(range(10), truth), atol=0.015)


def test_rows_of_a_subject_have_the_given_correlation():
    data = repeated_measures(10_000, 2, sizes=(2, 2), correlation=0.3, effect=0).data.set_index("subject")
    np.testing.assert_allclose(data[::2].corrwith(data[1::2]), 0.3, atol=0.03)
    np.testing.assert_allclose(data.cov(), np.eye(3), atol=0.04)


@pytest.mark.parametrize("memory", [0, 0.9, 1])
def test_a_series_has_the_given_memory(memory):
    values = series(5000, 2, memory=memory, effect=0).data.set_index("day").to_numpy()
    steps = values[1:] - memory * values[:-1]
    np.testing.assert_allclose(np.cov(np.hstack([steps[1:], steps[:-1]]).T), np.eye(6), atol=0.07)


@pytest.mark.parametrize("censored", [0.2, 0.8])
def test_x0_sets_the_hazard_and_x1_only_the_censoring(censored):
    data = survival(40_000, 2, censored=censored, effect=0.7).data
    assert 1 - data.event.mean() == pytest.approx(censored, abs=0.01)
    totals = data.assign(expected=data.time * np.exp(0.7 * data.x0)).groupby([data.x0 > 0, data.x1 > 0]).sum()
    np.testing.assert_allclose(totals.event / totals.expected, 1, atol=0.12)
    assert data.event[data.x1 > 0].mean() < data.event[data.x1 < 0].mean() - 0.15


@pytest.mark.parametrize("draw", [repeated_measures, series, survival])
def test_a_study_states_its_own_design(draw):
    data, truth, design = draw(p=5)
    assert hw.select(data, sparsity=1, **design).features == truth
    assert draw(p=5, effect=0).truth == []
    assert data.equals(draw(p=5).data)
    assert not data.equals(draw(p=5, random_state=1).data)


@pytest.mark.parametrize(
    ("draw", "wrong"),
    [
        (many_effects, {"p": 14}),
        (many_effects, {"explained": 2}),
        (repeated_measures, {"sizes": (5, 4)}),
        (repeated_measures, {"correlation": -0.1}),
        (series, {"memory": 1.1}),
        (survival, {"censored": 1}),
    ],
)
def test_impossible_arguments_are_refused_by_name(draw, wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))}"):
        draw(**wrong)
