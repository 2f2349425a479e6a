"""Opens saved Keras tokenizers."""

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
from lexarray.keras.tokenizer import DICTIONARIES, SETTINGS, Tokenizer
from lexarray.keras.unpickling import pickled_attributes

_SETTING_TYPES: dict[str, Any] = {
    "num_words": int | float | None,
    "filters": str | list,
    "lower": int | None,
    "split": str | None,
    "char_level": int | None,
    "oov_token": str | int | float | None,
    "document_count": int,
}
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    RecursionError,
    OverflowError,
    zlib.error,
    lzma.LZMAError,
)
MAX_SIZE = 2**30  # bytes, after decompression


def tokenizer_from_json(json_string: str | bytes) -> Tokenizer:
    """The tokenizer that `to_json` described, also if that was passed through `json.dumps` once more."""
    described = json.loads(json_string)
    if isinstance(described, str):
        described = json.loads(described)
    if not isinstance(described, dict) or "word_index" not in described.get("config", ()):
        raise InputError("this JSON is not what Tokenizer.to_json writes: it lacks config.word_index")
    config = described["config"]
    dictionaries = {name: json.loads(config[name]) for name in DICTIONARIES if name in config}
    for name in dictionaries.keys() & {"index_docs", "index_word"}:
        dictionaries[name] = {int(index): value for index, value in dictionaries[name].items()}
    # JSON turned every key into a string, an oov_token of True or 1 included.
    if not isinstance(oov := config.get("oov_token"), str | None):
        spelled = json.dumps(oov)
        dictionaries["word_index"] = {
            oov if word == spelled else word: at for word, at in dictionaries["word_index"].items()
        }
    return _from_attributes(config | dictionaries)


def load_tokenizer(path: PathLike) -> Tokenizer:
    """Opens a tokenizer that was saved as JSON or pickled, by any Keras. No code in the file is run."""
    try:
        data = _contents(path)
        if data.removeprefix(b"\xef\xbb\xbf").lstrip()[:1] in (b"{", b'"'):
            return tokenizer_from_json(data)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about escapes in old pickles
            return _from_attributes(pickled_attributes(data))
    except _MALFORMED as error:
        raise InputError(f"{path} cannot be opened as a Keras tokenizer, in JSON or pickled: {error}.") from None


def _contents(path: PathLike) -> bytes:
    with open(path, "rb") as raw, decompressed(raw, "") as (file, _):
        data = b"".join(itertools.islice(iter(lambda: file.read(1 << 20), b""), MAX_SIZE // 2**20 + 1))
    # Two more of joblib's compressions, the first of them its default.
    if re.match(rb"\x78[\x01\x5e\x9c\xda]", data):
        data = zlib.decompressobj().decompress(data, MAX_SIZE + 1)
    elif data.startswith(b"\x5d\0\0"):
        data = lzma.LZMADecompressor(memlimit=MAX_SIZE).decompress(data, MAX_SIZE + 1)
    if len(data) > MAX_SIZE:
        raise InputError(f"it is larger than the limit of {MAX_SIZE:,} bytes")
    return data


def _from_attributes(attributes: dict[str, Any]) -> Tokenizer:
    """Attributes that an old Keras did not have yet keep their defaults."""
    tokenizer = Tokenizer(attributes.get("nb_words"))
    for name in attributes.keys() & SETTINGS:
        if not isinstance(attributes[name], _SETTING_TYPES[name]):
            raise InputError(f"its {name} is a {type(attributes[name]).__name__}")
        setattr(tokenizer, name, attributes[name])
    for name in attributes.keys() & DICTIONARIES:
        allowed = (str, int, float) if name == "index_word" else int
        if not all(isinstance(value, allowed) for value in attributes[name].values()):
            raise InputError(f"its {name} holds something other than words and numbers")
        getattr(tokenizer, name).update(attributes[name])
    if "index_word" not in attributes:
        tokenizer.index_word = {index: word for word, index in tokenizer.word_index.items()}
    return tokenizer
