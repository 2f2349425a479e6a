"""Times an epoch of a default network in Keras, in a process of its own, since that fixes the backend.

Its arguments are a file of ids and labels, the model, and the batch size. It prints JSON.
"""

import json
import sys
import time
from typing import Any

import keras
import numpy as np

from lexarray.arrays.batching import length_batches
from lexarray.classify.registry import MODELS


def network(name: str, n_ids: int, outputs: int) -> Any:
    """Without a mask, which would slow Keras down, so padding affects its results."""
    settings, layers = MODELS[name].defaults, keras.layers
    if name == "cnn":
        middle = layers.Conv1D(settings["units"], 3, padding="same", activation="relu")
    else:
        middle = layers.Bidirectional(layers.LSTM(settings["units"], return_sequences=True))
    model = keras.Sequential(
        [
            keras.Input([None], dtype="int32"),
            layers.Embedding(n_ids, settings["dim"]),
            layers.SpatialDropout1D(settings["dropout"]),
            middle,
            layers.GlobalMaxPooling1D(),
            layers.Dropout(settings["dropout"]),
            layers.Dense(outputs, dtype="float32"),
        ]
    )
    loss = keras.losses.BinaryCrossentropy if outputs == 1 else keras.losses.SparseCategoricalCrossentropy
    model.compile(keras.optimizers.AdamW(0.004), loss(from_logits=True))
    return model


def epoch_time(model: Any, ids: Any, y: Any, size: int) -> float:
    """On batches of like length, padded to one of a few widths. Compiling for each width is not timed."""
    lengths = np.count_nonzero(ids, axis=1)
    widths = np.unique(np.quantile(lengths, np.arange(1, 9) / 8, method="higher"))
    groups = [rows for rows in length_batches(lengths, size, np.random.default_rng(0)) if len(rows) == size]
    batches = [(ids[rows, : widths[widths.searchsorted(lengths[rows].max())]], y[rows]) for rows in groups]
    for batch in {batch[0].shape: batch for batch in batches}.values():
        model.train_on_batch(*batch)
    start = time.perf_counter()
    for batch in batches:
        model.train_on_batch(*batch)
    return time.perf_counter() - start


if __name__ == "__main__":
    path, name, size, policy = sys.argv[1:]
    keras.mixed_precision.set_global_policy(policy)
    with np.load(path) as data:
        ids, y = data["ids"], data["y"]
    model = network(name, int(ids.max()) + 1, int(y.max()) + 1 if y.max() > 1 else 1)
    print(json.dumps([epoch_time(model, ids, y if y.max() > 1 else y[:, np.newaxis], int(size)), model.count_params()]))
