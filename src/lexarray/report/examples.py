"""Held-out texts as HTML, with each word colored by its contribution to the prediction."""

import re
from typing import Any

import numpy as np

from lexarray.arrays.estimator import model_of
from lexarray.base.machine import thread_count
from lexarray.classify.explaining import TokenWeights, WrittenWords
from lexarray.classify.learner import Learner
from lexarray.classify.targets import ClassTarget, SingleLabel
from lexarray.report.page import escape
from lexarray.report.tables import shorten

_TEXTS_PER_CARD, _MAX_CHARS = 12, 500


def example_cards(learner: Learner, texts: list[str], true: list[Any], predicted: list[Any]) -> list[str]:
    """A card of random texts, and a card of the worst errors."""
    model, target = model_of(learner), model_of(learner).predictor.target
    threads = thread_count(learner.threads)

    if isinstance(target, ClassTarget):
        best = model.map_scores(texts, lambda scores: _best_class(target, scores), learner.threads)
        columns, confidence = best[:, 0].astype(int), best[:, 1]
        pairs = list(zip(target.as_lists(true), target.as_lists(predicted), strict=True))
        is_wrong = [
            set(wanted) != set(found) and likeliest not in wanted
            for (wanted, found), likeliest in zip(pairs, target.classes[columns], strict=True)
        ]
        worst = np.flatnonzero(is_wrong)[np.argsort(-confidence[is_wrong], kind="stable")]
        captions = [[", ".join(map(str, labels)) or "none" for labels in pair] for pair in pairs]
        if isinstance(target, SingleLabel):
            captions = [[wanted, f"{found} ({p:.0%})"] for (wanted, found), p in zip(captions, confidence, strict=True)]
        title, legend = "Most confident mistakes", "Blue words support the likeliest label, and orange ones oppose it."
    else:
        columns = np.zeros(len(texts), int)
        worst = np.argsort(-np.abs(np.subtract(true, predicted)), kind="stable")
        captions = [[f"{value:.4g}" for value in pair] for pair in zip(true, predicted, strict=True)]
        title, legend = "Largest errors", "Blue words raise the number, and orange ones lower it."

    def item(row: int) -> str:
        text = _highlight(texts[row], model.predictor.token_weights(texts[row], columns[row], threads))
        caption = f"true: {shorten(captions[row][0])} · predicted: {shorten(captions[row][1], 80)}"
        return f"<li>{text}<small>{escape(caption)}</small></li>"

    def card(title: str, rows: Any) -> str:
        items = "".join(map(item, rows[:_TEXTS_PER_CARD]))
        return items and f'<section class="texts"><h2>{title}</h2><small>{legend}</small><ul>{items}</ul></section>'

    return [card("Examples", np.random.default_rng(0).permutation(len(texts))), card(title, worst)]


def _best_class(target: ClassTarget, scores: Any) -> Any:
    """Each text's likeliest column, and its probability."""
    return np.column_stack([scores.argmax(axis=1), target.probabilities(scores).max(axis=1)])


def _highlight(text: str, parts: list[TokenWeights]) -> str:
    words = WrittenWords(text, parts[0].scheme)
    for part in parts:
        words.add(part.spans_in(text), part.weights)
    shown, html, done = shorten(text, _MAX_CHARS), [], 0
    is_shown = words.spans[:, 1] <= len(shown)
    largest = np.abs(words.weights[is_shown]).max(initial=0)
    for (start, end), weight in zip(words.spans[is_shown].tolist(), words.weights[is_shown], strict=True):
        if abs(weight) > 0.1 * largest and start >= done:
            color = f"rgba({'66,133,244' if weight > 0 else '240,140,40'},{0.55 * abs(weight) / largest:.2f})"
            html += [_escape(shown[done:start]), f'<span style="background:{color}">{_escape(shown[start:end])}</span>']
            done = end
    return "".join(html) + _escape(shown[done:])


def _escape(text: str) -> str:
    return escape(re.sub(r"\s+", " ", text))
