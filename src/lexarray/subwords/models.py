"""A tokenizer's model: its tokens, and the core's way from a word to them."""

from collections.abc import Collection
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.options import MAX_ID, short_repr
from lexarray.base.types import Ids
from lexarray.subwords.json_object import JsonObject, UnsupportedError

LONGEST_TOKEN = 4096  # characters
MOST_TOKENS = 5_000_000
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


class Model:
    """`tokens` has each id's, or None for an id that has none. `size` counts the entries of its vocab."""

    def __init__(self, fields: Any, is_bytewise: bool, special: Collection[str]) -> None:
        """No word is spelled with one of the `special` tokens, unless that is a single character."""
        with JsonObject("model", fields) as part:
            self.kind = part.kind = part.kind or _kind_of(part)
            if part.kind not in ("BPE", "Unigram", "WordPiece", "WordLevel"):
                raise part.unsupported()
            self.is_bytewise = (part.kind == "BPE" and part.get("byte_level", bool, False)) or is_bytewise
            if is_bytewise and part.kind != "BPE":
                raise part.unsupported("the use of ByteLevel")
            self.merges_freely = False  # whether a word's ends mean nothing to it
            scores = self._read_scored(part) if part.kind == "Unigram" else self._read_numbered(part)
            require_short(self.ids)
            self._hidden = {token for token in special if len(token) > 1 and token in self.ids}
            packed = _core.pack([token if token and token not in self._hidden else "" for token in self.tokens])
            self.native = self._native(part, packed, scores)

    def _read_scored(self, part: JsonObject) -> list[float]:
        entries = part.get("vocab", list)
        if not entries or not all(type(one) is list and len(one) == 2 and type(one[0]) is str for one in entries):
            raise InputError("its vocab is not a list of tokens with their scores")
        self.size = len(entries)
        _require_few(self.size)
        self.ids: dict[str, int] = {token: at for at, (token, _) in enumerate(entries)}
        self.tokens: list[str | None] = [one[0] if self.ids[one[0]] == at else None for at, one in enumerate(entries)]
        self.unknown_id = part.get("unk_id", int, -1)
        if not -1 <= self.unknown_id < len(entries):
            raise InputError(f"its unk_id is {self.unknown_id}, which no token has")
        scores = [score for _, score in entries]
        if not set(map(type, scores)) <= {int, float}:
            raise InputError("a score in its vocab is not a number")
        return scores

    def _read_numbered(self, part: JsonObject) -> list[float]:
        self.ids = part.get("vocab", dict)
        if not self.ids or set(map(type, self.ids.values())) != {int} or min(self.ids.values()) < 0:
            raise InputError("its vocab does not give each token a whole number")
        _require_few(size := max(self.ids.values()) + 1)
        if size > 2 * len(self.ids) + 10_000:
            raise UnsupportedError(f"a vocab of {len(self.ids):,} tokens whose ids run to {size - 1:,}")
        self.size, self.tokens = len(self.ids), [None] * size
        for token, at in self.ids.items():
            if self.tokens[at] is not None:
                raise UnsupportedError(
                    f"two tokens with one id, as {short_repr(self.tokens[at])} and {short_repr(token)} have"
                )
            self.tokens[at] = token
        self.unknown_id = self.ids.get(part.get("unk_token", str), -1) if part.holds("unk_token", str) else -1
        part.get("unk_token", str, "")
        return []

    def _native(self, part: JsonObject, packed: bytes, scores: list[float]) -> _core.SubwordModel:
        if part.kind == "WordLevel":
            return _core.WholeWords(packed, self.unknown_id)
        if part.kind == "WordPiece":
            prefix, longest = (
                part.get("continuing_subword_prefix", str),
                part.get("max_input_chars_per_word", int, MAX_ID),
            )
            return _core.WordPiece(packed, self.unknown_id, prefix, min(max(longest, 0), MAX_ID))
        falls_back = part.get("byte_fallback", bool, False) and not self.is_bytewise
        byte_ids = np.array([self.ids.get(token, -1) for token in BYTE_TOKENS if falls_back], np.int32)
        if part.kind == "Unigram":
            return _core.Unigram(packed, self.unknown_id, byte_ids, np.array(scores, np.float64))
        if (part.get("dropout", int) if part.holds("dropout", int) else part.get("dropout", float, 0.0)) != 0:
            raise part.unsupported("the dropout")
        prefix, suffix = part.get("continuing_subword_prefix", str, ""), part.get("end_of_word_suffix", str, "")
        if max(len(prefix), len(suffix)) > 64:
            raise part.unsupported("a prefix or suffix of over 64 characters")
        fuses, prefers_whole = part.get("fuse_unk", bool, False), part.get("ignore_merges", bool, False)
        self.merges_freely = not (prefix or suffix or prefers_whole or self.is_bytewise)
        merges = self._merges(part.get("merges", list), len(prefix))
        return _core.Merging(packed, self.unknown_id, byte_ids, merges, prefix, suffix, fuses, prefers_whole)

    def _merges(self, entries: list[Any], prefix: int) -> Ids:
        triples: list[int] = []
        ids = self.ids
        for entry in entries:
            if type(entry) is str and entry.startswith("#version"):
                continue
            try:
                left, right = entry.split(" ") if type(entry) is str else entry
                if (made := left + right[prefix:]) not in self._hidden:
                    triples += ids[left], ids[right], ids[made]
            except (ValueError, TypeError, KeyError):
                raise InputError(
                    f"its merge {short_repr(entry)} does not join two of its tokens into a third"
                ) from None
        return np.array(triples, np.int32)


def _kind_of(part: JsonObject) -> str:
    """Older files do not say."""
    if part.holds("merges", list):
        return "BPE"
    if part.holds("continuing_subword_prefix", str):
        return "WordPiece"
    return "Unigram" if part.holds("vocab", list) else "WordLevel"


def _require_few(size: int) -> None:
    if size > MOST_TOKENS:
        raise UnsupportedError(f"a vocab of over {MOST_TOKENS:,} tokens")


def require_short(tokens: Collection[str]) -> None:
    if len(longest := max(tokens, key=len, default="")) > LONGEST_TOKEN:
        raise UnsupportedError(f"a token of over {LONGEST_TOKEN:,} characters, as {short_repr(longest)} is")


def score_as_parsed(literal: str) -> float:
    """tokenizers rounds twice: the digits, and their scaling. Where two cuts of a word tie, the last bit decides."""
    digits, _, exponent = literal.lower().partition("e")
    whole, _, fraction = digits.partition(".")
    digits, power = whole + fraction, int(exponent or 0) - len(fraction)
    if len(digits) > 400 or abs(power) > 308:
        return float(literal)
    significand = abs(int(digits))
    while significand >= 1 << 64:
        significand, power = significand // 10, power + 1
    size = float(significand) * float(f"1e{power}") if power >= 0 else float(significand) / float(f"1e{-power}")
    return -size if literal[0] == "-" else size
