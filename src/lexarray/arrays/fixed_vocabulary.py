"""A `vocabulary=` that the user gives, whose positions a trained model may depend on."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.base.errors import InputError
from lexarray.base.options import check_strings, short_repr
from lexarray.words.vocabulary import Vocabulary


def _spelled_as_special(names: str) -> re.Pattern[str]:
    """<pad>, [PAD], __pad__, @@PADDING@@, xxpad or PAD, but not the word."""
    return re.compile(rf"(?i:(?:[<\[_@]+[|/]?(?:{names})\|?[>\]_@]*)|xx(?:{names}))|{names.upper()}")


_ROLES = {"padding": _spelled_as_special("pad|padding"), "unknown": _spelled_as_special("unk|unknown|oov")}
_SPECIAL = re.compile(r"(?i)[<\[_]+[|/]?(?:s|bos|eos|sos|cls|sep|mask|start|end|go|endoftext)\|?[>\]_]+")


def looks_like_padding(token: str) -> bool:
    return _ROLES["padding"].fullmatch(token) is not None


def looks_special(token: str) -> bool:
    """Like <s>, [CLS] or _end_."""
    return _SPECIAL.fullmatch(token) is not None


def materialize(given: Iterable[str] | None) -> Iterable[str] | None:
    """As it is, unless it can be read only once."""
    return list(given) if isinstance(given, Iterator) else given


def listed_tokens(given: Any, analyzer: Analyzer) -> tuple[str, ...]:
    """In id order, from a list, a set, a dict of ids or, for characters, a string."""
    if isinstance(given, str) and not scheme_of(analyzer).glue:
        given = list(given)
    if isinstance(given, Mapping):
        if sorted(given.values()) != list(range(len(given))):
            raise InputError(
                "A vocabulary given as a dict must use each id from 0 up once. Add the missing ids, or pass a list."
            )
        given = sorted(given, key=given.__getitem__)
    if not (tokens := check_strings("vocabulary", given)):
        raise InputError("The vocabulary is empty. List its tokens, or pass vocabulary=None to learn them.")
    return tokens


def with_reserved(
    given: Any, analyzer: Analyzer, reserved: tuple[str, ...], roles: dict[str, str | None]
) -> Vocabulary:
    """A dict, or a list that has a reserved token or starts with a special one, keeps every position. The reserved
    tokens go before any other list. So what is appended to a list can raise an error, but never moves an id.

    `roles` has the tokens for "padding" and "unknown".
    """
    if isinstance(given, Vocabulary) and given.reserved.keys() == set(reserved) and len(given):
        return given
    tokens = listed_tokens(given, analyzer)
    present = set(tokens)
    if not (lacking := tuple(token for token in reserved if token not in present)):
        return Vocabulary(tokens, reserved)
    own = own_role_tokens(tokens, reserved)
    if any(roles[role] in lacking for role in own):
        named = {role: token for role, token in roles.items() if token in present} | own
        others = [token for token in reserved if token in present and token not in named.values()]
        remedy = ", ".join([f"reserved={[*named.values(), *others]}", *(f"{role}={own[role]!r}" for role in own)])
        raise InputError(
            f"The vocabulary has special tokens of its own, {short_repr(list(own.values()))}, and lacks the reserved "
            f"{short_repr(list(lacking))}. To keep every id, name its own: {remedy}. If they are plain words, add the "
            "reserved tokens to the list where they belong."
        )
    if (
        isinstance(given, Mapping)
        or len(lacking) < len(reserved)
        or tokens[0] in own.values()
        or looks_special(tokens[0])
    ):
        return Vocabulary(tokens + lacking, reserved)
    # Without brackets, as in _end_, it is a word that the analyzer can produce.
    if doubtful := [*own.values(), *(token for token in tokens if token[:1] != "_" and looks_special(token))]:
        raise InputError(
            f"The vocabulary starts with a word but has {short_repr(doubtful[0])}, so its positions may or may not be "
            "the "
            "ids. To keep them, pass a dict: {token: at for at, token in enumerate(tokens)}. For the reserved tokens "
            f"first, pass [*{list(lacking)}, *tokens]."
        )
    return Vocabulary(lacking + tokens, reserved)


def own_role_tokens(tokens: tuple[str, ...], reserved: tuple[str, ...]) -> dict[str, str]:
    """The first unreserved token that looks like padding, and the first that looks like the unknown one."""
    free = [token for token in tokens if token not in reserved]
    found = {role: next(filter(pattern.fullmatch, free), None) for role, pattern in _ROLES.items()}
    if free[:1] == [""] == list(tokens[:1]):  # as Keras's TextVectorization pads
        found["padding"] = ""
    return {role: token for role, token in found.items() if token is not None}
