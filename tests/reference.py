"""HSIC-SCOPE straight from its formulas, with whole Gram matrices. Slow and obvious on purpose."""

from itertools import combinations

import numpy as np
from scipy.optimize import nnls
from scipy.stats import norm, rankdata


def scaled(x, scale):
    x = np.array(x, dtype=float)
    seen = np.isfinite(x)
    if scale == "rank":
        x[seen] = norm.ppf((rankdata(x[seen]) - 0.5) / seen.sum())
    elif scale == "standard":
        x[seen] = (x[seen] - x[seen].mean()) / x[seen].std()
    return x


def gram(x, kernel, gamma, scale):
    if kernel in ("delta", "classes"):
        same = (x[:, None] == x) | (np.isnan(x)[:, None] & np.isnan(x))
        return same / (same.sum(axis=1) if kernel == "classes" else 1.0)
    x = scaled(x, scale)
    if kernel == "linear":
        return np.outer(x, x)
    distance = np.abs(x[:, None] - x)
    values = np.exp(-gamma * distance ** {"gaussian": 2, "laplace": 1}[kernel])
    return np.where(np.isnan(distance), np.isnan(x)[:, None] & np.isnan(x), values)


class Dense:
    """`c` and `q` are on unit-norm Gram matrices. `batch` is a categorical covariate."""

    def __init__(
        self, X, y, scale="rank", gamma_x=0.7, gamma_y=0.7, kernel_x="gaussian", kernel_y="gaussian",
        debias=True, categorical=(), batch=None,
    ):  # fmt: skip
        n = len(y)
        design = np.ones((n, 1)) if batch is None else (batch[:, None] == np.unique(batch)).astype(float)
        project = np.eye(n) - design @ np.linalg.pinv(design)
        kernels = ["delta" if k in categorical else kernel_x for k in range(X.shape[1])]
        grams = [gram(x, kernel, gamma_x, scale) for x, kernel in zip(X.T, kernels, strict=True)]
        grams.append(gram(np.asarray(y, float), kernel_y.replace("delta", "classes"), gamma_y, scale))
        grams = np.array([project @ one @ project for one in grams])
        self.norms = np.linalg.norm(grams, axis=(1, 2))
        grams /= self.norms[:, None, None]
        products = np.tensordot(grams, grams, axes=([1, 2], [1, 2]))
        traces = np.trace(grams, axis1=1, axis2=2)
        self.q = products[:-1, :-1]
        self.c = products[-1, :-1] - debias * traces[:-1] * traces[-1] / (n - design.shape[1])

    def coef(self, support):
        coef = np.zeros(len(self.c))
        coef[support] = fit(self.q, self.c, support)[0]
        return coef * self.norms[-1] / self.norms[:-1]


def fit(q, c, support, signed=False):
    """Return the weights on `support`, and the gain."""
    support = list(support)
    if not support:
        return np.empty(0), 0.0
    q, c = q[np.ix_(support, support)], c[support]
    root = np.linalg.cholesky(q)
    weights = np.linalg.solve(q, c) if signed else nnls(root.T, np.linalg.solve(root, c))[0]
    return weights, 2 * weights @ c - weights @ q @ weights


def best_gain(q, c, size, keep=(), signed=False):
    others = [k for k in range(len(c)) if k not in keep]
    return max(fit(q, c, [*keep, *rest], signed)[1] for rest in combinations(others, size - len(keep)))


def awkward(seed, n=90, p=10):
    """Draw correlated columns with ties, heavy tails and an outlier, and a target that follows three."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.uniform(0, 1.5) * rng.normal(size=(n, 1))
    y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 / 2 + X[:, 2] + rng.standard_t(3, n) / 2
    X[:, 1] = np.round(X[:, 1])
    X[:, 3] = rng.standard_cauchy(n)
    X[:, 4] = np.exp(2 * X[:, 4])
    X[:, 5] = X[:, 5] > 0.8
    X[0, 2] = -9999
    return X, y
