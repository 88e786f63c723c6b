"""What is left of the target, in one contrast, once some features and the covariates are given."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.special import chdtrc

from .._design.survival import RiskSets
from .._types import Array
from .contrasts import Contrast
from .functions import Terms, standardised
from .hazards import relative_risks

COLLINEAR = 1e-3
"""A term that adds less of its variance than this is left out, so that float32 keeps the basis orthogonal."""
EXHAUSTED = 1e-5
"""A target that keeps less of its variance than this has only rounding left."""
TERM_LEVEL = 1e-3
"""A finer term or a product joins the regression at this level. A looser one would fit noise."""
NOMINATED = 24
LEADING = 3
"""With many classes or targets, only so many residuals are searched for interactions."""

SPREAD, ONE_CLASS, LATE, INTERACTION = range(4)


class Response(NamedTuple):
    """The target's functions, with the covariates removed. `numeric` marks those of an ordered target."""

    functions: Array
    numeric: Array
    risk_sets: RiskSets | None
    covariates: Array


class Residuals(NamedTuple):
    """Functions in the contrast, of unit norm, in one stack with `cuts` so that one product serves them all.

    `basis` spans what is given, and the rest are orthogonal to it. `main` is an orthonormal basis of the
    residuals, and is followed by the residual of each function of the target. `others` are the further things
    that a feature may follow, with their `kinds` and, for an interaction, the place of the given feature in
    `partners`. `unexplained` is the share of the target's variance that is left.
    """

    contrast: Contrast
    stacked: Array
    cuts: Array
    kinds: Array
    partners: Array
    freedom: float
    unexplained: float
    exchangeable: bool

    @property
    def basis(self) -> Array:
        return self.stacked[: self.cuts[0]]

    @property
    def main(self) -> Array:
        return self.stacked[self.cuts[0] : self.cuts[1]]

    @property
    def others(self) -> Array:
        return self.stacked[self.cuts[2] :]

    @property
    def independent(self) -> float:
        """About how many independent observations there are."""
        if self.contrast.units is not None:
            return self.contrast.units.shape[0]
        squares = np.square(self.main).mean(axis=0)  # A rare class leaves its residual on few rows.
        return min(self.freedom * self.contrast.efficiency, 3 / float(squares @ squares))

    def main_only(self) -> "Residuals":
        return self._replace(stacked=self.stacked[: self.cuts[2]], kinds=self.kinds[:0])


def whitener(functions: Array, least: Array) -> Array:
    """Return the matrix that makes functions orthonormal, less those whose squared norm falls to `least`."""
    gram = (functions @ functions.T).astype(np.float64)
    scales = (gram.diagonal() > least) / np.sqrt(np.maximum(gram.diagonal(), 1e-300))
    if not scales.any():
        return np.zeros((0, len(functions)), dtype=np.float32)
    factor, pivots, rank, _ = lapack.dpstrf(gram * np.outer(scales, scales), COLLINEAR, lower=True)
    matrix, used = np.zeros((rank, len(functions)), dtype=np.float32), pivots[:rank] - 1
    matrix[:, used] = np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0]) * scales[used]
    return matrix


def _outside(functions: Array, basis: Array) -> Array:
    return functions - functions @ basis.T @ basis


def _unit(functions: Array, least: Array) -> tuple[Array, Array]:
    """Scale functions to unit norm, with zero for those whose squared norm is not above `least`."""
    squares = np.vecdot(functions, functions)
    alive = squares > np.maximum(least, 1e-20)
    return functions * (alive / np.sqrt(np.maximum(squares, 1e-20)))[:, None], alive


class _Fit(NamedTuple):
    """`left` lies in the contrast. The `target`, its residual `by_row` and the relative `risks` do not."""

    contrast: Contrast
    basis: Array
    left: Array
    target: Array
    by_row: Array
    risks: Array
    total: Array

    @property
    def freedom(self) -> float:
        return self.contrast.freedom - len(self.basis)


def _regress(response: Response, contrast: Contrast, terms: Array, adjust: Callable[[Array], Array]) -> _Fit:
    target, risks = response.functions, np.ones(terms.shape[1])
    if response.risk_sets is not None:
        risks = relative_risks(response.risk_sets, np.vstack([response.covariates, terms]))
        target = adjust(response.risk_sets.residual(risks)[None].astype(np.float32))
    terms = np.vstack([contrast.nuisance, terms]) if len(contrast.nuisance) else terms
    mapped, own = contrast(terms), contrast(target)
    matrix = whitener(mapped, 1e-9 * np.vecdot(terms, terms))
    basis = matrix @ mapped
    loadings = own @ basis.T
    left = _outside(own - loadings @ basis, basis)  # Twice, for float32's sake.
    by_row = left if contrast.matrix is None else target - loadings @ matrix @ terms
    total = np.vecdot(own, own)
    left *= (total > 1e-9 * np.vecdot(target, target))[:, None]
    return _Fit(contrast, basis, left, target, by_row, risks, total)


