"""Probabilities from scores, by one temperature. It never changes which class wins."""

from collections.abc import Callable
from math import ceil

import numpy as np

from serigraph._labels import Labels
from serigraph._state import Array

# Fits on the first cases, and returns the scores of the second.
Trial = Callable[[Array, Array], Array]

_MIN_CASES = 6
_MAX_SHARPENING = 8  # how far the fitted temperature may fall below the default


def probabilities(scores: Array, temperature: float) -> Array:
    logits = by_class(scores) / temperature
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(scores: Array, labels: Labels, default: float) -> float:
    """Minimise the log loss of held-out scores; `default` stands in where they are too few."""
    usable = labels.testable_weights() > 0
    if usable.sum() < _MIN_CASES:
        return default
    labels, scores = labels[usable], by_class(scores[usable].astype(float))
    weights = labels.weights / labels.weights.sum()
    # One imagined case of unknown class keeps a perfect record from giving certainty.
    doubt = 1 / (len(labels) + 1)
    own = scores[np.arange(len(labels)), labels.codes]
    wanted = weights @ ((1 - doubt) * own + doubt * scores.mean(axis=1))

    # The loss is convex in 1 / temperature, and least where the expected score is `wanted`.
    low, high = np.log(default / _MAX_SHARPENING), np.log(default * 100)
    for _ in range(10):
        middle = (low + high) / 2
        expected = weights @ (probabilities(scores, np.exp(middle)) * scores).sum(axis=1)
        low, high = (middle, high) if expected > wanted else (low, middle)
    return float(np.exp((low + high) / 2))


def held_out(
    trial: Trial, labels: Labels, folds: list[tuple[Array, Array]]
) -> tuple[Array, Labels]:
    """Return the scores of each fold's test cases, and their labels."""
    scores = np.concatenate([trial(train, test) for train, test in folds])
    return scores, labels[np.concatenate([test for _, test in folds])]


def cross_validated_temperature(
    trial: Trial,
    labels: Labels,
    default: float,
    rng: np.random.Generator,
    max_cases: int = 3000,
    max_refits: int = 5,
) -> float:
    """Calibrate a head that has no held-out scores of its own, on a bounded amount of refitting."""
    sample = labels.sample(rng, max_cases)
    # A class too rare for the sample must still be in every refit.
    sample = np.union1d(sample, np.unique(labels.codes, return_index=True)[1])
    folds = [(sample[train], sample[test]) for train, test in labels[sample].folds(rng)]
    # One fold of a full sample is enough; a smaller sample gives as many cases in several.
    folds = folds[: min(ceil(max_cases / len(sample)), max_refits)]
    return fit_temperature(*held_out(trial, labels, folds), default) if folds else default


def best_class(scores: Array) -> Array:
    return by_class(scores).argmax(axis=1)


def fold_two_classes(scores: Array) -> Array:
    """Turn a column for each of two classes into one for the second."""
    return (scores[:, 1:] - scores[:, :1]) / 2 if scores.shape[1] == 2 else scores


def by_class(scores: Array) -> Array:
    """Undo `fold_two_classes`."""
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
