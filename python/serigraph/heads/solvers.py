"""Weighted ridge regression with a free intercept, and its two exact solvers.

A solver minimises, over cases i and blocks k,

    sum_i w_i |y_i - b - sum_k W_k x_ik|^2 + penalty * sum_k |W_k|^2 / scale_k

and gives held-out scores for a probe: a sample of the cases.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, blas, lapack

from serigraph._labels import Labels
from serigraph._runtime import Runtime
from serigraph._state import Array
from serigraph.heads.blocks import Block, make_block
from serigraph.heads.metrics import Metric
from serigraph.heads.sweeps import Features, Sweeper

_CHUNK_FLOATS = 1 << 24


@dataclass(frozen=True)
class Problem:
    features: Features
    series: Any
    labels: Labels
    shifts: list[Array]
    scales: list[float]
    penalty: float
    probe: Array
    runtime: Runtime
    sweeper: Sweeper  # over all the cases, of which `series` may be only a sample
    metrics: Sequence[Metric]  # the solvers see the features only through these

    def blocks(self, cases: slice | Array, quiet: bool = True) -> list[Block]:
        rows = self.features.rows(
            self.series[cases], self.runtime.quiet() if quiet else self.runtime
        )
        parts = zip(self.metrics, rows, self.shifts, strict=True)
        return [make_block(m.forward(r), shift, self.runtime) for m, r, shift in parts]

    def chunks(self) -> list[slice]:
        size = max(256, _CHUNK_FLOATS // sum(map(len, self.shifts)))
        return [slice(start, start + size) for start in range(0, len(self.labels), size)]


class Solution(NamedTuple):
    weights: list[Array]  # for each block, (n_scores, n_features)
    intercepts: Array  # of the shifted features
    held_out: Array  # (n_probes, n_scores)


class DualFit(NamedTuple):
    factors: Array  # the weights are this combination of the cases
    intercepts: Array
    held_out: Array


def combine(blocks: list[Block], scales: Sequence[float], factors: Array) -> list[Array]:
    """Return each block's weights, from the factors of the cases."""
    return [block.combine(factors * scale) for block, scale in zip(blocks, scales, strict=True)]


def offsets(weights: Array, shift: Array) -> Array:
    """Return what a shift of the features adds to each score."""
    return np.einsum("kf,f->k", weights, shift, dtype=float)


def square(size: int) -> Array:
    """Start a symmetric matrix. Only its lower triangle is ever written; the rest stays 0."""
    return np.zeros((size, size), np.float32, order="F")


def fit_gram(gram: Array, labels: Labels, penalty: float, n_probes: int | None = None) -> DualFit:
    """Solve from a Gram matrix, which is overwritten.

    Held-out scores are exact leave-one-out, for every case or for the last n_probes.
    """
    n_cases = len(labels)
    # The intercept absorbs a constant. Without one, the Gram matrix of centred features is
    # singular, and leave-one-out loses its digits at small penalties.
    constant = 0.05 * float(gram.trace()) / n_cases
    gram = blas.ssyr(constant, np.ones(n_cases, np.float32), a=gram, lower=1, overwrite_a=1)
    # A weight is a case's own share of the penalty; the floor stands in for zero.
    noise = penalty / np.maximum(labels.weights, 1e-12)
    factor = cholesky(gram, noise)
    targets = labels.signs()
    solved = lapack.spotrs(factor, np.c_[targets, np.ones(n_cases, np.float32)], lower=1)[0]
    solved, ones = solved[:, :-1].astype(float), solved[:, -1].astype(float)
    intercepts = solved.sum(axis=0) / ones.sum()
    factors = solved - ones[:, None] * intercepts

    # The end of the inverse's diagonal needs only the end of the factor.
    probe = slice(-(n_probes or n_cases), None)
    inverse = lapack.strtri(factor[probe, probe], lower=1, overwrite_c=1)[0]
    diagonal = np.einsum("ij,ij->j", inverse, inverse) - ones[probe] ** 2 / ones.sum()
    residuals = factors[probe] / np.maximum(diagonal, 1e-30)[:, None]
    return DualFit(factors, intercepts, targets[probe] - residuals)


def solve_dual(problem: Problem) -> Solution:
    """Factor the cases-by-cases matrix: exact, for few cases."""
    probe_last = np.r_[np.delete(np.arange(len(problem.labels)), problem.probe), problem.probe]
    blocks, labels = problem.blocks(probe_last, quiet=False), problem.labels[probe_last]
    gram = square(len(labels))
    steps = [*zip(blocks, problem.scales, strict=True), None]
    for step in problem.runtime.track(steps, len(steps), "ridge"):
        if step is None:
            fit = fit_gram(gram, labels, problem.penalty, len(problem.probe))
        elif step[1]:
            gram = step[0].add_gram(gram, step[1])
    return Solution(combine(blocks, problem.scales, fit.factors), fit.intercepts, fit.held_out)


def solve_primal(problem: Problem) -> Solution:
    """Factor the features-by-features matrix: exact, for few features and any number of cases."""
    roots = np.sqrt(problem.scales).astype(np.float32)

    def design(cases: slice | Array) -> Array:
        parts = [b.dense() * root for b, root in zip(problem.blocks(cases), roots, strict=True)]
        return np.hstack([*parts, np.ones((len(parts[0]), 1), np.float32)])

    labels, targets = problem.labels, problem.labels.signs()
    size = sum(map(len, problem.shifts)) + 1
    covariance, moments = square(size), np.zeros((size, targets.shape[1]), np.float32)
    chunks = problem.chunks()
    for cases in problem.runtime.track(chunks, len(chunks), "ridge"):
        root_weights = np.sqrt(labels.weights[cases], dtype=np.float32)[:, None]
        columns = (design(cases) * root_weights).T
        covariance = blas.ssyrk(1.0, columns, 1.0, covariance, lower=1, overwrite_c=1)
        moments += blas.sgemm(1.0, columns, targets[cases] * root_weights)
    factor = cholesky(covariance, np.r_[np.full(size - 1, problem.penalty), 0])
    solved = lapack.spotrs(factor, moments, lower=1)[0]

    columns, own = design(problem.probe).T, targets[problem.probe]
    residuals = own - blas.sgemm(1.0, columns, solved, trans_a=1)
    whitened = blas.strsm(1.0, factor, columns, lower=1, overwrite_b=1)
    leverage = np.einsum("ij,ij->j", whitened, whitened) * labels.weights[problem.probe]
    held_out = own - residuals / np.maximum(1 - leverage, 1e-6)[:, None]
    parts = np.split(solved[:-1], np.cumsum([len(shift) for shift in problem.shifts])[:-1])
    weights = [np.ascontiguousarray(part.T * root) for part, root in zip(parts, roots, strict=True)]
    return Solution(weights, solved[-1].astype(float), held_out)


def cholesky(matrix: Array, diagonal: Array) -> Array:
    matrix[np.diag_indices(len(matrix))] += diagonal
    factor, failed = lapack.spotrf(matrix, lower=1, clean=0, overwrite_a=1)
    if failed:
        raise LinAlgError("the penalty is too small for float32")
    return factor
