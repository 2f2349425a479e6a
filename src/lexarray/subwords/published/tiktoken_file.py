"""Reads a .tiktoken file, which has the rank of each token but not the pattern that splits texts."""

import base64
import difflib
import re
from pathlib import Path

from lexarray.base.errors import InputError, InputTypeError, ReadError
from lexarray.base.options import short_repr
from lexarray.subwords.characters import BYTE_ALPHABET
from lexarray.subwords.json_object import UnsupportedError
from lexarray.subwords.published.components import byte_level, component, merges_for, split, stages
from lexarray.subwords.published.files import decode_lines
from lexarray.subwords.published.settings import added_token
from lexarray.subwords.scheme_to_json import Json

_SUFFIX = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_BEFORE_WORD, _UPPER, _LOWER = r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CL100K = rf"{_SUFFIX}|{_BEFORE_WORD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s+\z|\s*[\r\n]|\s+(?!\S)|\s"
_O200K = (
    rf"{_BEFORE_WORD}{_UPPER}*{_LOWER}+{_SUFFIX}?|{_BEFORE_WORD}{_UPPER}+{_LOWER}*{_SUFFIX}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_R50K = r"'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_FIM = "fim_prefix", "fim_middle", "fim_suffix"
# Each encoding's pattern, the number of ranks in its file, and its special tokens without their <| and |>.
_ENCODINGS = {
    "gpt2": (_R50K, 50256, {"endoftext": 50256}),
    "r50k_base": (_R50K, 50256, {"endoftext": 50256}),
    "p50k_base": (_R50K, 50280, {"endoftext": 50256}),
    "p50k_edit": (_R50K, 50280, {"endoftext": 50256} | {name: i for i, name in enumerate(_FIM, 50281)}),
    "cl100k_base": (
        _CL100K,
        100256,
        {name: i for i, name in enumerate(("endoftext", *_FIM), 100257)} | {"endofprompt": 100276},
    ),
    "o200k_base": (_O200K, 199998, {"endoftext": 199999, "endofprompt": 200018}),
}
# An escape, a class, or what Oniguruma reads differently: anchors, and a counted repeat that is possessive.
_REGEX_PART = re.compile(r"(?s)\\[pPx]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|\[[^]]*\]|[^]])*+\]|[$^]|\}\+")


def check_pattern(pattern: object) -> None:
    if not isinstance(pattern, str):
        raise InputTypeError(f"pattern must be an encoding's name or a regular expression, not {short_repr(pattern)}.")
    if pattern not in _ENCODINGS and re.fullmatch(r"[\w-]*", pattern):
        close = difflib.get_close_matches(pattern[:100], _ENCODINGS, n=1, cutoff=0)[0]
        raise InputError(
            f"pattern must be a regular expression or one of {', '.join(_ENCODINGS)}, not {short_repr(pattern)}. "
            f"Did you mean {close!r}?"
        )


def read_tiktoken(content: bytes, pattern: str | None, path: Path) -> Json:
    vocab = _read_ranks(content)
    if pattern is None:
        raise ReadError(
            f"{path} is a .tiktoken file, which does not say how texts are split. Pass read_tokenizer its encoding's "
            "name, such as pattern='cl100k_base' or 'o200k_base', or its regular expression."
        )
    regex, n_ranks, special = _ENCODINGS.get(pattern) or (_to_oniguruma(pattern), 0, {})
    merges = merges_for(sorted(vocab, key=vocab.__getitem__), set(vocab))
    # Another model's file may use an encoding's pattern, but then has other special tokens.
    special = {f"<|{name}|>": i for name, i in special.items() if len(vocab) == n_ranks}
    steps = [split(regex, keeps_only_matches=pattern not in _ENCODINGS), byte_level(use_regex=False)]
    return stages([], steps, [byte_level()]) | {
        "added_tokens": [added_token(token, special=True) | {"id": i} for token, i in special.items()],
        "model": component("BPE", ignore_merges=True, vocab=vocab | special, merges=merges),
    }


def _read_ranks(content: bytes) -> dict[str, int]:
    """The tokens are in the byte alphabet."""
    vocab = {}
    for number, line in enumerate(decode_lines(content), 1):
        if fields := line.split():
            try:
                encoded, rank = fields
                vocab[base64.b64decode(encoded, validate=True).decode("latin-1").translate(BYTE_ALPHABET)] = int(rank)
            except ValueError:
                raise InputError(f"line {number:,} is not a token in base64 and its rank") from None
    if missing := [byte for byte, char in enumerate(BYTE_ALPHABET) if char not in vocab]:
        raise InputError(f"the byte {missing[0]:#04x} has no rank")
    return vocab


def _to_oniguruma(pattern: str) -> str:
    """tiktoken's patterns have the syntax of Rust's fancy-regex, and a tokenizer.json has that of Oniguruma."""

    def translate(part: re.Match[str]) -> str:
        if part[0] == "}+" and pattern[part.end() : part.end() + 1] not in ("", "|"):
            raise UnsupportedError("a possessive {n,m}+ before the end of an alternative, in pattern=")
        return {"$": r"\z", "^": r"\A", "}+": "}"}.get(part[0], part[0])

    return _REGEX_PART.sub(translate, pattern)
