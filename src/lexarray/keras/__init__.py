"""Keras's text preprocessing, with the same ids and without Keras. docs/migration.md lists the few differences."""

from lexarray.base.pickling import pickle_by_public_names
from lexarray.keras import preprocessing, utils
from lexarray.keras.loading import load_tokenizer, tokenizer_from_json
from lexarray.keras.padding import pad_sequences, to_categorical
from lexarray.keras.text import hashing_trick, one_hot, text_to_word_sequence
from lexarray.keras.tokenizer import Tokenizer

__all__ = [
    "Tokenizer",
    "hashing_trick",
    "load_tokenizer",
    "one_hot",
    "pad_sequences",
    "preprocessing",
    "text_to_word_sequence",
    "to_categorical",
    "tokenizer_from_json",
    "utils",
]

pickle_by_public_names(globals())
