"""A tokenizer's decoder, which turns tokens back into text."""

import functools
import itertools
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from lexarray.subwords import normalizers, pre_tokenizers
from lexarray.subwords.characters import BYTE_ALPHABET
from lexarray.subwords.json_object import JsonObject, flatten_sequence
from lexarray.subwords.models import BYTE_TOKENS
from lexarray.subwords.regex_parser import RegexParser
from lexarray.words.cleaning import Memo

DecodeStep: TypeAlias = Callable[[list[str]], list[str]]  # the text is the last step's result, joined

BYTE_OF_TOKEN = {token: byte for byte, token in enumerate(BYTE_TOKENS)}
_NO_SPACE_BEFORE = re.compile("[.?!,]|n't|'(?:m|s|ve|re)")


def parse_decoder(fields: Any, parser: RegexParser) -> list[DecodeStep]:
    steps = [_parse_step(config, parser) for config in flatten_sequence("decoder", fields, "decoders")]
    return steps or [lambda tokens: [" ".join(tokens)]]


def _parse_step(config: JsonObject, parser: RegexParser) -> DecodeStep:
    match config.kind:
        case "WordPiece":
            return functools.partial(_word_piece, config.get("prefix", str, "##"), config.get("cleanup", bool, True))
        case "ByteLevel":
            config.ignore("add_prefix_space", "trim_offsets", "use_regex")
            return functools.partial(decode_byte_level, frozenset())
        case "Metaspace":
            config.ignore("split")
            marker = config.get_char("replacement")
            in_first = " " if pre_tokenizers.prepend_scheme(config) == "never" else ""
            return lambda tokens: [token.replace(marker, " " if i else in_first) for i, token in enumerate(tokens)]
        case "BPEDecoder":
            return functools.partial(_replace_suffix, config.get("suffix", str, "</w>"))
        case "Replace":
            replaced = Memo(normalizers.build_normalizer([normalizers.parse_replace(config, parser)]).apply)
            return lambda tokens: list(map(replaced.__getitem__, tokens))
        case "ByteFallback":
            return _byte_fallback
        case "Fuse":
            return lambda tokens: ["".join(tokens)]
        case "Strip":
            char, start, stop = config.get_char("content"), config.get("start", int), config.get("stop", int)
            return lambda tokens: [_strip(token, char, start, stop) for token in tokens]
    raise config.unsupported()


def _word_piece(prefix: str, cleanup: bool, tokens: list[str]) -> list[str]:
    no_space = _NO_SPACE_BEFORE.match
    return tokens[:1] + [
        token.removeprefix(prefix) if token.startswith(prefix) or (cleanup and no_space(token)) else f" {token}"
        for token in tokens[1:]
    ]


def _replace_suffix(suffix: str, tokens: list[str]) -> list[str]:
    return [token.replace(suffix, " " if number < len(tokens) else "") for number, token in enumerate(tokens, 1)]


def _utf8_as_latin1(text: str) -> str:
    """One character for each byte of the text, since `str.translate` cannot return bytes."""
    return text.encode("utf-8", "surrogatepass").decode("latin-1")


_CHAR_TO_BYTES = Memo[int, str](
    lambda point: chr(byte) if (byte := BYTE_ALPHABET.find(chr(point))) >= 0 else _utf8_as_latin1(chr(point))
)


def decode_byte_level(literal_tokens: frozenset[str], tokens: list[str]) -> list[str]:
    """The `literal_tokens` are ordinary text. All others are written in the byte alphabet."""
    runs = (
        _utf8_as_latin1("".join(run)) if is_literal else "".join(run).translate(_CHAR_TO_BYTES)
        for is_literal, run in itertools.groupby(tokens, literal_tokens.__contains__)
    )
    return ["".join(runs).encode("latin-1").decode("utf-8", "replace")]


def _byte_fallback(tokens: list[str]) -> list[str]:
    decoded: list[str] = []
    for are_bytes, run in itertools.groupby(tokens, BYTE_OF_TOKEN.__contains__):
        group = list(run)
        decoded += [decode_byte_tokens(group)] if are_bytes else group
    return decoded


def decode_byte_tokens(tokens: list[str]) -> str:
    return bytes(map(BYTE_OF_TOKEN.__getitem__, tokens)).decode("utf-8", "replace")


def _strip(token: str, char: str, max_leading: int, max_trailing: int) -> str:
    leading, trailing = len(token) - len(token.lstrip(char)), len(token) - len(token.rstrip(char))
    return token[min(leading, max_leading) : len(token) - min(trailing, max_trailing)]
