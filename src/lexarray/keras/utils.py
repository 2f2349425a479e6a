"""The part of `keras.utils` that goes with a tokenizer."""

from lexarray.keras.padding import pad_sequences, to_categorical

__all__ = ["pad_sequences", "to_categorical"]
