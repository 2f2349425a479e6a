"""The tokens that were added to a tokenizer's model, which are looked for in the text as wholes."""

import enum
from typing import Any, NamedTuple

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.subwords.characters import named
from lexarray.subwords.json_object import JsonObject
from lexarray.subwords.models import Model, require_short


class Flag(enum.IntFlag):
    """Mirrored in core/subwords/cutting.hpp."""

    IS_TEXT = 1  # it is found only so that no other token is found inside it
    SINGLE_WORD = 2
    STRIPS_LEFT = 4
    STRIPS_RIGHT = 8


class AddedToken(NamedTuple):
    id: int
    content: str
    is_special: bool
    is_normalized: bool  # it is looked for after the normalizer, not before
    flags: Flag


def added_tokens(entries: list[Any], special_in_text: bool) -> list[AddedToken]:
    tokens = []
    for entry in entries:
        with JsonObject("added token", entry) as part:
            is_special, flags = part.get("special", bool, False), Flag(0)
            for key, flag in (
                ("single_word", Flag.SINGLE_WORD),
                ("lstrip", Flag.STRIPS_LEFT),
                ("rstrip", Flag.STRIPS_RIGHT),
            ):
                flags |= flag * part.get(key, bool, False)
            flags |= Flag.IS_TEXT * (is_special and not special_in_text)
            part.ignore("control")
            is_normalized = part.get("normalized", bool, not is_special)
            tokens.append(AddedToken(part.get("id", int), part.get("content", str), is_special, is_normalized, flags))
    require_short([token.content for token in tokens])
    return sorted({token.content: token for token in tokens if token.content}.values())


def tokens_by_id(model: Model, added: list[AddedToken]) -> list[str | None]:
    """By id. tokenizers numbers the new ones itself, so a file that says otherwise has two readings."""
    tokens, next_id = list(model.tokens), model.size
    for token in added:
        if (expected := model.ids.get(token.content)) is None:
            expected, next_id = next_id, next_id + 1
            tokens += [None] * (next_id - len(tokens))
        if token.id != expected or tokens[expected] not in (None, token.content):
            raise InputError(
                f"its added token {short_repr(token.content)} has the id {token.id}, which is not the free one"
            )
        tokens[expected] = token.content
    return tokens


def finder(added: list[AddedToken]) -> _core.AddedTokens:
    if all(token.flags & Flag.IS_TEXT for token in added):
        added = []
    words = named("word letter").bounds if any(token.flags & Flag.SINGLE_WORD for token in added) else ()
    ids, flags = [token.id for token in added], [int(token.flags) for token in added]
    return _core.AddedTokens(_core.pack([token.content for token in added]), ids, flags, named("space").bounds, words)
