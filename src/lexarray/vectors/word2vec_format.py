"""word2vec's text and binary formats. GloVe's text and fastText's .vec are the same, with or without the header."""

import functools
import gzip
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np

from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.types import Array, Floats

MAX_DIM = 100_000
MAX_ROW_BYTES = 2**22

# Whitespace ends a word in these formats, so whitespace inside a word is written as a Unicode noncharacter.
_SPACES, _PLACEHOLDERS = " \n\r\t\v\f", "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"
_ESCAPE, _UNESCAPE = str.maketrans(_SPACES, _PLACEHOLDERS), str.maketrans(_PLACEHOLDERS, _SPACES)
_UNWRITABLE = re.compile(f"^\\Z|[{_PLACEHOLDERS}\ud800-\udfff]")
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})\s*")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf)", re.IGNORECASE)
_DECIMAL = re.compile(rb"[-+]?\d*\.\d\d+(?:e[-+]?\d+)?|-\d*\.\d+|0\.\d+", re.IGNORECASE)

# A row's location for error messages, its word, and a function that parses its vector if the word is wanted.
Entry: TypeAlias = tuple[str, bytes, Callable[[], Array]]
Decode: TypeAlias = Callable[[bytes, str], str]  # takes a word and its location


def write(path: Path, words: Sequence[str], matrix: Floats, *, binary: bool, gzipped: bool) -> None:
    if (unwritable := next(filter(_UNWRITABLE.search, words), None)) is not None:
        raise InputError(f"The word {short_repr(unwritable)} cannot be written in word2vec's formats. Use .save.")
    numbers = " ".join(["%.9g"] * matrix.shape[1])  # nine digits round-trip a float32
    with path.open("wb") as raw, gzip.GzipFile("", "wb", 6, raw) if gzipped else raw as file:
        file.write(b"%d %d\n" % matrix.shape)
        for word, row in zip(words, matrix, strict=True):
            vector = row.tobytes() if binary else (numbers % tuple(row.tolist())).encode()
            file.write(b"%b %b\n" % (word.translate(_ESCAPE).encode(), vector))


def unescape(word: str) -> str:
    return word if word.isascii() else word.translate(_UNESCAPE)


def read(file: IO[bytes], decode: Decode, limit: int | None, only: Collection[str] | None) -> tuple[list[str], Floats]:
    """The words and their vectors. The header is not trusted, so memory is allocated only for rows that exist."""
    dim, entries = _entries(file)
    words: dict[str, None] = {}
    data, repeated = bytearray(), []
    with np.errstate(over="ignore"):
        for location, encoded, parse in entries:
            word = decode(encoded, location)
            if word in words:
                repeated.append(word)
            elif only is None or word in only:
                try:
                    vector = parse()
                except ValueError as error:
                    raise InputError(f"{location} is not a word and {dim} numbers ({str(error)[:100]})") from None
                if not np.isfinite(vector).all():
                    raise InputError(f"{location} contains numbers that are not finite. Remove it")
                words[word] = None
                data += vector.tobytes()
                if len(words) in (limit, None if only is None else len(only)):
                    break
    if repeated:
        warnings.warn(f"Words listed more than once keep their first vector: {short_repr(repeated)}", stacklevel=3)
    return list(words), np.frombuffer(data, np.float32).reshape(-1, dim)


def _entries(file: IO[bytes]) -> tuple[int, Iterator[Entry]]:
    """Detects the format, and returns the dimension and the rows."""
    first = file.readline(MAX_ROW_BYTES).removeprefix(b"\xef\xbb\xbf")
    if (header := _HEADER.fullmatch(first)) is None:
        file.seek(file.tell() - len(first))
        lines = _lines(file, 1)
        head = list(itertools.islice(lines, 50))
        dim = Counter(_count_numbers(line) for _, line in head).most_common(1)[0][0] if head else 0
        if not 0 < dim <= MAX_DIM:
            raise InputError("its lines are not a word and then numbers, with spaces between")
        if _has_no_words([line.split() for _, line in head]):
            raise InputError("it is a matrix without words. Use lx.WordVectors(words, numpy.loadtxt(path))")
        return dim, _text_entries(itertools.chain(head, lines), dim)
    count, dim = map(int, header.groups())
    if not 0 < dim <= MAX_DIM:
        raise InputError(f"its header states {dim:,} dimensions, and the limit is from 1 to {MAX_DIM:,}")
    start = file.tell()
    sample = file.read(1 << 16)
    file.seek(start)
    starts_with_numbers = _count_numbers(b"word " + sample.lstrip().partition(b"\n")[0]) >= dim
    is_text = starts_with_numbers and not re.search(rb"[\x00-\x08]", sample[: 4 * dim + 8])
    is_text = is_text or not re.search("[\x00-\x08\ufffd]", sample[:4096].decode(errors="replace")[:-1])
    return dim, _check_count(_text_entries(_lines(file, 2), dim) if is_text else _binary_entries(file, dim), count)


