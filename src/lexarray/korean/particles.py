"""The particles and other suffixes that can follow a noun within a word."""

import functools
from typing import NamedTuple

N_FINALS = 28  # a syllable's final consonant is its number modulo this
# How strongly a suffix indicates a noun. Only nouns take a case. Adverbs take the other particles too, and forms of the
# copula and of 하다 look like verb endings. They are integers, so that sums tie exactly.
CASE, PARTICLE, BARE, PREDICATE = 10, 6, 6, 3

_VOWEL, _RIEUL, _ANY = 1 << 0, 1 << 8, (1 << N_FINALS) - 1
_CONSONANT = _ANY & ~_VOWEL
_AFTER_CASE = "", "는", "도", "만", "의", "만은"
_AFTER_PLURAL = "", "이", "을", "은", "의", "도", "과", "만", "에", "에게", "한테", "로"
_COPULA = "다 고 지 네 나 라 란 야 며 면 든 라는 라고 라니 라면 라서 라도 지만 네요 구나 던데".split()


class Suffix(NamedTuple):
    finals: int  # a bit for each final consonant that it can follow; bit 0 is for none
    weight: int


@functools.cache
def noun_suffixes() -> dict[str, Suffix]:
    """The common strings of up to four syllables that can follow a noun."""

    def stacked(*cases: str) -> list[str]:
        return [case + rest for case in cases for rest in _AFTER_CASE]

    rows = [
        (_ANY, PREDICATE, ["이" + rest for rest in _COPULA]),
        (_ANY, PREDICATE, "인 인데 인가 인지 인듯 임 입니다 이에요 이었다 이었음 이었는데 적 적인 적으로".split()),
        (_ANY, PREDICATE, "하다 하고 하는 하게 하지 한 할 함 해 해서 해요 했다 합니다 된 되는 됐다".split()),
        (_ANY, PREDICATE, ["서"]),  # 에서 in headlines, but also the end of many nouns
        (_VOWEL, PREDICATE, ["였다", "였음", "였는데", "예요", *_COPULA]),
        (_ANY, PARTICLE, "도 만 만은 만큼 까지 부터 보다 보다는 보단 조차 마저 밖에".split()),
        (_CONSONANT, PARTICLE, ["은"]),
        (_VOWEL, PARTICLE, ["는"]),
        (
            _ANY,
            CASE,
            [*"의 엔 에선 처럼 만의 만을 만이 마다 때문에 같은".split(), *stacked("에", "에서", "에게", "한테")],
        ),
        (_ANY, CASE, ["들" + rest for rest in _AFTER_PLURAL]),
        (_CONSONANT, CASE, [*"이 을 이랑 이나 이란 이라는 이라고".split(), *stacked("과")]),
        (_CONSONANT & ~_RIEUL, CASE, stacked("으로", "으로서")),
        (_VOWEL, CASE, ["가", "를", "랑", *stacked("와")]),
        (_VOWEL | _RIEUL, CASE, stacked("로", "로서")),
    ]
    return {text: Suffix(finals, weight) for finals, weight, texts in rows for text in texts}
