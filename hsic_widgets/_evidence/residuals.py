"""What is left of the target once some features and the covariates are given."""

from typing import NamedTuple

import numpy as np

from .._design.design import Design
from .._types import Array
from .functions import Member, orthonormal

LANDMARKS = 200
WAVES = 8
TARGET_CLASSES = 12
PAIRED_CLASSES = 3
PENALTIES = np.geomspace(1e-3, 1e3, 13)
LEAST_FREEDOM = 0.05


class Residuals(NamedTuple):
    """Rows of `basis` span what is given, and `freedom` is one less each table row's leverage.

    `weights` are the residuals and their products with the given columns. `leading` are tested on pairs.
    """

    basis: Array
    freedom: Array
    weights: Array
    leading: Array


def _nystrom(coordinates: Array, count: int) -> Array:
    """Return features of a Gaussian kernel. Landmarks follow from the values, not from the order of rows."""
    points = np.unique(coordinates.T, axis=0) if len(np.unique(coordinates[0])) < LANDMARKS else coordinates.T
    order = np.argsort(np.sin(1e3 * points + 1).sum(axis=1), kind="stable")
    landmarks = points[order[:LANDMARKS]]

    def kernel(others: Array) -> Array:
        squares = np.vecdot(landmarks, landmarks)[:, None] + np.square(others).sum(axis=0)
        return np.exp((landmarks @ others - squares / 2) / count)

    root = np.linalg.cholesky(kernel(landmarks.T) + 1e-6 * np.eye(len(landmarks)))
    return np.linalg.inv(root) @ kernel(coordinates)


def _left_out(members: list[Member], targets: Array, most: int) -> Array:
    """Return leave-one-out residuals of a ridge regression, at each target's best penalty."""
    if not members:
        return targets
    count, n = len(members), targets.shape[1]
    additive = [member.waves(most) for member in members]
    additive = [waves / np.arange(1, len(waves) + 1)[:, None] for waves in additive]
    additive += [member.states for member in members]
    coordinates = np.vstack([member.coordinates() for member in members])
    features = np.vstack([_nystrom(coordinates, count), np.vstack(additive) / count**0.5])
    features -= features.mean(axis=1, keepdims=True)
    if len(features) < n:
        variances, axes = np.linalg.eigh(features @ features.T)
        components = axes.T.astype(np.float32) @ features.astype(np.float32)
    else:
        variances, axes = np.linalg.eigh(features.T @ features)
        components = (axes * np.sqrt(np.maximum(variances, 0))).T
    inverses = (1 / (np.maximum(variances, 0) + PENALTIES[:, None])).astype(components.dtype)
    targets = targets.astype(components.dtype)
    fitted = (inverses[:, None] * (targets @ components.T)).reshape(-1, len(variances)) @ components
    free = np.maximum(1 - 1 / n - inverses @ np.square(components), 1e-6)
    trials = (targets - fitted.reshape(len(PENALTIES), -1, n)) / free[:, None]
    return trials[np.vecdot(trials, trials).argmin(axis=0), np.arange(len(targets))]


def residuals(table: Design, given: Array) -> Residuals:
    """Regress the target of an exactly coded table on the given columns and the covariates."""
    n, coded = table.n, table.ranked
    levels = max(2, min(256, n // 4))
    members = [Member.of(coded, column, levels) for column in given.tolist() if coded.varies[column]]
    if table.covariates:
        members += [Member.of(table.coded_covariates, j, n) for j in range(len(table.covariates))]
    targets, leads = [], []
    for column, as_classes in enumerate(table.target.classes):
        functions = Member.of(table.coded_target(table.target.classes), column, TARGET_CLASSES).leading(
            TARGET_CLASSES
        )
        targets.append(functions)
        leads.append(np.arange(len(functions)) < (PAIRED_CLASSES if as_classes else 1))
    waves = int(
        np.clip(12 * WAVES // max(1, len(members)), WAVES // 2, WAVES)
    )  # Bounds the cost of a large set.
    left = _left_out(members, np.vstack(targets), waves)

    waves = int(np.clip(n // (3 * max(1, len(members))) - 1, 2, waves))  # Leave most of a short table free.
    basis = orthonormal(np.vstack([np.ones(n), *(member.span(waves) for member in members)]))
    modulators = np.vstack([np.ones(n), *(member.leading(2) for member in members)])
    freedom = np.maximum(1 - np.square(basis).sum(axis=0), LEAST_FREEDOM)
    basis, freedom, modulators, left = (
        part.astype(np.float32) for part in (basis, freedom, modulators, left)
    )
    weights = (modulators[:, None] * left).reshape(-1, n)
    before = np.vecdot(weights, weights)
    weights -= weights @ basis.T @ basis
    alive = np.vecdot(weights, weights) > np.maximum(1e-8 * before, 1e-12 * n)
    leading = weights[: len(left)][np.concatenate(leads) & alive[: len(left)]]
    return Residuals(basis, freedom, weights[alive], leading)
