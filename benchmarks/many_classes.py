"""2,000 classes of ten sentences, a Wikipedia article each."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.svm import LinearSVC

import lexarray as lx
from benchmarks.harness import DATA, header, peak_megabytes, ratio, row, seconds, timed
from lexarray.base.machine import thread_count

CLASSES, AT_A_TIME = 2000, 50


def sentences() -> tuple[tuple[list[str], list[int]], tuple[list[str], list[int]]]:
    """Of each article, ten to train on and two to test, drawn at random."""
    random, pages = np.random.default_rng(0), lx.read(DATA / "enwiki-2015.jsonl.gz")
    split = ([one for one in re.split(r"(?<=[.!?])\s+", page) if 40 < len(one) < 300] for page in pages)
    drawn = [
        random.permutation(np.array(some, object))[:12]
        for some in itertools.islice((some for some in split if len(some) >= 12), CLASSES)
    ]
    train, test = ([text for some in drawn for text in some[part]] for part in (slice(10), slice(10, 12)))
    return (train, np.repeat(range(CLASSES), 10).tolist()), (test, np.repeat(range(CLASSES), 2).tolist())


def peer_predictions(texts: list[str], labels: list[int], test: list[str]) -> Any:
    """LinearSVC's weights for all classes would take over 20 GB, so it fits some at a time, on every core."""
    from benchmarks.classifiers import peer_features

    features = peer_features()
    matrix, held = features.fit_transform(texts), features.transform(test)

    def margins(first: int) -> Any:
        own = np.where(np.array(labels) // AT_A_TIME == first // AT_A_TIME, labels, -1)
        return LinearSVC().fit(matrix, own).decision_function(held)[:, 1:]

    with ThreadPoolExecutor(thread_count(None)) as pool:
        return np.hstack(list(pool.map(margins, range(0, CLASSES, AT_A_TIME)))).argmax(axis=1)


def run() -> None:
    from benchmarks.classifiers import megabytes

    train, test = sentences()
    our_time, ours = timed(lambda: lx.Classifier(progress=False).fit(*train))
    peak = peak_megabytes(
        "from benchmarks.many_classes import sentences; train, _ = sentences()", "lx.Classifier().fit(*train)"
    )
    header("data", "`Classifier()`", "peak memory", "file", "scikit-learn", "ratio")
    cells = f"{ours.score(*test):.2%} in {seconds(our_time)}", f"{peak:.0f} MB", f"{megabytes(ours):.0f} MB"
    peer_time, predicted = timed(lambda: peer_predictions(*train, test[0]), 1)
    row(
        "2,000 classes of ten sentences",
        *cells,
        f"{np.mean(predicted == test[1]):.2%} in {seconds(peer_time)}",
        ratio(peer_time, our_time),
    )
