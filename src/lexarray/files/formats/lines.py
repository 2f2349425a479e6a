"""One text a line, bare or with fastText's labels."""

import functools
import re
from collections.abc import Iterator

from lexarray.base.csv_parser import BOM
from lexarray.files.layout import Columns, Layout, Records, Skipped, choose_columns
from lexarray.files.request import ReadOptions
from lexarray.files.source import Head, Source

_PREFIX = "__label__"
_LABEL = re.compile(rf"(?:^|(?<=\s)){_PREFIX}(\S+)\s*")


def lines_layout(source: Source, request: ReadOptions) -> Layout:
    if request.text not in ((), (0,)) or request.label:
        raise source.error(
            "with one text a line there are no columns. Leave out --text and --label, or --input-format."
        )
    return Layout("lines", Columns([()], {}), functools.partial(_lines, (request.skip or 0) + bool(request.header)))


def _lines(skip: int, source: Source, skipped: Skipped, with_cells: bool) -> Iterator[Records]:
    first = skip + 1
    for lines in source.lines(skip):
        yield range(first, first + len(lines)), [line.rstrip("\r\n").removeprefix(BOM) for line in lines]
        first += len(lines)


def has_fasttext_labels(head: Head) -> bool:
    """A table whose cells hold such labels has a header, or a separator that touches them."""
    lines = [line for line in head.lines[:100] if line.strip()]
    labels = [_LABEL.findall(line) for line in lines]
    labelled = sum(bool(found) and not re.search("[,;|].", found[0]) for found in labels)
    return 2 * labelled > len(lines) and (bool(labels[0]) or "\t" not in lines[0])


def fasttext_layout(source: Source, request: ReadOptions, head: Head) -> Layout:
    skip = request.skip or 0
    # One line with several labels makes every label a list.
    has_lists = any(
        line.count(_PREFIX) > 1 and len(_LABEL.findall(line)) > 1 for lines in source.lines(skip) for line in lines
    )

    def records(source: Source, skipped: Skipped, with_cells: bool) -> Iterator[Records]:
        for numbers, lines in _lines(skip, source, skipped, with_cells):
            kept = [(number, _LABEL.split(line)) for number, line in zip(numbers, lines, strict=True) if line.strip()]
            skipped.counts["skipped {:,} empty row(s)"] += len(lines) - len(kept)
            yield (
                [number for number, _ in kept],
                [[parts[1::2] if has_lists else "".join(parts[1:2]), "".join(parts[::2]).strip()] for _, parts in kept],
            )

    columns = choose_columns([("label", (0,)), ("text", (1,))], request, source, head.lines)
    return Layout("fasttext", columns, records, ("label", "text"))
