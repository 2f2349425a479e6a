"""Files that are often mistaken for ours, or for word vectors, and what opens each."""

import re

# What a repository holds in place of a large file that has not been downloaded.
POINTERS = {
    rb"(\xef\xbb\xbf)?version https://(git-lfs|hawser)\.github\.com/spec/": (
        "a Git LFS pointer, not the file itself. Download the file with git lfs pull"
    ),
    rb"(/|(\.\./)*\.git/)annex/objects/": (
        "a git-annex pointer, not the file itself. Download the file with git annex get"
    ),
}
_ADVICE = {
    **{pattern: f"It is {what}" for pattern, what in POINTERS.items()},
    rb"(?s)\x80[\x02-\x05].{0,100}gensim": (
        "It is gensim's own pickle, which lexarray never runs. Convert it with "
        "gensim.models.KeyedVectors.load(path).save_word2vec_format('vectors.txt'), adding .wv after load(path) for a "
        "whole model, and open that file with lx.read_vectors"
    ),
    rb"(?s)(\x80[\x02-\x05]|c).{0,100}Tokenizer|\W{1,4}class_name\W+Tokenizer": (
        "It is a Keras tokenizer: open it with lexarray.keras.load_tokenizer"
    ),
    rb'(?s)\s*\{.{0,400}"(added_tokens|pre_tokenizer)"': "It is a tokenizer.json: open it with lx.read_tokenizer",
    rb"\x80[\x02-\x05]": "It is a pickle, which lexarray never runs. If you trust it, open it with pickle.load",
    rb"\x93NUMPY": "It is a NumPy array, which has no words. Use lx.WordVectors(words, numpy.load(path))",
}


def advice_for(start: bytes) -> str | None:
    return next((advice for pattern, advice in _ADVICE.items() if re.match(pattern, start)), None)


def pointer_in(start: bytes) -> str | None:
    return next((what for pattern, what in POINTERS.items() if re.match(pattern, start)), None)


def is_safetensors(start: bytes) -> bool:
    return start[4:10] == b'\0\0\0\0{"'
