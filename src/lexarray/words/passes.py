"""Passes over texts. `encode` looks tokens up in a lexicon, `intern` assigns new ids, and `count` also counts them."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.types import Ids, Longs, Texts
from lexarray.words import batching
from lexarray.words.batching import Prepared, RowReader, iter_batches
from lexarray.words.columns import rereadable_chunks
from lexarray.words.packing import SKIP, all_tokens
from lexarray.words.scheme import Scheme
from lexarray.words.stem_table import StemTable
from lexarray.words.stemming import PackedStemmer
from lexarray.words.table_rows import reject_table_rows
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary, id_mapper

MAX_CACHED_WORDS = 1 << 20
_DEFAULT_READER, _NO_POST_PROCESSOR = RowReader(), _core.PostProcessor([], [])


class Part(enum.IntEnum):
    """What the scanner gives. Mirrored in core/words/scanner.hpp."""

    ALL = 0
    WORDS = 1  # those that are kept, before the splitter and n-grams
    WORD_SPANS = 3  # the start and end of each of those


def new_word_cache() -> _core.WordCache:
    """An empty cache of each word's pieces. It must always be used with the same scheme."""
    return _core.WordCache(MAX_CACHED_WORDS)


class _Steps(NamedTuple):
    scheme: Scheme
    native: _core.PassSteps
    stemmer: PackedStemmer | None


def _steps(
    scheme: Scheme,
    mapper: _core.IdMapper,
    *,
    records_stems: bool = False,
    post_processor: _core.PostProcessor = _NO_POST_PROCESSOR,
    shared_cache: _core.WordCache | None = None,
) -> _Steps:
    """A `shared_cache` is also used with other mappers, so it stores the pieces' text and not their ids."""
    stemmer = None if scheme.stem is None else PackedStemmer(scheme.stem, scheme.stem_table, records_stems)
    splitter = scheme.splitter(stemmer), scheme.splits_only_hangul and stemmer is None
    cache = shared_cache or new_word_cache(), shared_cache is None
    subwords = scheme.subword_splitter, new_word_cache()
    return _Steps(
        scheme,
        _core.PassSteps(scheme.compiled, *splitter, *cache, mapper, *subwords, post_processor, Part.ALL),
        stemmer,
    )


class Pipeline:
    """How texts are tokenized and mapped to ids. A model keeps its pipeline, which caches words between calls.

    `missing` is the id of a token that the lexicon lacks.
    """

    def __init__(
        self,
        scheme: Scheme,
        lexicon: Lexicon,
        missing: int = -1,
        post_processor: _core.PostProcessor = _NO_POST_PROCESSOR,
    ) -> None:
        self.scheme, self.lexicon = scheme, lexicon
        self.steps = _steps(scheme, id_mapper(lexicon, missing), post_processor=post_processor)

    @cached_property
    def short_texts(self) -> _core.ShortTexts:
        """The fast path for a few strings. It declines every input if the scheme needs Python for each text."""
        scheme = self.scheme
        needs_python = scheme.splits_in_python or scheme.preprocessor is not None
        max_chars = 0 if needs_python else batching.max_chars_for_one_thread(scheme)
        return _core.ShortTexts(self.steps.native, max_chars, scheme.char_table_page, scheme.clean)


def encode(
    texts: Texts,
    pipelines: Sequence[Pipeline],
    threads: int,
    reader: RowReader = _DEFAULT_READER,
    collectors: Sequence[_core.Collector] | None = None,
) -> list[_core.IdRows]:
    """Returns the texts' ids for each pipeline, reading the texts once. With collectors, those get the ids instead."""
    results, passes = [], []
    for index, pipeline in enumerate(pipelines):
        collector = collectors[index] if collectors else None
        results.append(pipeline.short_texts.encode_list(texts, collector))
        if results[-1] is None:
            passes.append((pipeline.scheme, _core.Pass(pipeline.steps.native, collector, collector is None)))
    scheme, lexicon = pipelines[0].scheme, pipelines[0].lexicon
    if passes and isinstance(lexicon, Vocabulary) and scheme.ngrams == (1, 1) and scheme.subwords is None:
        reader = RowReader(reader.read, reader.reserved, known_tokens=lexicon)
    remaining = iter(_run(texts, passes, threads, reader) if passes else ())
    return [next(remaining) if rows is None else rows for rows in results]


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
    mappers = [_core.InterningMapper() if buckets is None else id_mapper(buckets) for _ in schemes]
    counters = [_core.TokenCounter() for _ in schemes]
    steps = [_steps(scheme, mapper, records_stems=True) for scheme, mapper in zip(schemes, mappers, strict=True)]
    stemmers = [own.stemmer for own in steps]
    passes = [(own.scheme, _core.Pass(own.native, counter, keep)) for own, counter in zip(steps, counters, strict=True)]
    rows = _run(texts, passes, threads, reader)
    del steps, passes  # frees the word caches
    results = []
    for mapper, counter, stemmer, ids in zip(mappers, counters, stemmers, rows, strict=True):
        occurrences, text_counts, first_positions = counter.take(mapper.width, threads).reshape(-1, 3).T
        table = mapper.take_table() if isinstance(mapper, _core.InterningMapper) else _core.TokenTable()
        totals = counter.texts, counter.tokens, counter.empty_texts
        stems = stemmer.seen if stemmer else None
        results.append((TokenCounts(table, occurrences, text_counts, first_positions, *totals, stems), ids))
    return results


