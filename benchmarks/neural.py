"""The neural models: three textbook recipes, and each model's defaults. One run each."""

from sklearn.model_selection import cross_validate

import lexarray as lx
from benchmarks.classifiers import FOLDS, sms
from benchmarks.harness import corpus, header, row, seconds, timed


def run() -> None:
    header("recipe", "accuracy", "time")
    plain = {"epochs": 10, "validation": 0, "progress": False}
    cleaned = lx.Analyzer("space", remove=["punctuation", "digits"])
    for title, classifier in {
        "SMS: TF-IDF, dense 64, 32": lx.Classifier("mlp", analyzer=cleaned, **plain),
        "SMS: 4,000 words, embedding 32, flatten, dense 64, 32": lx.Classifier(
            "embedding", max_tokens=4000, dim=32, pooling="flatten", hidden=(64, 32), **plain
        ),
    }.items():
        folds = cross_validate(classifier, *sms(), cv=FOLDS)
        row(title, f"{folds['test_score'].mean():.2%}, 5 folds", f"{seconds(folds['fit_time'].mean())} a fold")

    train, test = corpus("imdb", "train"), corpus("imdb", "test")
    last_words = lx.Classifier(
        "embedding",
        max_tokens=10_000,
        length=20,
        keep="end",
        dim=8,
        pooling="flatten",
        hidden=(),
        optimizer="rmsprop",
        patience=0,
        **plain | {"validation": 0.2},
    )
    time = timed(lambda: last_words.fit(train), 1)[0]
    scores = [entry["validation_accuracy"] for entry in last_words.history_]
    row(
        "IMDB: the last 20 words, embedding 8, flatten",
        f"{scores[-1]:.1%} held out, {max(scores):.1%} at best",
        seconds(time),
    )
    for model in "mlp", "embedding", "lstm":
        time, classifier = timed(lambda model=model: lx.Classifier(model, progress=False).fit(train), 1)
        row(f'IMDB: `Classifier("{model}")`', f"{classifier.score(test):.1%}", seconds(time))
