"""Speed on tables that fit a laptop's cache, as ratios in one run. It prints Markdown.

    python tests/benchmarks/speed.py [PART ...] [--data FOLDER] [--quick]

The parts are targets, reference, first, options, real, repeats and skscope. With none named it runs
reference, first, options and real. Only `first` times any import.

`targets` prints each headline ratio beside the one that the project aims at. With `--quick` it takes about
two minutes, and leaves out the panel, which needs Chromium, and a million rows, which need 8 GB.

`skscope` needs minutes and 8 GB. `targets` and `reference` need the `bench` extra. `targets`, `real` and
`repeats` need a folder with Ames, and `real` also reads Caravan, churn, the hotel and ORL from it.
"""

import argparse
import multiprocessing
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scale
from harness import extra_bytes, hardware, in_fresh_process, median_seconds, print_table, pyhsiclasso, seconds

import hsic_widgets as hw

X, y, TRUTH = hw.datasets.additive()
HUNDRED = "100 true effects, `fdr=0.1`"
LONGEST_FIT = 15
"""Seconds. Boosting 40 classes on 1,024 columns takes minutes."""


def steps(settings):
    """Time each of a run of selections on one analysis, and return each one's median over three runs."""
    runs = []
    for _ in range(3):
        analysis = hw.Analysis(X, y)
        analysis.select(settings[0]["sparsity"])
        runs.append([seconds(lambda a=analysis, s=setting: a.select(**s)) for setting in settings[1:]])
    return np.median(runs, axis=0)


def peer_seconds():
    pyhsiclasso(X[:100, :20], y[:100], 4)  # This starts its workers.
    found = []
    peer = median_seconds(lambda: found.append(sorted(pyhsiclasso(X, y, 4))), 2)
    print(f"pyHSICLasso (B=20, M=3) takes {peer:.2f} s, and selects {found[0]}; the truth is {TRUTH}.\n")
    return peer


def reference(_):
    """The 500 x 1,000 additive model, against pyHSICLasso and against sorting the columns."""
    assert hw.select(X, y).support.tolist() == TRUTH
    hw.select(X, y, 20)
    sparsity = steps([{"sparsity": s} for s in range(1, 21)])
    gamma = steps([{"sparsity": 4, "gamma": g} for g in (0.7, 0.1, 0.2, 0.35, 0.5, 1.0, 1.4, 2.0, 20)])
    selector = hw.HSICSelector(4)
    ours = {
        "sorting each column (`np.argsort`)": median_seconds(lambda: np.argsort(X, axis=0), 21),
        "cold `select(4)`": median_seconds(lambda: hw.select(X, y, 4), 15),
        "`HSICSelector(4).fit`, which runs no test": median_seconds(lambda: selector.fit(X, y), 15),
        "cold `select()`, the default": median_seconds(lambda: hw.select(X, y), 7),
        "a sparsity step, 2 to 20: median": np.median(sparsity),
        "a sparsity step: slowest": sparsity.max(),
        "a new gamma, 0.1 to 2: median": np.median(gamma[:-1]),
        "a new gamma: slowest": gamma[:-1].max(),
        "a new gamma of 20": gamma[-1],
        "reading the table, then one audit": median_seconds(lambda: hw.Analysis(X, y).audit(TRUTH), 5),
        "`hw.hsic` (raw values)": median_seconds(lambda: hw.hsic(X, y, 4), 3),
    }
    peer = peer_seconds()
    floor = next(iter(ours.values()))
    rows = [(name, f"{1000 * t:.1f}", f"{peer / t:,.0f}", f"{t / floor:.1f}") for name, t in ours.items()]
    print_table(["Work on 500 x 1,000", "ms", "Times faster than pyHSICLasso", "Times the sort"], rows)


FIRST_CALL = """
import time
start = time.perf_counter()
import hsic_widgets as hw
imported = time.perf_counter()
import pandas, psutil
{read}
memory, ready = psutil.Process().memory_info().rss, time.perf_counter()
{call}
print(imported - start, time.perf_counter() - ready, psutil.Process().memory_info().rss - memory)
"""


def first(folder):
    """A new process's first call, with every import. Each is the median of three processes."""
    additive = "X, y, _ = hw.datasets.additive()"
    calls = {
        "`select(4)`, 500 x 1,000": (additive, "hw.select(X, y, 4)"),
        "`select()`, 500 x 1,000": (additive, "hw.select(X, y)"),
        "`select(20)`, 500 x 1,000": (additive, "hw.select(X, y, 20)"),
        '`select(20, solver="skscope")`': (additive, "hw.select(X, y, 20, solver='skscope')"),
    }
    if folder:
        calls["`select()` on Ames"] = (
            f"X = pandas.read_csv({str(folder / 'ames.csv')!r})",
            "hw.select(X, 'SalePrice')",
        )

    def measure(read, call):
        command = [sys.executable, "-c", FIRST_CALL.format(read=read, call=call)]
        runs = [subprocess.run(command, capture_output=True, text=True, check=True).stdout for _ in range(3)]
        importing, calling, memory = np.median([np.array(run.split(), float) for run in runs], axis=0)
        return f"{importing:.2f}", f"{calling:.2f}", f"{importing + calling:.2f}", f"{memory / 1e6:.0f}"

    header = [
        "A process's first call",
        "`import hsic_widgets`, s",
        "The call, s",
        "Both, s",
        "Memory added, MB",
    ]
    print_table(header, ((name, *measure(*code)) for name, code in calls.items()))


