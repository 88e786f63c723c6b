"""Penalised likelihood: Newton's steps, with each term's smoothness chosen by REML on the working model.

Related rows are then whitened, which makes the steps those of generalised estimating equations. Information
and penalties are both kept in units of the dispersion.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array
from scipy.special import fdtrc

from ..._core.types import Array, Functions
from ..whitening import Transform
from .families import Cox, Family, Gaussian
from .terms import Term, gram

LEAST_PENALTY = 1e-10
"""As a part of the information, it gives a coefficient that the rows cannot determine a vast variance, and
changes no other."""
SMOOTHNESS = np.geomspace(0.1, 1e8, 46)
"""The variances of a term's coefficients that are tried, times the term's information."""
STEPS, TUNED_STEPS, WHITENED_STEPS = 60, 6, 4
SETTLED = 0.01
"""A Newton step that gains less than this in deviance leaves about its square to gain."""


class Dependence(NamedTuple):
    """How the rows are related: the whitening `transforms`, which apply the `weights`, and the clusters."""

    transforms: Sequence[Transform] = ()
    weights: Array | None = None
    by_cluster: csr_array | None = None
    is_weighted: bool = False


class Block(NamedTuple):
    """About independent rows of the working regression, scaled so that their residuals have variance 1."""

    functions: Functions
    residuals: Array
    by_cluster: csr_array | None


def _by_cluster(by_cluster: csr_array | None, functions: Functions) -> Functions:
    return functions if by_cluster is None else (by_cluster @ functions.T).T


def smoothed(coefficients: Array, covariances: Array, penalties: Array) -> Array:
    """Return the next penalties of a stack of equally large terms, from their fit under the present ones.

    The restricted likelihood is often flat towards a straight line. So a penalty is its mean on the log scale
    under that likelihood, where the maximum would claim a line with certainty and narrow the intervals.
    """
    variances, axes = np.linalg.eigh(covariances)
    variances = np.maximum(variances, 1e-14 * variances[:, -1:])
    information = np.maximum(1 / variances - penalties[:, None], 0)
    totals, squares = information.sum(axis=1), np.square((coefficients[:, None] @ axes) / variances[:, None])
    tried = SMOOTHNESS / np.maximum(totals, 1e-6 * penalties)[:, None]
    inflations = 1 + tried[:, :, None] * information[:, None]
    likelihood = (tried * (squares / inflations).sum(axis=2) - np.log(inflations).sum(axis=2)) / 2
    weights = np.exp(likelihood - likelihood.max(axis=1, keepdims=True))
    chosen = np.exp(-np.vecdot(weights, np.log(tried)) / weights.sum(axis=1))
    return np.where(totals > 1e-6 * penalties, chosen, penalties)  # The other terms may leave nothing of one.


Start: TypeAlias = Mapping[tuple[int, ...], tuple[Array, Array]]
"""The coefficients and penalties of an earlier fit, by the owners of each term."""


class Fit:
    """A family's fit to a constant and some terms. `parts` slices each term's coefficients."""

    def __init__(
        self,
        family: Family,
        terms: Sequence[Term],
        dependence: Dependence,
        start: Start | None = None,
        ridge: float | None = None,
    ) -> None:
        self.family, self._dependence = family, dependence
        self.functions = np.vstack([np.ones(len(family.y)), *(term.functions for term in terms)])
        ends = np.cumsum([1, *(len(term.functions) for term in terms)]).tolist()
        self.parts = [slice(*pair) for pair in pairwise(ends)]
        self.terms = [
            one._replace(functions=self.functions[part]) for one, part in zip(terms, self.parts, strict=True)
        ]
        self.owned = {(): slice(0, 1)} | {
            t.owners: p for t, p in zip(terms, self.parts, strict=True) if t.owners
        }
        cuts = [(p.start + t.fixed, p.stop - t.ends, p.stop) for p, t in zip(self.parts, terms, strict=True)]
        self._smooth = [slice(start, stop) for own in cuts for start, stop in pairwise(own) if stop > start]
        self._ridge = family.ridge if ridge is None else ridge
        self.coefficients, self.penalties = np.zeros((2, ends[-1]))
        self.coefficients[:1] = family.link(np.average(family.y[None], 1, family.weights))
        for owners, part in self.owned.items():
            if start and owners in start:  # A term may have gained a first function.
                known = slice(part.stop - len(start[owners][0]), part.stop)
                self.coefficients[known], self.penalties[known] = start[owners]
        self.dispersion, self._blocks = 1.0, list[Block]()
        self._maximise()
        if dependence.transforms:
            self._whiten()

    @property
    def start(self) -> Start:
        return {
            owners: (self.coefficients[part], self.penalties[part]) for owners, part in self.owned.items()
        }

    @property
    def predictor(self) -> Array:
        return self.coefficients @ self.functions

    def _step(self, information: Array, slope: Array) -> tuple[Array, float]:
        """Return Newton's step, and the deviance that it promises to gain."""
        for part in self._smooth:
            if not self.penalties[part.start]:  # About five degrees of freedom to begin with.
                self.penalties[part] = information[part, part].trace() / 1000
        self._prior = np.maximum(self.penalties, self._ridge * (self.penalties == 0))
        self._prior[0] = 0
        self._prior = np.maximum(self._prior, LEAST_PENALTY * max(information.diagonal().max(), 1))
        root = lapack.dtrtri(np.linalg.cholesky(information + np.diag(self._prior)).T)[0]
        self.inverse = root @ root.T
        self.used = 1 - self.inverse.diagonal() * self._prior
        """Each coefficient's effective degrees of freedom."""
        slope = slope - self._prior * self.coefficients
        step = self.inverse @ slope
        return step, float(step @ slope)

    def _tune(self, coefficients: Array) -> bool:
        """Choose each term's penalty given the others', and say whether any has moved."""
        tuned = self.penalties.copy()
        for size in {part.stop - part.start for part in self._smooth}:
            at = np.array(
                [range(one.start, one.stop) for one in self._smooth if one.stop - one.start == size]
            )
            penalties = smoothed(
                coefficients[at], self.inverse[at[:, :, None], at[:, None]], self._prior[at[:, 0]]
            )
            tuned[at] = np.maximum(penalties, self._ridge / 100)[:, None]
        has_moved = bool(np.any((tuned > 2 * self.penalties) | (tuned < self.penalties / 2)))
        self.penalties = tuned if has_moved else self.penalties
        return has_moved

    def _pearson(self, predictor: Array) -> tuple[Array, Array]:
        """Return Pearson's residuals, and the roots of the working weights."""
        residuals, weights = self.family.working(predictor)
        roots = np.sqrt(weights)
        return residuals / np.maximum(roots, 1e-150), roots

    def _maximise(self) -> None:
        family, predictor, is_linear = self.family, self.predictor, type(self.family) is Gaussian
        rows, used = np.count_nonzero(family.weights), 1.0

        def objective(coefficients: Array, predictor: Array) -> float:
            return family.log_likelihood(predictor) / self.dispersion - self._prior @ coefficients**2 / 2

        for number in range(STEPS):
            if not number or not is_linear:
                information = family.information(self.functions, predictor)
            before = self.dispersion
            if family.has_dispersion:
                residuals = self._pearson(predictor)[0]
                self.dispersion = max(residuals @ residuals / max(rows - used, 1), 1e-14)
            slope = self.functions @ family.working(predictor)[0]
            step, gain = self._step(information / self.dispersion, slope / self.dispersion)
            is_open = 0 < number <= TUNED_STEPS and self._tune(self.coefficients + step)
            change, used = step @ self.functions, self.used.sum()
            if not is_linear and gain > 1:  # A far step can overshoot.
                present = objective(self.coefficients, predictor)
                while objective(self.coefficients + step, predictor + change) < present and gain > SETTLED:
                    step, change, gain = step / 2, change / 2, gain / 2
            self.coefficients, predictor = self.coefficients + step, predictor + change
            is_steady = (
                abs(self.dispersion / before - 1) < 0.02
                if is_linear
                else gain < (SETTLED if self._ridge else SETTLED**2)
            )
            if number and is_steady and not is_open:
                break

    def _whiten(self) -> None:
        """Stack the transforms, each over its own residual variance, as a model with random effects does."""
        transforms, weights, by_cluster, _ = self._dependence
        used, applied = np.zeros(len(transforms)), 1 if weights is None else np.sqrt(weights)
        for number in range(WHITENED_STEPS):
            residuals, roots = self._pearson(self.predictor)
            overall = max(residuals @ residuals / np.count_nonzero(roots), 1e-14)
            # A transform may remove the constant, which one more row puts back.
            sums = _by_cluster(by_cluster, roots * residuals)
            error = max(sums @ sums, overall * roots @ roots) ** 0.5
            level = self.functions @ roots**2 / error
            self._blocks = [Block(level[:, None], sums.sum(keepdims=True) / error, None)]
            for transform, spent in zip(transforms, used, strict=True):
                if transform.places is not None:
                    transform = transform.prewhitened(transform(residuals[None] / applied))
                mapped = transform(residuals[None] / applied)[0]
                variance = (mapped @ mapped + overall) / (max(transform.residual_df - spent, 0) + 1)
                scale = (variance if self.family.has_dispersion else variance / overall) ** -0.5
                functions = transform(self.functions * (roots * scale / applied))
                self._blocks.append(Block(functions, mapped * scale, transform.by_cluster))
            grams = [block.functions @ block.functions.T for block in self._blocks]
            slopes = [block.functions @ block.residuals for block in self._blocks]
            step = self._step(np.sum(grams, axis=0), np.sum(slopes, axis=0))[0]
            used = np.array([np.vdot(self.inverse, one) for one in grams[1:]])
            if number < WHITENED_STEPS - 1:
                self._tune(self.coefficients + step)
            if type(self.family) is not Gaussian:  # There is no likelihood to say that a step overshoots.
                step /= max(1, np.abs(step @ self.functions).max() / 3)
            self.coefficients = self.coefficients + step
        self._blocks = [
            block._replace(residuals=block.residuals - step @ block.functions) for block in self._blocks
        ]

    @property
    def is_robust(self) -> bool:
        """Whether the covariance is a sandwich. A class or an event of independent rows needs none."""
        related = self._dependence
        is_plain = related.by_cluster is None and not related.is_weighted and not related.transforms
        return self.family.has_dispersion or not is_plain

    @cached_property
    def _influences(self) -> list[tuple[Block, Array]]:
        """Each block, with its rows' influence on the coefficients in place of functions, and leverages."""
        predictor, by_cluster = self.predictor, self._dependence.by_cluster
        if isinstance(self.family, Cox):
            scores = self.inverse @ self.family.scores(self.functions, predictor)
            return [(Block(scores, np.ones(len(predictor)), by_cluster), np.zeros(len(predictor)))]
        found, (residuals, roots) = [], np.divide(self._pearson(predictor), self.dispersion**0.5)
        for block in self._blocks or [Block(self.functions, residuals, by_cluster)]:
            influence, scales = self.inverse @ block.functions, 1 if self._blocks else roots
            influence *= scales
            leverages = np.einsum("ki,ki->i", influence, block.functions) * scales
            found.append((block._replace(functions=influence), leverages.clip(0, 1)))
        return found

    @cached_property
    def covariance(self) -> Array:
        """The coefficients' covariance. It holds the penalty's part, which allows for smoothing's bias.

        A fit leaves the part h of a row's variance out of its residual, where h is its leverage, so that part
        is put back at the pooled variance. Dividing by 1 - h would fail for a level of one row.
        """
        if not self.is_robust:
            return self.inverse
        total = self.inverse * self._prior @ self.inverse.T
        for (influence, residuals, by_cluster), leverages in self._influences:
            if by_cluster is not None:
                sums = _by_cluster(by_cluster, influence * residuals)
                total += sums @ sums.T * (sums.shape[1] / max(sums.shape[1] - 1, 1))
            total += gram(influence, leverages + (residuals**2 if by_cluster is None else 0))
        return total

    def df(self, part: slice, combinations: Array) -> Array:
        """Return Satterthwaite's degrees of freedom for each combination of some coefficients."""
        if not self.is_robust:
            return np.full(len(combinations), np.inf)
        squares = (
            (one.by_cluster, np.square(combinations @ one.functions[part])) for one, _ in self._influences
        )
        carried = np.hstack([_by_cluster(*one) for one in squares])
        size = carried.sum(axis=1) ** 2 / np.maximum(np.vecdot(carried, carried), 1e-300)
        return np.clip(size - 1, 1, max(np.count_nonzero(self.family.weights) - self.used.sum(), 1))

    def wald(self, part: slice) -> float:
        """Return the p-value that some coefficients are all 0, on their effective degrees of freedom."""
        coefficients, used = self.coefficients[part], max(1, self.used[part].sum())
        statistic = coefficients @ np.linalg.pinv(self.covariance[part, part], hermitian=True) @ coefficients
        return float(fdtrc(used, min(self.df(part, coefficients[None])[0], 1e9), statistic / used))
