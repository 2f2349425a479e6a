"""Character folding: the `unify=` rules, which map characters that look the same to one form.

Saved models refer to the rules by name, so a rule never changes. An improved rule gets a new name.
"""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable

RULES = ("apostrophes", "dotted-i", "invisibles", "keycaps", "ligatures", "spaces", "widths")

# Soft hyphen, grapheme joiner, word joiner, byte-order mark, and the bidirectional controls.
_INVISIBLE = "\xad\u034f\u061c\u200e\u200f\ufeff"
_INVISIBLE += "".join(map(chr, (*range(0x202A, 0x202F), *range(0x2060, 0x2065), *range(0x2066, 0x2070))))
# Thai, Lao, Tibetan, Myanmar, Khmer, Tai, Balinese, Javanese, kana and Han. In these scripts, U+200B separates words.
UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u1950-\u1b7f\u3040-\u30ff\u3400-\u9fff\ua980-\uaadf]")
ZERO_WIDTH_SPACE = "\u200b"
# Latin, Greek, Cyrillic and Hangul, in which joiners have no effect. © and ® are excluded, since they can be emoji.
_NON_JOINING = re.compile("[\x00-\xa8\xaa-\xad\xaf-\u052f\u1100-\u11ff\u1e00-\u1fff\u3130-\u318f\uac00-\ud7a3]")
JOINERS = "\u200c\u200d\ufe0e\ufe0f"  # and the selectors of text and emoji style
_REDUNDANT_SPACE = re.compile(f"\u200b(?<!{UNSPACED.pattern}.)(?<!\u200b.)\u200b*+(?!{UNSPACED.pattern})")
_REDUNDANT_JOINER = re.compile(f"[{JOINERS}](?<={_NON_JOINING.pattern}.)(?!(?<=[\ufe0e\ufe0f])\u20e3)[{JOINERS}]*+")
# The emoji that start with a digit or a letter.
_KEYCAP = re.compile("[0-9]\ufe0f?\u20e3|\u2139\ufe0f")
KEYCAPS = (*(f"{digit}{style}\u20e3" for digit in range(10) for style in ("", "\ufe0f")), "\u2139\ufe0f")
KEYCAP_SIGNS = "\u20e3\u2139"
DOTTED_I = "i\u0307"  # the lower case of İ


def _decompositions(code_points: Iterable[int]) -> dict[str, str]:
    """Decomposes by one step only, since full NFKC would also rewrite ㅋ."""
    entries = {chr(code_point): unicodedata.decomposition(chr(code_point)).split()[1:] for code_point in code_points}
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
    """Returns the rules' single-character replacements, which do not depend on context."""
    return {char: replacement for rule in rules for char, replacement in _replacements(rule).items()}


@functools.cache
def char_folder(rules: tuple[str, ...]) -> Callable[[str], str]:
    if not (table := replacements(rules)):
        return str
    # Far faster than str.translate on texts that contain few of these characters.
    return functools.partial(re.compile(f"[{''.join(table)}]").sub, lambda found: table[found[0]])


def fold_dotted_i(lowered: str) -> str:
    return lowered.replace(DOTTED_I, "i")


def strip_redundant_marks(text: str) -> str:
    """Drops the invisible characters that have an effect only in other scripts, or in emoji."""
    text = _REDUNDANT_SPACE.sub("", text) if ZERO_WIDTH_SPACE in text else text
    return _REDUNDANT_JOINER.sub("", text) if any(map(text.__contains__, JOINERS)) else text


def isolate_keycaps(text: str, keep: bool) -> str:
    """Puts spaces around each keycap emoji or, unless `keep`, replaces it with a space."""
    return _KEYCAP.sub(r" \g<0> " if keep else " ", text) if any(map(text.__contains__, KEYCAP_SIGNS)) else text


def is_non_joining(char: str) -> bool:
    return _NON_JOINING.fullmatch(char) is not None


def is_unspaced(char: str) -> bool:
    return UNSPACED.fullmatch(char) is not None


def rules_preserving(rules: tuple[str, ...], tokens: Iterable[str]) -> tuple[str, ...]:
    """Returns the rules that change none of these tokens. Any other rule would make a token unreachable."""
    # A keycap or a zero-width space can be a token by itself. Joiners after U+2028 are never stripped.
    is_standalone = re.compile(f"{_KEYCAP.pattern}|\u200b").fullmatch
    text = "\u2028".join(token for token in tokens if not token.isascii() and not is_standalone(token))
    in_context: dict[str, Callable[[str], str]] = {
        "dotted-i": fold_dotted_i,
        "invisibles": strip_redundant_marks,
        "keycaps": functools.partial(isolate_keycaps, keep=False),
    }
    return tuple(rule for rule in rules if char_folder((rule,))(text) == text == in_context.get(rule, str)(text))
