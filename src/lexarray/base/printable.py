"""Escapes users' text, so that a terminal does not interpret it as commands."""

import re

# Control characters, line separators, bidirectional overrides, and surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Replaces each unprintable character with its Python escape sequence."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def printable_json(encoded: str) -> str:
    """Replaces each unprintable character in one line of JSON with its JSON escape sequence."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)
