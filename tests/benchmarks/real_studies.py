"""Studies of the evidence on real tables, whose target is shuffled or planted, or which get columns of
noise."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.io import loadmat
from scipy.stats import rankdata
from simulated_studies import confirmed, outcomes

import hsic_widgets as hw

WIDE = ("colon", "TOX-171", "warpAR10P", "Prostate-GE", "arcene", "ORL", "PCMAC", "madelon")
PLANTED = ("ames", "mice", "pbmc68k", "madelon", "TOX-171", "arcene", "ORL")
TARGETS = {
    "ames": "SalePrice",
    "caravan": "Purchase",
    "mice": "class",
    "pbcseq": "bili",
    "bikeshare": "bikers",
}


@cache
def load(folder, name):
    """Return the features, the target and the options of a table."""
    if name in WIDE:
        data = loadmat(folder / f"{name}.mat")
        return pd.DataFrame(data["X"].astype(float)), data["Y"].ravel(), {"task": "classification"}
    if name == "pbmc68k":
        import anndata

        cells = anndata.read_h5ad(folder / "pbmc68k_reduced.h5ad")
        return (
            pd.DataFrame(cells.raw.X.toarray(), columns=cells.raw.var_names),
            cells.obs.bulk_labels.to_numpy(),
            {},
        )
    table = pd.read_csv(folder / f"{name}.csv")
    if name == "flchain":
        outcome = table[["event", "time"]].astype({"event": bool}).to_records(index=False)
        return table.drop(columns=["event", "time", "chapter"]), np.asarray(outcome), {}
    return table.drop(columns=TARGETS[name]), table[TARGETS[name]].to_numpy(), {}


@cache
def analysis_of(folder, name):
    X, y, options = load(folder, name)
    return hw.Analysis(X, y, progress=False, **options)


def shuffled(folder, name, rng):
    _, y, options = load(folder, name)
    y = rng.permutation(y)
    analysis = analysis_of(folder, name).with_target(pd.Categorical(y) if options else y)
    selection = analysis.select()
    p_values = analysis.ranking(selection).to_frame().p_value.dropna()
    rates = {f"p at {level}": np.mean(p_values <= level) / level for level in (0.01, 0.001)}
    return {"anything confirmed": bool(confirmed(selection)), **rates}


@cache
def measurements(folder, name):
    """Return a table's distinct, complete columns of numbers, and the labels of those with many values."""
    X = load(folder, name)[0].select_dtypes("number").dropna(axis=1)
    X = X.drop(columns=["Order", "PID"], errors="ignore")  # Ames' row number and ID are no measurements.
    X = X.loc[:, ~X.rank().T.duplicated()]
    return X, X.columns[X.nunique() > 8]


def planted(folder, name, rng):
    """Eight real columns with many values carry 60% of a new target's variance, in four shapes."""
    X, varied = measurements(folder, name)
    truth = rng.choice(varied, 8, replace=False)
    ranks = rankdata(X[truth], axis=0).T / len(X) - 0.5
    shapes = [lambda u: u, lambda u: np.tanh(6 * u), np.abs, lambda u: np.sin(7 * u)]
    effects = [rng.choice([-1, 1]) * shapes[k % 4](u) for k, u in enumerate(ranks)]
    signal = sum(effect / effect.std() for effect in effects)
    y = 0.6**0.5 * signal / signal.std() + 0.4**0.5 * rng.normal(size=len(X))
    selection = hw.select(X, y, fdr=0.1)
    singled_out = [pick.label for pick in selection.picks if pick.confirmed and not pick.rivals]
    return outcomes(selection.features, truth) | {
        f"confirmed, no rivals: {name}": value for name, value in outcomes(singled_out, truth).items()
    }


def faces(folder, rng):
    X, y, options = load(folder, "ORL")
    rows = rng.choice(400, 320, replace=False)
    return {"at least 10": len(hw.select(X.iloc[rows], y[rows], **options).features) >= 10}


def patients(folder, rng):
    X, y, _ = load(folder, "pbcseq")
    noise = pd.DataFrame(rng.normal(size=(X.id.max() + 1, 50))[X.id]).add_prefix("noise")
    found = confirmed(hw.select(X.join(noise), y, groups="id"))
    known = {"ast", "albumin", "chol", "protime"}
    return {
        "noise confirmed": bool(found & {*noise}),
        "of ast, albumin, chol and protime": len(found & known),
    }


def mice(folder, rng):
    X = load(folder, "mice")[0]
    mouse = pd.factorize(X.MouseID.str.partition("_")[0])[0]
    label = (rng.random(mouse.max() + 1) < 0.5)[mouse]
    proteins = X.select_dtypes("number")
    real = confirmed(hw.select(proteins, X.Genotype, groups=mouse))
    return {
        "noise confirmed": bool(confirmed(hw.select(proteins, label, groups=mouse))),
        "genotype found": bool(real),
    }


def bikes(folder, rng):
    X, y, _ = load(folder, "bikeshare")
    days = (
        X.assign(bikers=y)
        .groupby("day")
        .agg({"bikers": "sum"} | dict.fromkeys(["temp", "hum", "windspeed", "workingday"], "mean"))
    )
    walks = pd.DataFrame(rng.normal(size=(len(days), 20)).cumsum(axis=0), days.index).add_prefix("walk")
    found = confirmed(hw.select(days.join(walks), "bikers", order=True))
    return {"noise confirmed": bool(found & {*walks}), "temperature confirmed": "temp" in found}


def studies(folder):
    return {
        **{
            f"shuffled: {name}": partial(shuffled, folder, name)
            for name in (*TARGETS, "flchain", "pbmc68k", *WIDE)
        },
        **{f"planted: {name}": partial(planted, folder, name) for name in PLANTED},
        "case: forty faces": partial(faces, folder),
        "design: pbcseq with noise by patient": partial(patients, folder),
        "design: mice with a random label": partial(mice, folder),
        "design: daily bike hire with random walks": partial(bikes, folder),
    }
