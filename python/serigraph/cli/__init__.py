"""The `serigraph` command."""

import os
import sys

import click

from serigraph.cli.commands import serigraph


def main(arguments: list[str] | None = None) -> int:
    """Run a command. A user's mistake gets one line on standard error, and status 2."""
    try:
        status = serigraph.main(arguments, "serigraph", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.Abort:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does; Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (click.ClickException, MemoryError, OSError, RuntimeError, ValueError) as error:
        if isinstance(error, RuntimeError) and "CUDA" not in str(error):
            raise
        click.echo(f"serigraph: error: {' '.join(_describe(error).split())}", err=True)
        return 2
    return status or 0


def _describe(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory ({error})"
    return str(error)
