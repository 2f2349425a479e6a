"""A fitted Encoder: its plan, and the id of each token."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, scheme_of, with_counted_stems, with_more_stems
from lexarray.arrays.counting import options_of, refuse_empty
from lexarray.arrays.encoder_plan import EncoderPlan, frame_tokens
from lexarray.arrays.fixed_vocabulary import looks_like_padding
from lexarray.arrays.sequences import Sequences, unchecked_sequences
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.options import short_repr
from lexarray.base.state import State
from lexarray.base.types import Array, Ids, Longs, Texts
from lexarray.subwords.learned import USUAL_TOKENS, LearnedPieces
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.tokenizer import Tokenizer
from lexarray.words import passes
from lexarray.words.batching import RowReader
from lexarray.words.packing import SKIP, unpack_table
from lexarray.words.reserved import ReservedTokens
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Buckets, Lexicon, Vocabulary, append_tokens, table_of

_FEW = 1000  # characters, up to which encoding each word anew is quicker than a pass


@dataclass(frozen=True, eq=False)
class EncoderModel:
    plan: EncoderPlan
    lexicon: Lexicon
    pieces: LearnedPieces | None = None  # whose vocabulary is the lexicon

    @classmethod
    def learned(cls, plan: EncoderPlan, counts: Sequence[TokenCounts], threads: int) -> Self:
        if counts and plan.analyzer.stem:
            plan = replace(plan, analyzer=with_counted_stems(plan.analyzer, counts[0]))
        if plan.buckets is not None:
            return cls(plan, Buckets(plan.buckets, plan.reserved))
        if plan.vocabulary is not None:
            return cls(plan, plan.vocabulary)
        if plan.subwords is not None:
            refuse_empty(counts[0])
            if plan.needs_two_texts and len(sole := np.unique(counts[0].known_sole_texts())) == 1 and sole[0]:
                warnings.warn(
                    "No pieces were learned, since a piece must occur in two different texts and there is only one. "
                    "Pass its sentences or lines as separate texts, or pass min_count=1.",
                    stacklevel=4,
                )
            size = plan.max_tokens or USUAL_TOKENS
            pieces = LearnedPieces.of(counts[0], plan.reserved, size, plan.min_count or 1, plan.needs_two_texts)
            return cls(plan, pieces.vocabulary, pieces)
        vocabulary, _ = _grown(Vocabulary(reserved=plan.reserved), plan, counts[0], threads)
        if len(vocabulary) == len(plan.reserved):
            refuse_empty(counts[0])
            raise InputError(
                f"No token is left: the commonest occurs {counts[0].occurrences.max():,} times, and min_count is "
                f"{plan.min_count:,}. Lower min_count, or fit on more texts."
            )
        return cls(plan, vocabulary)

    @classmethod
    def learned_from(cls, plan: EncoderPlan, texts: Texts, threads: int) -> tuple[Self, TokenCounts, Sequences]:
        """The model, the counts and the texts' ids, from one reading."""
        reserved = ReservedTokens(plan.spellable)
        counts, rows = plan.count_keeping(texts, threads, RowReader(reserved=reserved))
        model = cls.learned(plan, [counts], threads)
        if model.pieces is not None:
            return model, counts, model._in_pieces(counts.table, rows, reserved, threads)
        model._renumber(counts, rows, threads)
        return model, counts, model._sequences(rows, reserved, threads)

    def extended(self, pruning: EncoderPlan, texts: Texts, threads: int) -> tuple[Self, TokenCounts, int]:
        """The model with the new tokens that `pruning` allows, the texts' counts, and how many found no room."""
        if self.pieces is not None:
            raise InputError("Subwords spell every word already, so there is nothing to extend. Call transform.")
        if not isinstance(self.lexicon, Vocabulary):
            raise InputError("Hashing gives every token an id already, so there is nothing to extend. Call transform.")
        plan = replace(self.plan, max_tokens=pruning.max_tokens, min_count=pruning.min_count, order=pruning.order)
        (counts,) = plan.count(texts, threads)
        plan = replace(plan, analyzer=with_more_stems(plan.analyzer, counts.stems))
        vocabulary, left_out = _grown(self.lexicon, plan, counts, threads)
        return type(self)(plan if plan.learns else replace(plan, vocabulary=vocabulary), vocabulary), counts, left_out

    def omits(self, counts: Sequence[TokenCounts]) -> bool:
        return self.pieces is not None or len(counts[0]) > len(self.lexicon) - len(self.lexicon.reserved)

    def knows_all(self, counts: TokenCounts) -> bool:
        return not isinstance(self.lexicon, Vocabulary) or bool(
            (table_of(self.lexicon).find_all(counts.table, 1) >= 0).all()
        )

    @cached_property
    def width(self) -> int:
        return len(self.lexicon)

    @cached_property
    def pad_id(self) -> int | None:
        return self.lexicon.reserved.get(self.plan.padding)

    @cached_property
    def _unknown_id(self) -> int:
        return -1 if self.plan.unknown is None else self.lexicon.reserved.get(self.plan.unknown, -1)

    @cached_property
    def frame(self) -> tuple[list[int], list[int]]:
        """The ids that open and close each row."""
        start, end = (
            [self.lexicon.reserved[token] for token in frame_tokens(one)] for one in (self.plan.start, self.plan.end)
        )
        return start, end

    @cached_property
    def tokenizer(self) -> Tokenizer | None:
        """The tokenizer that was read, if this gives its very ids."""
        scheme = scheme_of(self.plan.analyzer)
        if not (isinstance(scheme, SubwordScheme) and isinstance(self.lexicon, Vocabulary)):
            return None
        own = scheme.tokenizer
        is_same = (scheme.ngrams, self.plan.unknown, table_of(self.lexicon).packed()) == (
            (1, 1),
            own.unknown,
            own.table.packed(),
        )
        return own if is_same else None

    @property
    def has_subwords(self) -> bool:
        return self.pieces is not None or isinstance(scheme_of(self.plan.analyzer), SubwordScheme)

    @cached_property
    def _refuses_unknown(self) -> bool:
        return self._unknown_id < 0 and self.plan.unknown is not None and isinstance(self.lexicon, Vocabulary)

    @cached_property
    def short_texts(self) -> _core.ShortTexts | None:
        return None if self.tokenizer is None else _core.ShortTexts(self.tokenizer.native, _FEW, *self.frame)

    def as_framed(self, values: Ids, offsets: Longs) -> Sequences:
        sequences = unchecked_sequences(values, offsets, self.width, self.pad_id)
        start, end = self.frame
        sequences.opened, sequences.closed = len(start), len(end)
        return sequences

    def transform(self, texts: Texts, threads: int) -> Sequences:
        scheme, reserved = scheme_of(self.plan.analyzer), ReservedTokens(self.plan.spellable)
        reader = RowReader(reserved=reserved)
        if self.pieces is not None:
            words, rows, _ = passes.intern_to_table(texts, scheme, threads, reader)
            return self._in_pieces(words, rows, reserved, threads)
        route = passes.Route(scheme, self.lexicon, self._unknown_id)
        if self.tokenizer is not None:
            rows = passes.number_own(texts, route, self.frame, threads, reader)
            return self.as_framed(*reserved.put_back(rows, self.lexicon.reserved))
        if self._refuses_unknown:  # the error names the token, so this needs the spelling of those without an id
            ((counts, rows),) = passes.count(
                texts, [scheme], threads, keep=True, reader=reader._replace(known_tokens=self.lexicon)
            )
            self._renumber(counts, rows, threads)
        else:
            (rows,) = passes.number(texts, [route], threads, reader)
        return self._sequences(rows, reserved, threads)

    def _renumber(self, counts: TokenCounts, rows: _core.IdRows, threads: int) -> None:
        """Turns ids into `counts` into the vocabulary's."""
        assert isinstance(self.lexicon, Vocabulary)
        ids = table_of(self.lexicon).find_all(counts.table, threads)
        lacking = np.flatnonzero(ids < 0).astype(np.int32)
        if len(lacking) and self._refuses_unknown:
            first = counts.sort_by_first_seen(lacking)[:1]
            row = np.searchsorted(rows.take()[1], counts.first_positions[first[0]], side="right") - 1
            raise InputError(
                f"The token {short_repr(counts.table.tokens(first)[0])} in row {row} is not in the vocabulary, "
                'and no id is reserved for unknown tokens. Add "<unk>" to reserved=, or add the token with '
                ".extend(texts)."
            )
        ids[lacking] = self._unknown_id
        rows.renumber(ids, threads)

    def _sequences(self, rows: _core.IdRows, reserved: ReservedTokens, threads: int) -> Sequences:
        sequences = unchecked_sequences(*reserved.put_back(rows, self.lexicon.reserved), len(self.lexicon), self.pad_id)
        if self.plan.unknown is None:
            sequences = sequences.keep(sequences.values >= 0)
        return sequences._framed(*self.frame, threads)

    def _in_pieces(
        self, words: _core.TokenTable, rows: _core.IdRows, reserved: ReservedTokens, threads: int
    ) -> Sequences:
        """`rows` has ids into `words`. The reserved tokens count as further words, of one piece each."""
        assert self.pieces is not None
        own, (ids, counts) = self.lexicon.reserved, self.pieces.ids_of(words, threads)
        values, offsets = reserved.put_back(rows, {token: at for at, token in enumerate(own, len(words))})
        ids, counts = (
            np.append(ids, np.fromiter(own.values(), np.int32)),
            np.append(counts, np.ones(len(own), np.int32)),
        )
        values, offsets = _core.expand(values, offsets, ids, counts, threads).take()
        return unchecked_sequences(values, offsets, len(self.lexicon), self.pad_id)._framed(*self.frame, threads)

    def spelled(self, texts: Texts, threads: int) -> list[list[str]]:
        """The tokens behind each text's ids, without the reserved ones."""
        ids = self.transform(texts, threads)
        return _core.rows_of_objects(ids.values, ids.offsets, self._unreserved_spellings, SKIP)

    @cached_property
    def _pads_with_a_token(self) -> bool:
        """Whether the padding id has a second meaning, such as the end of a text."""
        padding, (start, end) = self.plan.padding, self.frame
        is_borrowed = isinstance(scheme_of(self.plan.analyzer), SubwordScheme) and not looks_like_padding(
            padding.strip()
        )
        return is_borrowed or self.pad_id in (*start, *end)

    def without_padding(self, rows: Sequences) -> Sequences:
        """For rows that may come from a padded array. An id that only pads is left to `decode`."""
        if not (self._pads_with_a_token and len(rows.values)) or np.ptp(rows.lengths):
            return rows
        is_pad = rows.values.reshape(len(rows), -1) == self.pad_id
        start, end = self.frame
        trailing = _padding_at_start(is_pad[:, ::-1], end[::-1], len(start), self.pad_id)[:, ::-1]
        leading = _padding_at_start(is_pad, start, len(end), self.pad_id)
        # An array is padded on one side only, where the longer runs are.
        return rows.keep(~(trailing if trailing.sum() >= leading.sum() else leading).ravel())

    def decode(self, ids: Sequences, reserved: bool) -> list[str]:
        spellings = self._spellings if reserved else self._unreserved_spellings
        checked = Sequences(ids.values, ids.offsets, len(spellings))
        rows = _core.rows_of_objects(checked.values, checked.offsets, spellings, SKIP)
        return list(
            map(scheme_of(self.plan.analyzer).text_of, map(self.pieces.words_of, rows) if self.pieces else rows)
        )

    @cached_property
    def _spellings(self) -> tuple[Any, ...]:
        pad_id = None if self._pads_with_a_token else self.pad_id
        return tuple(SKIP if at == pad_id else token for at, token in enumerate(self.lexicon.tokens))

    @cached_property
    def _unreserved_spellings(self) -> tuple[Any, ...]:
        return tuple(SKIP if token in self.lexicon.reserved else token for token in self.lexicon.tokens)

    def state(self) -> State:
        settings = options_of(self.plan)
        state = State({"options": settings, "fixed": settings.pop("vocabulary") is not None})
        state.put("analyzer", settings.pop("analyzer"))
        if isinstance(self.lexicon, Vocabulary):
            state.put("vocabulary", self.lexicon)
        if self.pieces is not None:
            state.arrays["merges"] = self.pieces.merges
        return state

    @classmethod
    def restore(cls, state: State) -> Self:
        analyzer, settings = (
            state.restore("analyzer", Analyzer),
            state.part("options").pick(list(EncoderPlan.__dataclass_fields__.keys() - {"analyzer", "vocabulary"})),
        )
        plan = EncoderPlan.checked(settings | {"analyzer": analyzer, "vocabulary": None})
        if plan.buckets is not None:
            return cls.learned(plan, [], 1)
        vocabulary = state.restore("vocabulary", Vocabulary)
        if vocabulary.reserved.keys() != set(plan.reserved):
            raise InputError("its options and its vocabulary reserve different tokens")
        if plan.subwords is not None:
            return cls(plan, vocabulary, LearnedPieces(vocabulary, state.array("merges", np.int32, None, 3)))
        return cls(replace(plan, vocabulary=vocabulary) if state.get("fixed") else plan, vocabulary)


