"""Partly labeled data: what the unlabeled rows add, beside scikit-learn and fastText, and the lists for a review."""

import functools
import statistics
import tempfile
import warnings
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.semi_supervised import SelfTrainingClassifier

import lexarray as lx
from benchmarks.classifiers import Rows, fasttext_line, official, peer_features, per_class, picked, with_fasttext
from benchmarks.control import Run, controlled
from benchmarks.harness import corpus, header, row, seconds, timed
from lexarray.base.machine import thread_count

SETS = {"YNAT": 20, "NSMC": 200, "Banking77": 10, "IMDB": 200}  # labeled rows for each class
OTHER_SUBJECTS = {"YNAT": "nsmc", "NSMC": "ynat", "Banking77": "sst5", "IMDB": "banking77"}
SEEDS = range(3)


def fit(texts: list[str], labels: list[Any], **options: Any) -> lx.Classifier:
    return lx.Classifier(progress=False, **options).fit(texts, labels)


def partly_labeled(train: Rows, count: int, seed: int) -> list[Any]:
    kept = set(per_class(train[1], count, seed).tolist())
    return [label if at in kept else None for at, label in enumerate(train[1])]


def labeled_part(texts: list[str], labels: list[Any]) -> Rows:
    return picked((texts, labels), [at for at, label in enumerate(labels) if label is not None])


def with_self_training(texts: list[str], draws: list[list[Any]], test: Rows, characters: bool) -> tuple[float, float]:
    """The accuracy and time of the better of two recipes: that of scikit-learn's example, and one by rank."""
    features = peer_features(characters)
    vectorizing, matrix = timed(lambda: features.fit_transform(texts), 1)
    test_matrix, classes, results = features.transform(test[0]), sorted(set(test[1])), []
    for model in (
        SelfTrainingClassifier(SGDClassifier(loss="log_loss", alpha=1e-5, random_state=0, n_jobs=-1)),
        SelfTrainingClassifier(LogisticRegression(C=30), criterion="k_best", k_best=500, max_iter=3),
    ):
        figures = []
        for labels in draws:
            y = [-1 if label is None else classes.index(label) for label in labels]
            duration = timed(functools.partial(model.fit, matrix, y), 1)[0]
            figures.append((model.score(test_matrix, list(map(classes.index, test[1]))), vectorizing + duration))
        results.append(tuple(np.mean(figures, axis=0)))
    return max(results)


