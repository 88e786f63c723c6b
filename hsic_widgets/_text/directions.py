"""The words for how a feature relates to the target, and the notes on its effect."""

from collections.abc import Sequence
from typing import Any

from .._core.labels import called, counted, listing
from .._core.types import Label
from .._results.numbers import value_text

SHAPES = {
    "rises": "rises",
    "falls": "falls",
    "valley": "U-shaped",
    "peak": "arch-shaped",
    "wavy": "wavy",
    "jumps": "jumps at {}",
    "drops": "drops at {}",
    "higher": "higher at {}",
    "lower": "lower at {}",
    "higher missing": "higher when missing",
    "lower missing": "lower when missing",
}
NO_SHAPE, NOT_TESTED = "no clear shape", "not tested"
SPREAD, OVER_TIME = "changes spread", "risk changes over time"
ONLY_SPREAD, ONLY_OVER_TIME, ONLY_WITH_PARTNER = "spread only", "varies with time", "depends on partner"
UNSUPPORTED = "no comparable rows"
"""The reasons why an effect is blank."""


def shape(name: str, subject: str, value: Any = None) -> str:
    """Say what the `subject`, such as a risk or a probability, does. A plain number needs no subject."""
    text = value_text(value)
    if name in ("higher", "lower") and text == "missing":
        name += " missing"
    return f"{subject} {SHAPES[name].format(text)}".strip()


def interacts(partner: Label) -> str:
    return f"interacts with {called(partner)}"


def of_being_missing(words: str) -> str:
    return f"being missing {words}"


def of_one_target(words: str, target: Label) -> str:
    return f"{words} ({target})"


def rate_unit(target: Label, exposure: Label) -> str:
    return f"{called(target)} per unit of {called(exposure)}"


def on_wild_rows(target: Label, rows: Sequence[Label], values: Sequence[float], is_left_out: bool) -> str:
    many = len(rows) > 1
    done = (
        "The effects leave {} out" if is_left_out else "This table keeps {}, which may decide its estimates"
    )
    return (
        f"{listing([target])} is far beyond all its other values in row{'s' * many} {listing(rows, 5)} "
        f"({', '.join(map(value_text, values[:5]))}). {done.format('them' if many else 'it')}. Check for a "
        "typing error."
    )


def on_separation(features: Sequence[Label]) -> str:
    return (
        f"The ratio of {listing(features)} cannot be estimated, since one level has a single outcome or the "
        "features part the classes almost exactly (separation). A 95% bound is given instead."
    )


def on_complete_separation(features: Sequence[Label]) -> str:
    return (
        f"The ratios of {listing(features)} cannot be estimated, since the features predict the outcome "
        "without error in some or all of the rows (separation). Give fewer features."
    )


def on_one_contrast(features: Sequence[Label], compares_means: bool) -> str:
    how = "compares the means of" if compares_means else "compares rows within"
    return f"The effect of {listing(features)} {how} groups or times, since only that comparison shows it."


def on_search() -> str:
    return "The intervals do not allow for the search, which inflates an effect that only just passed."


def on_unconfirmed_terms(features: Sequence[Label]) -> str:
    said = (
        "they are not findings, whatever their p-values"
        if features[1:]
        else "it is no finding, whatever its p-value"
    )
    return (
        f"The selection did not find {listing(features)} significant, so {said} here. For a table of the "
        "significant features alone, pass a list of those."
    )


def on_searched_table() -> str:
    return (
        "These features were chosen by a search of the same rows. The p-values and intervals here are the "
        "ordinary ones, which do not allow for that: for the evidence, quote the selection's p-values."
    )


def on_left_out(rows: int, features: Sequence[Label]) -> str:
    return (
        f"Left out {counted(rows, 'row')} with a missing value in {listing(features)}. A selection's effects "
        "keep such rows, so they can differ from these."
    )


def on_missing_level(features: Sequence[Label]) -> str:
    return f"Being missing is a level of its own in {listing(features)}."


def on_curved(features: Sequence[Label]) -> str:
    return (
        f"A straight line fits {listing(features)} clearly worse than a curve does, so one estimate per unit "
        "may mislead. See plots.effects."
    )


def on_changing_hazards(features: Sequence[Label]) -> str:
    return (
        f"The hazard ratio of {listing(features)} changes over time (test of Grambsch and Therneau), so the "
        "estimate is an average over the follow-up."
    )


def on_aliased(features: Sequence[Label]) -> str:
    return f"Part of {listing(features)} cannot be estimated: it is constant, or other features determine it."


def on_strata(covariates: Sequence[Label]) -> str:
    return f"Rows are compared within each level of {listing(covariates)}, which has too many levels to list."


def on_sample(used: int, rows: int) -> str:
    return f"The model uses a sample of {used:,} of the {rows:,} rows."
