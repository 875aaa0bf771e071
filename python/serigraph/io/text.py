"""A text file as numbered lines, a block at a time."""

import os
from collections.abc import Iterator
from typing import NamedTuple, TextIO

import numpy as np

from serigraph._state import Array
from serigraph.io.records import LineError

MAX_LINE_CHARACTERS = 1 << 28
BLOCK_CHARACTERS = 1 << 22

_BLANK = ' \t,;"\x1a'


class Lines(NamedTuple):
    """Lines that hold anything, and their numbers in the file."""

    texts: list[str]
    numbers: Array
    is_unfinished: bool = False  # the file stops in the last of them, with no line end


def read_lines(path: str | os.PathLike[str], encoding: str | None) -> Iterator[Lines]:
    """A block ends at a line end, and outside quotes unless one is left open for long."""
    # A stray byte becomes U+FFFD: harmless in a comment or a title, and an error anywhere else.
    with open(path, encoding=encoding or "utf-8", errors="replace") as file:
        first = 1
        while text := file.read(BLOCK_CHARACTERS):
            if "\0" in text:
                raise LineError(
                    first + text.count("\n", 0, text.index("\0")),
                    "this is not UTF-8 text; if it is UTF-16, pass encoding='utf-16' (--encoding)",
                )
            text += file.readline(MAX_LINE_CHARACTERS + 1)
            if '"' in text and text.count('"') % 2:
                text += _until_quote(file)
            texts = text.removeprefix("\ufeff").split("\n")
            if max(sizes := list(map(len, texts))) > MAX_LINE_CHARACTERS:
                raise LineError(
                    first + sizes.index(max(sizes)),
                    f"a line may have at most {MAX_LINE_CHARACTERS:,} characters",
                )
            kept = [i for i, line in enumerate(texts) if line.strip(_BLANK)]
            if kept:
                is_unfinished = kept[-1] == len(texts) - 1
                yield Lines([texts[i] for i in kept], np.array(kept) + first, is_unfinished)
            first += len(texts) - 1


def line_by_line(blocks: Iterator[Lines]) -> Iterator[tuple[int, str]]:
    for block in blocks:
        yield from zip(block.numbers.tolist(), map(str.strip, block.texts), strict=True)


def _until_quote(file: TextIO) -> str:
    lines = []
    for _ in range(100):
        lines.append(file.readline(BLOCK_CHARACTERS))
        if lines[-1].count('"') % 2:
            break
    return "".join(lines)
