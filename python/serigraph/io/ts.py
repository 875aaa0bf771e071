"""The .ts format of the UEA archive, sktime and aeon."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from serigraph._state import Array
from serigraph.io.text import Case, parse_label, parse_numbers

COMMENTS = ("#", "%")

_POINT = re.compile(r"\(([^(),]*),([^(),]*)\)")
_COLON_BETWEEN_POINTS = re.compile(r":(?![^()]*\))")


@dataclass
class _Header:
    has_labels: bool | None = None
    labels: frozenset[str] = frozenset()
    n_channels: int | None = None
    equal_length: bool = False
    length: int | None = None


def parse_ts(lines: Iterator[str]) -> Iterator[Case]:
    lines = (line for line in map(str.strip, lines) if not line.startswith(COMMENTS))
    header = _parse_header(lines)
    for line in lines:
        has_times = line.startswith("(")
        fields = _COLON_BETWEEN_POINTS.split(line) if has_times else line.split(":")
        label = None
        if header.has_labels:
            # With the channels known, a label may have colons of its own.
            end = min(header.n_channels or len(fields), len(fields) - 1)
            if end == 0:
                raise ValueError("the case has no ':label' at its end; the file may be cut short")
            if ":".join(fields[end:]).strip() not in header.labels:
                end = len(fields) - 1
            fields, label = fields[:end], parse_label(":".join(fields[end:]))
        header.n_channels = header.n_channels or len(fields)
        if len(fields) != header.n_channels:
            raise ValueError(f"the case has {len(fields)} channel(s), not {header.n_channels}")
        if label and header.labels and label not in header.labels:
            raise ValueError(f"the label {label[:40]!r} is not among those after @classLabel")
        values = _timed_channels(fields) if has_times else _channels(fields)
        if header.equal_length:
            header.length = header.length or values.shape[1]
            if values.shape[1] != header.length:
                raise ValueError(
                    f"the case has {values.shape[1]} time points, not {header.length}, "
                    "though the header says @equalLength true"
                )
        yield Case(values, label)


def _parse_header(lines: Iterator[str]) -> _Header:
    header = _Header()
    for line in lines:
        tag, *words = line.split()
        match tag.lower():
            case "@data" if header.has_labels is None:
                raise ValueError("the header needs '@classLabel true' or '@classLabel false'")
            case "@data":
                return header
            case "@targetlabel" if _flag(tag, words):
                raise ValueError("@targetLabel marks a regression file, and Serigraph classifies")
            case "@classlabel":
                header.has_labels = _flag(tag, words)
                header.labels = frozenset(map(parse_label, words[1:]))
            case "@univariate" if _flag(tag, words):
                header.n_channels = 1
            case "@dimensions" | "@dimension":
                header.n_channels = _count(tag, words)
            case "@equallength":
                header.equal_length = _flag(tag, words)
            case "@serieslength":
                header.length = _count(tag, words)
            case "@relation" | "@attribute":
                raise ValueError("this is an ARFF file; use its .ts or .tsv version")
            case _ if not tag.startswith("@"):
                raise ValueError(f"{line[:40]!r} comes before @data, but is not a tag or a comment")
    raise ValueError("the file ends before its @data line")


def _flag(tag: str, words: list[str]) -> bool:
    if not words or words[0].lower() not in ("true", "false"):
        raise ValueError(f"{tag} must be followed by true or false")
    return words[0].lower() == "true"


def _count(tag: str, words: list[str]) -> int:
    if not words or not words[0].isdecimal():
        raise ValueError(f"{tag} must be followed by a whole number")
    return int(words[0])


def _channels(fields: list[str]) -> Array:
    """Channels of unequal length end in missing values."""
    channels = [parse_numbers(field.rstrip(", ").split(",")) for field in fields]
    values = np.full((len(channels), max(map(len, channels))), np.nan)
    for row, channel in zip(values, channels, strict=True):
        row[: len(channel)] = channel
    return values


def _timed_channels(fields: list[str]) -> Array:
    """Put `(time,value)` points in time order; a time that a channel lacks is a missing value."""
    points = [_POINT.findall(field) for field in fields]
    if any(_POINT.sub("", field).strip(", ") for field in fields):
        raise ValueError("each point must be written (time,value)")
    stamps = [stamp.strip() for channel in points for stamp, _ in channel]
    try:
        is_numeric = stamps[0].lstrip("-").replace(".", "", 1).isdecimal()
        times = np.array(list(map(Decimal, stamps))) if is_numeric else np.array(stamps, "M8[ns]")
    except (ArithmeticError, ValueError):
        raise ValueError("timestamps must be numbers, or dates like 2007-01-31 23:59:00") from None
    distinct, columns = np.unique(times, return_inverse=True)
    rows = np.repeat(np.arange(len(points)), [len(channel) for channel in points])
    if len(np.unique(rows * len(distinct) + columns)) < len(rows):
        raise ValueError("a channel has the same timestamp twice")
    values = np.full((len(points), len(distinct)), np.nan)
    values[rows, columns] = parse_numbers([value for channel in points for _, value in channel])
    return values
