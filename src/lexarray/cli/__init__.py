"""The lexarray command."""

import io
import os
import signal
import sys
import warnings
from typing import Annotated

import typer

import lexarray
from lexarray.cli import inspect, predict, train, vectorize, vectors
from lexarray.cli.arguments import with_groups
from lexarray.cli.terminal import say

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in vectorize.vectorize, inspect.inspect, vectors.embed, vectors.similar, train.train, predict.predict:
    app.command(no_args_is_help=True)(with_groups(_command))


@app.callback(invoke_without_command=True)
def _top(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Text in, arrays out."""
    if version:
        print(lexarray.__version__)
        raise typer.Exit


def main() -> None:
    # Leaving by an exception removes half-written files.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What is piped is UTF-8 whatever the locale, and a terminal that lacks a letter shows its escape.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    warnings.showwarning = lambda message, *where, **more: say(f"Warning: {message}")
    try:
        app(prog_name="lexarray")
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        sys.exit(1)
    except MemoryError as error:
        remedy = error if " " in str(error) else "Write to a .parquet file, or prune the vocabulary."
        say(f"Error: out of memory. {remedy}")
        sys.exit(1)
    except (ValueError, TypeError, KeyError, ModuleNotFoundError) as error:
        say(f"Error: {error.args[0] if isinstance(error, KeyError) else error}")
        sys.exit(1)
