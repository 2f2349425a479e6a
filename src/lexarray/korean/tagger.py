"""lx.Korean: the options, and part-of-speech tagging with them."""

import copy

from lexarray.base.errors import InputTypeError
from lexarray.base.locks import cached_property
from lexarray.base.options import short_repr
from lexarray.korean.kiwi_scheme import KiwiScheme
from lexarray.korean.native_scheme import NativeKoreanScheme
from lexarray.korean.options import KoreanOptions
from lexarray.korean.scheme import KoreanScheme
from lexarray.words import unifying


class Korean(KoreanOptions):
    """Cuts Korean into morphemes; give it to `Analyzer` as the unit.

    Args:
        lemmas: give verbs and adjectives their dictionary form, 즐겁다, not the stem 즐겁.
        tags: keep only these parts of speech: Kiwi's tags, or their starts ("NN", "V").
        user_words: words to keep whole: strings, which are proper nouns, (word, tag) pairs, or a dict of tags.
        engine: "kiwi", from the extra `ko`; or "native", which is built in and far faster.
        split_affixes: part 불 from 만족, and 깨끗 from 하다.

    >>> Korean(engine="native").pos("깨끗한 화면")
    [('깨끗하다', 'VA'), ('ㄴ', 'ETM'), ('화면', 'NNG')]
    """

    def pos(self, text: str) -> list[tuple[str, str]]:
        """Each morpheme of one text with its tag, punctuation included and in its own letter case."""
        if not isinstance(text, str):
            raise InputTypeError(
                f"This takes one text, not {short_repr(text)}. For many, use lx.Analyzer(korean).tokens(texts)."
            )
        return self._scheme.tagged(text)

    def morphs(self, text: str) -> list[str]:
        """The morphemes of one text, as `pos` has them."""
        return [form for form, _ in self.pos(text)]

    def nouns(self, text: str) -> list[str]:
        """The nouns, pronouns and numerals of one text."""
        return [form for form, tag in self.pos(text) if tag.startswith("N")]

    @cached_property
    def _scheme(self) -> KoreanScheme:
        # With a copy, or a reference cycle would keep the model loaded until the next garbage collection.
        return ENGINE_SCHEMES[self.engine](korean=copy.copy(self), lower=False, symbols=True, unify=unifying.RULES)


ENGINE_SCHEMES = {"kiwi": KiwiScheme, "native": NativeKoreanScheme}
