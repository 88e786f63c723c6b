"""What the benchmarks share: a clock, a memory gauge, the peers, and a line on the hardware."""

import contextlib
import io
import multiprocessing
import platform
import statistics
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import psutil


def hardware():
    info = Path("/proc/cpuinfo")
    names = [line for line in info.read_text().splitlines() if "model name" in line] if info.exists() else []
    cpu = names[0].partition(":")[2].strip() if names else platform.processor()
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba"))
    memory = psutil.virtual_memory().total / 1e9
    return (
        f"{cpu}, {psutil.cpu_count()} cores, {memory:.0f} GB; Python {platform.python_version()}, {packages}"
    )


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work, repeats):
    return statistics.median(seconds(work) for _ in range(repeats))


def extra_bytes(work):
    """Return how far resident memory rises above its level at the start, sampled every millisecond."""
    process, done = psutil.Process(), threading.Event()
    start = peak = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.wait(0.001):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(peak, process.memory_info().rss) - start


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def pyhsiclasso(X, y, sparsity, blocks=20, permutations=3, classes=False):
    """Return the columns that pyHSICLasso selects, on all cores. `blocks=0` is its exact mode."""
    from pyHSICLasso import HSICLasso

    model = HSICLasso()
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.input(X, y)
        solve = model.classification if classes else model.regression
        solve(sparsity, B=blocks, M=permutations if blocks else 1, n_jobs=-1)
    return [int(column) for column in model.get_index()]


def print_table(header, rows):
    """Print Markdown, ready for the docs."""
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