def with_pretrained_fasttext(texts: list[str], draws: list[list[Any]], test: Rows) -> tuple[float, float]:
    """Its skip-gram on all texts, with more epochs for a small corpus, and then its classifier from those vectors."""
    with tempfile.TemporaryDirectory() as folder:
        lines, vectors = Path(folder, "lines"), Path(folder, "vectors")
        lines.write_text(joined := "".join(f"{fasttext_line(text)}\n" for text in texts), "utf-8")
        epochs = int(np.clip(5_000_000 // joined.count(" "), 5, 30))
        settings = {"epoch": epochs, "minn": 2, "thread": thread_count(None), "verbose": 0}
        pretraining, model = timed(lambda: fasttext.train_unsupervised(str(lines), **settings), 1)
        # The classifier reads only whole words' vectors, so rare and test words get theirs from the n-grams here.
        words = dict.fromkeys(word for text in [*texts, *test[0]] for word in fasttext_line(text).split())
        with vectors.open("w", encoding="utf-8") as file:
            print(len(words), 100, file=file)
            file.writelines(f"{word} {' '.join(map('{:.4f}'.format, model[word].tolist()))}\n" for word in words)
        options, figures = {"pretrainedVectors": str(vectors), "wordNgrams": 1, "lr": 0.5, "epoch": 25}, []
        for labels in draws:
            duration, found = with_fasttext(labeled_part(texts, labels), test, **options)
            is_right = [next(iter(best)) == str(label) for best, label in zip(found, test[1], strict=True)]
            figures.append((np.mean(is_right), pretraining + duration))
    return tuple(np.mean(figures, axis=0))


def gain(name: str, count: int) -> None:
    train, test = official(name.lower())
    texts, draws = train[0], [partly_labeled(train, count, seed) for seed in SEEDS]
    alone = statistics.mean(fit(*labeled_part(texts, labels)).score(*test) for labels in draws)
    run = controlled(name, lambda: Run([timed(functools.partial(fit, texts, labels), 1) for labels in draws], {}))
    ours = statistics.mean(model.score(*test) for _, model in run.ours), max(duration for duration, _ in run.ours)
    peers = with_self_training(texts, draws, test, name != "IMDB"), with_pretrained_fasttext(texts, draws, test)
    cells = [f"{accuracy:.1%} in {seconds(duration)}" for accuracy, duration in (ours, *peers)]
    row(run.title(f"{name}, {count}"), f"{alone:.1%}", cells[0], f"{100 * (ours[0] - alone):+.1f}", *cells[1:])


def useless_rows(name: str, count: int) -> None:
    train, test = official(name.lower())
    changes = []
    for seed in SEEDS:
        texts, labels = labeled_part(train[0], partly_labeled(train, count, seed))
        alone, shuffled = fit(texts, labels).score(*test), np.random.default_rng(seed + 10).permutation(len(train[0]))
        pools = [picked(train, shuffled[:size])[0] for size in (200, 1000)]
        pools.append(list(corpus(OTHER_SUBJECTS[name], "train"))[:20_000])
        changes.append([fit(texts + pool, labels + [None] * len(pool)).score(*test) - alone for pool in pools])
    row(f"{name}, {count}", *(f"{100 * change:+.1f}" for change in np.mean(changes, axis=0)))


def suspects(name: str) -> str:
    """The share of the first 300 suspects that are among the 5% of rows that were given another class."""
    (texts, labels), _ = official(name.lower())
    classes, y = np.unique(labels, return_inverse=True)
    figures = []
    for random in map(np.random.default_rng, SEEDS):
        is_changed = random.permutation(len(y)) < len(y) // 20
        changed = classes[(y + is_changed * random.integers(1, len(classes), len(y))) % len(classes)]
        duration, found = timed(functools.partial(lx.suspects, texts, changed, 300), 1)
        figures.append((is_changed[found].mean(), duration))
    share, duration = np.mean(figures, axis=0)
    return f"{share:.1%} in {seconds(duration)}"


def active_learning(name: str, count: int) -> list[str]:
    """The accuracy after four rounds that each add half as many labels as there were at first."""
    train, test = official(name.lower())
    scores = []
    for seed in SEEDS:
        first = per_class(train[1], count // 2, seed)
        pool, step, chosen = (
            np.random.default_rng(seed + 10).permutation(len(train[0]))[:20_000],
            len(first) // 2,
            first,
        )
        for _ in range(4):
            rest = pool[~np.isin(pool, chosen)]
            chosen = np.append(chosen, rest[fit(*picked(train, chosen)).uncertain(picked(train, rest)[0], step)])
        at_random = np.append(first, pool[~np.isin(pool, first)][: 4 * step])
        scores.append([fit(*picked(train, rows)).score(*test) for rows in (chosen, at_random)])
    return [f"{len(first):,} to {len(chosen):,}", *(f"{score:.1%}" for score in np.mean(scores, axis=0))]


def run() -> None:
    warnings.simplefilter("ignore")  # the peers' solvers
    header("labeled rows a class", "those alone", "with the rest", "gain", "`SelfTrainingClassifier`", "fastText")
    for name, count in SETS.items():
        gain(name, count)
    header("labeled rows a class", "200 unlabeled", "1,000 unlabeled", "another subject")
    for name, count in SETS.items():
        useless_rows(name, count)
    header("data", "changed labels among 300 `suspects`", "labels", "chosen by `uncertain`", "at random")
    for name, count in SETS.items():
        row(name, suspects(name), *active_learning(name, count))
