"""Consecutive rows of an index, with their own token table. It is immutable, so searches can run during an add."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.base.types import Array, Floats, Texts
from lexarray.search.fields import Fields, concatenate_fields, fields_from_array, fields_to_array
from lexarray.search.inverted_index import InvertedIndex
from lexarray.words import folding, passes
from lexarray.words.stem_table import StemTable

# What the default analyzer makes of each script.
TOKEN_KINDS = {
    "English stems, without stop words": re.compile("[a-z]"),
    "Korean morphemes, without particles and endings": re.compile("[가-힣]"),
    "characters and their bigrams": folding.UNSPACED,
}


class Totals(NamedTuple):
    nonempty: int  # rows that have tokens
    tokens: int


@dataclass(frozen=True, eq=False)
class Segment:
    words: InvertedIndex
    is_removed: Array  # for each row
    vectors: Floats | None = None  # normalized, or zero for a blank text
    texts: tuple[str, ...] | None = None
    fields: Fields = field(default_factory=dict)
    stems: StemTable | None = None

    @staticmethod
    def build(texts: Texts, analyzer: Analyzer, threads: int) -> "Segment":
        seen, ids, stems = passes.intern_to_table(texts, scheme_of(analyzer), threads, records_stems=True)
        words = InvertedIndex.build(seen, ids, threads)
        return Segment(words, np.zeros(len(words.postings.lengths()), bool), stems=stems)

    @cached_property
    def totals(self) -> Totals:
        lengths = self.words.postings.lengths()
        return Totals(int(np.count_nonzero(lengths)), int(lengths.sum()))

    @cached_property
    def has_vector(self) -> Array:
        assert self.vectors is not None
        return np.asarray(self.vectors.any(axis=1))

    @cached_property
    def token_kinds(self) -> list[str]:
        tokens = self.packed_tokens().decode(errors="ignore")
        return [kind for kind, script in TOKEN_KINDS.items() if script.search(tokens)]

    def packed_tokens(self) -> bytes:
        return self.words.tokens.packed(self.words.used_ids())

    def __len__(self) -> int:
        return len(self.is_removed)

    def merge_cost(self) -> int:
        return len(self.words.postings) + len(self) + (0 if self.vectors is None else self.vectors.size // 16)

    def merge(self, other: "Segment", threads: int) -> "Segment":
        return Segment(
            self.words.merge(other.words, threads),
            np.concatenate([self.is_removed, other.is_removed]),
            None if self.vectors is None or other.vectors is None else np.concatenate([self.vectors, other.vectors]),
            None if self.texts is None or other.texts is None else self.texts + other.texts,
            concatenate_fields([(self.fields, len(self)), (other.fields, len(other))]),
            stems_of([self, other]),
        )

    def without(self, removed: Array, threads: int) -> "Segment":
        """A copy that has nothing of the rows in this mask but their numbers."""
        if not (rows := np.flatnonzero(removed & ~self.is_removed).tolist()):
            return self

        def cleared(values: Iterable[Any], blank: Any) -> list[Any]:
            values = list(values)
            for row in rows:
                values[row] = blank
            return values

        return Segment(
            self.words.without(removed, threads),
            self.is_removed | removed,
            None if self.vectors is None else np.where(removed[:, np.newaxis], np.float32(0), self.vectors),
            None if self.texts is None else tuple(cleared(self.texts, "")),
            {name: cleared(values, None) for name, values in self.fields.items()},
            self.stems,
        )

    def state(self, with_texts: bool) -> State:
        # A byte for each row, so that a small file cannot claim a huge number of rows.
        state = State({}, self.words.arrays() | {"filled": (self.words.postings.lengths() > 0).view(np.uint8)})
        if self.is_removed.any():
            state.arrays["removed"] = self.is_removed.view(np.uint8)
        if self.vectors is not None:
            state.arrays["vectors"] = self.vectors
        if with_texts and self.texts is not None:
            state.arrays["texts"] = np.frombuffer(_core.pack(list(self.texts)), np.uint8)
        if self.fields:
            state.arrays["fields"] = fields_to_array(self.fields)
        return state

    @staticmethod
    def restore(state: State, dim: int | None, has_texts: bool) -> "Segment":
        n_rows = len(nonempty := state.array("filled", np.uint8, None))
        words = InvertedIndex.restore(state, n_rows)
        is_removed = state.array("removed", np.uint8, n_rows) > 0 if "removed" in state else np.zeros(n_rows, bool)
        if not np.array_equal(words.postings.lengths() > 0, nonempty) or nonempty[is_removed].any():
            raise InputError("its rows do not match its postings")
        texts = tuple(state.strings("texts")) if has_texts else None
        if texts is not None and len(texts) != n_rows:
            raise InputError("it does not have one text for each row")
        vectors = None if dim is None else state.array("vectors", np.float32, n_rows, dim)
        saved = state.array("fields", np.uint8, None, mapped=True) if "fields" in state else None
        return Segment(words, is_removed, vectors, texts, {} if saved is None else fields_from_array(saved, n_rows))


def stems_of(segments: Iterable[Segment]) -> StemTable | None:
    tables = [segment.stems for segment in segments if segment.stems is not None]
    return StemTable.merged(tables) if tables else None
