"""Ridge by preconditioned conjugate gradients, for many cases with many features.

A pass asks for the features again, a chunk at a time, so memory does not grow with the cases.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import lapack

from serigraph._state import Array
from serigraph.heads.blocks import Block
from serigraph.heads.solvers import Problem, Solution, cholesky, square

_SKETCH_CASES = 3000
_MAX_PASSES = 50
# A run stops when a pass gains less than this share of the remaining loss.
_HELD_OUT_TOLERANCE = 5e-3
_TOLERANCE = 5e-4


def solve_iterative(problem: Problem) -> Solution:
    system = _System(problem)
    weights = problem.labels.weights
    # The probe joins late, which gives held-out scores and a warm start.
    without_probe = weights.copy()
    without_probe[problem.probe] = 0
    zeros = np.zeros((system.targets.shape[1], system.ends[-1] + 1), np.float32)
    rough = system.minimise(zeros, without_probe, _HELD_OUT_TOLERANCE)
    held_out = system.scores(problem.blocks(problem.probe), rough)
    solved = system.minimise(rough, weights, _TOLERANCE)
    return Solution(system.split(solved), solved[:, -1].astype(float), held_out)


class _System:
    """The unknowns have a row a score: weights on the scaled features, then an intercept."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.targets = problem.labels.signs()
        self.ends = np.cumsum([len(shift) for shift in problem.shifts])
        self.roots = [float(np.sqrt(scale)) for scale in problem.scales]
        self.precondition = self._preconditioner()

    def split(self, unknowns: Array) -> list[Array]:
        """Return each block's weights on its unscaled features."""
        parts = np.hsplit(unknowns, self.ends)
        return [part * root for part, root in zip(parts, self.roots, strict=False)]

    def scores(self, blocks: list[Block], unknowns: Array) -> Array:
        parts = zip(blocks, self.split(unknowns), strict=True)
        return sum(block.dot(weights) for block, weights in parts) + unknowns[:, -1]

    def combine(self, blocks: list[Block], factors: Array) -> Array:
        parts = [block.combine(factors * r) for block, r in zip(blocks, self.roots, strict=True)]
        return np.hstack([*parts, factors.sum(axis=0, dtype=np.float32)[:, None]])

    def minimise(self, unknowns: Array, weights: Array, tolerance: float) -> Array:
        steps = self._steps(unknowns, weights)
        passes = range(_MAX_PASSES)
        for _ in self.problem.runtime.track(passes, len(passes), "ridge (may stop early)"):
            unknowns, gain, loss = next(steps)
            if gain <= tolerance * loss:
                break
        return unknowns

    def _steps(self, unknowns: Array, weights: Array) -> Iterator[tuple[Array, float, float]]:
        gradient, loss = self._sweep(unknowns, weights, self.targets)
        residual = -gradient
        direction = self.precondition(residual)
        progress = _dots(residual, direction)
        while True:
            curved, _ = self._sweep(direction, weights, np.zeros_like(self.targets))
            step = _ratio(progress, _dots(direction, curved))
            unknowns = unknowns + step * direction
            gain = float((step * progress).sum())
            loss -= gain
            yield unknowns, gain, loss
            residual -= step * curved
            eased = self.precondition(residual)
            progress, previous = _dots(residual, eased), progress
            direction = eased + _ratio(progress, previous) * direction

    def _sweep(self, unknowns: Array, weights: Array, targets: Array) -> tuple[Array, float]:
        """One pass over the cases: half the gradient of the loss, and the loss."""
        gradient = unknowns * np.float32(self.problem.penalty)
        gradient[:, -1] = 0
        loss = float(_dots(gradient, unknowns).sum())
        for cases in self.problem.chunks():
            blocks = self.problem.blocks(cases)
            errors = self.scores(blocks, unknowns) - targets[cases]
            weighted = errors * weights[cases, None]
            gradient += self.combine(blocks, weighted)
            loss += float((weighted * errors).sum())
        return gradient, loss

    def _preconditioner(self) -> Callable[[Array], Array]:
        """Invert the covariance of a sample, by Woodbury's identity."""
        problem, n_cases = self.problem, len(self.targets)
        sample = problem.labels.sample(np.random.default_rng(0), _SKETCH_CASES)
        blocks = problem.blocks(sample)
        gram = square(len(sample))
        for block, scale in zip(blocks, problem.scales, strict=True):
            gram = block.add_gram(gram, scale)
        # What the sample misses still has variance, for which a part of its mean norm stands in.
        shift = problem.penalty * len(sample) / n_cases + 0.5 * gram.trace() / len(sample)
        factor = cholesky(gram, np.full(len(sample), shift))

        def precondition(residual: Array) -> Array:
            projected = self.scores(blocks, residual) - residual[:, -1]
            eased = residual - self.combine(blocks, lapack.spotrs(factor, projected, lower=1)[0])
            eased[:, -1] = residual[:, -1] * (shift / len(sample))
            return eased

        return precondition


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("kf,kf->k", a, b, dtype=float)[:, None]


def _ratio(a: Array, b: Array) -> Array:
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0).astype(np.float32)
