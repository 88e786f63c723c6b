"""The regression table, against statsmodels."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit

import hsic_widgets as hw
from tests.model.tools import noise, says

FEATURES = ["age", "smokes", "site"]
NUMBERS = ["estimate", "lower", "upper", "p_value"]
N = 400


@pytest.fixture
def table(rng):
    site = pd.Categorical(rng.choice(list("abc"), N, p=[0.5, 0.3, 0.2]), list("cab"))
    return pd.DataFrame({"age": rng.normal(50, 10, N), "smokes": rng.random(N) < 0.4, "site": site})


def matrix(table):
    return np.column_stack([table.age, table.smokes, table.site == "a", table.site == "b"]).astype(float)


def estimated(result):
    frame = result.to_frame()
    return frame.loc[frame.lower.notna(), NUMBERS].to_numpy()


def expected(values, covariance, df, is_ratio):
    errors = np.sqrt(np.diag(covariance))
    ends = values[:, None] + np.outer(errors * stats.t.ppf(0.975, df), [0, -1, 1])
    return np.c_[np.exp(ends) if is_ratio else ends, 2 * stats.t.sf(np.abs(values) / errors, df)]


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("design", ["plain", "sample_weight", "groups", "both"])
@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson", "exposure"])
def test_a_table_is_that_of_statsmodels(rng, table, family, design):
    X, groups, years = sm.add_constant(matrix(table)), rng.integers(40, size=N), rng.lognormal(size=N)
    index = X @ [-1.5, 0.02, 0.6, 0.3, -0.2] + rng.normal(size=40)[groups] / 3
    weights = rng.lognormal(0, 0.5, N) if design in ("sample_weight", "both") else None
    options = {"sample_weight": weights, "groups": groups if design in ("groups", "both") else None}
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups}} if design in ("groups", "both") else {}
    if family == "gaussian":
        y = 100 * (index + rng.normal(size=N))
        fit = sm.WLS(y, X, np.ones(N) if weights is None else weights).fit(**robust or {"cov_type": "HC3"})
    elif family == "logistic":
        y = rng.random(N) < expit(index)
        model = sm.GLM(1.0 * y, X, sm.families.Binomial(), var_weights=weights)
        fit = model.fit(**robust or ({} if weights is None else {"cov_type": "HC0"}))
    else:
        options["exposure"] = years = years if family == "exposure" else None
        y, options["family"] = rng.poisson(3 * np.exp(index) * (1 if years is None else years)), "poisson"
        model = sm.GLM(y, X, sm.families.Poisson(), exposure=years, var_weights=weights)
        fit = model.fit(**robust or {"cov_type": "HC0"})
    covariance = fit.cov_params()
    if (
        family == "gaussian" and design == "sample_weight"
    ):  # Its HC3 takes the leverages of the weighted rows.
        covariance = sm.OLS(fit.model.wendog, fit.model.wexog).fit(cov_type="HC3").cov_params()
    df = 39 if robust else N - 5 if family == "gaussian" else np.inf
    result = hw.Analysis(table, y, **options).regression_table(FEATURES)
    wanted = expected(fit.params, covariance, df, family != "gaussian")[1:]
    np.testing.assert_allclose(estimated(result), wanted, rtol=1e-4)
    assert result.measure == {"gaussian": "difference", "logistic": "odds ratio"}.get(family, "rate ratio")


def cohort(rng, table):
    time = rng.exponential(np.exp(-matrix(table) @ [0.02, 0.6, 0.3, -0.2] + 1))
    # statsmodels has no score residual for a row that leaves before the first event.
    return time, (rng.random(N) < 0.7) | (time == time.min())


def test_a_cox_table_is_that_of_statsmodels_with_ties_and_late_entry(rng, table):
    (time, event), entry = cohort(rng, table), rng.random(N)
    time = np.ceil(4 * (entry + time)) / 4
    fit = sm.PHReg(time, matrix(table), event, entry, ties="efron").fit()
    result = hw.Analysis(table, time, event=event, entry=entry).regression_table(FEATURES)
    np.testing.assert_allclose(estimated(result), expected(fit.params, fit.cov_params(), np.inf, True), 1e-4)
    assert result.to_frame().events.tolist()[:3] == [event.sum(), *np.bincount(table.smokes, event)]


def test_a_cox_table_with_groups_has_the_sandwich_of_statsmodels(rng, table):
    (time, event), groups = cohort(rng, table), rng.integers(40, size=N)
    fit = sm.PHReg(time, matrix(table), event).fit(groups=groups)
    result = hw.Analysis(table, time, event=event, groups=groups).regression_table(FEATURES)
    np.testing.assert_allclose(estimated(result), expected(fit.params, fit.cov_params(), 39, True), 1e-4)


def test_a_cox_table_with_weights_is_that_of_repeated_rows_in_clusters(rng, table):
    """Breslow's rule and Efron's differ among the copies of a row, so only rows without events repeat."""
    time, event = cohort(rng, table)
    weights = np.where(event, 1, rng.integers(1, 4, N))
    rows = np.repeat(np.arange(N), weights)
    fit = sm.PHReg(time[rows], matrix(table)[rows], event[rows]).fit(groups=rows)
    result = hw.Analysis(table, time, event=event, sample_weight=weights).regression_table(FEATURES)
    np.testing.assert_allclose(estimated(result), expected(fit.params, fit.cov_params(), np.inf, True), 1e-4)


def test_every_level_has_a_row_and_the_covariates_come_last(rng, table):
    y = pd.Series(np.where(rng.random(N) < 0.3, "yes", "no"), name="ill")
    result = hw.Analysis(table, y, covariates="age").regression_table(["site", "smokes"])
    frame = result.to_frame()
    assert list(frame) == ["feature", "level", "n", "events", *NUMBERS]
    assert frame.feature.tolist() == ["site"] * 3 + ["smokes"] * 2 + ["age"]
    assert frame.level.tolist() == ["c", "a", "b", False, True, None]
    assert frame.loc[0, ["n", "events", "estimate"]].tolist() == [
        (table.site == "c").sum(),
        (y[table.site == "c"] == "yes").sum(),
        1,
    ]
    assert result.summary.startswith("Logistic regression of ill = yes on 400 rows")
    assert repr(result).count("reference") == 2
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_rows_that_lack_a_number_are_left_out_and_a_missing_level_is_kept(rng, table):
    y = table.age / 10 + rng.normal(size=N)
    gappy = table.assign(age=table.age.mask(table.index < 50), site=table.site.mask(table.index >= 380))
    result = hw.Analysis(gappy, y).regression_table(FEATURES)
    complete = hw.Analysis(gappy[50:], y[50:]).regression_table(FEATURES)
    np.testing.assert_allclose(estimated(result), estimated(complete))
    assert (result.n_rows, result.to_frame().level.tolist()[-1]) == (350, "missing")
    assert says(result, "Left out 50 rows with a missing value in 'age'")


def test_notes_name_a_search_and_a_curve(rng):
    X = noise(rng, N, 3)
    analysis = hw.Analysis(X, X.x0**2 + X.x1 + rng.normal(size=N))
    searched, given = analysis.regression_table(analysis.select()), analysis.regression_table(["x0", "x1"])
    assert (says(searched, "search"), says(given, "search")) == (True, False)
    assert says(given, "A straight line fits 'x0' clearly worse")


def test_a_note_names_a_hazard_ratio_that_changes(rng):
    X = noise(rng, N, 1).assign(arm=rng.random(N) < 0.5)
    result = hw.Analysis(X, rng.weibull(np.where(X.arm, 0.6, 2)), event=np.ones(N)).regression_table(list(X))
    assert says(result, "The hazard ratio of 'arm' changes over time")


def test_a_level_without_events_has_a_bound_and_leaves_the_others_as_they_are(rng, table):
    y = (rng.random(N) < 0.4) & (table.site != "b").to_numpy()
    result = hw.Analysis(table, y).regression_table(FEATURES)
    rest = hw.Analysis(table[table.site != "b"], y[table.site != "b"]).regression_table(FEATURES)
    np.testing.assert_allclose(estimated(result)[:3], estimated(rest), 1e-4)
    assert estimated(result)[3, :3] == pytest.approx([0, 0, 0.05], abs=0.03)
    assert "at most 0.0" in repr(result)
    assert says(result, "separation")


def test_complete_separation_gives_words_and_no_number(rng):
    X = noise(rng, 100, 2)
    result = hw.Analysis(X, X.x0 > 0).regression_table(["x0", "x1"])
    assert result.to_frame().estimate.isna().all()
    assert says(result, "separation")


def test_a_column_that_others_determine_is_not_estimable(rng):
    X = noise(rng, 100, 2).eval("total = x0 + x1")
    analysis = hw.Analysis(X, X.x0 + rng.normal(size=100))
    result = analysis.regression_table(list(X))
    np.testing.assert_allclose(estimated(result), estimated(analysis.regression_table(["x0", "x1"])))
    assert says(result, "'total' cannot be estimated")


def test_a_level_of_one_row_has_an_interval_as_wide_as_one_row_needs(rng):
    site = pd.DataFrame({"site": ["a"] * 199 + ["b"]})
    ((_, lower, upper, _),) = estimated(hw.Analysis(site, rng.normal(size=200)).regression_table(["site"]))
    assert upper - lower == pytest.approx(3.92, rel=0.15)


def test_a_date_is_per_day_and_a_treatment_has_its_row(rng):
    days, arm = rng.permutation(N), rng.random(N) < 0.5
    X = pd.DataFrame({"day": pd.Timestamp("2020") + pd.to_timedelta(days, "D"), "arm": arm})
    y = days / 50 + 2 * arm + rng.normal(size=N)
    result = hw.Analysis(X, y, treatment="arm").regression_table(["day"])
    assert result.to_frame().level.tolist() == ["per day", False, True]
    assert estimated(result)[:, 0] == pytest.approx(
        sm.OLS(y, sm.add_constant(np.c_[days, arm])).fit().params[1:]
    )


def test_unrelated_random_walks_are_seldom_significant(rng):
    walks = pd.DataFrame(lfilter([1], [1, -1], rng.normal(size=(300, 41)), axis=0))
    analysis = hw.Analysis(walks, 40, order=True)
    p = [analysis.regression_table([j]).to_frame().p_value[0] for j in range(40)]
    assert np.mean(np.less(p, 0.05)) <= 0.15  # Least squares gives about 0.8.


def test_a_covariate_of_many_levels_has_fixed_effects(rng):
    site = rng.integers(80, size=800)
    x = rng.normal(size=80)[site] + rng.normal(size=800)
    y = x + np.bincount(site, x)[site] + rng.normal(size=800)
    table = pd.DataFrame({"x": x, "site": pd.Categorical(site)})
    result = hw.Analysis(table, y, covariates="site").regression_table(["x"])
    fit = sm.OLS(y, np.c_[x, np.eye(80)[site]]).fit()
    assert estimated(result)[0, :3] == pytest.approx([fit.params[0], *fit.conf_int()[0]], abs=0.01)


def test_a_quantised_table_gives_the_estimates_of_the_exact_values(rng):
    X = np.exp(rng.normal(size=(20_000, 2)))
    y = X[:, 0] + rng.normal(size=20_000)
    exact, binned = (hw.Analysis(X, y, quantise=one).regression_table([0, 1]) for one in (False, True))
    np.testing.assert_allclose(estimated(binned), estimated(exact))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (lambda X: np.array(list("abc"))[X.index % 3], "Compare one class with the rest"),
        (lambda X: X.add_prefix("y") + X.shift(1).fillna(0).to_numpy(), "one target"),
    ],
)
def test_a_target_without_one_model_is_refused(rng, target, message):
    X = noise(rng, 90, 2)
    with pytest.raises(ValueError, match=message):
        hw.Analysis(X, target(X)).regression_table(["x0"])


def test_an_exact_line_is_not_said_to_be_curved(rng):
    X = noise(rng, 300, 2)
    result = hw.Analysis(X, 2 * X.x0 + X.x1).regression_table(list(X))
    assert estimated(result)[:, 0] == pytest.approx([2, 1])
    assert not says(result, "straight line")


def test_features_that_no_row_has_together_are_refused(rng):
    X = noise(rng, 100, 2).mask(np.arange(100)[:, None] % 2 == [0, 1])
    with pytest.raises(ValueError, match="0 of the rows have values for all of 'x0', 'x1'"):
        hw.Analysis(X, rng.normal(size=100)).regression_table(list(X))


def test_a_line_whose_noise_grows_in_the_tails_is_seldom_said_to_be_curved(rng):
    def is_doubted():
        X = noise(rng, N, 1)
        y = X.x0 * (1 + rng.choice([-1, 1], N)) + rng.normal(size=N) / 2
        return says(hw.Analysis(X, y).regression_table(["x0"]), "straight line")

    assert sum(is_doubted() for _ in range(30)) <= 2


@pytest.mark.parametrize("is_censored", [False, True])
def test_a_feature_of_whole_strata_is_not_estimable(rng, is_censored):
    site = np.arange(800) // 10
    X = noise(rng, 800, 1).assign(site=pd.Categorical(site), beds=rng.normal(size=80)[site])
    y, event = rng.exponential(size=800), rng.random(800) < 0.7
    arguments = (y, {"event": event}) if is_censored else (event, {})
    result = hw.Analysis(X, arguments[0], covariates="site", **arguments[1]).regression_table(["x0", "beds"])
    assert result.to_frame().estimate.isna().tolist() == [False, True]
    assert says(result, "other features determine it")
    assert not says(result, "separation")


def test_the_first_line_says_that_nothing_is_missing_only_if_that_is_so(rng, table):
    y = pd.Series(rng.normal(size=N))
    whole, fewer = (hw.Analysis(table, one).regression_table(["age"]) for one in (y, y.mask(y.index < 7)))
    assert "400 rows (no value is missing)" in whole.summary
    assert "adjusted" not in whole.summary
    assert not whole.notes
    assert "393 rows, with" in fewer.summary
    assert says(fewer, "Dropped 7 rows")


@pytest.mark.parametrize("lost", [[], ["none"]])
def test_levels_come_in_the_order_that_the_column_declares(rng, lost):
    levels = ["none", "low", "medium", "high"]
    dose = pd.Categorical(rng.choice([*levels, None], N, p=[0.1, 0.1, 0.2, 0.4, 0.2]), levels)
    X = noise(rng, N, 1).assign(dose=dose)
    X.loc[X.dose.isin(lost), "x0"] = np.nan
    y = (X.dose == "high") + rng.normal(size=N) / 10
    frame = hw.Analysis(X, y).regression_table(["dose", "x0"]).to_frame()
    assert frame.level.tolist() == [*levels[len(lost) :], "missing", None]
    assert frame.estimate.tolist() == pytest.approx(1.0 * (frame.level == "high"), abs=0.1)


def test_a_table_of_a_selection_names_its_picks_that_are_not_significant(rng):
    X = noise(rng, 200, 4)
    analysis = hw.Analysis(X, X.x0 + rng.normal(size=200))
    assert says(analysis.regression_table(analysis.select(keep="x3", level=0.001)), "did not find 'x3'")
    assert not says(analysis.regression_table(analysis.select(level=0.001)), "did not find")
