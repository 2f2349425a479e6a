"""Mirrors the functions of `keras.utils` that are used with a tokenizer."""

from lexarray.keras.padding import pad_sequences, to_categorical

__all__ = ["pad_sequences", "to_categorical"]
