"""An effect and a p-value: what they hold, and the text that print, panel and report all show."""

import math
from typing import Any, NamedTuple

SMALLEST_P = 1e-16
"""Below this an approximate p-value says "not luck", and no more."""
HAZARD_RATIO = "hazard ratio"


class Effect(NamedTuple):
    """As a feature goes from `start` to `end`, the target changes by `change`, in `unit`.

    The other confirmed picks and the covariates are held. `lower` and `upper` bound a 95% interval. `unit`
    is the target's name, the probability of a class, or "hazard ratio", for which 1 is no effect.
    """

    start: Any
    end: Any
    change: float
    lower: float
    upper: float
    unit: str


class TreatmentEffect(NamedTuple):
    """The average `Effect` of going from one arm to the other, with a p-value that no search adjusts."""

    start: Any
    end: Any
    change: float
    lower: float
    upper: float
    unit: str
    p_value: float


def class_text(level: Any) -> str:
    return level if isinstance(level, str) else f"class {level}"


def probability_of(level: Any) -> str:
    return f"probability of {class_text(level)}"


def p_text(p_value: float) -> str:
    if math.isnan(p_value):
        return ""
    return f"<{SMALLEST_P:g}" if p_value < SMALLEST_P else f"{p_value:.2g}".replace("e-0", "e-")


def _rounded(value: float, scale: float, digits: int, sign: str = "-") -> str:
    """Write a number to the place of the `digits`-th significant digit of `scale`."""
    if not 1e-5 < scale < 1e12:
        return f"{value:{sign}.3g}"
    places = digits - 1 - math.floor(math.log10(scale))
    return f"{round(value, places) + 0:{sign},.{max(places, 0)}f}"


def change_text(effect: Effect | TreatmentEffect | None) -> str:
    """Write a change and its interval, with as many digits as the interval's width supports."""
    if effect is None:
        return ""
    width = max(effect.upper - effect.lower, abs(effect.change) / 100)
    width = min(width, effect.change) if effect.unit == HAZARD_RATIO else width
    change = _rounded(effect.change, width, 2, "-" if effect.unit == HAZARD_RATIO else "+")
    return f"{change} ({_rounded(effect.lower, width, 2)} to {_rounded(effect.upper, width, 2)})"


def range_text(effect: Effect | TreatmentEffect | None) -> str:
    """Write the two values of the feature that an effect compares."""
    if effect is None:
        return ""
    ends = [effect.start, effect.end]
    if all(isinstance(end, int | float) for end in ends) and any(isinstance(end, float) for end in ends):
        places = 2 - math.floor(math.log10(abs(effect.end - effect.start) or 1))
        ends = [f"{round(end, places):.12g}" for end in ends]
    return " → ".join(str(end).removesuffix(" 00:00:00") for end in ends)


def average_text(average: TreatmentEffect) -> str:
    return (
        f"On average {range_text(average)} changes {average.unit} by {change_text(average)}, p-value "
        f"{p_text(average.p_value)}."
    )
