"""A methods paragraph, written from the settings that a selection actually used."""

from collections.abc import Iterable, Sized
from importlib.metadata import version

import pandas as pd

from .._results import Audit, Selection
from .._table.labels import At, as_list, counted
from ..plots._shorten import one_line

MOST_NAMED = 8
METHODS = {
    "scope": (
        "HSIC-SCOPE, which fits the target's kernel matrix with a sparse, non-negative sum of the features' "
        "kernel matrices, and so favours features that depend on the target and not on each other"
    ),
    "lasso": (
        "HSIC Lasso (Yamada et al., 2014), which fits the target's kernel matrix with a non-negative sum of "
        "the features' kernel matrices under an l1 penalty"
    ),
    "linear": "best-subset least squares on standardised values",
    "max_hsic": "searching for the subset whose joint kernel has the largest HSIC with the target",
    "max_hsic_weights": "maximising the HSIC between the target and one kernel on the weighted features",
    "conditional": "conditional dependence, which keeps the features that together leave least unexplained",
}
SCALES = {
    "rank": "Numeric columns were replaced by the normal scores of their ranks.",
    "standard": "Numeric columns were standardised to mean 0 and variance 1.",
    None: "Numeric columns were used in their own units.",
}
KERNELS = {
    "gaussian": "Gaussian",
    "laplace": "Laplace",
    "linear": "linear",
    "delta": "delta (same class or not)",
}


