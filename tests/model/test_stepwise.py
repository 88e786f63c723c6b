"""The search, against a slow and obvious one, and the rules by which features join and leave."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter
from scipy.stats import norm
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

import hsic_widgets as hw
from hsic_widgets._model.evidence import judge
from tests.model.tools import (
    confirmed,
    cosines,
    f_test,
    main_test,
    noise,
    normal_scores,
    p_values,
    picks,
    problem,
    with_constant,
)


def p_value(X, y, column, given):
    lines = [normal_scores(X[:, j]) for j in given]
    return main_test(X[:, column], lambda terms: f_test(normal_scores(y), terms, *lines))


def stepwise(X, y, threshold):
    """Refit for every question: drop the weakest member while it fails, else add the best that passes."""
    members = set()
    while True:
        p = {j: p_value(X, y, j, members - {j}) for j in range(X.shape[1])}
        weakest = max(members, key=p.get, default=None)
        best = min(p.keys() - members, key=p.get)
        if members and p[weakest] > threshold:
            members.remove(weakest)
        elif p[best] <= threshold:
            members.add(best)
        else:
            return members, p


def test_the_search_ends_where_plain_stepwise_regression_does(rng):
    """Column 0 is a noisy sum of three causes, so it joins first and must leave. Column 5 is a suppressor."""
    compared = 0
    for _ in range(8):
        X = rng.normal(size=(300, 10))
        X[:, 5] = 0.7 * (X[:, 4] + X[:, 5])
        effects = 0.7 * np.column_stack([normal_scores(one) for one in X.T])
        X[:, 0] = effects[:, 1:4].sum(axis=1) + rng.normal(size=300)
        y = effects[:, 1:8] @ [1, 1, 1, 0.9, -0.7, *rng.uniform(0, 0.6, 2)] + rng.normal(size=300)
        threshold = 0.05 * 0.95 * 0.9 / 10
        members, p = stepwise(X, y, threshold)
        if not any(
            threshold / 8 < one < threshold * 3 for one in p.values()
        ):  # Guards move p-values a little.
            assert confirmed(hw.select(X, y, method="additive")) == members
            compared += 1
    assert compared >= 3


def correlated(rng):
    X = lfilter([0.3], [1, -0.95], rng.normal(size=(300, 120)), axis=1)
    return X, X[:, 10::20].sum(axis=1) + X[:, 3] * X[:, 77] + rng.normal(size=300)


@pytest.mark.parametrize("load", [load_breast_cancer, load_diabetes, load_wine, correlated])
def test_the_search_ends_with_members_that_all_pass(rng, load):
    stated = problem(*(load(rng) if load is correlated else load(return_X_y=True)))
    search = stated.search(stated.columns)
    members = search.confirmed()
    assert len(members) >= 3
    assert all(search.evidence(j, members)[1] <= 0.05 for j in members)


def test_a_blend_of_the_causes_joins_first_and_leaves_once_they_are_in(rng):
    X = noise(rng, 500, 5)
    X["blend"] = X.sum(axis=1) + 1.5 * rng.normal(size=500)
    analysis = hw.Analysis(X, X.iloc[:, :5].sum(axis=1) + rng.normal(size=500))
    assert analysis.ranking(sparsity=1).to_frame().index[0] == "blend"
    assert analysis.select(method="additive", level=0.001).support.tolist() == [0, 1, 2, 3, 4]


def test_a_neighbour_that_won_by_luck_is_swapped_out(rng):
    """`near` holds a little of a second cause, so alone it wins. Beside it, the first cannot pass."""
    X = noise(rng, 400, 6)
    X["near"] = X.x0 + 0.1 * X.x1 + 0.08 * rng.normal(size=400)
    leak = X.near - X.x0 - 0.1 * X.x1
    error = sm.OLS(rng.normal(size=400), with_constant(400, leak, X.x0, X.x1)).fit().resid
    stated = problem(X, X.x0 + 0.6 * X.x1 + 0.8 * error)
    path = [stated.design.names(members) for members in stated.search(stated.columns).path()]
    assert "near" in path[1]
    assert path[-1] == ["x0", "x1"]


def test_a_feature_that_would_displace_a_member_does_not_pass_beside_it(rng):
    """Its p-value is the level at which both would pass, so that `confirmed` always follows from it."""
    X = rng.normal(size=(300, 4))
    X[:, 1] += X[:, 0]
    y = X[:, 0] + rng.normal(size=300)
    stated = problem(X, y)
    evidence = judge(stated.search(stated.columns), [1], np.array([0, 1]))
    assert evidence.given["p"][0] < 1e-6
    assert evidence.confirmed.tolist() == [False, True]


def test_two_that_act_only_together_answer_for_all_pairs(rng):
    X = noise(rng, 400, 200)
    analysis = hw.Analysis(X, 0.6 * np.tanh(X.x0) * np.tanh(X.x1) + 0.45 * rng.normal(size=400))
    (pair,) = (one for one in analysis.audit([], 0.001).findings if len(one.labels) == 2)
    expected = 2 * norm.sf(pair.score) * 19_900 / 0.05
    found = picks(analysis.select(level=0.001))
    assert found["x0"].p_value == found["x1"].p_value == pytest.approx(expected, rel=0.05, abs=0)


def test_a_marker_of_one_class_among_many_gets_that_class_alone(rng):
    y = np.arange(1200) % 40
    x = rng.normal(size=1200) + 1.6 * (y == 7)
    alone = sm.OLS(1.0 * (y == 7), with_constant(1200, cosines(x))).fit().f_pvalue
    assert p_values(x, y, task="classification")[0] < (alone * 41 / 0.05) ** 0.7 < 1e-4


def test_a_wave_beyond_the_first_cosines_is_found(rng):
    x = rng.random(300)
    assert p_values(x, np.cos(7 * np.pi * x) + rng.normal(size=300))[0] < 1e-6


def test_a_modifier_of_a_covariate_is_found(rng):
    X, arm = noise(rng, 500, 10), np.arange(500) % 2 * 2 - 1
    pick = picks(hw.select(X.assign(arm=arm), arm * X.x0 + rng.normal(size=500), covariates="arm"))["x0"]
    assert (pick.confirmed, pick.partner) == (True, "arm")


@pytest.mark.parametrize("given", [[], [0]])
def test_a_scan_that_spares_guards_passes_the_same_features_with_the_same_p_values(rng, given):
    """Rare flags against a rare class have textbook p-values that are far too small."""
    X = 1.0 * (rng.random((400, 100)) < 0.02)
    X[:, :2] = rng.normal(size=(400, 2))
    question = problem(X, X[:, 0] + X[:, 1] + rng.normal(size=400) > 2.5)
    tests, rule, columns = question.tests, question.rule, question.columns
    quick, exact = tests.passing(columns, given, rule)["p"], tests.scan(columns, given)["p"]
    passes = rule.passes(exact)
    assert passes.any()
    assert rule.passes(quick).tolist() == passes.tolist()
    np.testing.assert_allclose(quick[passes], exact[passes], rtol=1e-3)
    assert (quick < exact / 2).any()
