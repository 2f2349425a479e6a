"""A tokenizer's model (BPE, Unigram, WordPiece or WordLevel), which splits a word into tokens of its vocabulary."""

import json
import math
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.options import MAX_ID, short_repr
from lexarray.base.types import Ids
from lexarray.subwords.json_object import JsonObject, UnsupportedError

MAX_TOKEN_CHARS = 4096
MAX_VOCAB_SIZE = 5_000_000
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


class Model:
    """The parsed "model" object. It never produces one of the `special` tokens, unless that is a single character.

    Attributes:
        ids: the id of each token.
        tokens: the token of each id, or None for an unused id.
        size: the number of entries in the file's vocab.
        ignores_word_boundaries: whether it is a BPE model that treats the start and end of a word like its middle.
        native: the core's model.
    """

    ignores_word_boundaries = False

    def __init__(self, fields: Any, is_byte_level: bool, special: Collection[str]) -> None:
        with JsonObject("model", fields) as config:
            self.kind = config.kind = config.kind or _infer_kind(config)
            if self.kind not in ("BPE", "Unigram", "WordPiece", "WordLevel"):
                raise config.unsupported()
            if is_byte_level and self.kind != "BPE":
                raise config.unsupported("the use of ByteLevel")
            self.is_byte_level = (self.kind == "BPE" and config.get("byte_level", bool, False)) or is_byte_level
            (self._read_scored_vocab if self.kind == "Unigram" else self._read_vocab)(config)
            if len(self.tokens) > MAX_VOCAB_SIZE:
                raise UnsupportedError(f"a vocab of over {MAX_VOCAB_SIZE:,} tokens")
            check_token_lengths(self.ids)
            self._hidden = {token for token in special if len(token) > 1 and token in self.ids}
            self.native = self._build_native(config)

    def _read_scored_vocab(self, config: JsonObject) -> None:
        rows = config.get("vocab", list)
        if not rows or not all(type(row) is list and len(row) == 2 and type(row[0]) is str for row in rows):
            raise InputError("its vocab is not a list of tokens with their scores")
        self.size, self._scores = len(rows), [score for _, score in rows]
        if not all(type(score) in (int, float) and abs(score) <= sys.float_info.max for score in self._scores):
            raise InputError("a score in its vocab is not a finite number")
        self.ids: dict[str, int] = {token: i for i, (token, _) in enumerate(rows)}  # a repeated token has its last id
        self.tokens: list[str | None] = [token if self.ids[token] == i else None for i, (token, _) in enumerate(rows)]
        self.unknown_id = config.get("unk_id", int, -1)
        if not -1 <= self.unknown_id < len(rows):
            raise InputError(f"its unk_id is {self.unknown_id}, which no token has")

    def _read_vocab(self, config: JsonObject) -> None:
        self.ids = config.get("vocab", dict)
        if not self.ids or set(map(type, self.ids.values())) != {int} or min(self.ids.values()) < 0:
            raise InputError("its vocab does not give each token a non-negative integer id")
        self.size = len(self.ids)
        if (max_id := max(self.ids.values())) >= 2 * self.size + 10_000:
            raise UnsupportedError(f"a vocab of {self.size:,} tokens whose ids run to {max_id:,}")
        self.tokens = [None] * (max_id + 1)
        for token, token_id in self.ids.items():
            if (other := self.tokens[token_id]) is not None:
                raise UnsupportedError(f"two tokens with one id ({short_repr(other)} and {short_repr(token)})")
            self.tokens[token_id] = token
        unknown: Any = config.get("unk_token", str, None)
        self.unknown_id = self.ids.get(unknown, -1)

    def _build_native(self, config: JsonObject) -> _core.SubwordModel:
        packed = _core.pack([token if token and token not in self._hidden else "" for token in self.tokens])
        if self.kind == "WordLevel":
            return _core.WordLevel(packed, self.unknown_id)
        if self.kind == "WordPiece":
            max_chars = min(max(config.get("max_input_chars_per_word", int, MAX_ID), 0), MAX_ID)
            return _core.WordPiece(packed, self.unknown_id, config.get("continuing_subword_prefix", str), max_chars)
        byte_fallback = config.get("byte_fallback", bool, False) and not self.is_byte_level
        byte_ids = np.array([self.ids.get(token, -1) for token in BYTE_TOKENS] if byte_fallback else [], np.int32)
        if self.kind == "Unigram":
            return _core.Unigram(packed, self.unknown_id, byte_ids, np.array(self._scores, np.float64))
        if config.get("dropout", int if config.has("dropout", int) else float, 0) != 0:
            raise config.unsupported("the dropout")
        prefix, suffix = config.get("continuing_subword_prefix", str, ""), config.get("end_of_word_suffix", str, "")
        if max(len(prefix), len(suffix)) > 64:
            raise config.unsupported("a prefix or suffix of over 64 characters")
        fuse_unk, ignore_merges = config.get("fuse_unk", bool, False), config.get("ignore_merges", bool, False)
        self.ignores_word_boundaries = not (prefix or suffix or ignore_merges or self.is_byte_level)
        merges = self._read_merges(config.get("merges", list), len(prefix))
        return _core.Bpe(packed, self.unknown_id, byte_ids, merges, prefix, suffix, fuse_unk, ignore_merges)

    def _read_merges(self, entries: list[Any], prefix_length: int) -> Ids:
        """The ids of the left, the right and the merged token of each merge, in one flat array."""
        triples: list[int] = []
        ids = self.ids
        for entry in entries:
            if type(entry) is str and entry.startswith("#version"):
                continue
            pair = entry.split(" ") if type(entry) is str else entry
            if not (type(pair) is list and len(pair) == 2 and type(pair[0]) is str and type(pair[1]) is str):
                raise InputError(f"its merge {short_repr(entry)} is not a pair of tokens")
            left, right = pair
            if (merged := left + right[prefix_length:]) not in self._hidden:
                triples += ids.get(left, -1), ids.get(right, -1), ids.get(merged, -1)
                if -1 in triples[-3:]:
                    raise InputError(f"its merge {short_repr(entry)} does not join two of its tokens into a third")
        return np.array(triples, np.int32)


