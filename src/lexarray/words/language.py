"""Tells the language or the script of a corpus from the starts of its texts."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from lexarray.words.function_words import FUNCTION_WORDS
from lexarray.words.unifying import UNSPACED

SAMPLE = 1000  # texts
_START = 200  # characters of each
_SCRIPTS = {
    "korean": re.compile("[가-힣]"),
    "ideographic": re.compile("[\u3040-\u30ff\u3400-\u9fff]"),
    "unspaced": UNSPACED,
}
_DENSE = re.compile(f"[\u1100-\u11ff\u3040-\u9fff가-힣]|{UNSPACED.pattern}")
# A syllable or an ideograph says as much as three letters, and these languages quote much English.
_LEAST_SCRIPT_SHARE = 0.15
_LEAST_FUNCTION_SHARE = 0.08


def _starts(texts: Iterable[Any]) -> str:
    """Token lists are cut already, and say nothing."""
    return " ".join(text[:_START] for text in texts if isinstance(text, str))


def sample_of(texts: list[Any]) -> list[Any]:
    return texts[:: max(len(texts) // SAMPLE, 1)]


def is_mostly_korean(texts: Iterable[Any]) -> bool:
    starts = _starts(texts)
    return 5 * len(_SCRIPTS["korean"].findall(starts)) > 2 * sum(map(str.isalpha, starts))


def is_dense_script(texts: Iterable[Any]) -> bool:
    """Whether words carry endings, as in Korean, or have no spaces between them."""
    starts = _starts(texts)
    return 5 * len(_DENSE.findall(starts)) > len(starts)


def evidence_in(texts: Iterable[Any]) -> Counter[str]:
    """Counts that add up over texts."""
    starts = _starts(texts).lower()
    words = Counter(re.findall(r"[^\W\d]+(?:'\w+)?", starts))
    found = Counter({"letters": sum(map(str.isalpha, starts)), "words": words.total()})
    found.update({name: len(script.findall(starts)) for name, script in _SCRIPTS.items()})
    found.update({name: sum(words.get(word, 0) for word in own) for name, own in FUNCTION_WORDS.items()})
    return found


def language_of(evidence: Counter[str]) -> str | None:
    """A key of FUNCTION_WORDS or of _SCRIPTS. Chinese and Japanese are "ideographic", and Thai is "unspaced"."""
    script = max(("korean", "unspaced"), key=evidence.__getitem__)
    if evidence[script] > _LEAST_SCRIPT_SHARE * evidence["letters"]:
        return "ideographic" if script == "unspaced" and 2 * evidence["ideographic"] > evidence[script] else script
    language = max(FUNCTION_WORDS, key=evidence.__getitem__)
    return language if evidence[language] > _LEAST_FUNCTION_SHARE * evidence["words"] else None
