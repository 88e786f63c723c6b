"""How often the audit, the chance test and "auto" are right, over seeded draws of 1,000 columns."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from harness import print_table

import hsic_widgets as hw
from hsic_widgets.datasets import additive, non_additive, xor


def model(seed, **options):
    """Alternate between the two reference models."""
    return (additive, non_additive)[seed % 2](random_state=seed, **options)


def heavy_tailed(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(2, (500, 1000))
    return X, np.sin(X[:, 0]) + np.abs(X[:, 1]) ** 0.5 + X[:, 2] + rng.standard_t(2, 500), [0, 1, 2]


def classes(seed, shares=(0.5, 0.8)):
    X, y, truth = model(seed)
    return X, np.digitize(y, np.quantile(y, shares)), truth


def mixed(seed):
    """Numbers, categories with rare levels, flags, counts that are mostly zero, and gaps."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 1000))
    X[:, 1::5] = np.minimum(rng.geometric(0.3, (500, 200)), 12)
    X[:, 2::5] = rng.random((500, 200)) < rng.uniform(0.02, 0.5, 200)
    X[:, 3::5] = rng.poisson(0.1, (500, 200))
    X[:, 2] = rng.random(500) < 0.4
    y = np.sin(2 * X[:, 0]) + X[:, 1] % 3 + X[:, 2] * X[:, 4] + rng.normal(size=500)
    X[:, 4::5][rng.random((500, 200)) < 0.15] = np.nan
    return pd.DataFrame(X).astype(dict.fromkeys(range(1, 1000, 5), "category")), y, [0, 1, 2, 4]


def batches(seed):
    """Five batches shift and stretch every column and the target."""
    X, y, truth = additive(random_state=seed)
    rng = np.random.default_rng(seed)
    batch = rng.integers(5, size=500)
    noise = np.setdiff1d(np.arange(1000), truth)
    X[:, noise] = X[:, noise] * (0.5 + batch[:, None] / 3) + rng.normal(size=(5, len(noise)))[batch]
    return np.column_stack([X, batch]), y * (0.5 + batch / 3) + 2 * batch, truth


def false_alarm(draw, seed, **options):
    X, y, truth = draw(seed)
    return bool(hw.Analysis(X, y, **options).audit(truth).findings)


def flagged_first(draw, seed):
    X, y, truth = draw(random_state=seed)
    left_out = truth.pop(seed % len(truth))
    return hw.Analysis(X, y).audit(truth).missed[:1] == [left_out]


def pair_found(seed):
    X, y, truth = xor(random_state=seed)
    return tuple(truth) in hw.Analysis(X, y).audit([]).pairs


def exact(draw, correlation, seed):
    X, y, truth = draw(correlation=correlation, random_state=seed)
    return hw.select(X, y).support.tolist() == truth


def short(true, seed):
    X, y, truth = additive(150, random_state=seed)
    return sum((label in truth) == true for label in hw.select(X, y).features)


def on_noise(draw, sparsity, seed):
    X, y, _ = draw(seed)
    picks = hw.select(X, np.random.default_rng(seed).permutation(y), sparsity).picks
    return any(pick.confirmed for pick in picks)


def batch_echo(seed):
    X, y, truth = batches(seed)
    return hw.select(X, y, 1, covariates=1000, exclude=truth).picks[0].confirmed


STUDIES = {
    "false alarm: independent": partial(false_alarm, model),
    "false alarm: AR(1) 0.8": partial(false_alarm, partial(model, correlation=0.8)),
    "false alarm: heavy-tailed": partial(false_alarm, heavy_tailed),
    "false alarm: three classes": partial(false_alarm, classes),
    "false alarm: a class of 5%": partial(false_alarm, partial(classes, shares=[0.95])),
    "false alarm: mixed columns": partial(false_alarm, mixed),
    "false alarm: a batch covariate": partial(false_alarm, batches, covariates=1000),
    "false alarm: n = 2,000": partial(false_alarm, partial(model, n=2000)),
    "left out, flagged first: additive": partial(flagged_first, additive),
    "left out, flagged first: non-additive": partial(flagged_first, non_additive),
    "XOR pair found": pair_found,
    "auto exact: additive": partial(exact, additive, 0),
    "auto exact: additive, AR(1) 0.8": partial(exact, additive, 0.8),
    "auto exact: non-additive": partial(exact, non_additive, 0),
    "auto exact: non-additive, AR(1) 0.8": partial(exact, non_additive, 0.8),
    "auto at n = 150: true features": partial(short, True),
    "auto at n = 150: false features": partial(short, False),
    "auto selects on pure noise": partial(on_noise, model, "auto"),
    "noise confirmed: n = 500": partial(on_noise, model, 1),
    "noise confirmed: n = 60": partial(on_noise, partial(model, n=60), 1),
    "noise confirmed: mixed columns": partial(on_noise, mixed, 1),
    "noise confirmed: a class of 5%": partial(on_noise, partial(classes, shares=[0.95]), 1),
    "noise confirmed: a batch covariate": batch_echo,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--only", default="", help="run the studies whose name holds this text")
    arguments = parser.parse_args()
    studies = ((name, study) for name, study in STUDIES.items() if arguments.only in name)
    rows = (
        (name, f"{np.mean([study(seed) for seed in range(arguments.draws)]):.3f}") for name, study in studies
    )
    print_table(["Study", f"Mean of {arguments.draws} draws"], rows)


if __name__ == "__main__":
    main()
