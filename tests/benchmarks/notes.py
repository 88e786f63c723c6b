"""How often the notes on leaks and on dependent rows are right, and what the checks behind them cost.

python -m tests.benchmarks.notes [--draws N] [--data FOLDER]
"""

import argparse
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.io import loadmat

import hsic_widgets as hw
from hsic_widgets._diagnostics import screening
from tests.table import note_cases as cases

TARGETS = {
    "ames": {"target": "SalePrice"},
    "caravan": {"target": "Purchase"},
    "mice": {"target": "class"},
    "pbcseq": {"target": "bili"},
    "flchain": {"target": "time", "event": "event"},
    "bikeshare": {"target": "bikers"},
}


def rates(draws):
    def row(name, wanted, noted):
        share = np.mean([noted(np.random.default_rng(seed)) for seed in range(draws)])
        print(f"| {name} | {wanted} | {share:.0%} |", flush=True)

    print("| Table | Right answer | Draws with the note |\n|---|---|---|")
    for name, (columns, draw) in cases.LEAKS.items():
        row(name, "leak", lambda rng, draw=draw, columns=columns: cases.leaks(*draw(rng)) == set(columns))
    for name, draw in cases.NO_LEAKS.items():
        row(name, "no leak", lambda rng, draw=draw: bool(cases.leaks(*draw(rng))))
    for name, (option, _, draw) in cases.DEPENDENT.items():
        row(name, option, lambda rng, draw=draw, option=option: option in cases.suggested(draw(rng)))
    for name, draw in cases.INDEPENDENT.items():
        row(name, "independent", lambda rng, draw=draw: bool(cases.suggested(draw(rng))))


def real(folder):
    print("\n| Table | Leaks | Suggested |\n|---|---|---|")
    tables = {name: (pd.read_csv(folder / f"{name}.csv"), options) for name, options in TARGETS.items()}
    for path in sorted(folder.glob("*.mat")):
        arrays = loadmat(path)
        tables[path.stem] = arrays["X"], {"target": arrays["Y"].ravel(), "task": "classification"}
    for name, (data, options) in tables.items():
        leaks, suggested = sorted(cases.leaks(data, options)), cases.suggested(data, options)
        print(f"| {name} | {', '.join(map(str, leaks))} | {', '.join(suggested)} |")


def cost():
    rng, screen, spent = np.random.default_rng(0), screening.screen, []

    def timed(*arguments):
        start = time.process_time()
        design = screen(*arguments)
        spent.append(time.process_time() - start)
        return design

    print("\n| Table | Checks, CPU ms | Share of select(4) |\n|---|---|---|")
    for name, draw, repeats in [
        ("500 x 1,000", lambda: rng.normal(size=(500, 1000)), 15),
        ("1,000,000 x 20", lambda: rng.normal(size=(10**6, 20)), 2),
        ("100 x 200,000", lambda: rng.normal(size=(100, 200_000)), 1),
        (
            "sparse 20,000 x 20,000",
            lambda: scipy.sparse.random_array((20_000,) * 2, density=0.01, rng=rng),
            1,
        ),
    ]:
        X, totals = draw(), []
        y = X @ (np.arange(X.shape[1]) < 4) + rng.normal(size=X.shape[0])
        spent.clear()
        with mock.patch.object(screening, "screen", timed):
            for _ in range(repeats):
                start = time.process_time()
                hw.select(X, y, 4, progress=False)
                totals.append(time.process_time() - start)
        print(f"| {name} | {1e3 * min(spent):,.1f} | {min(spent) / min(totals):.0%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--data", type=Path, help="a folder of real tables")
    arguments = parser.parse_args()
    rates(arguments.draws)
    if arguments.data:
        real(arguments.data)
    cost()
