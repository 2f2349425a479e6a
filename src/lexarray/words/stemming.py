"""Snowball stemming, with PyStemmer."""

import functools
import re
import warnings

import numpy as np
import Stemmer

from lexarray.base.errors import LoadError
from lexarray.base.options import short_repr
from lexarray.base.state import State
from lexarray.base.types import Ids
from lexarray.words.stem_table import StemTable

_SURROGATE = re.compile(b"\xed[\xa0-\xbf]")  # PyStemmer rejects these


def version() -> str:
    """Names both the installed and the imported version if they differ: PyStemmer 3.0.0 reports itself as 2.0.1."""
    return " as ".join(dict.fromkeys([_installed_version(), Stemmer.version()]))


@functools.cache
def _installed_version() -> str:
    import importlib.metadata  # importing it takes longer than most of lexarray

    return importlib.metadata.version("PyStemmer")


class PackedStemmer:
    """Stems packed words.

    `saved` has the stems that a loaded model was fitted with. With `records`, `seen` collects those of all calls.
    Without, threads may share it.
    """

    def __init__(self, language: str, saved: StemTable | None, records: bool) -> None:
        self._language = language
        self._saved = saved if saved is not None and not saved.is_empty and is_from_other_version(saved) else None
        others = self._saved.versions if self._saved else ()
        self.seen = StemTable(frozenset([version(), *others])) if records else None

    def __call__(self, packed: bytes) -> tuple[bytes, Ids]:
        words = packed.split(b"\xff")
        readable = [b"" if _SURROGATE.search(word) else word for word in words] if _SURROGATE.search(packed) else words
        # Threads cannot share a Stemmer. It needs no cache, since each word is stemmed only once.
        stems = Stemmer.Stemmer(self._language, 0).stemWords(readable)
        # A word with a surrogate is left unchanged, and so is one with an empty stem, such as "s" under Porter.
        if stems.index(b"") < len(words) - 1:
            stems = [stem or word for stem, word in zip(stems, words, strict=True)]
        if self._saved is not None:
            self._saved.restore_stems(words[:-1], stems)
        packed_stems = b"\xff".join(stems)
        if self.seen is not None:
            self.seen = StemTable.merged([self.seen, StemTable(self.seen.versions, True, packed, packed_stems)])
        return packed_stems, np.ones(len(words) - 1, np.int32)


def is_from_other_version(table: StemTable) -> bool:
    return table.versions != {version()}


def incomplete_table() -> StemTable:
    """Returns an empty table for a model whose words are not known, so that only the version can be saved."""
    return StemTable(frozenset([version()]), is_complete=False)


def restore_table(state: State, language: object) -> StemTable | None:
    """Restores a saved table. Warns if it is incomplete and another version of PyStemmer made it."""
    table = StemTable.restore(state)
    made_with = short_repr(", ".join(sorted(table.versions)))
    if is_from_other_version(table) and isinstance(language, str) and language not in Stemmer.algorithms():
        problem = f"This model stems {short_repr(language)}, which PyStemmer {version()} lacks"
        raise LoadError(f"{problem}. Install PyStemmer {made_with}.")
    if table.is_complete or "any_stemmer" in state.waivers:
        return None if table.is_empty else table
    if is_from_other_version(table):
        warnings.warn(
            f"This model was made with PyStemmer {made_with} and does not record all its stems. {version()} is "
            "installed, which stems a few words differently. For the same answers, install that version or fit again.",
            stacklevel=2,
        )
    return table
