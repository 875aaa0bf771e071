"""Class labels as codes and case weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from serigraph._state import Array
from serigraph.cuda import on_host


@dataclass(frozen=True)
class Labels:
    classes: Array
    codes: Array  # each case's index into classes
    weights: Array  # each case's weight; the mean is 1

    @classmethod
    def of(cls, y: Any, n_cases: int, class_weight: Any = None) -> "Labels":
        if y is None:
            raise ValueError("this estimator requires y to be passed, but the target y is None")
        given, y = y, column_or_1d(np.asarray(on_host(y)), warn=True)
        # NumPy turns whatever stands beside strings in a list into strings, NaN included.
        if y.dtype.kind == "U" and isinstance(given, list | tuple):
            originals = np.array(given, object).ravel()
            y = y if all(isinstance(label, str) for label in originals) else originals
        if len(y) != n_cases:
            raise ValueError(f"X has {n_cases} cases but y has {len(y)} labels; give one a case")
        try:
            classes, codes = np.unique(y, return_inverse=True)
        except TypeError:
            raise ValueError(
                "y mixes kinds of label, or has missing ones; use all strings or all numbers"
            ) from None
        if any(isinstance(c, float) and not np.isfinite(c) for c in classes[[0, -1]].tolist()):
            raise ValueError("y contains NaN or infinity; drop the cases that have no label")
        if classes.dtype.kind not in "biuU" and not isinstance(classes[0], str | int):
            check_classification_targets(classes[:20].repeat(2))
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes.tolist()[0]!r}; a classifier needs at least two"
            )
        if class_weight is None:
            return cls(classes, codes, np.ones(n_cases))
        weights = _class_weights(class_weight, classes.tolist(), codes)[codes]
        if not weights.any():
            raise ValueError("class_weight is zero for every class; give one a positive weight")
        return cls(classes, codes, weights / weights.mean())

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, cases: slice | Array) -> "Labels":
        return Labels(self.classes, self.codes[cases], self.weights[cases])

    def signs(self) -> Array:
        """Return +1 for a case's own class and -1 for the rest; two classes share one column."""
        columns = np.arange(len(self.classes)) if len(self.classes) > 2 else np.array([1])
        return np.where(self.codes[:, None] == columns, np.float32(1), np.float32(-1))

    def testable_weights(self) -> Array:
        """Return the weights, with 0 for a class's only case: held out, it cannot be recognised."""
        return np.where(self._has_classmate(), self.weights, 0)

    def sample(self, rng: np.random.Generator, size: int) -> Array:
        """Draw cases at random, in order, with each class near its share."""
        if size >= len(self):
            return np.arange(len(self))
        return np.sort(self._shuffled_by_class(rng)[np.arange(size) * len(self) // size])

    def folds(self, rng: np.random.Generator, n_folds: int = 5) -> list[tuple[Array, Array]]:
        """Return stratified training and test cases. A class's only case is never tested."""
        order = self._shuffled_by_class(rng)
        order = order[self._has_classmate()[order]]
        tests = [order[fold::n_folds] for fold in range(min(n_folds, len(order)))]
        return [(np.delete(np.arange(len(self)), test), test) for test in tests]

    def split(self, rng: np.random.Generator, share: float) -> tuple[Array, Array]:
        """Return training and test cases, with `share` of each class, but never all, tested."""
        order, counts = self._shuffled_by_class(rng), np.bincount(self.codes)
        n_tested = np.minimum(np.round(counts * share), counts - 1)
        if share and not n_tested.any():
            n_tested[counts.argmax()] = counts.max() > 1
        rank = np.arange(len(self)) - (counts.cumsum() - counts).repeat(counts)
        is_tested = rank < n_tested.repeat(counts)
        return np.sort(order[~is_tested]), np.sort(order[is_tested])

    def _has_classmate(self) -> Array:
        return np.bincount(self.codes)[self.codes] > 1

    def _shuffled_by_class(self, rng: np.random.Generator) -> Array:
        shuffled = rng.permutation(len(self))
        return shuffled[np.argsort(self.codes[shuffled], kind="stable")]


def _class_weights(class_weight: Any, classes: list[Any], codes: Array) -> Array:
    # scikit-learn's helper reads the label "1" as the number 1, and labels from files are strings.
    if class_weight == "balanced":
        return 1 / np.bincount(codes)
    # A fold may lack a class, so a stray key is an error only beside a class that has no weight.
    if set(class_weight) - set(classes) and set(classes) - set(class_weight):
        raise ValueError(
            f"class_weight has the labels {list(class_weight)}, but the classes are {classes}"
        )
    return np.array([class_weight.get(label, 1) for label in classes], float)
