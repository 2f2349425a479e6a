"""Writes the Unicode tables that subword tokenizers use. Needs the extra `tables`.

tokenizers mixes several versions of Unicode, none of them Python's. So this asks it about every code point, and takes
from unicodedata2 and regex only what no output of it shows. Saved models depend on the tables, which must not change.
"""

import base64
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import regex
import tokenizers
import unicodedata2
from safetensors.numpy import save_file

from lexarray.subwords.characters import BYTE_ALPHABET, TABLES, CharSet

EVERY = [chr(point) for point in range(0x110000) if not 0xD800 <= point < 0xE000]
HANGUL = range(0xAC00, 0xD7A4)  # composed by rule
CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co".split()
SCRIPTS = "Arabic Cyrillic Greek Han Hangul Hiragana Katakana Latin Thai".split()
BREAKS = "Control Extend ZWJ SpacingMark Prepend L V T LV LVT Regional_Indicator".split()
SPELLING = {
    "type": "BPE",
    "byte_level": True,
    "merges": [],
    "vocab": {letter: byte for byte, letter in enumerate(BYTE_ALPHABET)},
}
COUNTING = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}


def encoded(texts: list[str], model: dict[str, Any], **parts: Any) -> list[Any]:
    spec = {"version": "2.0", "model": model, "added_tokens": [], **parts}
    return tokenizers.Tokenizer.from_str(json.dumps(spec)).compile().encode_batch(texts)


def normalized(texts: list[str], kind: str, **options: Any) -> list[str]:
    return [bytes(one.ids).decode() for one in encoded(texts, SPELLING, normalizer={"type": kind, **options})]


def changes(kind: str, **options: Any) -> dict[str, str]:
    return {char: new for char, new in zip(EVERY, normalized(EVERY, kind, **options), strict=True) if new != char}


def members(name: str) -> str:
    others = {"Regex": {"pattern": f"[^{name}]+", "syntax": "fancy_regex"}}
    return normalized(["".join(EVERY)], "Replace", pattern=others, content="")[0]


def isolated(kind: str, **options: Any) -> list[str]:
    cut = encoded([f"a{char}a" for char in EVERY], COUNTING, pre_tokenizer={"type": kind, **options})
    return [char for char, tokens in zip(EVERY, cut, strict=True) if len(tokens) == 3]


def word_letters() -> list[str]:
    """Those beside which a token that must be a single word is not found."""
    flags = dict.fromkeys(["lstrip", "rstrip", "normalized", "special", "control"], False)
    added = [{"id": 1, "content": "xy", "single_word": True, **flags}]
    found = encoded([f"{char}xy" for char in EVERY], COUNTING, added_tokens=added)
    return [char for char, tokens in zip(EVERY, found, strict=True) if 1 not in tokens.ids]


def swallowed(form: str) -> list[str]:
    """The characters with which a character map that drops `a` shortens `form` by the rest of a's grapheme too."""
    units = np.zeros(768, "<u4")
    at = 256 ^ ord("a")
    units[[0, at, 512]] = 256 << 10, (512 ^ at) << 10 | 1 << 8 | ord("a"), 1 << 31
    packed = base64.b64encode(units.nbytes.to_bytes(4, "little") + units.tobytes() + b"\0").decode()
    texts = [form.format(char) for char in EVERY]
    mapped = normalized(texts, "Precompiled", precompiled_charsmap=packed)
    return [char for char, old, new in zip(EVERY, texts, mapped, strict=True) if new != old.replace("a", "")]


def breaks() -> dict[str, set[str]]:
    every = "".join(EVERY)
    found = {name: set(regex.findall(rf"\p{{GCB={name}}}", every)) for name in BREAKS}
    found["Extend"] = set(swallowed("a{}")) - found["ZWJ"] - found["SpacingMark"]
    found["Prepend"] = set(EVERY) - set(swallowed("{}a\u0301"))
    return found


def classes() -> dict[str, Iterable[str]]:
    bert = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False)
    every = "".join(EVERY)
    marks = changes("BertNormalizer", **bert | {"strip_accents": True})
    return {
        **{name: members(rf"\p{{{name}}}") for name in CATEGORIES + SCRIPTS},
        **{f"break {name}": chars for name, chars in breaks().items()},
        **{
            f"conjunct {name}": regex.findall(rf"\p{{InCB={name}}}", every)
            for name in ("Consonant", "Linker", "Extend")
        },
        "break Pictographic": regex.findall(r"\p{Extended_Pictographic}", every),
        "space": members(r"\s"),
        "word": members(r"\w"),
        "word letter": word_letters(),
        "punctuation": isolated("BertPreTokenizer"),
        "old punctuation": isolated("Punctuation", behavior="Contiguous"),
        "numeric": isolated("Digits", individual_digits=True),
        "accent": changes("StripAccents"),
        "bert control": [
            char for char, new in changes("BertNormalizer", **bert | {"clean_text": True}).items() if not new
        ],
        "bert chinese": changes("BertNormalizer", **bert | {"handle_chinese_chars": True}),
        "bert accent": [char for char, new in marks.items() if not new],
    }


def mapping(table: dict[str, str]) -> np.ndarray:
    """Each character and then what it becomes, in UTF-8 with a NUL after each entry."""
    entries = (f"{char}{new}\0" for char, new in table.items() if ord(char) not in HANGUL)
    return np.frombuffer("".join(entries).encode(), np.uint8)


def compositions() -> np.ndarray:
    rows = []
    for char in EVERY:
        parts = unicodedata2.decomposition(char).split()
        if (
            len(parts) == 2
            and parts[0][0] != "<"
            and ord(char) not in HANGUL
            and unicodedata2.normalize("NFC", char) == char
        ):
            rows.append([int(parts[0], 16), int(parts[1], 16), ord(char)])
    return np.array(rows, np.uint32)


if __name__ == "__main__":
    tables = {f"class {name}": np.array(CharSet.of(chars).bounds, np.uint32) for name, chars in classes().items()}
    tables |= {f"map {kind}": mapping(changes(kind)) for kind in ("Lowercase", "NFD", "NFKD")}
    ranks = [(ord(char), rank) for char in EVERY if (rank := unicodedata2.combining(char))]
    save_file(tables | {"ranks": np.array(ranks, np.uint32), "compositions": compositions()}, TABLES)
