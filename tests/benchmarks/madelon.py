"""Held-out accuracy on Madelon, whose features act through interactions, and the joint methods' cost."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from accuracy import f_test
from harness import extra_bytes, hardware, in_fresh_process, print_table, seconds
from scipy.io import loadmat
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hsic_widgets as hw

JOINT = ("max_hsic", "max_hsic_weights", "conditional")
SHAPES = ((500, 1000), (100_000, 100), (200, 100_000))


def columns(X, y, method):
    if method == "F-test":
        return f_test(X, y, 10)
    return hw.select(X, y, 10, method=method, progress=False).support


def accuracy(X, y, method, repeats):
    """Select at most 10 features inside each of five folds, and score 5-NN on the standardised columns."""
    results, chosen = [], []

    def choose(rows):
        chosen[:] = columns(X[rows], y[rows], method)

    for seed in range(repeats):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            spent = seconds(partial(choose, train))
            model = make_pipeline(StandardScaler(), KNeighborsClassifier(5)).fit(
                X[train][:, chosen], y[train]
            )
            results.append((len(chosen), model.score(X[test][:, chosen], y[test]), spent))
    size, score, spent = np.mean(results, axis=0)
    return method, f"{size:.1f}", f"{score:.3f}", f"{spent:.2f}"


def cost(method, n, p):
    """Time a first solve, with any import and compilation, and then a step in sparsity."""
    X, y, truth = hw.datasets.additive(n, p)
    analysis, times = hw.Analysis(X, y, progress=False), []
    memory = extra_bytes(lambda: times.append(seconds(lambda: analysis.select(4, method=method))))
    step = seconds(lambda: analysis.select(3, method=method))
    found = len(set(analysis.select(4, method=method).support) & set(truth))
    return f"{n:,} x {p:,}", f'`"{method}"`', f"{times[0]:.2f}", f"{step:.3f}", f"{memory / 1e6:.0f}", found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds madelon.mat, from the scikit-feature repository")
    parser.add_argument("--repeats", type=int, default=3, help="how many times to draw the five folds")
    parser.add_argument("--only", choices=["accuracy", "cost"])
    methods = ("F-test", "scope", *JOINT)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods, help="for accuracy")
    arguments = parser.parse_args()
    print(hardware())
    if arguments.only != "cost":
        data = loadmat(arguments.folder / "madelon.mat")
        X, y = data["X"].astype(float), data["Y"].ravel()
        rows = (accuracy(X, y, method, arguments.repeats) for method in arguments.methods)
        print_table(["Method", "Features", "5-NN accuracy", "Seconds a fold"], rows)
        print()
    if arguments.only != "accuracy":
        rows = (in_fresh_process(cost, method, *shape) for shape in SHAPES for method in JOINT)
        print_table(["Table", "Method", "First solve, s", "Sparsity step, s", "Extra MB", "True of 4"], rows)


if __name__ == "__main__":
    main()
