"""The lexarray command."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

import lexarray
from lexarray.base.errors import LexarrayError
from lexarray.cli import evaluate, inspect, keywords, predict, search, train, vectorize, vectors
from lexarray.cli.arguments import with_groups
from lexarray.cli.terminal import say

# Each with the arguments of an example.
COMMANDS: dict[Callable[..., None], str] = {
    inspect.inspect: "reviews.csv --html report.html",
    vectorize.vectorize: "reviews.csv --text text --label label -o reviews.npz",
    train.train: "reviews.csv --text text --label label -o model.lexarray",
    evaluate.evaluate: "model.lexarray reviews.csv",
    predict.predict: 'model.lexarray "A wonderful story" --explain',
    search.index: "reviews.csv -o index.lexarray",
    search.search: 'index.lexarray "moving stories" -k 3',
    keywords.keywords: "reviews.csv --label label -k 5",
    vectors.embed: "reviews.csv -o vectors.lexarray --min-count 1",
    vectors.similar: "vectors.lexarray film",
}


def _top(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Text in, arrays out."""
    if version:
        print(lexarray.__version__)
        raise typer.Exit


def _app(arguments: list[str]) -> typer.Typer:
    """With only the command that is asked for, since each takes time to build."""
    is_help = "--help" in arguments or len(arguments) < 2  # errors stay plain text, which logs and pipes can hold
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="rich" if is_help else None,
    )
    app.callback(invoke_without_command=True)(_top)
    for command in [one for one in COMMANDS if [one.__name__] == arguments[:1]] or COMMANDS:
        example = f"Example: lexarray {command.__name__} {COMMANDS[command]}"
        app.command(no_args_is_help=True, epilog=example)(with_groups(command))
    return app


def _set_up_process() -> None:
    # Imports make many objects that stay. Looking them over, again and again and at exit, takes a sixth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Leaving by an exception removes half-written files.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # What is piped is UTF-8 whatever the locale, and a terminal that lacks a letter shows its escape.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    warnings.showwarning = lambda message, *where, **more: say(f"Warning: {message}")


def main() -> None:
    """Runs a command. Errors in the input and the system's are printed; a bug shows its traceback."""
    _set_up_process()
    try:
        _app(sys.argv[1:])(prog_name="lexarray")
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        sys.exit(1)
    except MemoryError as error:
        remedy = error if " " in str(error) else "Write to a .parquet file, or prune the vocabulary."
        say(f"Error: out of memory. {remedy}")
        sys.exit(1)
    except LexarrayError as error:
        say(f"Error: {error}")
        sys.exit(1)
