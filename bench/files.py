"""Reading files, and the command as a whole fresh process, beside aeon and pandas."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from aeon.datasets import load_from_ts_file

import serigraph as sg
from bench.common import CORES, load, run_process

AEON_SCRIPT = f"""
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.datasets import load_from_ts_file
model = MiniRocketClassifier(random_state=0, n_jobs={CORES}).fit(*load_from_ts_file("train.ts"))
print(model.score(*load_from_ts_file("test.ts")))
"""


def write_ts(path, X, y):
    tags = "@problemName a\n@timeStamps false\n@missing false\n@univariate true\n@equalLength true"
    with open(path, "w") as file:
        file.write(f"{tags}\n@classLabel true {' '.join(map(str, np.unique(y)))}\n@data\n")
        np.savetxt(file, np.c_[X[:, 0], y.astype(int)], ",".join(["%.7f"] * X.shape[2]) + ":%d")


def reading(report):
    X, y = np.random.default_rng(0).standard_normal((19_000, 1, 500)), np.arange(19_000) % 5
    with tempfile.TemporaryDirectory() as folder:
        ts, wide, long = (Path(folder) / name for name in ("a.ts", "wide.csv", "long.csv"))
        write_ts(ts, X, y)
        np.savetxt(wide, np.c_[y, X[:, 0]], ["%d"] + ["%.7f"] * 500, ",")
        cases, times = np.indices((2000, 500)).reshape(2, -1)
        values = dict(zip("xyz", X[:6000].reshape(3, -1).round(7), strict=True))
        pd.DataFrame({"id": cases, "time": times, **values, "label": cases % 5}).to_csv(
            long, index=False
        )
        for path, peer in [
            (ts, partial(load_from_ts_file, str(ts))),
            (wide, partial(pd.read_csv, wide, header=None)),
            (long, partial(pd.read_csv, long)),
        ]:
            name = f"read {path.name}, {path.stat().st_size / 1e6:.0f} MB"
            report.compare(name, "s", 1, partial(sg.read, path), peer)
        start = "import serigraph as sg; sg.read"
        peaks = [
            run_process([sys.executable, "-c", start + call], folder)[1]
            for call in ("", "('a.ts')")
        ]
        report.add("read a.ts, memory", times_the_array=(peaks[1] - peaks[0]) * 1e9 / X.nbytes)


def start_up(report):
    X_train, y_train, X_test, y_test = load("GunPoint")
    with tempfile.TemporaryDirectory() as folder:
        write_ts(Path(folder) / "train.ts", X_train, y_train)
        write_ts(Path(folder) / "test.ts", X_test, y_test)

        def seconds(*arguments):
            return min(run_process([sys.executable, *arguments], folder)[0] for _ in range(4))

        report.add("serigraph --help", s=seconds("-m", "serigraph", "--help"))
        ours, theirs = (
            seconds("-m", "serigraph", "evaluate", "train.ts", "test.ts"),
            seconds("-c", AEON_SCRIPT),
        )
        report.add("serigraph evaluate, GunPoint", s=ours, peer=theirs, speedup=theirs / ours)
