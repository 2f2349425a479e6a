"""Subwords that are learned from word counts by byte-pair encoding."""

import re
from dataclasses import dataclass

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.types import Ids
from lexarray.subwords.decoders import BYTES
from lexarray.subwords.models import BYTE_TOKENS
from lexarray.words.packing import unpack_table
from lexarray.words.token_counts import SEVERAL_TEXTS, TokenCounts
from lexarray.words.vocabulary import Vocabulary, table_of, unpack_vocabulary

PREFIX = "##"  # of a piece that continues a word
USUAL_TOKENS = 30_000
FIXED_TOKENS = len(BYTE_TOKENS) + 1  # and "#", so that the byte for it is always a part of the prefix
_LONGEST_PIECE = 96  # bytes
_LETTER_IN_BYTES = re.compile(f"({PREFIX})?(.)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class LearnedPieces:
    """A letter that has no token is written as its bytes, after the prefix's if it continues a word."""

    vocabulary: Vocabulary
    merges: Ids  # a row for each, earliest first: the ids of two tokens and of the one that they make

    @staticmethod
    def of(
        counts: TokenCounts, reserved: tuple[str, ...], size: int, min_count: int, needs_two_texts: bool
    ) -> "LearnedPieces":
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
        return LearnedPieces(vocabulary, merges.reshape(-1, 3) + len(fixed))

    def __post_init__(self) -> None:
        if min(self._byte_ids) < 0 or (
            self.merges.size and not 0 <= self.merges.min() <= self.merges.max() < len(self.vocabulary)
        ):
            raise InputError("its merges or byte tokens do not fit its vocabulary")

    @cached_property
    def _byte_ids(self) -> Ids:
        return np.array(list(map(table_of(self.vocabulary).find, BYTE_TOKENS)), np.int32)

    @cached_property
    def _splitter(self) -> _core.SubwordSplitter:
        tokens = table_of(self.vocabulary).packed().split(b"\xff")
        for at in (*self.vocabulary.reserved.values(), *self._byte_ids.tolist()):
            tokens[at] = b""  # no word spells these
        model = _core.Merging(b"\xff".join(tokens), -1, self._byte_ids, self.merges.ravel(), PREFIX, "", False, False)
        none, nothing = _core.AddedTokens(b"", [], [], (), ()), _core.Rewriting([], ())
        return _core.SubwordSplitter(
            _core.Tokenizer(none, nothing, none, nothing, [], "", model), table_of(self.vocabulary), False
        )

    def ids_of(self, words: _core.TokenTable, threads: int) -> tuple[Ids, Ids]:
        """The ids of the words' pieces, and how many each word has."""
        return self._splitter.number(words.packed(), threads)

    def words_of(self, tokens: list[str]) -> list[str]:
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
        return list(map("".join, words))
