"""Options that several commands share."""

import ast
import os
from collections.abc import Callable
from typing import Any

import click

INPUT = click.Path(exists=True, dir_okay=False)
OUTPUT = click.Path(dir_okay=False, writable=True)


def _parse_params(_context: Any, _option: Any, pairs: tuple[str, ...]) -> dict[str, Any]:
    params = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"{pair!r} must be KEY=VALUE")
        if "__" in key:
            raise click.BadParameter(f"{key!r} is not an option of any model")
        try:
            is_word = text.lower() in ("true", "false", "none")
            params[key.strip()] = ast.literal_eval(text.capitalize() if is_word else text)
        except (SyntaxError, TypeError, ValueError):
            params[key.strip()] = text
    return params


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


running = _together(
    click.option("--device", metavar="cpu|cuda[:N]", help="Where to compute.  [default: cpu]"),
    click.option("--any-length", is_flag=True, help="Accept series of any length."),
    click.option("--jobs", type=int, default=-1, help="Threads to use.  [default: all cores]"),
)

building = _together(
    click.option("--model", "name", default="serigraph", show_default=True, help="A model's name."),
    click.option(
        "--param",
        "params",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_parse_params,
        help="An option of the model; may be repeated.",
    ),
    click.option("--seed", type=int, default=0, show_default=True, help="The random seed."),
    running,
)


def check_output(output: str, *inputs: str) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise ValueError(f"{output}: its folder does not exist")
    if os.path.exists(output) and any(os.path.samefile(output, path) for path in inputs):
        raise ValueError(f"{output} is an input of this command; write to another file")
