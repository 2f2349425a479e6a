"""The engine's token counts. `lx.Counts` is their public interface."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.machine import thread_count
from lexarray.base.state import State
from lexarray.base.types import Array, Ids, Longs
from lexarray.words import stemming
from lexarray.words.packing import token_array, unpack_table
from lexarray.words.stem_table import StemTable

SEVERAL_TEXTS = 0  # as in core/subwords/bpe_trainer.hpp


@dataclass(eq=False)
class TokenCounts:
    """The arrays are indexed by the ids of `table`. Those ids depend on the threads, so no result may use them."""

    table: _core.TokenTable  # empty if hash buckets were counted
    occurrences: Longs
    text_counts: Longs  # the document frequency
    first_positions: Longs  # how many tokens of the corpus precede the first occurrence
    n_texts: int
    n_tokens: int
    n_empty: int = 0  # texts without a token
    stems: StemTable | None = None
    # Recorded to learn subwords: a hash of the only text that contains each token, or SEVERAL_TEXTS.
    single_texts: Ids | None = None

    @staticmethod
    def merge(parts: Iterable["TokenCounts"]) -> "TokenCounts":
        """Returns the counts of the parts' texts, concatenated in order."""
        if len(parts := list(parts)) == 1:
            return parts[0]
        table = _core.TokenTable()
        new_ids = [table.add_all(part.table) if len(part.table) else part.ids for part in parts]
        occurrences, text_counts, first_positions = np.zeros((3, max([len(table), *map(len, parts)])), np.int64)
        n_tokens = before = sum(part.n_tokens for part in parts)
        for part, ids in zip(reversed(parts), reversed(new_ids), strict=True):
            before -= part.n_tokens
            occurrences[ids] += part.occurrences
            text_counts[ids] += part.text_counts
            first_positions[ids] = np.minimum(part.first_positions, part.n_tokens) + before
        n_texts, n_empty = sum(part.n_texts for part in parts), sum(part.n_empty for part in parts)
        merged = TokenCounts(table, occurrences, text_counts, first_positions, n_texts, n_tokens, n_empty)
        if any(part.stems for part in parts):
            merged.stems = StemTable.merged(part.stems or stemming.incomplete_table() for part in parts)
        if any(part.single_texts is not None for part in parts):
            merged.single_texts = single = np.empty(len(merged), np.int32)
            for part, ids in zip(parts, new_ids, strict=True):
                single[ids] = part.known_single_texts()
            for part, ids in zip(parts, new_ids, strict=True):
                single[ids[single[ids] != part.known_single_texts()]] = SEVERAL_TEXTS
        return merged

    def known_single_texts(self) -> Ids:
        """If `single_texts` was not recorded, all tokens that occur in one text are assumed to share that text."""
        if self.single_texts is not None:
            return self.single_texts
        return np.where(self.text_counts > 1, SEVERAL_TEXTS, 1).astype(np.int32)

    def __add__(self, other: "TokenCounts") -> "TokenCounts":
        return TokenCounts.merge([self, other])

    def __len__(self) -> int:
        return len(self.occurrences)

    @property
    def ids(self) -> Ids:
        return np.arange(len(self), dtype=np.int32)

    @cached_property
    def first_seen_order(self) -> Ids:
        return self.sort_by_first_seen(self.ids) if len(self.table) else self.ids

    def tokens(self) -> list[str]:
        """Returns the tokens in order of first occurrence."""
        return self.table.tokens(self.first_seen_order[: len(self.table)])

    def sort_by_first_seen(self, ids: Ids) -> Ids:
        return ids[np.argsort(self.first_positions[ids])]

    def most_frequent(self, ids: Ids, limit: int | None, threads: int) -> Ids:
        """Returns at most `limit` of these ids, by descending count and then in alphabetical order."""
        if limit is not None and 0 < limit < len(ids):
            counts = _core.gather(self.occurrences, ids, threads)
            ids = ids[counts >= np.partition(counts, -limit)[-limit]]
        return self.table.rank(ids, self.occurrences, threads)[:limit]

    def items(self, ids: Ids) -> list[tuple[str, int]]:
        return list(zip(self.table.tokens(ids), self.occurrences[ids].tolist(), strict=True))

    def without_order(self) -> "TokenCounts":
        """Returns a copy that forgets the order of first occurrence, and uses alphabetical order instead."""
        if not len(self.table):
            return self
        return replace(self, first_positions=np.argsort(self.table.rank(self.ids, None, thread_count(None))))

    def state(self) -> State:
        order = self.first_seen_order
        arrays = {name: _downcast(getattr(self, name)[order]) for name in ("occurrences", "text_counts")}
        state = State({"n_texts": self.n_texts, "n_empty": self.n_empty}, arrays)
        state.arrays["tokens"] = token_array(self.table, order[: len(self.table)])
        if self.single_texts is not None:
            state.arrays["sole_texts"] = self.single_texts[order]
        if self.stems is not None:
            state.put("stems", self.stems.state())
        return state

    @staticmethod
    def restore(state: State) -> "TokenCounts":
        """Counts are stored only in pickles, which are trusted, so the arrays are not checked."""
        occurrences, text_counts = (state.arrays[name].astype(np.int64) for name in ("occurrences", "text_counts"))
        table = unpack_table(state.packed("tokens"))
        totals = state.get("n_texts"), int(occurrences.sum()), state.get("n_empty")
        stems = StemTable.restore(state.part("stems")) if "stems" in state else None
        single_texts = state.arrays.get("sole_texts")
        return TokenCounts(table, occurrences, text_counts, np.arange(len(occurrences)), *totals, stems, single_texts)


def _downcast(counts: Longs) -> Array:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
