"""Passes over all the cases, which give the gradient of a least-squares loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from serigraph._labels import Labels
from serigraph._runtime import Runtime
from serigraph._state import Array
from serigraph.heads.blocks import make_block

_CHUNK_CASES = 2048  # for each thread
_CHUNK_FLOATS = 1 << 25


class Features(Protocol):
    """A fitted feature map in blocks. Its `series` can be cut like an array."""

    def rows(self, series: Any, runtime: Runtime) -> Sequence[Any]:
        """Return a new matrix for each block."""

    def sweep(
        self,
        series: Any,
        weights: list[Array],
        offsets: Array,
        case_weights: Array,
        runtime: Runtime,
    ) -> tuple[list[Array], Array]:
        """Return each block's sum of case weight * error * row, and the errors: scores + offsets.

        A block whose weights are empty is skipped.
        """


class Sums(NamedTuple):
    """Over cases: of weight * error * features for each block, and of weight * error."""

    gradients: list[Array]
    errors: Array

    @staticmethod
    def total(*parts: "Sums") -> "Sums":
        gradients, errors = zip(*parts, strict=True)
        return Sums(
            [reduce(np.add, g) for g in zip(*gradients, strict=True)], reduce(np.add, errors)
        )


class Sweeper(Protocol):
    def __len__(self) -> int:
        """Count the cases."""

    def __call__(self, weights: list[Array], intercepts: Array, with_targets: bool) -> Sums:
        """Pass over the cases. An error is a score, less its target if `with_targets`.

        Scores beyond those of the classes have no targets.
        """


# Gives a sweeper over cases that other processes hold.
Remote = Callable[[Features], Sweeper]


@dataclass(frozen=True)
class LocalSweeper:
    """Cases that this process can reach. Their features exist a chunk at a time."""

    features: Features
    series: Any
    labels: Labels
    runtime: Runtime

    def __len__(self) -> int:
        return len(self.labels)

    def __call__(self, weights: list[Array], intercepts: Array, with_targets: bool) -> Sums:
        sums = Sums([np.zeros(matrix.shape) for matrix in weights], np.zeros(len(intercepts)))
        size = _CHUNK_CASES * self.runtime.n_threads
        for start in range(0, len(self), size):
            chunk, labels = self.series[start : start + size], self.labels[start : start + size]
            targets = labels.signs() * with_targets
            targets = np.pad(targets, ((0, 0), (0, len(intercepts) - targets.shape[1])))
            offsets = (intercepts - targets).astype(np.float32)
            case_weights = labels.weights.astype(np.float32)
            gradients, errors = self.features.sweep(
                chunk, weights, offsets, case_weights, self.runtime
            )
            sums = Sums.total(sums, Sums(gradients, (errors * labels.weights[:, None]).sum(axis=0)))
        return sums


def sweep_blocks(
    features: Features,
    series: Any,
    weights: list[Array],
    offsets: Array,
    case_weights: Array,
    runtime: Runtime,
) -> tuple[list[Array], Array]:
    """`Features.sweep` through the matrices of `rows`."""
    size = max(256, _CHUNK_FLOATS // sum(matrix.shape[1] for matrix in weights))
    gradients, errors = [np.zeros_like(matrix) for matrix in weights], offsets.copy()
    for start in range(0, len(offsets), size):
        cases = slice(start, start + size)
        blocks = [
            (make_block(rows, np.zeros(rows.shape[1], np.float32), runtime), matrix, gradient)
            for rows, matrix, gradient in zip(
                features.rows(series[cases], runtime), weights, gradients, strict=True
            )
            if matrix.size
        ]
        errors[cases] += sum(block.dot(matrix) for block, matrix, _ in blocks)
        for block, _, gradient in blocks:
            gradient += block.combine(errors[cases] * case_weights[cases, None])
    return gradients, errors
