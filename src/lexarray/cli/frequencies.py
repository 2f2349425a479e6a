"""The table of token frequencies that `lexarray tokenize --counts` writes."""

import itertools
import math
import operator
import re
from collections.abc import Iterator
from typing import IO, Any

import lexarray as lx
from lexarray.analysis.label_counts import LabelCounts
from lexarray.base.errors import InputError
from lexarray.base.printable import printable
from lexarray.cli.model_tokens import Tokenization
from lexarray.cli.terminal import read_with_progress
from lexarray.cli.token_cells import CELL_FORMATS, single_token
from lexarray.files.cells import as_text, normalize_label
from lexarray.files.corpus import merge_batches
from lexarray.files.writing.tables import Batches, Rows

MAX_LABELS = 2000
_BATCH_SIZE = 4_000_000  # characters
_NAMES = "token", "occurrences", "texts"
_MAX_PADDING = 30  # a longer token shifts only its own line


def count_tokens(corpus: lx.Corpus, tokenization: Tokenization, threads: int) -> LabelCounts:
    """Labels are counted by their text, since 1 in a JSON file and "1" in a CSV file are the same label."""
    counts = LabelCounts(tokenization.analyzer, threads)
    with read_with_progress("Counting", corpus) as batches:
        for batch in merge_batches(batches, _BATCH_SIZE):
            counts.add(tokenization.pre_tokenize(batch.texts), list(map(_label_names, batch.labels)))
            if len(counts.labels.keys() - {None}) > MAX_LABELS:
                remedy = "Choose another column with --label, or add --no-label"
                raise InputError(f"Each label gets a column, and there are more than {MAX_LABELS:,}. {remedy}.")
    return counts


def _label_names(label: Any) -> list[str | None]:
    labels = label if isinstance(label, list) else [label]
    return list(dict.fromkeys(None if one is None else normalize_label(as_text(one)) for one in labels)) or [None]


class FrequencyTable:
    """A row for each token, and after its totals a column of occurrences for each label."""

    def __init__(self, counts: LabelCounts, top: int | None) -> None:
        self._counts, self._top = counts, top
        self._columns = {"occurrences": 0, "texts": 1}  # each name with its index in a row of counts
        labels = [] if list(counts.labels) == [None] else sorted(counts.labels, key=_label_order)
        for label in labels:
            name = "(missing)" if label is None else str(label)
            while name in _NAMES or name in self._columns:
                name = f"label_{name}"
            self._columns[name] = 2 + counts.labels[label]
        self.names = ["token", *self._columns]

    def __len__(self) -> int:
        return min(len(self._counts), self._top or len(self._counts))

    def types(self) -> dict[str, Any]:
        return dict.fromkeys(self._columns, "int64")

    def batches(self, format: str) -> Iterator[Rows]:
        show = single_token if format in CELL_FORMATS else str
        for block in self._counts.most_frequent(self._top):
            yield [{"token": show(token)} | {name: row[i] for name, i in self._columns.items()} for token, row in block]


def _label_order(label: Any) -> tuple[bool, float, str]:
    """Numbers by value, then names, then the missing label."""
    is_number = label is not None and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", label)
    return label is None, float(label) if is_number else math.inf, label or ""


def print_frequencies(batches: Batches, names: list[str], file: IO[str]) -> None:
    """Prints aligned columns as the rows come. The first rows have the largest counts, and decide the widths."""
    from rich.cells import cell_len

    widths: list[int] = []
    for rows in itertools.chain(batches, [[]]):
        lines = [[printable(row["token"]), *(str(row[name]) for name in names[1:])] for row in rows]
        if not widths:
            lines.insert(0, list(map(printable, names)))
            widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
            widths[0] = min(widths[0], _MAX_PADDING)
        for line in lines:
            gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
            file.write("  ".join([line[0] + gaps[0], *map(operator.add, gaps[1:], line[1:])]) + "\n")
