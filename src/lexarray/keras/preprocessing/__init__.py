"""Mirrors the import path `keras.preprocessing`."""

from lexarray.keras.preprocessing import sequence, text

__all__ = ["sequence", "text"]
