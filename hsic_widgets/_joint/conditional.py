"""conditional: Adam on softmax weights over mini-batches, then backward elimination down to the size asked."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtri, softmax

from .._types import Array
from .._work import spread, track
from . import residual
from .points import Points
from .problem import Problem, Solution
from .residual import Batch, make_batch

BATCH_ROWS = 400
STEPS, RATE = 120, 0.15
REFIT_STEPS = 30
JUDGING_BATCHES = 4
NON_TRIVIAL = 0.01
MOST_CANDIDATES = 40
MOST_ELIMINATED = 20
WEIGHT_CREDIT = 0.2
KEPT_FLOOR = 0.05
"""The least weight of a kept feature, so that the others are chosen given it."""
LEADERS, LEAD = 16, 0.3
PAIR_LEVEL = 0.05
FIRST_CUT, CUT_EVERY, LEAST_ACTIVE = 20, 5, 64
FADED = 0.01
"""At each cut, the lightest features leave the descent, up to this total weight."""


class _Fit:
    def __init__(self, problem: Problem, device: Any) -> None:
        self.problem, self._device, self.fixed = problem, device, len(problem.kept)

    def _batches(self) -> Iterator[Batch]:
        """Yield batches for ever, from one shuffle of the rows after another."""
        problem = self.problem
        target, basis = problem.target_features, problem.target.basis
        size = max(BATCH_ROWS, 3 * len(basis))
        if problem.n <= 1.3 * size:
            whole = make_batch(np.arange(problem.n), target, basis)
            while True:
                yield whole
        rng = np.random.default_rng(problem.table.seed)
        while True:
            for rows in rng.permutation(problem.n)[: problem.n // size * size].reshape(-1, size):
                yield make_batch(rows, target, basis)

    def _floors(self, count: int) -> Array:
        return min(KEPT_FLOOR, 0.5 / max(self.fixed, 1)) * (np.arange(count) < self.fixed)

    def _gradient(self, points: Points, count: int) -> Callable[[Array, Array, Batch], Array]:
        """Return a function from the active features, their weights and a batch to their gradient."""
        options, narrowed = self.problem.options, (count, points)

        def on_cpu(active: Array, weights: Array, batch: Batch) -> Array:
            nonlocal narrowed
            if narrowed[0] != len(active):
                narrowed = len(active), points.only(active)
            return residual.residual_gradient(narrowed[1].on(batch.rows), weights, batch, options)

        def on_device(active: Array, weights: Array, batch: Batch) -> Array:
            from .gradients import residual_gradient

            padded = np.bincount(active, weights, count)  # One shape, so one compilation.
            return residual_gradient(points.on(batch.rows), padded, batch, options, self._device)[active]

        return on_cpu if self._device is None else on_device

    def descend(self, places: Array, start: Array, steps: int, rate: float) -> Array:
        """Return weights that sum to 1 for the sorted `places`, which include the kept ones."""
        gradient_of = self._gradient(self.problem.points(places, np.float32), len(places))
        floors, batches = self._floors(len(places)), self._batches()
        logits, active = np.log(start), np.arange(len(places))
        mean, square = np.zeros((2, len(places)))
        for step in track(range(1, steps + 1), "Minimising conditional dependence", steps):
            shares = softmax(logits[active])
            gradient = gradient_of(active, floors[active] + (1 - floors.sum()) * shares, next(batches))
            gradient = shares * (gradient - shares @ gradient)
            mean = 0.9 * mean + 0.1 * gradient
            square = 0.999 * square + 0.001 * gradient**2
            logits[active] -= rate * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-12)
            if step >= FIRST_CUT and step % CUT_EVERY == 0 and len(active) > self.fixed + LEAST_ACTIVE:
                order = self.fixed + np.argsort(shares[self.fixed :], kind="stable")
                faded = order[np.cumsum(shares[order]) < FADED][: len(order) - LEAST_ACTIVE]
                active, mean, square = (np.delete(one, faded) for one in (active, mean, square))
        return floors + (1 - floors.sum()) * softmax(logits)

    def weights(self) -> Array:
        """Give a head start to what a flat, wide kernel is slow to see: curved effects and interactions."""
        problem, count = self.problem, len(self.problem.columns)
        start = np.ones(count)
        if count > self.fixed + 2 * LEADERS:
            start[problem.strongest_alone[:LEADERS]] = max(1, LEAD * count / LEADERS)
        pairs, z = problem.pairs
        favoured = np.union1d(problem.kept, pairs[z > -ndtri(PAIR_LEVEL / count**2)])
        start[favoured] = np.maximum(start[favoured], count / (4 + len(favoured)))
        return self.descend(np.arange(count), start, STEPS, RATE)

    @cached_property
    def _judges(self) -> list[Batch]:
        """The batches on which supports are compared."""
        batches = self._batches()
        first = next(batches)
        return [
            first,
            *(next(batches) for _ in range(min(JUDGING_BATCHES, self.problem.n // len(first.rows)) - 1)),
        ]

    def losses(self, places: Array, trials: Array) -> Array:
        """Return the objective for each row of weights, once that is scaled to sum to 1."""
        points, options = self.problem.points(places, np.float32), self.problem.options
        trials = trials / np.maximum(trials.sum(axis=1, keepdims=True), 1e-300)

        def work(batch: Batch) -> list[float]:
            local = points.on(batch.rows)
            return [residual.residual(local, weights, batch, options) for weights in trials]

        return np.mean(spread(work, self._judges, "Comparing features"), axis=0)

    def least_needed(self, places: Array, weights: Array) -> int:
        """Return the place, other than a kept one, whose loss hurts least. Near ties go against the lighter."""
        losses = self.losses(places, weights * (1 - np.eye(len(places)))[self.fixed :])
        explained = max(0, 1 - losses.min())
        costs = losses + WEIGHT_CREDIT * explained * weights[self.fixed :] / weights.sum()
        return int(places[self.fixed + costs.argmin()])

    def finish(self, places: Array, weights: Array, refit: bool) -> tuple[Array, Array]:
        """Return the members' final weights, and how much the objective rises without each."""
        if refit:
            weights = self.descend(places, weights, REFIT_STEPS if len(places) > 1 else 0, RATE / 2)
        losses = self.losses(places, weights * (1 - np.eye(len(places) + 1, len(places))))
        return weights, losses[:-1] - losses[-1]


def least_conditional(problem: Problem, size: int | None, device: Any) -> Solution:
    """Return `size` features, or with None, those that keep a non-trivial weight."""
    fit, name = _Fit(problem, device), ("conditional", str(device))
    weights = problem.remember(name, fit.weights)
    ranking = np.concatenate([problem.kept, fit.fixed + np.argsort(-weights[fit.fixed :], kind="stable")])
    heavy = fit.fixed + np.count_nonzero(weights[fit.fixed :] > NON_TRIVIAL)
    if size is None:
        places = np.sort(ranking[: min(max(heavy, fit.fixed + 1), fit.fixed + MOST_CANDIDATES)])
    else:
        places = np.sort(ranking[: max(size, min(heavy, fit.fixed + MOST_ELIMINATED))])
        for count in track(range(len(places), size, -1), "Comparing features", len(places) - size):
            dropped = problem.remember(
                (name, "drop", count), partial(fit.least_needed, places, weights[places])
            )
            places = places[places != dropped]
    final, gains = problem.remember(
        (name, size), partial(fit.finish, places, weights[places], size is not None)
    )
    notes = problem.notes(len(problem.columns))
    return Solution(places, final, gains, tuple(notes), "Adam on mini-batches")
