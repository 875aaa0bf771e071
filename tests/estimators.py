"""The estimators that every shared test runs on."""

from functools import partial

import numpy as np

import serigraph as sg

NAMES = [
    "serigraph",
    "SBMR",
    "SBMR-ridge-cv-W15-trend-D6-BG",
    "BOSS-RF",
    "BOSS-VS",
    "MB-K-BOSS-VS",
    "SCALE-BOSS-GRAPH",
]
CLASSIFIERS = {name: partial(sg.make_classifier, name, random_state=0) for name in NAMES}

TRANSFORMERS = {
    "features": partial(sg.SerigraphTransformer, n_views=16, random_state=0),
    "words": sg.SFA,
    "normalised words": partial(sg.SFA, norm_std=True, anova=True, binning="entropy"),
    "bag": partial(sg.BagOfWords, bigrams=True, trend=True, use_idf=True, chi2_threshold=0.1),
    "graphs": sg.WordGraph,
    "images": partial(sg.AreaGraph, size=(20, 30), scale="dataset"),
}

ESTIMATORS = CLASSIFIERS | TRANSFORMERS


def as_lists(result):
    """Each case's scores or features, as lists of numbers."""
    if isinstance(result, sg.GraphBatch):
        return [[*graph.labels.tolist(), *graph.neighbours.tolist()] for graph in result]
    return [row.tolist() for row in (result.toarray() if hasattr(result, "toarray") else result)]


def output(estimator, X):
    result = (getattr(estimator, "decision_function", None) or estimator.transform)(X)
    # Only the SVC's scores pass through BLAS, whose rounding depends on the size of the batch.
    is_svc = isinstance(estimator, sg.ScaleBossGraphClassifier)
    return as_lists(np.round(result, 9) if is_svc else result)
