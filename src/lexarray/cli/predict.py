"""The command `lexarray predict`."""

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
from lexarray.base.atomic_write import atomic_path
from lexarray.base.errors import InputError
from lexarray.base.options import check_choice, short_repr
from lexarray.cli import paths, terminal
from lexarray.cli.answers import Answers
from lexarray.cli.arguments import AnyKiwi, EmbedderPath, FormulaGuard, Reading, Threads, decode_argument
from lexarray.files import arrow, stdin
from lexarray.files.corpus import merge_batches, reader_of
from lexarray.files.rows import Batch
from lexarray.files.writing import parquet_append, tables
from lexarray.report.predictions import print_predictions

FORMATS = ("table", *tables.TEXT_FORMATS, "parquet", "xlsx")
_FORMAT_HELP = f"Output format: {', '.join(FORMATS)}. By default, that of the output's suffix, or else table."
_BATCH_SIZE = 1_000_000  # characters
_ROW_GROUP_SIZE = 64_000_000  # characters; Parquet stores metadata for each column of each row group
_DATA_SUFFIX = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx?|gz|bz2|xz|zip|zst)\Z", re.IGNORECASE)


def predict(
    model: Annotated[Path, Argument(help="A saved classifier or regressor.")],
    reading: Reading,
    inputs: Annotated[list[str] | None, Argument(help="Files, or the texts. By default, standard input.")] = None,
    to: Annotated[str | None, Option("--to", "--format", help=_FORMAT_HELP)] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write to this file instead of printing.")] = None,
    literal: Annotated[bool, Option("--literal", help="Treat all inputs as texts, never as file names.")] = False,
    top: Annotated[int | None, Option(help="Number of most likely labels to give for each text.")] = None,
    min_probability: Annotated[float | None, Option(help="Omit labels whose probability is below this.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add the words that contributed most.")] = False,
    formula_guard: FormulaGuard = True,
    embedder: EmbedderPath = None,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Predict with a saved model. Each input row gains a label and its probability, or a regressor's value."""
    if literal and not inputs:
        raise InputError("--literal is for texts on the command line. Give some, or leave it out.")
    inputs = inputs or ["-"]
    from_files = not literal and _are_files(inputs)
    format, compression = _output_format(output, to)
    if not from_files and reading != Reading():
        raise InputError(f"{short_repr(inputs[0])} is not a file, so the options for reading files do not apply.")
    if output and not (from_files or literal):  # the texts are not printed, so a mistyped folder would go unnoticed
        terminal.print_message(f"Note: {short_repr(inputs[0])} is not a file or folder, so it is treated as a text.")
    paths.check_outputs([output], [model, *inputs] if from_files else [model])
    learner = paths.load_model(model, lx.Classifier, lx.Regressor, embedder=embedder).set_params(threads=threads)
    answers = Answers(learner, top, min_probability, explain)
    corpus = reading.open(inputs, labels=False, live=output is None) if from_files else None
    rows = _InputRows(corpus, inputs, format)

    with contextlib.ExitStack() as stack:
        target = stack.enter_context(atomic_path(output)) if output else None
        if format == "table":
            file = stack.enter_context(tables.text_file(target, compression, format)) if target else sys.stdout
            lines = (zip(batch.texts, answers.of(batch.texts), strict=True) for batch in rows.batches())
            print_predictions(lines, list(answers.example()), answers.classes, file)
        elif target and format == "parquet" and corpus and (schema := rows.parquet_schema()) is not None:
            added = _added_columns(answers, schema.names)
            types = arrow.pyarrow().schema(tables.arrow_types([[added]]))
            parquet_append.append_columns(corpus, schema, types, lambda texts: _cells(answers, texts, added), target)
        else:
            _write_rows(rows, answers, target, compression, formula_guard)


class _InputRows:
    """The rows of a corpus or, without one, the texts on the command line, read as the output `format` needs them."""

    def __init__(self, corpus: lx.Corpus | None, inputs: list[str], format: str) -> None:
        self.format = format
        self._texts = list(map(decode_argument, inputs))
        self._reader = reader_of(corpus) if corpus else None
        self._layouts = list(map(self._reader.layout, range(len(inputs)))) if self._reader else []
        self.is_pipe = self._reader is not None and isinstance(self._reader.sources[0], stdin.StdinStream)

    def batches(self, size: int = _BATCH_SIZE) -> Iterable[Batch]:
        if self._reader is None:
            return [Batch("", (), self._texts, [], [{"text": text} for text in self._texts])]
        return merge_batches(self._reader.batches(cells=self.format != "table"), 0 if self.is_pipe else size)

    def columns(self) -> list[str]:
        """The names of all columns. Any JSON record can add one, so this reads the whole input, unless it is a pipe."""
        names = {name: None for layout in self._layouts for name in layout.names}
        if not self.is_pipe:
            batches = (batch.cells for batch in self.batches())
            checked = tables.within_sheet_limits(batches) if self.format == "xlsx" else batches
            names |= {name: None for rows in checked for cells in rows for name in cells}
        return list(names)

    def parquet_schema(self) -> Any:
        """The Arrow schema, if all the inputs are Parquet files with the same one. Otherwise None."""
        if self._reader is None or any(layout.format != "parquet" for layout in self._layouts):
            return None
        return parquet_append.shared_schema(self._reader.sources)


def _write_rows(rows: _InputRows, answers: Answers, target: Path | None, compression: str | None, guard: bool) -> None:
    """Writes the input's cells, followed by the predictions, to `target` or standard output."""
    columns = rows.columns()
    added = _added_columns(answers, columns)
    size = _ROW_GROUP_SIZE if rows.format == "parquet" else _BATCH_SIZE

    def types() -> dict[str, Any]:
        return tables.arrow_types(itertools.chain((batch.cells for batch in rows.batches(size)), [[added]]))

    def with_predictions(batch: Batch) -> tables.Rows:
        if rows.is_pipe and (clashes := [name for cells in batch.cells for name in added if name in cells]):
            raise InputError(f"A record already has the field {clashes[0]!r}. With -o, the added one is renamed.")
        return [cells | new for cells, new in zip(batch.cells, _cells(answers, batch.texts, added), strict=True)]

    batches = map(with_predictions, rows.batches(size))
    if target:
        tables.write_table(batches, [*columns, *added], types, target, rows.format, compression, guard)
    else:
        tables.write_text_rows(batches, [*columns, *added], sys.stdout, rows.format, guard)


def _cells(answers: Answers, texts: list[str], names: Iterable[str]) -> tables.Rows:
    """The predictions for each text, under the `names` of the added columns."""
    return [dict(zip(names, cells.values(), strict=True)) for cells in answers.of(texts)]


def _added_columns(answers: Answers, input_columns: list[str]) -> dict[str, Any]:
    """The prediction columns, each with an example value of its type, and renamed if the input has that name."""
    taken = {name.strip().lower() for name in input_columns}
    added = {}
    for name, example in answers.example().items():
        new_name = name
        while new_name in taken:
            new_name = f"predicted_{new_name}"
        if new_name != name:
            terminal.print_message(f"Note: the input has a column {name!r}, so the added one is {new_name!r}.")
        added[new_name] = example
    return added


def _output_format(output: Path | None, to: str | None) -> tuple[str, str | None]:
    """The format and the compression that -o and --to ask for."""
    suffix, compression = tables.format_from_suffix(output) if output else ("", None)
    format = check_choice("--to", to, FORMATS) if to else "table" if suffix in ("", "txt") else suffix
    matches_suffix = suffix == format or (suffix, format) == ("json", "jsonl")  # JSON Lines is often named .json
    is_writable = tables.is_writable(format, compression) if output else format in tables.TEXT_FORMATS
    if (suffix in (*FORMATS, "xls", "zip", "zst") and not matches_suffix) or not (is_writable or format == "table"):
        raise InputError(
            f"Predictions cannot be written to {output or 'standard output'}{f' as {to}' if to else ''}. Give -o a "
            "name that ends in .parquet or .xlsx, or in .csv, .tsv, .jsonl, .json or .txt (plus .gz, .bz2 or .xz)."
        )
    return format, compression


def _are_files(inputs: list[str]) -> bool:
    """Whether the inputs are files or texts. A mistyped file name raises, since it must not be classified as a text."""
    missing = [name for name in inputs if name != "-" and not os.path.exists(name)]
    mistyped = missing if len(missing) < len(inputs) else list(filter(_looks_like_path, missing))
    if mistyped:
        remedy = "Check the name, and give only files or only texts. If all the arguments are texts, add --literal"
        raise InputError(f"There is no file {short_repr(mistyped[0])}. {remedy}.")
    return not missing


def _looks_like_path(text: str) -> bool:
    if "://" in text or len(text) > 1000:
        return False
    if _DATA_SUFFIX.search(text) or (os.path.dirname(text).strip("/.") and os.path.isdir(os.path.dirname(text))):
        return True
    return not any(map(str.isspace, text)) and bool(re.search(r"[^\W\d][/\\]|[/\\][^\W\d]", text))
