"""What text costs: `select(4)` on 500 x 5,000 tables of text, against the same shape in numbers.

Any CSV files given as arguments are also read, against the time that pandas takes to parse them.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import hardware, print_table

import hsic_widgets as hw
from hsic_widgets._design.arguments import read_table

ROWS, COLUMNS = 500, 5000


def seconds(work, repeats=2):
    """Return the least CPU time of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main():
    X, y, _ = hw.datasets.additive(ROWS, COLUMNS)

    def text(count, form):
        words = np.array([form.format(level) for level in range(count)], dtype=object)
        return pd.DataFrame(words[np.digitize(X, np.quantile(X, np.arange(1, count) / count))])

    tables = {
        "numbers": lambda: pd.DataFrame(X),
        "text, 5 levels": lambda: text(5, "level {}"),
        "categories, 5 levels": lambda: text(5, "level {}").astype("category"),
        "text, 50 levels": lambda: text(50, "site {}"),
        "numbers stored as text": lambda: pd.DataFrame(X).round(3).astype(str),
    }
    times = {}
    for name, make in tables.items():
        table = make()
        times[name] = seconds(partial(read_table, table), 1), seconds(partial(hw.select, table, y, 4))
    print(hardware())
    print_table(
        [f"{ROWS} x {COLUMNS:,} of", "Reading, CPU s", "`select(4)`, CPU s", "Times numbers"],
        [
            [name, f"{reading:.2f}", f"{whole:.2f}", f"{whole / times['numbers'][1]:.1f}"]
            for name, (reading, whole) in times.items()
        ],
    )
    files = []
    for path in map(Path, sys.argv[1:]):
        works = partial(read_table, pd.read_csv(path)), partial(pd.read_csv, path)
        files.append([path.name, *(f"{1000 * seconds(work, 5):.0f}" for work in works)])
    if files:
        print_table(["File", "Reading the frame, CPU ms", "`pandas.read_csv`, CPU ms"], files)


if __name__ == "__main__":
    main()
