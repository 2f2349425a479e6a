"""Writes a fitted Encoder as a tokenizer.json, in version 1.0 of the format, which tokenizers 0.22 can also read."""

import json
from collections.abc import Iterable
from typing import Any, TypeAlias

from lexarray.base.errors import InputError
from lexarray.subwords import scheme_to_json
from lexarray.subwords.learned import PREFIX
from lexarray.subwords.post_processors import PostProcessor
from lexarray.subwords.scheme import SubwordScheme
from lexarray.subwords.scheme_to_json import Json
from lexarray.words.scheme import CharClass, Scheme

EncoderModel: TypeAlias = Any  # arrays.encoder_model.EncoderModel, which is in a higher layer


def require_writable(scheme: Scheme, buckets: int | None) -> None:
    if cause := scheme_to_json.unsupported_option(scheme) or (buckets and "buckets"):
        raise InputError(
            f"A tokenizer.json cannot express {cause}, so its ids would differ. Fit an encoder without that option, "
            "or save this one in lexarray's own format."
        )


def tokenizer_json(model: EncoderModel) -> str:
    """Reserved tokens are not written as added tokens, because Hugging Face tokenizers would match those in texts."""
    changes: Json = {"truncation": None, "padding": None}
    if (tokenizer := model.tokenizer) is not None:
        if model.start_and_end != (tokenizer.start, tokenizer.end):
            changes["post_processor"] = _post_processor(model)
        return str(tokenizer.to_json(changes))
    require_writable(model.scheme, model.params.buckets)
    if isinstance(model.scheme, SubwordScheme):
        raise InputError("A tokenizer.json cannot express a new vocabulary for a pretrained tokenizer. Use .save.")
    stages = {
        "normalizer": scheme_to_json.normalizer(model.scheme),
        "pre_tokenizer": scheme_to_json.pre_tokenizer(model.scheme),
        "post_processor": _post_processor(model),
        "decoder": _decoder(model),
        "model": _word_model(model) if model.bpe is None else _bpe_model(model, model.bpe.merges.tolist()),
    }
    return json.dumps({"version": "1.0", **changes, "added_tokens": [], **stages}, ensure_ascii=False)


def _post_processor(model: EncoderModel) -> Json | None:
    start, end, ids = model.params.start_tokens, model.params.end_tokens, model.lexicon.reserved
    if not start and not end:
        return None

    def pieces(kind: str, names: Iterable[str], type_id: int) -> list[Json]:
        return [{kind: {"id": name, "type_id": type_id}} for name in names]

    own = PostProcessor() if model.tokenizer is None else model.tokenizer.post_processor
    second_type = own.pair.text_types[1] if own.pair else 1
    single = pieces("SpecialToken", start, 0) + pieces("Sequence", ["A"], 0) + pieces("SpecialToken", end, 0)
    pair = single + pieces("Sequence", ["B"], second_type) + pieces("SpecialToken", end, second_type)
    special_tokens = {token: {"id": token, "ids": [ids[token]], "tokens": [token]} for token in (*start, *end)}
    template = {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": special_tokens}
    trimming = {"type": "ByteLevel", "add_prefix_space": own.has_prefix_space, "trim_offsets": True, "use_regex": True}
    return {"type": "Sequence", "processors": [trimming, template]} if own.trims_offsets else template


def _decoder(model: EncoderModel) -> Json | None:
    steps: list[Json] = [] if model.bpe is None else [{"type": "ByteFallback"}]
    if not model.scheme.token_separator:
        steps.append({"type": "Fuse"})
    elif model.bpe is not None:
        steps.append({"type": "WordPiece", "prefix": PREFIX, "cleanup": False})
    return {"type": "Sequence", "decoders": steps} if steps else None


def _bpe_model(model: EncoderModel, merge_ids: list[list[int]]) -> Json:
    tokens = model.lexicon.tokens
    # BPE produces only single characters and the results of merges, so longer reserved tokens need no hiding.
    vocab = _vocab(model, tokens, {token for token in model.lexicon.reserved if len(token.removeprefix(PREFIX)) == 1})
    merges = [[tokens[left], tokens[right]] for left, right, _ in merge_ids]
    return {"type": "BPE", "continuing_subword_prefix": PREFIX, "byte_fallback": True, "vocab": vocab, "merges": merges}


def _word_model(model: EncoderModel) -> Json:
    """A model of entire words. It hides the reserved tokens that the pre-tokenizer could produce from a text."""
    scheme, unknown, tokens = model.scheme, model.params.unknown, model.lexicon.tokens
    in_words = {CharClass.PART, CharClass.MARK, CharClass.TRAIL, CharClass.INNER, CharClass.JOINER, CharClass.QUOTE}
    reserved = set(model.lexicon.reserved) - {unknown}
    hidden = {
        token
        for token in reserved
        if len(token) == 1 or (scheme.token_separator and {*map(scheme.char_class, token)} <= in_words)
    }
    if unknown is not None:
        return {"type": "WordLevel", "vocab": _vocab(model, tokens, hidden), "unk_token": unknown}
    # Only BPE can drop an unknown word. With ignore_merges it looks up the entire word, and otherwise its characters,
    # which it drops if they have no token. So a word of one character is listed with the end-of-word suffix.
    suffix = _separator(scheme) if scheme.token_separator else ""
    entries = [token + suffix if len(token) == 1 else token for token in tokens]
    affixes = {"continuing_subword_prefix": suffix, "end_of_word_suffix": suffix} if suffix else {}
    return {"type": "BPE", "ignore_merges": True, **affixes, "vocab": _vocab(model, entries, hidden), "merges": []}


def _separator(scheme: Scheme) -> str:
    """A character that never occurs inside a token of a text."""
    return next(char for char in " " + getattr(scheme, "separator", "") if scheme.char_class(char) is CharClass.GAP)


def _vocab(model: EncoderModel, entries: list[str], hidden: set[str]) -> dict[str, int]:
    """The id of each entry. A `hidden` token gets trailing separators, so that no text can produce it."""
    separator = _separator(model.scheme) if model.scheme.token_separator else " "
    uses_affixes = model.params.unknown is None and model.bpe is None
    vocab, taken = {}, set(entries)
    for token_id, (token, entry) in enumerate(zip(model.lexicon.tokens, entries, strict=True)):
        # A user's token may contain the separator, and must not be mistaken for one character with its affixes.
        is_affixed = (len(token) == 2 and separator in token) or (len(token) == 3 and token[0] == token[2] == separator)
        if token in hidden or not scheme_to_json.is_utf8_encodable(token) or (uses_affixes and is_affixed):
            entry = ascii(token)[1:-1] + separator * 3
            while entry in taken:
                entry += separator
            taken.add(entry)
        vocab[entry] = token_id
    return vocab
