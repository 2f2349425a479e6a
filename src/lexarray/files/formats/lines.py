"""Reads one text per line, either plain or with fastText's labels."""

import functools
import re
from collections.abc import Iterator

from lexarray.base.csv_parser import BOM
from lexarray.files.layout import Columns, Layout, Records, Scan, choose_columns
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import Head, Source

_PREFIX = "__label__"
_LABEL = re.compile(rf"(?:^|(?<=\s)){_PREFIX}(\S+)\s*")


def lines_layout(source: Source, options: ReadOptions) -> Layout:
    if options.text not in ((), (0,)) or options.label:
        raise source.error("plain lines have no columns. Leave out --text and --label, or --input-format.")
    return Layout("lines", Columns([()], {}), functools.partial(_lines, (options.skip or 0) + bool(options.header)))


def _lines(skip: int, scan: Scan) -> Iterator[Records]:
    first = skip + 1
    for lines in scan.source.lines(skip):
        yield range(first, first + len(lines)), [line.rstrip("\r\n").removeprefix(BOM) for line in lines]
        first += len(lines)


def has_fasttext_labels(head: Head) -> bool:
    """Whether most lines have a label. False for a table, which has a header or a delimiter after the label."""
    lines = [line for line in head.lines[:100] if line.strip()]
    labels = [_LABEL.findall(line) if _PREFIX in line else [] for line in lines]
    n_labeled = sum(bool(found) and not re.search("[,;|].", found[0]) for found in labels)
    return 2 * n_labeled > len(lines) and (bool(labels[0]) or "\t" not in lines[0])


def fasttext_layout(source: Source, options: ReadOptions, head: Head) -> Layout:
    skip = options.skip or 0
    # If any line has several labels, the label of every line is a list.
    all_lines = (line for lines in source.lines(skip) for line in lines)
    is_multilabel = any(line.count(_PREFIX) > 1 and len(_LABEL.findall(line)) > 1 for line in all_lines)

    def records(scan: Scan) -> Iterator[Records]:
        for numbers, lines in _lines(skip, scan):
            numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            scan.skipped["skipped {:,} empty row(s)"] += len(lines) - len(numbers)
            splits = (_LABEL.split(line) for line in lines if line.strip())  # text and labels alternate
            yield numbers, [[s[1::2] if is_multilabel else "".join(s[1:2]), "".join(s[::2]).strip()] for s in splits]

    columns = choose_columns([("label", (0,)), ("text", (1,))], options, source, head.lines)
    return Layout("fasttext", columns, records, ("label", "text"))