def _has_no_words(rows: list[list[bytes]]) -> bool:
    """Whether this is a bare matrix. Integers can be words, such as a graph's node ids, but then none repeats."""
    first_cells = [row[0] for row in rows]
    is_ids = all(map(bytes.isdigit, first_cells)) and len(set(first_cells)) == len(first_cells)
    has_fractions = not all(cell.lstrip(b"-").isdigit() for row in rows for cell in row[1:])
    return (
        all(map(_NUMBER.fullmatch, first_cells))
        and not (is_ids and has_fractions)
        and first_cells[0] not in (b"nan", b"inf")
    )


def _check_count(rows: Iterator[Entry], count: int) -> Iterator[Entry]:
    found = 0
    for found, row in enumerate(rows, 1):
        if found > count:
            raise InputError(f"{row[0]} is past the {count:,} rows that its header states. Correct the header")
        yield row
    if found < count:
        raise InputError(f"it is cut off: row {found + 1:,} is missing, of {count:,} in its header. Copy it again")


def _lines(file: IO[bytes], first: int) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_BYTES + 1), b""), first):
        if len(line) > MAX_ROW_BYTES:
            raise InputError(f"line {number} is longer than the limit of {MAX_ROW_BYTES:,} bytes")
        has_inner_cr = b"\r" in line and len(line.strip().partition(b"\r")[2].split()) > 1
        if has_inner_cr and _count_numbers(line.partition(b"\r")[0]):
            raise InputError("its lines end in CR alone. Convert them to LF")
        if not line.isspace():
            yield number, line


def _count_numbers(line: bytes) -> int:
    """Counts the numbers at the end of a line. The first field is always the word."""
    return sum(1 for _ in itertools.takewhile(_NUMBER.fullmatch, reversed(line.split()[1:])))


def _text_entries(lines: Iterator[tuple[int, bytes]], dim: int) -> Iterator[Entry]:
    previous: list[bytes] = []
    for number, line in lines:
        # Split from the right, because a word may contain spaces.
        word, *numbers = line.rsplit(None, dim)
        if len(numbers) == dim - 1 and line[:1].isspace():  # gensim writes words that are blank or empty
            word, numbers = line[: line.index(word) - 1], [word, *numbers]
        if not line[-1:].isspace() and numbers and _looks_truncated(numbers[-1], previous + numbers):
            raise InputError(f"line {number} may be cut off in its last number. Copy it again, or add a line break")
        previous = numbers
        if len(numbers) < dim or (b" " in word.strip() and _DECIMAL.fullmatch(word.split()[-1])):
            raise InputError(
                f"the row on line {number} ({short_repr(line.split()[0].decode(errors='replace'))}) has "
                f"{_count_numbers(line)} numbers, not {dim}. The file may be cut off: copy it again"
            )
        yield f"the row on line {number}", word, functools.partial(np.array, numbers, np.float32)


def _looks_truncated(number: bytes, others: list[bytes]) -> bool:
    """Whether the number is malformed, or has fewer digits than one of the others."""

    def digits(number: bytes) -> int:
        return len(number.partition(b".")[2]) if b"." in number else len(number.lstrip(b"+-")) - 100

    return digits(number) < max(map(digits, others)) or not _NUMBER.fullmatch(number)


def _binary_entries(file: IO[bytes], dim: int) -> Iterator[Entry]:
    buffer, offset = b"", 0
    for number in itertools.count(1):
        while (space := buffer.find(b" ", offset)) < 0 or len(buffer) < space + 1 + 4 * dim:
            more = file.read(1 << 20)
            if not more and not buffer[offset:].strip():
                return
            if not more or len(buffer) - offset > MAX_ROW_BYTES:
                raise InputError(f"row {number} is cut off or damaged. Copy the file again")
            buffer, offset = buffer[offset:] + more, 0
        word, offset = buffer[offset:space].lstrip(b"\n"), space + 1 + 4 * dim
        yield f"row {number}", word, functools.partial(np.frombuffer, buffer, np.float32, dim, space + 1)
