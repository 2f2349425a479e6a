"""How well a classifier labels held-out texts."""

from collections import Counter
from typing import Any

from lexarray.base.types import Array
from lexarray.learning.classify.classifier import Classifier
from lexarray.report import page
from lexarray.report.charts import Axis, line_chart
from lexarray.report.tables import Table, shortened, visible

_MOST_IN_MATRIX = 12  # classes; past this the commonest mistakes are listed instead


def score_tables(true: Array, predicted: Array) -> list[Table]:
    pairs: Counter[tuple[Any, Any]] = Counter(zip(true, predicted, strict=True))
    actual, guessed = Counter(true), Counter(predicted)
    classes = sorted(actual.keys() | guessed.keys())
    right = sum(pairs[label, label] for label in classes)

    def share(part: int, whole: int) -> str:
        return f"{part / whole:.1%}" if whole else "-"

    by_class = [
        (
            str(label),
            share(pairs[label, label], guessed[label]),
            share(pairs[label, label], actual[label]),
            actual[label],
        )
        for label in classes
    ]
    if len(classes) <= _MOST_IN_MATRIX:
        rows = [(str(label), *(pairs[label, guess] for guess in classes)) for label in classes]
        confusion = Table("Confusion matrix", ("true \\ predicted", *(shortened(label, 12) for label in classes)), rows)
    else:
        mistakes = [(str(label), str(guess), count) for (label, guess), count in pairs.most_common() if label != guess]
        confusion = Table(
            "Confusion matrix: its largest cells off the diagonal", ("true", "predicted", "texts"), mistakes[:30], 2
        )
    return [
        Table("Held-out texts", ("", ""), [("accuracy", f"{right / len(true):.2%}"), ("texts", len(true))]),
        Table("By class", ("class", "precision", "recall", "texts"), by_class),
        confusion,
    ]


def training_page(
    title: str, classifier: Classifier, scores: list[Table], texts: list[str], curve: list[tuple[int, float]]
) -> str:
    """`texts` are some to explain, and `curve` is the held-out accuracy by the number of training rows."""
    charts = []
    if curve:
        rows = Axis("training rows", curve[-1][0])
        charts.append(line_chart("Learning curve", rows, _axis("accuracy", [y for _, y in curve]), {"held out": curve}))
    epochs = [entry for entry in classifier.history_ if "epoch" in entry]
    for measure in ("loss", "accuracy") if epochs else ():
        names = {"training": measure, "validation": f"validation_{measure}"}
        lines = {
            line: [(entry["epoch"], entry[name]) for entry in epochs]
            for line, name in names.items()
            if name in epochs[0]
        }
        values = [value for points in lines.values() for _, value in points]
        charts.append(line_chart("Learning curve", Axis("epoch", len(epochs), 1), _axis(measure, values), lines))
    features = [
        Table(
            f"Strongest for {shortened(label)}",
            ("n-gram", "weight"),
            [(visible(token), f"{weight:.2f}") for token, weight in found],
        )
        for label, found in list(_strongest(classifier, texts).items())[:40]
    ]
    return page.page(
        title,
        page.fragment(title, [table.to_html() for table in scores], charts, [table.to_html() for table in features]),
    )


def _axis(measure: str, values: list[float]) -> Axis:
    if measure == "loss":
        return Axis(measure, max(values), format=".2f")
    return Axis(measure, 1, min(int(min(values) * 10) / 10, 0.9), format=".0%")


def _strongest(classifier: Classifier, texts: list[str]) -> dict[Any, list[tuple[str, float]]]:
    if classifier.model == "linear":
        return classifier.strongest(15)
    totals: dict[Any, dict[str, float]] = {label: {} for label in classifier.classes_.tolist()}
    for label, evidence in zip(classifier.predict(texts).tolist(), classifier.explain(texts), strict=True):
        for token, weight in evidence:
            totals[label][token] = totals[label].get(token, 0) + weight
    return {label: sorted(found.items(), key=lambda pair: -pair[1])[:15] for label, found in totals.items()}
