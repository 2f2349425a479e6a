"""The analyzers that search and keywords pick for each language."""

import functools

from lexarray.analysis.analyzer import Analyzer
from lexarray.korean.tagger import Korean
from lexarray.words.function_words import FUNCTION_WORDS

_CONTENT_TAGS = "NNG NNP NR VV VA XR MAG SL SH SN".split()
_DESCRIPTIONS = {
    "english": "English stems, without stop words",
    "korean": "Korean morphemes, without particles and endings",
    "ideographic": "characters and their bigrams",
    "unspaced": "character bigrams",
    None: "plain words",
}


def _characters(shortest: int, *removed: str) -> Analyzer:
    return Analyzer("char", remove=["punctuation", *removed], stop_words=list(" \t\n\r\v\f"), ngrams=(shortest, 2))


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
        return _characters(2, "html")
    stop_words = FUNCTION_WORDS["english"] + FUNCTION_WORDS.get(language or "", [])
    if language == "korean":
        return Analyzer(Korean(engine="native", tags=["NNG", "NNP", "SL"]), stop_words=stop_words, remove=["html"])
    return Analyzer(stop_words=stop_words, remove=["html"], min_length=2)


def description_of(analyzer: Analyzer) -> str:
    return next(
        (words for language, words in _DESCRIPTIONS.items() if for_search(language) == analyzer), repr(analyzer)
    )
