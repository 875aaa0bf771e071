"""Probabilities from scores, by one temperature. It never changes which class wins."""

import numpy as np

from serigraph._labels import Labels
from serigraph._state import Array

_MIN_CASES = 6
_MAX_SHARPENING = 8  # how far the fitted temperature may fall below the default


def probabilities(scores: Array, temperature: float) -> Array:
    logits = _by_class(scores) / temperature
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_temperature(held_out: Array, labels: Labels, default: float) -> float:
    """Minimise the log loss of held-out scores; `default` stands in where they are too few."""
    usable = labels.testable_weights() > 0
    if usable.sum() < _MIN_CASES:
        return default
    labels, scores = labels[usable], _by_class(held_out[usable].astype(float))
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


def _by_class(scores: Array) -> Array:
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
