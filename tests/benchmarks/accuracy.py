"""Held-out accuracy of each method's features, beside other selectors on the same folds.

Selection sees the training rows alone. Times are CPU seconds on one thread.
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from harness import hardware, print_table, pyhsiclasso
from scipy.io import loadmat
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import hsic_widgets as hw

DESIGN_SETS = ("colon", "warpAR10P", "arcene", "madelon")
"""The sets on which the design of "conditional" was chosen."""
OTHER_SETS = ("TOX-171", "Prostate-GE", "ORL", "PCMAC")
SETS = DESIGN_SETS + OTHER_SETS
SIZE = 20


def ours(X, y, sparsity=SIZE, **options):
    return hw.select(X, y, sparsity, task="classification", n_jobs=1, progress=False, **options).support


def largest(values, count=SIZE):
    return np.argsort(-np.nan_to_num(values), kind="stable")[:count]


def f_test(X, y, count=SIZE):
    return largest(f_values(X, y), count)


def f_values(X, y):
    values, varies = np.zeros(X.shape[1]), np.ptp(X, axis=0) > 0
    values[varies] = f_classif(X[:, varies], y)[0]
    return values


def mrmr(X, y):
    """The default rule of mrmr-selection, F over mean absolute correlation; the package is far slower."""
    relevance, scores = f_values(X, y), StandardScaler().fit_transform(X)
    chosen, redundancy = [int(relevance.argmax())], np.zeros(X.shape[1])
    while len(chosen) < SIZE:
        redundancy += np.abs(scores[:, chosen[-1]] @ scores / len(X)).clip(0.001)
        quotient = relevance / redundancy
        quotient[chosen] = -np.inf
        chosen.append(int(quotient.argmax()))
    return chosen


def mrmr_package(X, y):
    from mrmr import mrmr_classif

    return mrmr_classif(pd.DataFrame(X), pd.Series(y), SIZE, n_jobs=1, show_progress=False)


def hsic_lasso(X, y):
    """Exact where its Gram matrices fit in memory, and otherwise with its default blocks."""
    return pyhsiclasso(X, y, SIZE, blocks=0 if len(X) <= 400 else 20, classes=True)


def forest(X, y):
    return largest(RandomForestClassifier(200, random_state=0).fit(X, y).feature_importances_)


def lightgbm(X, y):
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(importance_type="gain", n_jobs=1, random_state=0, verbose=-1)
    return largest(model.fit(X, y).feature_importances_)


METHODS = {
    "conditional": partial(ours, method="conditional"),
    "conditional-cv": partial(ours, sparsity="cv", method="conditional"),
    "scope": ours,
    "auto": partial(ours, sparsity="auto"),
    "pyHSICLasso": hsic_lasso,
    "mRMR": mrmr,
    "forest": forest,
    "LightGBM": lightgbm,
    "F-test": f_test,
    "all": lambda X, y: np.arange(X.shape[1]),
}
EXTRA_METHODS = {
    "lasso": partial(ours, method="lasso", scale="standard", gamma=0.5, debias=False),
    "mrmr-selection": mrmr_package,
}


def wide_set(folder, name):
    data = loadmat(folder / f"{name}.mat")
    return data["X"].astype(float), data["Y"].ravel()


def accuracy(X, y, choose):
    """Return the means of accuracy, seconds and size over five folds, drawn twice for a small set."""
    results = []
    for seed in range(2 if len(X) <= 210 else 1):
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
            start = time.process_time()
            columns = choose(X[train], y[train])
            spent = time.process_time() - start
            chosen = X[:, columns] if len(columns) else np.zeros((len(X), 1))
            model = make_pipeline(StandardScaler(), SVC(C=10)).fit(chosen[train], y[train])
            results.append((model.score(chosen[test], y[test]), spent, len(columns)))
    return np.mean(results, axis=0).tolist()


def wide_sets(folder, sets, methods, record):
    ours(*hw.datasets.xor(100, 100)[:2])  # So that no set is charged for imports.
    known = json.loads(record.read_text()) if record and record.exists() else {}
    for method in methods:
        for name in sets:
            if name not in known.setdefault(method, {}):
                known[method][name] = accuracy(*wide_set(folder, name), (METHODS | EXTRA_METHODS)[method])
                if record:
                    record.write_text(json.dumps(known))

    def row(title, names, place=0, layout=".3f"):
        means = (np.mean([known[method][name][place] for name in names]) for method in methods)
        return title, *(format(mean, layout) for mean in means)

    rows = [row(name, [name]) for name in sets]
    if set(sets) == set(SETS):
        rows += [row("mean of the first four", DESIGN_SETS), row("mean of the last four", OTHER_SETS)]
    rows += [row("mean", sets), row("features", sets, 2, ",.0f"), row("CPU s a fit", sets, 1, ".2f")]
    print_table(["Set", *methods], rows)


def ames(folder):
    """The log RMSE of boosting on ten columns of the Ames house sales."""
    from lightgbm import LGBMRegressor

    X = pd.read_csv(folder / "ames.csv").drop(columns=["Order", "PID"])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    y = np.log(X.pop("SalePrice"))

    def boosting(X, y):
        model = LGBMRegressor(importance_type="gain", n_jobs=1, random_state=0, verbose=-1).fit(X, y)
        return X.columns[largest(model.feature_importances_, 10)]

    def errors(choose):
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            chosen = X[choose(X.iloc[train], y.iloc[train])]
            model = HistGradientBoostingRegressor(random_state=0).fit(chosen.iloc[train], y.iloc[train])
            yield np.mean((model.predict(chosen.iloc[test]) - y.iloc[test]) ** 2) ** 0.5

    choosers = {
        "conditional": lambda X, y: hw.select(X, y, 10, method="conditional", progress=False).features,
        "scope": lambda X, y: hw.select(X, y, 10, progress=False).features,
        "LightGBM's top ten": boosting,
        "all": lambda X, y: X.columns,
    }
    print_table(
        ["Ames", *choosers], [["log RMSE", *(f"{np.mean([*errors(c)]):.4f}" for c in choosers.values())]]
    )


def noise(draws=10):
    """The AUC that `evaluate` reports where there is nothing to predict, and where there is."""

    def plain(rng, effect):
        X, y = rng.normal(size=(200, 3000)), np.arange(200) % 2
        X[:, 0] += effect * y
        return X, y, {}

    def grouped(rng, effect, told=True):
        groups = np.arange(300) // 5
        X, y = rng.normal(size=(60, 100))[groups] + 0.3 * rng.normal(size=(300, 100)), groups % 2
        X[:, 0] += effect * y
        return X, y, {"groups": groups if told else None}

    def row(name, draw, effect):
        scores = []
        for seed in range(draws):
            X, y, design = draw(np.random.default_rng(seed), effect)
            result = hw.Analysis(X, y, n_jobs=1, progress=False, **design).evaluate(5)
            scores.append((result.scores[5], result.scores.max(), result.all_features))
        errors = np.std(scores, axis=0, ddof=1) / draws**0.5
        return name, *(
            f"{mean:.2f} ± {error:.2f}" for mean, error in zip(np.mean(scores, 0), errors, strict=True)
        )

    cases = [
        ("noise, 200 x 3,000", plain, 0),
        ("the same with one shift of 2 SD", plain, 2),
        ("noise in 60 groups, with `groups`", grouped, 0),
        ("the same without `groups`", partial(grouped, told=False), 0),
    ]
    print_table(["Held-out AUC", "5 features", "Best of 1 to 5", "All"], (row(*case) for case in cases))


def cost():
    """The time of `evaluate(20)` on the 500 x 1,000 additive model, in cold solves."""
    X, y, _ = hw.datasets.additive()

    def cpu(call, size):
        start = time.process_time()
        call(hw.Analysis(X, y, n_jobs=1, progress=False), size)
        return time.process_time() - start

    calls = [(hw.Analysis.evaluate, 20), (hw.Analysis.select, 20), (hw.Analysis.select, 4)]
    whole, *solves = (min(cpu(*call) for _ in range(3)) for call in calls)
    cells = [f"{whole:.2f}", *(f"{whole / one:.1f}" for one in solves)]
    print_table(["`evaluate(20)`, CPU s", "In cold `select(20)`", "In cold `select(4)`"], [cells])


def main():
    parts = ["wide", "ames", "noise", "cost"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds ames.csv and, as .mat files, {', '.join(SETS)}")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--methods", nargs="+", choices=[*METHODS, *EXTRA_METHODS], default=list(METHODS))
    parser.add_argument("--record", type=Path, help="a JSON file of results: those in it are not run again")
    arguments = parser.parse_args()
    print(hardware())
    with threadpool_limits(1), joblib.parallel_config(backend="sequential"):
        if "wide" in arguments.only:
            wide_sets(arguments.folder, arguments.sets, arguments.methods, arguments.record)
        if "ames" in arguments.only:
            ames(arguments.folder)
        if "noise" in arguments.only:
            noise()
        if "cost" in arguments.only:
            cost()


if __name__ == "__main__":
    main()
