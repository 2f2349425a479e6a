"""How much of each kind of fit only one thread can do, which limits what many cores can gain."""

import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import lexarray as lx
from benchmarks.control import Run, controlled
from benchmarks.harness import corpus, header, row, seconds, timed
from lexarray import _core


def two_threads(work: Callable[[int], Any], has_python_threads: bool) -> tuple[float, float]:
    """The time on two threads, and how much of it only one of them worked."""
    marks = []

    def run() -> Any:
        marks.append((_core.parallel_seconds(), time.process_time()))
        result = work(2)
        marks.append((_core.parallel_seconds(), time.process_time()))
        return result

    duration = timed(run, 1)[0]
    in_parallel, processor_time = (end - start for start, end in zip(*marks, strict=True))
    # The core cannot see Python's threads. Processor time can, but also counts the little that the core's spin.
    return duration, 2 * duration - processor_time if has_python_threads else duration - in_parallel


def share(title: str, work: Callable[[int], Any], runs: int = 7, has_python_threads: bool = False) -> None:
    def measure() -> Run:
        samples = [(timed(lambda: work(1), 1)[0], *two_threads(work, has_python_threads)) for _ in range(runs)]
        return Run(list(map(statistics.median, zip(*samples, strict=True))), {})

    run = controlled(title, measure)
    one, two, serial = run.ours
    row(run.title(title), seconds(one), seconds(two), f"{one / two:.2f}x", f"{serial / one:.1%}")


def run() -> None:
    imdb, nsmc = list(corpus("imdb")), list(corpus("nsmc"))
    header("work", "one thread", "two threads", "speed-up", "serial share")
    for title, texts, analyzer in (
        ("TF-IDF of IMDB ten times over", imdb * 10, None),
        ("TF-IDF of IMDB", imdb, None),
        ("TF-IDF of NSMC", nsmc, None),
        ("TF-IDF of IMDB's stems", imdb, lx.Analyzer(stem="english")),
    ):
        share(title, functools.partial(_tfidf, texts, analyzer), 3 if len(texts) > 10**5 * 3 else 11)
    share("`Index.fit`, IMDB", lambda threads: lx.Index(threads=threads).fit(imdb))
    share("`Index.fit`, NSMC", lambda threads: lx.Index(threads=threads).fit(nsmc))
    for method in "skipgram", "cbow":
        share(f"one epoch of {method}, IMDB", functools.partial(_vectors, imdb, method), 3)
    for name in "IMDB", "NSMC", "Banking77", "GoEmotions":
        train = corpus(name.lower(), "train")
        share(f"`Classifier.fit`, {name}", functools.partial(_classifier, list(train), train.labels), 3, True)


def _tfidf(texts: list[str], analyzer: lx.Analyzer | None, threads: int) -> Any:
    return lx.Vectorizer(analyzer, threads=threads).fit_transform(texts)


def _vectors(texts: list[str], method: str, threads: int) -> Any:
    return lx.train_vectors(texts, method, epochs=1, threads=threads, progress=False)


def _classifier(texts: list[str], labels: Any, threads: int) -> Any:
    return lx.Classifier(threads=threads, progress=False).fit(texts, labels)
