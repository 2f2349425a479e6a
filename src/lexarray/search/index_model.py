"""A fitted Index: its options, its segments, and the scoring of queries."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of, stem_table_of, with_stems
from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.estimator import Params
from lexarray.arrays.weighting import bm25_length_norm, idf
from lexarray.base import options
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.base.tiered_merge import append_tiered
from lexarray.base.types import Array, Floats, Longs, Texts
from lexarray.embed.backend import as_texts
from lexarray.embed.embedder import Embedder, as_embedder
from lexarray.search.analyzers import for_search
from lexarray.search.segment import Segment, stems_of
from lexarray.words import language, passes
from lexarray.words.columns import is_rereadable, iter_chunks, open_texts, peek_rows, read_row, to_list

_FUSED_CELLS = 1 << 23  # scores that are held at a time


class _Opening(NamedTuple):
    """An index's first texts, while they are too few to settle its analyzer."""

    texts: tuple[Any, ...]
    evidence: Counter[str]


@dataclass(frozen=True, eq=False)
class IndexModel:
    params: Params
    analyzer: Analyzer
    embedder: Embedder | None  # a copy of the option, which later changes do not reach
    opening: _Opening | None
    segments: tuple[Segment, ...] = ()

    @classmethod
    def empty(cls, params: Params) -> Self:
        opening = _Opening((), Counter()) if params.analyzer is None else None
        embedder = None if params.embedder is None else as_embedder(params.embedder)
        return cls(params, params.analyzer or for_search(None), embedder, opening)

    @property
    def has_texts(self) -> bool:
        return self.params.keep_texts and all(segment.texts is not None for segment in self.segments)

    def __len__(self) -> int:
        return sum(map(len, self.segments))

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(text for segment in self.segments for text in segment.texts or ())

    def plus(self, texts: Texts, threads: int, report: Callable[[float], None]) -> Self:
        """`report` gets the number of texts that are done."""
        rows, model = open_texts(texts), self
        if self.embedder is not None or self.has_texts:
            rows = to_list(rows)
        if self.opening is not None:
            first, rows = peek_rows(rows, language.SAMPLE - len(self))
            model = self._opened_by([read_row(text, at) for at, text in enumerate(first)], threads)
        texts = rows if is_rereadable(rows) else _reported(rows, report)
        new = dataclasses.replace(
            Segment.of(texts, model.analyzer, threads),
            vectors=None if self.embedder is None else self._vectors(texts, "document", threads, report),
            texts=tuple(as_texts(texts, "")) if self.has_texts else None,
        )
        if not len(new):
            return model
        segments = append_tiered(
            model.segments, new, lambda one: one.size, functools.partial(Segment.joined, threads=threads)
        )
        return dataclasses.replace(model, segments=tuple(segments))

    def _opened_by(self, texts: list[Any], threads: int) -> Self:
        """With the analyzer that one fit of all these would pick. If that is another, the few rows are cut again."""
        assert self.opening is not None
        opening = _Opening((*self.opening.texts, *texts), self.opening.evidence + language.evidence_in(texts))
        analyzer, segments = for_search(language.language_of(opening.evidence)), self.segments
        if analyzer is not self.analyzer and segments:
            old = functools.reduce(lambda one, other: one.joined(other, threads), segments)
            new = Segment.of(self.opening.texts, analyzer, threads)
            segments = (dataclasses.replace(old, tokens=new.tokens, postings=new.postings, stems=new.stems),)
        still_open = opening if len(opening.texts) < language.SAMPLE else None
        return dataclasses.replace(self, analyzer=analyzer, segments=segments, opening=still_open)

    def _vectors(self, texts: list[Any], role: str, threads: int, report: Callable[[float], None]) -> Floats:
        assert self.embedder is not None
        vectors = l2_normalize(self.embedder._embedded(texts, threads, report, role))
        vectors[[not text.strip() for text in as_texts(texts, "")]] = 0
        return vectors

    def _scoring(self, queries: Texts, threads: int) -> _core.Scoring:
        tokens, ids, _ = passes.intern_to_table(queries, scheme_of(self.analyzer), threads)
        places = [(segment.postings, segment.tokens.find_all(tokens, threads)) for segment in self.segments]
        holding = sum((postings.holding(own) for postings, own in places), np.zeros(len(tokens), np.int64))
        filled = sum(segment.totals.filled for segment in self.segments)
        length = sum(segment.totals.tokens for segment in self.segments)
        length_norm = bm25_length_norm(self.params.k1, self.params.b, length / max(filled, 1))
        return _core.Scoring(ids.take(), places, idf("bm25", holding, filled), *length_norm)

    def search(self, queries: list[Any], rows: Longs, scores: Floats, threads: int) -> None:
        """Writes each query's hits over the start of its row."""
        if self.embedder is None:
            self._scoring(queries, threads).best(rows, scores, threads)
            return
        if not (count := len(self)):
            return
        vectors, size = self._vectors(queries, "query", threads, lambda done: None), max(_FUSED_CELLS // count, 1)
        for first in range(0, len(queries), size):
            fused = self._fused(queries[first : first + size], vectors[first : first + size], threads).reshape(-1)
            places, ends = _core.largest(fused, np.arange(0, len(fused) + 1, count), rows.shape[1], threads)
            cells = first + places // count, np.arange(len(places)) - ends[places // count]
            rows[cells], scores[cells] = places % count, fused[places]

    def _fused(self, queries: list[Any], vectors: Floats, threads: int) -> Floats:
        """BM25 from 0 to the best row's, and the cosine from the worst row's to the best's, each scaled to 1."""
        words = self._scoring(queries, threads).all(threads).reshape(len(queries), -1)
        words *= (1 - self.params.mix) / np.maximum(words.max(axis=1, keepdims=True), np.float32(1e-30))
        known = np.concatenate([segment.has_vector for segment in self.segments])
        cosines: Array = np.hstack([vectors @ one.vectors.T for one in self.segments if one.vectors is not None])
        best = cosines.max(axis=1, keepdims=True, where=known, initial=-1)
        worst = cosines.min(axis=1, keepdims=True, where=known, initial=1)
        # A little below the worst, so that it still counts as a hit, also if it is the only row.
        worst -= np.float32(1e-4)
        cosines -= worst
        cosines *= self.params.mix * vectors.any(axis=1, keepdims=True) / np.maximum(best - worst, np.float32(1e-4))
        return np.add(words, cosines, out=words, where=known)

    def state(self) -> State:
        # Without a text, nothing has been picked yet.
        is_open = bool(self.opening and not len(self))
        state = State({"options": {"keep_texts": self.has_texts}, "segments": len(self.segments), "open": is_open})
        state.put("analyzer", with_stems(self.analyzer, stems_of(self.segments)))
        if self.embedder is not None:
            state.put("embedder", self.embedder)
        for at, segment in enumerate(self.segments):
            state.put(f"segment{at}", segment.state(self.has_texts))
        return state

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        analyzer = None if state.get("open", bool) else state.restore("analyzer", Analyzer)
        embedder = state.restore("embedder", Embedder) if "embedder" in state else None
        model = cls.empty(params_with(analyzer=analyzer, embedder=embedder))
        dim = None if model.embedder is None else model.embedder.dim
        count = options.check_int("The number of segments", state.get("segments"), 0, 0 if model.opening else 100)
        segments = [Segment.restore(state.part(f"segment{at}"), dim, model.params.keep_texts) for at in range(count)]
        if segments and model.analyzer.stem:
            segments[0] = dataclasses.replace(segments[0], stems=stem_table_of(model.analyzer))
        return dataclasses.replace(model, segments=tuple(segments))


def _reported(texts: Texts, report: Callable[[float], None]) -> Iterator[Any]:
    for first, portion in iter_chunks(texts):
        yield from portion
        report(first + len(portion))
