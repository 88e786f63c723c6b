"""Error rates and power of the evidence, on seeded simulations and on real tables with a known truth.

Every draw goes through the public call that a user would make. Each study returns named outcomes of one draw,
and the table gives their means.
"""

import argparse
import time
from pathlib import Path

import effect_studies
import numpy as np
import pandas as pd
import real_studies
import related_studies
import simulated_studies
from harness import print_table

TALL_SHARE = 5
"""A study of a tall table gets one draw in this many."""


def summary(outcome, values):
    """An outcome that is a list in each draw is pooled, and counted."""
    if not isinstance(values.iloc[0], list):
        return f"{outcome} {values.astype(float).mean():.3g}"
    pooled = values.explode().dropna().astype(float)
    return f"{outcome} {pooled.median() if 'median' in outcome else pooled.mean():.3g} (of {len(pooled)})"


def row(name, study, draws):
    draws = max(1, draws // TALL_SHARE) if "(tall)" in name else draws
    start = time.process_time()
    table = pd.DataFrame([study(np.random.default_rng(seed)) for seed in range(draws)])
    outcomes = "; ".join(summary(outcome, values) for outcome, values in table.items())
    return name, draws, outcomes, f"{(time.process_time() - start) / draws:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, nargs="?", help="holds the real tables; without it they are skipped"
    )
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument(
        "--only", nargs="+", default=[""], help="run the studies whose name holds any of these"
    )
    parser.add_argument("--skip", nargs="+", default=[], help="leave out those whose name holds any of these")
    arguments = parser.parse_args()
    studies = simulated_studies.STUDIES | related_studies.STUDIES | effect_studies.TRIALS
    if arguments.folder:
        studies |= real_studies.studies(arguments.folder) | effect_studies.studies(arguments.folder)
    rows = (
        row(name, study, arguments.draws)
        for name, study in studies.items()
        if any(text in name for text in arguments.only) and not any(text in name for text in arguments.skip)
    )
    print_table(["Study", "Draws", "Means", "CPU seconds a draw"], rows)


if __name__ == "__main__":
    main()
