"""The products that a ridge solver needs from a block of features.

All of them go through SciPy's BLAS. NumPy bundles a second one, and the two thread pools would
take the cores from each other.
"""

import numpy as np
from scipy.linalg import blas

from serigraph._state import Array


class DenseBlock:
    """Rows of features less a shift that is near their mean, which keeps float32 sums accurate."""

    def __init__(self, rows: Array, shift: Array | None) -> None:
        """Take over `rows`, a C-contiguous float32 array. The shift defaults to their mean."""
        self.shape = rows.shape
        self.shift = rows.mean(axis=0) if shift is None else shift
        rows -= self.shift
        self._columns = rows.T

    def dense(self) -> Array:
        return self._columns.T

    def add_gram(self, gram: Array, scale: float) -> Array:
        """Add scale * X X' to the lower triangle of a Fortran-ordered matrix."""
        return blas.ssyrk(scale, self._columns, 1.0, gram, trans=1, lower=1, overwrite_c=1)

    def dot(self, weights: Array) -> Array:
        """Return X W' for weights W of shape (n_scores, n_features)."""
        return blas.sgemm(1.0, self._columns, weights.T, trans_a=1)

    def combine(self, factors: Array) -> Array:
        """Return F' X, (n_scores, n_features), for factors F of shape (n_cases, n_scores)."""
        return blas.sgemm(1.0, self._columns, np.asfortranarray(factors, np.float32)).T


Block = DenseBlock


def make_block(rows: Array, shift: Array | None = None) -> Block:
    return DenseBlock(rows, shift)
