"""skscope's splicing search, which exchanges several features at once. Only this file imports skscope."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from .._types import Array
from .quadratic import Fit, Quadratic, best_weights

RIVALS = 12
AVAILABLE = find_spec("skscope") is not None


def preload() -> None:
    """Import skscope ahead of need, since that takes seconds."""
    if AVAILABLE:
        import skscope  # noqa: F401


def splice(problem: Quadratic, fit: Fit, size: int) -> Fit:
    """Run `ScopeSolver` from `fit`, on a working set of its members and their strongest rivals."""
    import jax
    from skscope import ScopeSolver

    leading = np.arange(min(len(problem), size + RIVALS))
    working = np.union1d(leading, fit.members)
    q, c = problem.block(working), problem.c[working, 0]

    def loss(weights: Array) -> float:
        return float(weights @ (q @ weights - 2 * c))

    def gradient(weights: Array) -> Array:
        slope = 2 * (q @ weights - c)
        # A weight at zero can only rise, so a positive slope there promises nothing.
        return slope if problem.signed else np.where(weights > 0, slope, np.minimum(slope, 0))

    def refit(_loss: Any, _gradient: Any, start: Array, free: Array, _data: Any) -> tuple[float, Array]:
        weights = np.zeros(len(start))
        solution, gain = best_weights(q[np.ix_(free, free)], c[free, None], problem.signed)
        weights[free] = solution[:, 0]
        return -gain, weights

    solver = ScopeSolver(len(working), size, preselect=list(range(problem.kept)), numeric_solver=refit)
    # Each solve writes this attribute into JAX's global configuration; give it the value already there.
    solver.jax_platform = jax.config.read("jax_platform_name")
    start = np.zeros(len(working))
    start[working.searchsorted(fit.members)] = fit.weights[:, 0]
    weights = solver.solve(
        loss, init_support_set=working.searchsorted(fit.members), init_params=start, gradient=gradient
    )
    return problem.fit(np.union1d(working[weights != 0], np.arange(problem.kept)))
