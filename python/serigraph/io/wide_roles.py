"""The jobs of a wide table's columns that their names did not settle."""

import numpy as np

from serigraph.io.columns import Columns
from serigraph.io.naming import arrange

_MIN_IDS = 5  # with fewer rows, labels could all differ too
_CHANCE = 0.01


def take_wide(table: Columns, is_ucr: bool) -> None:
    roles = table.roles
    if not table.given_values and table.free and not table[table.free[0]].is_list:
        _take_texts(table, is_ucr)
        if table.names is None and table.free:
            _take_unnamed_numbers(table, is_ucr)
        _refuse_strangers(table)
    if "id" in table.wants:
        roles.ids = table.index[:1]
    values = table.values
    if not values:
        raise ValueError("the table has no columns of numbers")
    roles.values = [values]
    if table.names and any(table[column].is_list for column in values[:8]):
        if not table.given_values:
            _take_texts(table, False)
        roles.values, roles.has_lists = [table.values], True
        for column in (column for column in table.values if not table[column].is_list):
            table.ask_role(column, "does not hold lists")
        roles.channel_names = tuple(table.names[column] for column in table.values)
    elif table.names:
        roles.values, roles.channel_names = arrange(values, table.names)


def _take_texts(table: Columns, is_ucr: bool) -> None:
    """Text at either end is the label if it repeats, and otherwise an id."""
    texts = [c for c in dict.fromkeys([*table.free[:4], *table.free[-4:]]) if table[c].is_text]
    repeating = [column for column in texts if not table[column].is_unique]
    if len(repeating) > 1 and "label" in table.wants:
        table.ask(f"{table.quote(*repeating)} could each be the label", "label_column")
    table.drop(*texts)
    for column in sorted(texts, key=lambda column: table[column].is_unique):
        is_placed = (is_ucr and column == 0) or len(table.rows) < _MIN_IDS
        may_be_label = table.names is None and is_placed and column == texts[-1]
        if "label" in table.wants and (
            column in repeating or (may_be_label and not _odd_ends(table))
        ):
            table.assign("label", column)
        elif "id" in table.wants and column not in repeating:
            table.assign("id", column)
        else:
            table.ask_role(column, "holds text")


def _take_unnamed_numbers(table: Columns, is_ucr: bool) -> None:
    first = table[table.free[0]]
    if "id" in table.wants and first.is_whole and first.is_unique and len(table.rows) >= _MIN_IDS:
        is_counter = first.steps_by_one or _whole_share(table) < 1
        has_other_label = "label" not in table.wants or set(_odd_ends(table, 1)) - {table.free[0]}
        if is_counter and (has_other_label or not is_ucr):
            table.assign("id", table.free[0])
    if "label" not in table.wants or not table.free:
        return
    start, end = table.free[0], table.free[-1]
    odd, whole = _odd_ends(table), [c for c in dict.fromkeys((start, end)) if table[c].is_whole]
    middle = table[table.free[len(table.free) // 2]]
    # Among whole samples, only its few values give a last column away.
    ends_in_few = (
        1
        < 3 * len(table[end].distinct)
        <= min(len(middle.distinct), 2 * len(table[start].distinct))
    )
    if len(odd) == 1 and (odd[0] == start or not is_ucr or not table[start].may_be_labels):
        table.assign("label", odd[0])
    elif (
        is_ucr
        and table[start].may_be_labels
        and not (odd or (end in whole and ends_in_few and len(table[end].distinct) > 1))
    ):
        table.assign("label", start)
    elif len(whole) == 1 and table[whole[0]].numbers.any() and _whole_share(table) < 0.5:
        table.assign("label", whole[0])  # one class, or the first of several
    elif odd or (whole and (not is_ucr or start in whole)):
        table.ask(
            "there is no header, and the first or last column may be the label", "label_column"
        )


def _refuse_strangers(table: Columns) -> None:
    """A column of numbers that is unlike the rest may be an id or a label."""
    if table.names:
        plain = [c for c in table.free if not any(map(str.isdigit, table.names[c]))]
        if 2 * len(plain) < len(table.free) > 3:
            for column in (column for column in plain if table.names[column].lower() != "t"):
                table.ask_role(column, "is not named like the samples")
    is_settled = table.options.label_column == "none" or (
        table.names and table.roles.label is not None
    )
    for column in [] if is_settled else _odd_ends(table):
        table.ask_role(column, "holds whole numbers, unlike the samples")


def _odd_ends(table: Columns, skip: int = 0) -> list[int]:
    """Return the end columns that vary, and whose numbers are too whole to be so by chance."""
    free = table.free[skip:]
    if len(free) < 2 or _whole_share(table) ** len(table[free[0]].cells) > _CHANCE:
        return []
    return [c for c in (free[0], free[-1]) if table[c].is_whole and len(table[c].distinct) > 1]


def _whole_share(table: Columns) -> float:
    """Return the share of whole numbers in some of the inner columns."""
    inner = table.free[2:-1] or table.free[1:] or table.free
    shares = [table[c].whole_share for c in inner[:: max(len(inner) // 8, 1)] if table[c].present]
    return float(np.mean(shares or [1.0]))
