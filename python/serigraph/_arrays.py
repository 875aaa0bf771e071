"""Turns whatever users hold into float arrays of cases by channels by time."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse

from serigraph._state import Array

Names = tuple[str, ...] | None

_SHAPES = "(n_cases, n_timepoints), (n_cases, n_channels, n_timepoints) or a list of series"


@dataclass(frozen=True)
class Cases:
    """Input before any check of its values. `data` may be the user's own memory."""

    data: Array | list[Array]  # 3-D, or one (n_channels, n_timepoints) array a case
    shape: str  # as the user gave it, for messages
    is_table: bool = False  # given as 2-D
    channel_names: Names = None
    column_names: Names = None  # of a table


def as_cases(X: Any, layout: str | None) -> Cases:
    if issparse(X):
        raise TypeError("sparse input is not supported; pass a dense array, such as X.toarray()")
    if _is_frame(X) and X.size and np.ndim(np.asarray(X)[0, 0]) == 1:
        # A nested frame holds a series in each cell, and a channel in each column.
        rows = [[_as_floats(cell) for cell in row] for row in np.asarray(X)]
        return _from_list(rows, "channels_first", _column_names(X))
    if isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and _holds_objects(X)):
        items = list(X)
        if items and hasattr(items[0], "__len__") and not isinstance(items[0], str):
            return _from_list(items, layout)

    data = _as_floats(X)
    shape = f"shape {data.shape}"
    if data.ndim not in (2, 3):
        hint = "X.reshape(1, -1) if it is one series" if data.ndim < 2 else "one of those shapes"
        raise ValueError(f"X has {shape}, but must be {_SHAPES}. Reshape your data to {hint}")
    if len(data) == 0:
        raise ValueError(f"X has {shape}, so no cases; pass at least one, as {_SHAPES}")
    if data.size == 0:
        raise ValueError(
            f"X has 0 feature(s) (shape={data.shape}) while a minimum of 1 is required; "
            f"pass {_SHAPES}"
        )
    if data.ndim == 2:
        return Cases(data[:, None], shape, is_table=True, column_names=_column_names(X))
    return Cases(data.transpose(0, 2, 1) if layout == "channels_last" else data, shape)


def name_order(names: Sequence[str], wanted: Sequence[str], owner: str) -> list[int]:
    """Return where each wanted channel is in `names`."""
    if sorted(names) != sorted(wanted):
        # Numbered columns that match nothing are not names, and keep their places.
        if any(all(map(str.isdecimal, side)) for side in (names, wanted)):
            return list(range(len(names)))
        raise ValueError(
            f"{owner} has the channels {list(names)}, but needs {list(wanted)}; "
            "rename or select its columns"
        )
    return [names.index(name) for name in wanted]


def _from_list(items: list[Any], layout: str | None, names: Names = None) -> Cases:
    cases: list[Array] = []
    for i, item in enumerate(items):
        try:
            case = _as_floats(item)
        except (TypeError, ValueError) as error:
            raise ValueError(f"case {i}: {error}") from None
        if case.ndim not in (1, 2) or case.size == 0:
            raise ValueError(
                f"case {i} has shape {case.shape}, but must be (n_timepoints,) or "
                "(n_channels, n_timepoints), with at least one value"
            )
        if i == 0:
            shape, is_flat = f"{len(items)} cases, the first of shape {case.shape}", case.ndim == 1
        if case.ndim == 1:
            case = case[None]
        elif _is_frame(item) or layout == "channels_last":
            case = case.T
        if own_names := _column_names(item, str | Integral):
            names = names or own_names
            if own_names != names:
                case = case[name_order(own_names, names, f"case {i}")]
        if cases and len(case) != len(cases[0]):
            raise ValueError(
                f"case {i} has {len(case)} channels but case 0 has {len(cases[0])}; a case must be "
                "(n_channels, n_timepoints), or pass layout='channels_last' if time comes first"
            )
        cases.append(case)
    if any(case.shape != cases[0].shape for case in cases):
        return Cases(cases, shape, channel_names=names)
    return Cases(np.stack(cases), shape, is_table=is_flat, channel_names=names)


def _as_floats(values: Any) -> Array:
    """Convert to float32 where that is exact, and otherwise to float64."""
    if "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor):
        values = values.detach().cpu()
        values = (values.float() if values.element_size() < 4 else values).numpy()
    elif isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError("its rows differ in length; pad the shorter ones with NaN") from None
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported; pass real and imaginary parts as channels")
    if array.dtype.kind in "biuf":
        exact = np.can_cast(array.dtype, np.float32)
        return array.astype(np.float32 if exact else np.float64, copy=False)
    if array.dtype.kind != "O":
        raise ValueError(f"series must hold numbers, not {array.dtype}; convert them first")
    if "pandas" in sys.modules:
        array = np.where(sys.modules["pandas"].isna(array), np.nan, array)
    try:
        return array.astype(float)
    except (TypeError, ValueError) as error:
        raise type(error)(f"X must be {_SHAPES}, with only numbers in it ({error})") from None


def _holds_objects(X: Any) -> bool:
    return getattr(getattr(X, "dtype", None), "kind", "") == "O"


def _is_frame(X: Any) -> bool:
    return hasattr(X, "columns")


def _column_names(X: Any, kind: Any = str) -> Names:
    if not _is_frame(X) or not all(isinstance(name, kind) for name in X.columns):
        return None
    names = tuple(map(str, X.columns))
    return names if len(set(names)) == len(names) else None
