"""The panel in real JupyterLab, driven by keyboard and mouse through Chromium."""

import os
import subprocess
import sys

import lab as jupyter
import nbformat
import pytest
from playwright.sync_api import expect

DATA = """\
%load_ext hsic_widgets
import threading
import pandas as pd
import hsic_widgets as hw

X, y, _ = hw.datasets.additive(400, 20)
df = pd.DataFrame(X).add_prefix("x").rename(columns={"x6": "<b>$x_6$</b>"}).assign(flat=1.0, y=y)"""
PANEL = "panel = %hsic_select df -t y"
# Note which thread runs the callbacks, and make work that lasts until it is cancelled, on any machine.
ENDLESS = """\
on_main = []
observe = lambda change: on_main.append(threading.current_thread() is threading.main_thread())
panel._screen._controls._sparsity.observe(observe, "value")
real = hw.Analysis.stability
hw.Analysis.stability = lambda self, **options: real(self, resamples=100_000, **options)"""
PICTURE = ".jp-RenderedImage img"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if jupyter.CHROMIUM is None:
        stop = pytest.fail if os.environ.get("HSIC_REQUIRE_BROWSER") == "1" else pytest.skip
        stop("There is no Chromium on PATH. On Debian: apt-get install chromium")
    with jupyter.start(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


def names(page):
    return page.locator(".hsic-name")


def press(page, slider, key):
    """Press a key on a slider, and wait for a new picture."""
    before = page.locator(PICTURE).get_attribute("src")
    page.locator(f".hsic-{slider} .noUi-handle").focus()
    page.keyboard.press(key)
    expect(page.locator(PICTURE)).not_to_have_attribute("src", before)


def agree(book):
    """Wait for the work to end, and check that the page shows `panel.selection`."""
    assert book.evaluate("panel.wait(60)")
    features = book.evaluate("panel.selection.features")
    expect(names(book.page)).to_have_text(features)
    return features


@pytest.mark.parametrize("subshells", ["disabled", "perCommTarget"])
def test_explore_save_and_reopen(lab, subshells):
    name = f"{subshells}.ipynb"
    lab.write(name, DATA, PANEL, ENDLESS)
    with lab.open(name, subshells=subshells, height=1300) as book:
        page = book.page
        for cell in range(3):
            book.run(cell)
        verdict = page.locator(".hsic-verdict")
        expect(verdict).to_have_text("4 features; nothing else found.")
        expect(page.locator(".hsic-panel")).to_have_count(1)
        assert sorted(agree(book)) == ["<b>$x_6$</b>", "x1", "x16", "x9"]
        expect(page.locator("[class*=hsic-saved]")).to_be_hidden()

        press(page, "sparsity", "ArrowLeft")
        expect(verdict).to_contain_text("x9 also matters")
        expect(page.locator(".hsic-sparsity .noUi-handle")).to_be_focused()
        page.get_by_role("button", name="Add it").click()
        expect(verdict).to_have_text("4 features; nothing else found.")
        agree(book)
        press(page, "gamma_x", "ArrowRight")
        agree(book)
        press(page, "gamma_y", "ArrowLeft")
        agree(book)
        assert book.evaluate("[panel.gamma_x, panel.gamma_y]") == [0.85, 0.57]

        # A burst of keys: none is lost, and the last one wins.
        page.locator(".hsic-sparsity .noUi-handle").focus()
        for key in ["ArrowRight"] * 8 + ["ArrowLeft"] * 10:
            page.keyboard.press(key)
        expect(names(page)).to_have_count(2)
        expect(page.locator(".hsic-sparsity .widget-readout")).to_have_text("2")
        assert len(agree(book)) == 2
        assert book.evaluate("all(on_main)") == (subshells == "disabled")

        page.locator(".hsic-find input").fill("X13")
        page.locator("[title='Pin x13']:visible").press("Enter")
        expect(names(page)).to_have_text(["x9", "x13"])
        page.locator("[title='Exclude x9']:visible").click()
        expect(page.locator(".hsic-excluded")).to_contain_text("x9")
        features = agree(book)
        assert book.evaluate("[panel.keep, panel.exclude]") == [["x13"], ["x9"]]

        picture = page.locator(PICTURE).get_attribute("src")
        page.get_by_role("button", name="stability").click()
        expect(page.locator(".hsic-progress")).to_contain_text("stability")
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator(".hsic-message")).to_have_text("Cancelled.")
        expect(page.locator(".hsic-views .mod-active")).to_have_text("support")
        assert agree(book) == features

        page.locator(".hsic-target select").select_option(label="flat")
        expect(page.get_by_role("alert").filter(has_text="'flat' is constant")).to_be_visible()
        expect(page.locator(".hsic-target option:checked")).to_have_text("y")
        assert agree(book) == features
        expect(page.locator(PICTURE)).to_have_attribute("src", picture)
        expect(page.locator("[class*=hsic-saved]")).to_contain_text("x13")
        saved = book.save()

    with lab.open(name, kernel=False) as book:
        expect(book.page.locator(PICTURE)).to_have_attribute("src", picture)
        expect(book.page.locator("[class*=hsic-saved] td:first-child")).to_have_text(features)
        expect(book.page.locator("[class*=hsic-saved]")).to_be_visible()

    # Notebook trust is a signature of the content, so an edited copy opens as someone else's file does.
    saved.cells[0].source += "\n"
    nbformat.write(saved, lab.home / "books" / f"untrusted-{name}")
    with lab.open(f"untrusted-{name}", kernel=False) as book:
        expect(book.page.locator(PICTURE)).to_have_attribute("src", picture)
        expect(book.page.locator("[class*=hsic-saved] td:first-child")).to_have_text(features)


def test_a_narrow_dark_page_and_the_synchronous_mode(lab):
    long_names = "\ndf = df.add_prefix('a very long name that goes on and on, and on and on ')"
    lab.write("narrow.ipynb", DATA + long_names, "panel = %hsic_select df -t {df.columns[-1]} --synchronous")
    with lab.open("narrow.ipynb", width=800) as book:
        page = book.page
        book.theme("Dark")
        book.run(0)
        book.run(1)
        press(page, "sparsity", "ArrowRight")
        expect(names(page)).to_have_count(5)
        page.get_by_role("button", name="Options").click()
        page.get_by_role("button", name="Code & export").click()
        expect(page.locator(".hsic-code textarea")).to_have_value(book.evaluate("panel.code"))
        wider = "nodes => nodes.filter(n => n.scrollWidth > n.clientWidth + 1).map(n => n.className)"
        assert page.locator(".jp-OutputArea-output, .hsic-panel, .hsic-picks").evaluate_all(wider) == []
        for name in ("sparsity", "gamma_x", "gamma_y"):
            assert page.locator(f".hsic-{name} .widget-label").evaluate_all(wider) == []

        book.run(1)
        expect(names(page)).to_have_count(4)
        expect(page.locator(".hsic-panel")).to_have_count(1)


def test_nbconvert_shows_the_last_picture_and_picks(tmp_path):
    cells = [DATA, PANEL, "panel.update(sparsity=1, keep='x13')"]
    nbformat.write(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), tmp_path / "a.ipynb"
    )
    folders = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"), str(tmp_path))
    command = [
        sys.executable,
        "-m",
        "nbconvert",
        "--execute",
        "--to=html",
        "--stdout",
        str(tmp_path / "a.ipynb"),
    ]
    done = subprocess.run(command, env=os.environ | folders, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count('src="data:image/png') == 1
    assert "<td>x13</td>" in done.stdout
    assert "<td>x16</td>" not in done.stdout
