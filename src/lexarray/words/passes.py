"""The one path from texts to ids. `encode` gives a lexicon's ids, `intern` new ones, and `count` also counts them."""

from collections.abc import Sequence
from typing import NamedTuple

from lexarray import _core
from lexarray.base.types import Texts
from lexarray.words.batching import RowReader, iter_batches
from lexarray.words.columns import rereadable_chunks
from lexarray.words.packing import SKIP, all_tokens
from lexarray.words.scheme import Scheme, SplitMode
from lexarray.words.stem_table import StemTable
from lexarray.words.stemming import Stemming
from lexarray.words.table_rows import reject_table_rows
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary, id_mapper

# A pass caches the pieces of this many words. Then it clears the cache, so that its memory stays bounded.
MAX_CACHED_WORDS = 1 << 20
_DEFAULT_READER, _NO_POST_PROCESSOR = RowReader(), _core.PostProcessor([], [])


class Pipeline(NamedTuple):
    """How texts are tokenized, what gives the tokens their ids, and where those go."""

    scheme: Scheme
    lexicon: Lexicon
    missing: int = -1  # the id of a token that the lexicon lacks
    post_processor: _core.PostProcessor = _NO_POST_PROCESSOR
    collector: _core.Collector | None = None  # takes the ids batch by batch; they are then not returned


class _Pass:
    def __init__(
        self,
        threads: int,
        scheme: Scheme,
        numbering: _core.Numbering,
        collector: _core.Collector | None = None,
        keeps_ids: bool = True,
        records_stems: bool = False,
        post_processor: _core.PostProcessor = _NO_POST_PROCESSOR,
    ) -> None:
        self.scheme = scheme
        self._stemmer = None if scheme.stem is None else Stemming(scheme.stem, scheme.stem_table, records_stems)
        splitter, subwords = scheme.splitter(self._stemmer, threads), getattr(scheme.subwords, "splitter", None)
        only_hangul = scheme.cut is SplitMode.BY_SCRIPT and scheme.stem is None
        self.native = _core.Pass(
            scheme.compiled,
            splitter,
            only_hangul,
            numbering,
            subwords,
            post_processor,
            collector,
            keeps_ids,
            MAX_CACHED_WORDS,
        )

    @property
    def stems(self) -> StemTable | None:
        return None if self._stemmer is None else self._stemmer.seen


def encode(
    texts: Texts, pipelines: Sequence[Pipeline], threads: int, reader: RowReader = _DEFAULT_READER
) -> list[_core.IdRows]:
    """The texts' ids under each pipeline, from one reading."""
    passes = [
        _Pass(threads, scheme, id_mapper(lexicon, missing), collector, collector is None, post_processor=post_processor)
        for scheme, lexicon, missing, post_processor, collector in pipelines
    ]
    scheme, lexicon, *_ = pipelines[0]
    if isinstance(lexicon, Vocabulary) and scheme.ngrams == (1, 1) and scheme.subwords is None:
        reader = reader._replace(known_tokens=lexicon)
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
    """The counts under each scheme, from one reading. With `keep`, also the texts as ids into those counts."""
    steps = [
        (scheme, _core.Interning() if buckets is None else id_mapper(buckets), _core.Tally()) for scheme in schemes
    ]
    passes = [_Pass(threads, *step, keep, records_stems=True) for step in steps]
    results = []
    for (_, numbering, tally), done, ids in zip(steps, passes, _run(texts, passes, threads, reader), strict=True):
        occurrences, text_counts, firsts = tally.take(numbering.width, threads).reshape(-1, 3).T
        table = numbering.take_table() if isinstance(numbering, _core.Interning) else _core.TokenTable()
        totals = tally.texts, tally.tokens, tally.empty_texts
        results.append((TokenCounts(table, occurrences, text_counts, firsts, *totals, done.stems), ids))
    return results


def intern(
    texts: Texts, scheme: Scheme, threads: int, reader: RowReader = _DEFAULT_READER
) -> tuple[list[str], _core.IdRows]:
    """The distinct tokens in no fixed order, and the texts as ids into them."""
    table, ids, _ = intern_to_table(texts, scheme, threads, reader)
    return all_tokens(table), ids


def intern_to_table(
    texts: Texts, scheme: Scheme, threads: int, reader: RowReader = _DEFAULT_READER, records_stems: bool = False
) -> tuple[_core.TokenTable, _core.IdRows, StemTable | None]:
    """With `records_stems`, also the stems that a saved model must record."""
    interning = _Pass(threads, scheme, numbering := _core.Interning(), records_stems=records_stems)
    (ids,) = _run(texts, [interning], threads, reader)
    return numbering.take_table(), ids, interning.stems


def tokens(texts: Texts, scheme: Scheme, threads: int) -> list[list[str]]:
    distinct, ids = intern(texts, scheme, threads)
    return _core.rows_of_objects(*ids.take(), tuple(distinct), SKIP)


def _run(texts: Texts, passes: Sequence[_Pass], threads: int, reader: RowReader) -> list[_core.IdRows]:
    if not any(one.scheme.allows_phrases for one in passes):
        texts = reject_table_rows(texts, reader.known_tokens)
    for row, chunk in rereadable_chunks(texts) if len(passes) > 1 else [(0, texts)]:
        for one in passes:
            batches = iter_batches(chunk, one.scheme, threads, reader, row)
            one.native.run(batches, one.scheme.alphabet_page, one.scheme.clean, threads)
    return [one.native.finish() for one in passes]
