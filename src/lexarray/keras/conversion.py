"""From a Keras word index to a native Encoder with the same ids."""

from collections.abc import Mapping
from typing import Any

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.encoder import PAD, Encoder, with_plain_token_lists
from lexarray.base.errors import InputError
from lexarray.base.options import check_int, short_repr


def encoder_for(analyzer: Analyzer, word_index: Mapping[Any, int], num_words: int | None, oov_token: Any) -> Encoder:
    if not word_index:
        raise InputError("This Tokenizer is not fitted yet. Call .fit_on_texts first.")
    if oov_token is not None and oov_token not in word_index:
        raise InputError(
            f"The oov_token {short_repr(oov_token)} has no id in word_index. Give it one, or set it to None."
        )

    def unused(name: str) -> str:
        while name in word_index:
            name = f"<{name}>"
        return name

    words = _words_by_id(word_index, num_words, oov_token)
    reserved, unknown, padding = [], None, PAD
    if oov_token is not None:
        # People pass True or 1 as the oov_token too.
        unknown = words[word_index[oov_token]] = oov_token if isinstance(oov_token, str) else unused(str(oov_token))
        reserved.append(unknown)
    # A word that someone gave the id 0 stays a word; only "<pad>" there means padding.
    if 0 not in words:
        words[0] = padding = unused(PAD)
    if words[0] == padding != unknown:
        reserved.append(padding)
    for index in range(max(words)):
        if index not in words:
            words[index] = unused(f"<unused {index}>")
            reserved.append(words[index])
    tokens = [words[index] for index in range(len(words))]
    encoder = Encoder(analyzer, reserved=reserved, vocabulary=tokens, padding=padding, unknown=unknown)
    return with_plain_token_lists(encoder)


def _words_by_id(word_index: Mapping[Any, int], num_words: int | None, oov_token: Any) -> dict[int, Any]:
    """The words whose ids a Tokenizer can give out."""
    words: dict[int, Any] = {}
    for word, index in word_index.items():
        if num_words and index >= num_words and word != oov_token:
            continue
        if words.setdefault(check_int("An id in word_index", index, 0, len(word_index) + 10**6), word) != word:
            raise InputError(
                f"{short_repr(words[index])} and {short_repr(word)} share the id {index}, and an Encoder gives each "
                "token "
                "its own. Remove one of them from word_index."
            )
    return words
