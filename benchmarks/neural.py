"""The neural models: three textbook recipes, and each model's defaults. One run each."""

from typing import Any

import keras
import numpy as np
from sklearn.model_selection import cross_validate

import lexarray as lx
from benchmarks.classifiers import FOLDS, sms
from benchmarks.harness import corpus, header, ratio, row, seconds, timed

TEN_EPOCHS = {"epochs": 10, "validation": 0, "progress": False}
CLEANED = lx.Analyzer("space", remove=["punctuation", "digits"])


def on_sms(title: str, classifier: lx.Classifier) -> tuple[float, int]:
    """A fold's mean time, and the first fold's parameters."""
    folds = cross_validate(classifier, *sms(), cv=FOLDS, return_estimator=True)
    time, parameters = folds["fit_time"].mean(), folds["estimator"][0].n_parameters_
    row(title, f"{parameters:,}", f"{folds['test_score'].mean():.2%}", f"{seconds(time)} a fold")
    return time, parameters


def keras_fold(texts: Any, is_spam: Any, train: Any, test: Any) -> tuple[float, float, int]:
    """The time, accuracy and parameters of the TF-IDF recipe in Keras. Making its matrix is not timed."""
    vectorizer = lx.Vectorizer(CLEANED)
    matrix = vectorizer.fit_transform(texts[train]).toarray()
    layers = [keras.layers.Dense(64, "relu"), keras.layers.Dense(32, "relu"), keras.layers.Dense(1, "sigmoid")]
    model = keras.Sequential([keras.Input(matrix.shape[1:]), *layers])
    model.compile("adam", "binary_crossentropy")
    time = timed(lambda: model.fit(matrix, is_spam[train], epochs=10, verbose=0), 1)[0]
    predicted = model.predict(vectorizer.transform(texts[test]).toarray(), verbose=0)[:, 0] > 0.5
    return time, np.mean(predicted == is_spam[test]), model.count_params()


def against_keras() -> None:
    ours = lx.Classifier("mlp", analyzer=CLEANED, **TEN_EPOCHS)
    our_time, parameters = on_sms("SMS: TF-IDF, dense 64, 32", ours)
    texts, labels = (np.array(column, object) for column in sms())
    keras.utils.set_random_seed(0)
    folds = [keras_fold(texts, labels == "spam", *rows) for rows in FOLDS.split(texts, labels)]
    times, scores, sizes = zip(*folds, strict=True)
    assert sizes[0] == parameters
    time = f"{seconds(np.mean(times))} a fold, {ratio(np.mean(times), our_time)} ours"
    row("the same in Keras", f"{sizes[0]:,}", f"{np.mean(scores):.2%}", time)


def last_words(train: lx.Corpus) -> None:
    shape = {"max_tokens": 10_000, "length": 20, "keep": "end", "dim": 8, "pooling": "flatten", "hidden": ()}
    classifier = lx.Classifier(
        "embedding", optimizer="rmsprop", patience=0, **shape, **TEN_EPOCHS | {"validation": 0.2}
    )
    time = timed(lambda: classifier.fit(train), 1)[0]
    scores = [entry["validation_accuracy"] for entry in classifier.history_]
    row(
        "IMDB: the last 20 words, embedding 8, flatten; a fifth held out",
        f"{classifier.n_parameters_:,}",
        f"{scores[-1]:.1%}, {max(scores):.1%} at best",
        seconds(time),
    )


def run() -> None:
    header("recipe", "parameters", "accuracy", "time")
    against_keras()
    flattened = lx.Classifier("embedding", max_tokens=4000, dim=32, pooling="flatten", hidden=(64, 32), **TEN_EPOCHS)
    on_sms("SMS: 4,000 words, embedding 32, flatten, dense 64, 32", flattened)
    train, test = corpus("imdb", "train"), corpus("imdb", "test")
    last_words(train)
    for model in "mlp", "embedding", "lstm":
        time, fitted = timed(lambda model=model: lx.Classifier(model, progress=False).fit(train), 1)
        row(f'IMDB: `Classifier("{model}")`', f"{fitted.n_parameters_:,}", f"{fitted.score(test):.1%}", seconds(time))
