"""Snowball stemming, with PyStemmer."""

import functools
import inspect
import re
import warnings

import Stemmer

from lexarray import _core
from lexarray.base.errors import LoadError
from lexarray.base.options import short_repr
from lexarray.base.state import State
from lexarray.words.stem_table import StemTable

_SURROGATE = re.compile(b"\xed[\xa0-\xbf]")  # PyStemmer rejects these


def version() -> str:
    """Names both the installed and the imported version if they differ: PyStemmer 3.0.0 reports itself as 2.0.1."""
    return " as ".join(dict.fromkeys([_installed_version(), Stemmer.version()]))


@functools.cache
def _installed_version() -> str:
    import importlib.metadata  # importing it takes longer than most of lexarray

    return importlib.metadata.version("PyStemmer")


@functools.cache
def _c_functions(stemmer_type: type) -> tuple[int, ...] | None:
    """The addresses of libstemmer's functions, if PyStemmer's library exports them. Its own methods keep the GIL."""
    import ctypes

    try:
        library = ctypes.CDLL(inspect.getfile(stemmer_type))
        functions = [getattr(library, f"sb_stemmer_{name}") for name in ("new", "stem", "length", "delete")]
    except (OSError, AttributeError):  # a library for Windows exports only its entry point
        return None
    return tuple(ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions)


def stem_packed(language: str, packed: bytes, threads: int) -> bytes:
    """A word with a surrogate is left unchanged, and so is one with an empty stem, such as "s" under Porter."""
    if (functions := _c_functions(Stemmer.Stemmer)) is not None:
        return _core.stem(functions, language, packed, threads)
    words = packed.split(b"\xff")
    stems = Stemmer.Stemmer(language, 0).stemWords([b"" if _SURROGATE.search(word) else word for word in words])
    return b"\xff".join([stem or word for stem, word in zip(stems, words, strict=True)])


class PackedStemmer:
    """Stems packed words.

    `saved` has the stems that a loaded model was fitted with. With `records`, `seen` collects those of all calls.
    Without, threads may share it.
    """

    def __init__(self, language: str, saved: StemTable | None, records: bool) -> None:
        self._language = language
        self._saved = saved if saved is not None and not saved.is_empty and is_from_other_version(saved) else None
        others = self._saved.versions if self._saved else ()
        self._recorded = [StemTable(frozenset([version(), *others]))] if records else []

    @property
    def seen(self) -> StemTable | None:
        return StemTable.merged(self._recorded) if self._recorded else None

    def __call__(self, packed: bytes, threads: int) -> bytes:
        stems = stem_packed(self._language, packed, threads)
        if self._saved is not None:
            each = stems.split(b"\xff")
            self._saved.restore_stems(packed.split(b"\xff")[:-1], each)
            stems = b"\xff".join(each)
        if self._recorded:
            self._recorded.append(StemTable(self._recorded[0].versions, True, packed, stems))
            if len(self._recorded) > 32:
                self._recorded = [StemTable.merged(self._recorded)]
        return stems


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
