"""Recognizes padding and unknown tokens by their names, and chooses a tokenizer's padding token."""

import re

from lexarray.subwords.tokenizer import Tokenizer

ROLE_PATTERNS = {  # these match <pad>, [PAD], __pad__, @@PADDING@@, xxpad and PAD, but not the ordinary word
    role: re.compile(rf"(?i:(?:[<\[_@]+[|/]?(?:{names})\|?[>\]_@]*)|xx(?:{names}))|{names.upper()}")
    for role, names in (("padding", "pad|padding"), ("unknown", "unk|unknown|oov"))
}


def looks_like_padding(token: str) -> bool:
    return ROLE_PATTERNS["padding"].fullmatch(token) is not None


def choose_padding(tokenizer: Tokenizer) -> str | None:
    """A model without a padding token is padded with its end-of-text token, which the attention mask then hides."""
    candidates = [tokenizer.padding, *filter(looks_like_padding, tokenizer.special), "<pad>", "[PAD]"]
    candidates += [token for token in tokenizer.tokens[:1] if token.strip() == "<pad>"]  # Encoder.write may add spaces
    candidates += [end for end in ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>") if end in tokenizer.special]
    candidates += tokenizer.special[:1]
    return next((token for token in candidates if isinstance(token, str) and tokenizer.table.find(token) >= 0), None)
