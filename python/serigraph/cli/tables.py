"""CSV that a spreadsheet can open safely."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def to_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode()


def _as_text(value: Any) -> Any:
    """Mark with an apostrophe what a spreadsheet would run as a formula."""
    if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")):
        return value if _NUMBER.fullmatch(value) else f"'{value}"
    return value
