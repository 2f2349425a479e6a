"""Held-out texts as HTML, with each word colored by its contribution to the prediction."""

from collections import defaultdict
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.arrays.estimator import fitted_params, model_of
from lexarray.classify.explaining import NGRAM_PART, WORD, tokens_of_words
from lexarray.classify.learner import Learner
from lexarray.classify.targets import ClassTarget, SingleLabel
from lexarray.report.page import escape
from lexarray.report.tables import shorten
from lexarray.subwords.scheme import SubwordScheme

_TEXTS_PER_CARD, _MAX_CHARS = 12, 500


def example_cards(learner: Learner, texts: list[str], true: list[Any], predicted: list[Any]) -> list[str]:
    """A card of random texts, and a card of the worst errors."""
    model, target = model_of(learner), model_of(learner).predictor.target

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

    analyzer = fitted_params(learner.front_).analyzer
    analyzer = analyzer[0] if isinstance(analyzer, list) else analyzer
    if isinstance(scheme_of(analyzer), SubwordScheme):  # its weights are already summed by word
        analyzer = Analyzer("space")

    def item(row: int) -> str:
        text = _highlight(texts[row], model.word_weights(texts[row], columns[row], learner.threads), analyzer)
        caption = f"true: {shorten(captions[row][0])} · predicted: {shorten(captions[row][1], 80)}"
        return f"<li>{text}<small>{escape(caption)}</small></li>"

    def card(title: str, rows: Any) -> str:
        items = "".join(map(item, rows[:_TEXTS_PER_CARD]))
        return items and f'<section class="texts"><h2>{title}</h2><small>{legend}</small><ul>{items}</ul></section>'

    return [card("Examples", np.random.default_rng(0).permutation(len(texts))), card(title, worst)]


def _best_class(target: ClassTarget, scores: Any) -> Any:
    """Each text's likeliest column, and its probability."""
    return np.column_stack([scores.argmax(axis=1), target.probabilities(scores).max(axis=1)])


def _highlight(text: str, weights: dict[str, float], analyzer: Analyzer) -> str:
    by_token: defaultdict[str, float] = defaultdict(float)
    for phrase, weight in weights.items():
        tokens = NGRAM_PART.findall(phrase.lower())
        for token in tokens:
            by_token[token] += weight / len(tokens)
    text = shorten(" ".join(text.split()), _MAX_CHARS)
    words = list(WORD.finditer(text))
    # Weights from character n-grams are already by word. Others are by token, such as a stem or a morpheme.
    tokenized = tokens_of_words([word[0] for word in words], analyzer)
    totals = [sum(by_token.get(token.lower(), 0) for token in tokens) for tokens in tokenized]
    largest = max(map(abs, totals), default=0) or 1
    parts, end = [], 0
    for word, weight in zip(words, totals, strict=True):
        if abs(weight) > 0.1 * largest:
            color = f"rgba({'66,133,244' if weight > 0 else '240,140,40'},{0.55 * abs(weight) / largest:.2f})"
            parts += [escape(text[end : word.start()]), f'<span style="background:{color}">{escape(word[0])}</span>']
            end = word.end()
    return "".join(parts) + escape(text[end:])