def intern(
    texts: Texts, scheme: Scheme, threads: int, reader: RowReader = _DEFAULT_READER
) -> tuple[list[str], _core.IdRows]:
    """Returns the distinct tokens in arbitrary order, and the texts as ids into them."""
    table, ids, _ = intern_to_table(texts, scheme, threads, reader)
    return all_tokens(table), ids


def intern_to_table(
    texts: Texts,
    scheme: Scheme,
    threads: int,
    reader: RowReader = _DEFAULT_READER,
    records_stems: bool = False,
    cache: _core.WordCache | None = None,
) -> tuple[_core.TokenTable, _core.IdRows, StemTable | None]:
    """Like `intern`, but returns a table and, with `records_stems`, the stems that a saved model needs."""
    steps = _steps(scheme, mapper := _core.InterningMapper(), records_stems=records_stems, shared_cache=cache)
    (ids,) = _run(texts, [(scheme, _core.Pass(steps.native, None, True))], threads, reader)
    return mapper.take_table(), ids, steps.stemmer.seen if steps.stemmer else None


def intern_each(
    texts: Texts,
    schemes: Sequence[Scheme],
    threads: int,
    records_stems: bool = False,
    caches: Sequence[_core.WordCache] | None = None,
) -> list[tuple[_core.TokenTable, _core.IdRows, StemTable | None]]:
    """Like `intern_to_table` for each scheme, reading the texts once."""
    mappers = [_core.InterningMapper() for _ in schemes]
    steps = [
        _steps(scheme, mappers[i], records_stems=records_stems, shared_cache=caches[i] if caches else None)
        for i, scheme in enumerate(schemes)
    ]
    rows = _run(texts, [(own.scheme, _core.Pass(own.native, None, True)) for own in steps], threads, _DEFAULT_READER)
    stems = (own.stemmer.seen if own.stemmer else None for own in steps)
    return list(zip((mapper.take_table() for mapper in mappers), rows, stems, strict=True))


def tokens(texts: Texts, scheme: Scheme, threads: int) -> list[list[str]]:
    distinct, ids = intern(texts, scheme, threads)
    return _core.rows_of_objects(*ids.take(), tuple(distinct), SKIP)


def word_spans(texts: Prepared, scheme: Scheme, threads: int) -> tuple[Ids, Longs]:
    """Returns the span of each word that is kept, and the rows' offsets. In a token list, spans count tokens."""
    values, offsets = _scan(texts, scheme, threads, Part.WORD_SPANS, id_mapper(Vocabulary()))
    return values.reshape(-1, 2), offsets // 2


def intern_words(texts: Prepared, scheme: Scheme, threads: int) -> tuple[_core.TokenTable, Ids]:
    """Returns the distinct words that `word_spans` finds, as the splitter gets them, and the id of each."""
    ids, _ = _scan(texts, scheme, threads, Part.WORDS, mapper := _core.InterningMapper())
    return mapper.take_table(), ids


def _scan(texts: Prepared, scheme: Scheme, threads: int, part: Part, mapper: _core.IdMapper) -> tuple[Ids, Longs]:
    unused = new_word_cache()
    steps = _core.PassSteps(scheme.compiled, None, False, unused, False, mapper, None, unused, _NO_POST_PROCESSOR, part)
    return _run(texts, [(scheme, _core.Pass(steps, None, True))], threads, _DEFAULT_READER)[0].take()


def _run(
    texts: Texts, passes: Sequence[tuple[Scheme, _core.Pass]], threads: int, reader: RowReader
) -> list[_core.IdRows]:
    is_prepared = isinstance(texts, Prepared)
    if not is_prepared and not any(scheme.allows_phrases for scheme, _ in passes):
        texts = reject_table_rows(texts, reader.known_tokens)
    chunks = rereadable_chunks(texts) if len(passes) > 1 else [(0, texts)]
    for row, chunk in chunks:
        for scheme, native in passes:
            batches = iter_batches(chunk, scheme, threads, reader, row)
            native.run(batches, scheme.char_table_page, str if is_prepared else scheme.clean, threads)
    return [native.finish() for _, native in passes]
