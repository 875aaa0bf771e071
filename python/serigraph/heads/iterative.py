"""Ridge by preconditioned conjugate gradients, for many cases with many features.

A pass computes the features again, a chunk at a time, so memory does not grow with the cases. The
probe is held out until further passes stop helping it, and then joins the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from serigraph._state import Array
from serigraph.heads.blocks import Block
from serigraph.heads.solvers import Problem, Solution, cholesky, combine, offsets, square
from serigraph.heads.sweeps import LocalSweeper, Sums, Sweeper

_SKETCH_CASES = 3000, 6000  # for the preconditioner: a twentieth of the cases, within this range
_SKETCH_FLOATS = 1 << 27
_MAX_PASSES = 18
# It stops once this many passes in a row gain less than this share of the probe's loss.
_PATIENCE, _MIN_GAIN = 2, 0.007
_JOINING_PASSES = 40  # times the probe's share of the cases


class _Iterate(NamedTuple):
    unknowns: Array
    residual: Array  # minus half the gradient of the loss


def solve_iterative(problem: Problem) -> Solution:
    probe = problem.labels[problem.probe]
    added = LocalSweeper(
        problem.features, problem.series[problem.probe], probe, problem.runtime.quiet()
    )
    # Adding the probe with negative weights takes it out.
    others = problem.sweeper, replace(added, labels=replace(probe, weights=-probe.weights))
    targets = probe.signs()
    means, first_sums = _first_pass(problem, others, targets.shape[1])
    centred = replace(problem, shifts=means)
    system, blocks = _System(centred), centred.blocks(problem.probe)

    def held_out(unknowns: Array) -> Array:
        pairs = zip(blocks, system.split(unknowns), strict=True)
        return sum(block.dot(weights) for block, weights in pairs) + unknowns[:, -1]

    zeros = np.zeros((targets.shape[1], system.ends[-1] + 1), np.float32)
    origin = best = _Iterate(zeros, -system.gradient_from(first_sums))
    least, n_best, n_idle = np.inf, 0, 0
    steps = enumerate(islice(system.steps(origin, others), _MAX_PASSES), 1)
    for number, iterate in problem.runtime.track(steps, _MAX_PASSES, "ridge (stops early)"):
        loss = float(probe.weights @ np.square(held_out(iterate.unknowns) - targets).sum(axis=1))
        n_idle = n_idle + 1 if loss >= (1 - _MIN_GAIN) * least else 0
        if loss < least:
            best, least, n_best = iterate, loss, number
        if n_idle == _PATIENCE:
            break

    start, n_last = best, min(1 + _JOINING_PASSES * len(probe) // len(problem.sweeper), _MAX_PASSES)
    if loss > (1 + _MIN_GAIN) * least:
        # Further passes overfit. The good ones are taken again with the probe, if they are few.
        start, n_last = (origin, n_best) if n_best <= n_last else (best, 1)
    start = start._replace(residual=start.residual - system.gradient(start.unknowns, [added], True))
    *_, (solved, _) = islice(system.steps(start, [problem.sweeper]), n_last)
    weights, moves = system.split(solved), map(np.subtract, problem.shifts, centred.shifts)
    intercepts = solved[:, -1] + sum(map(offsets, weights, moves))
    return Solution(weights, intercepts, held_out(best.unknowns))


def _first_pass(
    problem: Problem, sweepers: Sequence[Sweeper], n_scores: int
) -> tuple[list[Array], Sums]:
    """Return the features' means, and the sums for weights of zero.

    The means must be exact: an error in them acts as a second, slow intercept. They come from one
    more score, whose error is always 1.
    """
    blocks = list(zip(problem.shifts, problem.scales, problem.metrics, strict=True))
    zeros = [
        np.zeros((n_scores + 1, len(shift) * (scale > 0)), np.float32) for shift, scale, _ in blocks
    ]
    intercepts = np.r_[np.zeros(n_scores), 1]
    totals, errors = Sums.total(*(sweep(zeros, intercepts, True) for sweep in sweepers))
    means = [
        metric.forward(total[-1:] / errors[-1])[0].astype(np.float32) if scale else shift
        for (shift, scale, metric), total in zip(blocks, totals, strict=True)
    ]
    return means, Sums([total[:-1] for total in totals], errors[:-1])


class _System:
    """The unknowns have a row a score: weights on the scaled features, then an intercept."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.ends = np.cumsum([len(shift) for shift in problem.shifts])
        self.roots = [float(np.sqrt(scale)) for scale in problem.scales]
        self._sketch, self._factor, self._intercept_scale = self._factor_sample()

    def split(self, unknowns: Array) -> list[Array]:
        """Return each block's weights on its unscaled features."""
        parts = np.hsplit(unknowns, self.ends)
        return [part * root for part, root in zip(parts, self.roots, strict=False)]

    def steps(self, start: _Iterate, sweepers: Sequence[Sweeper]) -> Iterator[_Iterate]:
        """Each step takes one pass."""
        unknowns, residual = start
        direction = self.precondition(residual)
        progress = _dots(residual, direction)
        while True:
            curved = self.gradient(direction, sweepers, False)
            curved[:, :-1] += self.problem.penalty * direction[:, :-1]
            step = _ratio(progress, _dots(direction, curved))
            unknowns, residual = unknowns + step * direction, residual - step * curved
            yield _Iterate(unknowns, residual)
            eased = self.precondition(residual)
            progress, previous = _dots(residual, eased), progress
            direction = eased + _ratio(progress, previous) * direction

    def gradient(self, unknowns: Array, sweepers: Sequence[Sweeper], with_targets: bool) -> Array:
        """Return half the gradient of the squared errors, without the penalty."""
        shifts, metrics, weights = self.problem.shifts, self.problem.metrics, self.split(unknowns)
        intercepts = unknowns[:, -1] - sum(map(offsets, weights, shifts))
        mapped = zip(metrics, weights, self.roots, strict=True)
        weights = [metric.back(w) if root else w[:, :0] for metric, w, root in mapped]
        sums = Sums.total(*(sweep(weights, intercepts, with_targets) for sweep in sweepers))
        return self.gradient_from(sums)

    def gradient_from(self, sums: Sums) -> Array:
        shifts, metrics = self.problem.shifts, self.problem.metrics
        gradient = np.zeros((len(sums.errors), self.ends[-1] + 1), np.float32)
        gradient[:, -1] = sums.errors
        for block, part in enumerate(np.hsplit(gradient, self.ends)[:-1]):
            if root := self.roots[block]:
                uncentred = metrics[block].forward(sums.gradients[block])
                part += root * (uncentred - np.outer(sums.errors, shifts[block]))
        return gradient

    def _factor_sample(self) -> tuple[list[Block], Array, float]:
        problem, n_cases = self.problem, len(self.problem.sweeper)
        size = min(
            np.clip(n_cases // 20, *_SKETCH_CASES), max(_SKETCH_FLOATS // self.ends[-1], 1000)
        )
        # The probe stays out of this too, or the weights would stray along its cases.
        others = np.delete(np.arange(len(problem.labels)), problem.probe)
        sample = others[problem.labels[others].sample(np.random.default_rng(0), int(size))]
        blocks = problem.blocks(sample)
        gram = square(len(sample))
        for block, scale in zip(blocks, problem.scales, strict=True):
            gram = block.add_gram(gram, scale) if scale else gram
        # What the sample misses still has variance, for which its mean norm stands in.
        shift = problem.penalty * len(sample) / n_cases + gram.trace() / len(sample)
        return blocks, cholesky(gram, np.full(len(sample), shift)), float(shift / len(sample))

    def precondition(self, residual: Array) -> Array:
        """Invert the covariance of the sample, by Woodbury's identity."""
        projected = sum(b.dot(w) for b, w in zip(self._sketch, self.split(residual), strict=True))
        factors = lapack.spotrs(self._factor, projected, lower=1)[0]
        parts = combine(self._sketch, self.roots, factors)
        return np.c_[residual[:, :-1] - np.hstack(parts), residual[:, -1] * self._intercept_scale]


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("kf,kf->k", a, b, dtype=float)[:, None]


def _ratio(a: Array, b: Array) -> Array:
    return np.divide(a, b, out=np.zeros_like(a), where=b > 0).astype(np.float32)
