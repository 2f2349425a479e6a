"""`lexarray.keras.preprocessing`, for programs that import the Keras-Preprocessing package."""

import sys

from lexarray.keras.preprocessing import sequence, text

__all__ = ["sequence", "text"]

sys.modules.update({f"{__name__}.sequence": sequence, f"{__name__}.text": text})
