"""The two smooth objectives in JAX, as functions of the weights on squared distances. This imports JAX."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._options import SolveOptions
from .._types import Array
from .points import MISMATCH, Points

GUARD = 1e-12
"""Added under the Laplace kernel's root, whose slope at distance zero is infinite."""


def _minus_one(weights: jax.Array, points: Any, gamma: float, kernel: str) -> jax.Array:
    weighted = points.coordinates * weights[points.owners, None]
    sizes = jnp.sum(weighted * points.coordinates, axis=0)
    squared = sizes[:, None] + sizes - 2 * weighted.T @ points.coordinates

    @jax.checkpoint
    def add(total: jax.Array, category: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        codes, weight = category
        return total + MISMATCH * weight * (codes[:, None] != codes), None

    if len(points.codes):
        squared = jax.lax.scan(add, squared, (points.codes, weights[points.code_owners]))[0]
    # Rounding can leave a distance below zero. Its value is mended, and its slope is left alone.
    squared = squared - jax.lax.stop_gradient(jnp.minimum(squared, 0))
    return jnp.expm1(-gamma * (jnp.sqrt(squared + GUARD) if kernel == "laplace" else squared))


@partial(jax.jit, static_argnames="kernel")
@jax.value_and_grad
def _hsic(weights: jax.Array, points: Any, gram: jax.Array, gamma: float, kernel: str) -> jax.Array:
    return jnp.vdot(_minus_one(weights, points, gamma, kernel), gram)


@partial(jax.jit, static_argnames="kernel")
@jax.value_and_grad
def _residual(
    weights: jax.Array,
    points: Any,
    target: jax.Array,
    basis: jax.Array,
    ridge: float,
    gamma: float,
    kernel: str,
) -> jax.Array:
    gram = _minus_one(weights, points, gamma, kernel)
    gram -= basis.T @ (basis @ gram)
    gram -= (gram @ basis.T) @ basis
    solved = jax.scipy.linalg.solve(gram + ridge * jnp.eye(len(gram)), target, assume_a="pos")
    return ridge * jnp.vdot(target, solved) / len(gram)


def hsic_objective(
    points: Points, gram: Array, options: SolveOptions, device: Any
) -> Callable[[Array], tuple[float, Array]]:
    """Return a function from weights to sum(K * gram) and its gradient, in float64."""
    with jax.enable_x64(True):
        placed = jax.device_put((points, gram), device or jax.devices("cpu")[0])

    def objective(weights: Array) -> tuple[float, Array]:
        with jax.enable_x64(True):
            value, gradient = _hsic(weights, *placed, options.gamma_x, options.kernel_x)
            return float(value), np.asarray(gradient)

    return objective


def residual_gradient(
    weights: Array,
    points: Points,
    target: Array,
    basis: Array,
    ridge: float,
    options: SolveOptions,
    device: Any,
) -> Array:
    """Return the gradient of one batch's conditional objective, computed on `device` in float64."""
    with jax.enable_x64(True):
        floats = (weights, points._replace(coordinates=points.coordinates.astype(float)), target, basis)
        placed = jax.device_put(floats, device)
        return np.asarray(_residual(*placed, ridge, options.gamma_x, options.kernel_x)[1])
