"""lexarray predict"""

import contextlib
import itertools
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lexarray as lx
from lexarray.base import options
from lexarray.base.atomic_write import atomic_path
from lexarray.base.errors import InputError
from lexarray.cli.answers import Answers
from lexarray.cli.arguments import AnyKiwi, FormulaGuard, Moved, Reading, Threads, typed_text
from lexarray.cli.paths import check_outputs, load_model
from lexarray.cli.terminal import say
from lexarray.files.arrow import pyarrow
from lexarray.files.corpus import gathered, reader_of
from lexarray.files.pipe import Pipe
from lexarray.files.rows import Batch
from lexarray.files.writing import parquet_append, tables
from lexarray.report.predictions import print_predictions

FORMATS = ("table", *tables.TEXT_FORMATS, "parquet", "xlsx")
_BATCH_SIZE, _ROW_GROUP_SIZE = 1_000_000, 64_000_000  # characters
_FILE_ENDING = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx?|gz|bz2|xz|zip|zst)\Z", re.IGNORECASE)


def predict(
    model: Annotated[Path, Argument(help="A saved classifier or regressor.")],
    reading: Reading,
    inputs: Annotated[
        list[str] | None, Argument(help="Files, or the texts themselves. By default standard input.")
    ] = None,
    to: Annotated[
        str | None,
        Option("--to", "--format", help=f"{', '.join(FORMATS)}. By default as --output's name says, or table."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write here instead of printing.")] = None,
    literal: Annotated[
        bool, Option("--literal", help="Take the arguments for texts, even those that look like names of files.")
    ] = False,
    top: Annotated[int | None, Option(help="Give this many of the likeliest labels.")] = None,
    min_probability: Annotated[float | None, Option(help="Leave out labels that are less likely.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add the words that weighed most.")] = False,
    formula_guard: FormulaGuard = True,
    embedder: Moved = None,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Label texts: each row of the input, with its label and probability, or its number, added."""
    if literal and not inputs:
        raise InputError("--literal is for texts on the command line. Give some, or leave it out.")
    inputs = inputs or ["-"]
    from_files, (format, packing) = not literal and _are_files(inputs), _format_of(output, to)
    if not from_files and reading != Reading():
        raise InputError(f"{options.short_repr(inputs[0])} is not a file, so the options for reading one do not apply.")
    if output and not (from_files or literal):  # the texts are then not shown, and a mistyped folder would pass unseen
        say(f"Note: {options.short_repr(inputs[0])} names no file or folder, so it is labelled as a text.")
    check_outputs([output], [model, *inputs] if from_files else [model])
    answers = Answers(
        load_model(model, lx.Classifier, lx.Regressor, embedder=embedder).set_params(threads=threads),
        top,
        min_probability,
        explain,
    )
    rows = _Rows(reading, inputs, from_files, live=output is None, with_cells=format != "table")

    with contextlib.ExitStack() as stack:
        target = stack.enter_context(atomic_path(output)) if output else None
        if format == "table":
            file = stack.enter_context(tables.text_file(target, packing, format)) if target else sys.stdout
            lines = (zip(batch.texts, answers.of(batch.texts), strict=True) for batch in rows.batches())
            print_predictions(lines, list(answers.example()), answers.classes, file)
        elif target and format == "parquet" and rows.corpus and (schema := rows.arrow_schema()) is not None:
            _append_to_parquet(rows.corpus, schema, answers, target)
        else:
            _write_rows(rows, answers, target, format, packing, formula_guard)


def _append_to_parquet(corpus: lx.Corpus, schema: Any, answers: Answers, target: Path) -> None:
    example = _added_cells(answers, schema.names)

    def cells_for(texts: list[str]) -> tables.Rows:
        return [dict(zip(example, cells.values(), strict=True)) for cells in answers.of(texts)]

    parquet_append.append_columns(corpus, schema, pyarrow().schema(tables.arrow_types([[example]])), cells_for, target)


def _write_rows(
    rows: "_Rows", answers: Answers, target: Path | None, format: str, packing: str | None, formula_guard: bool
) -> None:
    own = rows.names(format)
    example = _added_cells(answers, own)
    # Each batch becomes a row group, whose metadata grows with the columns.
    size = _ROW_GROUP_SIZE if format == "parquet" else _BATCH_SIZE

    def types() -> dict[str, Any]:
        return tables.arrow_types(itertools.chain((batch.cells for batch in rows.batches(size)), [[example]]))

    labelled = (rows.joined(batch, list(example), answers.of(batch.texts)) for batch in rows.batches(size))
    if target:
        tables.write_table(labelled, [*own, *example], types, target, format, packing, formula_guard)
    else:
        tables.write_text_rows(labelled, [*own, *example], sys.stdout, format, formula_guard)


class _Rows:
    """What is to be labelled: files, a pipe, or the texts on the command line."""

    def __init__(self, reading: Reading, inputs: list[str], from_files: bool, live: bool, with_cells: bool) -> None:
        self.corpus = reading.open(inputs, labels=False, live=live) if from_files else None
        self._texts = list(map(typed_text, inputs))
        self._with_cells = with_cells
        self._layouts = list(map(reader_of(self.corpus).layout, range(len(inputs)))) if self.corpus else []
        self._is_live = self.corpus is not None and isinstance(reader_of(self.corpus).sources[0], Pipe)

    def batches(self, size: int = _BATCH_SIZE) -> Iterable[Batch]:
        if self.corpus is None:
            return [Batch("", (), self._texts, [], [{"text": text} for text in self._texts])]
        return gathered(reader_of(self.corpus).batches(cells=self._with_cells), 0 if self._is_live else size)

    def names(self, format: str) -> list[str]:
        """Every column. Any record may bring a new one, so this reads all that can be read twice."""
        names = {name: None for layout in self._layouts for name in layout.names}
        if not self._is_live:
            batches = (batch.cells for batch in self.batches())
            checked = tables.within_sheet_limits(batches) if format == "xlsx" else batches
            names |= {name: None for rows in checked for cells in rows for name in cells}
        return list(names)

    def arrow_schema(self) -> Any:
        """None unless all the inputs are Parquet files that share one."""
        if self.corpus is None or any(layout.format != "parquet" for layout in self._layouts):
            return None
        return parquet_append.shared_schema(reader_of(self.corpus).sources)

    def joined(self, batch: Batch, added: list[str], answers: tables.Rows) -> tables.Rows:
        if self._is_live and (taken := next((name for cells in batch.cells for name in added if name in cells), None)):
            raise InputError(f"A later record has a field {taken!r} of its own. Write to a file, with -o.")
        return [
            cells | dict(zip(added, answer.values(), strict=True))
            for cells, answer in zip(batch.cells, answers, strict=True)
        ]


def _added_cells(answers: Answers, taken: list[str]) -> dict[str, Any]:
    """Their names, each with a value of its type."""
    return {_free(name, taken): value for name, value in answers.example().items()}


def _free(name: str, taken: list[str]) -> str:
    """A name for an added column that leaves the user's own alone."""
    free, lowered = name, {one.strip().lower() for one in taken}
    while free in lowered:
        free = f"predicted_{free}"
    if free != name:
        say(f"Note: the input has a column {name!r}, so the added one is {free!r}.")
    return free


def _format_of(output: Path | None, to: str | None) -> tuple[str, str | None]:
    named, packing = tables.format_named(output) if output else ("", None)
    format = options.check_choice("--to", to, FORMATS) if to else "table" if named in ("", "txt") else named
    # JSON Lines often goes by the name of JSON.
    is_false = named in (*FORMATS, "xls", "zip", "zst") and named != format and (named, format) != ("json", "jsonl")
    is_writable = tables.is_writable(format, packing) if output else format in tables.TEXT_FORMATS
    if is_false or not (is_writable or format == "table"):
        raise InputError(
            f"Predictions cannot be written to {output or 'standard output'}{f' as {to}' if to else ''}. "
            "Give -o a name that ends in .parquet or .xlsx, or in .csv, .tsv, .jsonl, .json or .txt, which .gz, .bz2 "
            "or .xz may follow."
        )
    return format, packing


def _are_files(inputs: list[str]) -> bool:
    """A mistyped file name must not be classified as a text."""
    files = [name == "-" or os.path.exists(name) for name in inputs]
    for name, is_file in zip(inputs, files, strict=True):
        if not is_file and (any(files) or _looks_like_path(name)):
            raise InputError(
                f"There is no file {options.short_repr(name)}. Check the name, and give only files or only texts. If "
                "all "
                "the arguments are texts, add --literal."
            )
    return all(files)


def _looks_like_path(text: str) -> bool:
    if "://" in text or len(text) > 1000:
        return False
    if _FILE_ENDING.search(text) or (os.path.dirname(text).strip("/.") and os.path.isdir(os.path.dirname(text))):
        return True
    if any(map(str.isspace, text)):
        return False
    return bool(re.search(r"[^\W\d][/\\]|[/\\][^\W\d]", text))
