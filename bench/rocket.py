"""The default features, and one prediction, beside the faster of the two MiniRockets."""

from functools import partial

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket

import serigraph as sg
from bench.common import CORES, load
from bench.models import CythonMiniRocket, make_model


def transform(report, name):
    X = load(name)[0]
    models = sg.SerigraphTransformer(random_state=0), MiniRocket(random_state=0, n_jobs=CORES)
    fitted = [*(model.fit(X) for model in models), CythonMiniRocket(0).fit_transformer(X)]
    calls = (partial(model.transform, X) for model in fitted)
    report.compare(f"SerigraphTransformer, {name}", "us", 1e6 / len(X), *calls)


def one_series(report):
    X, y = np.random.default_rng(0).random((100, 1, 500), np.float32), np.arange(100) % 2
    for ours in ("serigraph", "serigraph-accurate"):
        names = ours, "MiniRocket", "MiniRocket-Cython"
        calls = (partial(make_model(name, 0).fit(X, y).predict, X[:1]) for name in names)
        report.compare(f"{ours}, one series of 500", "us", 1e6, *calls)
