"""Prepares texts for `lx.keywords`: links and stop phrases go, and codes such as IL-6 stay whole.

A code or a stop phrase is replaced with a placeholder, a word that no analyzer splits and no stemmer changes. A Korean
particle after it is then still read as a particle.
"""

import re
from collections.abc import Callable, Iterable

from lexarray.words import folding

_DIGITS_TO_LETTERS, _LETTERS_TO_DIGITS = (
    str.maketrans(*pair) for pair in [("0123456789", "abcdefghij"), ("abcdefghij", "0123456789")]
)
_PLACEHOLDER, _DROPPED = re.compile("zqx([a-j]{0,12})xqz"), "zqxxqz"
# Where a code or a link may be. It starts with a set of characters, which is fast to search for.
_CANDIDATE = re.compile(r"[-./:0-9+#&@](?<=[A-Za-z0-9].)(?:(?<![-./:])|[A-Za-z0-9/])")
_LATIN = "A-Za-z0-9_\u00c0-\u024f"
_LINK_OR_NAME = re.compile(
    rf"""(?<![{_LATIN}]) (?:
        (?P<link> (?i: (?:[a-z]{{2,10}}://|www\.) [!-~]*+
            | (?<![.+-]) [\w.+-]++ @ [a-z0-9-]++ (?:\.[a-z0-9-]++)++
            | (?<![.-]) (?:[a-z0-9-]++\.){{1,8}} (?-i:com|org|net|edu|gov|info|io|kr|ly|uk)\b (?:/[!-~]*+)? ))
        | [A-Za-z0-9]++ (?: (?:[-&]|(?<=\d)\.(?=\d)) [A-Za-z0-9]++ )*+ (?: \+\+ | [+\#](?![A-Za-z0-9]) )?+
            (?P<rest> [{_LATIN}]*+ )
    )""",
    re.VERBOSE | re.ASCII,
)
# A name with a letter is a code if it has a digit or a suffix, or a hyphen after one letter or after capitals.
_CODE = re.compile(r"(?=.*[A-Za-z])(?:.*[0-9+#]|(?:[A-Za-z]|[A-Z]+)-|[A-Z]+&[A-Z]+\Z)")
_WORD_END = re.compile(r"\s|\Z")
_SPACED_LETTER = rf"(?!{folding.UNSPACED.pattern}|[가-힣])\w"


class Placeholders:
    """The codes of one corpus. `clean` normalizes a code as the analyzer would."""

    def __init__(self, clean: Callable[[str], str]) -> None:
        self._clean = clean
        self._numbers: dict[str, str] = {}
        self._codes: list[str] = []

    def replace_codes_and_links(self, text: str) -> str:
        parts: list[str] = []
        done = 0
        while found := _CANDIDATE.search(text, done):
            start = max(text.rfind(" ", done, found.start()), done)
            end = next(_WORD_END.finditer(text, found.start())).start()
            parts += text[done:start], _LINK_OR_NAME.sub(self._replacement, text[start:end])
            done = end
        return "".join([*parts, text[done:]])

    def _replacement(self, found: re.Match[str]) -> str:
        if found["link"]:
            return _DROPPED
        if found["rest"] or not _CODE.match(found[0]):
            return found[0]
        if (code := self._clean(found[0])) not in self._numbers:
            self._numbers[code] = f"zqx{str(len(self._codes)).translate(_DIGITS_TO_LETTERS)}xqz"
            self._codes.append(code)
        return self._numbers[code]

    def restore(self, word: str) -> str:
        """Puts the codes back into a token. It is empty if the token stands for what was dropped."""
        return word if "zqx" not in word else "" if _DROPPED in word else _PLACEHOLDER.sub(self._code, word)

    def _code(self, found: re.Match[str]) -> str:
        number = int(found[1].translate(_LETTERS_TO_DIGITS))
        return self._codes[number] if number < len(self._codes) else found[0]


def phrase_remover(phrases: Iterable[str], ignores_case: bool) -> Callable[[str], str]:
    """A phrase matches as whole words, whatever whitespace is between them. A particle may follow Hangul."""
    by_start: dict[str, list[str]] = {}
    for phrase in sorted(phrases, key=len, reverse=True):
        rest = r"\s+".join(map(re.escape, phrase.split()))[len(re.escape(phrase[0])) :]
        end = f"(?!{_SPACED_LETTER})" if re.match(_SPACED_LETTER, phrase[-1]) else ""
        by_start.setdefault(phrase[0], []).append(rest + end)
    # Grouping by the first character keeps a long list fast.
    groups = (
        ("" if folding.is_unspaced(start) else r"(?<!\w)") + f"{re.escape(start)}(?:{'|'.join(rests)})"
        for start, rests in by_start.items()
    )
    pattern = re.compile("|".join(groups), re.IGNORECASE if ignores_case else 0)
    return lambda text: pattern.sub(f" {_DROPPED}", text)
