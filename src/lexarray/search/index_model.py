"""A fitted Index: its options, its segments, and the scoring of queries."""

import bisect
import copy
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any, Self, cast

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of, stem_table_of, with_stems
from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.estimator import Params, model_of
from lexarray.arrays.weighting import bm25_length_norm, idf
from lexarray.base import options
from lexarray.base.locks import cached_property
from lexarray.base.machine import thread_count
from lexarray.base.state import State
from lexarray.base.tiered_merge import append_tiered
from lexarray.base.types import Array, Floats, Longs, Texts
from lexarray.embed.backend import as_texts
from lexarray.embed.embedder import Embedder, as_embedder
from lexarray.korean.tagger import Korean
from lexarray.search.fields import Fields, check_lengths, concatenate_fields
from lexarray.search.hits import Hit, RowTexts
from lexarray.search.inverted_index import tokenize
from lexarray.search.partial_scheme import PART_WEIGHT, partial_scheme, weights_of
from lexarray.search.segment import Segment, Totals, stems_of
from lexarray.words import passes
from lexarray.words.columns import is_rereadable, iter_chunks, open_texts, to_list
from lexarray.words.scheme import Scheme

_MAX_FUSED_SCORES = 1 << 23  # the number of combined BM25 and cosine scores in memory at a time

# Nouns, stems, adverbs, foreign words and numbers: what is left without particles and endings.
_CONTENT_WORDS = Korean(tags="NNG NNP NR VV VA XR MAG SL SH SN SW".split())
DEFAULT_ANALYZER = Analyzer("auto", stem="english", stop_words="english", korean=_CONTENT_WORDS, char_bigrams=True)


