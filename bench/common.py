"""Data, clocks and reports that the benchmarks share."""

import csv
import json
import os
import platform
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np

import serigraph as sg

DATA = Path(os.environ.get("SERIGRAPH_SHARED", Path(__file__).parents[2] / "shared")) / "data"
LARGE_FIVE = ("Crop", "FordA", "FordB", "PhalangesOutlinesCorrect", "TwoPatterns")
CORES = sg.build_info()["threads"]


def data_sets(choice):
    """The names in a suite, in `large`, or in a comma-separated list."""
    if not DATA.is_dir():
        raise SystemExit(f"{DATA} is absent; set SERIGRAPH_SHARED (see docs/performance.md)")
    with open(DATA / "index.csv") as file:
        suite = [row["name"] for row in csv.DictReader(file) if row["suite"] == choice]
    return suite or (list(LARGE_FIVE) if choice == "large" else choice.split(","))


def load(name):
    with np.load(DATA / f"{name}.npz") as data:
        return [data[key] for key in ("X_train", "y_train", "X_test", "y_test")]


def settle():
    """Let the last contestant's BLAS or Numba threads stop spinning."""
    time.sleep(0.15)


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_time(work, seconds=1.0):
    """The best of the runs that fit in `seconds`, at least two, so that one is warm."""
    settle()
    times = [timed(work)[0] for _ in range(2)]
    while sum(times) < seconds:
        times.append(timed(work)[0])
    return min(times)


def fit_and_predict(model, X_train, y_train, X_test, y_test):
    settle()
    fit, _ = timed(lambda: model.fit(X_train, y_train))
    predict, predicted = timed(lambda: model.predict(X_test))
    return {"accuracy": float(np.mean(predicted == y_test)), "fit": fit, "predict": predict}


class Report:
    """Prints rows as they come, and keeps them for a JSON file."""

    def __init__(self):
        self.rows = []

    def add(self, name, **values):
        self.rows.append({"name": name, **values})
        cells = (f"{k}={v:.4g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items())
        print(f"{name:32}", *cells, flush=True)

    def compare(self, name, unit, scale, ours, *theirs):
        """Time our call beside the fastest of the peer's."""
        us, them = best_time(ours), min(map(best_time, theirs))
        self.add(name, **{unit: us * scale}, peer=them * scale, speedup=them / us)

    def save(self, path):
        machine = {**sg.build_info(), "platform": platform.platform()}
        versions = {name: version(name) for name in ("numpy", "scipy", "scikit-learn", "aeon")}
        Path(path).write_text(json.dumps({"machine": machine | versions, "rows": self.rows}))
