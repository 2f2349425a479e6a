"""The stems that a model saw in training, so that they stay the same under another version of PyStemmer."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.options import check_bool, check_strings
from lexarray.base.ragged import lengths_to_offsets, range_indices
from lexarray.base.state import State
from lexarray.base.types import Array, Ids, Longs

MAX_WORDS = 1 << 22
_MAX_PLAIN_BYTES = 1 << 24  # of words that are not yet hashed
# Numbers, and the partial tokens of a search that end in a mark.
_NOT_A_WORD = re.compile(rb"[^A-Za-z\x80-\xff]*|.*[\x01\x02]")


class _Entries(NamedTuple):
    """Only the words' hashes are kept, since a pruned word may be private. A stem is XORed with more of the hash."""

    keys: Longs
    lengths: Ids  # of the stems
    masked_stems: Array
    stem_hashes: Ids  # so that the words of a stem can be deleted

    @staticmethod
    def of(words: bytes, stems: bytes) -> "_Entries":
        """Numbers, which no stemmer changes and whose hashes could be searched exhaustively, are left out."""
        seen = dict(zip(words.split(b"\xff")[:-1], stems.split(b"\xff"), strict=False))
        kept = {word: stem for word, stem in seen.items() if word != stem or not _NOT_A_WORD.fullmatch(word)}
        digests = [hashlib.shake_128(word).digest(8 + len(stem)) for word, stem in kept.items()]
        keys = np.frombuffer(b"".join([digest[:8] for digest in digests]), np.int64)
        mask = np.frombuffer(b"".join([digest[8:] for digest in digests]), np.uint8)
        masked = np.frombuffer(b"".join(kept.values()), np.uint8) ^ mask
        return _Entries(keys, np.fromiter(map(len, kept.values()), np.int32), masked, _hashes(kept.values()))

    @staticmethod
    def merged(parts: Sequence["_Entries"]) -> "_Entries":
        """Sorts by key, so that the result does not depend on the reading order, and truncates to MAX_WORDS."""
        joined = _Entries(*map(np.concatenate, zip(*parts, strict=True)))
        return joined.select(np.unique(joined.keys, return_index=True)[1][:MAX_WORDS])

    def select(self, chosen: Longs) -> "_Entries":
        positions = range_indices(lengths_to_offsets(self.lengths)[chosen], self.lengths[chosen])
        return _Entries(self.keys[chosen], self.lengths[chosen], self.masked_stems[positions], self.stem_hashes[chosen])


def _hashes(stems: Iterable[bytes]) -> Ids:
    return np.frombuffer(b"".join([hashlib.blake2s(stem, digest_size=4).digest() for stem in stems]), np.int32)


@dataclass(frozen=True, eq=False)
class StemTable:
    """Words and their stems. New ones are hashed only when the table is saved, which keeps fitting fast."""

    versions: frozenset[str]  # of PyStemmer, which made the stems
    is_complete: bool = True  # it has every word that the model saw
    words: bytes = b""
    stems: bytes = b""
    hashed: tuple[_Entries, ...] = ()

    @staticmethod
    def merged(tables: Iterable["StemTable"]) -> "StemTable":
        tables = list(tables)
        merged = StemTable(
            frozenset().union(*(table.versions for table in tables)),
            all(table.is_complete for table in tables),
            b"".join(table.words for table in tables),
            b"".join(table.stems for table in tables),
            tuple(entries for table in tables for entries in table.hashed),
        )
        if len(merged.words) <= _MAX_PLAIN_BYTES and len(merged.hashed) <= 8:
            return merged
        return StemTable(merged.versions, merged.is_complete, hashed=(merged._entries,))

    @property
    def is_empty(self) -> bool:
        return not (self.words or self.hashed)

    @cached_property
    def _entries(self) -> _Entries:
        return _Entries.merged([*self.hashed, _Entries.of(self.words, self.stems)])

    @cached_property
    def _ends(self) -> Longs:
        return self._entries.lengths.cumsum()

    def restricted_to(self, tokens: bytes) -> "StemTable":
        """A copy with only the words whose stems are among the packed tokens, or are parts of such n-grams."""
        hashes = _hashes(set(tokens.replace(b" ", b"\xff").split(b"\xff")) | set(tokens.split(b"\xff")))
        kept = self._entries.select(np.flatnonzero(np.isin(self._entries.stem_hashes, hashes)))
        return StemTable(self.versions, self.is_complete and len(self._entries.keys) < MAX_WORDS, hashed=(kept,))

    def restore_stems(self, words: list[bytes], stems: list[bytes]) -> None:
        """Overwrites `stems[i]` with the recorded stem, for each `words[i]` that is in the table."""
        keys, lengths, masked, _ = self._entries
        wanted = np.frombuffer(b"".join([hashlib.shake_128(word).digest(8) for word in words]), np.int64)
        positions = keys.searchsorted(wanted)
        inside = np.flatnonzero(positions < len(keys))
        found = inside[keys[positions[inside]] == wanted[inside]]
        entries = positions[found]
        for i, end, length in zip(found.tolist(), self._ends[entries].tolist(), lengths[entries].tolist(), strict=True):
            mask = hashlib.shake_128(words[i]).digest(8 + length)[8:]
            stem = (int.from_bytes(masked[end - length : end].data) ^ int.from_bytes(mask)).to_bytes(length)
            if stem != stems[i] and _is_valid_utf8(stem):
                stems[i] = stem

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
            masked = state.array("masked_stems", np.uint8, int(lengths.sum()))
            hashed = (_Entries(keys, lengths, masked, state.array("stem_hashes", np.int32, len(keys))),)
        versions = frozenset(check_strings("versions", state.get("versions")))
        return StemTable(versions, check_bool("complete", state.get("complete")), hashed=hashed)


def _is_valid_utf8(stem: bytes) -> bool:
    """A forged file, or two words with one hash, must not pass invalid or empty tokens to the core."""
    return bool(stem) and stem.decode("utf-8", "replace").encode() == stem
