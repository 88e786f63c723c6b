"""Held-out accuracy of 20 features on four wide sets from the scikit-feature repository."""

import argparse
from pathlib import Path

import numpy as np
from harness import hardware, print_table, pyhsiclasso
from scipy.io import loadmat
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import hsic_widgets as hw

SETS = ("colon", "TOX-171", "warpAR10P", "Prostate-GE")
AS_PYHSICLASSO = {"method": "lasso", "scale": "standard", "gamma": 0.5, "debias": False}
METHODS = {
    "defaults": lambda X, y: hw.select(X, y, 20, task="classification").support,
    '`"lasso"`': lambda X, y: hw.select(X, y, 20, task="classification", **AS_PYHSICLASSO).support,
    "pyHSICLasso, `B=0`": lambda X, y: pyhsiclasso(X, y, 20, blocks=0, classes=True),
}


def accuracy(X, y, choose):
    """Select on the training rows alone, in five folds, four times over."""
    scores = []
    for seed in range(4):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            chosen = X[:, choose(X[train], y[train])]
            model = make_pipeline(StandardScaler(), SVC(C=10)).fit(chosen[train], y[train])
            scores.append(model.score(chosen[test], y[test]))
    return np.mean(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(SETS)} as .mat files")
    parser.add_argument("--quick", action="store_true", help="skip pyHSICLasso")
    arguments = parser.parse_args()
    methods = dict(list(METHODS.items())[: 2 if arguments.quick else None])
    print(hardware())
    scores = []
    for name in SETS:
        data = loadmat(arguments.folder / f"{name}.mat")
        scores.append([accuracy(data["X"].astype(float), data["Y"].ravel(), one) for one in methods.values()])
    rows = zip([*SETS, "mean"], [*scores, np.mean(scores, axis=0)], strict=True)
    print_table(["Set", *methods], [(name, *(f"{score:.3f}" for score in row)) for name, row in rows])


if __name__ == "__main__":
    main()
