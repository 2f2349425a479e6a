"""How much of each kind of fit only one thread can do, which limits what many cores can gain."""

import functools
import itertools
import statistics
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import lexarray as lx
from benchmarks.control import ZLIB_BLOCK, Run, controlled
from benchmarks.harness import corpus, header, in_turns, row, seconds, timed
from lexarray import _core
from lexarray.base.machine import thread_count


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


def share(title: str, work: Callable[[int], Any], runs: int, has_python_threads: bool) -> None:
    def measure() -> Run:
        samples = [(timed(lambda: work(1), 1)[0], *two_threads(work, has_python_threads)) for _ in range(runs)]
        return Run(list(map(statistics.median, zip(*samples, strict=True))), {})

    run = controlled(title, measure)
    one, two, serial = run.ours
    row(run.title(title), seconds(one), seconds(two), f"{one / two:.2f}x", f"{serial / one:.1%}")


def _works() -> Iterator[tuple[str, Callable[[int], Any], int, bool]]:
    """Each work's title, its function of the threads, its runs, and whether it has Python threads."""
    imdb, nsmc = list(corpus("imdb")), list(corpus("nsmc"))
    for title, texts, analyzer in (
        ("TF-IDF of IMDB ten times over", imdb * 10, None),
        ("TF-IDF of IMDB", imdb, None),
        ("TF-IDF of NSMC", nsmc, None),
        ("TF-IDF of IMDB's stems", imdb, lx.Analyzer(stem="english")),
    ):
        yield title, functools.partial(_tfidf, texts, analyzer), 3 if len(texts) > 10**5 * 3 else 11, False
    yield "`Index.fit`, IMDB", lambda threads: lx.Index(threads=threads).fit(imdb), 7, False
    yield "`Index.fit`, NSMC", lambda threads: lx.Index(threads=threads).fit(nsmc), 7, False
    for method in "skipgram", "cbow":
        yield f"one epoch of {method}, IMDB", functools.partial(_vectors, imdb, method), 3, False
    for name in "IMDB", "NSMC", "Banking77", "GoEmotions":
        train = corpus(name.lower(), "train")
        yield f"`Classifier.fit`, {name}", functools.partial(_classifier, list(train), train.labels), 3, True


def scaling(counts: tuple[int, ...] = (2, 4, 8, 16)) -> None:
    header("work", "one thread", *(f"{count} threads" for count in counts))
    plain = ("zlib, for comparison", _compress, 3, False)
    for title, work, runs, _ in itertools.chain([plain], _works()):
        one, *others = in_turns([functools.partial(work, count) for count in (1, *counts)], min(runs, 5))
        row(title, seconds(one), *(f"{one / other:.1f}x" for other in others))


def run() -> None:
    header("work", "one thread", "two threads", "speed-up", "serial share")
    for arguments in _works():
        share(*arguments)
    if thread_count(None) >= 16:
        scaling()


def _compress(threads: int) -> None:
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(zlib.compress, [ZLIB_BLOCK] * 64))


def _tfidf(texts: list[str], analyzer: lx.Analyzer | None, threads: int) -> Any:
    return lx.Vectorizer(analyzer, threads=threads).fit_transform(texts)


def _vectors(texts: list[str], method: str, threads: int) -> Any:
    return lx.train_vectors(texts, method, epochs=1, threads=threads, progress=False)


def _classifier(texts: list[str], labels: Any, threads: int) -> Any:
    return lx.Classifier(threads=threads, progress=False).fit(texts, labels)
