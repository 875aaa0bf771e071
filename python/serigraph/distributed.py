"""Fitting, features and predictions on Dask arrays.

Dask schedules the work and repeats what a lost worker held. Each task runs the usual kernels on one
thread. The tasks go to the current `distributed.Client` or, without one, to this process's threads.
"""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from serigraph._extras import require

require("distributed", "serigraph.distributed")

import dask
import dask.array as da

from serigraph._arrays import Names, as_cases, padded, with_channel_names
from serigraph._input import InputSpec, counting_from
from serigraph._labels import Labels
from serigraph._options import make_rng
from serigraph._runtime import Runtime
from serigraph._state import Array
from serigraph.classifiers.default import SerigraphClassifier
from serigraph.classifiers.scale_boss import ScaleBossClassifier
from serigraph.heads.sweeps import Features, LocalSweeper, Sums

_SAMPLE_CASES = 10_000  # that are gathered; no more than these are simply fitted here
_SAMPLE_VALUES = 1 << 26
_FAN_IN = 8


def fit(estimator: Any, X: Any, y: Any = None) -> Any:
    """Fit an estimator to a Dask array of cases, and return it.

    The features are fitted here, to a sample. The ridge head of `SerigraphClassifier` or
    `ScaleBossClassifier` is then fitted to all the cases, where they are. X is read once a pass, so
    persist it first if it is slow to compute.
    """
    X, names = _by_case(X, estimator.layout)
    is_ridge = isinstance(estimator, SerigraphClassifier) or (
        isinstance(estimator, ScaleBossClassifier) and estimator.classifier == "ridge"
    )
    if hasattr(estimator, "predict") and not is_ridge:
        raise ValueError(
            "only SerigraphClassifier, and ScaleBossClassifier with classifier='ridge', can be "
            "fitted on a cluster; fit this model locally, and it can then predict on one"
        )
    runtime, rng = estimator._begin_fit(None), make_rng(getattr(estimator, "random_state", 0))
    y = y.compute() if dask.is_dask_collection(y) else y
    size = int(np.clip(_SAMPLE_VALUES // np.prod(X.shape[1:]), 100, _SAMPLE_CASES))
    if y is None and not is_ridge:
        sample = np.sort(rng.permutation(len(X))[:size])
        return estimator.fit(with_channel_names(_gather(X, sample), names))
    labels = Labels.of(y, len(X), getattr(estimator, "class_weight", None))
    sample = np.union1d(labels.sample(rng, size), np.unique(labels.codes, return_index=True)[1])
    gathered = with_channel_names(_gather(X, sample), names)
    with counting_from(sample):
        if len(sample) == len(X) or not is_ridge:
            return estimator.fit(gathered, labels.classes[labels.codes[sample]])
        spec, series = InputSpec.fit(gathered, estimator.layout, runtime)

    def remote(features: Features) -> _Sweeper:
        job = _Job(features, spec, None if names else estimator.layout)
        parts = [_shared(labels[start:end]) for start, end in _bounds(X)]
        return _Sweeper(X, *dask.persist(_shared(job), parts))

    fitted = estimator._fit_labels(series, labels[sample], runtime, remote)
    vars(estimator).update(fitted, classes_=labels.classes, input_=spec)
    return estimator


def transform(estimator: Any, X: Any) -> Any:
    """Return a lazy Dask array of a fitted transformer's output. Sparse blocks stay sparse."""
    return _map(estimator, "transform", X)


def predict(estimator: Any, X: Any) -> Any:
    """Return a lazy Dask array of a fitted classifier's labels."""
    return _map(estimator, "predict", X)


def predict_proba(estimator: Any, X: Any) -> Any:
    """Return a lazy Dask array of a fitted classifier's probabilities."""
    return _map(estimator, "predict_proba", X)


def for_worker(estimator: Any) -> Any:
    """Return a copy for one task among many: on one thread, and silent."""
    estimator._check_fitted()
    return copy.copy(estimator).set_params(n_jobs=1, verbose=False)


def _map(estimator: Any, method: str, X: Any) -> Any:
    estimator = for_worker(estimator)
    vars(estimator)["_sklearn_output_config"] = {"transform": "default"}
    X, names = _by_case(X, estimator.layout)
    # A flat case shows the output's shape, and any mistake in X's, before the cluster starts.
    trial = _call(estimator, method, np.zeros((1, *X.shape[1:]), np.float32), names, 0)
    if not (isinstance(trial, np.ndarray) or issparse(trial)):
        raise ValueError(f"{type(estimator).__name__} does not give arrays; use WordGraphFeatures")
    shared, call = _shared(estimator), dask.delayed(_call)
    blocks = [
        da.from_delayed(
            call(shared, method, block, names, start),
            (end - start, *trial.shape[1:]),
            meta=trial[:0],
        )
        for block, (start, end) in zip(X.to_delayed().ravel(), _bounds(X), strict=True)
    ]
    return da.concatenate(blocks)


def _call(estimator: Any, method: str, X: Array, names: Names, start: int) -> Any:
    with counting_from(start):
        result = getattr(estimator, method)(with_channel_names(X, names))
    if method == "transform" and hasattr(estimator, "to_strings"):
        width = X.shape[1 if estimator.layout == "channels_last" else -1]
        if (
            isinstance(result, list)
            or result.shape[2] != estimator.sfa_.n_windows(np.array(width))[0]
        ):
            raise ValueError("words of unequal lengths do not make an array; use BagOfWords")
    return result


@dataclass(frozen=True)
class _Job:
    features: Features
    spec: InputSpec
    layout: str | None

    def sweep(self, X: Array, labels: Labels, start: int, arguments: tuple[Any, ...]) -> Sums:
        with counting_from(start):
            series = self.spec.prepare(X, self.layout, True, "the model", Runtime())
        sums = LocalSweeper(self.features, series, labels, Runtime())(*arguments)
        return sums._replace(gradients=[part.astype(np.float32) for part in sums.gradients])


@dataclass(frozen=True)
class _Sweeper:
    """A pass sends the weights to each worker, and adds up a gradient from each block."""

    X: Any
    job: Any
    labels: list[Any]

    def __len__(self) -> int:
        return len(self.X)

    def __call__(self, weights: list[Array], intercepts: Array, with_targets: bool) -> Sums:
        arguments, sweep = _shared((weights, intercepts, with_targets)), dask.delayed(_Job.sweep)
        blocks = zip(self.X.to_delayed().ravel(), self.labels, _bounds(self.X), strict=True)
        parts = [sweep(self.job, X, labels, start, arguments) for X, labels, (start, _) in blocks]
        while len(parts) > 1:
            groups = range(0, len(parts), _FAN_IN)
            parts = [dask.delayed(Sums.total)(*parts[i : i + _FAN_IN]) for i in groups]
        return parts[0].compute()


def _shared(value: Any) -> Any:
    """Put a value in the graph once. Unlike scattered data, it survives the loss of a worker."""
    return dask.delayed(value, traverse=False)


def _by_case(X: Any, layout: str | None) -> tuple[Any, Names]:
    """Return a Dask array whose blocks are whole cases, and any names of its channels."""
    names = None
    if not dask.is_dask_collection(X):
        cases = as_cases(X, layout)
        X, names = padded(cases.data), cases.channel_names
        X = X.swapaxes(1, 2) if layout == "channels_last" and not names else X
        X = da.from_array(X, (max(1, (1 << 20) // X[0].size), *X.shape[1:]), name=False)
    elif not isinstance(X, da.Array):
        X = X.to_dask_array(lengths=True)
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    if X.ndim not in (2, 3) or not X.size:
        raise ValueError(
            f"X has shape {X.shape}, but must be (n_cases, n_timepoints) or "
            "(n_cases, n_channels, n_timepoints), and not empty"
        )
    return X.rechunk((tuple(filter(None, X.chunks[0])), *X.shape[1:])), names


def _bounds(X: Any) -> list[tuple[int, int]]:
    ends = np.cumsum(X.chunks[0]).tolist()
    return list(zip([0, *ends], ends, strict=False))


def _gather(X: Any, cases: Array) -> Array:
    return np.asarray(X[cases].compute())
