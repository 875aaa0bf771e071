"""What the transformers share."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from serigraph._base import SeriesEstimator
from serigraph._state import Array


class SeriesTransformer(TransformerMixin, SeriesEstimator):
    """A transformer whose columns, if it has any, are named by `_feature_names`."""

    def _names_out(self, names: list[str], input_features: Any) -> Array:
        if input_features is not None:
            known = self.input_.column_names
            if known is not None and tuple(input_features) != known:
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}"
                )
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def output_array(out: Array | None, shape: tuple[int, ...], dtype: type) -> Array:
    """Return the caller's `out` once it is checked, or a new array."""
    if out is None:
        return np.empty(shape, dtype)
    if not (
        isinstance(out, np.ndarray)
        and (out.shape, out.dtype) == (shape, dtype)
        and out.flags.c_contiguous
        and out.flags.writeable
    ):
        given = f"{out.dtype} of shape {out.shape}" if isinstance(out, np.ndarray) else type(out)
        raise ValueError(
            f"out is {given}, but must be a writable C-contiguous {np.dtype(dtype)} array of "
            f"shape {shape}"
        )
    return out
