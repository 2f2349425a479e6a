"""Where Keras kept its text preprocessing."""

from lexarray.keras.preprocessing import sequence, text

__all__ = ["sequence", "text"]
