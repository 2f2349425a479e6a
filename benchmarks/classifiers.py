"""Classifier() with no settings, against fastText."""

import re
import tempfile
from pathlib import Path
from typing import Any

import fasttext
import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_score

import lexarray as lx
from benchmarks.harness import DATA, corpus, header, row, seconds, timed
from lexarray.base.machine import thread_count

TOKEN = re.compile(r"[\w']+|[^\w\s]")  # fastText only splits on spaces
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def sms() -> tuple[list[str], Any]:
    messages = lx.read(DATA / "SMSSpamCollection", text=1, label=0)
    return list(messages), messages.labels


def calibration_error(shares: Any, right: Any) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum(shares * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, shares - right)).sum() / len(right))


def against_fasttext(name: str, target: str, **options: int) -> None:
    train, test = corpus(name, "train"), corpus(name, "test")
    texts, labels = list(train), train.labels
    our_time, ours = timed(lambda: lx.Classifier(progress=False).fit(texts, labels))
    shares = ours.predict_proba(test)
    right = ours.classes_[shares.argmax(axis=1)] == test.labels

    with tempfile.TemporaryDirectory() as folder:
        for part, rows in ("train", train), ("test", test):
            lines = [f"__label__{label} {' '.join(TOKEN.findall(text.lower()))}\n" for text, label in rows.rows()]
            Path(folder, part).write_text(
                "".join(np.random.default_rng(0).permutation(np.array(lines, object))), "utf-8"
            )
        peer_time, peer = timed(
            lambda: fasttext.train_supervised(
                f"{folder}/train", wordNgrams=2, epoch=10, thread=thread_count(None), verbose=0, **options
            )
        )
        peer_accuracy = peer.test(f"{folder}/test")[1]
    error = calibration_error(shares.max(axis=1), right)
    row(
        name.upper(),
        f"{right.mean():.2%} in {seconds(our_time)}",
        f"{error:.1%}",
        f"{peer_accuracy:.2%} in {seconds(peer_time)}",
        target,
    )


def run() -> None:
    header("data", "`Classifier()`", "calibration error", "fastText", "target")
    against_fasttext("imdb", "92.0%, in no more time")
    against_fasttext("nsmc", "87.8%, within 1.5x the time", minn=1, maxn=4)
    row(
        "SMS, 5 stratified folds",
        f"{cross_val_score(lx.Classifier(progress=False), *sms(), cv=FOLDS).mean():.2%}",
        "",
        "",
        "99.1%",
    )
