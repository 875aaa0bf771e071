"""Ridge by preconditioned conjugate gradients, for many cases with many features.

A pass asks for the features again, a chunk at a time, so memory does not grow with the cases.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from serigraph._state import Array
from serigraph.heads.solvers import Problem, Solution, cholesky, square
from serigraph.heads.sweeps import LocalSweeper, Sums

_SKETCH_CASES = int(os.environ.get("SK", 3000))
_MAX_PASSES = 50
# A run stops when a pass gains less than this share of the remaining loss.
_HELD_OUT_TOLERANCE = 5e-3
_TOLERANCE = 5e-4


def solve_iterative(problem: Problem) -> Solution:
    system = _System(problem)
    # The probe joins late, which gives held-out scores and a warm start.
    zeros = np.zeros((problem.labels[:1].signs().shape[1], system.ends[-1] + 1), np.float32)
    rough = system.minimise(zeros, _HELD_OUT_TOLERANCE, without_probe=True)
    blocks = zip(problem.blocks(problem.probe), system.split(rough), strict=True)
    held_out = sum(block.dot(weights) for block, weights in blocks) + rough[:, -1]
    solved = system.minimise(rough, _TOLERANCE, without_probe=False)
    return Solution(system.split(solved), solved[:, -1].astype(float), held_out)


class _System:
    """The unknowns have a row a score: weights on the scaled features, then an intercept."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.ends = np.cumsum([len(shift) for shift in problem.shifts])
        self.roots = [float(np.sqrt(scale)) for scale in problem.scales]
        probe = problem.labels[problem.probe]
        # Adding the probe with negative weights takes it out.
        removed = replace(probe, weights=-probe.weights)
        self.removal = LocalSweeper(
            problem.features, problem.series[problem.probe], removed, problem.runtime.quiet()
        )
        self.precondition = self._preconditioner()

    def split(self, unknowns: Array) -> list[Array]:
        """Return each block's weights on its unscaled features."""
        parts = np.hsplit(unknowns, self.ends)
        return [part * root for part, root in zip(parts, self.roots, strict=False)]

    def minimise(self, unknowns: Array, tolerance: float, without_probe: bool) -> Array:
        steps = self._steps(unknowns, without_probe)
        passes = range(_MAX_PASSES)
        for _ in self.problem.runtime.track(passes, len(passes), "ridge (may stop early)"):
            unknowns, gain, loss = next(steps)
            if HOOK:
                HOOK(self, unknowns, gain, loss)
            if gain <= tolerance * loss:
                break
        return unknowns

    def _steps(self, unknowns: Array, without_probe: bool) -> Iterator[tuple[Array, float, float]]:
        gradient, loss = self._sweep(unknowns, True, without_probe)
        residual = -gradient
        direction = self.precondition(residual)
        progress = _dots(residual, direction)
        while True:
            curved, _ = self._sweep(direction, False, without_probe)
            step = _ratio(progress, _dots(direction, curved))
            unknowns = unknowns + step * direction
            gain = float((step * progress).sum())
            loss -= gain
            yield unknowns, gain, loss
            residual -= step * curved
            eased = self.precondition(residual)
            progress, previous = _dots(residual, eased), progress
            direction = eased + _ratio(progress, previous) * direction

    def _sweep(
        self, unknowns: Array, with_targets: bool, without_probe: bool
    ) -> tuple[Array, float]:
        """One pass over the cases: half the gradient of the loss, and the loss."""
        shifts, weights = self.problem.shifts, self.split(unknowns)
        intercepts = unknowns[:, -1] - sum(map(_shifted, weights, shifts))
        weights = [w if root else w[:, :0] for w, root in zip(weights, self.roots, strict=True)]
        sweepers = [self.problem.sweeper, self.removal][: 1 + without_probe]
        sums = Sums.total(*(sweep(weights, intercepts, with_targets) for sweep in sweepers))

        gradient = unknowns * np.float32(self.problem.penalty)
        gradient[:, -1] = 0
        loss = float(_dots(gradient, unknowns).sum()) + sums.loss
        gradient[:, -1] = sums.errors
        parts = np.hsplit(gradient, self.ends)
        for part, raw, shift, root in zip(parts, sums.gradients, shifts, self.roots, strict=False):
            if root:
                part += root * (raw - np.outer(sums.errors, shift))
        return gradient, loss

    def _preconditioner(self) -> Callable[[Array], Array]:
        """Invert the covariance of a sample, by Woodbury's identity."""
        problem, n_cases = self.problem, len(self.problem.sweeper)
        sample = problem.labels.sample(np.random.default_rng(0), _SKETCH_CASES)
        blocks = problem.blocks(sample)
        gram = square(len(sample))
        for block, scale in zip(blocks, problem.scales, strict=True):
            gram = block.add_gram(gram, scale)
        # What the sample misses still has variance, for which a part of its mean norm stands in.
        shift = problem.penalty * len(sample) / n_cases + float(
            os.environ.get("SF", 0.5)
        ) * gram.trace() / len(sample)
        factor = cholesky(gram, np.full(len(sample), shift))

        def precondition(residual: Array) -> Array:
            projected = sum(b.dot(w) for b, w in zip(blocks, self.split(residual), strict=True))
            factors = lapack.spotrs(factor, projected, lower=1)[0]
            parts = [
                block.combine(factors * r) for block, r in zip(blocks, self.roots, strict=True)
            ]
            return np.c_[
                residual[:, :-1] - np.hstack(parts), residual[:, -1] * (shift / len(sample))
            ]

        return precondition


HOOK = None


def _shifted(weights: Array, shift: Array) -> Array:
    return np.einsum("kf,f->k", weights, shift, dtype=float)


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("kf,kf->k", a, b, dtype=float)[:, None]


def _ratio(a: Array, b: Array) -> Array:
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0).astype(np.float32)
