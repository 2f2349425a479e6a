"""lexarray.keras and lexarray.sklearn against the originals."""

import operator
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras.src.legacy.preprocessing import text as keras_text
from sklearn.feature_extraction import text as sklearn_text

import lexarray as lx
from benchmarks.harness import corpus, header, ratio, row, seconds, timed


def compare(
    title: str, work: Callable[[Any], Any], theirs: Any, ours: Any, agree: Callable[[Any, Any], bool], target: str
) -> None:
    peer_time, expected = timed(lambda: work(theirs))
    assert agree(work(ours), expected)
    del expected
    our_time = timed(lambda: work(ours), 5)[0]
    row(title, seconds(peer_time), seconds(our_time), ratio(peer_time, our_time), target)


def on_corpus(name: str, texts: list[str], targets: list[str]) -> None:
    def tokenize(module: Any) -> Any:
        tokenizer = module.Tokenizer()
        tokenizer.fit_on_texts(texts)
        return tokenizer.texts_to_sequences(texts), tokenizer.word_index

    compare(
        f"{name}, `fit_on_texts`, `texts_to_sequences`, `word_index`",
        tokenize,
        keras_text,
        lx.keras,
        operator.eq,
        targets[0],
    )
    compare(
        f"{name}, `TfidfVectorizer().fit_transform`",
        lambda module: module.TfidfVectorizer().fit_transform(texts),
        sklearn_text,
        lx.sklearn,
        lambda ours, theirs: abs(ours - theirs).max() < 1e-12,
        targets[1],
    )
    tokenizers = keras_text.Tokenizer(1000), lx.keras.Tokenizer(1000)
    for tokenizer in tokenizers:
        tokenizer.fit_on_texts(texts)
    sequences = tokenize(lx.keras)[0]
    compare(
        f"{name}, `pad_sequences`, `maxlen=200`",
        lambda module: module.pad_sequences(sequences, 200),
        keras.utils,
        lx.keras,
        np.array_equal,
        targets[2],
    )
    compare(
        f"{name}, `texts_to_matrix`, 1,000 words, binary",
        lambda one: one.texts_to_matrix(texts),
        *tokenizers,
        np.array_equal,
        targets[3],
    )
    short = [[text[:60]] for text in texts[:50_000]]
    compare(
        f"{name}, 50,000 calls of `texts_to_sequences`, one short text each",
        lambda one: list(map(one.texts_to_sequences, short)),
        *tokenizers,
        operator.eq,
        "1x",
    )


def run() -> None:
    header("work", "original", "lexarray", "ratio", "target")
    on_corpus("IMDB", list(corpus("imdb")), ["15x", "15x", "3x", "10x"])
    on_corpus("NSMC", list(corpus("nsmc")), ["6x", "6x", "none", "none"])
