"""The .ts format of the UEA archive, sktime and aeon."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from serigraph.io.cases import TextCase, tagged_cases
from serigraph.io.cells import Numbers, parse_label
from serigraph.io.times import parse_times, sort_keys

COMMENTS = ("#", "%")

_POINT = re.compile(r"\(([^(),]*),([^(),]*)\)")
_CHANNEL_END = re.compile(r"(?<=\))[\s,]*:")


@dataclass
class _Header:
    has_labels: bool | None = None
    labels: frozenset[str] = frozenset()
    n_channels: int | None = None
    equal_length: bool = False
    length: int | None = None
    is_over: bool = False


def ts_cases(lines: Iterator[tuple[int, str]]) -> Iterator[TextCase]:
    return tagged_cases(lines, COMMENTS, _Header(), _read_tag, _case)


def _case(header: _Header, number: int, line: str) -> TextCase:
    has_times = line.startswith("(")
    fields = _CHANNEL_END.split(line) if has_times else _split_at_colons(line)
    label = None
    if header.has_labels:
        # With the channels known, a label may have colons of its own.
        end = min(header.n_channels or len(fields), len(fields) - 1)
        if end == 0:
            raise ValueError("the case has no ':label' at its end; the file may be cut short")
        if ":".join(fields[end:]).strip() not in header.labels:
            end = len(fields) - 1
        fields, label = fields[:end], _label(":".join(fields[end:]))
    elif len(fields) > 1 and not fields[-1] and len(fields) != header.n_channels:
        fields.pop()  # a stray colon at the end
    header.n_channels = header.n_channels or len(fields)
    if len(fields) != header.n_channels:
        raise ValueError(f"the case has {len(fields)} channel(s), not {header.n_channels}")
    if label == "":
        raise ValueError("the label is empty")
    if label and header.labels and label not in header.labels:
        raise ValueError(f"the label {label[:40]!r} is not among those after @classLabel")
    channels = _in_time_order(fields, number) if has_times else [f.rstrip(", ") for f in fields]
    if header.equal_length and not header.length:
        header.length = max(channel.count(",") for channel in channels) + 1
    return TextCase(number, channels, label, length=header.length if header.equal_length else None)


def _split_at_colons(line: str) -> list[str]:
    """`find` is many times faster than `split` over long fields."""
    fields, start = [], 0
    while (end := line.find(":", start)) >= 0:
        fields.append(line[start:end])
        start = end + 1
    return [*fields, line[start:]]


@lru_cache(1024)
def _label(text: str) -> str:
    text = text.strip()
    return parse_label(text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text)


def _read_tag(header: _Header, line: str) -> None:
    tag, *words = line.split()
    match tag.lower():
        case "@data" if header.has_labels is None:
            raise ValueError("the header needs '@classLabel true' or '@classLabel false'")
        case "@data":
            header.is_over = True
        case "@targetlabel" if _flag(tag, words):
            raise ValueError("@targetLabel marks a regression file, and Serigraph classifies")
        case "@classlabel":
            header.has_labels = _flag(tag, words)
            header.labels = frozenset(map(_label, words[1:]))
        case "@univariate" if _flag(tag, words):
            header.n_channels = 1
        case "@dimensions" | "@dimension":
            header.n_channels = _count(tag, words)
        case "@equallength":
            header.equal_length = _flag(tag, words)
        case "@serieslength":
            header.length = _count(tag, words)
        case _ if not tag.startswith("@"):
            raise ValueError(f"{line[:40]!r} comes before @data, but is not a tag or a comment")


def _flag(tag: str, words: list[str]) -> bool:
    if not words or words[0].lower() not in ("true", "false"):
        raise ValueError(f"{tag} must be followed by true or false")
    return words[0].lower() == "true"


def _count(tag: str, words: list[str]) -> int:
    if not words or not words[0].isdecimal():
        raise ValueError(f"{tag} must be followed by a whole number")
    return int(words[0])


def _in_time_order(fields: list[str], number: int) -> list[str]:
    """Drop the times of `(time,value)` points; a time that a channel lacks is a missing value."""
    points = [_POINT.findall(field) for field in fields]
    if any(_POINT.sub("", field).strip(", ") for field in fields):
        raise ValueError("each point must be written (time,value)")
    stamps = pa.array([stamp for channel in points for stamp, _ in channel])
    times = parse_times(stamps, Numbers("."), lambda _: number)
    keys = sort_keys(times, np.zeros(len(times), int), lambda _: number)
    distinct, columns = np.unique(keys, return_inverse=True)
    rows = np.repeat(np.arange(len(points)), [len(channel) for channel in points])
    if len(np.unique(rows * len(distinct) + columns)) < len(rows):
        raise ValueError("a channel has the same timestamp twice")
    values = np.full((len(points), len(distinct)), "?", object)
    values[rows, columns] = [value for channel in points for _, value in channel]
    return [",".join(channel) for channel in values]
