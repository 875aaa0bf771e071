"""A linear second stage, which lets each class's score draw on the scores of the others.

Least squares fits each class against the rest, so a class that lies between two others is masked by
them. A softmax regression on the held-out scores undoes that, and folds into the head's weights.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas
from scipy.optimize import minimize

from serigraph._labels import Labels
from serigraph._state import Array
from serigraph.heads.calibration import probabilities

_MIN_CLASSES, _MIN_CASES = 3, 6
_PENALTY = 6.0  # on the change, for scores of at most unit deviation; it weighs as a few cases do
_N_STEPS = 8


class Mixing(NamedTuple):
    matrix: Array  # (n_classes, n_classes): new scores by old
    offsets: Array

    @classmethod
    def fit(cls, scores: Array, labels: Labels, temperature: float) -> "Mixing | None":
        """Lower the log loss of held-out scores. A class that they cannot test is left alone."""
        cases = labels.testable_weights() > 0
        tested, codes = np.unique(labels.codes[cases], return_inverse=True)
        own = scores[np.ix_(cases, tested)].astype(float)
        if len(tested) < _MIN_CLASSES or len(codes) < _MIN_CASES:
            return None
        mean, deviation = own.mean(axis=0), own.var(axis=0).mean() ** 0.5
        # Leaving a case out counts against its own class. Where the scores say little else, they
        # must stay small beside the penalty, or the regression would learn to reverse them.
        unit = max(deviation, temperature)
        inputs = np.asfortranarray(np.c_[own - mean, np.full(len(own), deviation)] / unit)
        change = temperature * _regress(inputs, own / temperature, codes, labels.weights[cases])
        matrix, offsets = np.eye(len(labels.classes)), np.zeros(len(labels.classes))
        matrix[np.ix_(tested, tested)] += change[:, :-1] / unit
        offsets[tested] = (change * np.r_[-mean, deviation]).sum(axis=1) / unit
        return cls(matrix, offsets)

    def weights(self, weights: Array) -> Array:
        return blas.sgemm(1.0, weights.T, self.matrix.T).T

    def intercepts(self, intercepts: Array) -> Array:
        return (self.matrix * intercepts).sum(axis=1) + self.offsets


def _regress(inputs: Array, logits: Array, codes: Array, weights: Array) -> Array:
    """Return the weights on the inputs, (n_classes, n_inputs), whose scores best amend `logits`."""
    (n_cases, n_classes), weights = logits.shape, weights[:, None] / weights.mean()
    doubt = 1 / (n_cases + 1)  # as for the temperature
    targets = (codes[:, None] == np.arange(n_classes)) * (1 - doubt) + doubt / n_classes

    def loss(flat: Array) -> tuple[float, Array]:
        change = blas.dgemm(1.0, inputs, flat.reshape(n_classes, -1).T)
        chances = probabilities(logits + change, 1.0)
        surprise = -(weights * targets * np.log(chances + 1e-300)).sum()
        slope = blas.dgemm(1.0, inputs, weights * (chances - targets), trans_a=1).T.ravel()
        return surprise + _PENALTY / 2 * np.square(flat).sum(), slope + _PENALTY * flat

    start = np.zeros(n_classes * inputs.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _N_STEPS})
    return found.x.reshape(n_classes, -1)