def _infer_kind(config: JsonObject) -> str:
    """Older files do not state the model's type."""
    if config.has("merges", list):
        return "BPE"
    if config.has("continuing_subword_prefix", str):
        return "WordPiece"
    return "Unigram" if config.has("vocab", list) else "WordLevel"


def check_token_lengths(tokens: Collection[str]) -> None:
    if len(longest := max(tokens, key=len, default="")) > MAX_TOKEN_CHARS:
        raise UnsupportedError(f"a token of over {MAX_TOKEN_CHARS:,} characters ({short_repr(longest)})")


def parse_score(literal: str) -> float:
    """Parses a float as Hugging Face tokenizers does, which rounds twice: the digits, and then their scaling.

    The last bit matters, because it breaks ties between two Unigram segmentations of a word.
    """
    mantissa, _, exponent = literal.lower().partition("e")
    integer, _, fraction = mantissa.partition(".")
    digits, power = integer + fraction, int(exponent or 0) - len(fraction)
    if len(digits) > 400 or abs(power) > 308:
        return float(literal)
    significand = abs(int(digits))
    while significand >= 1 << 64:
        significand, power = significand // 10, power + 1
    size = float(significand) * float(f"1e{power}") if power >= 0 else float(significand) / float(f"1e{-power}")
    return -size if literal[0] == "-" else size


def format_score(score: float) -> str:
    """A JSON literal for which `parse_score` returns exactly this score. The shortest one may lose the last bit."""
    if not 1e-9 < (size := abs(score)) < 1e9:
        return json.dumps(score)
    first = 15 - math.floor(math.log10(size))
    for power in first + 1, first, first + 2, first + 3:
        scale = float(10**power)
        if (significand := round(size * scale)) < 1 << 64 and float(significand) / scale == size:
            return f"{'-' * (score < 0)}{significand}e-{power}"
    return f"{score:.401f}"  # a literal this long is rounded only once
