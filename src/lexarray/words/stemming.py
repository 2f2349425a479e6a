"""Snowball's stems, from PyStemmer."""

import functools
import re
from collections.abc import Callable

import numpy as np
import Stemmer

from lexarray.base.types import Ids

_SURROGATE = re.compile(b"\xed[\xa0-\xbf]")  # which PyStemmer refuses


@functools.cache
def languages() -> tuple[str, ...]:
    return tuple(Stemmer.algorithms())


def version() -> str:
    """Both what is installed and what was imported: PyStemmer 3.0.0 calls itself 2.0.1."""
    return " as ".join(dict.fromkeys([_installed_version(), Stemmer.version()]))


@functools.cache
def _installed_version() -> str:
    import importlib.metadata  # which takes longer than most of lexarray

    return importlib.metadata.version("PyStemmer")


def stemmer(language: str) -> Callable[[bytes], tuple[bytes, Ids]]:
    """For one pass: a stemmer has state, and cannot be shared."""
    snowball = Stemmer.Stemmer(language, 0)  # without its cache, since no word comes twice

    def stems_of(packed: bytes) -> tuple[bytes, Ids]:
        words = packed.split(b"\xff")
        readable = [b"" if _SURROGATE.search(word) else word for word in words] if _SURROGATE.search(packed) else words
        stems = snowball.stemWords(readable)
        if stems.index(b"") < len(words) - 1:  # those stay as they are, as does one that is all ending: Porter's "s"
            stems = [stem or word for stem, word in zip(stems, words, strict=True)]
        return b"\xff".join(stems), np.ones(len(words) - 1, np.int32)

    return stems_of
