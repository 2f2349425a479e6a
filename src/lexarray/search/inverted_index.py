"""Tokens, and for each the rows that contain it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.state import State
from lexarray.base.types import Array, Ids
from lexarray.words.packing import token_array, unpack_table


@dataclass(frozen=True, eq=False)
class InvertedIndex:
    tokens: _core.TokenTable
    postings: _core.Postings

    @staticmethod
    def build(seen: _core.TokenTable, ids: _core.IdRows, threads: int) -> "InvertedIndex":
        tokens = _core.TokenTable()  # unlike `seen`, this table supports look-ups
        tokens.append(seen, np.arange(len(seen), dtype=np.int32), threads)
        return InvertedIndex(tokens, _core.Postings.of(ids, len(tokens), threads))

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
    def restore(state: State, n_rows: int) -> "InvertedIndex":
        tokens = unpack_table(packed := state.packed("tokens"))
        if len(tokens) != packed.count(b"\xff"):
            raise InputError("a token is listed twice")
        offsets = lengths_to_offsets(state.array("holding", np.int32, len(tokens)))
        rows = state.array("rows", np.int32, None, mapped=True)
        counts = state.array("counts", [np.uint8, np.int32], None, mapped=True)
        return InvertedIndex(tokens, _core.Postings.checked((rows, offsets), counts, n_rows, thread_count(None)))
