"""Decides what each column of a table is. Where that is not clear, it names the option to pass."""

from typing import Any

from serigraph.io.columns import Columns, Roles
from serigraph.io.long_roles import take_long
from serigraph.io.naming import is_numbered, usual_role
from serigraph.io.records import ReadOptions
from serigraph.io.wide_roles import take_wide

_FEW = 8  # columns, which could as well be channels as time points


def find_roles(names: list[str] | None, rows: Any, options: ReadOptions, is_ucr: bool) -> Roles:
    """Decide from the header and the first rows. With `is_ucr`, a label usually comes first."""
    table = Columns(names, rows, options)
    if names is not None:
        _take_named(table, names)
    if _is_long(table):
        take_long(table)
    else:
        take_wide(table, is_ucr)
    return table.roles


def _take_named(table: Columns, names: list[str]) -> None:
    """Give a column the job that its name suggests, if what it holds agrees."""
    found: dict[str, list[int]] = {}
    for column in table.free:
        if role := usual_role(names[column]):
            found.setdefault(role, []).append(column)
    table.index = found.get("index", [])
    table.drop(*table.index)

    def choose(role: str, columns: list[int]) -> None:
        exact = [column for column in columns if names[column].lower() == role]
        if role in table.wants and columns:
            if len(exact or columns) > 1:
                table.ask(f"{table.quote(*columns)} could each be the {role}", f"{role}_column")
            table.assign(role, (exact or columns)[0])

    def holding_labels(role: str) -> list[int]:
        return [column for column in found.get(role, []) if table[column].may_be_labels]

    labels, has_x = holding_labels("label"), "x" in map(str.lower, names)
    surer = [column for column in labels if names[column].lower() != "y"]
    choose("label", surer or [c for c in labels if not has_x or table[c].is_text])
    if table.options.label_column == "none":
        table.drop(*surer)
    choose("group", holding_labels("group")[:1])
    table.drop(*holding_labels("group"))
    choose(
        "channel", [column for column in holding_labels("channel") if not table[column].is_unique]
    )

    # Beside an id that repeats, one that never does only numbers the rows.
    ids = holding_labels("id")
    repeating = [column for column in ids if not table[column].is_unique]
    choose("id", repeating if repeating and not _names_time_points(table) else ids)
    table.drop(*ids)

    times = [
        c
        for c in found.get("time", [])
        if len(names[c]) > 4
        or names[c].lower() in ("time", "date")
        or table[c].may_be_times(table.ids())
    ]
    dates = [column for column in times if names[column].lower() == "date"]
    if (
        len(times) == 2
        and dates
        and not all(table[c].has_dates for c in times)
        and table[sum(times) - dates[0]].is_text
    ):
        table.assign("date", dates[0])
        times.remove(dates[0])
    choose("time", times)
    table.drop(*times)
    for column in found.get("time", []) if "time" in table.wants else ():
        if not _names_time_points(table):
            table.ask_role(column, "may be the time or a channel")


def _is_long(table: Columns) -> bool:
    options, roles = table.options, table.roles
    if options.table:
        return options.table == "long"
    if options.time_column not in (None, "none") or roles.channel is not None:
        return roles.time is not None or not _names_time_points(table)
    if any(table[column].is_list for column in table.values[:_FEW]):
        return False
    ids = table.ids()
    repeats = len(set(ids)) < len(ids)
    if roles.time is not None:
        return repeats or not _names_time_points(table)
    if repeats and _names_time_points(table):
        table.ask(f"the ids in {table.quote(*roles.ids)} repeat, but no column has times", "table")
    if not repeats and table.names and not _names_time_points(table, least=1):
        numbers = [column for column in table.values if not table[column].is_text]
        if numbers:
            table.ask(f"columns such as {table.quote(*numbers[:2])} may be channels", "table")
    return repeats


def _names_time_points(table: Columns, least: int = _FEW + 1) -> bool:
    if table.names is None:
        return len(table.values) >= least
    names = [table.names[column] for column in table.values]
    is_many = len(names) > 4 * _FEW and least == 1  # then even ch1, ch2, ... are time points
    return sum(is_numbered(name) or (is_many and name[-1:].isdigit()) for name in names) >= max(
        least, len(names) / 3
    )
