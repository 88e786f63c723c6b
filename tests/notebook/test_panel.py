import gc
import io
import threading
import time
import weakref

import ipywidgets as w
import matplotlib
import numpy as np
import pandas as pd
import pytest
import traitlets
from front_end import Gate, click, give, houses, open_shell, run, send, text, widgets
from matplotlib.figure import Figure
from matplotlib.image import imread

import hsic_widgets as hw
from hsic_widgets._notebook.views import VIEWS

QUOTED = 'it\'s "q"'


@pytest.fixture
def shell(tmp_path):
    with open_shell(tmp_path) as shell:
        yield shell


def opened(shell, line):
    panel = run(shell, f"%hsic_select {line}")
    assert panel.wait(60)
    return panel


@pytest.fixture
def panel(shell):
    return opened(shell, 'df -t "sale price" -s 3')


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.01)
    return holds()


def assert_same(a, b):
    assert a.features == b.features
    np.testing.assert_array_equal(a.coef, b.coef)


def repeated(shell, panel):
    namespace = dict(shell.user_ns)
    exec(panel.code, namespace)
    return namespace["selection"]


def test_first_sight(shell):
    shell.user_ns["df"]["flat"] = 1.0
    panel = opened(shell, 'df -t "sale price"')
    assert text(panel, "heading").endswith("16 features · regression (inferred) · target: sale price")
    assert text(panel, "verdict") == "3 features; nothing else found."
    assert widgets(panel, "sparsity")[0].value == 3
    assert all(name in text(panel, "table") for name in ("b c", QUOTED))
    assert "constant: 'flat'" in text(panel, "notes")
    gamma = widgets(panel, "gamma_x")[0]
    assert [10**gamma.min, gamma.value, 10**gamma.max] == pytest.approx([0.02, 0.7, 20])


def test_noise_shows_unconfirmed_candidates(shell):
    panel = opened(shell, "X[:, :8] X[:, 9]")
    assert panel.selection.features == []
    assert text(panel, "verdict").startswith("No feature beats chance")
    assert text(panel, "table").count("unconfirmed") == 3
    click(panel, "pin")
    assert len(panel.selection.features) == 1


def test_a_missed_pair_is_named_and_added(shell):
    shell.user_ns["xor"] = hw.datasets.xor(300, 10, flip=0.05)
    panel = opened(shell, "xor.X xor.y -s 1 --keep 0")
    assert "column 3 and column 8 matter together" in text(panel, "verdict")
    click(panel, "add")
    assert (panel.sparsity, panel.selection.support.tolist()) == (3, [0, 3, 8])
    assert not widgets(panel, "add")
    assert text(opened(shell, "xor.X xor.y"), "table").count("from audit") == 2


def test_controls_solve_again_and_change_the_picture(shell, panel):
    pictures = {shell.display_pub.picture}
    for name, value in (("sparsity", 2), ("gamma_x", 1.2589), ("gamma_y", 0.2), ("method", "lasso")):
        give(panel, name, value)
        pictures.add(shell.display_pub.picture)
    assert len(pictures) == 5
    expected = hw.select(houses(), "sale price", 2, gamma_x=1.3, gamma_y=0.2, method="lasso")
    assert_same(panel.selection, expected)


def test_the_picture_does_not_depend_on_where_the_sliders_have_been(shell, panel):
    first = shell.display_pub.picture
    for changes in ({"gamma": 9}, {"sparsity": 9, "keep": "n0"}, {"view": "path"}, {"view": "support"}):
        panel.update(**changes)
    click(panel, "reset")
    assert shell.display_pub.picture == first


def test_pin_exclude_swap_and_restore(panel):
    row = panel.selection.features.index("a")
    give(panel, "menu", "Swap for twin", row)
    assert set(panel.selection.features) == {"twin", "b c", QUOTED}
    assert (panel.keep, panel.exclude) == (["twin"], ["a"])
    click(panel, "pin", panel.selection.features.index("twin"))
    click(panel, "chip")
    assert (panel.keep, panel.exclude) == ([], [])
    click(panel, "drop", row)
    assert "a" not in panel.selection.features


