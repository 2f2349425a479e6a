"""The command `lexarray keywords`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lexarray as lx
from lexarray.analysis.analyzer import as_analyzer
from lexarray.base.atomic_write import atomic_path
from lexarray.base.errors import InputError
from lexarray.base.printable import printable
from lexarray.cli.arguments import Files, FormulaGuard, Reading, Threads, Tokenizing, flag_name
from lexarray.cli.paths import check_outputs
from lexarray.cli.terminal import print_message, print_written, read_with_progress
from lexarray.files.corpus import reader_of, texts_collecting_labels
from lexarray.files.writing import tables
from lexarray.report.tables import shorten

_OUTPUT_HELP = "Write a table: .csv, .tsv, .jsonl, .json, .parquet or .xlsx. With --new-words, a .txt word list."
_TOP_HELP = "Number of keywords for each label or text (default 10), or of new words (default 100)."
_NEW_WORDS_HELP = "Instead, list Korean words that the native engine splits or does not know, for --user-words."
_TYPES = {"rank": "int64", "word": "string", "weight": "float64"}


def keywords(
    files: Files,
    reading: Reading,
    tokenizing: Tokenizing,
    k: Annotated[int | None, Option("-k", "--top", help=_TOP_HELP)] = None,
    new_words: Annotated[bool, Option("--new-words", help=_NEW_WORDS_HELP)] = False,
    output: Annotated[Path | None, Option("--output", "-o", help=_OUTPUT_HELP)] = None,
    formula_guard: FormulaGuard = True,
    threads: Threads = None,
) -> None:
    """List the most distinctive words of each label or, without labels, of each text."""
    check_outputs([output], [*files, *tokenizing.files()])
    if new_words:
        _list_new_words(files, reading, tokenizing, 100 if k is None else k, output, threads)
    else:
        _list_keywords(files, reading, tokenizing, 10 if k is None else k, output, formula_guard, threads)


def _list_new_words(
    files: list[str], reading: Reading, tokenizing: Tokenizing, k: int, output: Path | None, threads: int | None
) -> None:
    if unused := (tokenizing.given().keys() - {"user_words"}) | (reading.given().keys() & {"label"}):
        raise InputError(f"--new-words cannot be combined with {flag_name(min(unused))}. Remove one of them.")
    if output is not None and output.suffix.lower() != ".txt":
        raise InputError(f"--new-words writes a word list, not a table. Write to {output.with_suffix('.txt')}.")
    korean = as_analyzer(tokenizing.analyzer(reading.encoding)).korean
    with read_with_progress("Reading", reading.open(files, labels=False)) as batches:
        found = lx.new_words(texts_collecting_labels(batches, []), k, korean=korean, threads=threads)
    lines = "".join(f"{word}\t{score:.2f}\n" for word, score in found)
    if not found:
        print_message("Note: no new Korean words were found.")
    if output is None:
        print(lines, end="")
        return
    with atomic_path(output) as target:
        Path(target).write_text(lines, "utf-8")
    print_written(output)


def _list_keywords(
    files: list[str],
    reading: Reading,
    tokenizing: Tokenizing,
    k: int,
    output: Path | None,
    formula_guard: bool,
    threads: int | None,
) -> None:
    table = None if output is None else tables.table_format(output)
    corpus = reading.open(files)
    label_cells: list[Any] = []
    with read_with_progress("Reading", corpus) as batches:
        texts = list(texts_collecting_labels(batches, label_cells))
    labels = reader_of(corpus).as_labels(label_cells)
    found: Any = lx.keywords(texts, labels, k=k, analyzer=tokenizing.analyzer(reading.encoding), threads=threads)
    name, groups = ("row", list(enumerate(found))) if labels is None else ("label", list(found.items()))
    if output is None or table is None:
        for key, words in groups:
            print(printable(f"{shorten(key)}: {', '.join(shorten(word) for word, _ in words)}"))
        return
    if table[0] == "xlsx":
        tables.check_sheet_rows(sum(len(words) for _, words in groups))

    def rows_from(start: int) -> list[dict[str, Any]]:
        return [
            {name: key, "rank": rank, "word": word, "weight": round(weight, 6)}
            for key, words in groups[start : start + 8192]
            for rank, (word, weight) in enumerate(words, 1)
        ]

    def column_types() -> dict[str, Any]:
        return tables.arrow_types([[{name: key} for key, _ in groups]]) | _TYPES

    row_batches = map(rows_from, range(0, len(groups), 8192))
    with atomic_path(output) as target:
        tables.write_table(row_batches, [name, *_TYPES], column_types, target, *table, formula_guard)
    print_written(output)
