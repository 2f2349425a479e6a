"""Tokens, and for each the rows that contain it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.state import State
from lexarray.base.types import Array, Ids, Texts
from lexarray.words import passes
from lexarray.words.packing import token_array, unpack_table
from lexarray.words.scheme import Scheme
from lexarray.words.stem_table import StemTable


class Tokenized(NamedTuple):
    """Texts or queries, as ids into their distinct tokens."""

    tokens: _core.TokenTable
    ids: _core.IdRows


def tokenize(
    texts: Texts, schemes: Sequence[Scheme], threads: int, caches: Sequence[_core.WordCache] | None = None
) -> tuple[list[Tokenized], StemTable | None]:
    """Returns the words and, for a second scheme, the partial tokens that are not among their row's words.

    Without `caches`, it also returns the stems.
    """
    results, stems = [], []
    for seen, ids, own_stems in passes.intern_each(texts, schemes, threads, caches is None, caches):
        tokens = _core.TokenTable()  # unlike `seen`, this table supports look-ups
        tokens.append(seen, np.arange(len(seen), dtype=np.int32), threads)
        results.append(Tokenized(tokens, ids))
        stems += [own_stems] if own_stems else []
    words, *others = results
    for partial in others:
        word_ids = words.tokens.find_all(partial.tokens, threads)
        _core.hide_words(partial.ids, words.ids, word_ids, len(words.tokens), threads)
    return results, StemTable.merged(stems) if stems else None


@dataclass(frozen=True, eq=False)
class InvertedIndex:
    tokens: _core.TokenTable
    postings: _core.Postings

    def merge(self, other: "InvertedIndex", threads: int) -> "InvertedIndex":
        tokens = unpack_table(self.tokens.packed())
        other_ids = tokens.add_all(other.tokens)
        return InvertedIndex(tokens, self.postings.joined(other.postings, other_ids, len(tokens), threads))

    def without(self, removed: Array, threads: int) -> "InvertedIndex":
        return InvertedIndex(self.tokens, self.postings.without(removed.view(np.uint8), threads))

    def used_ids(self) -> Ids:
        """The tokens that some row contains."""
        frequencies = self.postings.document_frequencies(np.arange(len(self.tokens), dtype=np.int32))
        return np.flatnonzero(frequencies).astype(np.int32)

    def packed_tokens(self) -> bytes:
        return self.tokens.packed(self.used_ids())

    def arrays(self) -> dict[str, Any]:
        # Tokens are saved sorted. In order of first occurrence, rare words would reveal their sentences.
        order = self.tokens.rank(self.used_ids(), None, thread_count(None))
        counts = self.postings.counts(order)
        return {
            "tokens": token_array(self.tokens, order),
            "holding": self.postings.document_frequencies(order).astype(np.int32),
            "rows": self.postings.rows(order),
            "counts": counts.astype(np.uint8) if counts.view(np.uint32).max(initial=0) < 256 else counts,
        }

    @staticmethod
    def restore(state: State, n_rows: int, words: _core.Postings | None = None) -> "InvertedIndex":
        tokens = unpack_table(packed := state.packed("tokens"))
        if len(tokens) != packed.count(b"\xff"):
            raise InputError("a token is listed twice")
        offsets = lengths_to_offsets(state.array("holding", np.int32, len(tokens)))
        rows = state.array("rows", np.int32, None, mapped=True)
        counts = state.array("counts", [np.uint8, np.int32], None, mapped=True)
        return InvertedIndex(tokens, _core.Postings.checked((rows, offsets), counts, n_rows, words, thread_count(None)))
