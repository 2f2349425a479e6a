"""Finds the ends of Korean sentences that have no final punctuation, from the tags of the words on either side."""

import enum
import functools
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from lexarray.base.types import Array, Longs
from lexarray.korean.native_scheme import NativeKoreanScheme
from lexarray.korean.options import KoreanOptions
from lexarray.words import folding

_MAX_WORD = 12  # syllables that are tagged. A longer word lacks spaces, and only its ends matter.
_CACHED_WORDS = 1 << 16
_HANGUL = "가-힣\u1100-\u11ff"
_TRAILING = "ㄱ-ㅣ.…!?~^;♡♥★☆♪☀-➿\U0001f1e6-\U0001faff\u200d\ufe0f"  # laughter, emoji and the like
# Only words that end in one of these are tagged, which saves most of the time. Decomposed words end in a jamo.
_LAST_SYLLABLES = (
    "다요까죠네라자니냐지어아야해줘와봐래게군걸데나가오소마음임함됨남짐옴봄감용당여욤염쇼려워돼켜꺼써파퍼러져쳐셔겨혀빠뻐내대구먼세렴삼슴"
    "넹넴욥효유숑죵쥬징냥노랴담뎅궁\u1100-\u11ff"
)
# A word, what trails it, and the next word. Possessive quantifiers and the first lookbehind keep the search linear.
_WORD = re.compile(
    rf"(?<![{_HANGUL}])([{_HANGUL}]++)(?<=[{_LAST_SYLLABLES}])((?:[^\S\n]*+(?:[{_TRAILING}]|:-?[()D]))*+)(\s*+)"
    rf"(?=([{_HANGUL}]++|[\w\"'“‘\[#@]))"
)
_QUOTATION = re.compile(r'"[^"\n]{1,300}"|“[^“”\n]{1,300}”|‘[^‘’\n]{1,300}’|\([^()\n]{1,300}\)|\'[^\'\n]{1,100}\'')

# Words that continue a sentence after an ending, as in 좋다 라고, 갈까 말까 and 살다 보니.
_QUOTATIVES = frozenset(
    "고 라고 라며 라는 라면서 라던 란 이라고 이라는 하고 하며 하는 하면서 하던 는 등 등의 요".split()
)
_AUXILIARIES = frozenset("싶 하 보 말 못하 않 주 버리 치 생각 해도 할 때문".split())
# Each word is tagged alone, and the model then takes these for connectives.
_RARELY_CONNECTIVE = ("있니", "없니", "같아", "싶어", "몰라", "싫어")
_ADDRESSING = ("요", "죠", "니다", "니까", "시오", "시다", "용", "여", "욤", "염", "니당", "쇼")


class _Ending(enum.IntEnum):
    NONE = 0
    WEAK = 1  # ends a sentence only before laughter or an emoji: 맛있어 ㅎㅎ
    PLAIN = 2  # is also used inside sentences: 좋다 싶으면
    POLITE = 3  # hardly ever is


@functools.cache
def _tagger() -> NativeKoreanScheme:
    return NativeKoreanScheme(korean=KoreanOptions(lemmas=False), lower=False, symbols=True, unify=folding.RULES)


def _tag(word: str) -> list[tuple[str, str]]:
    """The only use of the model: a word's morphemes and tags. As a text by itself, any word would end one."""
    return _tagger().tagged(word, uses_context=False) or [(word, "UN")]


@functools.lru_cache(_CACHED_WORDS)
def _ending(word: str) -> _Ending:
    word = unicodedata.normalize("NFC", word)
    morphemes = [pair for pair in _tag(word) if pair[1] != "Z_CODA"] or [(word, "UN")]  # as in 좋아용
    form, tag = morphemes[-1]
    tags = [tag for _, tag in morphemes]
    if form == "ㅁ" or (form == "음" and tag != "EF"):  # which also makes nouns: 진지함
        return _Ending.WEAK
    if word == "보다":  # mostly the particle of comparison, written apart
        return _Ending.WEAK
    if tag == "EC" and (word.endswith(_RARELY_CONNECTIVE) or (form == "니" and tags[-2:-1] in (["EP"], ["VCP"]))):
        return _Ending.PLAIN
    if tag == "EF":
        return _Ending.POLITE if word.endswith(_ADDRESSING) else _Ending.PLAIN
    if form == "요" and len(tags) > 1 and tags[-2] in ("EF", "EC"):
        return _Ending.POLITE
    if tag == "EC" and word.endswith(("요", "니다")):
        return _Ending.POLITE
    return _Ending.WEAK if tag == "EC" and not word.endswith(("게", "데")) else _Ending.NONE


@functools.lru_cache(_CACHED_WORDS)
def _continues(word: str) -> bool:
    """Whether the word, after a plain ending, belongs to the same sentence."""
    form, tag = _tag(word)[0]
    return tag.startswith(("J", "E", "XS")) or tag == "VX" or form in _AUXILIARIES or word == "보다"


def _ends_sentence(word: str, trailing: str, following: str) -> bool:
    if not (ending := _ending(word[-_MAX_WORD:])) or following in _QUOTATIVES:
        return False
    if ending is _Ending.WEAK:
        return bool(trailing.strip(" .…"))
    if ending is _Ending.POLITE or trailing:
        return True
    # Two plain endings in a row are mostly a pair: 왔다 갔다, 좋다 싫다.
    is_pair = len(word) == len(following) <= 3 and word[-1] == following[-1]
    return not (is_pair or _continues(following[:_MAX_WORD]))


def _breaks(sentence: str) -> Iterator[tuple[int, int]]:
    """Yields where each sentence but the last ends, and where the next starts."""
    quotations = _QUOTATION.finditer(sentence)
    opened = closed = 0
    for match in _WORD.finditer(sentence):
        word, trailing, space, following = match.groups()
        if (space or trailing) and _ends_sentence(word, trailing, following):
            while closed <= match.end(2):
                opened, closed = found.span() if (found := next(quotations, None)) else (len(sentence) + 1,) * 2
            if match.end(2) <= opened:
                yield match.span(3)


def split_at_endings(texts: list[str], sentences: Longs, has_hangul: Array) -> Longs:
    """Splits sentences further. Each is a row, a start and an end."""
    indices = np.flatnonzero(has_hangul)
    gaps = [
        (index, start + end, start + next_start)
        for index, (row, start, stop) in zip(indices.tolist(), sentences[indices].tolist(), strict=True)
        for end, next_start in _breaks(texts[row][start:stop])
    ]
    owners, ends, starts = np.array(gaps, np.int64).reshape(-1, 3).T
    split = np.repeat(sentences, np.bincount(owners, minlength=len(sentences)) + 1, axis=0)
    before = owners + np.arange(len(owners))
    split[before, 2], split[before + 1, 1] = ends, starts
    return split
