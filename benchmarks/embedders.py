"""Embedder beside sentence-transformers and model2vec, and classifiers with it."""

import functools
import statistics
from typing import Any
from unittest import mock

import numpy as np

import lexarray as lx
from benchmarks.classifiers import Rows, official, ten_a_class
from benchmarks.control import Run, controlled
from benchmarks.harness import corpus, header, ratio, row, seconds, timed
from benchmarks.peers import MINI, MULTILINGUAL, STATIC, embedded
from lexarray.classify.linear import defaults

MINI_ONNX = "Xenova/all-MiniLM-L6-v2"


class Known:
    """Vectors that were made before, so that several models cost one embedding."""

    def __init__(self, texts: list[str], vectors: Any) -> None:
        self.vectors = dict(zip(texts, vectors, strict=True))

    def encode(self, texts: list[str]) -> Any:
        return np.array([self.vectors[text] for text in texts])


def speed() -> None:
    questions, reviews = list(corpus("banking77", "test")), list(corpus("imdb", "train"))
    header("work", "lexarray", "peer", "ratio", "agreement")

    def measure(name: str, job: tuple[str, str, list[str], int], *embedders: lx.Embedder) -> tuple[Run, Any]:
        def once() -> Run:
            ((duration, vectors),) = embedded(job)
            ours = [timed(functools.partial(embedder.transform, job[2]), job[3]) for embedder in embedders]
            return Run((vectors, ours), {"peer": duration})

        run = controlled(name, once)
        return run, run.peers["peer"]

    embedders = [lx.Embedder(MINI_ONNX, quantized=quantized, progress=False) for quantized in (False, True)]
    run, their_time = measure("MiniLM", ("transformer", MINI, questions, 3), *embedders)
    theirs, results = run.ours
    for title, (our_time, ours) in zip(["MiniLM on Banking77", "the same with 8-bit weights"], results, strict=True):
        rates = (f"{len(questions) / time:,.0f} a second" for time in (our_time, their_time))
        cosines = (ours.astype(float) * theirs).sum(axis=1)
        agreement = f"cosine {cosines.mean():.5f}; at worst {cosines.min():.5f}"
        row(run.title(title), *rates, ratio(their_time, our_time), agreement)

    embedded(("static", STATIC, reviews[:1], 1))  # distills the model, if this is the first run
    static = lx.Embedder(STATIC, long_texts="cut", progress=False)
    run, their_time = measure("static", ("static", STATIC, reviews, 7), static)
    theirs, ((our_time, ours),) = run.ours
    title, gap = run.title("a static model on IMDB, truncated alike"), f"within {np.abs(ours - theirs).max():.0e}"
    row(title, seconds(our_time), seconds(their_time), ratio(their_time, our_time), gap)


def compared(title: str, draws: list[Rows], test: Rows, known: Known, kind: Any = lx.Classifier) -> None:
    def figure(train: Rows, embedder: Known | None, alone: bool = False) -> float:
        with mock.patch.object(defaults, "MIXES", (1.0,) if alone else defaults.MIXES):
            metrics = kind(embedder=embedder, progress=False).fit(*train).metrics(*test)
        return metrics.get("RMSE") or next(iter(metrics.values()))

    ways = (None, False), (known, True), (known, False)
    figures = (statistics.mean(figure(train, *way) for train in draws) for way in ways)
    row(title, *(format(one, ".3f" if kind is lx.Regressor else ".2%") for one in figures))


def accuracy() -> None:
    embedder = lx.Embedder(MINI_ONNX, progress=False)
    header("data", "n-grams", "vectors", "both")
    for name, title in (
        ("banking77", "Banking77"),
        ("goemotions", "GoEmotions, micro F1"),
        ("sst5", "SST-5, RMSE"),
        ("ynat", "YNAT"),
    ):
        train, test = official(name)
        draws = [ten_a_class(train, seed) for seed in range(3)]
        whole = name != "ynat"
        texts = list(dict.fromkeys(text for rows in (test, *([train] if whole else draws)) for text in rows[0]))
        known, kind = Known(texts, embedder.transform(texts)), lx.Regressor if name == "sst5" else lx.Classifier
        compared(f"{title}, ten rows a class", draws, test, known, kind)
        if whole:
            compared(f"{title}, all rows", [train], test, known, kind)
        else:
            ((_, vectors),) = embedded(("transformer", MULTILINGUAL, texts, 1))
            compared("the same with the multilingual MiniLM", draws, test, Known(texts, vectors))


def run() -> None:
    speed()
    accuracy()
