"""Spellings that a reader cannot tell apart, or takes for the same, and the rules that make them one.

Saved models name their rules, so a rule never changes: a better one gets a new name.
"""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable

RULES = ("apostrophes", "dotted-i", "invisibles", "keycaps", "ligatures", "spaces", "widths")

# Soft hyphen, grapheme joiner, word joiner, byte-order mark, and the controls of direction.
_INVISIBLE = "\xad\u034f\u061c\u200e\u200f\ufeff" + "".join(
    map(chr, (*range(0x202A, 0x202F), *range(0x2060, 0x2065), *range(0x2066, 0x2070)))
)
# Thai, Lao, Tibetan, Myanmar, Khmer, Tai, Balinese, Javanese, kana and Han: there U+200B parts words.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u1950-\u1b7f\u3040-\u30ff\u3400-\u9fff\ua980-\uaadf]")
ZERO_WIDTH_SPACE = "\u200b"
# Latin, Greek, Cyrillic and Hangul, in which joiners spell nothing. © and ® can be emoji.
_NON_JOINING = re.compile("[\x00-\xa8\xaa-\xad\xaf-\u052f\u1100-\u11ff\u1e00-\u1fff\u3130-\u318f\uac00-\ud7a3]")
JOINERS = "\u200c\u200d\ufe0e\ufe0f"  # and the selectors of text and emoji style
_REDUNDANT_SPACE = re.compile(f"\u200b(?<!{UNSPACED.pattern}.)(?<!\u200b.)\u200b*+(?!{UNSPACED.pattern})")
_REDUNDANT_JOINER = re.compile(f"[{JOINERS}](?<={_NON_JOINING.pattern}.)(?!(?<=[\ufe0e\ufe0f])\u20e3)[{JOINERS}]*+")
# The emoji that start with a digit or a letter.
_KEYCAP = re.compile("[0-9]\ufe0f?\u20e3|\u2139\ufe0f")
KEYCAPS = (*(f"{digit}{style}\u20e3" for digit in range(10) for style in ("", "\ufe0f")), "\u2139\ufe0f")
KEYCAP_SIGNS = "\u20e3\u2139"
DOTTED_I = "i\u0307"  # what İ lowers to


def _decompositions(points: Iterable[int]) -> dict[str, str]:
    """One step only: NFKC would go on to rewrite ㅋ."""
    entries = {chr(point): unicodedata.decomposition(chr(point)).split()[1:] for point in points}
    return {char: "".join(chr(int(part, 16)) for part in parts) for char, parts in entries.items() if parts}


@functools.cache
def _replacements(rule: str) -> dict[str, str]:
    match rule:
        case "apostrophes":
            return dict.fromkeys("’‘ʼ´", "'")
        case "invisibles":
            return dict.fromkeys(_INVISIBLE, "") | dict.fromkeys("\u3164\uffa0", " ")  # Hangul's fillers are blanks
        case "ligatures":
            return _decompositions(range(0xFB00, 0xFB07)) | {"ﬅ": "st"}
        case "spaces":
            return dict.fromkeys(["\xa0", *map(chr, range(0x2000, 0x200B)), "\u202f", "\u205f"], " ")
        case "widths":
            return _decompositions([0x3000, *range(0xFF01, 0xFFA0), *range(0xFFA1, 0xFFEF)])
    return {}


def replacements(rules: tuple[str, ...]) -> dict[str, str]:
    """The part of the rules that looks at one character at a time."""
    return {char: spelling for rule in rules for char, spelling in _replacements(rule).items()}


@functools.cache
def char_folder(rules: tuple[str, ...]) -> Callable[[str], str]:
    if not (table := replacements(rules)):
        return str
    # Far faster than str.translate on texts that hold few of them.
    return functools.partial(re.compile(f"[{''.join(table)}]").sub, lambda found: table[found[0]])


def fold_dotted_i(lowered: str) -> str:
    return lowered.replace(DOTTED_I, "i")


def strip_redundant_marks(text: str) -> str:
    """Drops the invisible characters that spell something only in other scripts, or in emoji."""
    text = _REDUNDANT_SPACE.sub("", text) if ZERO_WIDTH_SPACE in text else text
    return _REDUNDANT_JOINER.sub("", text) if any(map(text.__contains__, JOINERS)) else text


def isolate_keycaps(text: str, keep: bool) -> str:
    return _KEYCAP.sub(r" \g<0> " if keep else " ", text) if any(map(text.__contains__, KEYCAP_SIGNS)) else text


def is_plain(char: str) -> bool:
    return _NON_JOINING.fullmatch(char) is not None


def is_unspaced(char: str) -> bool:
    return UNSPACED.fullmatch(char) is not None


def rules_preserving(rules: tuple[str, ...], tokens: Iterable[str]) -> tuple[str, ...]:
    """The rules that respell none of these tokens. Any other would leave a token that no text can reach."""
    # A keycap or a zero-width space can be a token by itself. Joiners are never idle after the line separator.
    alone = re.compile(f"{_KEYCAP.pattern}|\u200b").fullmatch
    text = "\u2028".join(token for token in tokens if not token.isascii() and not alone(token))
    in_context: dict[str, Callable[[str], str]] = {
        "dotted-i": fold_dotted_i,
        "invisibles": strip_redundant_marks,
        "keycaps": functools.partial(isolate_keycaps, keep=False),
    }
    return tuple(rule for rule in rules if char_folder((rule,))(text) == text == in_context.get(rule, str)(text))
