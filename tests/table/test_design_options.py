"""What groups, order, sample_weight and event refuse or drop, in each kind of table."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import hsic_widgets as hw
from tests.table.base_case import note

N = 9000  # More than a quantised table keeps in memory.
RNG, ROW = np.random.default_rng(0), np.arange(N)
TABLE = pd.DataFrame(RNG.normal(size=(N, 3)), columns=["a", "b", "c"])
TABLE["y"] = RNG.exponential(np.exp(-TABLE.a))
SOUND = {
    "groups": ROW // 3 * 1.0,
    "order": ROW * 1.0,
    "sample_weight": 1.0 + ROW % 3,
    "event": 1.0 * (ROW % 4 > 0),
}


@pytest.fixture(params=["frame", "sparse", "dask"])
def analyse(request):
    def analysis(option, values, target="y", **columns):
        table = TABLE.assign(**columns, **({"d": values} if option else {}))
        if request.param != "frame":
            table = (
                table.astype(pd.SparseDtype(float, 0))
                if request.param == "sparse"
                else dd.from_pandas(table, 2)
            )
        options = {option: "d"} if option else {}
        return hw.Analysis(table, target, quantise=request.param != "frame", **options)

    return analysis


def but(values, wrong, rows=5):
    return np.where(rows > ROW, wrong, values)


@pytest.mark.parametrize("option", SOUND)
def test_a_sound_column_is_no_feature_and_needs_no_note(analyse, option):
    analysis = analyse(option, SOUND[option])
    assert analysis.features.tolist() == ["a", "b", "c"]
    assert [one for one in analysis.notes if "quantised" not in one] == []
    assert analysis.select(1).features == ["a"]


@pytest.mark.parametrize("option", ["groups", "order", "event", "sample_weight"])
def test_rows_with_a_gap_or_no_weight_are_dropped(analyse, option):
    analysis = analyse(option, but(SOUND[option], 0 if option == "sample_weight" else np.nan))
    note(analysis, "Dropped 5 rows", option)
    assert analysis.shape == (N - 5, 3)


@pytest.mark.parametrize(
    ("option", "values", "message"),
    [
        ("groups", 7.0, "groups has a single value"),
        ("groups", np.nan, "Only 0 of 9,000 rows have values for groups 'd'"),
        ("order", 7.0, "order has a single value"),
        ("sample_weight", but(1.0, -1), "sample_weight is negative in 5 rows"),
        ("sample_weight", but(1.0, np.nan), "sample_weight is missing or infinite in 5 rows"),
        ("sample_weight", 0.0, "sample_weight is zero in every row"),
        ("event", 0.0, "There are no events"),
        ("event", but(1.0, 2), "'d' also holds 2"),
    ],
)
def test_a_column_that_cannot_serve_is_refused(analyse, option, values, message):
    with pytest.raises(ValueError, match=message):
        analyse(option, values)


def test_times_that_are_negative_or_missing(analyse):
    with pytest.raises(ValueError, match="'y' is negative in 5 rows"):
        analyse("event", SOUND["event"], y=but(TABLE.y, -1))
    note(analyse("event", SOUND["event"], y=but(TABLE.y, np.nan)), "Dropped 5 rows", "'y'")


def test_a_constant_target_among_several_is_set_aside(analyse):
    selection = analyse(None, None, ["never", "y"], never=0.0).select(1)
    note(selection, "Set aside the target 'never'")
    assert (selection.features, selection.tasks) == (["a"], ("regression",))


def test_an_array_in_the_form_of_scikit_survival(analyse):
    records = np.asarray(np.rec.fromarrays([SOUND["event"] > 0, TABLE.y], names="dead,days"))
    given, named = analyse(None, None, records, y=0.0).select(1), analyse("event", SOUND["event"]).select(1)
    assert (given.task, given.features) == ("survival", ["a"])
    np.testing.assert_allclose(given.relevance[:3], named.relevance, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "who"}, "groups: there is no column 'who'"),
        ({"groups": ROW[:100]}, "groups has 100 rows but data has 9,000"),
        ({"groups": "y"}, "'y' is both the target and in groups"),
        ({"groups": but(ROW // 3, np.nan), "missing": "raise"}, "groups .* is missing in 5 rows"),
        ({"order": np.where(ROW % 2, "May", "June")}, "order needs numbers, dates or an ordered category"),
        ({"event": np.where(ROW % 2, "dead", "alive")}, "event must be true or 1 .* holds 'alive', 'dead'"),
        ({"event": ROW % 2, "task": "regression"}, "task cannot be 'regression'"),
        ({"task": "survival"}, "needs event"),
        ({"sample_weight": ["a", "b"]}, "sample_weight takes one column"),
    ],
)
def test_arguments_that_cannot_work_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        hw.Analysis(TABLE, "y", **options)


@pytest.mark.parametrize("given", ["label", "dask", "values", "index"])
def test_ids_that_are_mostly_numbers_stay_text(given):
    ids = np.array([*map(str, range(27)), "07", "7A", "J12"])[ROW % 30]
    table = TABLE.assign(who=ids)
    table = {"dask": dd.from_pandas(table, 2), "index": table.set_index("who"), "values": TABLE}.get(
        given, table
    )
    selection = hw.select(table, "y", 1, groups=ids if given == "values" else "who")
    assert (selection.n_rows, selection.n_groups) == (N, 30)
