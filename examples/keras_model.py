"""lexarray's arrays feed a Keras 3 model as they are. Choose a back end first, as with KERAS_BACKEND=torch."""

from pathlib import Path

import keras
import numpy as np

import lexarray as lx

corpus = lx.read(Path(__file__).with_name("reviews.csv"))
encoder = lx.Encoder()
ids = encoder.fit_transform(corpus).pad(12)
labels = np.array(corpus.labels) == "positive"

keras.utils.set_random_seed(0)
model = keras.Sequential(
    [
        keras.layers.Embedding(len(encoder.vocabulary_), 16, mask_zero=True),
        keras.layers.GlobalAveragePooling1D(),
        keras.layers.Dense(1, activation="sigmoid"),
    ]
)
model.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
model.fit(ids, labels.astype("float32"), epochs=10, verbose=0)
shares = model.predict(encoder.transform(["a wonderful film", "an awful film"]).pad(12), verbose=0)
print("positive:", (shares[:, 0] > 0.5).tolist())
