"""lx.Korean"""

import copy
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from lexarray.base.errors import InputError, InputTypeError, LoadError
from lexarray.base.locks import cached_property
from lexarray.base.options import check_bool, check_choice, check_int, check_number, check_strings, short_repr
from lexarray.base.state import Saved, State
from lexarray.korean import kiwi, model
from lexarray.korean.tags import STEMS, TAGS, plain

ENGINES = ("kiwi", "native")
# Kiwi cannot return surrogates, and control characters mean nothing to either engine.
UNREADABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_TAG_PREFIXES = sorted({tag[:size] for tag in TAGS for size in (1, 2, len(tag))})
_USER_TAGS = [*TAGS, *(f"{tag}-{kind}" for tag in ("VV", "VA", "VX", "XSA") for kind in "IR")]
_OPTIONS = ("lemmas", "tags", "user_words", "engine", "split_affixes", "stop_stems", "sees_case", "user_score")


@dataclass(frozen=True, init=False)
class Korean(Saved):
    """Cuts Korean into morphemes; give it to `Analyzer` as the unit.

    Args:
        lemmas: give verbs and adjectives their dictionary form, 즐겁다, not the stem 즐겁.
        tags: keep only these parts of speech: Kiwi's tags, or their starts ("NN", "V").
        user_words: words to keep whole: strings, which are proper nouns, (word, tag) pairs, or a dict of tags.
        engine: "kiwi", from the extra `ko`; or "native", which is built in and far faster.
        split_affixes: part 불 from 만족, and 깨끗 from 하다.
        stop_stems: a stop word that is a stem, such as 있, also stops its verb.
        sees_case: Kiwi reads a text before it is put in lower case, and so knows LG전자.
        user_score: how much Kiwi prefers a user word to other readings.

    >>> Korean(engine="native").pos("깨끗한 화면")
    [('깨끗하다', 'VA'), ('ㄴ', 'ETM'), ('화면', 'NNG')]
    """

    _in_state = *_OPTIONS, "_version"

    lemmas: bool
    tags: tuple[str, ...] | None
    user_words: tuple[tuple[str, str], ...]
    engine: str
    split_affixes: bool
    stop_stems: bool
    sees_case: bool
    user_score: float

    def __init__(
        self,
        lemmas: bool = True,
        tags: Iterable[str] | None = None,
        user_words: Iterable[str | tuple[str, str]] | Mapping[str, str] = (),
        *,
        engine: str = "kiwi",
        split_affixes: bool = False,
        stop_stems: bool = True,
        sees_case: bool = True,
        user_score: float = 10,
    ) -> None:
        if tags is not None:
            tags = tuple(
                check_choice("A tag", plain(tag.upper()), _TAG_PREFIXES) for tag in check_strings("tags", tags)
            )
            if not tags:
                raise InputError("tags is empty, which would keep nothing. Pass tags=None to keep everything.")
        if isinstance(user_words, str | set | frozenset):
            user_words = (
                sorted(user_words, key=str)
                if not isinstance(user_words, str)
                else check_strings("user_words", user_words)
            )
        if not isinstance(user_words, Iterable):
            raise InputTypeError(f"user_words must be a list of words, not {short_repr(user_words)}.")
        entries = user_words.items() if isinstance(user_words, Mapping) else user_words
        vars(self).update(
            lemmas=check_bool("lemmas", lemmas),
            tags=tags,
            user_words=tuple(_as_stem(*_user_word(entry)) for entry in entries),
            engine=check_choice("engine", engine, ENGINES),
            split_affixes=check_bool("split_affixes", split_affixes),
            stop_stems=check_bool("stop_stems", stop_stems),
            sees_case=check_bool("sees_case", sees_case),
            user_score=check_number("user_score", user_score, 0, 1000),
            _version=model.VERSION,
        )
        if self.engine == "native":
            check_int("The number of user words", len(self.user_words), 0, model.MAX_USER_WORDS)
            check_int(
                "The length of a user word",
                max((len(word) for word, _ in self.user_words), default=1),
                1,
                model.MAX_USER_WORD,
            )

    def pos(self, text: str) -> list[tuple[str, str]]:
        """Each morpheme of one text with its tag, punctuation included and in its own letter case."""
        if not isinstance(text, str):
            raise InputTypeError(
                f"This takes one text, not {short_repr(text)}. For many, use lx.Analyzer(korean).tokens(texts)."
            )
        tagged: list[tuple[str, str]] = self._tagger.tagged(text)
        return tagged

    def morphs(self, text: str) -> list[str]:
        """The morphemes of one text, as `pos` has them."""
        return [form for form, _ in self.pos(text)]

    def nouns(self, text: str) -> list[str]:
        """The nouns, pronouns and numerals of one text."""
        return [form for form, tag in self.pos(text) if tag.startswith("N")]

    @cached_property
    def _tagger(self) -> Any:
        from lexarray.analysis.analyzer import Analyzer  # which takes a Korean, and so imports this module

        # Of a copy, or a cycle would keep the model loaded until Python next collects.
        return Analyzer(copy.copy(self), lower=False, symbols=True)._scheme

    def _state(self) -> State:
        version = (
            {"kiwi_model": kiwi.model_version()} if self.engine == "kiwi" else {"native_model": vars(self)["_version"]}
        )
        return State({name: getattr(self, name) for name in _OPTIONS} | version)

    def _restore(self, state: State) -> None:
        Korean.__init__(self, **state.pick(_OPTIONS))
        # They are stems already, and a stem may end in 다 itself.
        vars(self)["user_words"] = tuple(map(_user_word, state.get("user_words")))
        if self.engine == "kiwi":
            kiwi.require_version(state.get("kiwi_model"), "any_kiwi" in state.waivers)
        elif not model.path_of(version := check_int("native_model", state.get("native_model"))).exists():
            raise LoadError(f"This was made with version {version} of the native Korean model. Upgrade lexarray.")
        else:
            vars(self)["_version"] = version


def _user_word(entry: Any) -> tuple[str, str]:
    pair = (entry, "NNP") if isinstance(entry, str) else entry
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and all(isinstance(part, str) for part in pair)):
        raise InputTypeError(f'A user word is a string or a pair such as ("존맛", "NNG"), not {short_repr(entry)}.')
    if not pair[0].strip() or UNREADABLE.search(pair[0]):
        raise InputError(f"The user word {short_repr(pair[0])} is empty or holds control characters. Leave it out.")
    return pair[0].strip(), check_choice("A user word's tag", pair[1].upper(), _USER_TAGS)


def _as_stem(word: str, tag: str) -> tuple[str, str]:
    return (word.removesuffix("다") or word if plain(tag) in STEMS else word), tag
