"""The solvers against enumeration and an independent lasso."""

import numpy as np
import pytest
from sklearn.linear_model import lars_path_gram

import hsic_widgets as hw
from hsic_widgets._core.options import SolveOptions
from hsic_widgets._hsic.scope import fitted, spliced
from hsic_widgets._hsic.solver import splicing
from hsic_widgets._hsic.solver.lasso_path import follow_path
from hsic_widgets._hsic.solver.quadratic import Quadratic, best_weights, losses
from hsic_widgets._hsic.solver.search import search
from tests.reference import Dense, awkward, best_gain, fit

needs_skscope = pytest.mark.skipif(not splicing.AVAILABLE, reason="skscope has no wheel for this Python")


def random_problem(seed, p, kept=()):
    """Squared correlations make a Q with no negative entry, as HSIC does."""
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(60, p + 1)) + rng.normal(size=(60, 4)) @ rng.normal(size=(4, p + 1))
    products = np.corrcoef(columns.T) ** 2
    q, c = products[:p, :p], products[p, :p] - 0.01
    return q, c, Quadratic(np.arange(p), c, lambda rows, ids: q[np.ix_(rows, ids)], np.array(kept, dtype=int))


def solve(problem, size, solver="auto"):
    return search(problem, size, lambda _, compute: compute(), solver)


@pytest.mark.parametrize("seed", range(12))
def test_supports_agree_with_enumeration(seed):
    X, y = awkward(seed)
    dense, analysis, keep = Dense(X, y), hw.Analysis(X, y), [9] * (seed % 2)
    for size in range(1, 6):
        selection = analysis.select(size, keep=keep)
        assert selection.optimal
        assert set(keep) <= set(selection.features)
        best = best_gain(dense.q, dense.c, size, keep)
        assert fit(dense.q, dense.c, selection.support)[1] == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_linear_is_best_subset_least_squares(seed):
    X, y = awkward(seed)
    products = np.corrcoef(X.T, y)
    selection = hw.select(X, y, 3, method="linear", scale=None if seed % 2 else "rank")
    weights, gain = fit(products[:-1, :-1], products[-1, :-1], selection.support, signed=True)
    assert gain == pytest.approx(best_gain(products[:-1, :-1], products[-1, :-1], 3, signed=True))
    np.testing.assert_allclose(selection.coef[selection.support], np.abs(weights))


def test_optimal_is_claimed_only_when_true_and_no_exchange_helps():
    claims = []
    for seed in range(8):
        q, c, problem = random_problem(seed, 28)
        found = solve(problem, 3)
        members, best = problem.columns[found.fit.members].tolist(), best_gain(q, c, 3)
        claims.append(found.optimal)
        assert not found.optimal or found.fit.gain == pytest.approx(best, rel=1e-6)
        for out in members:
            rest = [k for k in members if k != out]
            assert best_gain(q, c, len(members), rest) <= found.fit.gain * (1 + 1e-5)
    assert any(claims)
    assert not solve(random_problem(0, 200)[2], 5).optimal


@needs_skscope
def test_splicing_repairs_a_poor_start_and_leaves_jax_alone():
    import jax

    q, c, problem = random_problem(3, 14, kept=[2])
    start, before = problem.fit(np.array([0, len(problem) - 2, len(problem) - 1])), dict(jax.config.values)
    repaired = splicing.splice(problem, start, 3)
    assert start.gain < repaired.gain <= best_gain(q, c, 3, [2]) + 1e-12
    assert 2 in problem.columns[repaired.members]
    assert solve(random_problem(0, 200)[2], 5, "skscope").solver == "skscope"
    assert dict(jax.config.values) == before


@needs_skscope
@pytest.mark.parametrize("model", [hw.datasets.additive, hw.datasets.non_additive])
def test_both_solvers_agree_on_the_reference_models(model):
    X, y, truth = model()
    analysis = hw.Analysis(X, y)
    ours, theirs = (analysis.select(len(truth), solver=solver) for solver in ("auto", "skscope"))
    assert (ours.solver, theirs.solver) == ("exchange", "skscope")
    assert ours.support.tolist() == theirs.support.tolist() == truth
    np.testing.assert_allclose(ours.coef, theirs.coef, rtol=1e-5)


