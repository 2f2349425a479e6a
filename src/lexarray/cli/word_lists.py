"""Words given to a command: with commas between, or in a file."""

import os
import re
from pathlib import Path

from lexarray.base.csv_parser import BOM
from lexarray.base.errors import ReadError
from lexarray.files.source import Source
from lexarray.korean.tags import TAGS

# As analyzers' dictionaries have it: the word, and then a tag, a count or both.
_ENTRY = re.compile(rf"(.+?)(?:\t|[,; /](?=(?:{'|'.join(TAGS)})\b)|(?<=\D)[,;](?=-?[\d.]+\Z))\s*([A-Z][A-Z_-]+\b)?.*")


def is_file(item: str) -> bool:
    """A mistyped file name must not become a word."""
    return os.path.isfile(item) or os.sep in item or item.lower().endswith((".txt", ".csv", ".tsv", ".dict"))


def lines_of(path: str | Path, encoding: str) -> list[str]:
    """`encoding` is the corpus's. A list is often in UTF-8 all the same, and other text is hardly ever valid UTF-8."""

    def read(encoding: str) -> list[str]:
        return [line.rstrip("\r\n").removeprefix(BOM) for lines in Source(path, encoding).lines() for line in lines]

    try:
        return read("utf-8")
    except ReadError:
        return read(encoding)


def entries(item: str, encoding: str) -> list[tuple[str, str | None]]:
    """Each word, with its tag if it has one."""
    found: list[tuple[str, str | None]] = []
    for line in map(str.strip, lines_of(item, encoding)) if is_file(item) else [item]:
        if is_file(item) and (entry := _ENTRY.fullmatch(line[:1000])):
            found.append((entry[1].strip(), entry[2]))
        else:
            is_one = is_file(item) and re.fullmatch(r"[\W\d]*", line)  # such as a comma, or 1,000
            found += [(word.strip(), None) for word in ([line] if is_one else line.split(","))]
    return [(word, tag) for word, tag in found if word]
