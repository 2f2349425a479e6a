"""Shows tokens in the cells of a spreadsheet, where a space inside a token would be mistaken or invisible."""

import functools
import re

CELL_FORMATS = "table", "csv", "tsv", "xlsx"  # the others have lists, and keep tokens as they are

_SPACES = re.compile(r"[\s␣]")
_OUTER_SPACES = re.compile(r"\A\s|\s\Z|␣")


def _visible(found: re.Match[str]) -> str:
    return "␣" if found[0] == " " else ascii(found[0])[1:-1]


_without_spaces = functools.lru_cache(1 << 16)(functools.partial(_SPACES.sub, _visible))


def joined_tokens(tokens: list[str]) -> str:
    """Joins tokens with spaces. Within a token, a space becomes ␣, and other white space and ␣ itself an escape."""
    return " ".join(map(_without_spaces, tokens) if _SPACES.search("".join(tokens)) else tokens)


def single_token(token: str) -> str:
    """A token that has a cell to itself keeps its inner spaces."""
    return _OUTER_SPACES.sub(_visible, token)
