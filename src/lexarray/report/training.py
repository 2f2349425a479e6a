"""The web page about a classifier or regressor."""

from collections import Counter, defaultdict
from typing import Any

from lexarray.arrays.estimator import model_of
from lexarray.classify.explaining import Evidence, top_weights
from lexarray.classify.learner import Learner
from lexarray.classify.linear.model import LinearModel
from lexarray.classify.targets import ClassTarget
from lexarray.report import page
from lexarray.report.charts import Axis, line_chart
from lexarray.report.tables import Table, shortened, visible

_MOST_CLASSES = 100  # whose strongest words are listed


def model_page(
    title: str,
    learner: Learner,
    scores: list[Table],
    examples: list[str],
    texts: list[str],
    curve: list[tuple[int, float]],
) -> str:
    """`texts` are some to explain, and `curve` is the held-out score by the number of training rows."""
    metric, charts = model_of(learner).predictor.target.metric, []
    if len(curve) > 1:
        name = {"accuracy": "accuracy", "f1": "micro F1", "error": "R²"}[metric]
        charts.append(
            line_chart(
                "Learning curve",
                Axis("training rows", curve[-1][0]),
                _axis(name, [y for _, y in curve]),
                {"held out": curve},
            )
        )
    epochs = [entry for entry in learner.history_ if "epoch" in entry]
    for name in ("loss", metric) if epochs else ():
        keys = {"training": name, "validation": f"validation_{name}"}
        lines = {
            line: [(entry["epoch"], entry[key]) for entry in epochs] for line, key in keys.items() if key in epochs[0]
        }
        values = [value for points in lines.values() for _, value in points]
        charts.append(line_chart("Learning curve", Axis("epoch", len(epochs), 1), _axis(name, values), lines))
    strongest = list(_strongest(learner, texts).items())[:_MOST_CLASSES]
    words = [
        Table(
            f"Strongest for {shortened(label)}",
            ("word", "weight"),
            [(visible(word), f"{weight:.2f}") for word, weight in found[: 15 if len(strongest) < 10 else 6]],
        )
        for label, found in strongest
    ]
    cards = [table.to_html() for table in scores]
    # A long list of classes would push all else down the page.
    late = [cards.pop(1)] if len(scores) > 1 and len(scores[1].rows) > 12 else []
    return page.page(title, page.fragment(title, cards, charts, examples, late, [table.to_html() for table in words]))


def _axis(metric: str, values: list[float]) -> Axis:
    if metric in ("loss", "error"):
        return Axis(metric, max(values) or 1, format=".2f")
    return Axis(metric, 1, min(min(values) * 10 // 1 / 10, 0.9), format=".0%")


def _strongest(learner: Any, texts: list[str]) -> dict[Any, Evidence]:
    model = model_of(learner).predictor
    if isinstance(model, LinearModel):
        return dict(learner.strongest(15))
    is_labelled = isinstance(model.target, ClassTarget)
    labels = [best[0][0] for best in learner.top(texts, 1)] if is_labelled else ["a change"] * len(texts)
    totals: defaultdict[Any, Counter[str]] = defaultdict(Counter)
    for label, evidence in zip(labels, learner.explain(texts), strict=True):
        totals[label].update(dict(evidence))
    return {label: top_weights(dict(totals[label]), 15, by_size=not is_labelled) for label in sorted(totals)}
