"""Writes the Unicode tables that subword tokenizers use. Needs the extra `tables`.

Hugging Face tokenizers mixes several versions of Unicode, none of which is Python's. So this script probes it with
every code point, and uses unicodedata2 and regex only for what its output cannot reveal. Saved models depend on the
tables, so they must not change.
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

ALL_CHARS = [chr(point) for point in range(0x110000) if not 0xD800 <= point < 0xE000]
HANGUL = range(0xAC00, 0xD7A4)  # these syllables are composed arithmetically, without a table
CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co".split()
SCRIPTS = "Arabic Cyrillic Greek Han Hangul Hiragana Katakana Latin Thai".split()
BREAKS = "Control Extend ZWJ SpacingMark Prepend L V T LV LVT Regional_Indicator".split()
BYTE_MODEL = {
    "type": "BPE",
    "byte_level": True,
    "merges": [],
    "vocab": {letter: byte for byte, letter in enumerate(BYTE_ALPHABET)},
}
WORD_MODEL = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}


def encoded(texts: list[str], model: dict[str, Any], **stages: Any) -> list[Any]:
    spec = {"version": "2.0", "model": model, "added_tokens": [], **stages}
    return tokenizers.Tokenizer.from_str(json.dumps(spec)).compile().encode_batch(texts)


def normalized(texts: list[str], kind: str, **options: Any) -> list[str]:
    return [
        bytes(encoding.ids).decode() for encoding in encoded(texts, BYTE_MODEL, normalizer={"type": kind, **options})
    ]


def changed_chars(kind: str, **options: Any) -> dict[str, str]:
    return {
        char: new for char, new in zip(ALL_CHARS, normalized(ALL_CHARS, kind, **options), strict=True) if new != char
    }


def regex_class(name: str, among: Iterable[str] = ALL_CHARS, flags: str = "") -> str:
    others = {"Regex": {"pattern": f"(?{flags}:[^{name}]+)", "syntax": "fancy_regex"}}
    return normalized(["".join(among)], "Replace", pattern=others, content="")[0]


def case_pairs() -> np.ndarray:
    """A row for each character and each other one that it matches when case is ignored."""
    cased = regex_class(r"\p{Cased}\p{Changes_When_Casemapped}")
    pairs = [(char, other) for char in cased for other in regex_class(char, cased, "i") if other != char]
    return np.array([(ord(char), ord(other)) for char, other in pairs], np.uint32)


def isolated(kind: str, **options: Any) -> list[str]:
    """The characters that this pre-tokenizer splits off as words of their own."""
    encodings = encoded([f"a{char}a" for char in ALL_CHARS], WORD_MODEL, pre_tokenizer={"type": kind, **options})
    return [char for char, tokens in zip(ALL_CHARS, encodings, strict=True) if len(tokens) == 3]


def word_letters() -> list[str]:
    """The characters next to which an added token with single_word does not match."""
    flags = dict.fromkeys(["lstrip", "rstrip", "normalized", "special", "control"], False)
    added = [{"id": 1, "content": "xy", "single_word": True, **flags}]
    found = encoded([f"{char}xy" for char in ALL_CHARS], WORD_MODEL, added_tokens=added)
    return [char for char, tokens in zip(ALL_CHARS, found, strict=True) if 1 not in tokens.ids]


def in_same_grapheme(template: str) -> list[str]:
    """The characters that form one grapheme with the `a` in `template`. A map that drops `a` drops them too."""
    units = np.zeros(768, "<u4")
    node = 256 ^ ord("a")
    units[[0, node, 512]] = 256 << 10, (512 ^ node) << 10 | 1 << 8 | ord("a"), 1 << 31
    packed = base64.b64encode(units.nbytes.to_bytes(4, "little") + units.tobytes() + b"\0").decode()
    texts = [template.format(char) for char in ALL_CHARS]
    mapped = normalized(texts, "Precompiled", precompiled_charsmap=packed)
    return [char for char, old, new in zip(ALL_CHARS, texts, mapped, strict=True) if new != old.replace("a", "")]


def grapheme_break_classes() -> dict[str, set[str]]:
    all_text = "".join(ALL_CHARS)
    found = {name: set(regex.findall(rf"\p{{GCB={name}}}", all_text)) for name in BREAKS}
    found["Extend"] = set(in_same_grapheme("a{}")) - found["ZWJ"] - found["SpacingMark"]
    found["Prepend"] = set(ALL_CHARS) - set(in_same_grapheme("{}a\u0301"))
    return found


def classes() -> dict[str, Iterable[str]]:
    bert = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False)
    all_text = "".join(ALL_CHARS)
    marks = changed_chars("BertNormalizer", **bert | {"strip_accents": True})
    return {
        **{name: regex_class(rf"\p{{{name}}}") for name in CATEGORIES + SCRIPTS},
        **{f"break {name}": chars for name, chars in grapheme_break_classes().items()},
        **{
            f"conjunct {name}": regex.findall(rf"\p{{InCB={name}}}", all_text)
            for name in ("Consonant", "Linker", "Extend")
        },
        "break Pictographic": regex.findall(r"\p{Extended_Pictographic}", all_text),
        "space": regex_class(r"\s"),
        "word": regex_class(r"\w"),
        "word letter": word_letters(),
        "punctuation": isolated("BertPreTokenizer"),
        "old punctuation": isolated("Punctuation", behavior="Contiguous"),
        "numeric": isolated("Digits", individual_digits=True),
        "accent": changed_chars("StripAccents"),
        "bert control": [
            char for char, new in changed_chars("BertNormalizer", **bert | {"clean_text": True}).items() if not new
        ],
        "bert chinese": changed_chars("BertNormalizer", **bert | {"handle_chinese_chars": True}),
        "bert accent": [char for char, new in marks.items() if not new],
    }


def pack_mapping(table: dict[str, str]) -> np.ndarray:
    """Each character followed by its replacement, in UTF-8 with a NUL after each entry."""
    entries = (f"{char}{new}\0" for char, new in table.items() if ord(char) not in HANGUL)
    return np.frombuffer("".join(entries).encode(), np.uint8)


def compositions() -> np.ndarray:
    rows = []
    for char in ALL_CHARS:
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
    tables |= {f"map {kind}": pack_mapping(changed_chars(kind)) for kind in ("Lowercase", "NFD", "NFKD")}
    ranks = [(ord(char), rank) for char in ALL_CHARS if (rank := unicodedata2.combining(char))]
    tables["case pairs"] = case_pairs()
    save_file(tables | {"ranks": np.array(ranks, np.uint32), "compositions": compositions()}, TABLES)
