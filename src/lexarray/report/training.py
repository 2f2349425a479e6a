"""The HTML report on a classifier or regressor."""

from collections import Counter, defaultdict
from typing import Any

from lexarray.arrays.estimator import model_of
from lexarray.classify.display import curves
from lexarray.classify.explaining import WordWeights, top_weights
from lexarray.classify.learner import Learner
from lexarray.classify.targets import ClassTarget
from lexarray.report import page
from lexarray.report.charts import Axis, line_chart
from lexarray.report.tables import Table, shorten, show_spaces

_MAX_CLASSES = 100  # the most classes whose strongest words are listed


def model_page(
    title: str, learner: Learner, scores: list[Table], examples: list[str], texts: list[str], curve: list[Any]
) -> str:
    """A neural model's strongest words come from a sample of `texts`. `curve` has (training rows, score) pairs."""
    target, charts = model_of(learner).predictor.target, []
    if len(curve) > 1:
        y_axis = _y_axis(target.main_metric, [score for _, score in curve])
        charts.append(line_chart("Learning curve", Axis("training rows", curve[-1][0]), y_axis, {"held out": curve}))
    charts += [_epoch_chart(own, name) for name in ("loss", target.metric) if (own := curves(learner.history_, name))]
    strongest = list(_strongest(learner, texts[:: len(texts) // 500 + 1]).items())[:_MAX_CLASSES]
    word_cards = []
    for label, words in strongest:
        rows = [(show_spaces(word), f"{weight:.2f}") for word, weight in words[: 15 if len(strongest) < 10 else 6]]
        word_cards.append(Table(f"Strongest for {shorten(label)}", ("word", "weight"), rows).to_html())
    cards = [table.to_html() for table in scores]
    # A long table of classes would push everything else down the page.
    long_cards = [cards.pop(1)] if len(scores) > 1 and len(scores[1].rows) > 12 else []
    return page.page(title, page.fragment(title, cards, charts, examples, long_cards, word_cards))


def _epoch_chart(lines: dict[str, list[tuple[float, float]]], metric: str) -> str:
    values = [value for points in lines.values() for _, value in points]
    return line_chart("Learning curve", Axis("epoch", max(map(len, lines.values())), 1), _y_axis(metric, values), lines)


def _y_axis(metric: str, values: list[float]) -> Axis:
    if metric in ("loss", "error"):
        return Axis(metric, max(values) or 1, format=".2f")
    return Axis(metric, 1, min(min(values) * 10 // 1 / 10, 0.9), format=".0%")


def _strongest(learner: Any, texts: list[str]) -> dict[Any, WordWeights]:
    """The model's strongest words or, if their weights depend on the text, the sums of these texts' explanations."""
    model = model_of(learner).predictor
    if model.has_fixed_weights:
        return dict(learner.strongest(15))
    has_classes = isinstance(model.target, ClassTarget)
    labels = [best[0][0] for best in learner.top(texts, 1)] if has_classes else ["a change"] * len(texts)
    totals: defaultdict[Any, Counter[str]] = defaultdict(Counter)
    for label, words in zip(labels, learner.explain(texts), strict=True):
        totals[label].update(dict(words))
    return {label: top_weights(dict(totals[label]), 15, absolute=not has_classes) for label in sorted(totals)}
