"""Byte-level BPE in the style of GPT-2, which is learned from word counts and loses nothing of a text."""

import functools
import json
import re
from dataclasses import dataclass, field
from typing import Any, Self

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.types import Ids
from lexarray.subwords import learned
from lexarray.subwords.characters import BYTE_ALPHABET
from lexarray.subwords.pre_tokenizers import PreTokenizer
from lexarray.subwords.regex_compiler import compile_pattern
from lexarray.subwords.regex_parser import RegexParser
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.tokenizer import Tokenizer, get_tokenizer
from lexarray.words.stemming import PackedStemmer
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Vocabulary, table_of

_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
_UNDECODABLE = re.compile(f"[{''.join(char for char in BYTE_ALPHABET if not char.isascii())}\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class ByteBPE:
    """The tokens are written in the byte alphabet. The `tokenizer` encodes and decodes, as a pretrained one does."""

    vocabulary: Vocabulary
    merges: Ids  # one row for each merge, in rank order: the ids of the left, the right and the merged token
    tokenizer: Tokenizer = field(init=False)

    @classmethod
    def learn(cls, counts: TokenCounts, reserved: tuple[str, ...], size: int, min_count: int, two_texts: bool) -> Self:
        """Learns a vocabulary of at most `size` tokens from the counts that `counting_scheme` gives."""
        return cls(*learned.learn_merges(counts, reserved, size, min_count, two_texts, is_byte_level=True))

    def __post_init__(self) -> None:
        learned.check_model(self.vocabulary, self.merges, list(map(table_of(self.vocabulary).find, BYTE_ALPHABET)))
        tokens = self.vocabulary.tokens
        merges = [(tokens[left], tokens[right]) for left, right, _ in self.merges.tolist()]
        vars(self)["tokenizer"] = _tokenizer(tokens, merges)

    @property
    def splitter(self) -> _core.SubwordSplitter:
        """It also takes the counted words, since the pre-tokenizer does not split one of its own words again."""
        return self.tokenizer.splitter


def _tokenizer(tokens: list[str], merges: list[tuple[str, str]]) -> Tokenizer:
    """No text produces a reserved token, since it is neither an added token, nor a byte, nor the result of a merge."""
    model: dict[str, Any] = {"type": "BPE", "vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges}
    stages = {"normalizer": None, "pre_tokenizer": _BYTE_LEVEL, "post_processor": None, "decoder": _BYTE_LEVEL}
    return get_tokenizer(json.dumps({"version": "1.0", "added_tokens": [], **stages, "model": model}).encode(), False)


class _CountingScheme(SubwordScheme):
    """Its tokens are the pre-tokenizer's words, such as " the"."""

    def splitter(self, stemmer: PackedStemmer | None) -> _core.Splitter:
        (split,) = PreTokenizer(_BYTE_LEVEL, None, RegexParser()).splits
        return _core.MatchSplitter(compile_pattern(split.pattern))


@functools.cache
def counting_scheme() -> SubwordScheme:
    return _CountingScheme(tokenizer=_tokenizer(list(BYTE_ALPHABET), []))


def check_options(max_tokens: int | None, reserved: tuple[str, ...]) -> None:
    learned.check_options(max_tokens, reserved, frozenset(BYTE_ALPHABET))
    for token in reserved:
        if found := _UNDECODABLE.search(token):
            raise InputError(
                f"In byte-level BPE, {found[0]!r} does not stand for itself, so the reserved token {short_repr(token)} "
                "would be decoded as other text. Reserve a name without that character."
            )
