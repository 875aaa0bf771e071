"""Decides what each column of a table is. Where that is not clear, it names the option to pass."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from serigraph.io.cells import is_missing, is_number
from serigraph.io.records import Column, ReadOptions

_USUAL_NAMES = {
    "label": r"(class ?)?labels?|class( ?(val|value|name|id))?|target|category|activity|y",
    "group": r"(group|subject|participant|patient|user|person)( ?id)?",
    "id": r"(.* )?id|(case|series|sample|recording|instance|sequence|trial)( ?id| no| number)?s?",
    "time": r"(time|t|timestamp|seconds)( ?[(\[].*| m?s| sec)?|time ?(points?|step|index|idx|stamp)"
    r"|date ?time|date|step",
    "channel": r"(channel|variable|dim|dimension)( ?(id|name))?",
    "index": r"|index|unnamed: 0|index level 0",
}
_PRECEDENCE = ("label", "group", "channel", "time", "id", "index")
_CHANNEL_STEMS = re.compile(r"(c|ch|chan|channel|dim|axis|sensor|var|eeg|emg|lead)\W*_*\d+", re.I)
_PROFILE_ROWS = 20_000


def usual_role(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.-]+", " ", name).strip().lower()
    return next((role for role in _PRECEDENCE if re.fullmatch(_USUAL_NAMES[role], words)), None)


@dataclass
class Roles:
    """Positions of columns. In a wide table, `values` has each channel's time points."""

    is_long: bool = False
    ids: list[int] = field(default_factory=list)
    label: int | None = None
    group: int | None = None
    time: int | None = None
    channel: int | None = None
    values: list[list[int]] = field(default_factory=list)
    channel_names: tuple[str, ...] | None = None
    has_lists: bool = False  # each cell of the values is a whole series


class _Profile:
    """What the first rows of a column look like."""

    def __init__(self, column: Any) -> None:
        self.is_list = pa.types.is_nested(column.type)
        values = [] if self.is_list else column[:_PROFILE_ROWS].to_pylist()
        self.cells = ["" if value is None else str(value).strip() for value in values]
        self.present = [cell for cell in self.cells if not is_missing(cell)]
        self.distinct = set(self.present)
        # One mistyped number is an error to report, and does not make its column text.
        n_texts = sum(not is_number(cell) for cell in self.present[:200])
        self.is_text = 2 * n_texts > len(self.present[:200])
        self.is_unique = len(self.distinct) == len(self.cells)

    @cached_property
    def is_whole(self) -> bool:
        def is_whole(cell: str) -> bool:
            try:
                return float(cell.replace(",", ".")).is_integer()
            except ValueError:
                return False

        return len(self.present) == len(self.cells) and all(map(is_whole, self.distinct))

    def is_constant_within(self, ids: list[Any]) -> bool:
        pairs = {pair for pair in zip(ids, self.cells, strict=False) if pair[1]}
        return len(pairs) == len({case for case, _ in pairs}) < len(ids)


def find_roles(names: list[str] | None, rows: Any, options: ReadOptions, is_ucr: bool) -> Roles:
    """Decide from the header and the first rows. With `is_ucr`, a label usually comes first."""
    finder = _Finder(names, rows, options)
    if names is not None:
        finder.take_named()
    if finder.is_long():
        finder.take_long()
    else:
        finder.take_wide(is_ucr)
    return finder.roles


