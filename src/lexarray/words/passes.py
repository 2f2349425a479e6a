"""Passes over texts. `encode` looks tokens up in a lexicon, `intern` assigns new ids, and `count` also counts them."""

from collections.abc import Sequence
from typing import NamedTuple

from lexarray import _core
from lexarray.base.types import Texts
from lexarray.words.batching import RowReader, iter_batches
from lexarray.words.columns import rereadable_chunks
from lexarray.words.packing import SKIP, all_tokens
from lexarray.words.scheme import Scheme
from lexarray.words.stem_table import StemTable
from lexarray.words.stemming import PackedStemmer
from lexarray.words.table_rows import reject_table_rows
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary, id_mapper

# A pass caches the pieces of this many words. Then it clears the cache, so that its memory stays bounded.
MAX_CACHED_WORDS = 1 << 20
_DEFAULT_READER, _NO_POST_PROCESSOR = RowReader(), _core.PostProcessor([], [])


class Pipeline(NamedTuple):
    """How texts are tokenized, how the tokens are mapped to ids, and where the ids go."""

    scheme: Scheme
    lexicon: Lexicon
    missing: int = -1  # the id of a token that the lexicon lacks
    post_processor: _core.PostProcessor = _NO_POST_PROCESSOR
    collector: _core.Collector | None = None  # receives the ids batch by batch; they are then not returned


class _Pass(NamedTuple):
    scheme: Scheme
    native: _core.Pass
    stemmer: PackedStemmer | None


def _new_pass(
    threads: int,
    scheme: Scheme,
    mapper: _core.IdMapper,
    collector: _core.Collector | None = None,
    keeps_ids: bool = True,
    records_stems: bool = False,
    post_processor: _core.PostProcessor = _NO_POST_PROCESSOR,
) -> _Pass:
    stemmer = None if scheme.stem is None else PackedStemmer(scheme.stem, scheme.stem_table, records_stems)
    only_hangul = scheme.splits_only_hangul and stemmer is None
    subwords = None if scheme.subwords is None else scheme.subwords.splitter
    steps = scheme.compiled, scheme.splitter(stemmer, threads), only_hangul, mapper, subwords, post_processor
    return _Pass(scheme, _core.Pass(*steps, collector, keeps_ids, MAX_CACHED_WORDS), stemmer)


def encode(
    texts: Texts, pipelines: Sequence[Pipeline], threads: int, reader: RowReader = _DEFAULT_READER
) -> list[_core.IdRows]:
    """Returns the texts' ids for each pipeline, reading the texts once."""
    passes = [
        _new_pass(threads, scheme, id_mapper(lexicon, missing), collector, collector is None, False, post_processor)
        for scheme, lexicon, missing, post_processor, collector in pipelines
    ]
    scheme, lexicon = pipelines[0][:2]
    if isinstance(lexicon, Vocabulary) and scheme.ngrams == (1, 1) and scheme.subwords is None:
        reader = RowReader(reader.read, reader.reserved, known_tokens=lexicon)
    return _run(texts, passes, threads, reader)


def count(
    texts: Texts,
    schemes: Sequence[Scheme],
    threads: int,
    *,
    buckets: Buckets | None = None,
    keep: bool = False,
    reader: RowReader = _DEFAULT_READER,
) -> list[tuple[TokenCounts, _core.IdRows]]:
    """Returns the counts for each scheme, reading the texts once. With `keep`, the ids index into those counts."""
    steps = [
        (_core.InterningMapper() if buckets is None else id_mapper(buckets), _core.TokenCounter()) for _ in schemes
    ]
    passes = [_new_pass(threads, schemes[i], *step, keep, records_stems=True) for i, step in enumerate(steps)]
    results = []
    for (mapper, counter), pass_, ids in zip(steps, passes, _run(texts, passes, threads, reader), strict=True):
        occurrences, text_counts, first_positions = counter.take(mapper.width, threads).reshape(-1, 3).T
        table = mapper.take_table() if isinstance(mapper, _core.InterningMapper) else _core.TokenTable()
        totals = counter.texts, counter.tokens, counter.empty_texts
        stems = pass_.stemmer.seen if pass_.stemmer else None
        results.append((TokenCounts(table, occurrences, text_counts, first_positions, *totals, stems), ids))
    return results


def intern(
    texts: Texts, scheme: Scheme, threads: int, reader: RowReader = _DEFAULT_READER
) -> tuple[list[str], _core.IdRows]:
    """Returns the distinct tokens in arbitrary order, and the texts as ids into them."""
    table, ids, _ = intern_to_table(texts, scheme, threads, reader)
    return all_tokens(table), ids


def intern_to_table(
    texts: Texts, scheme: Scheme, threads: int, reader: RowReader = _DEFAULT_READER, records_stems: bool = False
) -> tuple[_core.TokenTable, _core.IdRows, StemTable | None]:
    """Like `intern`, but returns a table and, with `records_stems`, the stems that a saved model needs."""
    pass_ = _new_pass(threads, scheme, mapper := _core.InterningMapper(), records_stems=records_stems)
    (ids,) = _run(texts, [pass_], threads, reader)
    return mapper.take_table(), ids, pass_.stemmer.seen if pass_.stemmer else None


def tokens(texts: Texts, scheme: Scheme, threads: int) -> list[list[str]]:
    distinct, ids = intern(texts, scheme, threads)
    return _core.rows_of_objects(*ids.take(), tuple(distinct), SKIP)


def _run(texts: Texts, passes: Sequence[_Pass], threads: int, reader: RowReader) -> list[_core.IdRows]:
    if not any(pass_.scheme.allows_phrases for pass_ in passes):
        texts = reject_table_rows(texts, reader.known_tokens)
    chunks = rereadable_chunks(texts) if len(passes) > 1 else [(0, texts)]
    for row, chunk in chunks:
        for scheme, native, _ in passes:
            native.run(iter_batches(chunk, scheme, threads, reader, row), scheme.char_table_page, scheme.clean, threads)
    return [pass_.native.finish() for pass_ in passes]
