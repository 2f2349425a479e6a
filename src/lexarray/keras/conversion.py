"""From a Keras word index to a native Encoder with the same ids."""

from collections.abc import Mapping
from typing import Any

from lexarray.arrays.encoder import PAD, Encoder
from lexarray.base.options import shown, whole
from lexarray.words.analyzer import Analyzer


def encoder_for(analyzer: Analyzer, word_index: Mapping[Any, int], num_words: int | None, oov_token: Any) -> Encoder:
    if not word_index:
        raise ValueError("This Tokenizer is not fitted yet. Call .fit_on_texts first.")
    if oov_token is not None and oov_token not in word_index:
        raise ValueError(f"The oov_token {shown(oov_token)} has no id in word_index. Give it one, or set it to None.")

    def unused(name: str) -> str:
        while name in word_index:
            name = f"<{name}>"
        return name

    # People pass True or 1 as the oov_token too.
    unknown = oov_token if oov_token is None or isinstance(oov_token, str) else unused(str(oov_token))
    words: dict[int, Any] = {}
    for word, index in word_index.items():
        if word == oov_token or not num_words or index < num_words:
            word = unknown if word == oov_token else word
            if words.setdefault(whole("An id in word_index", index, 0, len(word_index) + 10**6), word) != word:
                raise ValueError(
                    f"{shown(words[index])} and {shown(word)} share the id {index}, and an Encoder gives each token "
                    "its own. Remove one of them from word_index."
                )
    padding = PAD if words.get(0) == PAD else unused(PAD)
    # A word that someone gave the id 0 stays a word; only "<pad>" there means padding.
    gaps = {
        index: unused(f"<unused {index}>") if index else padding
        for index in range(max(words, default=0) + 1)
        if index not in words
    }
    tokens = [token for _, token in sorted((words | gaps).items())]
    reserved = [
        token
        for token in dict.fromkeys([*gaps.values(), *[padding] * (tokens[0] == padding), unknown])
        if token is not None
    ]
    return Encoder(
        analyzer, reserved=reserved, vocabulary=tokens, padding=padding if padding in reserved else PAD, unknown=unknown
    ).fit([])
