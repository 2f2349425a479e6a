"""Lists of words that are passed to a command, either comma-separated or as a file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from lexarray.base.csv_parser import BOM
from lexarray.base.errors import ReadError
from lexarray.files.source import Source
from lexarray.korean.tags import TAGS

# A line of a Korean analyzer's dictionary: the word, followed by a tag, a count or both.
_ENTRY = re.compile(rf"(.+?)(?:\t|[,; /](?=(?:{'|'.join(TAGS)})\b)|(?<=\D)[,;](?=-?[\d.]+\Z))\s*([A-Z][A-Z_-]+\b)?.*")


def is_file(value: str) -> bool:
    """Whether an option's value is meant as a file name. A mistyped one must fail, and not become a word."""
    return os.path.isfile(value) or os.sep in value or value.lower().endswith((".txt", ".csv", ".tsv", ".dict"))


def split_commas(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def read_lines(path: str | Path, encoding: str) -> list[str]:
    """Tries UTF-8 before the corpus's `encoding`. Word lists are often UTF-8, and other bytes rarely pass as it."""
    try:
        chunks = list(Source(path, "utf-8").lines())
    except ReadError:
        chunks = list(Source(path, encoding).lines())
    return [line.rstrip("\r\n").removeprefix(BOM) for lines in chunks for line in lines]


def entries(values: list[str], encoding: str) -> Iterator[tuple[str, str | None]]:
    """Each word in an option's values, with its part-of-speech tag if it has one."""
    for value in values:
        from_file = is_file(value)
        for line in map(str.strip, read_lines(value, encoding)) if from_file else [value]:
            if from_file and (entry := _ENTRY.fullmatch(line[:1000])):
                yield entry[1].strip(), entry[2]
            elif from_file and re.fullmatch(r"[\W\d]+", line):  # one token, such as a comma or 1,000
                yield line, None
            else:
                yield from ((word, None) for word in split_commas(line))
