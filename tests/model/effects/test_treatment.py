"""With a treatment, the picks are the columns that change its effect."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import hsic_widgets as hw
from tests.model.tools import alarms, confirmed, noise, p_values, picks, says, with_constant


def trial(rng, modifies=0.0, n=600, p=6):
    """x0 and x1 predict the outcome. Only x0 can change the effect of the drug, which is 1 on average."""
    X, drug = noise(rng, n, p), rng.random(n) < 0.4
    y = X.x0 + X.x1**2 + drug * (1 + modifies * X.x0) + rng.normal(size=n)
    return X.assign(arm=np.where(drug, "new", "control"), y=y)


@pytest.mark.parametrize("as_classes", [False, True])
@pytest.mark.parametrize("predicts", [False, True])
def test_the_average_effect_is_that_of_least_squares_on_what_predicts(rng, as_classes, predicts):
    table = pd.DataFrame({"frail": np.arange(400) % 2, "arm": np.where(np.arange(400) % 4 < 2, "new", "old")})
    y = 2 * predicts * table.frail + 0.7 * (table.arm == "old") + rng.normal(size=400)
    y = (y > 1 if as_classes else y).rename("y")
    selection = hw.select(table, y, treatment="arm")
    terms = with_constant(400, table.arm == "old", table.frail)[:, : 2 + predicts]
    average, fit = (
        selection.treatment_effect,
        sm.OLS(y.to_numpy(float), terms).fit(cov_type="HC1", use_t=True),
    )
    assert (average.start, average.end) == ("new", "old")
    assert average.unit == ("probability of y" if as_classes else "y")
    assert average[2:5] == pytest.approx([fit.params[1], *fit.conf_int()[1]], rel=0.005)
    assert np.log(average.p_value) == pytest.approx(np.log(fit.pvalues[1]), rel=0.01)
    assert says(selection, "adjusted for 'frail'") == predicts


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_outcomes_units_scale_the_average_effect(rng, unit):
    table = trial(rng, 1, 300)
    plain, scaled = (hw.select(table.assign(y=table.y * one), "y", treatment="arm") for one in (1, unit))
    assert scaled.features == plain.features
    np.testing.assert_allclose(
        scaled.treatment_effect[2:5], np.multiply(plain.treatment_effect[2:5], unit), 1e-4
    )


def test_a_trial_of_whole_groups_has_the_cluster_interval(rng):
    groups, arm = np.repeat(np.arange(20), 15), np.repeat(np.arange(20) % 2, 15)
    y = arm + rng.normal(size=20)[groups] + rng.normal(size=300)
    average = hw.select(noise(rng, 300, 3), y, treatment=arm, groups=groups).treatment_effect
    fit = sm.OLS(y, with_constant(300, arm)).fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    assert average[2:5] == pytest.approx([fit.params[1], *fit.conf_int()[1]], abs=0.005)


@pytest.mark.parametrize("method", ["scope", "additive", "lasso", "linear", "conditional"])
def test_a_modifier_is_picked_and_its_curve_is_the_treatments_effect(rng, method):
    analysis = hw.Analysis(trial(rng, 1, 1000), "y", treatment="arm")
    selection = analysis.select(method=method, level=0.001)
    assert confirmed(selection) == {"x0"}
    assert "arm" not in analysis.features
    effect, curve = picks(selection)["x0"].effect, analysis.effects(selection).curve("x0")
    assert abs(effect.change - (effect.end - effect.start)) < effect.upper - effect.lower < 2
    assert np.polyfit(curve.value, curve.effect, 1) == pytest.approx([1, 1], abs=0.5)
    assert "On average control → new changes y by" in selection.summary


@pytest.mark.parametrize("confounded", [0, 1.5])
def test_columns_that_only_predict_are_no_modifiers(rng, confounded):
    """All the columns follow one severity, which sets the outcome and may set the treatment."""
    pooled = []
    for _ in range(3):
        severity = rng.normal(size=500)
        arm = rng.random(500) < expit(confounded * severity)
        X = noise(rng, 500, 300).add(severity / 2, axis=0).assign(severity=severity)
        pooled.append(p_values(X, 2 * severity + arm + rng.normal(size=500), treatment=arm))
    assert alarms(pd.concat(pooled)) < 0.03


def test_a_column_that_decides_the_treatment_is_allowed_for_and_named(rng):
    X = noise(rng, 3000, 4)
    arm = rng.random(3000) < expit(2 * X.x0 - 1)
    analysis = hw.Analysis(X, 2 * X.x0 + arm * (1 + X.x1) + rng.normal(size=3000), treatment=arm)
    selection = analysis.select(level=0.001)
    average, effect = selection.treatment_effect, picks(selection)["x1"].effect
    assert says(selection, "no randomised trial: who was treated depends on 'x0'")
    assert abs(average.change - 1) < average.upper - average.lower < 0.4
    assert abs(effect.change - (effect.end - effect.start)) < effect.upper - effect.lower < 1.2
    assert confirmed(selection) == {"x1"}


def test_a_column_that_restates_the_treatment_is_refused_until_it_is_excluded(rng):
    table = trial(rng, 1)
    analysis = hw.Analysis(table.assign(dose=50 * (table.arm == "new")), "y", treatment="arm")
    with pytest.raises(ValueError, match="determined by 'dose'"):
        analysis.select()
    selection = analysis.select(exclude="dose")
    assert "x0" in confirmed(selection)
    assert not analysis.audit(selection, 1e-4).findings
    assert analysis.score(selection) == pytest.approx(selection.explained)


def test_no_modifier_is_said_in_those_words(rng):
    selection = hw.select(trial(rng), "y", treatment="arm", level=1e-4)
    assert "tested as a modifier" in selection.summary
    assert selection.treatment_effect.p_value < 0.01


def test_the_null_check_and_stability_ask_about_modifiers(rng):
    analysis = hw.Analysis(trial(rng, 1.5), "y", treatment="arm")
    assert analysis.null_check(4, level=1e-4).rate == 0
    frequency = analysis.stability(resamples=4, level=0.001).frequency
    assert (frequency["x0"], frequency["x1"]) == (1, 0)


def test_the_average_effect_is_the_mean_over_all_rows(rng):
    """x0 decides who is treated and how much they gain. Weighted by overlap, the mean gain is about 1.8."""
    X = noise(rng, 6000, 2)
    arm = rng.random(6000) < expit(X.x0 - 1.5)
    average = hw.select(
        X, X.x1 + arm * (1 + 2 * X.x0) + rng.normal(size=6000), treatment=arm
    ).treatment_effect
    assert abs(average.change - 1) < average.upper - average.lower < 0.4
