"""Unicode normalization, and the steps behind the `remove=` option."""

import functools
import html
import itertools
import re
import string
import unicodedata
from collections.abc import Callable
from typing import Literal, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

APOSTROPHES = "'’"

# Only the combining marks of Latin, Greek and Cyrillic. U+0338 is excluded, since it turns = into ≠.
ACCENTS = re.compile("[\u0300-\u0337\u0339-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f]")
_POSSIBLE_MARK_RUN = re.compile(r"[^\w\s\x00-\x7f]{64,}")
# An unclosed comment or script runs to the end, as in a browser, which also keeps this linear.
MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b[^<>]*+>.*?(?:</\1\s*+>|\Z)|<[/!?]?[a-z](?:=\s*+\"[^\"<]*+\"|[^<>])*+>",
    re.DOTALL | re.IGNORECASE,
)
REFERENCE = re.compile(r"&[^&\t\n\f ]+")  # an HTML character reference, and what follows it in its word
_OVERLONG_REFERENCE = re.compile(r"&#\d{100,}+;?")


class Memo(dict[Key, Value]):
    """A mapping that computes and caches missing values, so that `str.translate` and `map` mostly stay in C."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Value:
        if len(self) > 200_000:
            self.clear()
        value = self[key] = self._compute(key)
        return value


def normalize(text: str, form: Literal["NFC", "NFD"] = "NFC") -> str:
    if len(text) > 1000 and not text.isascii():
        text = _POSSIBLE_MARK_RUN.sub(_order_marks, text)
    return unicodedata.normalize(form, text)


def _order_marks(run: re.Match[str]) -> str:
    """Sorts a run of combining marks into canonical order, which would take `unicodedata` quadratic time."""
    decomposed = "".join(unicodedata.normalize("NFD", char) for char in run[0])
    groups = itertools.groupby(decomposed, lambda char: unicodedata.combining(char) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)


def may_compose(char: str) -> bool:
    """Whether NFC can merge this character into the one before it."""
    return char >= "\u0300" and unicodedata.normalize("NFD", char)[0] in _composing_chars()


@functools.cache
def _composing_chars() -> frozenset[str]:
    pairs = (entry.split() for entry in map(unicodedata.decomposition, map(chr, range(0xC0, 0x20000))) if entry)
    seconds = {chr(int(pair[1], 16)) for pair in pairs if len(pair) == 2 and not pair[0].startswith("<")}
    hangul = map(chr, (*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)))  # composed by rule, not by table
    return frozenset(seconds.union(hangul))


def strip_accents(text: str) -> str:
    return text if text.isascii() else ACCENTS.sub("", normalize(text, "NFD"))


def strip_html(text: str) -> str:
    return unescape(MARKUP.sub(" ", text) if "<" in text else text)


def unescape(text: str) -> str:
    # Python refuses to read a number of thousands of digits.
    return html.unescape(_OVERLONG_REFERENCE.sub("\ufffd", text)) if "&" in text else text


@functools.cache
def removal_table(digits: bool, punctuation: bool, separate_words: bool) -> Memo[int, str | None]:
    """Returns a table for `str.translate`. With `separate_words`, punctuation becomes a space."""

    def replacement(code_point: int) -> str | None:
        char = chr(code_point)
        if punctuation and (char in string.punctuation or unicodedata.category(char).startswith("P")):
            return " " if separate_words and char not in APOSTROPHES + "_" else None
        return None if digits and char.isdecimal() else char

    return Memo(replacement)
