"""Korean morphemes, from Kiwi."""

import functools
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from lexarray.base.options import choice, flag, shown, strings
from lexarray.base.state import Saved, State
from lexarray.words import cleaning, kiwi, passes
from lexarray.words.schemes.native import NativeScheme

TAGS = (
    "NNG NNP NNB NR NP VV VA VX VCP VCN MM MAG MAJ IC JKS JKC JKG JKO JKB JKV JKQ JX JC EP EF EC ETN ETM XPN XSN "
    "XSV XSA XSM XR SF SP SS SSO SSC SE SO SW SL SH SN SB UN W_URL W_EMAIL W_HASHTAG W_MENTION W_SERIAL W_EMOJI "
    "Z_CODA Z_SIOT USER0 USER1 USER2 USER3 USER4"
).split()
_TAG_PREFIXES = sorted({tag[:size] for tag in TAGS for size in (1, 2, len(tag))})

# Kiwi's time grows faster than a text's length, so long texts go to it in stretches.
_STRETCH = 4000
_LAST_BREAK = re.compile(r".*[.!?\n]\s|.*\s", re.DOTALL)
# Kiwi cannot return surrogates, and control characters mean nothing to it.
_UNREADABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True, init=False)
class Korean(Saved):
    """Cuts Korean into morphemes; give it to `Analyzer` as the unit.

    Args:
        lemmas: give verbs and adjectives their dictionary form, 즐겁다, not the stem 즐겁.
        tags: keep only these parts of speech: Kiwi's tags, or their starts ("NN", "V").
        user_words: words to keep whole, each a string (a proper noun) or a (word, tag) pair.
    """

    _in_state = "lemmas", "tags", "user_words"

    lemmas: bool
    tags: tuple[str, ...] | None
    user_words: tuple[tuple[str, str], ...]

    def __init__(
        self, lemmas: bool = True, tags: Iterable[str] | None = None, user_words: Iterable[str | tuple[str, str]] = ()
    ) -> None:
        if tags is not None:
            tags = tuple(choice("A tag", tag.upper(), _TAG_PREFIXES) for tag in strings("tags", tags))
            if not tags:
                raise ValueError("tags is empty, which would keep nothing. Pass tags=None to keep everything.")
        if isinstance(user_words, str | set | frozenset):
            user_words = strings("user_words", user_words)
        object.__setattr__(self, "lemmas", flag("lemmas", lemmas))
        object.__setattr__(self, "tags", tags)
        object.__setattr__(self, "user_words", tuple(map(_user_word, user_words)))

    def _state(self) -> State:
        return State({name: getattr(self, name) for name in self._in_state} | {"kiwi_model": kiwi.model_version()})

    def _restore(self, state: State) -> None:
        state.require_version("kiwi_model", kiwi.model_version(), "Kiwi's model, kiwipiepy_model", "any_kiwi")
        Korean.__init__(self, *(state.settings[name] for name in self._in_state))


def _user_word(entry: Any) -> tuple[str, str]:
    pair = (entry, "NNP") if isinstance(entry, str) else entry
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], str)):
        raise TypeError(f'A user word is a string or a pair such as ("존맛", "NNG"), not {shown(entry)}.')
    if not pair[0].strip() or _UNREADABLE.search(pair[0]):
        raise ValueError(f"The user word {shown(pair[0])} is empty or holds control characters. Leave it out.")
    return pair[0].strip(), choice("A user word's tag", pair[1], TAGS)


@dataclass(frozen=True, kw_only=True)
class KoreanScheme(NativeScheme):
    """Its unit is a Korean, or the word for the default one."""

    name: ClassVar[str] = "korean"

    @functools.cached_property
    def korean(self) -> Korean:
        return self.unit if isinstance(self.unit, Korean) else Korean()

    def unit_state(self) -> State:
        return State(super().unit_state().settings | self.korean._state().settings)

    @classmethod
    def restore_unit(cls, state: State) -> Any:
        korean = Korean._restored(state)
        return "korean" if state.settings["unit"] == "korean" and korean == Korean() else korean

    def clean(self, text: str) -> str:
        return self._clean(text, words_apart=True, emoji_apart=True)

    @property
    def splits_in_python(self) -> bool:
        return True

    def clean_stop_words(self, words: list[str]) -> list[str]:
        return [word.translate(_typed_jamo()) for word in super().clean_stop_words(words)]

    def split(self, texts: Iterator[str], threads: int) -> Iterator[list[str]]:
        # User words are cleaned as the texts are, or "BTS" would never match.
        cleaned = ((self.clean(word).strip(), tag) for word, tag in self.korean.user_words)
        analyser = kiwi.kiwi_for(tuple((word, tag) for word, tag in cleaned if word))
        analyse = functools.partial(analyser.tokenize, compatible_jamo=True)
        ends_text: deque[bool] = deque()
        failures: list[BaseException] = []

        def stretches() -> Iterator[str]:
            try:
                for text in texts:
                    for stretch, is_last in _stretches(_UNREADABLE.sub(" ", self.clean(text))):
                        ends_text.append(is_last)
                        yield stretch
            except BaseException as error:  # Kiwi pulls from C++, where an exception is not safe
                failures.append(error)

        tokens: list[str] = []
        for morphemes in analyse(stretches()) if threads > 1 else map(analyse, stretches()):
            tokens += self._tokens(morphemes)
            if ends_text.popleft():
                yield tokens
                tokens = []
        if failures:
            raise failures[0]

    def _tokens(self, morphemes: list[Any]) -> list[str]:
        if (tags := self.korean.tags) is not None:
            # Matching the start also passes over suffixes, as in VA-I.
            morphemes = [morpheme for morpheme in morphemes if morpheme.tag.startswith(tags)]
        tokens = []
        for form in [m.lemma for m in morphemes] if self.korean.lemmas else [m.form for m in morphemes]:
            if form.isalnum() or any(map(str.isalnum, form)):
                tokens.append(form)
            elif self.symbols:
                tokens += self._symbols_of[form]
        return tokens

    @functools.cached_property
    def _symbols_of(self) -> cleaning.Memo[str, list[str]]:
        scheme = NativeScheme(symbols=True)
        return cleaning.Memo(lambda run: passes.tokens([run], scheme, 1)[0])


def _stretches(text: str) -> Iterator[tuple[str, bool]]:
    start = 0
    while len(text) - start > _STRETCH:
        found = _LAST_BREAK.match(text, start + _STRETCH // 2, start + _STRETCH)
        end = found.end() if found else start + _STRETCH
        yield text[start:end], False
        start = end
    yield text[start:], True


@functools.cache
def _typed_jamo() -> dict[int, str]:
    """From the final consonants in Kiwi's documentation (U+11AB) to those on a keyboard (ㄴ)."""
    finals = range(0x11A8, 0x11C3)
    return {point: unicodedata.lookup(unicodedata.name(chr(point)).replace("JONGSEONG", "LETTER")) for point in finals}
