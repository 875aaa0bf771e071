"""Ridge regression on +1 and -1 targets, tuned and calibrated by leave-one-out."""

from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, blas
from scipy.sparse import csr_matrix

from serigraph._labels import Labels
from serigraph._runtime import Runtime
from serigraph._state import Array, State
from serigraph.heads.blocks import Block, blas_work, make_block
from serigraph.heads.calibration import by_class, fit_temperature
from serigraph.heads.iterative import solve_iterative
from serigraph.heads.metrics import Metric
from serigraph.heads.mixing import Mixing
from serigraph.heads.solvers import (
    DualFit,
    Problem,
    Solution,
    combine,
    fit_gram,
    offsets,
    solve_dual,
    solve_primal,
    square,
)
from serigraph.heads.sweeps import Features, LocalSweeper, Sweeper

Point = tuple[int, ...]

_TUNING_CASES = 1000
_MAX_DUAL_CASES = 10_000
_MAX_PRIMAL_FEATURES = 8192
_DEFAULT_TEMPERATURE = 0.2


@dataclass(frozen=True)
class RidgeGrid:
    """The settings from which leave-one-out chooses, each in ascending order."""

    penalties: tuple[float, ...]
    # For each block, the weights that it may get once it is scaled to unit mean squared norm.
    # Without any, the features are taken as they are.
    block_weights: tuple[tuple[float, ...], ...] = ()
    metrics: tuple[type[Metric], ...] = ()  # for each block
    # Up to this many cases all take part in the choice; past it, a sample of 1,000 does.
    max_exact_cases: int = 1500
    mixes_classes: bool = False  # see `heads.mixing`


