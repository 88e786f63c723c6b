"""What version 0.1.0 pickled and exported opens whole, and works."""

import gzip
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone

import hsic_widgets as hw

from . import cases

HERE = Path(__file__).parent
THEN = json.loads((HERE / "saved.json").read_text(encoding="utf-8"))
# scikit-learn says this of its own steps in the pipeline.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def load(name):
    return pickle.loads(gzip.decompress((HERE / "saved" / f"{name}.pickle.gz").read_bytes()))


def assert_same(selection, expected):
    assert selection.features == expected.features
    np.testing.assert_allclose(selection.coef, expected.coef, rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize("name", cases.ANALYSES)
def test_an_analysis_keeps_its_rows_task_and_notes(name):
    analysis, then = load(f"analysis_{name}"), THEN["analyses"][name]
    assert (analysis.task, list(analysis.shape)) == (then["task"], then["shape"])
    assert analysis.targets == then["targets"]
    assert analysis.describe_columns().role.tolist() == then["roles"]
    assert set(then["notes"]) <= set(analysis.notes)
    assert analysis.select(2).features == then["picks"]


@pytest.mark.parametrize("name", cases.ANALYSES)
def test_an_analysis_works_as_a_new_one_does(name):
    old, new = load(f"analysis_{name}"), cases.ANALYSES[name]()
    assert (repr(old), old.notes) == (repr(new), new.notes)
    selection = new.select(2)
    assert_same(pickle.loads(pickle.dumps(old)).select(2), selection)
    assert old.select().features == new.select().features
    assert old.score(selection) == pytest.approx(selection.explained)
    other = old.features[1]
    assert_same(old.with_target(other).select(2), new.with_target(other).select(2))


def test_an_analysis_opens_in_a_process_that_has_imported_nothing():
    script = "import gzip, pickle, sys; print(pickle.load(gzip.open(sys.argv[1])).task)"
    command = [sys.executable, "-W", "error", "-c", script, HERE / "saved" / "analysis_used.pickle.gz"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout.strip() == "mixed", done.stderr


@pytest.mark.parametrize("name", THEN["results"])
def test_a_result_keeps_its_table_and_prints(name):
    result, then = load("results")[name], THEN["results"][name]
    frame = json.loads(result.to_frame()[then["columns"]].to_json(orient="split"))
    assert frame == then
    assert result.summary in repr(result)
    assert "<table" in result._repr_html_()
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@pytest.mark.parametrize(
    ("plot", "name"),
    [
        *((plot, name) for plot in ("support", "marginals") for name in ("selection", "automatic")),
        ("redundancy", "selection"),
        *((name, name) for name in ("path", "gamma_path", "audit", "stability")),
    ],
)
def test_a_result_plots(plot, name):
    figure = Figure()
    where = {"figure": figure} if plot == "marginals" else {"ax": figure.subplots()}
    getattr(hw.plots, plot)(load("results")[name], **where)
    assert any(ax.has_data() for ax in figure.axes)


def test_a_selection_has_the_new_fields_and_serves_a_new_analysis():
    results, table = load("results"), cases.small()
    selection, analysis = results["selection"], hw.Analysis(table, "y")
    assert all(np.isnan([pick.p_value, pick.share]).all() and not pick.direction for pick in selection.picks)
    assert (selection.n_groups, selection.suggestions) == (None, ())
    repeated = hw.select(table, "y", **selection.settings)
    assert_same(repeated, selection)
    assert selection.settings == repeated.settings
    assert analysis.score(selection) == pytest.approx(selection.explained, abs=1e-5)
    assert analysis.audit(selection).given == selection.features
    assert isinstance(results["cache_info"], hw.CacheInfo)


def test_a_fitted_pipeline_transforms_scores_and_refits():
    old, (new, X, y) = load("pipeline"), cases.pipeline()
    assert old.get_feature_names_out().tolist() == THEN["pipeline"]["names"]
    np.testing.assert_allclose(old.transform(X), new.fit_transform(X, y), atol=1e-9)
    # Less exact, since the one covariate basis that all methods now share is not quite that of the fit.
    assert old[0].score(X, y) == pytest.approx(THEN["pipeline"]["score"], rel=0.05)
    assert (old[0].get_params(), repr(old)) == (new[0].get_params(), repr(new))
    assert_same(clone(old).fit(X, y)[0].selection_, new[0].selection_)
    assert_same(load("unfitted").set_params(level=0.01).fit(X, y).selection_, new[0].selection_)


def test_the_exported_code_repeats_the_exported_table():
    names = {"df": cases.small()}
    exec((HERE / "exported" / "selection.py.txt").read_text(encoding="utf-8"), names)
    table = pd.read_csv(HERE / "exported" / "selection.csv", index_col=0)
    assert names["selection"].features == table.index.tolist()
    np.testing.assert_allclose(names["selection"].to_frame().weight, table.weight, rtol=1e-4, atol=1e-9)
