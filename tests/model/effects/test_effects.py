"""Effects: their ends, their units, their intervals and their curves."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm

import hsic_widgets as hw
from hsic_widgets._model.effects.fitting import Fit
from tests.model.tools import confirmed, noise, picks, says, with_constant


def assert_near(effect, truth, scale=lambda x: x):
    """The truth lies within twice the interval, which is four standard errors."""
    change, lower, upper, truth = map(scale, (*effect[2:5], truth))
    assert lower < change < upper
    assert abs(change - truth) < upper - lower < abs(truth)


def test_a_line_changes_between_its_tenth_and_ninetieth_percentiles(rng):
    X = np.exp(noise(rng, 1000, 4))
    y = pd.Series(100 - 7 * X.x0 + 3 * np.log(X.x1) + rng.normal(size=1000), name="mmHg")
    pick = picks(hw.select(X, y))["x0"]
    assert (pick.direction, pick.effect.unit) == ("falls", "mmHg")
    assert [np.mean(X.x0 <= end) for end in pick.effect[:2]] == pytest.approx([0.1, 0.9], abs=0.015)
    assert_near(pick.effect, -7 * (pick.effect.end - pick.effect.start))


def test_a_valley_changes_between_its_lowest_and_highest_points(rng):
    X = noise(rng, 2000, 3)
    pick = picks(hw.select(X, (X.x0 - 0.3) ** 2 + rng.normal(size=2000) / 2))["x0"]
    start, end = pick.effect[:2]
    assert pick.direction == "U-shaped"
    assert (start, end) == pytest.approx((X.x0.quantile(0.1), 0.3), abs=0.3)
    assert_near(pick.effect, (end - 0.3) ** 2 - (start - 0.3) ** 2)


def test_a_flag_has_the_coefficient_and_interval_of_least_squares(rng):
    table = pd.DataFrame({"smokes": rng.random(300) < 0.5, "male": rng.random(300) < 0.5})
    table["smokes"] |= table.male & (rng.random(300) < 0.5)
    y = 2 * table.smokes + table.male + rng.normal(size=300)
    fit = sm.OLS(y.to_numpy(), with_constant(300, table.smokes, table.male)).fit(cov_type="HC3", use_t=True)
    effect = picks(hw.select(table, y, covariates="male"))["smokes"].effect
    assert effect[:2] == (False, True)
    assert effect[2:5] == pytest.approx([fit.params[1], *fit.conf_int()[1]], abs=0.005)


@pytest.mark.parametrize(("order", "reference"), [(None, "Lima"), (["Pune", "Rome", "Oslo", "Lima"], "Pune")])
def test_a_category_changes_from_its_reference_to_the_level_that_differs_most_surely(rng, order, reference):
    """Rome's two rows lie furthest out, but say less than Oslo's do."""
    site = pd.Series(np.repeat(["Oslo", "Lima", "Pune", "Rome"], [150, 151, 97, 2]), name="site")
    y = site.map({"Lima": 1, "Oslo": -1, "Pune": 2, "Rome": 6}) + rng.normal(size=400)
    table = (site.astype(pd.CategoricalDtype(order)) if order else site).to_frame()
    (pick,) = hw.select(table, y.rename("y")).picks
    assert (pick.direction, *pick.effect[:2]) == ("lower at Oslo", reference, "Oslo")
    assert pick.effect.change == pytest.approx(y[site == "Oslo"].mean() - y[site == reference].mean(), 1e-4)


def test_a_rare_level_takes_part(rng):
    site = pd.Series(np.repeat(list("abcde"), [200, 150, 100, 42, 8]), name="site")
    (pick,) = hw.select(site.to_frame(), (6 * (site == "e") + rng.normal(size=500)).rename("y")).picks
    assert pick.effect[:2] == ("a", "e")
    assert_near(pick.effect, 6)


def test_the_interval_of_a_level_holds_for_all_levels_at_once(rng):
    site = pd.Series(np.repeat(list("abcdef"), 200), name="site")
    y = 1.0 * (site == "f") - (site == "a") + rng.normal(size=1200)
    fit = sm.OLS(y, sm.add_constant(pd.get_dummies(site, drop_first=True, dtype=float))).fit(cov_type="HC2")
    (pick,) = hw.select(site.to_frame(), y.rename("y")).picks
    assert pick.effect[:2] == ("a", "f")
    assert pick.effect[3:5] == pytest.approx(fit.conf_int(0.05 / 5).loc["f"].tolist(), abs=0.005)


def test_the_interval_of_a_shallow_valley_allows_for_the_choice_of_its_ends(rng):
    def curve(x):
        return 0.8 * (1 - np.exp(-x * x / 2))

    covered = []
    for _ in range(40):
        X = noise(rng, 600, 6)
        effects = [pick.effect for pick in hw.select(X, curve(X).sum(axis=1) + rng.normal(size=600)).picks]
        covered += [one.lower < curve(one.end) - curve(one.start) < one.upper for one in effects if one]
    assert len(covered) > 200
    assert np.mean(covered) > 0.95


@pytest.mark.parametrize("sign", [1, -1])
def test_two_classes_change_in_the_probability_of_the_second(rng, sign):
    X = noise(rng, 3000, 3)
    pick = picks(hw.select(X, np.where(sign * X.x0 > rng.normal(size=3000), "well", "ill")))["x0"]
    assert (pick.marks, pick.direction) == ("well", f"probability of well {'rises' if sign > 0 else 'falls'}")
    assert pick.effect.unit == "probability of well"
    assert_near(pick.effect, sign * (norm.cdf(pick.effect.end) - norm.cdf(pick.effect.start)))


@pytest.mark.parametrize(
    ("name", "classes", "unit"),
    [
        ("churn", [False, True], "probability of churn"),
        ("churn", ["No", "Yes"], "probability of churn"),
        ("churn", ["left", "stayed"], "probability of stayed"),
        ("sex", [0, 1], "probability of sex = 1"),
        (None, [0, 1], "probability of class 1"),
    ],
)
def test_a_class_that_says_nothing_by_itself_is_named_with_its_target(rng, name, classes, unit):
    X = noise(rng, 300, 2)
    y = pd.Series(np.array(classes)[1 * (X.x0 > rng.normal(size=300))], name=name)
    pick = picks(hw.select(X, y))["x0"]
    assert (pick.effect.unit, pick.direction, pick.marks) == (unit, f"{unit} rises", classes[1])


def test_a_level_with_no_case_is_still_uncertain():
    """None of 20 is ill. The exact 95% bound on that share is 0.14, and the plain sandwich gives 0."""
    exposed = np.arange(420) >= 20
    y = exposed & (np.arange(420) % 10 > 0)
    selection = hw.select(exposed[:, None], y)
    effect, ratio = selection.picks[0].effect, selection.picks[0].ratio
    assert 0.7 < effect.lower < 0.84 < effect.change <= 0.9 < effect.upper
    exact = 0.025 ** (-1 / 20) - 1  # The largest odds that Clopper and Pearson allow for none of 20.
    assert ratio[2:5] == pytest.approx((np.inf, 9 / exact, np.inf), rel=0.1)
    assert says(selection, "separation")


@pytest.mark.parametrize("late", [0, 1])
def test_a_censored_time_has_the_hazard_ratio_of_coxs_model(rng, late):
    arm, entry = np.arange(500) % 2, late * rng.random(500)
    time, event = entry + rng.exponential(np.exp(-0.8 * arm)), rng.random(500) < 0.7
    fit = sm.PHReg(time, arm, event, entry, ties="efron").fit()
    effect = hw.select(arm[:, None], time, event=event, entry=entry).picks[0].effect
    assert effect.unit == "hazard ratio"
    assert effect[2:5] == pytest.approx(np.exp([fit.params[0], *fit.conf_int()[0]]), rel=0.005)


def test_the_interval_of_a_feature_of_whole_groups_is_that_of_their_means(rng):
    groups, arm = np.repeat(np.arange(40), 10), np.arange(40) % 2
    y = (2 * arm + rng.normal(size=40))[groups] + rng.normal(size=400)
    fit = sm.OLS(y.reshape(40, 10).mean(axis=1), with_constant(40, arm)).fit(cov_type="HC2", use_t=True)
    effect = hw.select(arm[groups, None], y, groups=groups).picks[0].effect
    assert effect[2:5] == pytest.approx([fit.params[1], *fit.conf_int()[1]], abs=0.005)


@pytest.mark.parametrize("design", ["none", "sample_weight", "groups", "order"])
def test_intervals_cover_the_truth(rng, design):
    """Each of 30 targets gives an interval for each of three flags."""
    groups, flags = np.arange(400) // 10, rng.random((400, 3)) < 0.4
    options = {"sample_weight": rng.lognormal(0, 0.7, 400), "groups": groups, "order": True}
    errors = rng.normal(size=(400, 30)) * (1 + flags[:, :1])
    if design == "groups":
        errors += rng.normal(size=(40, 30))[groups] * flags.sum(axis=1, keepdims=True)
    elif design == "order":
        errors += rng.normal(size=(400, 30)).cumsum(axis=0) / 2
    stated = {name: value for name, value in options.items() if name == design}
    analysis = hw.Analysis(flags, 3.0 * flags.sum(axis=1, keepdims=True) + errors, **stated)
    table = analysis.effects(analysis.select(3, method="additive")).to_frame()
    assert len(table) == 90
    assert np.mean((table.lower < 3) & (table.upper > 3)) > 0.85
    assert np.mean(table.upper - table.lower) / 3.92 < 1.4 * np.sqrt(np.mean((table.change - 3) ** 2))


def test_a_curve_follows_the_target_with_the_other_picks_held(rng):
    X = noise(rng, 2000, 4)
    X["x1"] += X.x0
    analysis = hw.Analysis(X, 5 + np.tanh(2 * X.x0) - X.x1 + rng.normal(size=2000) / 2)
    selection = analysis.select()
    effects, effect = analysis.effects(selection), picks(selection)["x0"].effect
    curve, table = effects.curve("x0"), effects.to_frame()
    assert list(curve) == ["value", "effect", "lower", "upper"]
    assert curve.value.is_monotonic_increasing
    assert (np.abs(curve.effect - 5 - np.tanh(2 * curve.value)) < 0.1 + curve.upper - curve.lower).all()
    heights = curve.set_index("value").effect
    assert heights[effect.end] - heights[effect.start] == pytest.approx(effect.change)
    assert tuple(table.loc["x0", list(hw.Effect._fields)]) == effect
    assert table.p_value.tolist() == [pick.p_value for pick in selection.picks]
    with pytest.raises(ValueError, match="'x9'"):
        effects.curve("x9")


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (lambda step, e: 2 * step + e, "jumps at 4"),
        (lambda step, e: e - 2 * step, "drops at 4"),
        (lambda step, e: np.where(1.5 * step + e > 1, "left", "stayed"), "probability of stayed drops at 4"),
    ],
)
def test_a_step_is_named(rng, target, words):
    calls = rng.integers(9, size=2000)
    assert hw.select(calls[:, None], target(calls >= 4, rng.normal(size=2000))).picks[0].direction == words


def test_a_step_near_one_end_is_ranked_as_a_trend(rng):
    """It follows all the first cosines nearly alike, so noise would choose among the shapes."""
    y = np.arange(1000) < 40
    X = noise(rng, 1000, 60).add(9 * y, axis=0)
    table = hw.Analysis(X, 9 * y + rng.normal(size=1000)).ranking(sparsity=1).to_frame()
    assert np.mean(table.direction == "rises") > 0.5  # By the largest cosine alone it is a third.


@pytest.mark.parametrize("values_act", [False, True])
def test_gaps_are_named_as_gaps_and_the_values_get_their_own_evidence(rng, values_act):
    X, gaps = noise(rng, 1000, 4), rng.random(1000) < 0.3
    y = 3 * gaps + 0.5 * values_act * X.x0 + rng.normal(size=1000)
    analysis = hw.Analysis(X.assign(x0=X.x0.mask(gaps)), y)
    selection = analysis.select()
    pick = picks(selection)["x0"]
    assert (pick.direction, pick.effect.end) == ("higher when missing", "missing")
    assert_near(pick.effect, 3)
    assert says(selection, "mostly whether it is missing")
    assert (analysis.ranking(selection).to_frame().p_value_observed["x0"] < 1e-4) == values_act
    assert analysis.effects(selection).curve("x0").value.isna().tolist()[-2:] == [False, True]


def test_a_change_of_spread_has_no_effect_to_give(rng):
    X = noise(rng, 600, 3)
    pick = picks(hw.select(X, rng.normal(size=600) * np.where(X.x0 > 0, 3, 1), level=1e-4))["x0"]
    assert (pick.direction, pick.effect) == ("changes spread", None)


def test_each_of_several_targets_has_its_own_row_and_its_own_gaps(rng):
    X = noise(rng, 900, 4)
    targets = pd.DataFrame({"up": X.x0, "down": -10 * X.x0, "flat": 0}) + rng.normal(size=(900, 3))
    analysis = hw.Analysis(X, targets.mask(np.arange(900)[:, None] % 3 == np.arange(3)))
    selection = analysis.select(1)
    effects = analysis.effects(selection)
    table = effects.to_frame().set_index("target")
    assert (selection.n_rows, confirmed(selection)) == (900, {"x0"})
    assert table.unit.tolist() == ["up", "down", "flat"]
    assert (table.p_value < 1e-4).tolist() == [True, True, False]
    for name, slope in (("up", 1), ("down", -10)):
        effect = hw.Effect(*table.loc[name, list(hw.Effect._fields)])
        assert_near(effect, slope * (effect.end - effect.start))
        assert np.polyfit(*effects.curve("x0", name).to_numpy().T[:2], 1)[0] == pytest.approx(slope, 0.2)


def test_rows_that_lack_every_target_leave_a_series_in_order(rng):
    X = noise(rng, 300, 3)
    targets = noise(rng, 300, 2).add_prefix("trait ").add(X.x0, axis=0).mask(rng.random((300, 2)) < 0.3)
    selection = hw.select(X, targets, order=True)
    assert (selection.n_rows, selection.features[0]) == (targets.notna().any(axis=1).sum(), "x0")


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_scale_an_effect_and_change_nothing_else(rng, unit):
    X = noise(rng, 300, 3)
    y = X.x0 + rng.normal(size=300)
    plain, scaled = hw.select(X, y, 1).picks[0], hw.select(X / unit, y * unit, 1).picks[0]
    expected = np.array(plain.effect[:5]) * [1 / unit, 1 / unit, unit, unit, unit]
    np.testing.assert_allclose(scaled.effect[:5], expected, rtol=1e-3)
    assert (scaled.direction, scaled.p_value) == (plain.direction, plain.p_value)


def test_a_date_is_given_as_a_date(rng):
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(400), "D"), name="day")
    analysis = hw.Analysis(
        days.to_frame(), (days - days.min()).dt.days.to_numpy() / 50 + rng.normal(size=400)
    )
    selection = analysis.select()
    effect = selection.picks[0].effect
    assert_near(effect, (effect.end - effect.start).days / 50)
    assert f"{effect.start:%Y-%m-%d} → {effect.end:%Y-%m-%d}" in repr(selection)
    assert analysis.effects(selection).curve("day").value.isin(days).all()


@pytest.mark.parametrize("form", [np.asarray, lambda X: da.from_array(X, (10_000, 4))], ids=["numpy", "dask"])
def test_a_tall_quantised_table_has_effects_and_signals(rng, form):
    X = rng.normal(size=(30_000, 4))
    X[:, 3] = X[:, 1] + 1e-4 * X[:, 3]
    analysis = hw.Analysis(form(X), 0.3 * X[:, 0] + 0.3 * X[:, 1] + rng.normal(size=30_000), quantise=True)
    selection = analysis.select(level=0.001)
    effect = picks(selection)[0].effect
    assert effect[:2] == pytest.approx(norm.ppf([0.1, 0.9]), abs=0.1)
    assert_near(effect, 0.3 * (effect.end - effect.start))
    assert sorted(map(sorted, selection.signals)) == [[0], [1, 3]]
    assert analysis.effects(selection).to_frame().change[0] == effect.change


def test_the_effect_on_a_rare_class_is_that_in_the_table_and_not_in_its_sample(rng):
    flag = rng.random(300_000) < 0.5
    y = rng.random(300_000) < np.where(flag, 0.03, 0.01)
    assert_near(hw.select(flag[:, None], y).picks[0].effect, 0.02)


def test_curves_are_not_fitted_again_while_the_confirmed_set_stays(rng, monkeypatch):
    X = noise(rng, 400, 6)
    analysis = hw.Analysis(X, X.x0 + X.x1 + rng.normal(size=400))
    first = analysis.select(2)
    monkeypatch.setattr(Fit, "__init__", lambda *_: pytest.fail("A curve was fitted again."))
    for selection in (analysis.select(2, gamma=2), analysis.select(2, method="additive")):
        effects = analysis.effects(selection).to_frame()
        assert effects.change.to_dict() == {pick.label: pick.effect.change for pick in first.picks}


def test_an_empty_selection_has_no_effects_and_no_signals(rng):
    analysis = hw.Analysis(noise(rng, 100, 3), rng.normal(size=100))
    selection = analysis.select(level=1e-6)
    effects = analysis.effects(selection)
    assert (selection.signals, effects.to_frame().shape) == ([], (0, 9))
    assert "0 picks" in repr(effects)


def test_rounding_does_not_choose_a_curves_terms(rng):
    """A column of few values makes its terms nearly collinear, so that some must be left out."""
    X = pd.DataFrame(rng.poisson([0.4, 0.8, 1.5, 3], (3000, 4))) ** 2
    y = np.sqrt(X).sum(axis=1) + 3 * rng.normal(size=3000)
    orders = [rng.permutation(3000) for _ in range(4)]
    ends = [[pick.effect[2:5] for pick in hw.select(X.iloc[rows], y.iloc[rows]).picks] for rows in orders]
    assert np.ptp(ends, axis=0).max() < 1e-4
