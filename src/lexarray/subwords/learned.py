"""Subwords that are learned from word counts by byte-pair encoding."""

import re
import warnings
from dataclasses import dataclass

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.options import check_optional_int
from lexarray.base.types import Ids
from lexarray.subwords.decoders import BYTES
from lexarray.subwords.models import BYTE_TOKENS
from lexarray.words.packing import unpack_table
from lexarray.words.token_counts import SEVERAL_TEXTS, TokenCounts
from lexarray.words.vocabulary import Vocabulary, table_of, unpack_vocabulary

PREFIX = "##"  # of a piece that continues a word
DEFAULT_VOCAB_SIZE = 30_000
FIXED_TOKENS = len(BYTE_TOKENS) + 1  # and "#", so that the byte for it is always a part of the prefix
_LONGEST_PIECE = 96  # bytes
_LETTER_IN_BYTES = re.compile(f"({PREFIX})?(.)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class LearnedBPE:
    """A letter that has no token is written as its bytes, after the prefix's if it continues a word."""

    vocabulary: Vocabulary
    merges: Ids  # a row for each, earliest first: the ids of two tokens and of the one that they make

    @staticmethod
    def of(
        counts: TokenCounts, reserved: tuple[str, ...], size: int, min_count: int, needs_two_texts: bool
    ) -> "LearnedBPE":
        if needs_two_texts and len(sole := np.unique(counts.known_sole_texts())) == 1 and sole[0]:
            warnings.warn(
                "No pieces were learned, since a piece must occur in two different texts and there is only one. "
                "Pass its sentences or lines as separate texts, or pass min_count=1.",
                stacklevel=6,
            )
        fixed = [*reserved, *BYTE_TOKENS]
        packed, merges = _core.learn_merges(
            counts.table,
            counts.occurrences,
            counts.known_sole_texts() if needs_two_texts else np.full(len(counts), SEVERAL_TEXTS, np.int32),
            unpack_table(_core.pack(fixed)),
            PREFIX,
            size - len(fixed),
            min_count,
            _LONGEST_PIECE,
        )
        vocabulary = unpack_vocabulary(_core.pack(fixed) + packed, list(range(len(reserved))))
        return LearnedBPE(vocabulary, merges.reshape(-1, 3) + len(fixed))

    def __post_init__(self) -> None:
        if min(self._byte_ids) < 0 or (
            self.merges.size and not 0 <= self.merges.min() <= self.merges.max() < len(self.vocabulary)
        ):
            raise InputError("its merges or byte tokens do not fit its vocabulary")

    @cached_property
    def _byte_ids(self) -> Ids:
        return np.array(list(map(table_of(self.vocabulary).find, BYTE_TOKENS)), np.int32)

    @cached_property
    def splitter(self) -> _core.SubwordSplitter:
        tokens = table_of(self.vocabulary).packed().split(b"\xff")
        for at in (*self.vocabulary.reserved.values(), *self._byte_ids.tolist()):
            tokens[at] = b""  # no word spells these
        model = _core.Merging(b"\xff".join(tokens), -1, self._byte_ids, self.merges.ravel(), PREFIX, "", False, False)
        none, nothing = _core.AddedTokens(b"", [], [], (), ()), _core.Rewriting([], ())
        return _core.SubwordSplitter(
            _core.Tokenizer(none, nothing, none, nothing, [], "", model), table_of(self.vocabulary), False
        )

    def decode(self, tokens: list[str], separator: str) -> str:
        pieces: list[tuple[bool, str]] = []
        held = bytearray()
        for token in [*tokens, None]:
            if token in BYTES:
                held.append(BYTES[token])
                continue
            if held:
                found = _LETTER_IN_BYTES.findall(held.decode("utf-8", "replace"))
                pieces += ((bool(prefix), letter) for prefix, letter in found)
                held.clear()
            if token is not None:
                continues = token.startswith(PREFIX) and token not in self.vocabulary.reserved
                pieces.append((continues, token[len(PREFIX) * continues :]))
        words: list[list[str]] = []
        for continues, letters in pieces:
            if not (continues and words):
                words.append([])
            words[-1].append(letters)
        return separator.join(map("".join, words))


def check_options(max_tokens: int | None, reserved: tuple[str, ...]) -> None:
    name = f"max_tokens, which counts the {len(reserved)} reserved and a token for each byte,"
    check_optional_int(name, max_tokens, len(reserved) + FIXED_TOKENS)
    if taken := {*BYTE_TOKENS, PREFIX[0]}.intersection(reserved):
        raise InputError(f"Subwords need the token {min(taken)!r} for themselves. Reserve another.")
