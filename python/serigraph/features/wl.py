"""The Weisfeiler-Lehman subtree kernel: inner products of colour counts."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

from serigraph import _core
from serigraph._runtime import Runtime
from serigraph._sparse import InnerProducts, SparseRows
from serigraph._state import Array, State
from serigraph.features.vocabulary import Vocabulary
from serigraph.graphs.batch import GraphBatch


class WlKernel(State):
    n_iter: int
    vocabulary: Vocabulary
    counts: SparseRows  # of the fitted graphs

    @classmethod
    def fit(cls, graphs: GraphBatch, n_iter: int, runtime: Runtime) -> "WlKernel":
        vocabulary = Vocabulary.fit([_colours(graphs, n_iter)], runtime)
        counts = _count(graphs, int(n_iter), vocabulary, runtime)
        return cls(int(n_iter), vocabulary, SparseRows.of(counts))

    def __len__(self) -> int:
        return self.counts.matrix.shape[0]

    def select(self, graphs: Array) -> "WlKernel":
        """Keep some of the fitted graphs, and only the colours that they have."""
        counts = self.counts.matrix[graphs]
        used = np.flatnonzero(np.bincount(counts.indices, minlength=counts.shape[1]))
        vocabulary = self.vocabulary.select(used)
        return replace(self, vocabulary=vocabulary, counts=SparseRows.of(counts[:, used]))

    def features(self, graphs: GraphBatch, runtime: Runtime) -> csr_matrix:
        return _count(graphs, self.n_iter, self.vocabulary, runtime)

    def matrix(self, graphs: GraphBatch | None, normalize: bool, runtime: Runtime) -> Array:
        """Return the kernel of `graphs`, or of the fitted ones, against the fitted graphs."""
        if graphs is None:
            counts, norms = self.counts.matrix, self._squared_norms
        else:
            counts, colours = self.features(graphs, runtime), _colours(graphs, self.n_iter)
            # Colours that training never saw are part of a graph's own norm.
            norms = _core.squared_norms(colours, runtime.n_threads) if normalize else np.zeros(0)
        kernel = self._products.against(counts, runtime)
        if normalize:
            # A norm is 0, for an empty graph, or at least 1.
            kernel *= (np.maximum(norms, 1) ** -0.5)[:, None]
            kernel *= np.maximum(self._squared_norms, 1) ** -0.5
        return kernel

    @cached_property
    def _products(self) -> InnerProducts:
        return InnerProducts(self.counts.matrix, np.float64)

    @cached_property
    def _squared_norms(self) -> Array:
        counts = self.counts.matrix
        squares = np.square(counts.data, dtype=float), counts.indices, counts.indptr
        return csr_matrix(squares, shape=counts.shape) @ np.ones(counts.shape[1])


def _count(graphs: GraphBatch, n_iter: int, vocabulary: Vocabulary, runtime: Runtime) -> csr_matrix:
    colours = _colours(graphs, n_iter)  # this checks the graphs, for either device
    if runtime.gpu:
        return runtime.gpu.colour_counts(graphs, n_iter, vocabulary)
    return vocabulary.count(colours, runtime)


def _colours(graphs: GraphBatch, n_iter: int) -> "_core.Keys":
    arrays = graphs.labels, graphs.node_starts, graphs.edge_starts, graphs.neighbours
    return _core.wl_keys(*arrays, n_iter)
