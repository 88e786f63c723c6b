"""Every name, argument, flag and panel attribute of version 0.1.0 is still there, and means the same."""

import json
from functools import reduce
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import hsic_widgets as hw

from .cases import numbers
from .record import parameters

RELEASED = json.loads((Path(__file__).parent / "names.json").read_text(encoding="utf-8"))
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
# For each flag that takes a value: words to give it, and what they mean.
WORDS = {
    "target": ("n8", "n8"),
    "sparsity": ("3", 3),
    "method": ("lasso", "lasso"),
    "gamma": ("2", 2),
    "gamma_x": ("2", 2),
    "gamma_y": ("2", 2),
    "kernel_x": ("laplace", "laplace"),
    "kernel_y": ("linear", "linear"),
    "keep": ("n0 n1", ["n0", "n1"]),
    "exclude": ("n0 n1", ["n0", "n1"]),
    "norm": ("2", 2),
    "radius": ("2", 2),
    "scale": ("none", None),
    "task": ("regression", "regression"),
    "categorical": ("sign", "sign"),
    "covariates": ("n0 n1", ["n0", "n1"]),
    "missing": ("drop", "drop"),
    "quantise": ("true", True),
    "cache_bytes": ("1e6", 10**6),
    "n_jobs": ("1", 1),
    "device": ("cpu", "cpu"),
    "random_state": ("3", 3),
    "truth": ("a b", None),
    "view": ("path", "path"),
}


@pytest.fixture(scope="module")
def panel():
    return hw.Panel(numbers(), "y", 2, synchronous=True)


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path_factory.mktemp("ipython")))
    shell.push({"df": numbers(60).assign(sign=lambda table: table.n0 > 0)})
    shell.run_line_magic("load_ext", "hsic_widgets")
    yield shell
    shell.cleanup()
    InteractiveShell.clear_instance()


@pytest.mark.parametrize("name", RELEASED["names"])
def test_each_name_takes_the_same_calls(name):
    value, then = reduce(getattr, name.split("."), hw), RELEASED["names"][name]
    assert name.partition(".")[0] in hw.__all__
    if then is None:
        return
    now = parameters(value)
    ordered = [one[0] for one in then if one[1] in BY_POSITION]
    assert [one[0] for one in now if one[1] in BY_POSITION][: len(ordered)] == ordered
    defaults = {one[0]: one[2] for one in now if "VAR" not in one[1]}
    for argument, kind, default in then:
        if "VAR" in kind:
            assert kind in [one[1] for one in now]
        else:
            assert defaults.pop(argument) == default or default is None, argument
    assert None not in defaults.values(), "A new argument needs a default."


def test_options_keep_their_defaults(panel):
    assert {name: repr(panel.settings[name]) for name in RELEASED["defaults"]} == RELEASED["defaults"]
    assert set(RELEASED["defaults"]) - {"target"} <= set(panel.selection.settings)


def test_the_panel_keeps_its_attributes(panel):
    assert set(RELEASED["traits"]) <= set(panel.trait_names())
    assert {name: repr(getattr(panel, name)) for name in RELEASED["defaults"]} == RELEASED["defaults"]


@pytest.mark.parametrize("name", RELEASED["choices"])
def test_options_keep_their_choices(name):
    table = numbers(40, 4)
    table["y"] = table.y > table.y.median()
    for choice in RELEASED["choices"][name]:
        assert (
            getattr(hw.Panel(table, "y", 1, audit=False, synchronous=True, **{name: choice}), name) == choice
        )


def test_frames_keep_their_columns(panel):
    analysis = panel.analysis
    results = [analysis.select(2), analysis.path(2), analysis.gamma_path(2, [1]), analysis.audit(["a"])]
    frames = {type(one).__name__: one.to_frame() for one in (*results, analysis.stability(2, 2))}
    frames["Analysis"] = analysis.describe_columns()
    for name, columns in RELEASED["columns"].items():
        assert set(columns) <= set(frames[name].columns), name


@pytest.mark.parametrize("flag", RELEASED["flags"])
def test_each_flag_does_what_it_did(shell, flag):
    name, kind = RELEASED["flags"][flag]
    words, meaning = ("", not flag.startswith("--no-")) if kind == "switch" else WORDS[name]
    others = [given for option, given in {"target": "-t y", "sparsity": "-s 2"}.items() if option != name]
    result = shell.run_line_magic("hsic_select", f"df {' '.join(others)} {flag} {words};")
    assert isinstance(result, hw.Selection if flag == "--static" else hw.Panel)
    assert hasattr(shell.magics_manager.registry["HSICMagics"], name)
    if name == "audit":
        result.wait()
        assert (result.audit is not None) == meaning
    elif name not in ("static", "synchronous", "truth"):
        assert getattr(result, "gamma_x" if name == "gamma" else name) == meaning
    if flag != "--static":
        result.close()