def test_find_among_100_000_columns(shell):
    values = np.random.default_rng(0).normal(size=(12, 100_000))
    shell.user_ns["wide"] = pd.DataFrame(values).add_prefix("Gene ")
    panel = opened(shell, "wide -t 'Gene 0' -s 1 --no-audit")
    give(panel, "find", "gene 9876")
    assert widgets(panel, "pin")[0].tooltip == "Pin Gene 9876"
    give(panel, "find", "98765")
    click(panel, "pin")
    assert panel.selection.features == ["Gene 98765"]
    give(panel, "find", "98765")
    give(panel, "menu", "Use as the target")
    assert (panel.target, panel.keep) == ("Gene 98765", [])
    assert widgets(panel, "target")[0].label == "Gene 98765"


def test_a_pin_makes_room_for_itself(panel):
    panel.update(sparsity=1, keep="n0")
    give(panel, "find", "n1")
    click(panel, "pin")
    assert sorted(panel.selection.features) == ["n0", "n1"]
    assert widgets(panel, "sparsity")[0].min == 2


def test_the_target_changes_and_comes_back(shell):
    panel = opened(shell, "df.iloc[:, :-1] y -s 1 --truth a")
    first = panel.selection.features
    give(panel, "target", "twin")
    assert panel.selection.features == ["a"]
    give(panel, "target", "y")
    assert panel.selection.features == first


def test_the_folded_options(panel):
    assert not widgets(panel, "scale")
    give(panel, "toggle-options", True)
    for name, value in (("scale", "None"), ("debias", "False"), ("end", 7), ("audit", False)):
        give(panel, name, value)
    assert (panel.selection.settings["scale"], panel.selection.settings["debias"]) == (None, False)
    give(panel, "sparsity", 2)
    assert widgets(panel, "sparsity")[0].max == 7
    assert "audit is off" in text(panel, "verdict")


@pytest.mark.parametrize(
    "line", ['df -t "sale price" -s 4', "X[:, :8] X[:, 9]", "X[:, :1] y>1", "df -t a n0 -s 2"]
)
def test_every_view_draws(shell, line):
    panel, pictures = opened(shell, line), set()
    settings = dict(dict.items(matplotlib.rcParams))
    for view in VIEWS:
        give(panel, "views", view)
        assert panel.view == view
        alpha = imread(io.BytesIO(shell.display_pub.picture))[..., 3]
        assert (alpha[0, 0], alpha.max()) == (0, 1)
        pictures.add(shell.display_pub.picture)
    assert len(pictures) == len(VIEWS)
    assert dict(dict.items(matplotlib.rcParams)) == settings


def test_a_hidden_view_is_not_computed(panel, monkeypatch):
    gate = Gate(monkeypatch, "path")
    gate.opened.set()
    give(panel, "sparsity", 2)
    assert not gate.calls
    give(panel, "views", "path")
    give(panel, "sparsity", 4)
    assert len(gate.calls) == 1


def test_the_latest_value_wins_and_no_other_is_shown(panel, monkeypatch):
    seen = []
    panel.observe(lambda change: seen.append(len(change.new.picks)), "selection")
    gate = Gate(monkeypatch, "select")
    for size in (1, 5, 4, 2):
        send(widgets(panel, "sparsity")[0], size)
        assert gate.entered.wait(30)
    assert (panel.sparsity, len(panel.selection.picks)) == (3, 3)
    gate.opened.set()
    assert panel.wait(60)
    assert seen == [2]


