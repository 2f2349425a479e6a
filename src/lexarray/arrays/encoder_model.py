"""The model of a fitted Encoder: its params, and the id of each token."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of, with_counted_stems, with_more_stems
from lexarray.arrays.counting import reject_empty
from lexarray.arrays.decoding import Decoder
from lexarray.arrays.estimator import Params, replace_params
from lexarray.arrays.pairs import PairBuilder, row_format_of
from lexarray.arrays.row_format import RowFormat
from lexarray.arrays.sequences import Sequences, unchecked_sequences
from lexarray.arrays.token_lists import WordRecorder
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.machine import thread_count
from lexarray.base.options import short_repr
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.state import State
from lexarray.base.tiered_merge import append_tiered
from lexarray.base.types import Ids, Longs, Texts
from lexarray.subwords.byte_bpe import ByteBPE
from lexarray.subwords.conventions import Conventions
from lexarray.subwords.learned import DEFAULT_VOCAB_SIZE, LearnedBPE
from lexarray.subwords.post_processors import Template
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.special_tokens import looks_like_padding
from lexarray.subwords.tokenizer import Tokenizer
from lexarray.words import passes
from lexarray.words.batching import ReadRow, RowReader
from lexarray.words.columns import TokenList, as_rereadable, read_row, rereadable_chunks
from lexarray.words.packing import SKIP, unpack_table
from lexarray.words.reserved import ReservedTokens
from lexarray.words.scheme import Scheme
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary, append_tokens, id_mapper, table_of


@dataclass(frozen=True, eq=False)
class EncoderModel:
    params: Params
    lexicon: Lexicon
    bpe: LearnedBPE | ByteBPE | None = None  # its vocabulary is the lexicon

    @staticmethod
    def count(
        params: Params, texts: Texts, threads: int, keep: bool, reader: RowReader | None = None
    ) -> list[tuple[TokenCounts, _core.IdRows]]:
        reader = reader or RowReader(reserved=ReservedTokens(params.allowed_in_lists, remember=False))
        analyzer = params.analyzers[0] if params.subwords == "byte-bpe" else params.analyzer
        count = functools.partial(passes.count, schemes=[scheme_of(analyzer)], threads=threads, reader=reader)
        if not _needs_two_texts(params):
            return count(texts, keep=keep)
        tiers: list[TokenCounts] = []
        # Counting a stream in chunks bounds the ids in memory. The final empty chunk handles a stream without texts.
        for chunk in [texts] if keep else itertools.chain((chunk for _, chunk in rereadable_chunks(texts)), [()]):
            ((counts, rows),) = count(chunk, keep=True)
            counts.single_texts = _core.find_single_texts(rows, counts.table)
            if counts.n_texts or not tiers:
                tiers = append_tiered(tiers, counts, len, TokenCounts.__add__)
        return [(TokenCounts.merge(tiers), rows)]

    @classmethod
    def from_counts(cls, params: Params, counts: Sequence[TokenCounts], threads: int) -> Self:
        if counts and params.analyzer.stem:
            params = replace_params(params, analyzer=with_counted_stems(params.analyzer, counts[0]))
        if not params.needs_texts:
            return cls(params, params.vocabulary or Buckets(params.buckets, params.reserved))
        reject_empty(counts[0])
        if params.subwords is not None:
            size, min_count = params.max_tokens or DEFAULT_VOCAB_SIZE, params.min_count or 1
            bpe = _bpe_type(params).learn(counts[0], params.reserved, size, min_count, _needs_two_texts(params))
            return cls(params, bpe.vocabulary, bpe)
        vocabulary, _ = _with_new_tokens(Vocabulary(reserved=params.reserved), params, counts[0], threads)
        if len(vocabulary) == len(params.reserved):
            raise InputError(
                f"No token is left: the most frequent occurs {counts[0].occurrences.max():,} times, and min_count is "
                f"{params.min_count:,}. Lower min_count, or fit on more texts."
            )
        return cls(params, vocabulary)

    @classmethod
    def fit_transform(cls, params: Params, texts: Texts, threads: int) -> tuple[Self, list[TokenCounts], Sequences]:
        reserved, recorder = ReservedTokens(params.allowed_in_lists), _word_recorder(params)
        if _rejects_unknown(params) and params.subwords is None:
            texts = as_rereadable(texts)
        ((counts, rows),) = cls.count(params, texts, threads, True, RowReader(recorder.read, reserved))
        model = cls.from_counts(params, [counts], threads)
        assert isinstance(model.lexicon, Vocabulary)
        if model.bpe is None:
            new_ids = table_of(model.lexicon).find_all(counts.table, threads)
            if params.unknown is None and not params.allowed_in_lists:
                rows, _ = _core.select_cells(rows.take(), np.empty(0, np.float32), None, new_ids, threads)
            else:
                rows.renumber(np.where(new_ids < 0, np.int32(model.unknown_id), new_ids), threads)
            values, offsets = reserved.reinsert(rows, model.lexicon.reserved)
        else:  # each word expands to its pieces, and the reserved tokens count as extra words of one piece each
            pieces, sizes = model.bpe.splitter.map_ids(counts.table.packed(), threads)
            reserved_ids = np.arange(len(params.reserved), dtype=np.int32)
            pieces, sizes = np.append(pieces, reserved_ids), np.append(sizes, np.ones_like(reserved_ids))
            words = reserved.reinsert(rows, {token: i for i, token in enumerate(params.reserved, len(counts))})
            values, offsets = _core.expand(words, (pieces, lengths_to_offsets(sizes)), threads).take()
        if any(model.start_and_end):
            values, offsets = _core.PostProcessor(*model.start_and_end).apply((values, offsets), threads).take()
        ids = model.without_unknown(model.sequences(values, offsets), texts)
        return model, [counts], recorder.annotate(ids, model.transform)

    def extended(self, pruning: Params, texts: Texts, threads: int) -> tuple[Self, TokenCounts, int]:
        """The model with the new tokens that `pruning` allows, the texts' counts, and how many tokens did not fit."""
        if self.bpe is not None or not isinstance(self.lexicon, Vocabulary):
            method = "Hashing" if self.bpe is None else "BPE"
            raise InputError(f"{method} can already encode every token, so there is nothing to extend. Call transform.")
        params = replace_params(
            self.params, max_tokens=pruning.max_tokens, min_count=pruning.min_count, order=pruning.order
        )
        ((counts, _),) = self.count(params, texts, threads, keep=False)
        vocabulary, left_out = _with_new_tokens(self.lexicon, params, counts, threads)
        params.analyzer = with_more_stems(params.analyzer, counts.stems)
        params.vocabulary = params.vocabulary and vocabulary
        return type(self)(params, vocabulary), counts, left_out

    def has_pruned(self, counts: Sequence[TokenCounts]) -> bool:
        return self.bpe is not None or len(counts[0]) > len(self.lexicon) - len(self.lexicon.reserved)

    def contains_all(self, counts: TokenCounts) -> bool:
        lexicon = self.lexicon
        return not isinstance(lexicon, Vocabulary) or table_of(lexicon).find_all(counts.table, 1).min(initial=0) >= 0

    @cached_property
    def width(self) -> int:
        return len(self.lexicon)

    @cached_property
    def pad_id(self) -> int | None:
        return self.lexicon.reserved.get(self.params.padding)

    @property
    def unknown_id(self) -> int:
        return self.lexicon.reserved.get(self.params.unknown, -1)

    @cached_property
    def start_and_end(self) -> tuple[list[int], list[int]]:
        """The ids of the start tokens and of the end tokens."""
        ids = self.lexicon.reserved
        return [ids[token] for token in self.params.start_tokens], [ids[token] for token in self.params.end_tokens]

    @cached_property
    def tokenizer(self) -> Tokenizer | None:
        """The pretrained or learned byte-level tokenizer, if this model has exactly its ids."""
        if isinstance(self.bpe, ByteBPE):
            return self.bpe.tokenizer
        scheme = scheme_of(self.params.analyzer)
        if not (isinstance(scheme, SubwordScheme) and isinstance(self.lexicon, Vocabulary) and scheme.ngrams == (1, 1)):
            return None
        has_same_tokens = table_of(self.lexicon).packed() == scheme.tokenizer.table.packed()
        return scheme.tokenizer if has_same_tokens and self.params.unknown == scheme.tokenizer.unknown else None

    @cached_property
    def scheme(self) -> Scheme:
        """The analyzer's scheme, with the subword model that produces the ids if there is one."""
        if isinstance(self.bpe, ByteBPE):
            return SubwordScheme(tokenizer=self.bpe.tokenizer, subwords=self.bpe.tokenizer)
        scheme, subwords = scheme_of(self.params.analyzer), self.bpe or self.tokenizer
        return scheme if subwords is None else replace(scheme, subwords=subwords)

    @property
    def has_subwords(self) -> bool:
        return self.bpe is not None or isinstance(self.scheme, SubwordScheme)

    @cached_property
    def _templates(self) -> tuple[Template, Template | None]:
        """Those for one text and for a pair. With other start or end tokens, a tokenizer's own no longer apply."""
        start, end = self.start_and_end
        if (tokenizer := self.tokenizer) is None:
            return Template.single(start, end), Template.pair(start, end)
        single, pair = tokenizer.post_processor[:2]
        if (start, end) == (single.start, single.end):
            return single, pair
        own = Template.pair(start, end)
        type_ids = bytes(pair.text_types if pair else (0, 1)).ljust(256, b"\0")
        return Template.single(start, end), own._replace(types=own.types.translate(type_ids))

    def _format_for(self, template: Template, is_pair: bool) -> RowFormat:
        if self.tokenizer is None:
            return row_format_of(template, Conventions(), takes_type_ids=is_pair)
        assert isinstance(self.scheme, SubwordScheme)
        conventions, post_processor = self.scheme.conventions, self.tokenizer.post_processor
        if (takes_type_ids := conventions.takes_type_ids) is None:
            pair = post_processor.pair
            takes_type_ids = pair is not None and bool(pair.middle) and any(pair.types)
        return row_format_of(template, conventions, takes_type_ids)

    @cached_property
    def _row_format(self) -> RowFormat:
        return self._format_for(self._templates[0], is_pair=False)

    @cached_property
    def pair_builder(self) -> PairBuilder:
        single, pair = self._templates
        if pair is None:
            raise InputError(
                "This tokenizer's file has no template for pairs that puts special tokens around the first and then "
                "the second text. Join the texts yourself, or read it with framed=False."
            )
        return PairBuilder(single, pair, self.width, self.pad_id, self._format_for(pair, is_pair=True))

    @cached_property
    def pipeline(self) -> passes.Pipeline:
        return passes.Pipeline(self.scheme, self.lexicon, self.unknown_id, _core.PostProcessor(*self.start_and_end))

    @cached_property
    def encode_short(self) -> Callable[[object], list[int] | None]:
        """The fast path for one text. It returns None for any input that needs `transform`."""
        return (lambda text: None) if self._may_lack_ids else self.pipeline.short_texts.encode_one

    @cached_property
    def _may_lack_ids(self) -> bool:
        return self.unknown_id < 0 and isinstance(self.lexicon, Vocabulary) and self.scheme.subwords is None

    def transform(self, texts: Texts, threads: int | None = None) -> Sequences:
        if (arrays := self.pipeline.short_texts.encode_to_arrays(texts)) is not None:
            ids = self.sequences(arrays[0], arrays[1])
            return self.without_unknown(ids, texts) if self._may_lack_ids else ids
        if self._may_lack_ids and _rejects_unknown(self.params):
            texts = as_rereadable(texts)
        recorder = _word_recorder(self.params)
        ids = self.without_unknown(self.encode(texts, thread_count(threads), recorder.read), texts)
        return recorder.annotate(ids, self.transform)

    def transform_pairs(self, texts: Texts, pairs: Texts, threads: int | None) -> Sequences:
        builder = self.pair_builder
        if not self._may_lack_ids and (arrays := self.pipeline.short_texts.encode_pairs(texts, pairs, builder.joiner)):
            return builder.sequences(*arrays)
        return builder.join(self.transform(texts, threads), self.transform(pairs, threads))

    def encode(self, texts: Texts, threads: int, read: ReadRow = read_row) -> Sequences:
        """Like `transform`, but a token without an id is -1."""
        reserved = ReservedTokens(self.params.allowed_in_lists)
        (rows,) = passes.encode(texts, [self.pipeline], threads, RowReader(read, reserved))
        return self.sequences(*reserved.reinsert(rows, self.lexicon.reserved))

    def sequences(self, values: Ids, offsets: Longs) -> Sequences:
        start, end = self.start_and_end
        return unchecked_sequences(values, offsets, self.width, self.pad_id, len(start), len(end), self._row_format)

    def without_unknown(self, sequences: Sequences, texts: Texts) -> Sequences:
        """An id of -1 is an unknown token: either drops it, or raises an error, rereading `texts` to name it."""
        values, offsets = sequences.values, sequences.offsets
        if not self._may_lack_ids or values.min(initial=0) >= 0:
            return sequences
        if not _rejects_unknown(self.params):
            return sequences.keep(values >= 0)
        row = int(np.searchsorted(offsets, values.argmin(), side="right")) - 1
        text = read_row(next(itertools.islice(texts, row, None)), row)
        if not isinstance(text, str):
            text = TokenList(token for token in text if token not in self.params.allowed_in_lists)
        token = next(word for word in self.params.analyzer.tokens([text])[0] if id_mapper(self.lexicon).id_of(word) < 0)
        raise InputError(
            f"The token {short_repr(token)} in row {row} is not in the vocabulary, and no id is reserved for unknown "
            'tokens. Add "<unk>" to reserved=, or add the token with .extend(texts).'
        )

    def pieces(self, texts: Texts, threads: int) -> list[list[str]]:
        """The tokens behind each text's ids, without the reserved ones."""
        ids = self.transform(texts, threads)
        return _core.rows_of_objects(ids.values, ids.offsets, self._tokens_without_reserved, SKIP)

    @cached_property
    def decoder(self) -> Decoder:
        is_other_token = isinstance(self.scheme, SubwordScheme) and not looks_like_padding(self.params.padding.strip())
        padding_is_real_token = is_other_token or any(self.pad_id in ids for ids in self.start_and_end)
        return Decoder(self.scheme, self.lexicon, self.pad_id, padding_is_real_token, *self.start_and_end)

    @cached_property
    def _tokens_without_reserved(self) -> tuple[Any, ...]:
        return tuple(SKIP if token in self.lexicon.reserved else token for token in self.lexicon.tokens)

    def state(self) -> State:
        arrays = {} if self.bpe is None else {"merges": self.bpe.merges}
        state = State({"fixed": self.params.vocabulary is not None}, arrays)
        state.put("analyzer", self.params.analyzer)
        if isinstance(self.lexicon, Vocabulary):
            state.put("vocabulary", self.lexicon)
        return state

    @classmethod
    def restore(cls, state: State, params_with: Callable[..., Params]) -> Self:
        params = params_with(analyzer=state.restore("analyzer", Analyzer))
        if params.buckets is not None:
            return cls.from_counts(params, [], 1)
        vocabulary = state.restore("vocabulary", Vocabulary)
        if vocabulary.reserved.keys() != set(params.reserved):
            raise InputError("its options and its vocabulary reserve different tokens")
        if params.subwords is not None:
            return cls(params, vocabulary, _bpe_type(params)(vocabulary, state.array("merges", np.int32, None, 3)))
        params = replace_params(params, vocabulary=vocabulary, needs_texts=False) if state.get("fixed") else params
        return cls(params, vocabulary)