@needs_skscope
def test_skscope_can_improve_on_a_choice():
    X, y, truth = hw.datasets.additive(p=200)
    problem = hw.Analysis(X, y)._question(SolveOptions()).problem
    poor = fitted(problem, np.array([*truth[:3], problem.quadratic.columns[-1]]), "exchange")
    better = spliced(problem, poor)
    assert (sorted(better.columns), better.solver) == (truth, "exchange+skscope")
    assert spliced(problem, better) is better


@needs_skscope
@pytest.mark.parametrize(("signed", "targets", "kept"), [(False, 1, []), (False, 1, [7]), (True, 3, [7])])
def test_skscope_alone_finds_planted_weights_beyond_its_first_working_set(signed, targets, kept):
    rng, truth = np.random.default_rng(0), [20, 150, 299]
    columns = rng.normal(size=(2000, 300)) + rng.normal(size=(2000, 1)) / 2
    q = np.corrcoef(columns.T) ** (1 if signed else 2)
    weights = (
        np.array([[0.4], [0.3], [-0.15 if signed else 0.1]]) * rng.uniform(0.9, 1, (3, targets)) / targets
    )
    problem = Quadratic(
        np.arange(300), q[:, truth] @ weights, lambda rows, ids: q[np.ix_(rows, ids)], np.array(kept), signed
    )
    found = solve(problem, 3 + len(kept), "skscope")
    assert sorted(problem.columns[found.fit.members]) == sorted(truth + kept)
    assert found.fit.gain == pytest.approx(np.vdot(weights, q[np.ix_(truth, truth)] @ weights))


@pytest.mark.parametrize("solver", ["auto", "exchange"])
def test_the_default_never_calls_skscope(monkeypatch, solver):
    monkeypatch.setattr(splicing, "_scope_solver", lambda *_: pytest.fail("skscope was called"))
    assert solve(random_problem(0, 200)[2], 5, solver)[1:] == (False, "exchange")


def test_only_asking_for_skscope_needs_it(monkeypatch):
    monkeypatch.setattr(splicing, "AVAILABLE", False)
    with pytest.raises(ValueError, match="pip install skscope"):
        solve(random_problem(0, 200)[2], 5, "skscope")
    X, y, truth = hw.datasets.additive(p=200, correlation=0.8)
    assert set(truth) < set(np.flatnonzero(hw.hsic(X, y, 9)))


@pytest.mark.parametrize("seed", range(8))
def test_lasso_lies_on_scikit_learns_path(seed):
    q, c, problem = random_problem(seed, 60)
    knots = lars_path_gram(c, q, n_samples=1, method="lasso", positive=True)[2].T
    for size in (1, 2, 4):
        found, weights = follow_path(problem, size), np.zeros(60)
        weights[problem.columns[found.members]] = found.weights[:, 0]
        assert np.count_nonzero(weights) == size
        assert np.abs(knots - weights).max(axis=1).min() < 1e-8


@pytest.mark.parametrize("seed", range(8))
def test_gain_is_the_rise_in_loss_without_a_member(seed):
    q, c, _ = random_problem(seed, 7)
    without = [fit(q, c, np.delete(np.arange(7), k))[1] for k in range(7)]
    np.testing.assert_allclose(
        losses(q, c[:, None], False), fit(q, c, range(7))[1] - np.array(without), atol=1e-12
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_loss_allows_for_an_idle_feature_that_would_take_over(seed):
    q, c, _ = random_problem(seed, 12)
    weights, gain = best_weights(q, c[:, None], False)
    assert not weights.all()
    without = [fit(q, c, np.delete(np.arange(12), one))[1] for one in range(12)]
    np.testing.assert_allclose(losses(q, c[:, None], False), gain - np.array(without), atol=1e-12)


def test_many_columns_have_the_redundancy_of_their_rows_in_any_order(rng):
    X = rng.normal(size=(80, 70)) + rng.normal(size=(80, 1))
    hsic, columns = hw.Analysis(X, X[:, 0])._question(SolveOptions()).problem.hsic, rng.permutation(70)
    among = hsic.among(columns)
    np.testing.assert_array_equal(among, among.T)
    np.testing.assert_allclose(among, hsic.redundancy(columns.tolist(), columns), atol=1e-5)