class RidgeHead(State):
    weights: tuple[Array, ...]  # for each block, (n_scores, n_features); empty if it is unused
    intercepts: Array
    temperature: float
    penalty: float
    block_weights: tuple[float, ...]
    shifts: tuple[Array, ...] = ()  # near each feature's training mean; format 1 lacks them

    @classmethod
    def fit(
        cls,
        features: Features,
        series: Any,
        labels: Labels,
        grid: RidgeGrid,
        rng: np.random.Generator,
        runtime: Runtime,
        sweeper: Sweeper | None = None,
    ) -> "RidgeHead":
        """Fit to features that need not all fit in memory.

        With a `sweeper`, the series and labels are a sample of the cases that it passes over.
        """
        sweeper = sweeper or LocalSweeper(features, series, labels, runtime.quiet())
        n_probes = _TUNING_CASES if len(sweeper) > grid.max_exact_cases else len(labels)
        if len(sweeper) > len(labels):
            n_probes = min(_TUNING_CASES, len(labels) * 2 // 3)
        probe = labels.sample(rng, n_probes)
        rows = features.rows(series[probe], runtime)
        n_scores = len(labels.classes)
        with runtime.blas(len(probe) ** 3 + sum(blas_work(matrix, n_scores) for matrix in rows)):
            kinds = grid.metrics or (Metric,) * len(rows)
            metrics = [kind(matrix) for kind, matrix in zip(kinds, rows, strict=False)]
            blocks = [
                make_block(m.forward(r), None, runtime) for m, r in zip(metrics, rows, strict=True)
            ]
            shifts = [block.shift for block in blocks]
            penalty, block_weights, scales, fit = _tune(blocks, labels[probe], grid, runtime)

            def finish(
                penalty: float, temperature: float, weights: list[Array], intercepts: Array
            ) -> "RidgeHead":
                used = list(zip(metrics, weights, shifts, scales, strict=True))
                return cls(
                    tuple(
                        np.ascontiguousarray(m.back(w)) if s else w[:, :0] for m, w, _, s in used
                    ),
                    intercepts - sum(offsets(w, shift) for _, w, shift, _ in used),
                    temperature,
                    penalty,
                    block_weights,
                    tuple(m.inverse(shift) if s else shift[:0] for m, _, shift, s in used),
                )

            if len(probe) == len(sweeper):
                # The cases' factors are far fewer than the weights that they stand for.
                temperature, (factors,), intercepts = _calibrate(
                    [fit.factors.T], fit.intercepts, fit.held_out, labels, grid
                )
                return finish(penalty, temperature, combine(blocks, scales, factors.T), intercepts)
        del blocks, rows
        problem = Problem(
            features, series, labels, shifts, scales, penalty, probe, runtime, sweeper, metrics
        )
        with runtime.blas():
            solution, penalty = _solve(problem)
            return finish(penalty, *_calibrate(*solution, labels[probe], grid))

    def shift(self, block: int) -> Array:
        return (
            self.shifts[block]
            if self.shifts
            else np.zeros(self.weights[block].shape[1], np.float32)
        )

    def scores(self, X: csr_matrix, runtime: Runtime) -> Array:
        """Score one sparse block. Dense features are scored inside their own kernels."""
        return X @ self._weights_by_feature + self.intercepts

    @cached_property
    def _weights_by_feature(self) -> Array:
        return np.ascontiguousarray(self.weights[0].T)


def _calibrate(
    weights: list[Array], intercepts: Array, held_out: Array, labels: Labels, grid: RidgeGrid
) -> tuple[float, list[Array], Array]:
    """Return the temperature, and the weights and intercepts after any mixing of the classes."""
    temperature = fit_temperature(held_out, labels, _DEFAULT_TEMPERATURE)
    if grid.mixes_classes and (mixing := Mixing.fit(by_class(held_out), labels, temperature)):
        return temperature, [mixing.weights(w) for w in weights], mixing.intercepts(intercepts)
    return temperature, weights, intercepts


def _tune(
    blocks: list[Block], labels: Labels, grid: RidgeGrid, runtime: Runtime
) -> tuple[float, tuple[float, ...], list[float], DualFit]:
    """Walk the grid downhill in leave-one-out error.

    A step costs a Cholesky factor and its inverse, which is a small part of the eigendecomposition
    that each choice of block weights would need to try every penalty at once.
    """
    grams = [block.add_gram(square(len(labels)), 1.0) for block in blocks]
    # A point on the grid has an index for the penalty, and one for each block's weight.
    axes = (grid.penalties, *(grid.block_weights[: len(blocks)] or [(1.0,)] * len(blocks)))
    norms = [float(gram.trace()) / len(labels) for gram in grams]
    targets, weights = labels.signs(), labels.testable_weights()

    def settings(point: Point) -> tuple[float, ...]:
        return tuple(float(axis[index]) for axis, index in zip(axes, point, strict=True))

    def scales(point: Point) -> list[float]:
        pairs = zip(settings(point)[1:], norms, strict=True)
        return [w if not grid.block_weights else w / n if n > 1e-10 else 0.0 for w, n in pairs]

    @cache
    def trial(point: Point) -> tuple[float, DualFit | None]:
        (first, scale), *others = zip(grams, scales(point), strict=True)
        mixed = first * np.float32(scale)
        for gram, scale in others:
            blas.saxpy(gram.ravel("F"), mixed.ravel("F"), a=scale)
        try:
            fit = fit_gram(mixed, labels, settings(point)[0])
        except LinAlgError:
            return np.inf, None
        return float(weights @ np.square(targets - fit.held_out).sum(axis=1)), fit

    def descend(point: Point, axis: int) -> Point:
        """Move along one axis while that helps; penalties go two at a time once a move has."""
        for sign in (1, -1) if trial(point)[1] else (1,):  # a failed factor needs more penalty
            start, stride = point, 1
            while True:
                index = min(max(point[axis] + sign * stride, 0), len(axes[axis]) - 1)
                moved = (*point[:axis], index, *point[axis + 1 :])
                if moved == point or trial(moved)[0] >= trial(point)[0] < np.inf:
                    break
                point, stride = moved, 1 if axis else 2
            if point != start:
                break
        return point

    # Scaled blocks tend to want a small penalty, and raw counts one near a case's squared norm.
    guess = 0.03 if grid.block_weights else sum(norms)
    step = min(int(np.searchsorted(grid.penalties, guess)), len(grid.penalties) - 1)
    point = (step, *(int(len(axis) > 1 and block == 1) for block, axis in enumerate(axes[1:])))
    rounds = range(len(grid.penalties))
    for _ in runtime.track(rounds, len(rounds), "tuning (may stop early)"):
        point, before = reduce(descend, range(len(axes)), point), point
        if point == before:
            break
    fit = trial(point)[1]
    if fit is None:
        raise ValueError("the features are too large for any ridge penalty; scale them down")
    return settings(point)[0], settings(point)[1:], scales(point), fit


def _solve(problem: Problem) -> tuple[Solution, float]:
    """Run the solver that suits the size, with a larger penalty if float32 needs one."""
    n_cases, n_features = len(problem.labels), sum(map(len, problem.shifts))
    if len(problem.sweeper) > n_cases:
        solver = solve_iterative
    elif n_features <= min(n_cases, _MAX_PRIMAL_FEATURES):
        solver = solve_primal
    elif n_cases <= _MAX_DUAL_CASES:
        solver = solve_dual
    else:
        solver = solve_iterative
    while True:
        try:
            return solver(problem), problem.penalty
        except LinAlgError:
            problem = replace(problem, penalty=problem.penalty * 10)
