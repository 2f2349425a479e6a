"""Loads Keras tokenizers from JSON and from pickles."""

import itertools
import json
import lzma
import re
import warnings
import zlib
from typing import Any

from lexarray.base.archives import decompressed
from lexarray.base.errors import InputError
from lexarray.base.types import PathLike
from lexarray.keras.tokenizer import DICTIONARIES, SETTING_TYPES, Tokenizer
from lexarray.keras.unpickling import pickled_attributes

MAX_SIZE = 2**30  # bytes, after decompression


def tokenizer_from_json(json_string: str | bytes) -> Tokenizer:
    """Restores a tokenizer from the output of `to_json`.

    Args:
        json_string: the JSON, from Keras or from lexarray. It may have been passed through `json.dumps` once more.

    Returns:
        The tokenizer.

    Raises:
        InputError: if the JSON does not describe a tokenizer.
    """
    document = json.loads(json_string)
    if isinstance(document, str):
        document = json.loads(document)
    config = document.get("config") if isinstance(document, dict) else None
    if not isinstance(config, dict) or "word_index" not in config:
        raise InputError("this JSON is not what Tokenizer.to_json writes: it lacks config.word_index")
    for name in config.keys() & DICTIONARIES:
        entries = json.loads(config[name]) if isinstance(config[name], str) else None
        if not isinstance(entries, dict):
            raise InputError(f"its {name} is not a string with a JSON object")
        config[name] = {int(key): entries[key] for key in entries} if name.startswith("index_") else entries
    # JSON turned every key into a string, including an oov_token of True or 1.
    if isinstance(oov := config.get("oov_token"), int | float):
        oov_key = json.dumps(oov)
        config["word_index"] = {oov if word == oov_key else word: index for word, index in config["word_index"].items()}
    return _from_attributes(config)


def load_tokenizer(path: PathLike) -> Tokenizer:
    """Loads a tokenizer that any version of Keras saved. No code in the file is run.

    Args:
        path: a JSON file, or a file from pickle, dill or joblib. It may be compressed.

    Returns:
        The tokenizer.

    Raises:
        InputError: if the file is damaged, is too large, or contains anything but a tokenizer.
    """
    try:
        data = _read_decompressed(path)
        if data.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b'"'):
            return tokenizer_from_json(data)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about escapes in old pickles
            return _from_attributes(pickled_attributes(data))
    except (ValueError, RecursionError, zlib.error, lzma.LZMAError) as error:  # ours, and the standard parsers'
        raise InputError(f"{path} cannot be opened as a Keras tokenizer, in JSON or pickled: {error}.") from None


def _read_decompressed(path: PathLike) -> bytes:
    with open(path, "rb") as raw, decompressed(raw, "") as (file, _):
        data = b"".join(itertools.islice(iter(lambda: file.read(1 << 20), b""), MAX_SIZE // 2**20 + 1))
    # joblib also writes zlib, which is its default, and the old LZMA format.
    if re.match(rb"\x78[\x01\x5e\x9c\xda]", data):
        data = zlib.decompressobj().decompress(data, MAX_SIZE + 1)
    elif data.startswith(b"\x5d\0\0"):
        data = lzma.LZMADecompressor(memlimit=MAX_SIZE).decompress(data, MAX_SIZE + 1)
    if len(data) > MAX_SIZE:
        raise InputError(f"it is larger than the limit of {MAX_SIZE:,} bytes")
    return data


def _from_attributes(attributes: dict[str, Any]) -> Tokenizer:
    """Attributes that an old version of Keras did not have keep their defaults."""
    tokenizer = Tokenizer()
    attributes = {"num_words": attributes.get("nb_words")} | attributes
    for name in attributes.keys() & SETTING_TYPES:
        if not isinstance(attributes[name], SETTING_TYPES[name]):
            raise InputError(f"its {name} is a {type(attributes[name]).__name__}")
        setattr(tokenizer, name, attributes[name])
    for name in attributes.keys() & DICTIONARIES:
        entries = attributes[name]
        value_types = (str, int, float) if name == "index_word" else int
        if not (isinstance(entries, dict) and all(isinstance(value, value_types) for value in entries.values())):
            raise InputError(f"its {name} is not a dictionary of words and numbers")
        getattr(tokenizer, name).update(entries)
    if "index_word" not in attributes:
        tokenizer.index_word = {index: word for word, index in tokenizer.word_index.items()}
    return tokenizer
