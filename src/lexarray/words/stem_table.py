"""The stems that a model saw in training, so that they stay the same under another version of PyStemmer."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.base.types import Array, Ids, Longs

MAX_WORDS = 1 << 22
_MAX_PLAIN_BYTES = 1 << 24  # of words that wait to be hashed
_NO_LETTERS = re.compile(rb"[^A-Za-z\x80-\xff]*")


class _Entries(NamedTuple):
    """Words may have been pruned as private, so only their hashes are kept. A stem is XORed with more of that hash."""

    keys: Longs
    lengths: Ids  # of the stems
    masked_stems: Array

    @staticmethod
    def of(words: bytes, stems: bytes) -> "_Entries":
        """Numbers, which no stemmer changes and whose hashes could be searched exhaustively, are left out."""
        seen = dict(zip(words.split(b"\xff")[:-1], stems.split(b"\xff"), strict=False))
        kept = {word: stem for word, stem in seen.items() if word != stem or not _NO_LETTERS.fullmatch(word)}
        digests = [hashlib.shake_128(word).digest(8 + len(stem)) for word, stem in kept.items()]
        keys = np.frombuffer(b"".join([digest[:8] for digest in digests]), np.int64)
        masked = _xor(b"".join(kept.values()), b"".join([digest[8:] for digest in digests]))
        return _Entries(keys, np.fromiter(map(len, kept.values()), np.int32), masked)

    @staticmethod
    def merged(parts: Sequence["_Entries"]) -> "_Entries":
        """Sorted by key, so that nothing depends on the reading order, and cut off at MAX_WORDS."""
        keys, lengths, masked = map(np.concatenate, zip(*parts, strict=True))
        chosen = np.unique(keys, return_index=True)[1][:MAX_WORDS]
        shifts = lengths.cumsum()[chosen] - lengths[chosen].cumsum()
        places = np.repeat(shifts, lengths[chosen]) + np.arange(lengths[chosen].sum())
        return _Entries(keys[chosen], lengths[chosen], masked[places])


def _xor(data: bytes, mask: bytes) -> Array:
    return np.frombuffer(data, np.uint8) ^ np.frombuffer(mask, np.uint8)


@dataclass(frozen=True, eq=False)
class StemTable:
    """Words and their stems. New ones stay packed until the table is saved, so that recording costs a fit little."""

    versions: frozenset[str]  # of PyStemmer, which made the stems
    is_complete: bool = True  # it has every word that the model saw
    words: bytes = b""
    stems: bytes = b""
    hashed: tuple[_Entries, ...] = ()

    @staticmethod
    def merged(tables: Iterable["StemTable"]) -> "StemTable":
        tables = list(tables)
        table = StemTable(
            frozenset().union(*(one.versions for one in tables)),
            all(one.is_complete for one in tables),
            b"".join(one.words for one in tables),
            b"".join(one.stems for one in tables),
            tuple(part for one in tables for part in one.hashed),
        )
        if len(table.words) <= _MAX_PLAIN_BYTES and len(table.hashed) <= 8:
            return table
        return StemTable(table.versions, table.is_complete, hashed=(table._entries,))

    @property
    def is_empty(self) -> bool:
        return not (self.words or self.hashed)

    @cached_property
    def _entries(self) -> _Entries:
        return _Entries.merged([*self.hashed, _Entries.of(self.words, self.stems)])

    @cached_property
    def _ends(self) -> Longs:
        return self._entries.lengths.cumsum()

    def restore_stems(self, words: list[bytes], stems: list[bytes]) -> None:
        """Replaces the stem of each word that it has."""
        keys, lengths, masked = self._entries
        wanted = np.frombuffer(b"".join([hashlib.shake_128(word).digest(8) for word in words]), np.int64)
        places = keys.searchsorted(wanted)
        inside = np.flatnonzero(places < len(keys))
        found = inside[keys[places[inside]] == wanted[inside]]
        extents = zip(found.tolist(), self._ends[places[found]].tolist(), lengths[places[found]].tolist(), strict=True)
        for at, end, length in extents:
            mask = hashlib.shake_128(words[at]).digest(8 + length)[8:]
            stem = (int.from_bytes(masked[end - length : end].data) ^ int.from_bytes(mask)).to_bytes(length)
            if stem != stems[at] and _is_text(stem):
                stems[at] = stem

    def state(self) -> State:
        arrays = {} if self.is_empty else self._entries._asdict()
        is_complete = self.is_complete and len(arrays.get("keys", ())) < MAX_WORDS
        return State({"versions": sorted(self.versions), "complete": is_complete}, arrays)

    @staticmethod
    def restore(state: State) -> "StemTable":
        hashed: tuple[_Entries, ...] = ()
        if state.arrays:
            keys = state.array("keys", np.int64, None)
            lengths = state.array("lengths", np.int32, len(keys))
            if lengths.min(initial=0) < 0:
                raise InputError("a stem has a negative length")
            hashed = (_Entries(keys, lengths, state.array("masked_stems", np.uint8, int(lengths.sum()))),)
        versions = frozenset(options.check_strings("versions", state.get("versions")))
        return StemTable(versions, options.check_bool("complete", state.get("complete")), hashed=hashed)


def _is_text(stem: bytes) -> bool:
    """A forged file, or two words with one hash, must not put other bytes into the core."""
    return bool(stem) and stem.decode("utf-8", "replace").encode() == stem
