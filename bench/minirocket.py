"""The default classifier beside aeon's MiniRocketClassifier."""

from functools import partial

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from scipy.stats import gmean

import serigraph as sg
from bench.common import CORES, data_sets, fit_and_predict, load


def for_minirocket(X):
    """MiniRocket takes no NaN and at least 9 points: interpolate gaps and pad with zeros."""
    filled = np.zeros((*X.shape[:2], max(X.shape[2], 9)), X.dtype)
    for case, channel in np.ndindex(X.shape[:2]):
        known = np.flatnonzero(~np.isnan(X[case, channel]))
        times = np.arange(known[-1] + 1)
        filled[case, channel, times] = np.interp(times, known, X[case, channel, known])
    return filled


def ours(seed):
    return sg.SerigraphClassifier(random_state=seed, n_jobs=CORES, verbose=False)


def theirs(seed):
    return MiniRocketClassifier(random_state=seed, n_jobs=CORES)


def summary(runs):
    """Mean accuracy over the seeds, and the best times."""
    accuracy, fit, predict = np.array([list(run.values()) for run in runs]).T
    return accuracy.mean(), fit.min(), predict.min()


def archive(report, sets, seeds):
    rng = np.random.default_rng(0)
    for n_channels in (1, 2):
        X, y = rng.random((20, n_channels, 50), np.float32), np.arange(20) % 2
        for make in (ours, theirs):
            make(0).fit(X, y).predict(X)
    rows = []
    for name in data_sets(sets):
        X_train, y_train, X_test, y_test = data = load(name)
        filled = for_minirocket(X_train), y_train, for_minirocket(X_test), y_test
        us = summary([fit_and_predict(ours(seed), *data) for seed in range(seeds)])
        them = summary([fit_and_predict(theirs(seed), *filled) for seed in range(seeds)])
        rows.append((us, them))
        report.add(
            name,
            **dict(zip(("accuracy", "fit_s", "predict_s"), us, strict=True)),
            **dict(zip(("peer_accuracy", "peer_fit_s", "peer_predict_s"), them, strict=True)),
            speedup=sum(them[1:]) / sum(us[1:]),
        )
    us, them = np.array(rows).transpose(1, 2, 0)
    report.add(
        sets,
        accuracy=us[0].mean(),
        peer_accuracy=them[0].mean(),
        speedup_of_sum=them[1:].sum() / us[1:].sum(),
        speedup_geometric=gmean(them[1:].sum(axis=0) / us[1:].sum(axis=0)),
        predict_speedup_of_sum=them[2].sum() / us[2].sum(),
        predict_speedup_geometric=gmean(them[2] / us[2]),
    )


def one_series(report):
    X, y = np.random.default_rng(0).random((100, 1, 500), np.float32), np.arange(100) % 2
    calls = (partial(make(0).fit(X, y).predict, X[:1]) for make in (ours, theirs))
    report.compare("one series of 500", "us", 1e6, *calls)
