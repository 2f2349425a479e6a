"""How often tokens occur, in a form that adds up across batches, processes and machines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.base.machine import thread_count
from lexarray.base.state import Saved, State
from lexarray.base.types import Ids, Longs, Texts
from lexarray.words.analyzer import Analyzer, as_analyzer
from lexarray.words.scanner import all_tokens, shared_batches


@dataclass(frozen=True, eq=False, repr=False)
class Counts(Saved):
    """Token counts of a corpus. `a + b` is exactly the counts of a's texts followed by b's.

    >>> counts = Counts.of(["oak oak elm"]) + Counts.of(["elm ash"])
    >>> counts.most_common(), counts.n_texts
    ([('elm', 2), ('oak', 2), ('ash', 1)], 2)
    """

    _in_state = "table", "occurrences", "text_counts", "n_texts"

    table: _core.Table  # the tokens as first seen; empty where hash buckets were counted
    occurrences: Longs
    text_counts: Longs  # how many texts hold each token
    n_texts: int

    @staticmethod
    def of(texts: Texts, analyzer: Analyzer | None = None, *, threads: int | None = None) -> "Counts":
        return count(texts, [as_analyzer(analyzer)], thread_count(threads))[0]

    @staticmethod
    def merge(parts: Iterable["Counts"]) -> "Counts":
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        table = _core.Table()
        places = [table.add_from(part.table, part.ids) if len(part.table) else part.ids for part in parts]
        size = max([len(table), *map(len, parts)])
        occurrences, text_counts = np.zeros(size, np.int64), np.zeros(size, np.int64)
        for part, place in zip(parts, places, strict=True):
            occurrences[place] += part.occurrences
            text_counts[place] += part.text_counts
        return Counts(table, occurrences, text_counts, sum(part.n_texts for part in parts))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts.merge([self, other]) if isinstance(other, Counts) else NotImplemented

    def __len__(self) -> int:
        return len(self.occurrences)

    def __repr__(self) -> str:
        return f"<Counts: {len(self):,} distinct tokens in {self.n_texts:,} texts>"

    def _state(self) -> State:
        arrays = {"occurrences": _narrowed(self.occurrences), "text_counts": _narrowed(self.text_counts)}
        return State({"n_texts": self.n_texts}, arrays | {"tokens": np.frombuffer(self.table.packed(), np.uint8)})

    def _restore(self, state: State) -> None:
        table = _core.Table()
        table.add_packed(state.packed("tokens"), ())
        occurrences, text_counts = (state.arrays[name].astype(np.int64) for name in ("occurrences", "text_counts"))
        Counts.__init__(self, table, occurrences, text_counts, state.settings["n_texts"])

    @property
    def ids(self) -> Ids:
        return np.arange(len(self), dtype=np.int32)

    @property
    def tokens(self) -> list[str]:
        """In the order first seen, which is that of `occurrences` and `text_counts`."""
        return all_tokens(self.table)

    def most_common(self, limit: int | None = None) -> list[tuple[str, int]]:
        ids = self.ranked(np.ones(len(self), bool), limit, thread_count(None))
        return list(zip(self.table.tokens(ids), self.occurrences[ids].tolist(), strict=True))

    def ranked(self, eligible: np.typing.NDArray[np.bool_], limit: int | None, threads: int) -> Ids:
        """The ids of the `limit` commonest eligible tokens, by falling count and then by spelling."""
        ids = np.flatnonzero(eligible).astype(np.int32)
        if limit is not None and 0 < limit < len(ids):
            counts = self.occurrences[ids]
            ids = ids[counts >= np.partition(counts, -limit)[-limit]]
        return self.table.rank(ids, self.occurrences, threads)[:limit]


def _narrowed(counts: Longs) -> Any:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def count(
    texts: Texts,
    analyzers: Sequence[Analyzer],
    threads: int,
    buckets: int | None = None,
    kept: Sequence[list[tuple[Ids, Longs]]] | None = None,
) -> list[Counts]:
    """Counts for each analyzer from one reading. Its list in `kept` gets each batch's ids into those counts."""
    scanners = [analyzer.scanner for analyzer in analyzers]
    scans = [scanner.start(counting=True, keeping=kept is not None) for scanner in scanners]
    n_texts = 0
    for index, batch in shared_batches(scanners, texts, threads):
        if buckets is None:
            scans[index].intern(batch, threads)
        else:
            scans[index].hash(batch, buckets, 0, False, threads)
        if kept is not None:
            kept[index].append(scans[index].take_ids())
        n_texts += len(batch) * (index == 0)
    return [Counts(scan.take_table(), *scan.take_counts(), n_texts) for scan in scans]


def piled(pile: Sequence[Counts], counts: Counts) -> list[Counts]:
    """Adds to a pile of unmerged counts. Merging only parts of like size keeps many small additions near linear."""
    pile = [*pile, counts]
    while len(pile) > 1 and 2 * len(pile[-1]) >= len(pile[-2]):
        pile[-2:] = [pile[-2] + pile[-1]]
    return pile
