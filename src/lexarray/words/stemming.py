"""Snowball's stems, from PyStemmer."""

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


class Stemming:
    """The stemmer of one pass: it has state, and cannot be shared.

    `saved` has the stems that a loaded model was fitted with. With `records`, `seen` gathers those of this pass.
    """

    def __init__(self, language: str, saved: StemTable | None, records: bool) -> None:
        self._snowball = Stemmer.Stemmer(language, 0)  # without its cache, since no word comes twice
        self._saved = saved if saved is not None and not saved.is_empty and is_from_other_version(saved) else None
        others = self._saved.versions if self._saved else ()
        self.seen = StemTable(frozenset([version(), *others])) if records else None

    def __call__(self, packed: bytes) -> tuple[bytes, Ids]:
        words = packed.split(b"\xff")
        readable = [b"" if _SURROGATE.search(word) else word for word in words] if _SURROGATE.search(packed) else words
        stems = self._snowball.stemWords(readable)
        if stems.index(b"") < len(words) - 1:  # those stay as they are, as does one that is all ending: Porter's "s"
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
    """For a model whose words are not known: only the version can be saved."""
    return StemTable(frozenset([version()]), is_complete=False)


def restore_table(state: State, language: object) -> StemTable | None:
    """Warns if another version made the stems, unless the table has them all."""
    table = StemTable.restore(state)
    made_with = short_repr(", ".join(sorted(table.versions)))
    if is_from_other_version(table) and isinstance(language, str) and language not in languages():
        raise LoadError(
            f"This model stems {short_repr(language)}, which PyStemmer {version()} lacks. Install PyStemmer "
            f"{made_with}."
        )
    if table.is_complete or "any_stemmer" in state.waivers:
        return None if table.is_empty else table
    if is_from_other_version(table):
        warnings.warn(
            f"This model was made with PyStemmer {made_with} and does not record all its stems. {version()} is "
            "installed, which stems a few words differently. For the same answers, install that version or fit again.",
            stacklevel=2,
        )
    return table
