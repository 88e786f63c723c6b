"""The updated spans, transforms and random effects, against dense matrices."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.linalg import solve_toeplitz

from hsic_widgets._data.design.rows import Rows
from hsic_widgets._model import products
from hsic_widgets._model.basis import category_terms, covariate_terms, standardised
from hsic_widgets._model.model import AdditiveFit, TermSet
from hsic_widgets._model.products import less, times
from hsic_widgets._model.random_effects import RATIOS, deviances, whitened
from hsic_widgets._model.residuals import Residuals
from hsic_widgets._model.response import Response
from hsic_widgets._model.span import Span, unit, whitener
from hsic_widgets._model.whitening import Transform, transforms

N = 120
ROW, EYE = np.arange(N), np.eye(N, dtype=np.float32)
WEIGHTS = (1 + ROW % 5) / 3
DESIGNS = {
    "independent": {},
    "weights": {"weights": WEIGHTS},
    "groups": {"groups": ROW // 3},
    "series": {"times": ROW},
    "tied times": {"times": ROW // 3, "weights": WEIGHTS},
    "panel": {"groups": ROW // 10, "times": ROW % 10},
}


def projection(functions):
    _, sizes, axes = np.linalg.svd(functions.astype(float), full_matrices=False)
    return axes[sizes > 1e-3].T @ axes[sizes > 1e-3]


def assert_spans(span, functions):
    expected = projection(span.transform(functions))
    rest = span.outside(np.eye(len(expected), dtype=np.float32))
    np.testing.assert_allclose(rest, np.eye(len(expected)) - expected, atol=2e-3)
    assert span.residual_df == pytest.approx(span.transform.residual_df - np.trace(expected))
    sources, axes = np.vstack(span.sources.blocks), np.vstack(span.axes.blocks)
    np.testing.assert_allclose(span.transform(sources), axes, atol=2e-3)


def test_a_whitener_drops_what_is_collinear_at_any_scale(rng):
    functions = (rng.normal(size=(4, N)) * [[1e-6], [1], [1e6], [1]]).astype(np.float32)
    functions = np.vstack([functions, functions[1] - functions[3], 0 * functions[0]])
    axes = whitener(functions, np.vecdot(functions, functions)) @ functions
    np.testing.assert_allclose(axes @ axes.T, np.eye(4), atol=1e-5)
    np.testing.assert_allclose(axes.T @ axes, projection(unit(functions)), atol=1e-5)


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize("copied", [0, products.COPIED_BYTES])
def test_a_span_and_its_residuals_grow_as_new_ones_would(rng, monkeypatch, name, copied):
    monkeypatch.setattr(products, "COPIED_BYTES", copied)
    target = rng.normal(size=(2, N)).astype(np.float32)
    first, second = rng.normal(size=(2, 3, N)).astype(np.float32)
    second = np.vstack([second, first[0] + second[0]])
    for transform in transforms(Rows(N, **DESIGNS[name]), []):
        smaller = Span.of(transform, first)
        for span in smaller.plus(second), smaller.plus(smaller.rest(second), is_last=True):
            assert_spans(span, np.vstack([first, second]))
            updated, new = Residuals(span, target, Residuals(smaller, target)), Residuals(span, target)
            np.testing.assert_allclose(updated.mapped, new.mapped, atol=1e-4)
            np.testing.assert_allclose(updated.fitted, new.fitted, atol=1e-4)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_transform_has_its_adjoint_and_counts_its_freedom(rng, name):
    for transform in transforms(Rows(N, **DESIGNS[name]), []):
        assert transform.residual_df == pytest.approx(np.trace(projection(transform(EYE))), abs=2)
        if transform.places is not None:
            transform = transform.prewhitened(transform(rng.normal(size=(1, N)).cumsum(axis=1)))
        kernel = rng.normal(size=(3, N)).astype(np.float32)
        transform = whitened(transform, transform.spectrum(kernel), 2)
        matrix = transform(EYE)
        adjoint = transform.adjoint(np.eye(matrix.shape[1], dtype=np.float32))
        np.testing.assert_allclose(adjoint, matrix.T, atol=1e-5)


@pytest.mark.parametrize("name", ["independent", "weights", "groups"])
@pytest.mark.parametrize("gone", [[0], [1], [2], [3], [0, 2], [2, 3]])
def test_a_fit_without_members_is_the_fit_of_the_rest(rng, name, gone):
    """Members 2 and 3 are categories with a level in common, which must stay while either does."""
    x, first = rng.normal(size=(2, N)), rng.choice(3, N, p=[0.5, 0.3, 0.2])
    second = np.where(first == 2, 2, rng.random(N) < 0.3)
    members = dict(enumerate([*map(covariate_terms, x), category_terms(first), category_terms(second)]))
    product = TermSet.of(standardised(x.prod(axis=0)[None]), np.array([[0, 1]]))
    staying = [EYE.sum(axis=0), *(own.start for j, own in members.items() if j not in gone)]
    if not {0, 1} & {*gone}:
        staying.append(product.functions)
    response = Response(standardised(rng.normal(size=(1, N))), np.ones(1, bool))
    for transform in transforms(Rows(N, **DESIGNS[name]), []):
        fit = AdditiveFit.of(
            response, Transform(transform.residual_df, transform.steps, transform.weights), members
        )
        assert_spans(fit.plus(product).without(gone).span, np.vstack(staying))


def test_a_series_is_whitened_by_its_yule_walker_autoregression(rng):
    series = sm.tsa.arma_generate_sample([1, -0.5, -0.3], [1], 4000, distrvs=rng.standard_normal)
    (transform,) = transforms(Rows(4000, times=np.arange(4000)), [])
    transform = transform.prewhitened(series[None])
    taps = transform.adjoint(np.eye(1, 3999, 3998))[0, ::-1]
    order = np.flatnonzero(taps).max()
    covariances = sm.tsa.acovf(series, demean=False, nlag=order)
    slopes = solve_toeplitz(covariances[:-1], covariances[1:])
    assert order >= 2
    np.testing.assert_allclose(taps[: order + 1], [1, *-slopes], atol=1e-5)


def test_a_random_effect_is_fitted_by_the_restricted_likelihood(rng):
    kernel, terms = rng.normal(size=(8, N)), np.vstack([np.ones(N), rng.normal(size=(2, N))])
    y, covariance = rng.normal(size=8) @ kernel / 3 + rng.normal(size=N), kernel.T @ kernel
    covariance /= covariance.diagonal().mean()

    def dense(ratio):
        variance = np.eye(N) + ratio * covariance
        fit = sm.GLS(y, terms.T, variance).fit()
        information = terms @ np.linalg.solve(variance, terms.T)
        return np.linalg.slogdet(variance)[1] + np.linalg.slogdet(information)[1] + (N - 3) * np.log(fit.ssr)

    span = Span.of(Transform(N), terms.astype(np.float32))
    spectrum = span.transform.spectrum(kernel.astype(np.float32))
    outside = span.outside(spectrum[0]) * np.sqrt(spectrum[1])[:, None]
    residuals = unit(span.outside(y[None].astype(np.float32)))
    found = deviances(outside @ outside.T, outside @ residuals.T, span.residual_df)
    np.testing.assert_allclose(found, [dense(ratio) - dense(0) for ratio in RATIOS], atol=0.02)
    transform, variance = whitened(span.transform, spectrum, 3), np.eye(N) + 3 * covariance
    np.testing.assert_allclose(transform(EYE) @ variance @ transform(EYE), np.eye(N), atol=1e-4)
    assert transform.log_det == pytest.approx(np.linalg.slogdet(variance)[1], rel=1e-5)


@pytest.mark.parametrize(
    ("count", "axes", "n"),
    [(0, 3, 50), (2, 0, 50), (1, 40, 300), (5, 300, 3000), (40, 3, 3000), (3, 40, 40_001), (40, 3, 40_001)],
)
def test_products_made_in_pieces_equal_whole_ones(rng, count, axes, n):
    functions, others = (rng.normal(size=(rows, n)).astype(np.float32) for rows in (count, axes))
    expected = functions.astype(float) @ others.T
    np.testing.assert_allclose(times(functions, others), expected, atol=1e-4 * n**0.5)
    loadings = rng.normal(size=(count, axes)).astype(np.float32)
    np.testing.assert_allclose(less(functions, loadings, others), functions - loadings @ others, atol=1e-3)
