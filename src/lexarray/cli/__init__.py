"""The lexarray command."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

import lexarray
from lexarray.base.errors import LexarrayError
from lexarray.cli import (
    dedupe,
    evaluate,
    inspect,
    keywords,
    predict,
    search,
    terminal,
    tokenize,
    train,
    vectorize,
    vectors,
)
from lexarray.cli.arguments import with_groups

COMMANDS: dict[Callable[..., None], str] = {  # each with the arguments of the example in its help
    inspect.inspect: "reviews.csv --html report.html",
    tokenize.tokenize: "reviews.csv --counts -o counts.xlsx",
    vectorize.vectorize: "reviews.csv --text text --label label -o reviews.npz",
    dedupe.dedupe: "reviews.csv -o unique.csv",
    train.train: "reviews.csv --text text --label label -o model.lexarray",
    evaluate.evaluate: "model.lexarray reviews.csv",
    predict.predict: 'model.lexarray "A wonderful story" --explain',
    search.index: "reviews.csv -o index.lexarray",
    search.search: 'index.lexarray "moving stories" -k 3',
    keywords.keywords: "reviews.csv --label label -k 5",
    vectors.embed: "reviews.csv -o vectors.lexarray --min-count 1",
    vectors.similar: "vectors.lexarray film",
}


def _root(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Text in, arrays out."""
    if version:
        print(lexarray.__version__)
        raise typer.Exit


def _app(arguments: list[str]) -> typer.Typer:
    """The Typer app. If the arguments name a command, only that one is added, since each takes time to build."""
    mode: Any = "rich" if "--help" in arguments or len(arguments) < 2 else None  # errors stay plain text, for logs
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=mode)
    app.callback(invoke_without_command=True)(_root)
    for command in [command for command in COMMANDS if command.__name__ in arguments[:1]] or COMMANDS:
        example = f"Example: lexarray {command.__name__} {COMMANDS[command]}"
        app.command(no_args_is_help=True, epilog=example)(with_groups(command))
    return app


def _set_up_process() -> None:
    # Imports create many long-lived objects. Scanning them for garbage, also at exit, takes a sixth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Exiting through an exception removes half-written files.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Piped output is UTF-8 in any locale. A terminal shows the characters that it cannot encode as escapes.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115 (it is None if the shell closed it)
    warnings.showwarning = lambda message, *args, **kwargs: terminal.print_message(f"Warning: {message}")


def main() -> None:
    """Runs a command. Errors of the user or the system are printed as one message. A bug shows its traceback."""
    _set_up_process()
    try:
        _app(sys.argv[1:])(prog_name="lexarray")
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        terminal.print_message(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        sys.exit(1)
    except MemoryError as error:
        remedy = error if " " in str(error) else "Write to a .parquet file, or prune the vocabulary."
        terminal.print_message(f"Error: out of memory. {remedy}")
        sys.exit(1)
    except LexarrayError as error:
        terminal.print_message(f"Error: {error}")
        sys.exit(1)