@dataclasses.dataclass(frozen=True, eq=False)
class IndexModel:
    params: Params
    embedder: Embedder | None  # a copy, so that later changes to the option have no effect
    text_schemes: tuple[Scheme, ...]  # of the words, and perhaps of the partial tokens
    query_schemes: tuple[Scheme, ...]
    query_words: tuple[_core.WordCache, ...]
    stored: tuple[Segment, ...] = ()
    pending_removals: tuple[Longs, ...] = ()  # applied on first use, so that many removals copy the postings only once

    @classmethod
    def empty(cls, params: Params) -> Self:
        text_schemes, query_schemes = (
            (
                scheme_of(params.analyzer),
                *([partial_scheme(params.analyzer, is_query)] if params.partial_matches else []),
            )
            for is_query in (False, True)
        )
        embedder = None if params.embedder is None else as_embedder(params.embedder)
        return cls(params, embedder, text_schemes, query_schemes, tuple(passes.new_word_cache() for _ in query_schemes))

    @property
    def analyzer(self) -> Analyzer:
        return cast(Analyzer, self.params.analyzer)

    @property
    def has_texts(self) -> bool:
        return self.params.keep_texts and all(segment.texts is not None for segment in self.stored)

    def __len__(self) -> int:
        return self._starts[-1]

    @cached_property
    def _starts(self) -> list[int]:
        """Each segment's first row, and then the number of rows."""
        return [0, *itertools.accumulate(map(len, self.stored))]

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        if not self.pending_removals:
            return self.stored
        removed, threads = np.zeros(len(self), bool), thread_count(self.params.threads)
        removed[np.concatenate(self.pending_removals)] = True
        masks = np.split(removed, self._starts[1:-1])
        return tuple(segment.without(mask, threads) for segment, mask in zip(self.stored, masks, strict=True))

    def settled(self) -> Self:
        """The same index, without the data of the removed rows."""
        return dataclasses.replace(self, stored=self.segments, pending_removals=()) if self.pending_removals else self

    def without(self, rows: Longs) -> Self:
        pending = (*self.pending_removals, rows) if len(rows) else self.pending_removals
        return dataclasses.replace(self, pending_removals=pending if len(pending) < 256 else (np.concatenate(pending),))

    @cached_property
    def texts(self) -> RowTexts:
        return RowTexts(text for segment in self.segments for text in segment.texts or ())

    @cached_property
    def field_names(self) -> list[str]:
        return list({name: None for segment in self.stored for name in segment.fields})

    @cached_property
    def fields(self) -> dict[str, Array]:
        columns = concatenate_fields([(segment.fields, len(segment)) for segment in self.segments])
        arrays = {name: np.fromiter(values, object, len(self)) for name, values in columns.items()}
        for array in arrays.values():
            array.flags.writeable = False
        return arrays

    def with_texts(self, texts: Texts, fields: Fields, threads: int, report: Callable[[float], None]) -> Self:
        """A new model with these texts appended. `report` takes the number of texts that are done."""
        rows = open_texts(texts)
        if self.embedder is not None or self.has_texts:
            rows = to_list(rows)
        texts = rows if is_rereadable(rows) else _with_progress(rows, report)
        new = dataclasses.replace(
            Segment.build(texts, self.text_schemes, threads),
            vectors=None if self.embedder is None else self._vectors(texts, "document", threads, report),
            texts=tuple(as_texts(texts, "")) if self.has_texts else None,
            fields=fields,
        )
        check_lengths(fields, len(new))
        if not len(new):
            return self
        segments = append_tiered(self.segments, new, Segment.merge_cost, lambda left, right: left.merge(right, threads))
        return dataclasses.replace(self, stored=tuple(segments), pending_removals=())

    def _vectors(self, texts: list[Any], role: str, threads: int, report: Callable[[float], None]) -> Floats:
        assert self.embedder is not None
        vectors = l2_normalize(model_of(self.embedder).embed(texts, threads, report, role))
        vectors[[not text.strip() for text in as_texts(texts, "")]] = 0
        return vectors

    def _scorer(self, queries: Texts, threads: int) -> _core.Scorer:
        parts, _ = tokenize(queries, self.query_schemes, threads, self.query_words)
        segments = [
            [
                (source.postings, np.concatenate([source.tokens.find_all(part.tokens, threads) for part in parts]))
                for source in segment.sources
            ]
            for segment in self.segments
        ]
        n_words, (n_texts, n_tokens) = len(parts[0].tokens), self._totals
        df = np.zeros(sum(len(part.tokens) for part in parts), np.int64)
        for postings, ids in itertools.chain.from_iterable(segments):
            df += postings.document_frequencies(ids)
        # A row of only function words has no length, and so is not among the texts that count.
        weights = [idf("bm25", np.minimum(df, n_texts), n_texts)]
        for partial in parts[1:]:
            weights[0][n_words:] *= weights_of(partial.tokens)
            weights.append(weights[0].copy())
            weights[1][:n_words] *= PART_WEIGHT
        length_norm = bm25_length_norm(self.params.k1, self.params.b, n_tokens / max(n_texts, 1))
        rows = [(part.ids.take(), start) for part, start in zip(parts, (0, n_words), strict=False)]
        return _core.Scorer(rows, segments, weights, *length_norm)

    @cached_property
    def _totals(self) -> Totals:
        totals = [segment.totals for segment in self.segments]
        return Totals(sum(own.nonempty for own in totals), sum(own.tokens for own in totals))

    def search(self, queries: list[Any], rows: Longs, scores: Floats, where: Array | None, threads: int) -> None:
        """Writes each query's hits to the start of its row in `rows` and `scores`."""
        if self.embedder is None:
            self._scorer(queries, threads).best(rows, scores, None if where is None else where.view(np.uint8), threads)
            return
        if not (n_texts := len(self)):
            return
        vectors = self._vectors(queries, "query", threads, lambda done: None)
        size = max(_MAX_FUSED_SCORES // n_texts, 1)
        for start in range(0, len(queries), size):
            own = vectors[start : start + size]
            fused = self._fuse(*self._all_scores(queries[start : start + size], own, threads), own, where).reshape(-1)
            best, offsets = _core.largest(fused, np.arange(0, len(fused) + 1, n_texts), rows.shape[1], threads)
            cells = start + best // n_texts, np.arange(len(best)) - offsets[best // n_texts]
            rows[cells], scores[cells] = best % n_texts, fused[best]

    def hits(self, query: Any, k: int, where: Array | None, threads: int) -> list[Hit]:
        if not (k := min(k, len(self))):
            return []
        if self.embedder is None:
            self.search([query], rows := np.full((1, k), -1), scores := np.zeros((1, k), np.float32), where, threads)
            pairs = zip(rows[0].tolist(), scores[0].tolist(), strict=True)
            return [self._hit(row, score, score, None) for row, score in pairs if row >= 0]
        vectors = self._vectors([query], "query", threads, lambda done: None)
        bm25, cosines = self._all_scores([query], vectors, threads)
        (fused,) = self._fuse(bm25.copy(), cosines.copy(), vectors, where)
        best = _core.largest(fused, np.array([0, len(fused)]), k, threads)[0]
        return list(map(self._hit, best.tolist(), *(own[best].tolist() for own in (fused, bm25[0], cosines[0]))))

    def _hit(self, row: int, score: float, bm25: float, cosine: float | None) -> Hit:
        number = bisect.bisect(self._starts, row) - 1
        segment, place = self.segments[number], row - self._starts[number]
        text = segment.texts[place] if segment.texts is not None and self.has_texts else None
        values = {name: copy.deepcopy(column[place]) for name, column in segment.fields.items()}
        return Hit(row, score, bm25, cosine, text, dict.fromkeys(self.field_names) | values)

    def _all_scores(self, queries: list[Any], vectors: Floats, threads: int) -> tuple[Floats, Floats]:
        """The BM25 score and the cosine of each query with each row."""
        bm25 = self._scorer(queries, threads).all(threads).reshape(len(queries), -1)
        return bm25, np.hstack([vectors @ part.vectors.T for part in self.segments if part.vectors is not None])

    def _fuse(self, bm25: Floats, cosines: Floats, vectors: Floats, where: Array | None) -> Floats:
        """The weighted mean of BM25, divided by the query's best score, and the cosine, min-max scaled per query.

        It overwrites both arrays. A filter changes no score but those that it sets to 0.
        """
        bm25 *= (1 - self.params.mix) / np.maximum(bm25.max(axis=1, keepdims=True), np.float32(1e-30))
        has_vector = np.concatenate([segment.has_vector for segment in self.segments])
        best = cosines.max(axis=1, keepdims=True, where=has_vector, initial=-1)
        worst = cosines.min(axis=1, keepdims=True, where=has_vector, initial=1)
        worst -= np.float32(1e-4)  # so that the worst row still counts as a hit, even if it is the only row
        cosines -= worst
        cosines *= self.params.mix * vectors.any(axis=1, keepdims=True) / np.maximum(best - worst, np.float32(1e-4))
        np.add(bm25, cosines, out=bm25, where=has_vector)
        return bm25 if where is None else np.multiply(bm25, where, out=bm25)

    def state(self) -> State:
        state = State({"options": {"keep_texts": self.has_texts}, "segments": len(self.segments)})
        stems = stems_of(self.segments)
        if stems is not None and any(segment.is_removed.any() for segment in self.segments):
            stems = stems.restricted_to(b"".join(own.packed_tokens() for part in self.segments for own in part.sources))
        state.put("analyzer", with_stems(self.analyzer, stems))
        if self.embedder is not None:
            state.put("embedder", self.embedder)
        for index, segment in enumerate(self.segments):
            state.put(f"segment{index}", segment.state(self.has_texts))
        return state

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        analyzer = state.restore("analyzer", Analyzer) if "analyzer" in state else None  # see migrations/files.py
        embedder = state.restore("embedder", Embedder) if "embedder" in state else None
        model = cls.empty(params_with(analyzer=analyzer, embedder=embedder))
        dim = None if model.embedder is None else model.embedder.dim
        count = options.check_int("The number of segments", state.get("segments"), 0, 100)
        contents = dim, model.params.keep_texts, model.params.partial_matches
        segments = [Segment.restore(state.part(f"segment{n}"), *contents) for n in range(count)]
        if segments and model.analyzer.stem:
            segments[0] = dataclasses.replace(segments[0], stems=stem_table_of(model.analyzer))
        return dataclasses.replace(model, stored=tuple(segments))


def _with_progress(texts: Texts, report: Callable[[float], None]) -> Iterator[Any]:
    for start, chunk in iter_chunks(texts):
        yield from chunk
        report(start + len(chunk))
