"""The allowed values of every estimator option. A name means the same in every estimator."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Rule(NamedTuple):
    allows: Callable[[Any], bool]
    wanted: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(lambda v: self.allows(v) or other.allows(v), f"{self.wanted} or {other.wanted}")


def _one_of(*choices: str | None) -> Rule:
    return Rule(
        lambda v: isinstance(v, str | None) and v in choices, " or ".join(map(repr, choices))
    )


def _integer(low: int, high: int) -> Rule:
    return Rule(
        lambda v: isinstance(v, Integral) and not isinstance(v, bool) and low <= int(v) <= high,
        f"an integer from {low} to {high}",
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < np.inf


_NONE = _one_of(None)
_FLAG = Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")

RULES: dict[str, Rule] = {
    "any_length": _FLAG,
    "class_weight": _one_of(None, "balanced")
    | Rule(
        lambda v: isinstance(v, dict) and all(map(_is_number, v.values())),
        "a dict of non-negative weights by label",
    ),
    "device": _one_of(None, "cpu", "cuda"),
    "layout": _one_of(None, "channels_first", "channels_last"),
    "n_jobs": _NONE | _integer(1, 4096) | _integer(-4096, -1),
    "n_views": _NONE | _integer(1, 16384),
    "preset": _one_of("fast"),
    "random_state": _NONE
    | _integer(0, 2**32 - 1)
    | Rule(lambda v: isinstance(v, np.random.RandomState), "a RandomState"),
    "verbose": _one_of("auto") | _FLAG | _integer(0, 100),
}


def check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if not RULES[name].allows(value):
            raise ValueError(f"{name}={value!r} is not allowed; use {RULES[name].wanted}")


def make_rng(random_state: int | np.random.RandomState | None) -> np.random.Generator:
    """Start a private generator; NumPy's global state is never read or advanced."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    return np.random.default_rng(random_state)
