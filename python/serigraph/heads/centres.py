"""Heads that compare term frequencies with a few centres a class, by cosine."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, vstack

from serigraph._labels import Labels
from serigraph._runtime import Runtime, without_openmp
from serigraph._sparse import InnerProducts, SparseRows
from serigraph._state import Array, State
from serigraph.heads.calibration import cross_validated_temperature, fold_two_classes

_DEFAULT_TEMPERATURE = 0.05

# Returns the centres, class by class, and how many each class has.
FindCentres = Callable[[csr_matrix, Labels], tuple[csr_matrix, Array]]


class CentreHead(State):
    centres: SparseRows  # of unit length, class by class
    starts: Array  # of each class's centres
    log_weights: Array  # a class's weight multiplies its probability
    temperature: float

    @classmethod
    def fit(
        cls,
        X: csr_matrix,
        labels: Labels,
        find: FindCentres,
        rng: np.random.Generator,
        runtime: Runtime,
    ) -> "CentreHead":
        def uncalibrated(cases: slice | Array) -> "CentreHead":
            centres, counts = find(X[cases], labels[cases])
            centres.sort_indices()
            values = centres.data * _inverse_norms(centres).repeat(np.diff(centres.indptr))
            units = replace(SparseRows.of(centres), values=values.astype(np.float32))
            return cls(units, counts.cumsum() - counts, np.zeros(len(counts)), 1.0)

        temperature = cross_validated_temperature(
            lambda train, test: uncalibrated(train).scores(X[test], runtime),
            replace(labels, weights=np.ones(len(labels))),
            _DEFAULT_TEMPERATURE,
            rng,
        )
        weights = np.bincount(labels.codes, labels.weights) / np.bincount(labels.codes)
        log_weights = np.log(np.maximum(weights, 1e-300))
        return replace(uncalibrated(slice(None)), log_weights=log_weights, temperature=temperature)

    @cached_property
    def _products(self) -> InnerProducts:
        return InnerProducts(self.centres.matrix, np.float64, dense_share=1.0)

    def scores(self, X: csr_matrix, runtime: Runtime) -> Array:
        cosines = self._products.against(X, runtime) * _inverse_norms(X)
        best = np.maximum.reduceat(cosines, self.starts, axis=1)
        return fold_two_classes(best + self.temperature * self.log_weights)


def class_vectors(X: csr_matrix, labels: Labels) -> tuple[csr_matrix, Array]:
    """BOSS-VS: each class is one document, with sublinear tf, and idf over the classes."""
    n_classes = len(labels.classes)
    starts = np.r_[0, np.bincount(labels.codes, minlength=n_classes).cumsum()]
    members = np.ones(len(labels)), labels.codes.argsort(kind="stable"), starts
    sums = csr_matrix(members, (n_classes, len(labels))) @ X
    n_with = np.bincount(sums.indices)[sums.indices]
    sums.data = (1 + np.log(sums.data)) * (1 + np.log(n_classes / n_with))
    return sums, np.ones(n_classes, int)


def kmeans_centres(
    X: csr_matrix, labels: Labels, n_centres: int, seed: int
) -> tuple[csr_matrix, Array]:
    """MB-K-BOSS-VS: mini-batch k-means in each class. A small class keeps its cases."""
    from sklearn.cluster import MiniBatchKMeans

    parts = []
    for code in range(len(labels.classes)):
        members = X[labels.codes == code]
        if members.shape[0] > n_centres:
            model = MiniBatchKMeans(n_centres, n_init=1, compute_labels=False, random_state=seed)
            with without_openmp():
                members = csr_matrix(model.fit(members).cluster_centers_)
        parts.append(members)
    return vstack(parts, format="csr"), np.array([part.shape[0] for part in parts])


def _inverse_norms(X: csr_matrix) -> Array:
    owners = np.arange(X.shape[0]).repeat(np.diff(X.indptr))
    norms = np.sqrt(np.bincount(owners, np.square(X.data, dtype=float), X.shape[0]))
    return 1 / np.where(norms > 0, norms, 1)[:, None]
