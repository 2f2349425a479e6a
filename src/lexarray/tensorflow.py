"""`lexarray.keras`, for programs that import Keras from TensorFlow."""

import sys

from lexarray import keras

__all__ = ["keras"]

for _name in "keras", "keras.utils", "keras.preprocessing", "keras.preprocessing.text", "keras.preprocessing.sequence":
    sys.modules[f"{__name__}.{_name}"] = sys.modules[f"lexarray.{_name}"]
