"""A tokenizer's decoder, which turns tokens back into text."""

import functools
import itertools
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from lexarray.base.errors import InputError
from lexarray.subwords import normalizers, pre_tokenizers
from lexarray.subwords.characters import BYTE_ALPHABET
from lexarray.subwords.json_object import JsonObject, flatten_sequence
from lexarray.subwords.models import BYTE_TOKENS
from lexarray.subwords.regex_parser import RegexParser
from lexarray.words.cleaning import Memo
from lexarray.words.scheme import TokenBytes

DecodeStep: TypeAlias = Callable[[list[str]], list[str]]  # the text is the last step's result, joined

BYTE_OF_TOKEN = {token: byte for byte, token in enumerate(BYTE_TOKENS)}
_MAX_GROWTH = 64  # the factor by which the decoder may lengthen a text; the core limits the normalizer likewise
_NO_SPACE_BEFORE = re.compile("[.?!,]|n't|'(?:m|s|ve|re)")


@dataclass(frozen=True)
class _EachToken:
    """A step that changes each token by itself, and may treat the first of a row differently."""

    first: Callable[[str], str]
    rest: Callable[[str], str]

    def __call__(self, tokens: list[str]) -> list[str]:
        return [*map(self.first, tokens[:1]), *map(self.rest, tokens[1:])]


@dataclass(frozen=True)
class ByteLevel:
    """The `literal_tokens` are ordinary text. All others are written in the byte alphabet."""

    literal_tokens: frozenset[str] = frozenset()

    def bytes_of(self, token: str) -> bytes:
        latin1 = _utf8_as_latin1(token) if token in self.literal_tokens else token.translate(_CHAR_TO_BYTES)
        return latin1.encode("latin-1")

    def __call__(self, tokens: list[str]) -> list[str]:
        return [b"".join(map(self.bytes_of, tokens)).decode("utf-8", "replace")]


def decode(steps: list[DecodeStep], tokens: list[str]) -> str:
    limit = _MAX_GROWTH * sum(map(len, tokens)) + 4096
    for step in steps:
        tokens = step(tokens)
        if sum(map(len, tokens)) > limit:
            raise InputError(f"Decoding grew a text past the limit of {_MAX_GROWTH} times. Check tokenizer.json.")
    return "".join(tokens)


def token_bytes(steps: list[DecodeStep], tokens: list[str]) -> TokenBytes:
    """What the steps make of each token, if they treat each by itself until one joins them all."""
    first = rest = tokens
    limits = [_MAX_GROWTH * len(token) for token in tokens]
    while steps and isinstance(step := steps[0], _EachToken):
        first, rest, steps = list(map(step.first, first)), list(map(step.rest, rest)), steps[1:]
        if any(map(operator.gt, map(max, map(len, first), map(len, rest)), limits)):
            return TokenBytes.all_irregular(len(tokens))
    if not steps or steps[0] is _fuse:
        found, steps = TokenBytes.of(first, rest), steps[1:]
    elif isinstance(steps[0], ByteLevel) or (steps[0] is _byte_fallback and steps[1:2] in ([], [_fuse])):
        to_bytes = steps[0].bytes_of if isinstance(steps[0], ByteLevel) else _fallback_bytes
        first_bytes = list(map(to_bytes, first))
        found = TokenBytes(first_bytes, first_bytes if rest == first else list(map(to_bytes, rest)), errors="replace")
        steps = steps[1:]
    else:
        return TokenBytes.all_irregular(len(tokens))
    return found._replace(finish=lambda text: decode(steps, [text])) if steps else found


def parse_decoder(fields: Any, parser: RegexParser) -> list[DecodeStep]:
    steps = [_parse_step(config, parser) for config in flatten_sequence("decoder", fields, "decoders")]
    return steps or [_EachToken(str, " {}".format)]


def _parse_step(config: JsonObject, parser: RegexParser) -> DecodeStep:
    match config.kind:
        case "WordPiece":
            prefix, cleanup = config.get("prefix", str, "##"), config.get("cleanup", bool, True)
            return _EachToken(str, functools.partial(_word_piece, prefix, cleanup))
        case "ByteLevel":
            config.ignore("add_prefix_space", "trim_offsets", "use_regex")
            return ByteLevel()
        case "Metaspace":
            config.ignore("split")
            marker = config.get_char("replacement")
            in_first = " " if pre_tokenizers.prepend_scheme(config) == "never" else ""
            return _EachToken(*(operator.methodcaller("replace", marker, space) for space in (in_first, " ")))
        case "BPEDecoder":
            return functools.partial(_replace_suffix, config.get("suffix", str, "</w>"))
        case "Replace":
            replace = normalizers.build_normalizer([normalizers.parse_replace(config, parser)]).apply
            return _EachToken(replace, replace)
        case "ByteFallback":
            return _byte_fallback
        case "Fuse":
            return _fuse
        case "Strip":
            limits = config.get_char("content"), config.get("start", int), config.get("stop", int)
            strip = functools.partial(_strip, *limits)
            return _EachToken(strip, strip)
    raise config.unsupported()


def _word_piece(prefix: str, cleanup: bool, token: str) -> str:
    is_attached = token.startswith(prefix) or (cleanup and _NO_SPACE_BEFORE.match(token))
    return token.removeprefix(prefix) if is_attached else f" {token}"


def _replace_suffix(suffix: str, tokens: list[str]) -> list[str]:
    return [token.replace(suffix, " " if number < len(tokens) else "") for number, token in enumerate(tokens, 1)]


def _fuse(tokens: list[str]) -> list[str]:
    return ["".join(tokens)]


def _utf8_as_latin1(text: str) -> str:
    """One character for each byte of the text, since `str.translate` cannot return bytes."""
    return text.encode("utf-8", "surrogatepass").decode("latin-1")


_CHAR_TO_BYTES = Memo[int, str](
    lambda point: chr(byte) if (byte := BYTE_ALPHABET.find(chr(point))) >= 0 else _utf8_as_latin1(chr(point))
)


def _fallback_bytes(token: str) -> bytes:
    return bytes([BYTE_OF_TOKEN[token]]) if token in BYTE_OF_TOKEN else token.encode("utf-8", "surrogatepass")


def _byte_fallback(tokens: list[str]) -> list[str]:
    decoded: list[str] = []
    for are_bytes, run in itertools.groupby(tokens, BYTE_OF_TOKEN.__contains__):
        group = list(run)
        decoded += [decode_byte_tokens(group)] if are_bytes else group
    return decoded


def decode_byte_tokens(tokens: list[str]) -> str:
    return bytes(map(BYTE_OF_TOKEN.__getitem__, tokens)).decode("utf-8", "replace")


def _strip(char: str, max_leading: int, max_trailing: int, token: str) -> str:
    leading, trailing = len(token) - len(token.lstrip(char)), len(token) - len(token.rstrip(char))
    return token[min(leading, max_leading) : len(token) - min(trailing, max_trailing)]