def test_a_verdict_never_outlives_its_selection(shell, panel, monkeypatch):
    gate = Gate(monkeypatch, "audit")
    panel.sparsity = 2
    assert panel.audit is None
    assert text(panel, "verdict") == "2 features; checking for anything missed…"
    assert "nothing else" not in shell.display_pub.having("text/html")[0]
    gate.opened.set()
    assert panel.wait(60)
    assert "also matter" in text(panel, "verdict")


@pytest.mark.parametrize(
    ("method", "control", "value"), [("select", "sparsity", 5), ("stability", "views", "stability")]
)
def test_long_work_shows_progress_and_can_be_cancelled(shell, panel, monkeypatch, method, control, value):
    selection, picture = panel.selection, shell.display_pub.picture
    Gate(monkeypatch, method)
    send(widgets(panel, control)[0], value)
    assert eventually(lambda: widgets(panel, "cancel"))
    assert shell.display_pub.picture != picture
    click(panel, "cancel")
    assert panel.selection is selection
    assert (widgets(panel, "sparsity")[0].value, widgets(panel, "views")[0].value) == (3, "support")
    assert shell.display_pub.picture == picture
    assert not widgets(panel, "work")


def test_an_error_is_shown_and_the_last_result_stays(shell):
    shell.user_ns["df"]["flat"] = 1.0
    panel = opened(shell, 'df -t "sale price" -s 3')
    selection, picture = panel.selection, shell.display_pub.picture
    give(panel, "target", "flat")
    assert "'flat' is constant" in text(panel, "notes")
    assert panel.selection is selection
    assert (widgets(panel, "target")[0].label, shell.display_pub.picture) == ("sale price", picture)
    give(panel, "sparsity", 2)
    assert "is constant" not in text(panel, "notes")


def test_an_observer_that_raises_does_not_stop_the_panel(panel):
    panel.observe(lambda change: 1 / 0, "selection")
    give(panel, "sparsity", 2)
    assert "ZeroDivisionError" in text(panel, "notes")
    assert len(panel.selection.picks) == 2


def test_synchronous_mode_uses_no_thread(shell):
    panel, threads = opened(shell, "X y -s 3 --synchronous"), set()
    panel.observe(lambda change: threads.add(threading.current_thread()), ["selection", "audit"])
    send(widgets(panel, "sparsity")[0], 2)
    assert len(panel.selection.picks) == 2
    assert panel.audit.missed
    assert threads == {threading.current_thread()}


def test_settings_are_read_set_and_observed_from_python(panel):
    changes = []
    panel.observe(lambda change: changes.append((change.name, change.old, change.new)), ["gamma_y", "keep"])
    panel.gamma = 50
    panel.keep = "n0"
    assert changes == [("gamma_y", 0.7, 50), ("keep", [], ["n0"])]
    assert widgets(panel, "gamma_x")[0].value == pytest.approx(50)
    assert_same(hw.select(houses(), **panel.settings), panel.selection)
    box = w.IntText()
    traitlets.link((panel, "sparsity"), (box, "value"))
    box.value = 2
    assert len(panel.selection.picks) == 2


def test_an_observer_may_change_the_panel(panel):
    panel.observe(lambda change: panel.update(gamma=2), "sparsity")
    panel.sparsity = 2
    assert (panel.sparsity, panel.gamma_x) == (2, 2)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("sparsity", 0, "sparsity must be"),
        ("sparsty", 2, "Did you mean 'sparsity'"),
        ("keep", ["n0", "n1", "n2", "n3"], "keep"),
        ("exclude", "nowhere", "no column"),
        ("target", "nowhere", "no column"),
        ("view", "all", "view must be"),
    ],
)
def test_a_bad_setting_raises_and_changes_nothing(panel, name, value, message):
    selection, settings = panel.selection, panel.settings
    with pytest.raises(ValueError, match=message):
        setattr(panel, name, value)
    assert panel.selection is selection
    assert panel.settings == settings


