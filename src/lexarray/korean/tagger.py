"""lx.Korean: the options, and part-of-speech tagging with them."""

import copy

from lexarray.base.errors import InputTypeError
from lexarray.base.locks import cached_property
from lexarray.base.options import short_repr
from lexarray.korean.kiwi_scheme import KiwiScheme
from lexarray.korean.native_scheme import NativeKoreanScheme
from lexarray.korean.options import KoreanOptions
from lexarray.korean.scheme import KoreanScheme
from lexarray.words import folding


class Korean(KoreanOptions):
    """Tokenizes Korean into morphemes. Pass it to `Analyzer` as the unit, or use it as a part-of-speech tagger.

    Args:
        lemmas: Whether verbs and adjectives get their dictionary form (즐겁다) instead of their stem (즐겁).
        tags: The parts of speech to keep, as Kiwi's tags or their prefixes ("NN", "V"). None keeps all.
        user_words: Words that must not be split: strings (which are tagged as proper nouns), (word, tag) pairs, or a
            dict from words to tags.
        engine: "native", which is built in; or "kiwi", which is more exact, far slower, and needs the extra `ko`.
        split_affixes: Whether to split off prefixes and adjective suffixes: 불 from 만족, and 하다 from 깨끗.

    Raises:
        InputError: If a tag or the engine is unknown, or a user word is empty or exceeds a limit.
        InputTypeError: If an option has the wrong type.

    >>> Korean().pos("깨끗한 화면")
    [('깨끗하다', 'VA'), ('ㄴ', 'ETM'), ('화면', 'NNG')]
    """

    def pos(self, text: str) -> list[tuple[str, str]]:
        """Tags one text with parts of speech.

        Args:
            text: The text to tag.

        Returns:
            A (morpheme, tag) pair for each morpheme. Punctuation is included, and letter case is preserved.

        Raises:
            InputTypeError: If `text` is not a string.
        """
        if not isinstance(text, str):
            raise InputTypeError(f"Pass one text, not {short_repr(text)}. For many, use lx.Analyzer(korean).tokens.")
        return self._scheme.tagged(text)

    def morphs(self, text: str) -> list[str]:
        """Splits one text into morphemes.

        Args:
            text: The text to split.

        Returns:
            The morphemes that `pos` returns, without their tags.
        """
        return [form for form, _ in self.pos(text)]

    def nouns(self, text: str) -> list[str]:
        """Extracts the nouns of one text.

        Args:
            text: The text to analyze.

        Returns:
            Its nouns, pronouns and numerals, in order.
        """
        return [form for form, tag in self.pos(text) if tag.startswith("N")]

    @cached_property
    def _scheme(self) -> KoreanScheme:
        # It gets a copy, since a reference cycle would keep the model loaded until the next garbage collection.
        return ENGINE_SCHEMES[self.engine](korean=copy.copy(self), lower=False, symbols=True, unify=folding.RULES)


ENGINE_SCHEMES = {"kiwi": KiwiScheme, "native": NativeKoreanScheme}
