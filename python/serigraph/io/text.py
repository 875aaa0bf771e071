"""What the text formats share: lines, numbers and labels."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple, TextIO

import numpy as np

from serigraph._state import Array

MAX_LINE_CHARACTERS = 1 << 28

_MISSING = {"?", "", "na", "n/a", "#n/a", "null"}
_UNDECODED = re.compile("[\0\udc80-\udcff]")
_DECIMAL = re.compile(r"[+-]?\d+\.\d*([eE][+-]?\d\d?)?")


class Case(NamedTuple):
    values: Array  # (n_channels, n_timepoints)
    label: str | None


class Lines:
    """The lines of a file that hold anything, with the number of the one last read."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.number = 0

    def __iter__(self) -> Iterator[str]:
        while line := self._file.readline(MAX_LINE_CHARACTERS + 1):
            self.number += 1
            if len(line) > MAX_LINE_CHARACTERS:
                raise ValueError(f"a line may have at most {MAX_LINE_CHARACTERS:,} characters")
            if "\0" in line:
                raise ValueError("this is not UTF-8 text; if it is UTF-16, save it as UTF-8")
            if line.strip(" \t\r\n,;\x1a"):
                # A last line that stops at a separator may have been cut, so it gets no padding.
                yield line[:-1] if line.endswith("\n") else line.rstrip("\t,;")


def parse_numbers(fields: list[str]) -> Array:
    """Return the fields as float64, with NaN for a missing value."""
    try:
        values = np.array(fields, dtype=float)
    except ValueError:
        values = np.array([_number(field) for field in fields])
    if np.isinf(values).any():
        raise ValueError(f"{fields[np.isinf(values).argmax()].strip()!r} is not a finite number")
    return values


def _number(field: str) -> float:
    text = unquote(field)
    try:
        return np.nan if text.lower() in _MISSING else float(text)
    except ValueError:
        hint = "; use a decimal point and no thousands separator" if "," in text else ""
        raise ValueError(f"{text[:40]!r} is not a number{hint}") from None


def parse_label(field: str) -> str:
    """Keep a label as written, except that `1.0` and `1.0000000e+00` are `1`."""
    label = unquote(field)
    if not label:
        raise ValueError("the label is empty")
    if _UNDECODED.search(label):
        raise ValueError(f"the label {label!r} is not UTF-8 text; save the file as UTF-8")
    if match := _DECIMAL.fullmatch(label):
        value = Decimal(label)
        if value == int(value):
            return str(int(value))
        if match[1]:
            return repr(float(value))
    return label


def unquote(field: str) -> str:
    text = field.strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text
