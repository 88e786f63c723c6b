"""Imports point one way, and the package is quick to import and leaves the process as it was."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import hsic_widgets
from hsic_widgets._methods.catalogue import METHODS
from hsic_widgets._options import OPTIONS

ROOT = Path(hsic_widgets.__file__).parent
LAYERS = [
    {"__version__", "_types", "_progress"},
    {"_work"},
    {"_child"},
    {"_repeats"},
    {"_options", "_kernels"},
    {"_table", "datasets"},
    {"_compat"},
    {"_codes", "_results", "_solver"},
    {"_cluster"},
    {"_design"},
    {"_diagnostics", "_gram"},
    {"_inference"},
    {"_methods"},
    {"_prediction"},
    {"_report"},
    {"_analysis"},
    {"_one_call", "_selector", "plots"},
    {"_export"},
    {"_notebook"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imports():
    """Yield the path of each module below the package, with each name that it imports."""
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        package = ".".join(path.relative_to(ROOT.parent).parent.parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = (
                    [resolve_name("." * node.level + (node.module or ""), package)]
                    if hasattr(node, "level")
                    else []
                )
                for alias in node.names:
                    yield path.relative_to(ROOT), ".".join([*start, alias.name]).split(".")


def test_imports_never_point_up():
    edges = {
        (path.parts[0].removesuffix(".py"), name[1]) for path, name in imports() if name[0] == "hsic_widgets"
    }
    assert [(user, used) for user, used in edges if user != used and HEIGHT[used] >= HEIGHT[user]] == []
    assert ("_analysis", "_report") in edges
    assert ("_solver", "_table") not in edges


def test_no_two_modules_import_each_other():
    graph = defaultdict(set)
    for path, name in imports():
        used = [Path(*name[1:end]).with_suffix(".py") for end in range(2, len(name) + 1)]
        graph[path] |= {one for one in used if name[0] == "hsic_widgets" and (ROOT / one).exists()}
    assert len(list(TopologicalSorter(graph).static_order())) > 100  # It raises on a circle.


def test_only_the_cluster_package_imports_dask():
    assert {path.parts[0] for path, name in imports() if name[0] in ("dask", "distributed")} == {"_cluster"}


def test_every_method_that_can_be_named_is_in_the_table():
    assert tuple(METHODS) == OPTIONS["method"].choices


def test_one_file_imports_skscope():
    assert {path.as_posix() for path, name in imports() if name[0] == "skscope"} == {"_solver/splicing.py"}


def test_a_first_selection_needs_no_heavy_import_and_has_no_side_effect():
    script = """
import sys, numpy, threadpoolctl, hsic_widgets as hw
state, pools = numpy.random.get_state()[1].copy(), threadpoolctl.threadpool_info()
hw.select(*hw.datasets.additive()[:2], progress=False)
assert (numpy.random.get_state()[1] == state).all() and threadpoolctl.threadpool_info() == pools
print(*{"jax", "skscope", "numba", "sklearn", "matplotlib", "IPython", "dask"} & set(sys.modules), end="")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
