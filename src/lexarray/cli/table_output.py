"""Where a command's table goes, and in which format: the options -o and --to."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Annotated, Any, NamedTuple

from typer import Option

from lexarray.base.atomic_write import atomic_path
from lexarray.base.errors import InputError
from lexarray.base.options import check_choice
from lexarray.files.writing import tables

FORMATS = ("table", *tables.TEXT_FORMATS, "parquet", "xlsx")
_FORMAT_HELP = f"Output format: {', '.join(FORMATS)}. By default, that of the output's suffix, or else table."

Format = Annotated[str | None, Option("--to", "--format", help=_FORMAT_HELP)]
Output = Annotated[Path | None, Option("--output", "-o", help="Write to this file instead of printing.")]


class TableOutput(NamedTuple):
    """Without a path, it is standard output. The format "table" is plain text, which each command lays out itself."""

    path: Path | None
    format: str
    compression: str | None
    formula_guard: bool

    @staticmethod
    def choose(path: Path | None, to: str | None, formula_guard: bool, contents: str) -> "TableOutput":
        """Raises if -o and --to disagree, or ask for what cannot be written. The error names the `contents`."""
        suffix, compression = tables.format_from_suffix(path) if path else ("", None)
        format = check_choice("--to", to, FORMATS) if to else "table" if suffix in ("", "txt") else suffix
        matches_suffix = suffix == format or (suffix, format) == ("json", "jsonl")  # JSON Lines is often named .json
        is_writable = tables.is_writable(format, compression) if path else format in tables.TEXT_FORMATS
        if (suffix in (*FORMATS, "xls", "zip", "zst") and not matches_suffix) or not (is_writable or format == "table"):
            raise InputError(
                f"{contents} cannot be written to {path or 'standard output'}{f' as {to}' if to else ''}. Give -o a "
                "name that ends in .parquet or .xlsx, or in .csv, .tsv, .jsonl, .json or .txt (plus .gz, .bz2 or .xz)."
            )
        return TableOutput(path, format, compression, formula_guard)

    @contextlib.contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        if self.path is None:
            yield sys.stdout
            return
        with atomic_path(self.path) as target, tables.text_file(target, self.compression, self.format) as file:
            yield file

    def write(self, batches: tables.Batches, names: list[str], types: Callable[[], dict[str, Any]]) -> None:
        """Writes any format but "table". See `tables.write_table`."""
        if self.path is None:
            tables.write_text_rows(batches, names, sys.stdout, self.format, self.formula_guard)
            return
        with atomic_path(self.path) as target:
            tables.write_table(batches, names, types, target, self.format, self.compression, self.formula_guard)
