"""Tells special tokens apart by their roles and names: which one pads, and which ones a text may contain."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from lexarray.base.options import MAX_ID, check_strings
from lexarray.subwords.added_tokens import SpecialInText, parse_added_tokens
from lexarray.subwords.json_object import JsonObject
from lexarray.subwords.post_processors import parse_post_processor
from lexarray.subwords.tokenizer import Tokenizer

ROLE_PATTERNS = {  # these match <pad>, [PAD], __pad__, @@PADDING@@, xxpad and PAD, but not the ordinary word
    role: re.compile(rf"(?i:(?:[<\[_@]+[|/]?(?:{names})\|?[>\]_@]*)|xx(?:{names}))|{names.upper()}")
    for role, names in (("padding", "pad|padding"), ("unknown", "unk|unknown|oov"))
}
_MARKUP = re.compile(r"(?s)\s*[<\[＜［⟨〈《【](?=.*[^\W_]).*[>\]＞］⟩〉》】]\s*|(?:[^A-Za-z]*[A-Za-z]){3}.*")


def looks_like_padding(token: str) -> bool:
    return ROLE_PATTERNS["padding"].fullmatch(token) is not None


def choose_padding(tokenizer: Tokenizer) -> str | None:
    """A model without a padding token is padded with its end-of-text token, which the attention mask then hides."""
    candidates = [tokenizer.padding, *filter(looks_like_padding, tokenizer.special), "<pad>", "[PAD]"]
    candidates += [token for token in tokenizer.tokens[:1] if token.strip() == "<pad>"]  # Encoder.write may add spaces
    candidates += [end for end in ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>") if end in tokenizer.special]
    candidates += tokenizer.special[:1]
    return next((token for token in candidates if isinstance(token, str) and tokenizer.table.find(token) >= 0), None)


def check_special_in_text(value: object) -> SpecialInText:
    return bool(value) if isinstance(value, bool | np.bool_) else check_strings("special_in_text", value)


def text_tokens(spec: Any, with_roles: Iterable[str]) -> SpecialInText:
    """The special tokens of a parsed tokenizer.json that are text, such as emoticons, and not control tokens."""
    file = JsonObject("file", spec)
    single, pair, *_ = parse_post_processor(file.get("post_processor", dict, None), MAX_ID)
    control_ids = [*single.start, *single.end, *(pair.start + pair.middle + pair.end if pair else ())]
    model = file.get("model", dict, {})
    control_ids.append(model.get("unk_id"))
    roles = [*with_roles, model.get("unk_token"), file.get("padding", dict, {}).get("pad_token")]
    roles += file.get("role_to_token", dict, {}).values()
    # A single character is text even if it has a role, as the "!" with which some CLIP models pad.
    named = {token for token in roles if isinstance(token, str) and len(token) > 1}
    special = [token for token in parse_added_tokens(file.get("added_tokens", list, []), False) if token.is_special]
    unnamed = [token.content for token in special if token.id not in control_ids and token.content not in named]
    return tuple(token for token in unnamed if not _looks_like_markup(token)) or False


def _looks_like_markup(token: str) -> bool:
    return _MARKUP.fullmatch(token) is not None or not token.replace("\u200d", "").isprintable() or token == "\u200d"
