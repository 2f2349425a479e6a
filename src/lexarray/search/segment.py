"""Consecutive rows of an index, with their own token table. It is immutable, so searches can run during an add."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.base.types import Array, Floats, Texts
from lexarray.search.fields import Fields, concatenate_fields, fields_from_array, fields_to_array
from lexarray.search.inverted_index import InvertedIndex, tokenize
from lexarray.words import folding
from lexarray.words.scheme import Scheme
from lexarray.words.stem_table import StemTable

# What the default analyzer makes of each script.
TOKEN_KINDS = {
    "English stems": re.compile("[a-z]"),
    "Korean morphemes": re.compile("[가-힣]"),
    "characters and their bigrams": folding.UNSPACED,
}


class Totals(NamedTuple):
    nonempty: int  # rows that have tokens
    tokens: int


@dataclass(frozen=True, eq=False)
class Segment:
    sources: tuple[InvertedIndex, ...]  # of the words, and perhaps of the partial tokens
    is_removed: Array  # for each row
    vectors: Floats | None = None  # normalized, or zero for a blank text
    texts: tuple[str, ...] | None = None
    fields: Fields = field(default_factory=dict)
    stems: StemTable | None = None

    @staticmethod
    def build(texts: Texts, schemes: Sequence[Scheme], threads: int) -> "Segment":
        tokenized, stems = tokenize(texts, schemes, threads)
        sources: list[InvertedIndex] = []
        while tokenized:  # which frees the ids one by one
            tokens, ids = tokenized.pop(0)
            words = sources[0].postings if sources else None
            sources.append(InvertedIndex(tokens, _core.Postings.of(ids, len(tokens), words, threads)))
        return Segment(tuple(sources), np.zeros(len(sources[0].postings.lengths()), bool), stems=stems)

    @property
    def words(self) -> InvertedIndex:
        return self.sources[0]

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
        tokens = self.words.packed_tokens().decode(errors="ignore")
        return [kind for kind, script in TOKEN_KINDS.items() if script.search(tokens)]

    def __len__(self) -> int:
        return len(self.is_removed)

    def merge_cost(self) -> int:
        n_postings = sum(len(source.postings) for source in self.sources)
        return n_postings + len(self) + (0 if self.vectors is None else self.vectors.size // 16)

    def merge(self, other: "Segment", threads: int) -> "Segment":
        return Segment(
            tuple(own.merge(more, threads) for own, more in zip(self.sources, other.sources, strict=True)),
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
            tuple(source.without(removed, threads) for source in self.sources),
            self.is_removed | removed,
            None if self.vectors is None else np.where(removed[:, np.newaxis], np.float32(0), self.vectors),
            None if self.texts is None else tuple(cleared(self.texts, "")),
            {name: cleared(values, None) for name, values in self.fields.items()},
            self.stems,
        )

    def state(self, with_texts: bool) -> State:
        # A byte for each row, so that a small file cannot claim a huge number of rows.
        state = State({}, self.words.arrays() | {"filled": (self.words.postings.lengths() > 0).view(np.uint8)})
        for partial in self.sources[1:]:
            state.put("partial", State({}, partial.arrays()))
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
    def restore(state: State, dim: int | None, has_texts: bool, has_partial: bool) -> "Segment":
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
        fields = {} if saved is None else fields_from_array(saved, n_rows)
        partial = [InvertedIndex.restore(state.part("partial"), n_rows, words.postings)] if has_partial else []
        return Segment((words, *partial), is_removed, vectors, texts, fields)


def stems_of(segments: Iterable[Segment]) -> StemTable | None:
    tables = [segment.stems for segment in segments if segment.stems is not None]
    return StemTable.merged(tables) if tables else None
