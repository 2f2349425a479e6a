"""Mirrors `pad_sequences` of `keras.preprocessing.sequence`."""

from lexarray.keras.padding import pad_sequences

__all__ = ["pad_sequences"]