def _rejects_unknown(params: Params) -> bool:
    """Whether a token that is not in the vocabulary is an error."""
    return params.unknown is not None and params.unknown not in params.reserved


def _word_recorder(params: Params) -> WordRecorder:
    scheme = scheme_of(params.analyzer)
    may_drop = scheme.stop_words or scheme.min_length > 1 or scheme.remove or params.unknown is None
    may_split = params.subwords is not None or isinstance(scheme, SubwordScheme)
    return WordRecorder(has_words=scheme.ngrams == (1, 1), has_one_id_each=not (may_drop or may_split))


def _bpe_type(params: Params) -> type[LearnedBPE | ByteBPE]:
    return ByteBPE if params.subwords == "byte-bpe" else LearnedBPE


def _needs_two_texts(params: Params) -> bool:
    """Whether a subword must occur in two texts. One that occurs in a single text might reveal a secret."""
    return params.subwords is not None and params.min_count != 1


def _with_new_tokens(known: Vocabulary, params: Params, counts: TokenCounts, threads: int) -> tuple[Vocabulary, int]:
    """The vocabulary with the new tokens of `counts` appended, and how many of them did not fit."""
    with_reserved = unpack_table(table_of(known).packed())  # a copy in which lookups also find the reserved tokens
    is_new = with_reserved.find_all(counts.table, threads) < 0
    eligible = np.flatnonzero(is_new & (counts.occurrences >= (params.min_count or 1))).astype(np.int32)
    room = None if params.max_tokens is None else max(params.max_tokens - len(known), 0)
    ids = counts.most_frequent(eligible, room, threads)
    ids = counts.sort_by_first_seen(ids) if params.order == "first-seen" else ids
    return append_tokens(known, counts.table, ids, threads), len(eligible) - len(ids)
