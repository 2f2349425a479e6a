"""Joins the parts of a user word that has spaces, so that the scanner takes it as one word."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from lexarray.words.alignment import Alignment

JOINER = "\u2423"  # stands for such a space, in the text and in the dictionary


class PhraseJoiner:
    """It moves no character. Phrases match in any case of ASCII letters, as dictionary entries do."""

    def __init__(self, phrases: Iterable[str], clean: Callable[[str], str]) -> None:
        self._clean = clean
        self._phrases: defaultdict[str, list[str]] = defaultdict(list)  # by the characters around their first space
        for phrase in sorted(map(_lower_ascii, phrases), key=len, reverse=True):
            space = phrase.index(" ")
            self._phrases[phrase[space - 1 : space + 2]].append(phrase)
        before, after = (re.escape("".join({key[i] for key in self._phrases})) for i in (0, 2))
        self._spaces = re.compile(f" (?<=[{before}] )(?=[{after}])", re.IGNORECASE | re.ASCII)

    def clean_and_join(self, text: str) -> str:
        return self.join(self._clean(text))

    def join(self, text: str) -> str:
        parts: list[str] = []
        done = 0
        for space in map(re.Match.start, self._spaces.finditer(text)):
            for phrase in self._phrases.get(_lower_ascii(text[space - 1 : space + 2]), ()):
                start = space - phrase.index(" ")
                end = start + len(phrase)
                if (
                    start >= done
                    and _lower_ascii(text[start:end]) == phrase
                    and _is_edge(text, start)
                    and _is_edge(text, end)
                ):
                    parts += text[done:start], text[start:end].replace(" ", JOINER)
                    done = end
                    break
        return "".join([*parts, text[done:]])

    def __call__(self, texts: list[str]) -> tuple[list[str], Alignment]:
        return list(map(self.join, texts)), Alignment()


def _lower_ascii(text: str) -> str:
    return text.encode("utf-8", "surrogatepass").lower().decode("utf-8", "surrogatepass")


def _is_edge(text: str, position: int) -> bool:
    """Whether a morpheme can start here. It cannot inside a number or a word of another script."""
    pair = text[max(position - 1, 0) : position + 1]
    return len(pair) < 2 or not pair.isalnum() or any("가" <= char <= "힣" for char in pair)
