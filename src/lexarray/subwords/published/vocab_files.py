"""Reads a WordPiece vocab.txt, and a byte-level BPE's vocab.json with its merges.txt."""

import unicodedata
from pathlib import Path
from typing import Any

from lexarray.base.errors import InputError, ReadError
from lexarray.base.options import short_repr
from lexarray.subwords.characters import char_class
from lexarray.subwords.published import classes
from lexarray.subwords.published.components import component
from lexarray.subwords.published.files import decode_lines
from lexarray.subwords.scheme_to_json import Json

_MIN_CASED_SHARE = 0.02  # of the tokens with ASCII letters. Cased vocabularies have over ten times that.


def read_vocab_txt(content: bytes) -> dict[str, int]:
    """A token's id is its line's number, so a blank line takes an id too. A repeated token has its last id."""
    spaces = "".join(char_class("space"))
    tokens = [line.rstrip(spaces) for line in decode_lines(content)]
    while tokens and not tokens[-1]:
        tokens.pop()
    return {token: i for i, token in enumerate(tokens)}


def word_piece(vocab: dict[str, int], unknown: str | None) -> Json:
    if unknown not in vocab:
        raise InputError(f"no line is its unknown token, {short_repr(unknown)}")
    options = {"unk_token": unknown, "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    return component("WordPiece", **options, vocab=vocab)


def infer_word_piece_class(vocab: dict[str, int]) -> classes.TokenizerClass:
    return classes.MPNET if [*map(vocab.get, ("<s>", "<pad>", "</s>"))] == [0, 1, 2] else classes.BERT


def infer_case(vocab: dict[str, int], path: Path) -> Json:
    """The settings under which a text can produce the tokens of the vocabulary."""
    words = [word for token in vocab if (word := token.removeprefix("##")).isalpha()]
    latin = [word for word in words if word.isascii()]
    n_capitalized = sum(not word.islower() for word in latin)
    if latin and n_capitalized >= _MIN_CASED_SHARE * len(latin):
        return {"do_lower_case": False}
    if n_capitalized or not latin:
        raise ReadError(
            f"The tokens of {path} do not show whether its model lower-cases texts. Pass config={{'do_lower_case': "
            "True} or False, or put the model's tokenizer_config.json beside it."
        )
    # Stripping accents also decomposes Hangul syllables.
    has_accents = not all(unicodedata.is_normalized("NFD", word) for word in words)
    return {"do_lower_case": True, "strip_accents": False if has_accents else None}


def is_vocab_json(fields: Any) -> bool:
    return isinstance(fields, dict) and set(map(type, fields.values())) == {int}


def read_merges(content: bytes) -> list[list[str]]:
    lines = filter(None, (line.strip(" \t\r") for line in decode_lines(content)))
    merges = [line.split(" ") for line in lines if not line.startswith("#version")]
    if (wrong := next((merge for merge in merges if len(merge) != 2), None)) is not None:
        raise InputError(f"its line {short_repr(' '.join(wrong))} is not a pair of tokens")
    if not merges and not content.strip():
        raise InputError("it is empty")
    return merges


def infer_bpe_class(vocab: dict[str, int], path: Path) -> classes.TokenizerClass:
    if "<|startoftext|>" in vocab and "a</w>" in vocab:
        return classes.CLIP
    is_roberta, is_gpt2 = {"<s>", "</s>", "<pad>"} <= vocab.keys(), "<|endoftext|>" in vocab
    # RoBERTa's vocabulary also has GPT-2's end of text, but starts with its own tokens.
    if "Ġ" in vocab and (is_gpt2 != is_roberta or vocab.get("<s>") == 0):
        return classes.ROBERTA if is_roberta else classes.GPT2
    raise ReadError(
        f"The tokens of {path} do not show how its model splits texts. Pass config={{'tokenizer_class': "
        "'GPT2Tokenizer'}, or RobertaTokenizer, CLIPTokenizer or Qwen2Tokenizer, or put the model's "
        "tokenizer_config.json beside it."
    )
