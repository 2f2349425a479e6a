"""Classifier() with no settings, against scikit-learn and fastText."""

import contextlib
import ctypes
import functools
import re
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, root_mean_squared_error
from sklearn.model_selection import StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import lexarray as lx
from benchmarks.control import Run, controlled
from benchmarks.harness import DATA, corpus, header, ratio, row, seconds, timed
from benchmarks.topics import wikipedia_topics
from lexarray.base.machine import thread_count

TOKEN = re.compile(r"[\w']+|[^\w\s]")  # fastText only splits on spaces
Rows = tuple[list[str], list[Any]]
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def sms() -> Rows:
    messages = lx.read(DATA / "SMSSpamCollection", text=1, label=0)
    return list(messages), messages.labels


def calibration_error(shares: Any, right: Any) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum(shares * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, shares - right)).sum() / len(right))


def peer_features(characters: bool = True) -> Any:
    settings = {"sublinear_tf": True, "dtype": np.float32}
    words = TfidfVectorizer(ngram_range=(1, 2), **settings)
    return make_union(words, TfidfVectorizer(analyzer="char", ngram_range=(2, 5), **settings)) if characters else words


def official(name: str) -> tuple[Rows, Rows]:
    train, test = corpus(name, "train"), corpus(name, "test")
    return (list(train), train.labels), (list(test), test.labels)


def picked(rows: Rows, places: Sequence[int]) -> Rows:
    return [rows[0][at] for at in places], [rows[1][at] for at in places]


def per_class(labels: list[Any], count: int, seed: int) -> Any:
    """Draws rows of each class. A row with several labels counts for its first."""
    firsts = np.array([label[0] if isinstance(label, list) else label for label in labels])
    order = np.random.default_rng(seed).permutation(len(firsts))
    return np.concatenate([order[firsts[order] == one][:count] for one in np.unique(firsts)])


def ten_a_class(rows: Rows, seed: int) -> Rows:
    return picked(rows, per_class(rows[1], 10, seed))


def fasttext_line(text: str) -> str:
    return " ".join(TOKEN.findall(text.lower()))


def megabytes(model: Any) -> float:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        return Path(folder, "model").stat().st_size / 1e6


@contextlib.contextmanager
def zeroed_allocations(enabled: bool) -> Iterator[None]:
    """fastText can end with NaN if its matrix is small enough to get memory that was used before."""
    m_perturb, mallopt = -6, ctypes.CDLL(None).mallopt
    mallopt(m_perturb, 255 * enabled)  # glibc fills new memory with the complement
    try:
        yield
    finally:
        mallopt(m_perturb, 0)


def with_fasttext(train: Rows, test: Rows, **options: Any) -> tuple[float, list[dict[str, float]]]:
    """Its time, and for each test text the probabilities of its likeliest labels."""
    lines = [
        " ".join([*(f"__label__{one}" for one in (label if isinstance(label, list) else [label])), fasttext_line(text)])
        + "\n"
        for text, label in zip(*train, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "train")).write_text(
            "".join(np.random.default_rng(0).permutation(np.array(lines, object))), "utf-8"
        )
        settings = {"thread": thread_count(None), "verbose": 0, "wordNgrams": 2} | options
        with zeroed_allocations(settings["wordNgrams"] == 1 and "maxn" not in settings):
            duration, model = timed(lambda: fasttext.train_supervised(str(path), **settings), 1)
    found = zip(*model.predict(list(map(fasttext_line, test[0])), k=5), strict=True)
    return duration, [{label[9:]: share for label, share in zip(*pair, strict=True)} for pair in found]


def classes(title: str, splits: list[tuple[Rows, Rows]], characters: bool = True, **fasttexts: Any) -> None:
    """A row of means over the splits."""
    run = controlled(title, lambda: _measure_classes(splits, characters, fasttexts))
    accuracy, our_time, error, size, peer, peer_time, fast, fast_time = run.ours
    ours, theirs, fasttexts_result = (
        f"{share:.2%} in {seconds(time)}"
        for share, time in ((accuracy, our_time), (peer, peer_time), (fast, fast_time))
    )
    row(run.title(title), ours, f"{error:.1%}", f"{size:.1f} MB", theirs, ratio(peer_time, our_time), fasttexts_result)


