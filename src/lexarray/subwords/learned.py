"""Byte-pair encoding (BPE) that is learned from word counts."""

import itertools
import re
import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.options import check_optional_int
from lexarray.base.types import Ids
from lexarray.subwords.characters import BYTE_ALPHABET
from lexarray.subwords.decoders import BYTE_OF_TOKEN, decode_byte_tokens
from lexarray.words.packing import unpack_table
from lexarray.words.scheme import TokenBytes
from lexarray.words.token_counts import SEVERAL_TEXTS, TokenCounts
from lexarray.words.vocabulary import Vocabulary, table_of, unpack_vocabulary

PREFIX = "##"  # marks a piece that continues a word
DEFAULT_VOCAB_SIZE = 30_000
_MAX_PIECE_BYTES = 96
_REQUIRED = frozenset([*BYTE_OF_TOKEN, PREFIX[0]])  # "#" has a token, so its byte token always belongs to a prefix
_PREFIX_AND_CHAR = re.compile(f"({PREFIX})?(.)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class LearnedBPE:
    """A character without a token is encoded as byte tokens. If it continues a word, those of "##" precede them."""

    vocabulary: Vocabulary
    merges: Ids  # one row for each merge, in rank order: the ids of the left, the right and the merged token

    @classmethod
    def learn(cls, counts: TokenCounts, reserved: tuple[str, ...], size: int, min_count: int, two_texts: bool) -> Self:
        """Learns a vocabulary of at most `size` tokens. With `two_texts`, a piece must occur in two different texts."""
        return cls(*learn_merges(counts, reserved, size, min_count, two_texts, is_byte_level=False))

    def __post_init__(self) -> None:
        check_model(self.vocabulary, self.merges, self._byte_ids.tolist())

    @cached_property
    def _byte_ids(self) -> Ids:
        return np.array(list(map(table_of(self.vocabulary).find, BYTE_OF_TOKEN)), np.int32)

    @cached_property
    def splitter(self) -> _core.SubwordSplitter:
        return _core.SubwordSplitter(self._tokenizer, table_of(self.vocabulary), False)

    @cached_property
    def locator(self) -> _core.Locator:
        return _core.Locator(self._tokenizer, table_of(self.vocabulary), False, False, (), False)

    @cached_property
    def _tokenizer(self) -> _core.Tokenizer:
        """A tokenizer with only a model: the analyzer has already normalized the text and split it into words."""
        tokens = table_of(self.vocabulary).packed().split(b"\xff")
        for token_id in (*self.vocabulary.reserved.values(), *self._byte_ids.tolist()):
            tokens[token_id] = b""  # so that no word matches this token
        model = _core.Bpe(b"\xff".join(tokens), -1, self._byte_ids, self.merges.ravel(), PREFIX, "", False, False)
        no_added, no_normalizer = _core.AddedTokens(b"", [], [], (), ()), _core.Normalizer([], ())
        return _core.Tokenizer(no_added, no_normalizer, no_added, no_normalizer, [], "", [], model)

    def decode(self, tokens: list[str], separator: str) -> str:
        return separator.join(self.words(tokens))

    def token_bytes(self, tokens: list[str], separator: str) -> TokenBytes:
        first = [self._without_prefix(token) for token in tokens]
        rest = (own if own != token else separator + token for own, token in zip(first, tokens, strict=True))
        return TokenBytes.of(first, rest, self._byte_ids.tolist())

    def _without_prefix(self, token: str) -> str:
        return token if token in self.vocabulary.reserved else token.removeprefix(PREFIX)

    def words(self, tokens: list[str]) -> list[str]:
        """Joins pieces into the analyzer's tokens."""
        pieces: list[tuple[str, str]] = []  # the prefix, or "" at the start of a word, and the rest of the piece
        for are_bytes, run in itertools.groupby(tokens, BYTE_OF_TOKEN.__contains__):
            group = list(run)
            if are_bytes:
                pieces += _PREFIX_AND_CHAR.findall(decode_byte_tokens(group))
                continue
            for token in group:
                rest = self._without_prefix(token)
                pieces.append((PREFIX if rest != token else "", rest))
        starts = [i for i, (prefix, _) in enumerate(pieces) if i == 0 or not prefix]
        rests = [rest for _, rest in pieces]
        return ["".join(rests[start:end]) for start, end in itertools.pairwise([*starts, len(pieces)])]


def learn_merges(
    counts: TokenCounts, reserved: tuple[str, ...], size: int, min_count: int, two_texts: bool, is_byte_level: bool
) -> tuple[Vocabulary, Ids]:
    """The vocabulary, which has the reserved tokens, a token for each byte and then the pieces; and the merges."""
    single_texts = counts.known_single_texts() if two_texts else np.full(len(counts), SEVERAL_TEXTS, np.int32)
    if two_texts and len(np.unique(single_texts)) == 1 and single_texts[0]:
        warnings.warn(
            "No pieces were learned, since a piece must occur in two different texts and there is only one. "
            "Pass its sentences or lines as separate texts, or pass min_count=1.",
            stacklevel=7,
        )
    # Merges join a byte-level model's bytes, so those are among the trainer's own tokens.
    fixed_tokens = [*reserved] if is_byte_level else [*reserved, *BYTE_OF_TOKEN]
    fixed, n_fixed = _core.pack(fixed_tokens), len(fixed_tokens)
    notation = ("", BYTE_ALPHABET) if is_byte_level else (PREFIX, "")
    limits = size - n_fixed, min_count, _MAX_PIECE_BYTES
    words = counts.table, counts.occurrences, single_texts
    pieces, merges = _core.learn_merges(*words, unpack_table(fixed), *notation, *limits)
    return unpack_vocabulary(fixed + pieces, list(range(len(reserved)))), merges.reshape(-1, 3) + n_fixed


def check_model(vocabulary: Vocabulary, merges: Ids, byte_ids: list[int]) -> None:
    if min(byte_ids) < 0 or ((merges < 0) | (merges >= len(vocabulary))).any():
        raise InputError("its merges or byte tokens do not fit its vocabulary")


def check_options(max_tokens: int | None, reserved: tuple[str, ...], required: frozenset[str] = _REQUIRED) -> None:
    name = f"max_tokens, which counts the {len(reserved)} reserved tokens and a token for each byte,"
    check_optional_int(name, max_tokens, len(reserved) + len(required))
    if clashes := required.intersection(reserved):
        raise InputError(f"BPE uses the token {min(clashes)!r} itself, so it cannot be reserved. Reserve another.")
