"""Quick, seeded versions of the calibration benchmark's studies."""

from pathlib import Path
from runpy import run_path

import numpy as np
import pandas as pd
import pytest

STUDIES = run_path(str(Path(__file__).parents[1] / "benchmarks/simulated_studies.py"))["STUDIES"]


def means(name, draws):
    return pd.DataFrame([STUDIES[name](np.random.default_rng(seed)) for seed in range(draws)]).mean()


@pytest.mark.parametrize("name", [name for name in STUDIES if name.startswith("case")])
def test_a_hard_case_comes_out_right(name):
    found = means(name, 1 if "(tall)" in name else 8)
    assert found.right >= 7 / 8
    assert found.get("power", 1) >= 5 / 8


@pytest.mark.parametrize(
    "name",
    [name for name in STUDIES if name.endswith(("groups", "censored", "weights")) or "design: AR" in name],
)
def test_a_design_holds_its_level_and_keeps_its_power(name):
    found = means(name, 8)
    assert found["false alarm"] <= 1 / 8
    assert found.power >= 6 / 8


@pytest.mark.parametrize("name", ["design: a rating from 1 to 10", "design: odd targets"])
def test_an_ambiguous_target_is_found_or_noted(name):
    assert means(name, 6).min() >= 5 / 6


def test_many_moderate_effects_are_found():
    found = means("fifteen effects", 5)
    assert found["fdr=0.1: true"] >= 10
    assert found["fdr=0.1: false share"] <= 0.15
    assert found["default: true"] >= 5
