import numpy as np
import pytest

from hsic_widgets.datasets import additive, counterexample, xor


def test_neighbours_have_the_given_correlation():
    X = additive(20_000, 8, correlation=0.8).X
    np.testing.assert_allclose(np.corrcoef(X.T)[3], 0.8 ** np.abs(np.arange(8) - 3), atol=0.02)
    np.testing.assert_allclose(X.std(axis=0), 1, atol=0.02)


def test_xor_flips_the_given_share():
    X, y, truth = xor(20_000, 4, flip=0.2)
    assert np.mean(np.sign(X[:, truth].prod(axis=1)) != y) == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(("exact", "n", "tolerance"), [(True, 200, 1e-12), (False, 50_000, 0.02)])
def test_the_counterexample_has_its_conditional_means(exact, n, tolerance):
    X, y, _ = counterexample(n, exact=exact, noise_columns=2)
    means = [y[(X[:, 0] == 1) & (X[:, 1] == second)].mean() for second in (1, -1)]
    assert means == pytest.approx([10 / 11, 10 / 17], abs=tolerance)
    assert X.shape == (n, 4)


def test_rows_that_cannot_be_exact_are_refused():
    with pytest.raises(ValueError, match="cannot hold"):
        counterexample(101, exact=True)