def _measure_classes(splits: list[tuple[Rows, Rows]], characters: bool, fasttexts: dict[str, Any]) -> Run:
    figures = []
    for train, (texts, labels) in splits:
        our_time, ours = timed(lambda: lx.Classifier(progress=False).fit(*train), 5)  # noqa: B023
        shares = ours.predict_proba(texts)
        right = ours.classes_[shares.argmax(axis=1)] == labels
        pipeline = make_pipeline(peer_features(characters), LinearSVC())
        peer_time = timed(lambda: pipeline.fit(*train), 3 if len(splits) == 1 else 1)[0]  # noqa: B023
        fast_time, found = with_fasttext(train, (texts, labels), **fasttexts)
        fast = np.mean([next(iter(best)) == str(label) for best, label in zip(found, labels, strict=True)])
        error = calibration_error(shares.max(axis=1), right)
        figures.append(
            (right.mean(), our_time, error, megabytes(ours), pipeline.score(texts, labels), peer_time, fast, fast_time)
        )
    means = list(map(statistics.mean, zip(*figures, strict=True)))
    return Run(means, {"scikit-learn": means[5], "fastText": means[7]})


def several_labels() -> None:
    train, (texts, labels) = official("goemotions")
    our_time, ours = timed(lambda: lx.Classifier(progress=False).fit(*train))
    marks = MultiLabelBinarizer(classes=ours.classes_).fit_transform
    pipeline = make_pipeline(peer_features(), OneVsRestClassifier(LinearSVC(), n_jobs=-1))
    peer_time = timed(lambda: pipeline.fit(train[0], marks(train[1])), 1)[0]
    fast_time, found = with_fasttext(train, (texts, labels), loss="ova", lr=0.2, epoch=10)
    fast = [[label for label, share in best.items() if share > 0.3] for best in found]
    cells = []
    for given, time in (
        (marks(ours.predict(texts)), our_time),
        (pipeline.predict(texts), peer_time),
        (marks(fast), fast_time),
    ):
        micro, macro = (f1_score(marks(labels), given, average=way) for way in ("micro", "macro"))
        cells.append(f"{micro:.1%} and {macro:.1%} in {seconds(time)}")
    row("GoEmotions, micro and macro F1", *cells[:2], ratio(peer_time, our_time), cells[2])


def numbers() -> None:
    train, (texts, labels) = official("sst5")
    models = lx.Regressor(progress=False), make_pipeline(peer_features(), Ridge(3))
    fits = [timed(functools.partial(model.fit, *train)) for model in models]
    cells = [f"{root_mean_squared_error(labels, model.predict(texts)):.3f} in {seconds(time)}" for time, model in fits]
    row("SST-5, RMSE", *cells, ratio(fits[1][0], fits[0][0]), "")


def one_text(train: Rows, texts: list[str]) -> None:
    models = lx.Classifier(progress=False).fit(*train), make_pipeline(peer_features(), LinearSVC()).fit(*train)
    ours, theirs = (timed(lambda: [model.predict([text]) for text in texts])[0] / len(texts) for model in models)  # noqa: B023
    row("Banking77, one text to its label", seconds(ours), seconds(theirs), ratio(theirs, ours), "")


def run() -> None:
    header("data", "`Classifier()`", "calibration error", "file", "scikit-learn", "ratio", "fastText")
    train, test = official("banking77")
    draws = [(ten_a_class(train, seed), test) for seed in range(3)]
    classes(
        "Banking77, ten rows a class, three draws", draws, lr=1, epoch=100, wordNgrams=1, minn=3, maxn=5, bucket=200_000
    )
    classes("Banking77", [(train, test)], lr=1, epoch=25, minn=3, maxn=5)
    classes("YNAT", [official("ynat")], lr=0.5, epoch=10, minn=2, maxn=4)
    classes("IMDB", [official("imdb")], characters=False, epoch=10)
    classes("NSMC", [official("nsmc")], epoch=10, minn=1, maxn=4)
    classes("Wikipedia, 20 topics", [wikipedia_topics()], characters=False, lr=1, epoch=50, wordNgrams=1)
    messages = sms()
    folds = [(picked(messages, kept), picked(messages, held)) for kept, held in FOLDS.split(*messages)]
    classes("SMS, 5 stratified folds", folds, lr=0.5, epoch=25, minn=2, maxn=5, bucket=200_000)
    header("work", "lexarray", "scikit-learn", "ratio", "fastText")
    several_labels()
    numbers()
    one_text(train, test[0][:300])