def _padding_at_start(is_pad: Array, start: list[int], end_size: int, pad_id: int | None) -> Array:
    """A mask of the padding ids that each row starts with, less those that are its start or end tokens."""
    own = len(list(itertools.takewhile(lambda at: at == pad_id, start)))
    sizes = np.logical_and.accumulate(is_pad, axis=1).sum(axis=1, keepdims=True) - own
    width = is_pad.shape[1]
    return np.asarray(np.arange(width) < np.minimum(sizes, width - len(start) - end_size))


def _grown(vocabulary: Vocabulary, plan: EncoderPlan, counts: TokenCounts, threads: int) -> tuple[Vocabulary, int]:
    """The vocabulary with the new tokens of `counts` appended, and how many found no room."""
    is_frequent = counts.occurrences >= (plan.min_count or 1)
    eligible = np.flatnonzero(
        is_frequent & (unpack_table(table_of(vocabulary).packed()).find_all(counts.table, threads) < 0)
    )
    room = None if plan.max_tokens is None else max(plan.max_tokens - len(vocabulary), 0)
    ids = counts.most_frequent(eligible.astype(np.int32), room, threads)
    ids = counts.sort_by_first_seen(ids) if plan.order == "first-seen" else ids
    return append_tokens(vocabulary, counts.table, ids, threads), len(eligible) - len(ids)
