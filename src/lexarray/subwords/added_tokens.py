"""A tokenizer's added tokens, which are matched in the text before the pre-tokenizer splits it."""

import enum
from typing import Any, NamedTuple, TypeAlias

from lexarray import _core
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.subwords.characters import char_class
from lexarray.subwords.json_object import JsonObject
from lexarray.subwords.models import Model, check_token_lengths

SpecialInText: TypeAlias = bool | tuple[str, ...]  # which special tokens are matched in texts: all, none or these


class Flag(enum.IntFlag):
    """How an added token is matched. The core has the same values."""

    IS_TEXT = 1  # it stays ordinary text, and is matched only so that no other added token matches inside it
    SINGLE_WORD = 2
    LSTRIP = 4
    RSTRIP = 8


class AddedToken(NamedTuple):
    id: int
    content: str
    is_special: bool
    is_normalized: bool  # it is matched after the normalizer has run, not before
    flags: Flag


def parse_added_tokens(entries: list[Any], special_in_text: SpecialInText) -> list[AddedToken]:
    """The tokens in id order. Of several with the same content, only the last is kept."""
    tokens, listed = [], set(special_in_text if isinstance(special_in_text, tuple) else ())
    for entry in entries:
        with JsonObject("added token", entry) as config:
            config.ignore("control")
            is_special = config.get("special", bool, False)
            is_normalized = config.get("normalized", bool, not is_special)
            enabled = [Flag[key.upper()] for key in ("single_word", "lstrip", "rstrip") if config.get(key, bool, False)]
            token_id, content = config.get("id", int), config.get("content", str)
            is_matched = not is_special or special_in_text is True or content in listed
            flags = Flag(sum(enabled)) | (0 if is_matched else Flag.IS_TEXT)
            tokens.append(AddedToken(token_id, content, is_special, is_normalized, flags))
    check_token_lengths([token.content for token in tokens])
    return sorted({token.content: token for token in tokens if token.content}.values())


def tokens_by_id(model: Model, added: list[AddedToken]) -> list[str | None]:
    """The model's tokens together with the added ones, and None for each unused id.

    Hugging Face tokenizers ignores the stated id of a new token and gives it the next free one. A file in which the
    two differ is ambiguous, so it is rejected.
    """
    tokens, next_id = list(model.tokens), model.size
    for token in added:
        if (expected := model.ids.get(token.content)) is None:
            expected = next_id
            next_id += 1
            tokens += [None] * (next_id - len(tokens))
        if token.id != expected or tokens[expected] not in (None, token.content):
            raise InputError(f"its added token {short_repr(token.content)} has the id {token.id}, not the next free id")
        tokens[expected] = token.content
    return tokens


def build_matcher(added: list[AddedToken]) -> _core.AddedTokens:
    if all(token.flags & Flag.IS_TEXT for token in added):
        added = []
    word_chars = char_class("word letter").bounds if any(token.flags & Flag.SINGLE_WORD for token in added) else ()
    contents = _core.pack([token.content for token in added])
    ids, flags = [token.id for token in added], [int(token.flags) for token in added]
    return _core.AddedTokens(contents, ids, flags, char_class("space").bounds, word_chars)
