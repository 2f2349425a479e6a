"""lexarray keywords"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lexarray as lx
from lexarray.base.atomic_write import atomic_path
from lexarray.base.printable import printable
from lexarray.cli.arguments import Cutting, Files, FormulaGuard, Reading, Threads
from lexarray.cli.paths import check_outputs
from lexarray.cli.terminal import say_written, watching
from lexarray.files.corpus import reader_of, texts_beside
from lexarray.files.writing import tables
from lexarray.report.tables import shortened

_TYPES = {"rank": "int64", "word": "string", "weight": "float64"}


def keywords(
    files: Files,
    reading: Reading,
    cutting: Cutting,
    k: Annotated[int, Option("-k", "--top", help="How many for each label or text.")] = 10,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write a table: .csv, .tsv, .jsonl, .json, .parquet or .xlsx.")
    ] = None,
    formula_guard: FormulaGuard = True,
    threads: Threads = None,
) -> None:
    """List each label's most telling words or, without labels, each text's."""
    check_outputs([output], [*files, *cutting.files()])
    table = None if output is None else tables.table_format(output)
    labels: list[Any] = []
    with watching("Reading", corpus := reading.open(files)) as batches:
        texts = list(texts_beside(batches, labels))
    given = reader_of(corpus).as_labels(labels)
    found: Any = lx.keywords(texts, given, k=k, analyzer=cutting.analyzer(reading.encoding), threads=threads)
    name, groups = ("row", list(enumerate(found))) if given is None else ("label", list(found.items()))
    if output is None or table is None:
        for key, words in groups:
            print(printable(f"{shortened(key)}: {', '.join(shortened(word) for word, _ in words)}"))
        return
    if table[0] == "xlsx":
        tables.check_sheet_rows(sum(len(words) for _, words in groups))
    batches_of_rows = (
        [
            {name: key, "rank": rank, "word": word, "weight": round(weight, 6)}
            for key, words in groups[first : first + 8192]
            for rank, (word, weight) in enumerate(words, 1)
        ]
        for first in range(0, len(groups), 8192)
    )
    with atomic_path(output) as target:
        tables.write_table(
            batches_of_rows,
            [name, *_TYPES],
            lambda: tables.arrow_types([[{name: key} for key, _ in groups]]) | _TYPES,
            target,
            *table,
            formula_guard,
        )
    say_written(output)
