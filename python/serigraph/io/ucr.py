"""The UCR archive's tables: a case a line, with its label first and no header."""

from collections.abc import Iterator

from serigraph.io.text import Case, parse_label, parse_numbers, unquote


def parse_ucr(lines: Iterator[str]) -> Iterator[Case]:
    widths: range | None = None
    for line in lines:
        if widths is None:
            # The 2018 archive uses tabs, and earlier ones commas or spaces.
            separator = next((mark for mark in "\t;," if mark in line), None)
        label, *fields = line.split(separator)
        n_written = len(fields)
        while fields and not fields[-1].strip():
            fields.pop()
        if not fields:
            raise ValueError(f"{line[:40]!r} is not a label followed by values")
        if widths is None and _is_header(label, fields):
            raise ValueError("this looks like a row of column names; a UCR table has no header")
        # Empty fields at the end are padding or stray separators, so a line allows a few widths.
        own = range(len(fields), n_written + 1)
        before, widths = widths, own if widths is None else _overlap(widths, own)
        if before and not widths:
            raise ValueError(
                f"the case has {len(fields)} values but those above have {before[0]}; the file may "
                "be cut short, and a shorter series must be padded with NaN"
            )
        yield Case(parse_numbers(fields)[None], parse_label(label))


def _overlap(a: range, b: range) -> range:
    return range(max(a.start, b.start), min(a.stop, b.stop))


def _is_header(label: str, fields: list[str]) -> bool:
    """Spot columns that are named by number, which would pass for a case."""
    name = unquote(label).lower()
    first = {"": 0, "0": 1, "y": 0}.get(name)
    if first is None or len(fields) < 4:
        return name in ("label", "class", "target")
    return [unquote(field) for field in fields] == [str(first + i) for i in range(len(fields))]
