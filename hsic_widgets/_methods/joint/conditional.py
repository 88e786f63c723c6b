"""conditional: Adam on softmax weights over mini-batches, then backward elimination to the size asked."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import islice, repeat
from typing import Any

import numpy as np
from scipy.special import ndtri, softmax

from ..._types import Array
from ..._work import spread, track
from . import residual
from .candidates import Problem, Solution
from .points import Points
from .residual import Batch, make_batch

BATCH_ROWS, WHOLE_ROWS = 400, 520
"""The rows in a mini-batch, and the most that are taken as one batch."""
JUDGING_BATCHES = 4
STEPS, RATE = 120, 0.15
REFIT_STEPS, REFIT_RATE = 30, 0.075
KEPT_FLOOR = 0.05
"""The least weight of a kept feature, so that the others are chosen given it."""
LEADERS, LEAD = 16, 0.3
"""So many features, the strongest alone, start with about this weight between them."""
PAIR_LEVEL = 0.05
FIRST_CUT, CUT_EVERY, LEAST_ACTIVE, FADED = 20, 5, 64, 0.01
"""At each cut the lightest features leave the descent, up to a total weight of `FADED`."""
JUMPS, JUMP = 3, 0.25
NON_TRIVIAL, DOUBTFUL = 0.01, 4
"""A weight above this makes a candidate, and so many of the next heaviest are judged by their gain."""
MOST_CANDIDATES, MOST_COMPARED = 40, 20
WEIGHT_CREDIT = 0.2


class _Fit:
    """Places are always sorted and include the kept ones, which therefore come first."""

    def __init__(self, problem: Problem, device: Any) -> None:
        self.problem, self._device, self.fixed = problem, device, len(problem.kept)

    def _batches(self) -> Iterator[Batch]:
        """Yield batches for ever, from one shuffle of the rows after another."""
        n, target, basis = self.problem.n, self.problem.target_features, self.problem.target.basis
        size = max(BATCH_ROWS, 3 * len(basis))
        if n <= max(size, WHOLE_ROWS):
            yield from repeat(make_batch(np.arange(n), target, basis))
        rng = np.random.default_rng(self.problem.table.rows.seed)
        while True:
            for rows in rng.permutation(n)[: n // size * size].reshape(-1, size):
                yield make_batch(rows, target, basis)

    @cached_property
    def _judges(self) -> list[Batch]:
        """The batches, which share no row, on which weightings are compared."""
        size = len(next(self._batches()).rows)
        return list(islice(self._batches(), min(JUDGING_BATCHES, self.problem.n // size)))

    @property
    def _chance(self) -> float:
        """About the factor by which a useless feature can lower the objective."""
        return 1 + 2 / sum(len(batch.rows) for batch in self._judges)

    def _losses(self, places: Array, trials: Array) -> Array:
        """Return the objective for each row of weights, once that is scaled to sum to 1."""
        points, options = self.problem.points(places, np.float32), self.problem.options
        trials = trials / np.maximum(trials.sum(axis=1, keepdims=True), 1e-300)

        def work(batch: Batch) -> list[float]:
            local = points.on(batch.rows)
            return [residual.residual(local, weights, batch, options) for weights in trials]

        return np.mean(spread(work, self._judges, "Comparing features"), axis=0)

    def _losses_without(self, places: Array, weights: Array) -> tuple[Array, float]:
        losses = self._losses(places, weights * (1 - np.eye(len(places) + 1, len(places))))
        return losses[:-1], float(losses[-1])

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

    def _descend(self, places: Array, start: Array, steps: int, rate: float) -> Array:
        """Return weights that sum to 1."""
        gradient_of = self._gradient(self.problem.points(places, np.float32), len(places))
        logits, active, batches = np.log(start), np.arange(len(places)), self._batches()
        floors = min(KEPT_FLOOR, 0.5 / max(self.fixed, 1)) * (active < self.fixed)
        mean, square = np.zeros((2, len(places)))
        for step in track(range(1, steps + 1 if len(places) > 1 else 0), "Fitting weights", steps):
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

    def heaviest(self, weights: Array, count: int) -> Array:
        """Return the kept places and the `count` heaviest others."""
        others = self.fixed + np.argsort(-weights[self.fixed :], kind="stable")[:count]
        return np.union1d(self.problem.kept, others)

    def weights(self) -> Array:
        """Give a head start to what a flat, wide kernel is slow to see: curved effects and interactions."""
        problem, count = self.problem, len(self.problem.columns)
        start, leaders = np.ones(count), np.arange(self.fixed, count)
        if len(leaders) > LEADERS:
            leaders = problem.strongest_alone[:LEADERS]
            start[leaders] = max(1, LEAD * count / LEADERS)
        pairs, z = problem.pairs
        favoured = np.union1d(problem.kept, pairs[z > -ndtri(PAIR_LEVEL / count**2)])
        start[favoured] = np.maximum(start[favoured], count / (4 + len(favoured)))
        weights = self._descend(np.arange(count), start, STEPS, RATE)
        # An effect that only a narrow kernel resolves gives no slope at a small weight, so try a large one.
        places = np.union1d(self.heaviest(weights, LEAST_ACTIVE), leaders)
        for _ in range(JUMPS):
            now = weights[places] / weights[places].sum()
            light = np.isin(places, leaders) & (now < JUMP / 4)
            trials = np.vstack([now, (1 - JUMP) * now + JUMP * np.eye(len(places))[light]])
            losses = self._losses(places, trials)
            if losses.min() * self._chance >= losses[0]:
                break
            refitted = self._descend(places, trials[losses.argmin()], REFIT_STEPS, RATE)
            weights[places] = refitted * weights[places].sum()
        return weights

    def candidates(self, weights: Array) -> Array:
        """Return the places with a non-trivial weight or gain. A binary feature needs very little weight."""
        places = self.heaviest(weights, MOST_CANDIDATES)
        chosen = (weights[places] > NON_TRIVIAL) | np.isin(places, self.heaviest(weights, 1))
        doubtful = ~chosen & np.isin(places, self.heaviest(weights, int(chosen.sum()) + DOUBTFUL))
        masks = np.vstack([np.ones(len(places)), 1 - np.eye(len(places))[doubtful]])
        losses = self._losses(places, weights[places] * masks)
        chosen[doubtful] = losses[1:] > losses[0] * self._chance
        return places[chosen]

    def least_needed(self, places: Array, weights: Array) -> int:
        """Return the free place whose loss hurts least. A near tie goes against the lighter feature."""
        without, loss = self._losses_without(places, weights)
        costs = without + WEIGHT_CREDIT * max(0, 1 - loss) * weights / weights.sum()
        return int(places[self.fixed + costs[self.fixed :].argmin()])

    def finish(self, places: Array, weights: Array, refit: bool) -> tuple[Array, Array]:
        """Return the members' final weights, and how much the objective rises without each."""
        if refit:
            weights = self._descend(places, weights, REFIT_STEPS, REFIT_RATE)
        without, loss = self._losses_without(places, weights)
        return weights, without - loss


def least_conditional(problem: Problem, size: int | None, device: Any) -> Solution:
    """Return `size` features, or with None, the candidates that are worth a test."""
    fit, name = _Fit(problem, device), ("conditional", str(device))
    weights = problem.remember(name, fit.weights)
    places = problem.remember((name, "candidates"), partial(fit.candidates, weights))
    if size is not None:
        # Near-copies share their weight, so the heaviest few may all say the same thing.
        compared = min(len(places) - fit.fixed, MOST_COMPARED)
        ranking = weights + np.isin(np.arange(len(weights)), places)
        places = fit.heaviest(ranking, max(size - fit.fixed, compared))
        for count in track(range(len(places), size, -1), "Comparing features", len(places) - size):
            drop = partial(fit.least_needed, places, weights[places])
            places = places[places != problem.remember((name, "drop", count), drop)]
    finish = partial(fit.finish, places, weights[places], size is not None)
    final, gains = problem.remember((name, size), finish)
    solver = "Adam" if problem.n <= WHOLE_ROWS else "Adam on mini-batches"
    return Solution(places, final, gains, tuple(problem.notes(len(problem.columns))), solver)
