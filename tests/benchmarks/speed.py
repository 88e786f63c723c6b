"""Speed and memory on the 500 x 1,000 additive model, beside the peers. Imports are not timed."""

import argparse
import statistics

import numpy as np
from harness import extra_bytes, hardware, in_fresh_process, median_seconds, print_table, pyhsiclasso, seconds

import hsic_widgets as hw
from hsic_widgets._solver.splicing import preload

X, y, TRUTH = hw.datasets.additive()


def first_call():
    """Return the seconds and the memory of a process's first call."""
    times = []
    memory = extra_bytes(lambda: times.append(seconds(lambda: hw.select(X, y, 4))))
    return times[0], memory


def nonlinear_selection():
    from skscope.skmodel import NonlinearSelection

    model, times = NonlinearSelection(sparsity=4), []
    memory = extra_bytes(lambda: times.append(seconds(lambda: model.fit(X, y))))
    return times[0], memory, np.flatnonzero(model.coef_).tolist()


def steps(settings):
    """Time each of a run of selections on one analysis, and return each one's median over five runs."""
    runs = []
    for _ in range(5):
        analysis = hw.Analysis(X, y)
        analysis.select(settings[0]["sparsity"], gamma=0.7)
        runs.append([seconds(lambda a=analysis, s=setting: a.select(**s)) for setting in settings[1:]])
    return np.median(runs, axis=0)


def audit():
    analysis = hw.Analysis(X, y)
    return seconds(lambda: analysis.audit(TRUTH))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="skip skscope's selector: it needs minutes and 8 GB"
    )
    quick = parser.parse_args().quick
    print(hardware())
    preload()
    assert hw.select(X, y).support.tolist() == TRUTH
    hw.select(X, y, 10)
    sparsity = steps([{"sparsity": s} for s in range(1, 21)])
    gamma = steps([{"sparsity": 4, "gamma": g} for g in (0.7, 0.1, 0.2, 0.35, 0.5, 1.0, 1.4, 2.0)])
    first, memory = in_fresh_process(first_call)
    cold = median_seconds(lambda: hw.select(X, y, 4), 21)
    ours = {
        "cold `select(sparsity=4)`": cold,
        "the same, as a process's first call": first,
        "a sparsity step, 2 to 20: median": np.median(sparsity),
        "a sparsity step: slowest": sparsity.max(),
        "a new gamma, 0.1 to 2: median": np.median(gamma),
        "a new gamma: slowest": gamma.max(),
        "a new gamma of 20": steps([{"sparsity": 4}, {"sparsity": 4, "gamma": 20}])[0],
        "one audit": statistics.median(audit() for _ in range(7)),
        'cold `select("auto")`': median_seconds(lambda: hw.select(X, y), 7),
        "`hw.hsic` (raw values, float64)": median_seconds(lambda: hw.hsic(X, y, 4), 3),
    }
    found = pyhsiclasso(X, y, 4)  # This also starts its workers.
    peer = median_seconds(lambda: pyhsiclasso(X, y, 4), 3)
    print(f"pyHSICLasso (B=20, M=3): {peer:.2f} s, selects {sorted(found)}")
    rows = [(name, f"{1000 * time:.1f}", f"{peer / time:.0f}") for name, time in ours.items()]
    print_table(["Work", "ms", "Times faster than pyHSICLasso"], rows)
    print(f"Peak memory above the imports: {memory / 1e6:.0f} MB")
    if not quick:
        time, memory, found = in_fresh_process(nonlinear_selection)
        print(f"NonlinearSelection: {time:.1f} s, {memory / 1e9:.1f} GB, selects {found}")
        print(f"A cold select is {time / cold:,.0f} times faster")


if __name__ == "__main__":
    main()
