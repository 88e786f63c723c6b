"""The logistic, Poisson and Cox tests against statsmodels, and what each kind of target shows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn.datasets import load_wine

import hsic_widgets as hw
from hsic_widgets._data.design.survival import RiskSets
from hsic_widgets._model import response
from hsic_widgets._model.hazards import proportionality
from hsic_widgets._model.likelihoods import fitted_risks
from tests.model.tools import (
    alarms,
    confirmed,
    main_test,
    noise,
    normal_scores,
    p_values,
    picks,
    problem,
    with_constant,
)


def deviate(p):
    return stats.norm.isf(p / 2)


@pytest.mark.parametrize("seed", range(3))
def test_two_classes_get_the_logistic_score_test(seed):
    rng = np.random.default_rng(seed)
    X = noise(rng, 3000, 2)
    X["x1"] += X.x0
    y = 1.0 * (rng.random(3000) < expit(1.5 * X.x0 + 0.25 * X.x1))
    null = sm.GLM(y, with_constant(3000, normal_scores(X.x0)), sm.families.Binomial()).fit()
    expected = main_test(X.x1, lambda terms: np.ravel(null.score_test(terms)[1])[0]) / 0.9
    assert deviate(p_values(X, y, ["x0"])["x1"]) == pytest.approx(deviate(expected), rel=0.02)
    assert expected < 0.01


def test_counts_with_an_exposure_get_poissons_score_test_with_a_sandwich(rng):
    flag, years = rng.random(4000) < 0.5, rng.uniform(0.5, 8, 4000)
    y = rng.poisson(years * np.exp(0.07 * flag))
    null = sm.GLM(y, np.ones(4000), sm.families.Poisson(), exposure=years).fit()
    robust = np.ravel(null.score_test(1.0 * flag[:, None], cov_type="HC0")[1])[0]
    assert deviate(p_values(flag, y, exposure=years)[0]) == pytest.approx(deviate(robust / 0.95), rel=0.04)
    assert robust < 0.01


@pytest.mark.parametrize("options", [{}, {"groups": np.arange(200) // 2}])
def test_overdispersed_counts_hold_the_level_where_a_few_exposures_are_vast(rng, options):
    pooled = []
    for _ in range(4):
        size = rng.normal(size=200)
        years = np.exp(1.5 * size)
        X = noise(rng, 200, 500).add(size / 2, axis=0)
        pooled.append(
            p_values(X, rng.poisson(10 * years * rng.gamma(3, 1 / 3, 200)), exposure=years, **options)
        )
    assert alarms(pd.concat(pooled)) < 0.025


DESIGNS = {
    "independent": lambda n: {},
    "groups": lambda n: {"groups": np.arange(n) // 10},
    "order": lambda n: {"order": True},
    "weights": lambda n: {"sample_weight": 1 + np.arange(n) % 3},
    "location": lambda n: {"location": np.column_stack(np.divmod(np.arange(n), 40))},
    "covariates": lambda n: {"covariates": np.sin(np.arange(n))},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_a_noisy_risk_score_does_not_push_out_its_causes(rng, design):
    X = noise(rng, 2000, 6)
    chance = expit(X.sum(axis=1))
    X["score"] = chance + 0.5 * chance.std() * rng.normal(size=2000)
    found = confirmed(hw.select(X, rng.random(2000) < chance, level=0.01, **DESIGNS[design](2000)))
    assert found == set(X.columns[:6])


@pytest.mark.parametrize("design", DESIGNS)
def test_what_sets_only_the_exposure_is_quiet_beside_what_sets_the_rate(rng, design):
    rate, size = rng.normal(size=(2, 1000))
    years = np.exp(0.7 * size)
    y = rng.poisson(years * rng.gamma(4, np.exp(0.3 * rate) / 4))
    X = noise(rng, 1000, 200).add(size, axis=0).assign(rate=rate)
    p = p_values(X, y, exposure=years, **DESIGNS[design](1000))
    assert p["rate"] < 1e-5
    assert p.drop("rate").median() > 0.1


@pytest.mark.parametrize("design", DESIGNS)
def test_both_parts_of_a_mostly_zero_target_are_found(rng, design):
    X = noise(rng, 2000, 4)
    y = (rng.random(2000) < expit(0.7 * X.x0 - 2.3)) * np.exp(X.x1 + rng.normal(size=2000))
    assert confirmed(hw.select(X, y, level=0.01, **DESIGNS[design](2000))) == {"x0", "x1"}


def test_a_mostly_zero_target_holds_the_level_and_small_counts_stay_whole(rng):
    X = noise(rng, 1000, 1500)
    assert alarms(p_values(X, (rng.random(1000) < 0.1) * rng.lognormal(size=1000))) < 0.02
    assert len(problem(X.iloc[:, :2], rng.poisson(0.3, 1000)).tests.full.response.functions) == 1


def test_rare_flags_hold_the_level_of_the_logistic_test_beside_a_strong_effect(rng):
    """One case among a few rows of low risk makes a vast chi-square."""
    cause = rng.normal(size=1500)
    X = pd.DataFrame(rng.random((1500, 2000)) < 0.003).assign(cause=cause)
    p = p_values(X.rename(columns=str), rng.random(1500) < expit(1.5 * cause - 4), ["cause"])
    assert np.sum(p < 1e-3) <= 5


def test_no_feature_is_confirmed_beside_one_that_separates_the_classes(rng):
    X = noise(rng, 300, 200)
    assert confirmed(hw.select(X, X.x0 > 0)) == {"x0"}


def test_a_line_enters_as_one_term_and_a_curve_with_its_bends(rng):
    X = noise(rng, 1000, 2)
    (fit,) = problem(X, X.x0 + np.abs(X.x1) + 2 * rng.normal(size=1000)).tests.full.fits([0, 1])
    owners = np.concatenate([terms.owners[:, 0] for terms in fit.terms]).tolist()
    assert (owners.count(0), owners.count(1) >= 4) == (1, True)


def test_a_line_costs_little_more_than_a_t_test(rng):
    y = rng.normal(size=300)
    X = noise(rng, 300, 50).add(0.25 * y, axis=0)
    plain = np.array([stats.pearsonr(X[name], y).pvalue for name in X])
    assert np.median(p_values(X, y) / plain) < 3


@pytest.mark.parametrize("pooled", [False, True])
def test_the_last_of_many_classes_is_tested(rng, monkeypatch, pooled):
    monkeypatch.setattr(response, "TESTED_CLASSES", 50 if pooled else 256)
    label = np.arange(1500) % 150
    X = noise(rng, 1500, 150) + 8 * (label[:, None] == np.arange(150))
    assert p_values(X.iloc[:, ::15], pd.Categorical(label)).max() < (0.1 if pooled else 1e-4)


def test_the_names_of_the_classes_change_no_p_value():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, y = X.groupby(y).head(48), y.groupby(y).head(48)  # Equal sizes leave only the names to order them.
    y = y * 2 + np.arange(len(y)) % 2
    one, other = (picks(hw.select(X, y.map(dict(enumerate(names))))) for names in ("abcdef", "fedcba"))
    assert {k: pick.p_value for k, pick in one.items()} == {k: pick.p_value for k, pick in other.items()}


def test_the_side_tests_share_their_part_of_the_level(rng):
    """Each of 40 classes has a side test. With a whole share each, they would double the false alarms."""
    assert alarms(p_values(rng.normal(size=(2000, 3000)), pd.Categorical(np.arange(2000) % 40))) < 0.013


def test_proportional_hazards_are_tested_by_the_score_of_a_term_times_time(rng):
    """The reference is the Cox model on follow-up that is split at every event."""
    terms = rng.normal(size=(2, 120))
    terms[1] += terms[0]
    time, event = rng.weibull(np.exp(0.4 * terms[0])) * np.exp(-terms[1]), rng.random(120) < 0.8
    sets = RiskSets(time, event, None)
    risks = fitted_risks(sets, terms)
    score, information = np.zeros(4), np.zeros((4, 4))
    for row, lateness in zip(np.flatnonzero(event)[np.argsort(time[event])], sets.lateness, strict=True):
        both, weights = np.vstack([terms, terms * lateness]), risks * (time >= time[row])
        score += both[:, row] - np.average(both, axis=1, weights=weights)
        information += np.cov(both, aweights=weights, ddof=0)
    expected = [
        stats.chi2.sf(score[k] ** 2 * np.linalg.inv(information[np.ix_([0, 1, k], [0, 1, k])])[2, 2], 1)
        for k in (2, 3)
    ]
    np.testing.assert_allclose(
        deviate(proportionality(sets, risks, terms)), deviate(np.array(expected)), 0.01
    )


@pytest.mark.parametrize("zeros", [0.5, 0.7, 0.9])
def test_a_feature_that_is_mostly_zero_is_not_called_u_shaped_for_its_ties(rng, zeros):
    X = noise(rng, 3000, 2).assign(count=(rng.random(3000) > zeros) * rng.geometric(0.2, 3000))
    ranking = hw.Analysis(X, (X["count"] > 0) + X.x0**2 - X.x1 + rng.normal(size=3000)).ranking().to_frame()
    assert ranking.direction[["count", "x0", "x1"]].tolist() == ["rises", "U-shaped", "falls"]
