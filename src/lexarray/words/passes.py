"""The one path from texts to ids. `count` tallies tokens, `number` gives a lexicon's ids, and `intern` new ones."""

from collections.abc import Sequence
from typing import NamedTuple

from lexarray import _core
from lexarray.base.types import Texts
from lexarray.words.batching import RowReader, iter_batches
from lexarray.words.columns import rereadable_chunks
from lexarray.words.packing import SKIP, all_tokens
from lexarray.words.scheme import Scheme
from lexarray.words.stem_table import StemTable
from lexarray.words.stemming import Stemming
from lexarray.words.table_rows import reject_table_rows
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary, id_mapper

# The words whose pieces a pass remembers. Past that it forgets them all, so that its memory stays bounded.
MOST_SPLIT_WORDS = 1 << 20
_USUAL = RowReader()


class _Pass(NamedTuple):
    scheme: Scheme
    native: _core.Pass
    stemmer: Stemming | None

    @property
    def stems(self) -> StemTable | None:
        return None if self.stemmer is None else self.stemmer.seen


class Route(NamedTuple):
    """How texts are cut, what gives the tokens their ids, and where those go."""

    scheme: Scheme
    lexicon: Lexicon
    missing: int = -1  # the id of a token that the lexicon lacks
    collector: _core.Collector | None = None  # takes the ids as they come, instead of their being returned


def number(texts: Texts, routes: Sequence[Route], threads: int, reader: RowReader = _USUAL) -> list[_core.IdRows]:
    """The texts' ids on each route, from one reading."""
    passes = [
        _pass(scheme, id_mapper(lexicon, missing), collector, collector is None)
        for scheme, lexicon, missing, collector in routes
    ]
    if isinstance(routes[0].lexicon, Vocabulary) and routes[0].scheme.ngrams == (1, 1):
        reader = reader._replace(known_tokens=routes[0].lexicon)
    return _run(texts, passes, threads, reader)


def number_own(
    texts: Texts, route: Route, frame: tuple[list[int], list[int]], threads: int, reader: RowReader
) -> _core.IdRows:
    """`number` where the lexicon's ids are the splitter's, so that no piece is looked up. `frame` encloses each row."""
    started = _pass(route.scheme, id_mapper(route.lexicon, route.missing), None, True, own_ids=True)
    started.native.frame(*frame)
    return _run(texts, [started], threads, reader)[0]


def count(
    texts: Texts,
    schemes: Sequence[Scheme],
    threads: int,
    *,
    buckets: Buckets | None = None,
    keep: bool = False,
    reader: RowReader = _USUAL,
) -> list[tuple[TokenCounts, _core.IdRows]]:
    """The counts under each scheme, from one reading. With `keep`, also the texts as ids into those counts."""
    numberings = [_core.Interning() if buckets is None else id_mapper(buckets) for _ in schemes]
    tallies = [_core.Tally() for _ in schemes]
    passes = [
        _pass(scheme, numbering, tally, keep, records_stems=True)
        for scheme, numbering, tally in zip(schemes, numberings, tallies, strict=True)
    ]
    kept, counted = _run(texts, passes, threads, reader), []
    for numbering, tally, one in zip(numberings, tallies, passes, strict=True):
        occurrences, text_counts, firsts = tally.take(numbering.width, threads).reshape(-1, 3).T
        table = numbering.take_table() if isinstance(numbering, _core.Interning) else _core.TokenTable()
        counted.append(
            TokenCounts(
                table, occurrences, text_counts, firsts, tally.texts, tally.tokens, tally.empty_texts, one.stems
            )
        )
    return list(zip(counted, kept, strict=True))


def intern(texts: Texts, scheme: Scheme, threads: int, reader: RowReader = _USUAL) -> tuple[list[str], _core.IdRows]:
    """`count` without the counts: the distinct tokens in no fixed order, and the texts as ids into them."""
    table, ids, _ = intern_to_table(texts, scheme, threads, reader)
    return all_tokens(table), ids


def intern_to_table(
    texts: Texts, scheme: Scheme, threads: int, reader: RowReader = _USUAL, records_stems: bool = False
) -> tuple[_core.TokenTable, _core.IdRows, StemTable | None]:
    """With `records_stems`, also the stems that a saved model must record."""
    started = _pass(scheme, numbering := _core.Interning(), None, True, records_stems=records_stems)
    (ids,) = _run(texts, [started], threads, reader)
    return numbering.take_table(), ids, started.stems


def tokens(texts: Texts, scheme: Scheme, threads: int) -> list[list[str]]:
    distinct, ids = intern(texts, scheme, threads)
    return _core.rows_of_objects(*ids.take(), tuple(distinct), SKIP)


def _pass(
    scheme: Scheme,
    numbering: _core.Numbering,
    collector: _core.Collector | None,
    keep: bool,
    own_ids: bool = False,
    records_stems: bool = False,
) -> _Pass:
    started = _core.Pass(scheme.compiled, numbering, collector, keep)
    stemmer = None if scheme.stem is None else Stemming(scheme.stem, scheme.stem_table, records_stems)
    if (splitter := scheme.splitter(stemmer)) is not None:
        started.split_words(splitter, MOST_SPLIT_WORDS, own_ids)
    return _Pass(scheme, started, stemmer)


def _run(texts: Texts, passes: Sequence[_Pass], threads: int, reader: RowReader) -> list[_core.IdRows]:
    if not any(one.scheme.allows_phrases for one in passes):
        texts = reject_table_rows(texts, reader.known_tokens)
    for row, part in rereadable_chunks(texts) if len(passes) > 1 else [(0, texts)]:
        for scheme, one, _ in passes:
            one.run(iter_batches(part, scheme, threads, reader, row), scheme.page, scheme.clean, threads)
    return [one.native.finish() for one in passes]
