"""Sets of characters, and the Unicode tables of Hugging Face tokenizers, which are independent of Python's version."""

import bisect
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lexarray.base.types import Array

TABLES = Path(__file__).with_name("unicode.safetensors")  # written by tools/unicode_tables.py
NUM_CODE_POINTS = 0x110000

# A byte-level vocabulary writes a printable byte as itself, and the other bytes as U+0100 and up.
_PRINTABLE = {*range(0x21, 0x7F), *range(0xA1, 0x100)} - {0xAD}
_SHIFTED = {byte: point for point, byte in enumerate(sorted(set(range(256)) - _PRINTABLE), 0x100)}
BYTE_ALPHABET = "".join(chr(_SHIFTED.get(byte, byte)) for byte in range(256))


@dataclass(frozen=True)
class CharSet:
    """A set of characters. `bounds` has the start and the exclusive end of each range of code points, in order."""

    bounds: tuple[int, ...] = ()

    @staticmethod
    def of(chars: Iterable[str]) -> "CharSet":
        return CharSet.from_ranges((point, point + 1) for point in map(ord, chars))

    @staticmethod
    def from_ranges(ranges: Iterable[tuple[int, int]]) -> "CharSet":
        bounds: list[int] = []
        for start, end in sorted(ranges):
            if bounds and start <= bounds[-1]:
                bounds[-1] = max(bounds[-1], end)
            else:
                bounds += start, end
        return CharSet(tuple(bounds))

    @staticmethod
    def union(sets: Iterable["CharSet"]) -> "CharSet":
        return CharSet.from_ranges(span for chars in dict.fromkeys(sets) for span in chars.ranges())

    def ranges(self) -> Iterator[tuple[int, int]]:
        return zip(self.bounds[::2], self.bounds[1::2], strict=True)

    def __or__(self, other: "CharSet") -> "CharSet":
        return CharSet.union([self, other])

    def __invert__(self) -> "CharSet":
        return CharSet(tuple(sorted({0, NUM_CODE_POINTS}.symmetric_difference(self.bounds))))

    def __sub__(self, other: "CharSet") -> "CharSet":
        return ~(~self | other)

    def __contains__(self, char: str) -> bool:
        return bisect.bisect_right(self.bounds, ord(char)) % 2 == 1

    def __iter__(self) -> Iterator[str]:
        return (chr(point) for start, end in self.ranges() for point in range(start, end))

    def __bool__(self) -> bool:
        return bool(self.bounds)

    def __str__(self) -> str:
        """The set as a class in a regular expression. Surrogates are left out, since UTF-8 cannot encode them."""
        ranges = (self - CharSet((0xD800, 0xE000))).ranges()
        items = (rf"\x{{{low:X}}}-\x{{{end - 1:X}}}" if end > low + 1 else rf"\x{{{low:X}}}" for low, end in ranges)
        return f"[{''.join(items)}]" if self else r"[^\s\S]"


@functools.cache
def tables() -> dict[str, Array]:
    from safetensors.numpy import load_file

    return load_file(TABLES)


@functools.cache
def char_class(*names: str) -> CharSet:
    """The union of these classes from the tables."""
    return CharSet.union(CharSet(tuple(tables()[f"class {name}"].tolist())) for name in names)


def unicode_property(name: str) -> CharSet | None:
    """What \\p{name} matches: a general category ("Lu"), a group of them ("L") or a common script. Otherwise None."""
    known = [key.removeprefix("class ") for key in tables() if key.startswith("class ")]
    categories = [key for key in known if len(key) == 2]
    if name == "C":  # this group includes the unassigned code points
        return ~char_class(*(category for category in categories if category[0] != "C"))
    if name in known and name[0].isupper():
        return char_class(name)
    return char_class(*(category for category in categories if category[0] == name)) or None


def case_variants(chars: CharSet) -> list[str]:
    """The characters that simple case folding makes equal to another that is in the set."""
    points, variants = tables()["case pairs"].T
    return list(map(chr, variants[np.searchsorted(chars.bounds, points, "right") % 2 == 1].tolist()))


@functools.cache
def char_mapping(name: str) -> dict[str, str]:
    """The replacement of each character that "Lowercase", "NFD" or "NFKD" changes, except Hangul syllables."""
    return {entry[0]: entry[1:] for entry in tables()[f"map {name}"].tobytes().decode().split("\0")[:-1]}
