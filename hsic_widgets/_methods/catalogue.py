"""The one table of methods, and the one way to run them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .._options import Sparsity
from .._table.labels import counted
from .._types import Array
from . import automatic
from .additive import additive, confirmed_only
from .automatic import Decision
from .choice import Choice
from .joint.choose import choose_jointly, conditional_ranking
from .linear import linear
from .problem import Problem
from .scope import lasso, scope

EVERY_DESIGN = frozenset(
    {"groups", "order", "sample_weight", "event", "entry", "location", "structure", "treatment"}
)


class Method(NamedTuple):
    """How it chooses at a given size and at "auto", and the design options that it `honours`.

    If it `fills` its size, it returns fewer features only when no other lowers its loss. A method with a
    `ranking` chooses the first of those columns at every size.
    """

    choose: Callable[[Problem, int], Choice]
    automatic: Callable[[Problem], Decision]
    honours: frozenset[str] = EVERY_DESIGN
    fills: bool = True
    ranking: Callable[[Problem], Array] | None = None


def check_size(problem: Problem, size: int, name: str) -> None:
    if size < len(problem.kept):
        raise ValueError(
            f"{name} is {size}, but keep lists {counted(len(problem.kept), 'feature')}, which count "
            f"toward it. Raise {name} to at least {len(problem.kept)}."
        )


def at_size(problem: Problem, sparsity: int) -> Choice:
    """Run the method, and say why if it returns fewer features than asked."""
    check_size(problem, sparsity, "sparsity")
    size, method, notes = min(sparsity, len(problem.columns)), method_of(problem), []
    if size < sparsity:
        notes.append(f"sparsity={sparsity:,} was capped at {size:,}, the number of features to choose from.")
    choice = method.choose(problem, size)
    if len(choice.columns) < size and method.fills:
        notes.append(
            f"Selected {counted(len(choice.columns), 'feature')}, not {size:,}: no other one lowers the "
            "loss, since each adds only what is already there or no more than chance."
        )
    return choice._replace(notes=(*choice.notes, *notes))


_MAXIMISER = Method(
    choose_jointly,
    partial(automatic.own_size, choose_jointly),
    frozenset({"sample_weight", "event", "entry"}),
    fills=False,
)
METHODS = {
    "scope": Method(scope, automatic.from_scope),
    "lasso": Method(lasso, partial(automatic.scope_size, at_size)),
    "linear": Method(linear, partial(automatic.scope_size, at_size)),
    "max_hsic": _MAXIMISER,
    "max_hsic_weights": _MAXIMISER,
    "conditional": Method(
        choose_jointly, partial(automatic.sifted, choose_jointly), fills=False, ranking=conditional_ranking
    ),
    "additive": Method(additive, confirmed_only),
}


def method_of(problem: Problem) -> Method:
    """Look the method up, and refuse a design that it would ignore."""
    name, needs = problem.options.method, problem.stated.options
    if lacking := sorted(needs - METHODS[name].honours):
        able = [repr(other) for other, method in METHODS.items() if needs <= method.honours]
        raise ValueError(
            f"method={name!r} cannot honour {' or '.join(lacking)}. Use method={' or '.join(able)}."
        )
    return METHODS[name]


def support(problem: Problem, size: int) -> Array:
    """Return the columns that `at_size` chooses, without their weights and gains where that is quicker."""
    ranking = method_of(problem).ranking
    return ranking(problem)[:size] if ranking else at_size(problem, size).columns


def decide(problem: Problem, sparsity: Sparsity) -> Decision:
    return (
        method_of(problem).automatic(problem)
        if sparsity == "auto"
        else Decision(at_size(problem, int(sparsity)))
    )