def options(_):
    """What each option, and each kind of column, costs beside the same call without it."""
    rng, n = np.random.default_rng(0), len(y)
    levels, codes = rng.integers(1000, size=(2000, 20)), rng.integers(50, size=(n, 5000))
    of_levels, of_codes = levels[:, 0] % 2 + rng.normal(size=2000), codes[:, 0] / 10 + rng.normal(size=n)
    text = pd.DataFrame(np.array([f"site {level}" for level in range(50)], dtype=object)[codes])
    age_and_sex = pd.DataFrame({"age": rng.normal(size=n), "sex": rng.choice(["f", "m"], n)})

    def call(*arguments, **given):
        return lambda: hw.select(*arguments, **given)

    default, four = call(X, y), call(X, y, 4)
    pairs = {
        '`scale="standard"`, `select(4)`': (call(X, y, 4, scale="standard"), four),
        "`scale=None`, `select(4)`": (call(X, y, 4, scale=None), four),
        '`scale="standard"`': (call(X, y, scale="standard"), default),
        "`scale=None`": (call(X, y, scale=None), default),
        "`covariates`: a number and a category": (call(X, y, covariates=age_and_sex), default),
        "`groups`: 50": (call(X, y, groups=np.arange(n) // 10), default),
        "`order`": (call(X, y, order=True), default),
        "`sample_weight`": (call(X, y, sample_weight=rng.lognormal(0, 0.5, n)), default),
        "`location`": (call(X, y, location=rng.random((n, 2))), default),
        "`structure`": (call(X, y, structure=True), default),
        "`treatment`": (call(X, y, treatment=rng.random(n) < 0.5), default),
        "`event`": (call(X, np.exp(y / y.std()), event=rng.random(n) < 0.7), default),
        '`kernel_x="laplace"`, `select(4)`': (call(X, y, 4, kernel_x="laplace"), four),
        '`method="linear"`, `select(200)`, against `select(4)`': (call(X, y, 200, method="linear"), four),
        "2,000 x 20 categories of 1,000 levels, `select(3)`, against numbers": (
            call(levels, of_levels, 3, categorical=range(20)),
            call(levels, of_levels, 3),
        ),
        "500 x 5,000 text columns of 50 levels, `select(3)`, against numbers": (
            call(text, of_codes, 3),
            call(codes, of_codes, 3),
        ),
    }
    times = {}

    def timed(work):
        if work not in times:
            once = seconds(work)
            times[work] = median_seconds(work, 3 if once > 1 else 9)
        return times[work]

    hw.select(X, y, 20)
    rows = (
        (name, f"{1000 * timed(one):,.0f}", f"{1000 * timed(other):,.0f}", f"{timed(one) / timed(other):.1f}")
        for name, (one, other) in pairs.items()
    )
    print_table(
        ["The default call on 500 x 1,000, unless it says otherwise", "ms", "Without, ms", "Ratio"], rows
    )


def boosting_seconds(data, target, task):
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    if isinstance(data, pd.DataFrame):
        data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingRegressor() if task == "regression" else HistGradientBoostingClassifier()
    return seconds(lambda: model.fit(data, target))


def hundred_effects():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(3000, 200))
    return normal, normal[:, :100].sum(axis=1) + 5 * rng.normal(size=3000)


def real(folder):
    """The default call against one default fit of scikit-learn's gradient boosting."""
    from scipy.io import loadmat
    from sklearn.datasets import load_digits

    tables = {"digits": load_digits(return_X_y=True), HUNDRED: hundred_effects()}
    if folder:
        for name, target in (("Ames", "SalePrice"), ("Caravan", "Purchase"), ("churn", "churn")):
            frame = pd.read_csv(folder / f"{name.lower()}.csv")
            tables[name] = frame.drop(columns=target), frame[target]
        hotel = pd.read_csv(folder / "hotel_rates.csv.gz").drop(columns="arrival_date")
        tables["hotel"] = hotel.drop(columns="avg_price_per_room"), hotel.avg_price_per_room
        faces = loadmat(folder / "ORL.mat")
        tables["ORL"] = faces["X"], faces["Y"].ravel()

    def measure(name, data, target):
        task = "regression" if name in ("Ames", "hotel", HUNDRED) else "classification"
        select = partial(hw.select, data, target, task=task, fdr=0.1 if name == HUNDRED else None)
        selection, ours = select(), median_seconds(select, 3)
        row = name, "{:,} x {:,}".format(*data.shape), len(selection.picks), f"{ours:.2f}"
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # Leaving it ends a fit that is too slow.
            pool.apply(boosting_seconds, (X[:50, :2], y[:50], "regression"))
            try:
                fits = (pool.apply_async(boosting_seconds, (data, target, task)) for _ in range(3))
                theirs = np.median([fit.get(LONGEST_FIT) for fit in fits])
            except multiprocessing.TimeoutError:
                return *row, f"over {LONGEST_FIT}", f"under {ours / LONGEST_FIT:.2f}"
        return *row, f"{theirs:.2f}", f"{ours / theirs:.2f}"

    header = ["Table", "Shape", "Picks", "`select()`, s", "One `HistGradientBoosting` fit, s", "Ratio"]
    print_table(header, (measure(name, *table) for name, table in tables.items()))


def read_ames(folder):
    frame = pd.read_csv(folder / "ames.csv")
    return frame.drop(columns="SalePrice"), frame.SalePrice


def fit_seconds(data, target):
    return np.median([boosting_seconds(data, target, "regression") for _ in range(5)])


def check_seconds(table, check, cores=-1):
    """Time a check on a table that has just been read, so that nothing is cached and no helper is running."""
    return seconds(getattr(hw.Analysis(*table, n_jobs=cores, progress=False), check))


def repeats(folder):
    """The checks that repeat a selection, on Ames."""
    fit = fit_seconds(*(ames := read_ames(folder)))

    def measure(check):
        one, two = (check_seconds(ames, check, cores) for cores in (1, 2))
        return f"`{check}()`", *(f"{t:.1f}" for t in (one, two, one / fit, two / fit)), f"{one / two:.2f}"

    header = ["On Ames", "One core, s", "Two, s", "One, in boosting fits", "Two, in fits", "Speed-up"]
    print_table(header, map(measure, ("stability", "null_check", "evaluate")))


def targets(folder, quick):
    """Each headline ratio, beside the one that the project aims at."""
    ames, hundred = read_ames(folder), hundred_effects()
    hw.select(X, y, 20)
    peer = peer_seconds()

    def in_fits(name, time, fit, aim):
        return f"{name}, in boosting fits", f"{time:.2f}", f"{time / fit:.2f}", f"at most {aim}"

    def times_peer(name, time, aim):
        return f"{name}, times pyHSICLasso", f"{time:.4f}", f"{peer / time:.0f}", f"at least {aim}"

    def rows():
        fit = fit_seconds(*ames)
        yield in_fits("`select()` on Ames", median_seconds(partial(hw.select, *ames), 3), fit, 1)
        many = median_seconds(partial(hw.select, *hundred, fdr=0.1), 3)
        yield in_fits(HUNDRED, many, fit_seconds(*hundred), 1.5)
        yield in_fits("a cold `evaluate()` on Ames", check_seconds(ames, "evaluate"), fit, 8)
        yield in_fits("`stability()` on Ames", check_seconds(ames, "stability"), fit, 12)
        yield times_peer(
            "cold `select(4)` on 500 x 1,000", median_seconds(partial(hw.select, X, y, 4), 15), 60
        )
        fit_alone = median_seconds(lambda: hw.HSICSelector(4).fit(X, y), 15)
        yield times_peer("the same without tests, by `HSICSelector(4).fit`", fit_alone, 60)
        yield times_peer("cold `select()` on it", median_seconds(partial(hw.select, X, y), 7), 45)
        yield times_peer(
            "a sparsity step on it", np.median(steps([{"sparsity": s} for s in range(1, 21)])), 250
        )

    print_table(["Work", "s", "Ratio", "Aim"], rows())
    if not quick:
        print("\nThe panel aims at 1.7 times the floor.", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name("panel_latency.py")], check=True)
        print()
        print_table(["Shape", "Measure", "Result"], scale.taller())


