"""Sets of characters, and the Unicode tables of tokenizers, which do not change with the version of Python."""

import bisect
import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lexarray.base.types import Array

TABLES = Path(__file__).with_name("unicode.safetensors")  # from tools/unicode_tables.py
END = 0x110000

# Byte-level vocabularies spell a byte as itself if it is visible, and the others from U+0100 on.
_VISIBLE = {*range(0x21, 0x7F), *range(0xA1, 0x100)} - {0xAD}
_SHIFTED = {byte: 0x100 + at for at, byte in enumerate(sorted(set(range(256)) - _VISIBLE))}
BYTE_ALPHABET = "".join(chr(_SHIFTED.get(byte, byte)) for byte in range(256))


@dataclass(frozen=True)
class CharSet:
    """A set of characters, as the code points at which its ranges begin and end in turn."""

    bounds: tuple[int, ...] = ()

    @staticmethod
    def of(chars: Iterable[str]) -> "CharSet":
        return CharSet.spanning((point, point + 1) for point in map(ord, chars))

    @staticmethod
    def spanning(ranges: Iterable[tuple[int, int]]) -> "CharSet":
        bounds: list[int] = []
        for begin, end in sorted(ranges):
            if bounds and begin <= bounds[-1]:
                bounds[-1] = max(bounds[-1], end)
            else:
                bounds += begin, end
        return CharSet(tuple(bounds))

    @staticmethod
    def union(sets: Iterable["CharSet"]) -> "CharSet":
        return CharSet.spanning(itertools.chain.from_iterable(one.ranges() for one in dict.fromkeys(sets)))

    def ranges(self) -> Iterator[tuple[int, int]]:
        return zip(self.bounds[::2], self.bounds[1::2], strict=True)

    def __or__(self, other: "CharSet") -> "CharSet":
        return CharSet.union([self, other])

    def __invert__(self) -> "CharSet":
        return CharSet(tuple(sorted({0, END}.symmetric_difference(self.bounds))))

    def __sub__(self, other: "CharSet") -> "CharSet":
        return ~(~self | other)

    def __and__(self, other: "CharSet") -> "CharSet":
        return self - ~other

    def __contains__(self, char: str) -> bool:
        return bisect.bisect_right(self.bounds, ord(char)) % 2 == 1

    def __iter__(self) -> Iterator[str]:
        return (chr(point) for begin, end in self.ranges() for point in range(begin, end))

    def __len__(self) -> int:
        return sum(self.bounds[1::2]) - sum(self.bounds[::2])

    def __str__(self) -> str:
        """As a class in a regular expression. Surrogates are left out, since no UTF-8 holds them."""
        parts = (
            f"\\x{{{begin:X}}}" + f"-\\x{{{end - 1:X}}}" * (end > begin + 1)
            for begin, end in (self - CharSet((0xD800, 0xE000))).ranges()
        )
        return f"[{''.join(parts)}]" if self else r"[^\s\S]"


@functools.cache
def tables() -> dict[str, Array]:
    from safetensors.numpy import load_file

    return load_file(TABLES)


@functools.cache
def named(*names: str) -> CharSet:
    """The union of these classes of the tables."""
    return CharSet.union(CharSet(tuple(tables()[f"class {name}"].tolist())) for name in names)


def having(name: str) -> CharSet | None:
    """What \\p{name} matches, for a category, a group of them or one of the commonest scripts."""
    known = [key.removeprefix("class ") for key in tables() if key.startswith("class ")]
    found = [one for one in known if one[0].isupper() and name in (one, one[0] if len(one) == 2 else one)]
    if name == "C":  # the unassigned code points too
        return ~named(*(one for one in known if len(one) == 2 and one[0] != "C"))
    return named(*found) if found else None


@functools.cache
def mapping(name: str) -> dict[str, str]:
    """What the characters that "Lowercase", "NFD" or "NFKD" changes become. Hangul's syllables are left out."""
    return {entry[0]: entry[1:] for entry in tables()[f"map {name}"].tobytes().decode().split("\0")[:-1]}
