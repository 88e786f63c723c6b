"""An effect and a p-value: what they hold, and the text that print, panel and report all show."""

import math
import re
from typing import Any, NamedTuple

from .._core.types import Label

SMALLEST_P = 1e-16
"""Below this an approximate p-value says "not luck", and no more."""
HAZARD_RATIO = "hazard ratio"
MEASURES = {"gaussian": "difference", "logistic": "odds ratio", "poisson": "rate ratio", "cox": HAZARD_RATIO}
RATIOS = ("odds ratio", "rate ratio", HAZARD_RATIO)
"""The units in which 1 is no effect."""
MOST_DIGITS = 6


class Effect(NamedTuple):
    """As a feature goes from `start` to `end`, the target changes by `change`, in `unit`.

    The other confirmed picks and the covariates are held. `lower` and `upper` bound a 95% interval. `unit`
    is the target's name, the probability of a class, or a ratio, for which 1 is no effect. A ratio with no
    finite estimate is 0 or infinite, and the other end of its interval bounds it.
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


class Interaction(NamedTuple):
    """Two features of which each changes the other's effect on `target`. `second` may be a covariate.

    `share` is the interaction's part of what the model explains, and `p_value` allows for all the pairs of
    selected features. `unit` is that of its curves.
    """

    first: Label
    second: Label
    share: float
    p_value: float
    target: Label
    unit: str


def class_text(level: Any) -> str:
    return level if isinstance(level, str) else f"class {level}"


def probability_of(level: Any, target: Any, is_binary: bool) -> str:
    """Name a class's probability. A class such as "yes" or 1 says nothing without the target's own name."""
    if isinstance(target, str) and not re.fullmatch(r"target( \d+)?", target):
        if is_binary and str(level).lower() in ("yes", "true"):
            return f"probability of {target}"
        if not isinstance(level, str):
            return f"probability of {target} = {level}"
    return f"probability of {class_text(level)}"


def p_text(p_value: float) -> str:
    if math.isnan(p_value):
        return ""
    return f"<{SMALLEST_P:g}" if p_value < SMALLEST_P else f"{p_value:.2g}".replace("e-0", "e-")


def value_text(value: Any) -> str:
    """Write one value of a column for a reader: a number to four significant digits, a day with no time."""
    if value is None or value != value:
        return "missing"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return str(value).removesuffix(" 00:00:00")


def _rounded(value: float, places: int, sign: str = "-") -> str:
    """Write a number to so many decimal places, or to its first digit if that would leave 0."""
    if value and not 1e-7 < abs(value) < 1e15:
        return f"{value:{sign}.3g}"
    if value and not round(value, places):
        places = -math.floor(math.log10(abs(value)))
    return f"{round(value, places) + 0:{sign},.{max(places, 0)}f}"


def _places(scale: float, digits: int) -> int:
    """Return the decimal place of the `digits`-th significant digit of `scale`."""
    return digits - 1 - math.floor(math.log10(scale if 0 < scale < math.inf else 1))


def change_text(effect: Effect | TreatmentEffect | None) -> str:
    """Write a difference or a ratio and its interval, with as many digits as the interval's width supports.

    No number is rounded to 0, and no interval to a point.
    """
    if effect is None:
        return ""
    change, lower, upper = numbers = effect.change, effect.lower, effect.upper
    is_ratio = effect.unit in RATIOS
    if is_ratio and (not change or math.isinf(change)):
        bound = lower if change else upper
        return f"at {'least' if change else 'most'} {_rounded(bound, _places(bound, 2))}"
    if not all(map(math.isfinite, numbers)):
        return f"{change:.3g} ({lower:.3g} to {upper:.3g})"
    sign, width = "-" if is_ratio else "+", upper - lower
    if width < abs(change - is_ratio) * 10**-MOST_DIGITS:
        return f"{change:{sign},.{MOST_DIGITS}g} (exact)"
    if is_ratio and width > 0.1:  # Its ends can differ by orders of magnitude, so each has its own digits.
        texts = [_rounded(one, max(_places(width, 1), _places(one, 2 + (one >= 1)))) for one in numbers]
    else:
        places = _places(width, 2)
        texts = [_rounded(change, places, sign), _rounded(lower, places), _rounded(upper, places)]
    return "{} ({} to {})".format(*texts)


def range_text(effect: Effect | TreatmentEffect | None) -> str:
    """Write the two values of the feature that an effect compares."""
    if effect is None:
        return ""
    ends = [effect.start, effect.end]
    if all(isinstance(end, int | float) for end in ends) and any(isinstance(end, float) for end in ends):
        ends = [f"{round(end, _places(abs(effect.end - effect.start), 3)):.12g}" for end in ends]
    return " → ".join(map(value_text, ends))


def average_text(average: TreatmentEffect) -> str:
    return (
        f"On average {range_text(average)} changes {average.unit} by {change_text(average)}, p-value "
        f"{p_text(average.p_value)}."
    )
