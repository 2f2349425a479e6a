"""How often tokens occur, in a form that adds up across batches, processes and machines."""

import copy
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.machine import thread_count
from lexarray.base.state import Saved, State
from lexarray.base.types import Array, Ids, Longs, Texts
from lexarray.words import stemming
from lexarray.words.packing import token_array, unpack_table
from lexarray.words.stem_table import StemTable

if TYPE_CHECKING:
    from lexarray.analysis.analyzer import Analyzer

SEVERAL_TEXTS = 0  # as in core/subwords/sole_texts.hpp


class Counts(Saved):
    """Token counts of a corpus, from `Counts.of`. `a + b` is exactly the counts of a's texts followed by b's.

    >>> counts = Counts.of(["oak oak elm"]) + Counts.of(["elm ash"])
    >>> counts.most_common(), counts.n_texts
    ([('elm', 2), ('oak', 2), ('ash', 1)], 2)
    """

    _in_state = (
        "_table",
        "_occurrences",
        "_text_counts",
        "_firsts",
        "_n_tokens",
        "_n_empty",
        "_stems",
        "n_texts",
        "_sole_texts",
    )
    # For subwords only: for each token, a hash of the only text that has it, or SEVERAL_TEXTS.
    _sole_texts: Ids | None = None

    def __init__(
        self,
        table: _core.TokenTable,
        figures: Longs,
        n_texts: int,
        n_tokens: int,
        n_empty: int = 0,
        stems: StemTable | None = None,
    ) -> None:
        # These go by the table's ids, which depend on the threads. What is public goes as first seen.
        self._table = table  # empty where hash buckets were counted
        self._occurrences, self._text_counts, self._firsts = figures.T
        self.n_texts, self._n_tokens, self._n_empty = n_texts, n_tokens, n_empty
        self._stems = stems

    @staticmethod
    def of(texts: Texts, analyzer: "Analyzer | None" = None, *, threads: int | None = None) -> "Counts":
        """Counts the tokens of `texts`, which are read once."""
        from lexarray.analysis.analyzer import as_analyzer  # these two make Counts, and so import this module
        from lexarray.words.passes import count

        return count(texts, [as_analyzer(analyzer)._scheme], thread_count(threads))[0][0]

    @staticmethod
    def merge(parts: Iterable["Counts"]) -> "Counts":
        """The sum of the parts, in their order."""
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        table = _core.TokenTable()
        places = [table.add_all(part._table) if len(part._table) else part._ids for part in parts]
        figures = np.zeros((3, max([len(table), *map(len, parts)])), np.int64)
        occurrences, text_counts, firsts = figures
        n_tokens = before = sum(part._n_tokens for part in parts)
        for part, place in zip(reversed(parts), reversed(places), strict=True):
            before -= part._n_tokens
            occurrences[place] += part._occurrences
            text_counts[place] += part._text_counts
            firsts[place] = np.minimum(part._firsts, part._n_tokens) + before
        stems = None
        if any(part._stems for part in parts):
            stems = StemTable.merged(part._stems or stemming.unrecorded() for part in parts)
        n_texts, n_empty = sum(part.n_texts for part in parts), sum(part._n_empty for part in parts)
        merged = Counts(table, figures.T, n_texts, n_tokens, n_empty, stems)
        if any(part._sole_texts is not None for part in parts):
            merged._sole_texts = sole = np.empty(len(merged), np.int32)
            for part, place in zip(parts, places, strict=True):
                sole[place] = part._known_sole_texts()
            for part, place in zip(parts, places, strict=True):
                sole[place[sole[place] != part._known_sole_texts()]] = SEVERAL_TEXTS
        return merged

    def _known_sole_texts(self) -> Ids:
        """Counts that did not record them take all tokens of a single text to share that text."""
        if self._sole_texts is not None:
            return self._sole_texts
        return np.where(self._text_counts > 1, SEVERAL_TEXTS, 1).astype(np.int32)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts.merge([self, other]) if isinstance(other, Counts) else NotImplemented

    def __len__(self) -> int:
        return len(self._occurrences)

    def __repr__(self) -> str:
        return f"<Counts: {len(self):,} distinct tokens in {self.n_texts:,} texts>"

    @property
    def tokens(self) -> list[str]:
        """In the order first seen, which is that of `occurrences` and `text_counts`."""
        return self._table.tokens(self._order[: len(self._table)])

    @cached_property
    def occurrences(self) -> Longs:
        """How often each token occurs."""
        return np.take(self._occurrences, self._order)

    @cached_property
    def text_counts(self) -> Longs:
        """How many texts hold each token."""
        return np.take(self._text_counts, self._order)

    def most_common(self, limit: int | None = None) -> list[tuple[str, int]]:
        """The commonest tokens and their counts; ties go by spelling."""
        return self._named(self._ranked(self._ids, limit, thread_count(None)))

    def _named(self, ids: Ids) -> list[tuple[str, int]]:
        return list(zip(self._table.tokens(ids), self._occurrences[ids].tolist(), strict=True))

    @property
    def _ids(self) -> Ids:
        return np.arange(len(self), dtype=np.int32)

    @cached_property
    def _order(self) -> Ids:
        return np.argsort(self._firsts).astype(np.int32) if len(self._table) else self._ids

    def _as_first_seen(self, ids: Ids) -> Ids:
        return ids[np.argsort(self._firsts[ids])]

    def _ranked(self, ids: Ids, limit: int | None, threads: int) -> Ids:
        """The `limit` commonest of these ids, by falling count and then by spelling."""
        if limit is not None and 0 < limit < len(ids):
            counts = _core.gather(self._occurrences, ids, threads)
            ids = ids[counts >= np.partition(counts, -limit)[-limit]]
        return self._table.rank(ids, self._occurrences, threads)[:limit]

    def _alphabetical(self) -> "Counts":
        """A copy that has forgotten the order in which its tokens were seen."""
        twin = copy.copy(self)
        if len(self._table):
            for cached in "_order", "occurrences", "text_counts":
                vars(twin).pop(cached, None)
            twin._firsts = np.argsort(self._table.rank(self._ids, None, thread_count(None)))
        return twin

    def _state(self) -> State:
        tokens = token_array(self._table, self._order[: len(self._table)])
        arrays = {"occurrences": _narrowed(self.occurrences), "text_counts": _narrowed(self.text_counts)}
        state = State({"n_texts": self.n_texts, "n_empty": self._n_empty}, arrays | {"tokens": tokens})
        if self._sole_texts is not None:
            state.arrays["sole_texts"] = self._sole_texts[self._order]
        if self._stems is not None:
            state.put("stems", self._stems.state())
        return state

    def _restore(self, state: State) -> None:
        occurrences, text_counts = state.arrays["occurrences"], state.arrays["text_counts"]
        figures = np.array([occurrences, text_counts, np.arange(len(occurrences))], np.int64)
        table = unpack_table(state.packed("tokens"))
        stems = StemTable.restore(state.part("stems")) if "stems" in state else None
        n_texts, n_empty = state.get("n_texts"), state.get("n_empty")
        Counts.__init__(self, table, figures.T, n_texts, int(figures[0].sum()), n_empty, stems)
        if "sole_texts" in state:
            self._sole_texts = state.array("sole_texts", np.int32, len(self))


def _narrowed(counts: Longs) -> Array:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