def _main(fit: _Fit) -> Array:
    return whitener(fit.left, EXHAUSTED * fit.total) @ fit.left


def _further_terms(fit: _Fit, numeric: Array, given: list[Terms], adjust: Callable[[Array], Array]) -> Array:
    """Return the finer terms, products and powers of the fit that the target, or its spread, clearly follows.

    Left in the residual, they would hide other features, and be put down to those that resemble the given.
    """
    main, spread = _main(fit), fit.contrast(adjust(np.abs(fit.by_row[numeric])))
    spread = _unit(_outside(spread, fit.basis), EXHAUSTED * np.vecdot(spread, spread))[0]
    pulled = fit.contrast.adjoint(np.vstack([main, spread]))
    index = (fit.target - fit.by_row)[:LEADING] + np.log(fit.risks, dtype=np.float32)
    index = standardised(index).clip(-3, 3)
    finer = np.vstack([*(terms.finer for terms in given), index * index, (index * index - 3) * index])
    scores = np.square(finer @ pulled.T).sum(axis=1) / np.maximum(np.vecdot(finer, finer), 1e-9)
    finer = finer[np.argsort(-scores, kind="stable")[:NOMINATED]]

    leading = np.vstack([index[:0], *(one.always[: 1 if len(one.finer) else 2] for one in given)])
    squares = np.square(leading)
    scores = np.square(leading * pulled[:LEADING, None] @ leading.T).sum(axis=0)
    scores = np.triu(scores / np.maximum(squares @ squares.T, 1e-9), 1)
    best = np.argsort(-scores.ravel(), kind="stable")[: min(NOMINATED // 2, np.count_nonzero(scores))]
    first, second = np.divmod(best, len(leading))

    nominees = adjust(np.vstack([finer, leading[first] * leading[second]]))
    mapped = fit.contrast(nominees)
    tested = _unit(_outside(mapped, fit.basis), COLLINEAR * np.vecdot(mapped, mapped))[0]
    size = fit.freedom * fit.contrast.efficiency
    sides = [side for side in (main, spread) if len(side)]
    p = np.min([chdtrc(len(side), size * np.square(tested @ side.T).sum(axis=1)) for side in sides], axis=0)
    best = np.argsort(p, kind="stable")[: int(fit.freedom) // 8]
    return nominees[best[p[best] < TERM_LEVEL]]


def _others(response: Response, fit: _Fit, given: list[Terms]) -> tuple[Array, Array, Array]:
    """Return the other functions of the target that features are tested against, their kinds and partners."""
    parts = [(np.abs(fit.by_row[response.numeric]), SPREAD, -1)]
    if response.risk_sets is not None:
        parts = [(response.risk_sets.late_residual(fit.risks)[None], LATE, -1)]
    independent = len(fit.by_row) - (not response.numeric.any() and response.risk_sets is None)
    if independent > 1:
        parts.append((fit.by_row, ONE_CLASS, -1))
    residuals = fit.by_row[: min(LEADING, independent)]
    for place, terms in enumerate(given):
        products = residuals[:, None] * terms.always[: 2 if len(residuals) == 1 else 1]
        parts.append((products.reshape(-1, residuals.shape[1]), INTERACTION, place))
    functions, kinds, partners = zip(*parts, strict=True)
    counts = list(map(len, functions))
    return np.vstack(functions, dtype=np.float32), np.repeat(kinds, counts), np.repeat(partners, counts)


def residuals(
    response: Response, contrast: Contrast, given: list[Terms], adjust: Callable[[Array], Array]
) -> Residuals:
    """Regress the target on the `given` features' terms. `adjust` removes the constant and the covariates."""
    terms = np.vstack([response.functions[:0], *(one.always for one in given)])
    fit = _regress(response, contrast, terms, adjust)
    if contrast.is_series:
        fit = _regress(response, contrast.prewhitened(fit.left), terms, adjust)
    is_fitted = (len(terms) or len(response.covariates)) and fit.freedom >= 8 and len(_main(fit))
    if is_fitted and len(further := _further_terms(fit, response.numeric, given, adjust)):
        fit = _regress(response, fit.contrast, np.vstack([terms, further]), adjust)
    main = _main(fit) if fit.freedom >= 3 else fit.left[:0]
    others, kinds, partners = _others(response, fit, given)
    least = EXHAUSTED * np.vecdot(others, others) * (1 if contrast.matrix is None else 1e-4)
    others, alive = _unit(_outside(fit.contrast(adjust(others)), fit.basis), least)
    parts = [fit.basis, main, _unit(fit.left, EXHAUSTED * fit.total)[0], others[alive]]
    return Residuals(
        fit.contrast,
        np.vstack(parts),
        np.cumsum([len(part) for part in parts[:-1]]),
        kinds[alive],
        partners[alive],
        fit.freedom,
        float(np.sum(np.square(fit.left)) / max(fit.total.sum(), 1e-300)),
        contrast.matrix is None and fit.freedom == contrast.rows.n - 1 and response.risk_sets is None,
    )
