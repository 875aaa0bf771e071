"""Classifiers by name, for the command line and the benchmarks."""

import re
from collections.abc import Callable
from typing import Any

import serigraph
from serigraph._base import SeriesClassifier
from serigraph.classifiers.default import SerigraphClassifier
from serigraph.classifiers.graph import ScaleBossGraphClassifier
from serigraph.classifiers.scale_boss import ScaleBossClassifier
from serigraph.transformers.words import BagOfWords

# The symbolic paper's Table 8 (window sizes and step) and Table 9 (dilations).
_WINDOWS = {
    "0": ((24,), 1),
    "8": (tuple(range(4, 41, 4)), 1),
    "11": (tuple(range(12, 41, 4)), 4),
    "14": (tuple(range(12, 33, 4)), 2),
    "15": (tuple(range(12, 41, 4)), 8),
}
_DILATIONS = {"0": (1,), "2": (1, 7, 9, 11), "4": (1, 11), "6": (1, 9)}

_SBMR_FORM = (
    "SBMR[-MV]-{ridge-cv|RF}-W{0|8|11|14|15}-{trend|noTrend}-D{0|2|4|6}-{UG|BG}[-BAG|-STACK][-chi]"
)
_SBMR = re.compile(
    rf"sbmr(?:-mv)?-(ridge-cv|rf)-w({'|'.join(_WINDOWS)})-(trend|notrend)"
    rf"-d({'|'.join(_DILATIONS)})-(ug|bg)(?:-(bag|stack))?(-chi)?"
)
_NETWORK_FORM = "{LSTM-CNN[-no-bn]|LSTM-attention[-cnn|-cnn2]|transformer|GCN}[-epN][-bag|-stack]"
_NETWORK = re.compile(
    r"(lstm-cnn(?:-no-bn)?|lstm-attention(?:-cnn2?)?|transformer|gcn)(?:-ep(\d+))?(?:-(bag|stack))?"
)


def _plain_bag(**options: Any) -> ScaleBossClassifier:
    """Start from one window of 24 with quantile bins, not from the classifier's own defaults."""
    return ScaleBossClassifier(**{**BagOfWords(random_state=None).get_params(), **options})


_NAMED: dict[str, Callable[[], SeriesClassifier]] = {
    "serigraph": SerigraphClassifier,
    "serigraph-accurate": lambda: SerigraphClassifier(preset="accurate"),
    "SBMR": ScaleBossClassifier,
    "BOSS-RF": lambda: _plain_bag(classifier="forest"),
    "BOSS-VS": lambda: _plain_bag(classifier="vs", numerosity_reduction=True),
    "MB-K-BOSS-VS": lambda: _plain_bag(classifier="kmeans", numerosity_reduction=True),
    "SCALE-BOSS-GRAPH": ScaleBossGraphClassifier,
    "TSC-FF": lambda: serigraph.nn.TSCFFClassifier(),
    "LSTM-A": lambda: serigraph.nn.LSTMAClassifier(),
    "CNN-A": lambda: serigraph.nn.CNNAClassifier(),
    "LSTM": lambda: serigraph.nn.LSTMAClassifier(attention=False),
    "CNN": lambda: serigraph.nn.CNNAClassifier(attention=False),
}


def make_classifier(name: str, /, **params: Any) -> SeriesClassifier:
    """Build an unfitted classifier from its name, in any letter case; `params` override it.

    >>> make_classifier("SBMR-MV-RF-W14-trend-D4-BG-BAG").dilations
    (1, 11)
    """
    for known, build in _NAMED.items():
        if name.lower() == known.lower():
            return build().set_params(**params)
    for pattern, configure in ((_SBMR, _sbmr), (_NETWORK, _network)):
        if match := pattern.fullmatch(name.lower()):
            return configure(*match.groups()).set_params(**params)
    raise ValueError(
        f"there is no model named {name!r}; use {', '.join(_NAMED)}, "
        f"{_SBMR_FORM} or {_NETWORK_FORM}"
    )


def _sbmr(
    head: str,
    windows: str,
    trend: str,
    dilations: str,
    grams: str,
    merge: str | None,
    chi: str | None,
) -> SeriesClassifier:
    return _plain_bag(
        classifier="forest" if head == "rf" else "ridge",
        window_sizes=_WINDOWS[windows][0],
        window_step=_WINDOWS[windows][1],
        dilations=_DILATIONS[dilations],
        padding=10,
        trend=trend == "trend",
        bigrams=grams == "bg",
        merge=merge or "stack",
        sublinear_tf=True,
        chi2_threshold=2.0 if chi else None,
        binning="uniform",
    )


def _network(architecture: str, epochs: str | None, merge: str | None) -> SeriesClassifier:
    options: dict[str, Any] = {
        "max_epochs": int(epochs) if epochs else None,
        "merge": merge or "stack",
    }
    if architecture == "gcn":
        return serigraph.nn.GCNClassifier(**options)
    plain = architecture.removesuffix("-no-bn")
    return serigraph.nn.WordSequenceClassifier(
        architecture=plain, batch_norm=plain == architecture, **options
    )
