"""A fitted Index: its options, its segments, and the scoring of queries."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of, stem_table_of, with_stems
from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.estimator import Params, model_of
from lexarray.arrays.weighting import bm25_length_norm, idf
from lexarray.base import options
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.base.tiered_merge import append_tiered
from lexarray.base.types import Array, Floats, Longs, Texts
from lexarray.embed.backend import as_texts
from lexarray.embed.embedder import Embedder, as_embedder
from lexarray.korean.tagger import Korean
from lexarray.search.segment import Segment, stems_of
from lexarray.words import passes
from lexarray.words.columns import is_rereadable, iter_chunks, open_texts, to_list

_FUSED_CELLS = 1 << 23  # scores that are held at a time


# Nouns, stems, adverbs, foreign words and numbers: what is left without particles and endings.
_CONTENT_WORDS = Korean(engine="native", tags="NNG NNP NR VV VA XR MAG SL SH SN SW".split())
DEFAULT_ANALYZER = Analyzer("auto", stem="english", stop_words="english", korean=_CONTENT_WORDS, char_bigrams=True)


@dataclass(frozen=True, eq=False)
class IndexModel:
    params: Params
    embedder: Embedder | None  # a copy of the option, which later changes do not reach
    segments: tuple[Segment, ...] = ()

    @classmethod
    def empty(cls, params: Params) -> Self:
        embedder = None if params.embedder is None else as_embedder(params.embedder)
        return cls(params, embedder)

    @property
    def analyzer(self) -> Analyzer:
        analyzer: Analyzer = self.params.analyzer
        return analyzer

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
        rows = open_texts(texts)
        if self.embedder is not None or self.has_texts:
            rows = to_list(rows)
        texts = rows if is_rereadable(rows) else _reported(rows, report)
        new = dataclasses.replace(
            Segment.of(texts, self.analyzer, threads),
            vectors=None if self.embedder is None else self._vectors(texts, "document", threads, report),
            texts=tuple(as_texts(texts, "")) if self.has_texts else None,
        )
        if not len(new):
            return self
        segments = append_tiered(
            self.segments, new, lambda one: one.size, functools.partial(Segment.joined, threads=threads)
        )
        return dataclasses.replace(self, segments=tuple(segments))

    def _vectors(self, texts: list[Any], role: str, threads: int, report: Callable[[float], None]) -> Floats:
        assert self.embedder is not None
        vectors = l2_normalize(model_of(self.embedder).embed(texts, threads, report, role))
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
        state = State({"options": {"keep_texts": self.has_texts}, "segments": len(self.segments)})
        state.put("analyzer", with_stems(self.analyzer, stems_of(self.segments)))
        if self.embedder is not None:
            state.put("embedder", self.embedder)
        for at, segment in enumerate(self.segments):
            state.put(f"segment{at}", segment.state(self.has_texts))
        return state

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        analyzer = state.restore("analyzer", Analyzer) if "analyzer" in state else None  # see migrations/files.py
        embedder = state.restore("embedder", Embedder) if "embedder" in state else None
        model = cls.empty(params_with(analyzer=analyzer, embedder=embedder))
        dim = None if model.embedder is None else model.embedder.dim
        count = options.check_int("The number of segments", state.get("segments"), 0, 100)
        segments = [Segment.restore(state.part(f"segment{at}"), dim, model.params.keep_texts) for at in range(count)]
        if segments and model.analyzer.stem:
            segments[0] = dataclasses.replace(segments[0], stems=stem_table_of(model.analyzer))
        return dataclasses.replace(model, segments=tuple(segments))


def _reported(texts: Texts, report: Callable[[float], None]) -> Iterator[Any]:
    for first, portion in iter_chunks(texts):
        yield from portion
        report(first + len(portion))
