import jax
import joint_reference as reference
import numpy as np
import pandas as pd
import pytest

import hsic_widgets as hw
from hsic_widgets import datasets
from hsic_widgets._gram.cache import Cache
from hsic_widgets._methods.joint import gradients, residual
from hsic_widgets._methods.joint.candidates import Problem
from hsic_widgets._options import SolveOptions


@pytest.mark.parametrize("kernel_x", ["gaussian", "laplace"])
@pytest.mark.parametrize("kernel_y", ["gaussian", "linear", "delta"])
@pytest.mark.parametrize("groups", [None, np.arange(90) % 3])
def test_the_objective_and_both_gradients_match_the_formula(kernel_x, kernel_y, groups):
    frame, y = reference.mixed_table(90, 0)
    y = y.round() if kernel_y == "delta" else y
    options, table = (
        SolveOptions(kernel_x=kernel_x, kernel_y=kernel_y),
        hw.Analysis(frame, y, covariates=groups)._design,
    )
    problem = Problem(table, table.usable, table.usable[:0], options, Cache(0), 1000)
    ordered, L = frame.iloc[:, problem.columns], reference.target_gram(y, kernel_y)

    def dense(weights):
        return reference.conditional(reference.feature_gram(ordered, weights, kernel_x), L, groups)

    weights = np.random.default_rng(0).dirichlet(np.full(6, 5))
    slopes = [(dense(weights + step) - dense(weights - step)) / 2e-6 for step in 1e-6 * np.eye(6)]
    points = problem.points(np.arange(6), np.float32)
    batch = residual.make_batch(np.arange(90), problem.target_features, problem.target.basis)
    assert residual.residual(points, weights, batch, options) == pytest.approx(dense(weights), rel=1e-4)
    assert residual.residual_gradient(points, weights, batch, options) == pytest.approx(slopes, abs=1e-4)
    by_jax = gradients.residual_gradient(points, weights, batch, options, jax.devices("cpu")[0])
    assert by_jax == pytest.approx(slopes, abs=1e-4)


@pytest.mark.parametrize("kernel", ["gaussian", "laplace"])
@pytest.mark.parametrize(("n", "sparsity"), [(200, 2), (1000, "auto")])
def test_it_keeps_the_feature_that_the_maximisers_drop(kernel, n, sparsity):
    X, y, _ = datasets.counterexample(n, exact=True, noise_columns=3)
    options = {"scale": None, "gamma": 1, "kernel_x": kernel, "kernel_y": "linear"}
    result = hw.select(X, y, sparsity, method="conditional", **options)
    assert result.features == [0, 1]
    assert (result.coef[:2] > 0).all()


@pytest.mark.parametrize("model", [datasets.additive, datasets.non_additive])
def test_it_recovers_the_reference_models(model):
    X, y, truth = model(300, 200, correlation=0.5)
    assert hw.select(X, y, len(truth), method="conditional").support.tolist() == truth


def test_it_finds_a_product_of_three():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 30))
    assert hw.select(X, X[:, 3] * X[:, 7] * X[:, 9], 3, method="conditional").support.tolist() == [3, 7, 9]


@pytest.mark.parametrize("seed", [0, 4, 6])
def test_near_copies_do_not_crowd_out_a_fine_effect(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 60))
    X[:, 4:7] = X[:, 3:4] + 0.05 * rng.normal(size=(300, 3))
    y = 2 * X[:, 3] + np.cos(2 * X[:, 9]) + 0.3 * rng.normal(size=300)
    assert hw.select(X, y, 2, method="conditional").support.tolist() in [[j, 9] for j in range(3, 7)]


def test_a_meaningless_category_with_many_levels_does_not_beat_a_weak_effect():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"level": pd.Categorical(rng.integers(0, 60, 400)), "x": rng.normal(size=400)})
    y = 0.3 * frame["x"] + rng.normal(size=400)
    assert hw.select(frame, y, 1, method="conditional").features == ["x"]


def test_the_others_are_chosen_given_a_kept_feature():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8))
    X[:, 1] = X[:, 0] + 0.1 * rng.normal(size=200)
    result = hw.select(X, 2 * X[:, 0] + X[:, 5], 2, method="conditional", keep=[1])
    assert result.support.tolist() == [1, 5]


def test_a_jax_device_gives_the_same_answer():
    X, y, _ = datasets.non_additive(150, 80)
    plain = hw.select(X, y, 3, method="conditional")
    placed = hw.select(X, y, 3, method="conditional", device=jax.devices("cpu")[0])
    assert placed.coef == pytest.approx(plain.coef, abs=0.01)
    assert not jax.config.jax_enable_x64


def test_a_class_that_some_batches_lack_does_no_harm():
    X = np.random.default_rng(0).normal(size=(2000, 4))
    assert hw.select(X, X[:, 2] >= np.sort(X[:, 2])[-6], 1, method="conditional").features == [2]


def test_a_kernel_too_flat_for_its_precision_says_so():
    X, y, _ = datasets.additive(100, 7)
    assert any(
        "All rows are alike" in note
        for note in hw.select(1e-9 * X, y, 2, method="conditional", scale=None).notes
    )
