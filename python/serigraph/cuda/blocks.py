"""The ridge head's products with features that are on a GPU."""

import numpy as np
from torch import Tensor

from serigraph._state import Array
from serigraph.cuda.precision import product


class GpuBlock:
    """See `DenseBlock`. Only results that are small beside the features return to the host."""

    def __init__(self, rows: Tensor, shift: Array | None) -> None:
        self.shift = rows.mean(dim=0).cpu().numpy() if shift is None else shift
        self._rows = rows.sub_(rows.new_tensor(self.shift))

    def dense(self) -> Array:
        return self._rows.cpu().numpy()

    def add_gram(self, gram: Array, scale: float) -> Array:
        gram += product(self._rows, self._rows.T).mul_(scale).triu_().cpu().numpy().T
        return gram

    def dot(self, weights: Array) -> Array:
        return product(self._rows, self._rows.new_tensor(weights).T).cpu().numpy()

    def combine(self, factors: Array) -> Array:
        combined = product(self._rows.new_tensor(factors).T, self._rows)
        return np.ascontiguousarray(combined.cpu().numpy())
