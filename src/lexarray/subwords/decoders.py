"""A tokenizer's decoder: from tokens back to a text."""

import functools
import itertools
import re
from collections.abc import Callable
from typing import Any, TypeAlias

from lexarray.subwords.characters import BYTE_ALPHABET
from lexarray.subwords.json_object import JsonObject, flatten_sequence
from lexarray.subwords.models import BYTE_TOKENS
from lexarray.subwords.normalizers import content_of, replacing, rewriting
from lexarray.subwords.pre_tokenizers import prepend_scheme
from lexarray.subwords.regex_parser import RegexParser
from lexarray.words.cleaning import Memo

Decode: TypeAlias = Callable[[list[str]], list[str]]  # the text is what it returns, joined

BYTES = {token: byte for byte, token in enumerate(BYTE_TOKENS)}
_UNSPACED = re.compile("[.?!,]|n't|'(?:m|s|ve|re)")


def parse_decoder(fields: Any, parser: RegexParser) -> list[Decode]:
    steps = []
    for part in flatten_sequence("decoder", fields, "decoders"):
        with part:
            steps.append(_step_of(part, parser))
    return steps or [lambda tokens: [" ".join(tokens)]]


def _step_of(part: JsonObject, parser: RegexParser) -> Decode:
    match part.kind:
        case "WordPiece":
            return functools.partial(_word_pieces, part.get("prefix", str, "##"), part.get("cleanup", bool, True))
        case "ByteLevel":
            part.ignore("add_prefix_space", "trim_offsets", "use_regex")
            return functools.partial(from_byte_letters, frozenset())
        case "Metaspace":
            part.ignore("split")
            return functools.partial(_unmarked, part.letter("replacement"), prepend_scheme(part) != "never")
        case "BPEDecoder":
            suffix = part.get("suffix", str, "</w>")
            return lambda tokens: [one.replace(suffix, " " * (at < len(tokens))) for at, one in enumerate(tokens, 1)]
        case "Replace":
            respelled = Memo(rewriting([replacing(parser.parse_pattern(part), content_of(part, "content"))]).apply)
            return lambda tokens: list(map(respelled.__getitem__, tokens))
        case "ByteFallback":
            return _bytes_joined
        case "Fuse":
            return lambda tokens: ["".join(tokens)]
        case "Strip":
            return functools.partial(_stripped, part.letter("content"), part.get("start", int), part.get("stop", int))
    raise part.unsupported()


def _word_pieces(prefix: str, cleans: bool, tokens: list[str]) -> list[str]:
    return tokens[:1] + [
        token[len(prefix) :]
        if token.startswith(prefix)
        else token
        if cleans and _UNSPACED.match(token)
        else f" {token}"
        for token in tokens[1:]
    ]


def _utf8_letters(text: str) -> str:
    return text.encode("utf-8", "surrogatepass").decode("latin-1")


_AS_BYTES = Memo[int, str](
    lambda point: chr(at) if (at := BYTE_ALPHABET.find(chr(point))) >= 0 else _utf8_letters(chr(point))
)


def from_byte_letters(plain: frozenset[str], tokens: list[str]) -> list[str]:
    """The `plain` tokens are spelled as text is."""
    runs = (
        _utf8_letters("".join(run)) if is_plain else "".join(run).translate(_AS_BYTES)
        for is_plain, run in itertools.groupby(tokens, plain.__contains__)
    )
    return ["".join(runs).encode("latin-1").decode("utf-8", "replace")]


def _unmarked(marker: str, was_prepended: bool, tokens: list[str]) -> list[str]:
    return [token.replace(marker, " " * (at > 0 or not was_prepended)) for at, token in enumerate(tokens)]


def _bytes_joined(tokens: list[str]) -> list[str]:
    joined: list[str] = []
    for are_bytes, run in itertools.groupby(tokens, BYTES.__contains__):
        held = list(run)
        joined += [bytes(map(BYTES.__getitem__, held)).decode("utf-8", "replace")] if are_bytes else held
    return joined


def _stripped(char: str, start: int, stop: int, tokens: list[str]) -> list[str]:
    def strip(token: str) -> str:
        first, last = len(token) - len(token.lstrip(char)), len(token) - len(token.rstrip(char))
        return token[min(first, start) : len(token) - min(last, stop)]

    return list(map(strip, tokens))
