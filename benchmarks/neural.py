"""The neural models: their defaults, an epoch beside Keras, and three textbook recipes. One run each."""

import functools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
from sklearn.model_selection import cross_validate

import lexarray as lx
from benchmarks.classifiers import FOLDS, official, picked, sms
from benchmarks.harness import ROOT, corpus, header, ratio, row, seconds, timed
from lexarray.arrays.estimator import model_of

TEN_EPOCHS = {"schedule": "constant", "epochs": 10, "batch_size": 32, "dropout": 0, "validation": 0, "progress": False}
PLAIN_EMBEDDING = TEN_EPOCHS | {"vectors": False, "word_dropout": 0}
BACKENDS, POLICIES = ("jax", "tensorflow", "torch"), ("float32", "mixed_bfloat16")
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
        "embedding", optimizer="rmsprop", patience=0, **shape, **PLAIN_EMBEDDING | {"validation": 0.2}
    )
    time = timed(lambda: classifier.fit(train), 1)[0]
    scores = [entry["validation_accuracy"] for entry in classifier.history_]
    row(
        "IMDB: the last 20 words, embedding 8, flatten; a fifth held out",
        f"{classifier.n_parameters_:,}",
        f"{scores[-1]:.1%}, {max(scores):.1%} at best",
        seconds(time),
    )


def defaults(name: str, models: tuple[str, ...] = ("mlp", "embedding", "cnn", "lstm", "ensemble")) -> None:
    (train, test), cells = official(name.lower()), []
    for model in models:
        time, fitted = timed(functools.partial(lx.Classifier(model, progress=False).fit, *train), 1)
        cells.append(f"{fitted.score(*test):.2%} in {seconds(time)}")
    row(name, *cells)


def small_sets(name: str, sizes: tuple[int, ...] = (300, 2000)) -> None:
    train, test = official(name.lower())
    for size in sizes:
        draws = [picked(train, np.random.default_rng(seed).permutation(len(train[0]))[:size]) for seed in range(2)]
        linear, lstm, ensemble = (
            np.array([lx.Classifier(model, progress=False).fit(*rows).score(*test) for rows in draws])
            for model in ("linear", "lstm", "ensemble")
        )
        worst = 100 * (ensemble - np.maximum(linear, lstm)).min()
        row(f"{name}, {size:,}", *(f"{statistics.mean(own):.1%}" for own in (linear, lstm, ensemble)), f"{worst:+.1f}")


def keras_epoch(path: Path, model: str, size: int, backend: str, policy: str, limit: float = 300) -> float:
    """Infinite if the process takes over `limit` seconds, as bfloat16 can on JAX."""
    command = [sys.executable, "-m", "benchmarks.keras_process", str(path), model, str(size), policy]
    environment = os.environ | {"KERAS_BACKEND": backend}
    try:
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, check=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return math.inf
    return json.loads(done.stdout.splitlines()[-1])[0]


def beside_keras(name: str, model: str, size: int, steps: int) -> None:
    """Our time is a whole fit of one epoch, from strings. Keras gets the ids, and each backend its faster precision."""
    train = official(name.lower())[0]
    texts, labels = picked(train, np.random.default_rng(0).permutation(len(train[0]))[: size * steps])
    ours = lx.Classifier(model, vectors=False, epochs=1, batch_size=size, validation=0, device="cpu", progress=False)
    our_time = timed(lambda: ours.fit(texts, labels), 3)[0]
    ids = ours.front_.transform(texts).pad(model_of(ours).predictor.max_length())
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "rows.npz"), ids=ids, y=np.unique(labels, return_inverse=True)[1])
        times = [min(keras_epoch(path, model, size, backend, policy) for policy in POLICIES) for backend in BACKENDS]
    row(
        f'{name}, `"{model}"`, {steps} steps of {size}',
        seconds(our_time),
        *map(seconds, times),
        ratio(min(times), our_time),
    )


def run() -> None:
    header("data", *(f'`"{model}"`' for model in ("mlp", "embedding", "cnn", "lstm", "ensemble")))
    for name in "IMDB", "NSMC", "YNAT":
        defaults(name)
    header("training rows", '`"linear"`', '`"lstm"`', '`"ensemble"`', "worst draw, against the better")
    for name in "YNAT", "Banking77":
        small_sets(name)
    header("work", "lexarray", "Keras on JAX", "on TensorFlow", "on PyTorch", "ratio to the fastest")
    for model in "lstm", "cnn":
        beside_keras("IMDB", model, 128, 24)
        beside_keras("NSMC", model, 512, 60)
    recipes()


def recipes() -> None:
    header("recipe", "parameters", "accuracy", "time")
    against_keras()
    flattened = lx.Classifier(
        "embedding", max_tokens=4000, dim=32, pooling="flatten", hidden=(64, 32), **PLAIN_EMBEDDING
    )
    on_sms("SMS: 4,000 words, embedding 32, flatten, dense 64, 32", flattened)
    last_words(corpus("imdb", "train"))
