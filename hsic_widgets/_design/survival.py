"""Censored times: what is left of each row's event, once its time at risk is allowed for."""

import numpy as np

from .._types import Array
from .rows import numbered


class RiskSets:
    """Who is at risk at each distinct time. Tied events share a risk set, as in Breslow's estimate."""

    def __init__(self, time: Array, event: Array, weights: Array | None) -> None:
        self.event = event.astype(np.float64)
        self.weights = np.ones(len(time)) if weights is None else weights
        self._ranks = numbered(time)
        self._events = np.bincount(self._ranks, self.weights * self.event)

    def expected(self, risk: Array | float = 1.0, by_time: Array | float = 1.0) -> Array:
        """Return each row's expected events: its relative `risk`, times the hazard up to its time.

        `by_time` weighs the hazard at each distinct time.
        """
        at_risk = np.cumsum(np.bincount(self._ranks, self.weights * risk)[::-1])[::-1]
        return risk * np.cumsum(by_time * self._events / at_risk)[self._ranks]

    def residual(self, risk: Array | float = 1.0) -> Array:
        """Return the martingale residual. Its sum over a group is that group's log-rank score."""
        return self.event - self.expected(risk)

    def late_residual(self, risk: Array | float = 1.0) -> Array:
        """Return the residual with early events counted against late ones, which sees crossing hazards."""
        lateness = (np.cumsum(self._events) - self._events / 2) / max(self._events.sum(), 1e-300) - 0.5
        return self.event * lateness[self._ranks] - self.expected(risk, lateness)
