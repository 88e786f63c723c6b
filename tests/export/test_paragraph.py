"""The methods paragraph says what was done, and nothing that was not."""

import numpy as np
import pandas as pd
import pytest

import hsic_widgets as hw
from hsic_widgets._export import paragraph
from hsic_widgets._options import OPTIONS

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(120, 4)), columns=["a", "b", "age", "day"]).assign(
    donor=np.arange(120) // 4, w=RNG.uniform(1, 2, 120), died=RNG.random(120) < 0.7
)
TABLE["y"] = np.exp(TABLE["a"] + 0.3 * RNG.normal(size=120))


def described(target="y", sparsity=2, **options):
    return paragraph.methods_paragraph(hw.select(TABLE, target, sparsity, solver="exchange", **options))


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"method": "lasso"}, "HSIC Lasso"),
        ({"gamma_x": 0.5, "kernel_x": "laplace"}, "features had a Laplace kernel with gamma 0.5"),
        ({"gamma_y": 2}, "the target a Gaussian kernel with gamma 2"),
        ({"target": "died"}, "the target a delta (same class or not) kernel."),
        ({"target": ["y", "died"]}, "and categorical ones a delta kernel"),
        ({"scale": "standard"}, "standardised"),
        ({"covariates": ["age", "b"]}, "adjusted for “age” and “b”"),
        ({"covariates": TABLE[["age"]]}, "adjusted for “age”"),
        ({"groups": "donor"}, "30 groups by “donor”"),
        ({"order": "day"}, "ordered by “day”"),
        ({"order": True}, "in the order given"),
        ({"sample_weight": "w"}, "weighted by “w”"),
        ({"sample_weight": list(TABLE["w"])}, "weighted by values supplied separately"),
        ({"event": "died"}, "Events were marked by “died”"),
        ({"event": "died"}, "martingale residuals of a Cox model"),
        ({"order": True}, "prewhitened"),
        ({"groups": "donor", "order": "day"}, "series within groups"),
        ({"fdr": 0.1}, "Benjamini and Hochberg"),
        ({"level": 0.01}, "level of 0.01"),
        ({"fdr": 0.1}, "false discovery rate of 0.1"),
        ({"keep": "b", "exclude": "age"}, "We forced in “b”. We excluded “age”."),
        ({"sparsity": "auto"}, "tests against chance"),
        ({"random_state": 7}, "seed 7"),
    ],
)
def test_a_setting_is_stated_only_if_it_was_used(options, phrase):
    assert phrase in described(**options)
    assert phrase not in described()


def test_the_linear_method_claims_no_kernel():
    assert not any(word in described(method="linear") for word in ("kernel", "gamma", "ranks"))


def test_every_choice_of_method_scale_and_kernel_has_its_words():
    assert set(paragraph.METHODS) == set(OPTIONS["method"].choices)
    assert set(paragraph.SCALES) == set(OPTIONS["scale"].choices)
    assert {*paragraph.KERNELS, "auto"} == {*OPTIONS["kernel_x"].choices, *OPTIONS["kernel_y"].choices}
