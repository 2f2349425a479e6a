"""Converts a Keras word index to an Encoder with the same ids."""

from collections.abc import Mapping
from typing import Any

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.encoder import PAD, Encoder, with_plain_token_lists
from lexarray.base.errors import InputError
from lexarray.base.options import check_int, short_repr


def to_encoder(analyzer: Analyzer, word_index: Mapping[Any, int], num_words: int | None, oov_token: Any) -> Encoder:
    if not word_index:
        raise InputError("This Tokenizer is not fitted yet. Call .fit_on_texts first.")
    if oov_token is not None and oov_token not in word_index:
        raise InputError(f"oov_token={short_repr(oov_token)} has no id in word_index. Give it one, or set it to None.")

    def unused_name(name: str) -> str:
        while name in word_index:
            name = f"<{name}>"
        return name

    words: dict[int, Any] = {}  # by id; only those that the Tokenizer can produce
    for word, index in word_index.items():
        if num_words and index >= num_words and word != oov_token:
            continue
        if words.setdefault(check_int("An id in word_index", index, 0, len(word_index) + 10**6), word) != word:
            both = f"{short_repr(words[index])} and {short_repr(word)}"
            raise InputError(f"{both} share the id {index}, which an Encoder forbids. Remove one from word_index.")
    reserved = []
    unknown, padding = None, PAD
    if oov_token is not None:
        # Some programs pass True or 1 as the oov_token.
        unknown = oov_token if isinstance(oov_token, str) else unused_name(str(oov_token))
        words[word_index[oov_token]] = unknown
        reserved.append(unknown)
    # A word that the user gave the id 0 stays a word. Only "<pad>" means padding there.
    if 0 not in words:
        words[0] = padding = unused_name(PAD)
    if words[0] == padding != unknown:
        reserved.append(padding)
    for index in sorted(set(range(max(words))) - words.keys()):
        words[index] = unused_name(f"<unused {index}>")
        reserved.append(words[index])
    tokens = [words[index] for index in range(len(words))]
    encoder = Encoder(analyzer, reserved=reserved, vocabulary=tokens, padding=padding, unknown=unknown)
    return with_plain_token_lists(encoder)
