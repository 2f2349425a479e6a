"""lexarray.keras and lexarray.sklearn against the originals."""

import operator
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras.src.legacy.preprocessing import text as keras_text
from sklearn.feature_extraction import text as sklearn_text

import lexarray as lx
from benchmarks.control import beside
from benchmarks.harness import corpus, header, ratio, row, seconds
from lexarray.keras.tokenizer import DICTIONARIES


def compare(title: str, work: Callable[[Any], Any], theirs: Any, ours: Any, agree: Callable[[Any, Any], bool]) -> None:
    assert agree(work(ours), work(theirs))
    title, peer_time, our_time = beside(title, lambda: work(theirs), lambda: work(ours))
    row(title, seconds(peer_time), seconds(our_time), ratio(peer_time, our_time))


def on_corpus(name: str, texts: list[str]) -> None:
    def tokenize(module: Any, read: tuple[str, ...] = ("word_index",)) -> Any:
        tokenizer = module.Tokenizer()
        tokenizer.fit_on_texts(texts)
        return tokenizer.texts_to_sequences(texts), [getattr(tokenizer, name) for name in read]

    compare(
        f"{name}, `fit_on_texts`, `texts_to_sequences`, `word_index`",
        tokenize,
        keras_text,
        lx.keras,
        operator.eq,
    )
    compare(
        f"{name}, the same, and the four other dictionaries",
        lambda module: tokenize(module, DICTIONARIES),
        keras_text,
        lx.keras,
        operator.eq,
    )
    compare(
        f"{name}, `TfidfVectorizer().fit_transform`",
        lambda module: module.TfidfVectorizer().fit_transform(texts),
        sklearn_text,
        lx.sklearn,
        lambda ours, theirs: abs(ours - theirs).max() < 1e-12,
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
    )
    compare(
        f"{name}, `texts_to_matrix`, 1,000 words, binary",
        lambda one: one.texts_to_matrix(texts),
        *tokenizers,
        np.array_equal,
    )
    short = [[text[:60]] for text in texts[:50_000]]
    compare(
        f"{name}, 50,000 calls of `texts_to_sequences`, one short text each",
        lambda one: list(map(one.texts_to_sequences, short)),
        *tokenizers,
        operator.eq,
    )


def run() -> None:
    header("work", "original", "lexarray", "ratio")
    on_corpus("IMDB", list(corpus("imdb")))
    on_corpus("NSMC", list(corpus("nsmc")))
