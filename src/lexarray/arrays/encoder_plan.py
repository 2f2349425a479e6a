"""An Encoder's options, checked and frozen."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from lexarray import _core
from lexarray.analysis.analyzer import Analyzer, as_analyzer, preserving, scheme_of
from lexarray.arrays.fixed_vocabulary import with_reserved
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.locks import cached_property
from lexarray.base.tiered_merge import append_tiered
from lexarray.base.types import Texts
from lexarray.subwords import learned
from lexarray.subwords.models import BYTE_TOKENS
from lexarray.words import passes
from lexarray.words.batching import RowReader
from lexarray.words.columns import rereadable_chunks
from lexarray.words.reserved import ReservedTokens
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Vocabulary

PAD, UNKNOWN = "<pad>", "<unk>"
Frame: TypeAlias = str | tuple[str, ...] | None


@dataclass(frozen=True, eq=False)
class EncoderPlan:
    analyzer: Analyzer
    max_tokens: int | None
    min_count: int | None
    order: str
    reserved: tuple[str, ...]
    vocabulary: Vocabulary | None
    buckets: int | None
    padding: str
    unknown: str | None
    start: Frame
    end: Frame
    reserved_in_lists: bool
    subwords: str | None

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        analyzer, reserved = as_analyzer(given["analyzer"]), options.check_strings("reserved", given["reserved"])
        frame: dict[str, Any] = {name: _frame(name, given[name]) for name in ("start", "end")}
        reserved = tuple(dict.fromkeys([*reserved, *frame_tokens(frame["start"]), *frame_tokens(frame["end"])]))
        max_tokens, buckets = (
            options.check_optional_int(
                f"{name}, which counts the {len(reserved)} reserved,", given[name], len(reserved) + 1
            )
            for name in ("max_tokens", "buckets")
        )
        min_count = options.check_optional_int("min_count", given["min_count"])
        order = options.check_choice("order", given["order"], ("frequency", "first-seen"))
        for name, usual in ("padding", (PAD,)), ("unknown", (UNKNOWN, None)):
            if given[name] not in (*reserved, *usual):
                raise InputError(
                    f"{name}={options.short_repr(given[name])} must be a reserved token. Add it to reserved=."
                )
        if buckets is not None and given["vocabulary"] is not None:
            raise InputError("buckets and vocabulary each decide the ids. Pass only one of them.")
        if buckets is not None and (max_tokens is not None or min_count not in (None, 1)):
            raise InputError(
                "Hashing keeps no tokens, so max_tokens and min_count cannot apply. Leave them out, or buckets."
            )
        if (subwords := given["subwords"]) is not None:
            subwords = options.check_choice("subwords", subwords, ("bpe",))
            _check_subwords(given, reserved)
        vocabulary, roles = None, {role: given[role] for role in ("padding", "unknown")}
        if given["vocabulary"] is not None:
            vocabulary = with_reserved(given["vocabulary"], analyzer, reserved, roles)
            analyzer = preserving(analyzer, vocabulary)
            if len(vocabulary) > (max_tokens or options.MAX_ID):
                raise InputError(
                    f"The vocabulary has {len(vocabulary):,} ids, more than max_tokens. Shorten it, "
                    "or leave max_tokens out."
                )
        in_lists = options.check_bool("reserved_in_lists", given["reserved_in_lists"])
        return cls(
            analyzer,
            max_tokens,
            min_count,
            order,
            reserved,
            vocabulary,
            buckets,
            **roles,
            **frame,
            reserved_in_lists=in_lists,
            subwords=subwords,
        )

    @property
    def analyzers(self) -> list[Analyzer]:
        return [self.analyzer]

    @property
    def learns(self) -> bool:
        return self.buckets is None and self.vocabulary is None

    @property
    def needs_order(self) -> bool:
        return self.order == "first-seen"

    @cached_property
    def spellable(self) -> frozenset[str]:
        """The reserved tokens that a token list can hold."""
        return frozenset(self.reserved) - {self.padding} if self.reserved_in_lists else frozenset()

    @property
    def needs_two_texts(self) -> bool:
        """Whether a subword must occur in two texts. One that a single text has may be a secret."""
        return self.subwords is not None and self.min_count != 1

    def count(self, texts: Texts, threads: int) -> list[TokenCounts]:
        reader = RowReader(reserved=ReservedTokens(self.spellable, remember=False))
        if not self.needs_two_texts:
            return [counts for counts, _ in passes.count(texts, [scheme_of(self.analyzer)], threads, reader=reader)]
        pile: list[TokenCounts] = []
        for _, part in rereadable_chunks(texts):  # so that the ids of a stream are held for one part at a time
            pile = append_tiered(pile, self.count_keeping(part, threads, reader)[0], len, TokenCounts.__add__)
        return [TokenCounts.merge(pile)]

    def count_keeping(self, texts: Texts, threads: int, reader: RowReader) -> tuple[TokenCounts, _core.IdRows]:
        """With the texts as ids into the counts."""
        ((counts, rows),) = passes.count(texts, [scheme_of(self.analyzer)], threads, keep=True, reader=reader)
        if self.needs_two_texts:
            counts.sole_texts = _core.sole_texts(rows, counts.table)
        return counts, rows

    def counts_as(self, other: Self) -> bool:
        return self.analyzer == other.analyzer


def frame_tokens(frame: Frame) -> tuple[str, ...]:
    return (frame,) if isinstance(frame, str) else frame or ()


def _frame(name: str, value: object) -> Frame:
    if isinstance(value, list | tuple):
        return options.check_strings(name, value)
    if value is not None and not isinstance(value, str):
        raise InputTypeError(
            f'{name} must be a token, such as "<s>", or a list of them, not {options.short_repr(value)}.'
        )
    return None if value is None else str(value)


def _check_subwords(given: dict[str, Any], reserved: tuple[str, ...]) -> None:
    for name, usual in ("vocabulary", None), ("buckets", None), ("order", "frequency"):
        if given[name] is not usual and (usual is None or given[name] != usual):
            raise InputError(f"subwords and {name} each decide the ids. Pass only one of them.")
    name = f"max_tokens, which counts the {len(reserved)} reserved and a token for each byte,"
    options.check_optional_int(name, given["max_tokens"], len(reserved) + learned.FIXED_TOKENS)
    for token in {*BYTE_TOKENS, learned.PREFIX[0]}.intersection(reserved):
        raise InputError(f"Subwords need the token {token!r} for themselves. Reserve another.")
