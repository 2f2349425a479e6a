"""Interprets a user's `vocabulary=`, whose positions a trained model may depend on."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.base.errors import InputError
from lexarray.base.options import check_strings, short_repr
from lexarray.subwords.special_tokens import ROLE_PATTERNS
from lexarray.words.vocabulary import Vocabulary

_SPECIAL = re.compile(r"(?i)[<\[_]+[|/]?(?:s|bos|eos|sos|cls|sep|mask|start|end|go|endoftext)\|?[>\]_]+")


def looks_special(token: str) -> bool:
    """Whether the token has a form such as <s>, [CLS] or _end_."""
    return _SPECIAL.fullmatch(token) is not None


def materialize(given: Iterable[str] | None) -> Iterable[str] | None:
    """Turns an iterator, which can be read only once, into a list. Anything else is returned as it is."""
    return list(given) if isinstance(given, Iterator) else given


def listed_tokens(given: Any, analyzer: Analyzer) -> tuple[str, ...]:
    """The tokens in id order, from a list, a set, a dict of ids or, for a character analyzer, a string."""
    if isinstance(given, str) and not scheme_of(analyzer).token_separator:
        given = list(given)
    if isinstance(given, Mapping):
        if sorted(given.values()) != list(range(len(given))):
            raise InputError("A vocabulary dict must use each id from 0 up once. Add the missing ids, or pass a list.")
        given = sorted(given, key=given.__getitem__)
    if not (tokens := check_strings("vocabulary", given)):
        raise InputError("The vocabulary is empty. List its tokens, or pass vocabulary=None to learn them.")
    return tokens


def with_reserved(given: Any, analyzer: Analyzer, reserved: tuple[str, ...], roles: dict[str, Any]) -> Vocabulary:
    """The given vocabulary with any missing reserved tokens added. `roles` has the "padding" and "unknown" tokens.

    A dict keeps every position, and so does a list that contains a reserved token or starts with a special one. For
    any other list, the reserved tokens go first. So appending to a list can cause an error, but never changes an id.
    """
    if isinstance(given, Vocabulary) and given.reserved.keys() == set(reserved) and len(given):
        return given
    tokens = listed_tokens(given, analyzer)
    present = set(tokens)
    if not (missing := tuple(token for token in reserved if token not in present)):
        return Vocabulary(tokens, reserved)
    found = find_role_tokens(tokens, reserved)
    if any(roles[role] in missing for role in found):
        named = {role: token for role, token in roles.items() if token in present} | found
        others = [token for token in reserved if token in present and token not in named.values()]
        remedy = ", ".join([f"reserved={[*named.values(), *others]}", *(f"{role}={found[role]!r}" for role in found)])
        raise InputError(
            f"The vocabulary has special tokens of its own, {short_repr(list(found.values()))}, and lacks the reserved "
            f"{short_repr(list(missing))}. To keep every id, name its own: {remedy}. If they are plain words, add the "
            "reserved tokens to the list where they belong."
        )
    starts_with_special = tokens[0] in found.values() or looks_special(tokens[0])
    if isinstance(given, Mapping) or len(missing) < len(reserved) or starts_with_special:
        return Vocabulary(tokens + missing, reserved)
    # A token without brackets, such as _end_, is not suspicious: the analyzer can produce it from a text.
    if suspicious := [*found.values(), *(token for token in tokens if token[:1] != "_" and looks_special(token))]:
        raise InputError(
            f"The vocabulary starts with a word but contains {short_repr(suspicious[0])}, so it is unclear whether its "
            "positions are the ids. To keep them, pass a dict: {token: i for i, token in enumerate(tokens)}. To put "
            f"the reserved tokens first, pass [*{list(missing)}, *tokens]."
        )
    return Vocabulary(missing + tokens, reserved)


def find_role_tokens(tokens: tuple[str, ...], reserved: tuple[str, ...]) -> dict[str, str]:
    """For "padding" and "unknown", the first unreserved token that looks as if it had that role."""
    unreserved = [token for token in tokens if token not in reserved]
    found = {role: next(filter(pattern.fullmatch, unreserved), None) for role, pattern in ROLE_PATTERNS.items()}
    if tokens and tokens[0] == "" and "" not in reserved:  # the padding token of Keras's TextVectorization
        found["padding"] = ""
    return {role: token for role, token in found.items() if token is not None}
