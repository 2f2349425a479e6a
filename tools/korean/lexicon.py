"""Makes short texts from the words that Kiwi knows, so that the model also covers those that the corpora lack."""

import functools
import itertools
import random
import re
from collections.abc import Iterator

import numpy as np

from tools.korean.label import Labelled, kiwi, label

_MAX_NAME_LENGTH = 4  # longer names are rare, and usually stay whole as unknown words
_HANGUL = re.compile("[가-힣]+")
# An ending for each way in which a stem can change, with what makes Kiwi read it so.
_ENDINGS = [
    *((ending, "EF", ".") for ending in ("어", "어요", "습니다", "네요", "을까")),
    *((ending, "EC", " 좋다.") for ending in ("어", "고", "으면", "은데")),
    *((ending, "ETM", " 사람") for ending in ("은", "을", "는")),
    ("었", "EP", "다."),
    ("음", "ETN", " 없이"),
    ("는다", "EF", "."),
]
_VERBS_ONLY, _ADJECTIVES_ONLY = ("는", "는다"), ("은데",)
_PREFIXES, _NOUNS_AFTER = "재비미불무초", ("때문에", "문제가", "기간", "관련", "방법을")
_ENDING_SYLLABLES = "고기게지자어아다도서면니나네은을는"
_PARTICLES = [("이", "JKS"), ("을", "JKO"), ("은", "JX"), ("도", "JX"), ("에", "JKB"), ("으로", "JKB"), ("의", "JKG")]


@functools.cache
def known_words() -> dict[tuple[str, str], int]:
    """Kiwi's number for each form and tag of the standard language. Frequent ones have low numbers."""
    found: dict[tuple[str, str], int] = {}
    for number in range(1 << 24):
        try:
            morpheme = kiwi().morpheme(number)
        except ValueError:  # past the last
            break
        if not morpheme.dialect and _HANGUL.fullmatch(morpheme.form):
            found.setdefault((morpheme.form, morpheme.tag), number)
    return found


def labelled() -> Labelled:
    """Each form that Kiwi reads as it was meant. It never gives the others, so the model should not either."""
    forms, texts = zip(*_texts(), strict=True)
    lines, tokens = label(texts, only_word=1)
    numbers, kept = {"": 0}, []
    for form, token in zip(forms, tokens[::2].tolist(), strict=True):
        if lines[token].partition("\t")[2].startswith(f"{form} "):
            kept += numbers.setdefault(lines[token], len(numbers)), 0
    return Labelled(list(numbers), np.array(kept, np.int32))


def _texts() -> Iterator[tuple[str, str]]:
    """Each word, and a text whose second word is a form of it."""
    join, choose = kiwi().join, random.Random(0).choice
    stems = {form for form, tag in known_words() if tag.startswith(("VV", "VA"))}
    for form, tag in sorted(known_words()):
        if tag.startswith(("VV", "VA")):
            excluded = _ADJECTIVES_ONLY if tag.startswith("VV") else _VERBS_ONLY
            for ending, ending_tag, rest in _ENDINGS:
                if ending not in excluded:
                    yield form, f"너무 {join([(form, tag), (ending, ending_tag)])}{rest}"
        elif tag == "NNG" or (tag == "NNP" and 1 < len(form) <= _MAX_NAME_LENGTH):
            # A noun that looks like a verb with an ending needs more evidence to be read as a noun.
            is_like_verb = form[:-1] in stems and form[-1] in _ENDING_SYLLABLES
            for particle in _PARTICLES if is_like_verb else [choose(_PARTICLES)]:
                yield form, f"그 {join([(form, tag), particle])} 있다."
            if tag == "NNG":
                yield form, f"그 {form} 때문에"
            if tag == "NNG" and len(form) == 2:
                everywhere = itertools.product(_PREFIXES, _NOUNS_AFTER)
                for prefix, noun in everywhere if is_like_verb else [(choose(_PREFIXES), choose(_NOUNS_AFTER))]:
                    yield prefix, f"그 {prefix}{form} {noun}"
        elif tag == "XR":
            yield form, f"너무 {form}하다."
        elif tag == "MAG":
            yield form, f"너무 {form} 간다."


def recombined(texts: list[str], count: int) -> Iterator[str]:
    """Joins parts of different texts, and leaves out some spaces, so that known words meet new neighbors."""
    rng, rows = random.Random(0), [words for words in map(str.split, texts) if words]
    for _ in range(count):
        words, (*others, last) = [], rng.sample(rows, 3)
        for row in others:
            start = rng.randrange(len(row))
            words += row[start : start + rng.randint(1, 5)]
        words += last[-rng.randint(1, 5) :]  # a real end: texts seldom stop at a particle
        dropped = rng.choice((0, 0, 0.2, 0.6))
        yield "".join(word + " " * (rng.random() >= dropped) for word in words)
