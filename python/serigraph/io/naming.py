"""What the names of columns say."""

import re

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
_CALENDAR = re.compile(r"(19|20)\d\d|^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I)
_LAG = re.compile(r"(lag[\W_]*|(^|\bt ?)-\s*)$", re.I)  # a larger number is earlier


def usual_role(name: str) -> str | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.-]+", " ", name).strip().lower()
    return next((role for role in _PRECEDENCE if re.fullmatch(_USUAL_NAMES[role], words)), None)


def is_numbered(name: str) -> bool:
    """Say whether a name may be that of a time point."""
    return any(map(str.isdigit, name)) and not _CHANNEL_STEMS.fullmatch(name)


def arrange(columns: list[int], names: list[str]) -> tuple[list[list[int]], tuple[str, ...] | None]:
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
    if len(channels) > 1 and all(map(_CALENDAR.search, channels)):
        return [columns], None
    # Bare numbers that fall, such as wavenumbers, are meant to.
    is_bare = (
        list(channels) == [""] and times[0] == sorted(times[0], reverse=True) and times[0][-1] > 1
    )
    is_falling = is_bare or bool(_LAG.search(parts[0][place - 1]))
    values = [[c[time] for time in sorted(c, reverse=is_falling)] for c in channels.values()]
    stems = tuple(re.sub(r"[\W_]+t?[\W_]*$|^t?[\W_]+", "", stem) for stem in channels)
    return values, stems if len(set(stems)) == len(stems) > 1 else None