class _Finder:
    def __init__(self, names: list[str] | None, rows: Any, options: ReadOptions) -> None:
        self.names, self.rows, self.options, self.roles = names, rows, options, Roles()
        self._profiles: dict[int, _Profile] = {}
        self.free = list(range(rows.width))
        self.index: list[int] = []  # row numbers that a data frame left behind
        self.wants = {"label", "id", "group", "time", "channel"}
        self._take_each(options.ignore_columns, "ignore_columns")
        for role in sorted(self.wants):
            if (given := getattr(options, f"{role}_column")) is not None:
                self.wants.remove(role)
                for column in [] if given == "none" else self._take_each(given, f"{role}_column"):
                    self._assign(role, column)
        self.given_values = self._take_each(options.value_columns, "value_columns")
        while names is None and self.free and not any(self.profile(self.free[-1]).cells):
            self.free.pop()  # stray separators, or padding that every row has

    def profile(self, column: int) -> _Profile:
        if column not in self._profiles:
            self._profiles[column] = _Profile(self.rows.column(column))
        return self._profiles[column]

    def take_named(self) -> None:
        names = self.names or []
        usual = {column: usual_role(names[column]) for column in self.free}
        lower = {name.lower() for name in names}
        found: dict[str, list[int]] = {}
        for column, role in usual.items():
            name = names[column].lower()
            if role is None or (
                name == "y" and ("x" in lower or list(usual.values()).count("label") > 1)
            ):
                continue
            if role == "index":
                self.index.append(column)
                self.free.remove(column)
            elif role != "channel" or not self.profile(column).is_unique:
                found.setdefault(role, []).append(column)
        for role, columns in found.items():
            exact = [column for column in columns if names[column].lower() == role]
            if role in self.wants and role != "group" and len(exact or columns) > 1:
                self._ask(f"{self._quote(*columns)} could each be the {role}", f"{role}_column")
            if (
                role == "label"
                and names[columns[0]].lower() == "y"
                and not self._is_label(columns[0])
            ):
                continue
            if role in self.wants:
                self._assign(role, (exact or columns)[0])
            self.free = [column for column in self.free if column not in columns]

    def is_long(self) -> bool:
        if self.options.table:
            return self.options.table == "long"
        values = self.given_values or self.free
        if self.options.time_column not in (None, "none") or self.roles.channel is not None:
            return not self._has_many_numbered(values) or self.roles.time is not None
        if any(self.profile(column).is_list for column in values[:8]):
            return False
        ids = self._ids()
        repeats = len(set(ids)) < len(ids)
        if self.roles.time is not None:
            return repeats or not (ids or self._has_many_numbered(values))
        if repeats and self._has_many_numbered(values):
            self._ask(
                f"the ids in {self._quote(*self.roles.ids)} repeat, but there is no time column",
                "table",
            )
        return repeats

    def take_long(self) -> None:
        roles = self.roles
        roles.is_long = True
        if not roles.ids and "id" in self.wants and roles.group is not None:
            roles.ids = [roles.group]
        if not roles.ids and "id" in self.wants and roles.label is not None:
            self._ask("no column says which case a row belongs to", "id_column")
        ids = self._ids() or [0] * min(len(self.rows), _PROFILE_ROWS)
        for column in [] if self.given_values else list(self.free):
            profile = self.profile(column)
            is_fixed = profile.is_constant_within(ids)
            if profile.is_text and is_fixed and roles.ids and "label" in self.wants:
                self._assign("label", column)
            elif (
                profile.is_text
                and not is_fixed
                and len(self.free) == 2
                and "channel" in self.wants
                and not profile.is_unique
                and not any(map(str.isdigit, (cell[0] for cell in profile.distinct)))
            ):
                self._assign("channel", column)
            elif profile.is_text or (is_fixed and profile.is_whole and len(profile.distinct) > 1):
                self._ask_role(column, "does not look like a channel")
            elif roles.time is None and "time" in self.wants and _counts_up(profile, ids):
                self._ask_role(column, "counts up in each case, as time does")
        values = self.given_values or self.free
        if not values or (roles.channel is not None and len(values) > 1):
            self._ask(f"the table has {len(values)} columns of values", "value_columns")
        roles.values = [[column] for column in values]
        if self.names and roles.channel is None:
            roles.channel_names = tuple(self.names[column] for column in values)

    def take_wide(self, is_ucr: bool) -> None:
        roles = self.roles
        if not self.given_values:
            self._take_texts()
            if self.names is None:
                self._take_unnamed_numbers(is_ucr)
            else:
                self._refuse_strangers()
        if not roles.ids and "id" in self.wants:
            roles.ids = self.index[:1]
        values = self.given_values or self.free
        if not values:
            raise ValueError("the table has no columns of numbers")
        roles.values, roles.has_lists = [values], self.profile(values[0]).is_list
        if roles.has_lists:
            roles.channel_names = tuple((self.names or [])[column] for column in values)
        elif self.names:
            roles.values, roles.channel_names = _arrange(values, self.names)

    def _take_texts(self) -> None:
        """Text at either end is the label if it repeats, and otherwise an id."""
        ends = dict.fromkeys([*self.free[:4], *self.free[-4:]])
        texts = [column for column in ends if self.profile(column).is_text]
        for column in sorted(texts, key=lambda column: self.profile(column).is_unique):
            is_unique = self.profile(column).is_unique
            may_be_id = is_unique and "id" in self.wants
            # Distinct names are ids if there are many, or if something else is the label.
            if "label" in self.wants and not (
                may_be_id and (len(self.rows) > 100 or self._whole_ends(texts))
            ):
                if not is_unique and sum(not self.profile(c).is_unique for c in texts) > 1:
                    self._ask(f"{self._quote(*texts)} could each be the label", "label_column")
                self._assign("label", column)
            elif may_be_id:
                self._assign("id", column)
            else:
                self._ask_role(column, "holds text")

    def _whole_ends(self, besides: list[int]) -> list[int]:
        """Return the columns of whole numbers at either end, if the samples are not whole."""
        free = [column for column in self.free if column not in besides]
        middle = free[1:-1][len(free) // 4 :: max(len(free) // 8, 1)] or free
        if all(
            self.profile(column).is_whole or not self.profile(column).present for column in middle
        ):
            return []
        ends = [
            free[0],
            *([free[1]] if len(free) > 3 and self._is_counter(free[0]) else []),
            free[-1],
        ]
        return [column for column in dict.fromkeys(ends) if self.profile(column).is_whole]

    def _take_unnamed_numbers(self, is_ucr: bool) -> None:
        if not self.free:
            return
        first, ends = self.free[0], self._whole_ends([])
        if (
            "id" in self.wants
            and self._is_counter(first)
            and (len(ends) > 1 or "label" not in self.wants or not is_ucr)
        ):
            self._assign("id", first)
            ends = [column for column in ends if column != first]
        if "label" not in self.wants:
            return
        first = self.free[0]
        varied = [column for column in ends if len(self.profile(column).distinct) > 1]
        if (
            is_ucr
            and (self._is_label(first) or not (ends or len(self.rows) >= 10))
            and (first in varied or not varied or first not in ends)
        ):
            self._assign("label", first)
        elif len(ends) == 1 or (
            len(varied) == 1
            and all(self.profile(c).distinct <= {"0", "0.0"} for c in ends if c not in varied)
        ):
            self._assign("label", (varied or ends)[0])
        elif ends or any(self.profile(column).is_whole for column in (first, self.free[-1])):
            self._ask(
                "there is no header, and the first or last column may be the label", "label_column"
            )

    def _refuse_strangers(self) -> None:
        """A column of numbers that is not named like the rest may be an id or a label."""
        names = self.names or []
        is_numbered = {column: any(map(str.isdigit, names[column])) for column in self.free}
        if 2 * sum(is_numbered.values()) > len(self.free) > 3:
            for column in self.free:
                if not is_numbered[column]:
                    self._ask_role(column, "is not named like the samples")
        elif len(self.free) > 3 and not self.profile(self.free[0]).is_list:
            for column in self._whole_ends([]):
                if len(self.profile(column).distinct) > 1:
                    self._ask_role(column, "holds whole numbers, unlike the samples")

    def _has_many_numbered(self, columns: list[int]) -> bool:
        if self.names is None:
            return len(columns) > 8
        names = [self.names[column] for column in columns]
        return sum(any(map(str.isdigit, n)) and not _CHANNEL_STEMS.fullmatch(n) for n in names) > 8

    def _is_label(self, column: int) -> bool:
        profile = self.profile(column)
        return (
            profile.is_text or profile.is_whole or 3 * len(profile.distinct) <= len(profile.cells)
        )

    def _is_counter(self, column: int) -> bool:
        profile = self.profile(column)
        if not (profile.is_whole and profile.is_unique and len(profile.cells) >= 5):
            return False
        steps = np.diff([float(cell.replace(",", ".")) for cell in profile.cells])
        return bool((steps == 1).all()) or bool(self._whole_middle() is False)

    def _whole_middle(self) -> bool:
        return self.profile(self.free[len(self.free) // 2]).is_whole

    def _ids(self) -> list[Any]:
        return list(zip(*(self.profile(column).cells for column in self.roles.ids), strict=True))

    def _assign(self, role: str, column: int) -> None:
        if role == "id":
            self.roles.ids.append(column)
        else:
            setattr(self.roles, role, column)
        self.wants.discard(role)
        if column in self.free:
            self.free.remove(column)

    def _take_each(self, given: Any, option: str) -> list[int]:
        wanted = [] if given is None else [given] if isinstance(given, str | int) else given
        columns = [self._position(column, option) for column in wanted]
        self.free = sorted(set(self.free) - set(columns))
        return columns

    def _position(self, column: Column, option: str) -> int:
        names, width = self.names or [], self.rows.width
        if isinstance(column, str):
            for known in (names, [name.lower() for name in names]):
                for spelling in (column.strip(), column.strip().lower()):
                    if spelling in known:
                        return known.index(spelling)
            if column == "last" and not names:
                return max(
                    c for c in range(width) if c == 0 or any(self.rows.column(c)[:100].to_pylist())
                )
        place = str({"first": 0, "last": -1}.get(str(column), column))
        if place.removeprefix("-").isdecimal() and -width <= int(place) < width:
            return int(place) % width
        listed = (
            f": {', '.join(names[:12])}{', ...' * (width > 12)}" if names else ", and no header"
        )
        raise ValueError(f"{option}={column!r} is not a column; the table has {width}{listed}")

    def _quote(self, *columns: int) -> str:
        return " and ".join(repr(self.names[c]) if self.names else f"column {c}" for c in columns)

    def _ask_role(self, column: int, reason: str) -> NoReturn:
        example = next(iter(self.profile(column).present), "")[:20]
        raise ValueError(
            f"{self._quote(column)} {reason} (such as {example!r}); name it with label_column, "
            "id_column, time_column or ignore_columns (--label-column and so on), or list the "
            "value_columns"
        )

    def _ask(self, reason: str, option: str) -> NoReturn:
        choices = {
            "table": ": 'wide' or 'long'",
            "label_column": ": a name, 'first', 'last' or 'none'",
        }
        raise ValueError(
            f"{reason}; pass {option} (--{option.replace('_', '-')}){choices.get(option, '')}"
        )


def _counts_up(profile: _Profile, ids: list[Any]) -> bool:
    try:
        values = np.array([cell.replace(",", ".") for cell in profile.cells], float)
    except ValueError:
        return False
    steps = np.diff(values)[[a == b for a, b in pairwise(ids)]]
    return len(steps) > 3 and bool((steps > 0).all())


def _arrange(
    columns: list[int], names: list[str]
) -> tuple[list[list[int]], tuple[str, ...] | None]:
    """Group names such as x_0 to x_99 and y_0 to y_99 into channels, each in order of number."""
    parts = [re.split(r"(\d+(?:\.\d+)?)", names[column]) for column in columns]
    if len({len(part) for part in parts}) > 1 or len(parts[0]) < 3:
        return [columns], None
    # Time is the number that takes the most values.
    place = max(range(1, len(parts[0]), 2), key=lambda i: (len({part[i] for part in parts}), i))
    channels: dict[str, dict[float, int]] = {}
    for column, part in zip(columns, parts, strict=True):
        stem = "".join(part[:place] + part[place + 1 :])
        channels.setdefault(stem, {})[float(part[place])] = column
    times = [list(channel) for channel in channels.values()]
    is_grid = len(times[0]) * len(times) == len(columns) and all(
        set(t) == set(times[0]) for t in times
    )
    if not is_grid or (len(times) > 1 and not all(any(map(str.isalpha, s)) for s in channels)):
        return [columns], None
    is_falling = times[0] == sorted(times[0], reverse=True)
    values = [[c[time] for time in sorted(c, reverse=is_falling)] for c in channels.values()]
    stems = tuple(re.sub(r"[\W_]+t?[\W_]*$|^t?[\W_]+", "", stem) for stem in channels)
    return values, stems if len(set(stems)) == len(stems) > 1 else None
