"""The options of an analysis and of a solve, checked once on the way in."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np

from ._work import Listener

Sparsity: TypeAlias = int | Literal["auto"]

METHODS = ("scope", "lasso", "linear", "max_hsic", "max_hsic_weights", "conditional")
CHOICES: dict[str, tuple[Any, ...]] = {
    "scale": ("rank", "standard", None),
    "task": ("auto", "regression", "classification"),
    "missing": ("keep", "drop", "raise"),
    "quantise": ("auto", True, False),
    "method": METHODS,
    "kernel_x": ("gaussian", "laplace"),
    "kernel_y": ("auto", "gaussian", "laplace", "linear", "delta"),
    "debias": (True, False),
    "norm": (1, 2, math.inf),
}
GAMMA = 0.7
CACHE_BYTES = 512 * 2**20


def whole(name: str, value: Any, least: int, other: str = "") -> int:
    """Return `value` as an int, or refuse it by name."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be {other}a whole number of at least {least}; got {value!r}.")
    return int(value)


def positive(name: str, value: Any, below: float = math.inf) -> float:
    """Return `value` as a float strictly between 0 and `below`, or refuse it by name."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < below:
        limit = "a finite number above 0" if below == math.inf else f"a number between 0 and {below:g}"
        raise ValueError(f"{name} must be {limit}; got {value!r}.")
    return float(value)


def check_sparsity(value: Any) -> Sparsity:
    if isinstance(value, str) and value == "auto":
        return "auto"
    return whole("sparsity", value, 1, "'auto' or ")


def _check_choices(options: Any) -> None:
    for name in CHOICES.keys() & vars(options).keys():
        value = getattr(options, name)
        if not (value is None or np.isscalar(value)) or value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, CHOICES[name]))}; got {value!r}.")
        object.__setattr__(options, name, CHOICES[name][CHOICES[name].index(value)])


@dataclass(frozen=True)
class TableOptions:
    """How a table is read, and what its analysis may use."""

    scale: str | None = "rank"
    task: str = "auto"
    categorical: Any = None
    covariates: Any = None
    missing: str = "keep"
    quantise: bool | str = "auto"
    cache_bytes: int = CACHE_BYTES
    n_jobs: int = -1
    device: Any = "cpu"
    progress: bool | Listener = True
    random_state: int = 0

    def __post_init__(self) -> None:
        _check_choices(self)
        whole("cache_bytes", self.cache_bytes, 0)
        whole("random_state", self.random_state, 0)
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise ValueError(f"n_jobs must be a number of threads, or -1 for all cores; got {self.n_jobs!r}.")
        if not (isinstance(self.progress, bool) or callable(self.progress)):
            raise ValueError(f"progress must be True, False or a function; got {self.progress!r}.")
        if self.device not in ("cpu", "gpu") and not hasattr(self.device, "platform"):
            raise ValueError(f"device must be 'cpu', 'gpu' or a jax.Device; got {self.device!r}.")


@dataclass(frozen=True)
class SolveOptions:
    """What one solve asks of an analysis."""

    method: str = "scope"
    gamma_x: float = GAMMA
    gamma_y: float = GAMMA
    kernel_x: str = "gaussian"
    kernel_y: str = "auto"
    keep: Any = None
    exclude: Any = None
    debias: bool = True
    norm: float = 1
    radius: float = 1.0

    def __post_init__(self) -> None:
        _check_choices(self)
        for name in ("gamma_x", "gamma_y", "radius"):
            object.__setattr__(self, name, positive(name, getattr(self, name)))


TABLE_OPTIONS = tuple(field.name for field in fields(TableOptions))
SOLVE_OPTIONS = ("gamma", *(field.name for field in fields(SolveOptions)))


def check_names(given: Mapping[str, Any], known: tuple[str, ...]) -> None:
    """Refuse an option that this call does not take, and say where it belongs."""
    for name in given:
        if name in known:
            continue
        if name in TABLE_OPTIONS:
            hint = "It is a table option: pass it to Analysis."
        elif name in SOLVE_OPTIONS:
            hint = "It is a solve option: pass it to select."
        elif close := difflib.get_close_matches(name, known, 1):
            hint = f"Did you mean {close[0]!r}?"
        else:
            hint = f"The options are {', '.join(known)}."
        raise ValueError(f"{name!r} is not an option here. {hint}")


def table_options(given: Mapping[str, Any]) -> TableOptions:
    check_names(given, TABLE_OPTIONS)
    # None means "the default" for these, as in scikit-learn; runs then still repeat.
    unset = {name for name in ("cache_bytes", "n_jobs", "random_state") if given.get(name) is None}
    return TableOptions(**{name: value for name, value in given.items() if name not in unset})


def solve_options(given: Mapping[str, Any]) -> SolveOptions:
    check_names(given, SOLVE_OPTIONS)
    options = dict(given)
    both = options.pop("gamma", None)
    both = GAMMA if both is None else positive("gamma", both)
    for name in ("gamma_x", "gamma_y"):
        if options.get(name) is None:
            options[name] = both
    if isinstance(options.get("norm"), str) and options["norm"] in ("inf", "infinity"):
        options["norm"] = math.inf
    return SolveOptions(**options)


def split_options(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Sort mixed keywords into table options and solve options, checking both before any data is read."""
    check_names(given, TABLE_OPTIONS + SOLVE_OPTIONS)
    table = {name: value for name, value in given.items() if name in TABLE_OPTIONS}
    solve = {name: value for name, value in given.items() if name not in TABLE_OPTIONS}
    table_options(table)
    solve_options(solve)
    return table, solve
