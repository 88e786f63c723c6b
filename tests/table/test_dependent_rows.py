"""The note that asks for `groups` or `order`."""

import anndata
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import hsic_widgets as hw
from tests.table.base_case import note
from tests.table.note_cases import DEPENDENT, INDEPENDENT, days, subjects, suggested, visits


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("name", DEPENDENT)
def test_the_option_is_named_and_taking_it_ends_the_note(name):
    option, value, draw = DEPENDENT[name]
    data = draw(rng())
    found = suggested(data)
    assert list(found) == [option]
    assert value is None or found[option] == value
    assert suggested(data, {"target": "y", **found}) == {}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_get_no_suggestion(name):
    assert [suggested(INDEPENDENT[name](rng(seed))) for seed in range(3)] == [{}] * 3


@pytest.mark.parametrize("where", ["column", "index", "end"])
def test_the_code_in_the_note_gives_the_suggested_groups(where):
    df = subjects(rng(), "key", visits)
    truth = df.key.str.split("_").str[0]
    df.loc[::7, "y"] = np.nan
    if where == "end":
        df["key"] = df.index.astype(str) + "-" + truth
    df = df.set_index("key") if where == "index" else df
    (suggestion,) = hw.Analysis(df, "y").suggestions
    code = suggestion.note.partition("groups=")[2].removesuffix(".")
    assert list(suggestion.value) == list(eval(code, {"df": df})) == list(truth)


def test_a_level_of_the_index_or_an_annotation_is_named():
    data = subjects(rng()).assign(visit=lambda t: t.groupby("subject").cumcount())
    assert suggested(data.set_index(["subject", "visit"])) == {"groups": "subject"}
    cells = anndata.AnnData(data.filter(like="x").to_numpy(), data[["subject", "y"]].rename(index=str))
    assert suggested(cells) == {"groups": "subject"}


def test_a_label_that_repeats_is_suggested_by_position():
    data = subjects(rng()).rename(columns={"x0": "subject"})
    assert suggested(data) == {"groups": hw.At(0)}


def test_a_date_that_never_changes_is_no_order():
    assert suggested(days(rng()).assign(day=pd.Timestamp("2020"))) == {"order": True}


def test_the_id_is_preferred_to_a_column_that_is_constant_within_it():
    data = subjects(rng()).assign(height=lambda t: t.subject * 37 % 41 // 2)
    assert suggested(data.iloc[:, ::-1]) == {"groups": "subject"}


def test_a_subject_that_is_a_covariate_needs_no_groups():
    data = subjects(rng()).assign(height=lambda t: t.subject * 37 % 41)
    assert suggested(data, {"target": "y", "covariates": "subject", "categorical": "subject"}) == {}


def test_the_months_of_a_series_are_not_taken_for_subjects():
    data = days(rng(), n=900, memory=0.98).assign(month=lambda t: t.day.dt.strftime("%Y %B month"))
    assert suggested(data) == {"order": "day"}
    assert suggested(data, {"target": "y", "order": "day"}) == {}


def test_a_series_of_subjects_is_asked_for_its_groups():
    data = subjects(rng()).assign(day=lambda t: t.groupby("subject").cumcount())
    assert suggested(data, {"target": "y", "order": "day"}) == {"groups": "subject"}


@pytest.mark.parametrize("form", ["exact", "quantised", "sparse", "dask"])
@pytest.mark.parametrize("option", ["groups", "order"])
def test_tall_tables(form, option):
    if option == "groups":
        data = subjects(rng(), groups=8000, sizes=(3, 3), p=4)
    else:
        data = days(rng(), n=24_000, memory=0.6, p=4).drop(columns="day")
    data = {"sparse": data.astype(pd.SparseDtype(float, 0)), "dask": dd.from_pandas(data, 2)}.get(form, data)
    found = suggested(data, {"target": "y", "quantise": form != "exact"})
    assert found == {option: "subject" if option == "groups" else True}


@pytest.mark.parametrize("missing", ["keep", "drop"])
def test_a_selection_carries_the_suggestion(missing):
    data = subjects(rng()).assign(x1=lambda t: t.x1.mask(t.index < 5))
    selection = hw.select(data, "y", 1, missing=missing)
    assert selection.suggestions == (("groups", "subject", note(selection, "groups='subject'")),)
