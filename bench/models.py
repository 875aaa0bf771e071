"""Classifiers by name: ours, and the peers'."""

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import serigraph as sg
from bench.common import CORES


def _aeon(module, name, **options):
    def make(seed):
        from importlib import import_module

        kind = getattr(import_module(f"aeon.classification.{module}"), name)
        return kind(random_state=seed, **options)

    return make


def _quant(seed):
    from aeon.classification.interval_based import QUANTClassifier
    from sklearn.ensemble import ExtraTreesClassifier

    # aeon's own default forest, given the same cores as everything else.
    forest = ExtraTreesClassifier(
        200, max_features=0.1, criterion="entropy", random_state=seed, n_jobs=CORES
    )
    return QUANTClassifier(estimator=forest, random_state=seed)


class CythonMiniRocket:
    """sktime-cython's transform, under the scaler and ridge head that aeon uses."""

    def __init__(self, seed):
        self.seed = seed

    def fit(self, X, y):
        self.head = make_pipeline(
            StandardScaler(with_mean=False), RidgeClassifierCV(alphas=np.logspace(-3, 3, 10))
        )
        self.classes_ = self.head.fit(self.fit_transformer(X).transform(X), y).classes_
        return self

    def fit_transformer(self, X):
        from sktime_cython.transformations.rocket import rocket_fit

        self.parameters = rocket_fit(X, random_state=self.seed)
        return self

    def transform(self, X):
        from sktime_cython.transformations.rocket import rocket_transform

        return rocket_transform(X, self.parameters, n_jobs=CORES)

    def predict(self, X):
        return self.head.predict(self.transform(X))


PEERS = {
    "MiniRocket": _aeon("convolution_based", "MiniRocketClassifier", n_jobs=CORES),
    "MiniRocket-Cython": CythonMiniRocket,
    "MultiRocket-Hydra": _aeon("convolution_based", "MultiRocketHydraClassifier", n_jobs=CORES),
    "WEASEL-2": _aeon("dictionary_based", "WEASEL_V2", n_jobs=CORES),
    "QUANT": _quant,
}
# Their `predict_proba` is `predict` as 0 and 1, and much slower.
WITHOUT_PROBABILITIES = set(PEERS) - {"QUANT"}


def make_model(name, seed):
    if name in PEERS:
        return PEERS[name](seed)
    return sg.make_classifier(name, random_state=seed, n_jobs=CORES, verbose=False)


def prepared(name, X, width=9):
    """The peers take no NaN and at least 9 points: interpolate gaps, and pad with zeros."""
    if name not in PEERS:
        return X
    if isinstance(X, np.ndarray) and X.shape[2] >= width and not np.isnan(X).any():
        return X
    filled = np.zeros((len(X), len(X[0]), max(width, *(c.shape[1] for c in X))), X[0].dtype)
    for case, channel in np.ndindex(filled.shape[:2]):
        known = np.flatnonzero(~np.isnan(X[case][channel]))
        times = np.arange(known[-1] + 1)
        filled[case, channel, times] = np.interp(times, known, X[case][channel, known])
    return filled
