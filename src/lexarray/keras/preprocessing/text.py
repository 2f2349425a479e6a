"""Mirrors `keras.preprocessing.text`."""

from lexarray.keras.loading import tokenizer_from_json
from lexarray.keras.text import hashing_trick, one_hot, text_to_word_sequence
from lexarray.keras.tokenizer import Tokenizer

__all__ = ["Tokenizer", "hashing_trick", "one_hot", "text_to_word_sequence", "tokenizer_from_json"]
