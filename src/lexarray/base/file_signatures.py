"""Files that are often mistaken for ours, or for word vectors, and how to open each of them."""

import re

_LFS_POINTER = rb"(\xef\xbb\xbf)?version https://(git-lfs|hawser)\.github\.com/spec/"
_SENTENCEPIECE = rb"(?s)\n[\x03-\x7f]\n[\x01-\x7f].{1,127}?\x15.{4}[\x18\n]"  # the first piece and its score
_TIKTOKEN = rb"(\xef\xbb\xbf)?\s*([A-Za-z0-9+/]{2,}={1,2} \d+\s+){2}"  # the first ranks are single bytes
# What a repository contains in place of a large file that has not been downloaded.
POINTERS = {
    _LFS_POINTER: "a Git LFS pointer, not the file itself. Download it with git lfs pull",
    rb"(/|(\.\./)*\.git/)annex/objects/": "a git-annex pointer, not the file itself. Download it with git annex get",
}
_ADVICE = {
    **{pattern: f"It is {what}" for pattern, what in POINTERS.items()},
    rb"(?s)\x80[\x02-\x05].{0,100}gensim": (
        "It is gensim's own pickle, which lexarray never runs. Convert it with "
        "gensim.models.KeyedVectors.load(path).save_word2vec_format('vectors.txt'), adding .wv after load(path) for a "
        "full model, and open that file with lx.read_vectors"
    ),
    rb"(?s)(\x80[\x02-\x05]|c).{0,100}Tokenizer|\W{1,4}class_name\W+Tokenizer": (
        "It is a Keras tokenizer: open it with lexarray.keras.load_tokenizer"
    ),
    rb'(?s)\s*\{.{0,400}"(added_tokens|pre_tokenizer)"': "It is a tokenizer.json: open it with lx.read_tokenizer",
    _SENTENCEPIECE: "It is a SentencePiece model: open it with lx.read_tokenizer",
    _TIKTOKEN: "It is a .tiktoken file: open it with lx.read_tokenizer",
    rb"\x80[\x02-\x05]": "It is a pickle, which lexarray never runs. If you trust it, open it with pickle.load",
    rb"\x93NUMPY": "It is a NumPy array, which has no words. Use lx.WordVectors(words, numpy.load(path))",
}


def first_match(patterns: dict[bytes, str], start: bytes) -> str | None:
    """Returns the value of the first pattern that matches the start of a file."""
    return next((value for pattern, value in patterns.items() if re.match(pattern, start)), None)


def advice_for(start: bytes) -> str | None:
    """Says what kind of file starts with these bytes, and how to open it."""
    return first_match(_ADVICE, start)


def describe_pointer(start: bytes) -> str | None:
    """Describes the Git LFS or git-annex pointer that starts with these bytes, if it is one."""
    return first_match(POINTERS, start)


def is_safetensors(start: bytes) -> bool:
    return start[4:10] == b'\0\0\0\0{"'


def is_sentencepiece(start: bytes) -> bool:
    return re.match(_SENTENCEPIECE, start) is not None


def is_tiktoken(start: bytes) -> bool:
    return re.match(_TIKTOKEN, start) is not None