@pytest.mark.parametrize(
    "cell",
    [
        "%hsic_select df.drop(columns=['n7']) -t 'sale price' --keep 'cost $a' --exclude 7 --scale none",
        "%hsic_select X y[::-1][::-1] --gamma {1 / 3} --covariates {X[:, 7] * 2} {X[:, 8] * 2} --norm inf",
        "%hsic_select X {list(y)} -s 2",
        "hw.explore(X, y, 2, keep=[np.int64(5)], method='lasso')",
        "dated = df.set_axis(pd.date_range('2020', periods=16), axis=1)\n"
        "hw.explore(dated, dated.columns[-1], 2, exclude=dated.columns[:1])",
        "twice = df.rename(columns={'n0': 'a'})\nhw.explore(twice, 'sale price', 2, exclude=hw.At(0))",
    ],
)
def test_the_code_repeats_the_selection(shell, cell):
    shell.push({"np": np, "pd": pd})
    panel = run(shell, cell)
    for _ in range(2):
        assert_same(repeated(shell, panel), panel.selection)
        click(panel, "drop")
    give(panel, "toggle-export", True)
    assert widgets(panel, "code")[0].value == panel.code


def test_export_writes_files_and_overwrites_none(panel, tmp_path):
    folder = panel.export(tmp_path / "out")
    table = pd.read_csv(folder / "selection.csv", index_col=0)
    assert table.index.tolist() == panel.selection.features
    assert (folder / "selection.py").read_text().strip() == panel.code
    assert (folder / "marginals.pdf").read_bytes().startswith(b"%PDF")
    give(panel, "toggle-export", True)
    give(panel, "folder", str(folder))
    click(panel, "save")
    assert f"Saved in {folder}-2" in text(panel, "notes")
    assert (tmp_path / "out-2" / "support.png").exists()
    give(panel, "folder", str(folder / "selection.csv" / "inside"))
    click(panel, "save")
    assert "NotADirectoryError" in text(panel, "notes")


def test_labels_stay_text(shell):
    panel = opened(shell, "df -t 'cost $a' -s 1 --keep <b>x</b>")
    (saved,) = shell.display_pub.having("text/html")
    assert "&lt;b&gt;x&lt;/b&gt;" in saved
    assert "<b>" not in saved + widgets(panel, "table")[0].value
    assert "<b>x</b>" in text(panel, "table")


def test_running_a_cell_again_leaks_nothing(shell):
    def census():
        assert eventually(lambda: not any(one.name == "hsic_widgets" for one in threading.enumerate()))
        gc.collect()
        kinds = (w.Widget, Figure, hw.Analysis)
        live = [type(one) for one in gc.get_objects()]
        return [sum(issubclass(one, kind) for one in live) for kind in kinds]

    cell = "%hsic_select df.copy() -t 'sale price' -s 3"
    first = run(shell, cell, "one")
    assert first.wait(60)
    before, cache, data = census(), first.analysis.cache_info().bytes, weakref.ref(first.analysis)
    threads = threading.active_count()
    for _ in range(50):
        last = run(shell, cell, "one")
    assert last.wait(60)
    assert census() == before
    assert eventually(lambda: threading.active_count() <= threads)
    assert (last.analysis.cache_info().bytes, data()) == (cache, None)
    assert first.selection.features == last.selection.features
    assert first.code == last.code
    with pytest.raises(ValueError, match="closed"):
        first.sparsity = 2


def test_other_panels_stay_open(shell):
    panels = run(shell, "[hw.explore(X, y, s) for s in (1, 2)]", "one")
    run(shell, "[hw.explore(X, y, s) for s in (1, 2)]", "two")
    for panel in panels:
        panel.sparsity = 3
        assert len(panel.selection.picks) == 3


def test_outside_ipython_nothing_is_shown(capsys):
    panel = hw.explore(houses(), "sale price", 2)
    panel.sparsity = 3
    assert panel.wait(60)
    assert panel.audit.missed == []
    assert isinstance(panel.figure("path"), Figure)
    assert capsys.readouterr() == ("", "")
