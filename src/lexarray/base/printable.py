"""Keeps users' text from acting as commands in a terminal."""

import re

# Controls, the marks that reorder a line, and surrogates, which cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """With escape sequences spelled out, so that a terminal shows them instead of obeying."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def printable_json(encoded: str) -> str:
    """One line of JSON that means the same, and is as safe in a terminal."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)
