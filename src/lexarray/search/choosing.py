"""Tells the language of a corpus from its first texts, and picks analyzers for it."""

import functools
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from lexarray.words.analyzer import Analyzer
from lexarray.words.function_words import FUNCTION_WORDS
from lexarray.words.morphemes.options import Korean
from lexarray.words.unifying import UNSPACED

SAMPLE = 1000  # texts
_START = 200  # characters of each
_SCRIPTS = {
    "korean": re.compile("[가-힣]"),
    "ideographic": re.compile("[\u3040-\u30ff\u3400-\u9fff]"),
    "unspaced": UNSPACED,
}
# A syllable or an ideograph says as much as three letters, and these languages quote much English.
_LEAST_SCRIPT_SHARE = 0.15
_LEAST_FUNCTION_SHARE = 0.08
_CONTENT_TAGS = "NNG NNP NR VV VA XR MAG SL SH SN".split()
_DESCRIPTIONS = {
    "english": "English stems, without stop words",
    "korean": "Korean morphemes, without particles and endings",
    "ideographic": "characters and their bigrams",
    "unspaced": "character bigrams",
    None: "plain words",
}


def evidence_in(texts: Iterable[Any]) -> Counter[str]:
    """Counts that add up over texts. Token lists are cut already, and say nothing."""
    starts = " ".join(text[:_START] for text in texts if isinstance(text, str)).lower()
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


def _characters(shortest: int) -> Analyzer:
    return Analyzer("char", remove=["punctuation"], stop_words=[" "], ngrams=(shortest, 2))


@functools.cache
def for_search(language: str | None) -> Analyzer:
    if language == "english":
        return Analyzer(stem="english", stop_words="english")
    if language == "korean":
        return Analyzer(Korean(engine="native", tags=_CONTENT_TAGS), stem="english", stop_words="english")
    if language in ("ideographic", "unspaced"):
        return _characters(1 if language == "ideographic" else 2)  # one ideograph can be a word
    return Analyzer()


@functools.cache
def for_keywords(language: str | None) -> Analyzer:
    if language in ("ideographic", "unspaced"):
        return _characters(2)
    stop_words = FUNCTION_WORDS["english"] + FUNCTION_WORDS.get(language or "", [])
    if language == "korean":
        return Analyzer(Korean(engine="native", tags=["NNG", "NNP", "SL"]), stop_words=stop_words, remove=["html"])
    return Analyzer(stop_words=stop_words, remove=["html"], min_length=2)


def description_of(analyzer: Analyzer) -> str:
    return next(
        (words for language, words in _DESCRIPTIONS.items() if for_search(language) == analyzer), repr(analyzer)
    )