def listed(texts: Iterable[str]) -> str:
    """Join names as in a sentence, and count those past the first few."""
    names = list(texts)
    if len(names) > MOST_NAMED:
        names[MOST_NAMED - 1 :] = [f"{len(names) - MOST_NAMED + 1:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def methods_paragraph(selection: Selection, audit: Audit | None = None) -> str:
    """Describe how `selection` was made. A setting that had no effect on it is not mentioned."""
    sentences = [
        _data(selection),
        *_design(selection),
        *_method(selection),
        *_size(selection),
        *_evidence(selection),
    ]
    if audit is not None:
        sentences.append(
            "The remaining features, and their pairs, were tested for information beyond the selection at "
            f"level {audit.level:g}."
        )
    seed = selection.settings["random_state"]
    return " ".join(
        [*sentences, f"The software was hsic_widgets {version('hsic_widgets')}, with seed {seed}."]
    )


def _quoted(labels: Iterable[object]) -> str:
    def name(label: object) -> str:
        label = label.position if isinstance(label, At) else label
        return f"“{one_line(label)}”" if isinstance(label, str) else one_line(label)

    return listed(map(name, labels))


def _source(selection: Selection, option: str) -> str:
    """Name the columns of an option that takes labels or values, or return "" if it was not used."""
    value = selection.settings[option]
    if isinstance(value, pd.DataFrame):
        return _quoted(value.columns)
    # Values come one to a row, and no table has as many covariates as rows.
    if isinstance(value, Sized) and not isinstance(value, str) and len(value) >= selection.n_rows:
        name = getattr(value, "name", None)
        return _quoted([name]) if isinstance(name, str) and name else "values supplied separately"
    return _quoted(as_list(value))


def _data(selection: Selection) -> str:
    targets = _quoted(selection.target_values.columns[: len(selection.tasks)])
    kinds = {"regression": "numeric ", "classification": "categorical ", "survival": "censored ", "mixed": ""}
    noun = kinds[selection.task] + ("target" if len(selection.tasks) == 1 else "targets")
    size = f"{counted(len(selection.labels), 'feature')} on {counted(selection.n_rows, 'row')}"
    return f"We searched {size} for dependence with the {noun} {targets}."


def _design(selection: Selection) -> Iterable[str]:
    settings = selection.settings
    if selection.task == "survival":
        event = _quoted(selection.target_values.columns[1:])
        yield f"Events were marked by {event}, and each time was represented by its martingale residual."
    if layer := settings["layer"]:
        yield f"Features were read from the layer {_quoted([layer])}."
    if covariates := _source(selection, "covariates"):
        yield f"Features and target were adjusted for {covariates} by projection."
    if groups := _source(selection, "groups"):
        yield f"Rows fell into {selection.n_groups:,} groups by {groups}, which were taken as independent."
    if settings["order"] is True:
        yield "Rows were treated as a series, in the order given."
    elif order := _source(selection, "order"):
        yield f"Rows were treated as a series, ordered by {order}."
    if weights := _source(selection, "sample_weight"):
        yield f"Rows were weighted by {weights}."
    if settings["missing"] == "drop":
        yield "Rows with a missing feature were dropped."


def _method(selection: Selection) -> Iterable[str]:
    settings, method = selection.settings, selection.settings["method"]
    ball = f" (l{settings['norm']:g} norm at most {settings['radius']:g})" * (method == "max_hsic_weights")
    if method != "linear":
        yield "Dependence was measured with kernels, as in the Hilbert-Schmidt independence criterion (HSIC)."
    yield f"Features were selected by {METHODS[method]}{ball}."
    if method == "linear":
        return
    yield SCALES[settings["scale"]]
    kernel_y = "linear" if selection.task == "survival" else settings["kernel_y"]
    features = f"a {KERNELS[settings['kernel_x']]} kernel with gamma {settings['gamma_x']:g}"
    width = f" with gamma {settings['gamma_y']:g}" * (kernel_y not in ("linear", "delta"))
    target = (
        f"numeric targets a Gaussian kernel{width}, and categorical ones a delta kernel"
        if kernel_y == "auto"
        else f"the target a {KERNELS[kernel_y]} kernel{width}"
    )
    yield (f"Numeric features had {features}, and {target}.")
    if settings["debias"] and method in ("scope", "lasso"):
        yield "The HSIC expected by chance was subtracted from each feature's."


def _size(selection: Selection) -> Iterable[str]:
    settings, count = selection.settings, counted(len(selection.picks), "feature")
    if kept := _quoted(settings["keep"]):
        yield f"We forced in {kept}."
    if excluded := _quoted(settings["exclude"]):
        yield f"We excluded {excluded}."
    if settings["sparsity"] == "auto":
        yield f"The size of the selection was set by tests against chance, which gave {count}."
        if added := [pick.label for pick in selection.picks if pick.source == "audit"]:
            yield f"Testing all other features and pairs, given the picks, added {_quoted(added)}."
    elif settings["sparsity"] == "cv":
        yield (f"We took the smallest size that predicted held-out rows about as well as the best: {count}.")
    else:
        yield f"The size was limited to {settings['sparsity']:,}, which gave {count}."


def _evidence(selection: Selection) -> Iterable[str]:
    settings, picks = selection.settings, selection.picks
    fdr = settings["fdr"]
    left = (
        "the martingale residuals of a Cox model"
        if selection.task == "survival"
        else "the target's residuals"
    )
    yield (
        "Approximate p-values came from testing each feature's levels, or cosines of its rank, against "
        f"{left}, given the other confirmed features (Pillai's trace, with side tests for other shapes and "
        "for interactions)."
    )
    if settings["groups"] is not None:
        within = "series" if _source(selection, "order") else "rows"
        yield f"Group means and {within} within groups were tested apart, with groups as the units."
    elif _source(selection, "order"):
        yield "The series was detrended and prewhitened, with a sandwich variance over blocks of time."
    correction = (
        "Bonferroni's method" if fdr is None else "a stricter form of Benjamini and Hochberg's method"
    )
    yield f"The p-values were adjusted for the number of features searched by {correction}."
    rule = (
        f"family-wise level of {settings['level']:g}" if fdr is None else f"false discovery rate of {fdr:g}"
    )
    if picks:
        confirmed = sum(pick.confirmed for pick in picks)
        yield f"At a {rule}, this confirmed {confirmed:,} of the {len(picks):,}."
    else:
        yield f"No feature was confirmed at a {rule}."
    if contested := [pick.label for pick in picks if pick.rivals]:
        yield f"A correlated feature fitted about as well in place of {_quoted(contested)}."
