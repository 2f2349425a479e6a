"""Checks and saves the options for Korean morphemes."""

import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lexarray.base.errors import InputError, InputTypeError, LoadError
from lexarray.base.options import check_bool, check_choice, check_int, check_number, check_strings, short_repr
from lexarray.base.state import Saved, State
from lexarray.korean import kiwi, model
from lexarray.korean.tags import PREDICATE_TAGS, TAGS, base_tag

ENGINES = ("kiwi", "native")
# Kiwi cannot return surrogates, and control characters mean nothing to either engine.
CONTROL_CHARS = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_TAG_PREFIXES = sorted({tag[:size] for tag in TAGS for size in (1, 2, len(tag))})
_USER_TAGS = [*TAGS, *(f"{tag}-{suffix}" for tag in ("VV", "VA", "VX", "XSA") for suffix in "IR")]
OPTIONS = ("lemmas", "tags", "user_words", "engine", "split_affixes")


class SavedRules(NamedTuple):
    """Rules that are not options. They are saved, so that a model keeps those of the release that made it."""

    stop_stems: bool = True  # a stop word that is a stem, such as 있, also removes its verb
    sees_case: bool = True  # Kiwi reads a text before it is lowercased, and so recognizes LG전자
    user_score: float = 10  # how much Kiwi prefers a user word to other analyses
    native_model: int = 1  # the version of the built-in model


@dataclass(frozen=True, init=False)
class KoreanOptions(Saved):
    """The options of `lx.Korean`, which documents them."""

    _in_state = *OPTIONS, "_rules"

    lemmas: bool
    tags: tuple[str, ...] | None
    user_words: tuple[tuple[str, str], ...]
    engine: str
    split_affixes: bool
    _rules: SavedRules = field(repr=False)

    def __init__(
        self,
        lemmas: bool = True,
        tags: Iterable[str] | None = None,
        user_words: Iterable[str | tuple[str, str]] | Mapping[str, str] = (),
        *,
        engine: str = "native",
        split_affixes: bool = False,
    ) -> None:
        if tags is not None:
            names = check_strings("tags", tags)
            tags = tuple(check_choice("A tag", base_tag(name.upper()), _TAG_PREFIXES) for name in names)
            if not tags:
                raise InputError("tags is empty, which would keep nothing. Pass tags=None to keep everything.")
        if isinstance(user_words, str) or not isinstance(user_words, Iterable):
            check_strings("user_words", user_words)  # which raises the error for this
        if isinstance(user_words, set | frozenset):
            user_words = sorted(user_words, key=str)
        entries = user_words.items() if isinstance(user_words, Mapping) else user_words
        vars(self).update(
            lemmas=check_bool("lemmas", lemmas),
            tags=tags,
            user_words=tuple(_as_stem(*_user_word(entry)) for entry in entries),
            engine=check_choice("engine", engine, ENGINES),
            split_affixes=check_bool("split_affixes", split_affixes),
            _rules=SavedRules(native_model=model.VERSION),
        )
        if self.engine == "native":
            longest = max((len(word) for word, _ in self.user_words), default=1)
            check_int("The number of user words", len(self.user_words), 0, model.MAX_USER_WORDS)
            phrases = sum(len(word.split()) > 1 for word, _ in self.user_words)
            check_int("The number of user words with spaces", phrases, 0, model.MAX_USER_PHRASES)
            check_int("The length of a user word", longest, 1, model.MAX_USER_WORD)

    def _state(self) -> State:
        settings = {name: getattr(self, name) for name in OPTIONS} | self._rules._asdict()
        return State(settings | ({"kiwi_model": kiwi.model_version()} if self.engine == "kiwi" else {}))

    def _restore(self, state: State) -> None:
        KoreanOptions.__init__(self, **state.pick(OPTIONS))
        version = model.VERSION
        if self.engine == "kiwi":
            kiwi.require_version(state.get("kiwi_model", str | None), "any_kiwi" in state.waivers)
        else:
            version = check_int("native_model", state.get("native_model"))
            if not model.path_of(version).exists():
                raise LoadError(f"This was made with version {version} of the native Korean model. Upgrade lexarray.")
        score = check_number("user_score", state.get("user_score"), 0, 1000)
        vars(self)["_rules"] = SavedRules(state.get("stop_stems", bool), state.get("sees_case", bool), score, version)
        # The saved words are already stems, and a stem may itself end in 다.
        vars(self)["user_words"] = tuple(map(_user_word, state.get("user_words", list | tuple)))


def saved_rules(korean: KoreanOptions) -> SavedRules:
    return korean._rules


def _user_word(entry: Any) -> tuple[str, str]:
    pair = (entry, "NNP") if isinstance(entry, str) else entry
    is_pair = isinstance(pair, tuple | list) and len(pair) == 2
    if is_pair and isinstance(pair[1], numbers.Real) and not isinstance(pair[1], bool):  # a score from lx.new_words
        pair = pair[0], "NNP"
    if not (is_pair and all(isinstance(part, str) for part in pair)):
        raise InputTypeError(f'A user word is a string or a pair such as ("존맛", "NNG"), not {short_repr(entry)}.')
    if not pair[0].strip() or CONTROL_CHARS.search(pair[0]):
        raise InputError(f"The user word {short_repr(pair[0])} is empty or contains control characters. Remove it.")
    return pair[0].strip(), check_choice("A user word's tag", pair[1].upper(), _USER_TAGS)


def _as_stem(word: str, tag: str) -> tuple[str, str]:
    """Removes the final 다 from the dictionary form of a verb or an adjective."""
    return (word.removesuffix("다") or word if base_tag(tag) in PREDICATE_TAGS else word), tag
