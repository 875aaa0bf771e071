"""Reads a data file in any supported format."""

import os
from itertools import chain
from typing import Any

import numpy as np

from serigraph.io.text import Case, Lines
from serigraph.io.ts import COMMENTS, parse_ts
from serigraph.io.ucr import parse_ucr


def read(path: str | os.PathLike[str], *, return_metadata: bool = False) -> tuple[Any, ...]:
    """Read a .ts file or a UCR table, and return `(X, y)`.

    X is float64 of shape (n_cases, n_channels, n_timepoints), or a list of (n_channels,
    n_timepoints) arrays if the lengths differ. Missing values are NaN. y holds the labels as
    strings, or is None. `return_metadata` adds a dict of `ids`, `groups` and `channel_names`, each
    None where the format has none.
    """
    cases = _read_cases(path)
    series = [_without_padding(case.values) for case in cases]
    X = np.stack(series) if len({values.shape for values in series}) == 1 else series
    y = None if cases[0].label is None else np.array([case.label for case in cases])
    metadata = {"ids": None, "groups": None, "channel_names": None}
    return (X, y, metadata) if return_metadata else (X, y)


def _read_cases(path: str | os.PathLike[str]) -> list[Case]:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in (".csv", ".npy", ".npz", ".parquet", ".xlsx"):
        raise ValueError(f"{path}: {suffix} files are not supported; use .ts or UCR .tsv")
    # Stray bytes are kept apart from real text: harmless in a comment, an error anywhere else.
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = Lines(file)
        try:
            rest = iter(lines)
            first = next(rest, "")
            is_ts = suffix == ".ts" or (suffix != ".tsv" and first.startswith(("@", *COMMENTS)))
            cases = list((parse_ts if is_ts else parse_ucr)(chain([first], rest))) if first else []
        except ValueError as error:
            raise ValueError(f"{path}, line {lines.number}: {error}") from None
    if not cases:
        raise ValueError(f"{path} holds no cases")
    return cases


def _without_padding(values: Any) -> Any:
    if not np.isnan(values[0, -1]):
        return values
    present = np.flatnonzero(~np.isnan(values).all(axis=0))
    return values[:, : present[-1] + 1] if len(present) else values
