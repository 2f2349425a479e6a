"""The settings of the neural models that are chosen from the size of the data."""

import math

import numpy as np

from lexarray.arrays.estimator import Params, replace_params
from lexarray.base.types import Longs

MAX_TOKENS, MAX_ORDERED_TOKENS = 20_000, 50_000  # the latter for the recurrent and convolutional networks
_MIN_ROWS_FOR_VALIDATION, _MAX_VALIDATION_ROWS = 500, 2000
_STEPS_PER_EPOCH, _MIN_BATCH, _MAX_BATCH, _MAX_IDS_PER_BATCH = 200, 32, 512, 1 << 17
_EPOCHS, _MIN_EPOCHS, _IDS_TO_TRAIN = 12, 2, 50_000_000
FINE_TUNING = 0.1  # the fraction of the learning rate for good word vectors; with more, rare words memorize labels
_TOKENS_FOR_GOOD_VECTORS = 300_000
MIN_STEPS = 500  # with few texts, the default number of epochs is raised to reach it
_MIN_CYCLE_STEPS, _STEPS_PER_OUTPUT = 200, 20  # A cycle has a higher rate, so fewer do for a few classes.
_CONSTANT_RATE = 0.001  # for the smallest batch
MAX_ROWS_FOR_SHORTCUT = 500  # with more, the network does better without it


def validation_fraction(n_rows: int) -> float:
    return min(0.1, _MAX_VALIDATION_ROWS / n_rows) if n_rows >= _MIN_ROWS_FOR_VALIDATION else 0


def length(lengths: Longs) -> int:
    """Short texts are not truncated. Among long texts, a few outliers do not set the length."""
    return int(np.clip(np.quantile(lengths, 0.95) if lengths.max() > 200 else lengths.max(), 1, 1000))


def embedding_rate(model: str, n_tokens: int) -> float:
    """The fraction of the learning rate for vectors from this many tokens. "embedding" has little else to learn."""
    least = FINE_TUNING * (3 if model == "embedding" else 1)
    return float(np.clip(FINE_TUNING * _TOKENS_FOR_GOOD_VECTORS / n_tokens, least, 1))


def sized_to_data(settings: Params, lengths: Longs, outputs: int, has_validation: bool) -> Params:
    """Fills in `batch_size`, `epochs` and `learning_rate` for training rows of these lengths."""
    wanted = min(len(lengths) / _STEPS_PER_EPOCH, _MAX_IDS_PER_BATCH / max(lengths.max(), 1))
    usual_size = int(np.clip(2 ** round(math.log2(wanted)), _MIN_BATCH, _MAX_BATCH))
    size = settings.batch_size or usual_size
    if settings.schedule == "constant":
        epochs, min_steps = 20 if has_validation and settings.patience else 10, MIN_STEPS
        rate = _CONSTANT_RATE * (1 if settings.batch_size else math.sqrt(usual_size / _MIN_BATCH))
    else:
        epochs = int(np.clip(_IDS_TO_TRAIN // max(lengths.sum(), 1), _MIN_EPOCHS, _EPOCHS))
        min_steps = min(max(_STEPS_PER_OUTPUT * outputs, _MIN_CYCLE_STEPS), MIN_STEPS)
        rate = 0.004 if hasattr(settings, "units") else 0.01
    epochs = settings.epochs or max(epochs, math.ceil(min_steps / math.ceil(len(lengths) / size)))
    return replace_params(settings, batch_size=size, epochs=epochs, learning_rate=settings.learning_rate or rate)
