"""The examples in the docs and the notebooks run, each in a fresh kernel, and links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("example_notebooks/*.ipynb"))


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def run(notebook, folder):
    """Execute it, and return what it wrote to stderr: a magic reports its mistakes there."""
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    return "".join(output.text for output in outputs(notebook) if output.get("name") == "stderr")


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda path: path.name)
def test_examples_run(page, tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code) for code in examples(page)])
    assert run(notebook, tmp_path) == ""


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_run_and_are_saved_with_their_pictures(path, tmp_path):
    notebook = nbformat.read(path, 4)
    saved = pictures(notebook)
    assert run(notebook, tmp_path) == ""
    assert saved == pictures(notebook) > 0


def test_the_demo_prints_its_selection(tmp_path):
    command = [
        sys.executable,
        "-m",
        "IPython",
        "--quick",
        f"--ipython-dir={tmp_path}",
        "--matplotlib=agg",
        NOTEBOOKS[0],
    ]
    assert "worst area" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
