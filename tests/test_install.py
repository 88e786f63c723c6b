"""What docs/install.md says of each system."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def test_only_what_the_docs_list_needs_jax_or_skscope():
    script = """
import sys
sys.modules.update(jax=None, skscope=None)
import hsic_widgets as hw
from tests.table.base_case import X, y
for method in ("scope", "lasso", "linear", "max_hsic", "conditional"):
    assert hw.select(X, y, 2, method=method).features
assert hw.Panel(X, y).wait() and hw.select(X, y, 12).features
for options in ({"method": "max_hsic_weights"}, {"solver": "skscope"}, {"device": "gpu"}):
    try:
        hw.select(X, y, 3, **options)
    except (ValueError, ImportError) as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    assert ["jax" in line.lower() or "skscope" in line for line in done.stdout.splitlines()] == [True] * 3


@pytest.mark.skipif(not shutil.which("make"), reason="needs GNU Make")
@pytest.mark.parametrize(("system", "folder"), [("Windows_NT", ".venv/Scripts/"), ("", ".venv/bin/")])
def test_the_makefile_needs_only_what_the_environment_holds(system, folder):
    targets = ["lab", "demo", "test", "lint", "notebooks"]
    command = ["make", "--dry-run", "--always-make", "--no-print-directory", f"OS={system}", *targets]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env={"PATH": os.environ["PATH"]})
    lines = [line for line in done.stdout.replace("\\\n", "").splitlines() if " -m venv " not in line]
    assert len(lines) > len(targets)
    assert [line for line in lines if not line.startswith(folder)] == []
