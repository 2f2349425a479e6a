"""Consecutive rows of an index, with their own token table. It is immutable, so searches can run during an add."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.machine import thread_count
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.state import State
from lexarray.base.types import Array, Floats, Texts
from lexarray.words import folding, passes
from lexarray.words.packing import token_array, unpack_table
from lexarray.words.stem_table import StemTable

# What the default analyzer makes of each script.
TOKEN_KINDS = {
    "English stems, without stop words": re.compile("[a-z]"),
    "Korean morphemes, without particles and endings": re.compile("[가-힣]"),
    "characters and their bigrams": folding.UNSPACED,
}


class Totals(NamedTuple):
    rows: int
    nonempty: int  # rows that have tokens
    tokens: int


@dataclass(frozen=True, eq=False)
class Segment:
    tokens: _core.TokenTable
    postings: _core.Postings
    vectors: Floats | None = None  # normalized, or zero for a blank text
    texts: tuple[str, ...] | None = None
    stems: StemTable | None = None

    @staticmethod
    def build(texts: Texts, analyzer: Analyzer, threads: int) -> "Segment":
        seen, ids, stems = passes.intern_to_table(texts, scheme_of(analyzer), threads, records_stems=True)
        tokens = _core.TokenTable()  # unlike `seen`, this table supports look-ups
        tokens.append(seen, np.arange(len(seen), dtype=np.int32), threads)
        return Segment(tokens, _core.Postings.of(ids, len(tokens), threads), stems=stems)

    @cached_property
    def totals(self) -> Totals:
        lengths = self.postings.lengths()
        return Totals(len(lengths), int(np.count_nonzero(lengths)), int(lengths.sum()))

    @cached_property
    def has_vector(self) -> Array:
        assert self.vectors is not None
        return np.asarray(self.vectors.any(axis=1))

    @cached_property
    def token_kinds(self) -> list[str]:
        tokens = self.tokens.packed().decode(errors="ignore")
        return [kind for kind, script in TOKEN_KINDS.items() if script.search(tokens)]

    def __len__(self) -> int:
        return self.totals.rows

    def merge_cost(self) -> int:
        return len(self.postings) + len(self) + (0 if self.vectors is None else self.vectors.size // 16)

    def merge(self, other: "Segment", threads: int) -> "Segment":
        tokens = unpack_table(self.tokens.packed())
        other_ids = tokens.add_all(other.tokens)
        return Segment(
            tokens,
            self.postings.joined(other.postings, other_ids, len(tokens), threads),
            None if self.vectors is None or other.vectors is None else np.concatenate([self.vectors, other.vectors]),
            None if self.texts is None or other.texts is None else self.texts + other.texts,
            stems_of([self, other]),
        )

    def state(self, with_texts: bool) -> State:
        # Tokens are saved sorted. In order of first occurrence, rare words would reveal their sentences.
        order = self.tokens.rank(np.arange(len(self.tokens), dtype=np.int32), None, thread_count(None))
        counts = self.postings.counts(order)
        arrays: dict[str, Any] = {
            "tokens": token_array(self.tokens, order),
            "holding": self.postings.document_frequencies(order).astype(np.int32),
            "rows": self.postings.rows(order),
            "counts": counts.astype(np.uint8) if counts.view(np.uint32).max(initial=0) < 256 else counts,
            # A byte for each row, so that a small file cannot claim a huge number of rows.
            "filled": (self.postings.lengths() > 0).view(np.uint8),
        }
        if self.vectors is not None:
            arrays["vectors"] = self.vectors
        if with_texts and self.texts is not None:
            arrays["texts"] = np.frombuffer(_core.pack(list(self.texts)), np.uint8)
        return State({}, arrays)

    @staticmethod
    def restore(state: State, dim: int | None, has_texts: bool) -> "Segment":
        packed, nonempty = state.packed("tokens"), state.array("filled", np.uint8, None)
        tokens = unpack_table(packed)
        if len(tokens) != packed.count(b"\xff"):
            raise InputError("a token is listed twice")
        offsets = lengths_to_offsets(state.array("holding", np.int32, len(tokens)))
        rows = state.array("rows", np.int32, None, mapped=True)
        counts = state.array("counts", [np.uint8, np.int32], None, mapped=True)
        postings = _core.Postings.checked((rows, offsets), counts, len(nonempty), thread_count(None))
        if not np.array_equal(postings.lengths() > 0, nonempty):
            raise InputError("its rows do not match its postings")
        texts = tuple(state.strings("texts")) if has_texts else None
        if texts is not None and len(texts) != len(nonempty):
            raise InputError("it does not have one text for each row")
        vectors = None if dim is None else state.array("vectors", np.float32, len(nonempty), dim)
        return Segment(tokens, postings, vectors, texts)


def stems_of(segments: Iterable[Segment]) -> StemTable | None:
    tables = [segment.stems for segment in segments if segment.stems is not None]
    return StemTable.merged(tables) if tables else None
