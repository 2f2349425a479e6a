"""The command `lexarray keywords`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lexarray as lx
from lexarray.base.atomic_write import atomic_path
from lexarray.base.printable import printable
from lexarray.cli.arguments import Files, FormulaGuard, Reading, Threads, Tokenizing
from lexarray.cli.paths import check_outputs
from lexarray.cli.terminal import print_written, read_with_progress
from lexarray.files.corpus import reader_of, texts_collecting_labels
from lexarray.files.writing import tables
from lexarray.report.tables import shorten

_OUTPUT_HELP = "Write a table: .csv, .tsv, .jsonl, .json, .parquet or .xlsx."
_TYPES = {"rank": "int64", "word": "string", "weight": "float64"}


def keywords(
    files: Files,
    reading: Reading,
    tokenizing: Tokenizing,
    k: Annotated[int, Option("-k", "--top", help="Number of keywords for each label or text.")] = 10,
    output: Annotated[Path | None, Option("--output", "-o", help=_OUTPUT_HELP)] = None,
    formula_guard: FormulaGuard = True,
    threads: Threads = None,
) -> None:
    """List the most distinctive words of each label or, without labels, of each text."""
    check_outputs([output], [*files, *tokenizing.files()])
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
