"""Encodes texts with a pretrained tokenizer, and finds each token's span and word."""

import copy
import dataclasses
import weakref
from typing import NamedTuple

from lexarray import _core
from lexarray.base.locks import cached_property
from lexarray.base.types import Ids, Longs, Texts
from lexarray.subwords import chunking
from lexarray.subwords.characters import CharSet, char_class
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.tokenizer import Tokenizer
from lexarray.words import passes
from lexarray.words.scheme import SplitMode
from lexarray.words.stemming import PackedStemmer
from lexarray.words.vocabulary import Vocabulary


class LocatedIds(NamedTuple):
    values: Ids
    offsets: Longs
    spans: Ids
    word_ids: Ids
    word_counts: Ids  # for each row

    @staticmethod
    def take(rows: _core.SpanRows) -> "LocatedIds":
        values, offsets, spans, word_ids, word_counts = rows.take()
        return LocatedIds(values, offsets, spans.reshape(-1, 2), word_ids, word_counts)


class Locator:
    """Its pipeline caches each chunk's ids together with their positions in the chunk."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        words, post_processor = tokenizer.chunks_and_words, tokenizer.post_processor
        trimmed = (char_class("space") | CharSet.of("Ġ")).bounds if post_processor.trims_offsets else ()
        rules = words is chunking.Words.ONE, trimmed, post_processor.has_prefix_space
        native = _core.Locator(tokenizer.native, tokenizer.table, True, *rules)
        chunk_ends = chunking.NO_CHUNKS if words is chunking.Words.UNKNOWN else tokenizer.chunk_ends
        # A copy, since the value of a weak dictionary must not keep its key alive.
        scheme = _LocatingScheme(tokenizer=copy.copy(tokenizer), native=native, chunk_ends=chunk_ends)
        self._pipeline = passes.Pipeline(scheme, Vocabulary())

    def encode(self, texts: Texts, start: list[int], end: list[int], threads: int) -> LocatedIds:
        """In a token list, positions count a space before each word."""
        passes.encode(texts, [self._pipeline], threads, collectors=[rows := _core.SpanRows(start, end)])
        return LocatedIds.take(rows)


def locator_of(tokenizer: Tokenizer) -> Locator:
    """Each tokenizer has one, for as long as it is in use."""
    return _locators.get(tokenizer) or _locators.setdefault(tokenizer, Locator(tokenizer))


_locators: "weakref.WeakKeyDictionary[Tokenizer, Locator]" = weakref.WeakKeyDictionary()


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class _LocatingScheme(SubwordScheme):
    native: _core.Locator
    chunk_ends: chunking.ChunkEnds

    @cached_property
    def compiled(self) -> _core.Scheme:
        return _core.Scheme(_core.CharTable(), SplitMode.CHUNKS, 1, 1, 1, _core.TokenTable(), self.chunk_ends)

    def splitter(self, stemmer: PackedStemmer | None) -> None:
        return None

    @property
    def subword_splitter(self) -> _core.Splitter:
        return self.native