def nonlinear_selection():
    from skscope.skmodel import NonlinearSelection

    model, times = NonlinearSelection(sparsity=4), []
    memory = extra_bytes(lambda: times.append(seconds(lambda: model.fit(X, y))))
    return times[0], memory, np.flatnonzero(model.coef_).tolist()


def skscope(_):
    time, memory, found = in_fresh_process(nonlinear_selection)
    print(f"NonlinearSelection takes {time:.1f} s and {memory / 1e9:.1f} GB, and selects {found}.")
    print(f"A cold `select(4)` is {time / median_seconds(lambda: hw.select(X, y, 4), 15):,.0f} times faster.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["reference", "first", "options", "real"])
    parser.add_argument(
        "--data", type=Path, help="the folder of real tables; without it, only digits is used"
    )
    parser.add_argument(
        "--quick", action="store_true", help="leave the panel and a million rows out of targets"
    )
    arguments = parser.parse_args()
    if {"targets", "repeats"} & set(arguments.parts) and not arguments.data:
        parser.error("targets and repeats need --data")
    parts = {part.__name__: part for part in (reference, first, options, real, repeats, skscope)}
    parts["targets"] = partial(targets, quick=arguments.quick)
    print(hardware())
    for part in [parts[name] for name in arguments.parts]:
        print()
        part(arguments.data)
