"""The columns of a table, while their jobs are being decided."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

from serigraph.io.profiles import Profile
from serigraph.io.records import Column, ReadOptions

_CHOICES = {
    "table": ": 'wide' if a row is a case, or 'long' if it is a time point",
    "label_column": ": a name, 'first', 'last' or 'none'",
}


@dataclass
class Roles:
    """Positions of columns. In a wide table, `values` has each channel's time points."""

    is_long: bool = False
    ids: list[int] = field(default_factory=list)
    label: int | None = None
    group: int | None = None
    weight: int | None = None
    time: int | None = None
    date: int | None = None  # beside a time of day
    channel: int | None = None
    values: list[list[int]] = field(default_factory=list)
    channel_names: tuple[str, ...] | None = None
    has_lists: bool = False  # each cell of the values is a whole series
    values_were_given: bool = False


class Columns:
    """Starts from what the options say. `free` columns have no job yet, and `wants` no column."""

    def __init__(self, names: list[str] | None, rows: Any, options: ReadOptions) -> None:
        self.names, self.rows, self.options, self.roles = names, rows, options, Roles()
        self._profiles: dict[int, Profile] = {}
        self.free = list(range(rows.width))
        self.index: list[int] = []  # row numbers that a data frame left behind
        self.wants = {"label", "id", "group", "time", "channel"}
        self._take_each(options.ignore_columns, "ignore_columns")
        for role in sorted(self.wants):
            if (given := getattr(options, f"{role}_column")) is not None:
                self.wants.remove(role)
                is_none = given in ("none", ("none",))
                for column in [] if is_none else self._take_each(given, f"{role}_column"):
                    self.assign(role, column)
        if options.skips_weights:
            with suppress(ValueError):
                self._take_each(options.weight_column, "weight_column")
        elif options.needs_weights:
            self.assign("weight", *self._take_each(options.weight_column, "weight_column"))
        self.given_values = self._take_each(options.value_columns, "value_columns")
        self.roles.values_were_given = bool(self.given_values)
        while names is None and self.free and not any(self[self.free[-1]].cells):
            self.free.pop()  # stray separators, or padding that every row has

    def __getitem__(self, column: int) -> Profile:
        if column not in self._profiles:
            self._profiles[column] = Profile(self.rows.column(column))
        return self._profiles[column]

    @property
    def values(self) -> list[int]:
        return self.given_values or self.free

    def ids(self) -> list[Any]:
        return list(zip(*(self[column].cells for column in self.roles.ids), strict=True))

    def assign(self, role: str, column: int) -> None:
        if role == "id":
            self.roles.ids.append(column)
        else:
            setattr(self.roles, role, column)
        self.wants.discard(role)
        self.drop(column)

    def drop(self, *columns: int) -> None:
        self.free = [column for column in self.free if column not in columns]

    def quote(self, *columns: int) -> str:
        return " and ".join(repr(self.names[c]) if self.names else f"column {c}" for c in columns)

    def ask(self, reason: str, option: str) -> NoReturn:
        flag = option.replace("_", "-").removesuffix("s")
        raise ValueError(f"{reason}; pass {option} (--{flag}){_CHOICES.get(option, '')}")

    def ask_role(self, column: int, reason: str) -> NoReturn:
        example = next(iter(self[column].present), "")[:20]
        raise ValueError(
            f"{self.quote(column)} {reason} (such as {example!r}); name it with label_column, "
            "id_column, time_column, group_column, weight_column or ignore_columns "
            "(--label-column and so on), or list the value_columns"
        )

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
                return next((c for c in reversed(range(width)) if any(self[c].cells)), 0)
        place = str({"first": 0, "last": -1}.get(str(column), column))
        if place.removeprefix("-").isdecimal() and -width <= int(place) < width:
            return int(place) % width
        listed = (
            f": {', '.join(names[:12])}{', ...' * (width > 12)}" if names else ", and no header"
        )
        raise ValueError(f"{option}={column!r} is not a column; the table has {width}{listed}")
