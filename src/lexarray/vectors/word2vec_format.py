"""word2vec's text and binary formats. GloVe's text and fastText's .vec are the same, with or without the header."""

import contextlib
import functools
import gzip
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np

from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.types import Array, Floats

MAX_DIM = 100_000
MAX_ROW = 2**22  # bytes

# Readers take white space for the end of a word, so inside one it is written as a Unicode noncharacter.
_SPACES, _STAND_INS = " \n\r\t\v\f", "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"
_ESCAPE, _UNESCAPE = str.maketrans(_SPACES, _STAND_INS), str.maketrans(_STAND_INS, _SPACES)
_UNWRITABLE = re.compile(f"^\\Z|[{_STAND_INS}\ud800-\udfff]")
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})\s*")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf)", re.IGNORECASE)
_DECIMAL = re.compile(rb"[-+]?\d*\.\d\d+(?:e[-+]?\d+)?|-\d*\.\d+|0\.\d+", re.IGNORECASE)

# Where a row is, its word, and a function for its vector, which need not be parsed unless it is wanted.
Entry: TypeAlias = tuple[str, bytes, Callable[[], Array]]


def write(path: Path, words: Sequence[str], matrix: Floats, *, binary: bool, gzipped: bool) -> None:
    if (odd := next(filter(_UNWRITABLE.search, words), None)) is not None:
        raise InputError(
            f"The word {short_repr(odd)} cannot be written in word2vec's formats. Use .save, which holds any word."
        )
    numbers = " ".join(["%.9g"] * matrix.shape[1])  # nine digits give a float32 back exactly
    with contextlib.ExitStack() as stack:
        file: IO[bytes] | gzip.GzipFile = stack.enter_context(path.open("wb"))
        if gzipped:
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file))
        file.write(b"%d %d\n" % matrix.shape)
        for word, row in zip(words, matrix, strict=True):
            vector = row.tobytes() if binary else (numbers % tuple(row.tolist())).encode()
            file.write(b"%b %b\n" % (word.translate(_ESCAPE).encode(), vector))


def unescape(word: str) -> str:
    return word if word.isascii() else word.translate(_UNESCAPE)


def entries(file: IO[bytes]) -> tuple[int, Iterator[Entry]]:
    """The dimension and the rows. Nothing is allocated on the header's word."""
    first = file.readline(MAX_ROW).removeprefix(b"\xef\xbb\xbf")
    if (header := _HEADER.fullmatch(first)) is None:
        file.seek(file.tell() - len(first))
        lines = _lines(file, 1)
        head = list(itertools.islice(lines, 50))
        dim = Counter(_trailing_numbers(line) for _, line in head).most_common(1)[0][0] if head else 0
        if not 0 < dim <= MAX_DIM:
            raise InputError("its lines are not a word and then numbers, with spaces between")
        if _has_no_words([line.split() for _, line in head]):
            raise InputError("it is a matrix without words. Use lx.WordVectors(words, numpy.loadtxt(path))")
        return dim, _text_entries(itertools.chain(head, lines), dim)
    count, dim = map(int, header.groups())
    if not 0 < dim <= MAX_DIM:
        raise InputError(f"its header claims {dim:,} dimensions, and the limit is from 1 to {MAX_DIM:,}")
    start = file.tell()
    sample = file.read(1 << 16)
    file.seek(start)
    is_text = _trailing_numbers(b"word " + sample.lstrip().partition(b"\n")[0]) >= dim and not re.search(
        rb"[\x00-\x08]", sample[: 4 * dim + 8]
    )
    is_text = is_text or not re.search("[\x00-\x08\ufffd]", sample[:4096].decode(errors="replace")[:-1])
    return dim, _counted(_text_entries(_lines(file, 2), dim) if is_text else _binary_entries(file, dim), count)


def _has_no_words(rows: list[list[bytes]]) -> bool:
    """Whole numbers can be words, such as the ids of a graph's nodes, but then none comes twice."""
    firsts = [row[0] for row in rows]
    is_ids = all(map(bytes.isdigit, firsts)) and len(set(firsts)) == len(firsts)
    has_fractions = not all(cell.lstrip(b"-").isdigit() for row in rows for cell in row[1:])
    return all(map(_NUMBER.fullmatch, firsts)) and not (is_ids and has_fractions) and firsts[0] not in (b"nan", b"inf")


def _counted(rows: Iterator[Entry], count: int) -> Iterator[Entry]:
    found = 0
    for found, row in enumerate(rows, 1):
        if found > count:
            raise InputError(f"{row[0]} is past the {count:,} rows that its header promises. Correct the header")
        yield row
    if found < count:
        raise InputError(
            f"it is cut off: row {found + 1:,} is missing, and its header promises {count:,}. Copy it again"
        )


def _lines(file: IO[bytes], first: int) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW + 1), b""), first):
        if len(line) > MAX_ROW:
            raise InputError(f"line {number} is longer than the limit of {MAX_ROW:,} bytes")
        if (
            b"\r" in line
            and len(line.strip().partition(b"\r")[2].split()) > 1
            and _trailing_numbers(line.partition(b"\r")[0])
        ):
            raise InputError("its lines end in CR alone. Convert them to LF")
        if not line.isspace():
            yield number, line


def _trailing_numbers(line: bytes) -> int:
    return sum(1 for _ in itertools.takewhile(_NUMBER.fullmatch, reversed(line.split()[1:])))


def _text_entries(lines: Iterator[tuple[int, bytes]], dim: int) -> Iterator[Entry]:
    earlier: list[bytes] = []
    for number, line in lines:
        # From the right, since a word may hold spaces.
        word, *numbers = line.rsplit(None, dim)
        if len(numbers) == dim - 1 and line[:1].isspace():  # gensim writes words that are blank or empty
            word, numbers = line[: line.index(word) - 1], [word, *numbers]
        if not line[-1:].isspace() and numbers and _is_shorter(numbers[-1], earlier + numbers):
            raise InputError(
                f"it may be cut off inside its last number, on line {number}. Copy it again or, if it is whole, "
                "end that line with a line break"
            )
        earlier = numbers
        if len(numbers) < dim or (b" " in word.strip() and _DECIMAL.fullmatch(word.split()[-1])):
            raise InputError(
                f"the row on line {number} ({short_repr(line.split()[0].decode(errors='replace'))}) has "
                f"{_trailing_numbers(line)} numbers, not {dim}. The file may be cut off: copy it again"
            )
        yield f"the row on line {number}", word, functools.partial(np.array, numbers, np.float32)


def _is_shorter(number: bytes, others: list[bytes]) -> bool:
    def digits(number: bytes) -> int:
        return len(number.partition(b".")[2]) if b"." in number else len(number.lstrip(b"+-")) - 100

    return digits(number) < max(map(digits, others)) or not _NUMBER.fullmatch(number)


def _binary_entries(file: IO[bytes], dim: int) -> Iterator[Entry]:
    buffer, at = b"", 0
    for number in itertools.count(1):
        while (space := buffer.find(b" ", at)) < 0 or len(buffer) < space + 1 + 4 * dim:
            more = file.read(1 << 20)
            if not more and not buffer[at:].strip():
                return
            if not more or len(buffer) - at > MAX_ROW:
                raise InputError(f"row {number} is cut off or damaged. Copy the file again")
            buffer, at = buffer[at:] + more, 0
        word, at = buffer[at:space].lstrip(b"\n"), space + 1 + 4 * dim
        yield f"row {number}", word, functools.partial(np.frombuffer, buffer, np.float32, dim, space + 1)
