"""Held-out texts with their words coloured by what they did for the prediction."""

import html
from collections import defaultdict
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.arrays.estimator import fitted_params, model_of
from lexarray.base.printable import printable
from lexarray.classify.explaining import WORD, tokens_of_words
from lexarray.classify.learner import Learner
from lexarray.classify.targets import ClassTarget, SingleLabel
from lexarray.report.tables import shortened
from lexarray.subwords.scheme import SubwordScheme

_SHOWN, _LONGEST = 12, 500  # texts in a card, and characters of each


def example_cards(learner: Learner, texts: list[str], true: list[Any], predicted: list[Any]) -> list[str]:
    target = model_of(learner).predictor.target
    best = learner._gathered(
        texts, lambda scores: np.column_stack([scores.argmax(axis=1), _confidence(target, scores)])
    )
    columns, sure = best[:, 0].astype(int), best[:, 1]
    if isinstance(target, ClassTarget):
        pairs = list(zip(target.lists(true), target.lists(predicted), strict=True))
        is_wrong = np.array(
            [
                set(wanted) != set(given) and target.classes[at] not in wanted
                for (wanted, given), at in zip(pairs, columns, strict=True)
            ]
        )
        wrong, title = np.flatnonzero(is_wrong)[np.argsort(-sure[is_wrong], kind="stable")], "Most confident mistakes"
        names = [[", ".join(map(str, some)) or "none" for some in pair] for pair in pairs]
        notes = [
            f"{given} ({share:.0%})" if isinstance(target, SingleLabel) else given
            for (_, given), share in zip(names, sure, strict=True)
        ]
        legend = "Blue words speak for the likeliest label, and orange ones against it."
    else:
        wrong, title = np.argsort(-np.abs(np.subtract(true, predicted)), kind="stable"), "Largest errors"
        names = [[f"{value:.4g}" for value in pair] for pair in zip(true, predicted, strict=True)]
        notes, legend = [given for _, given in names], "Blue words raise the number, and orange ones lower it."

    given = fitted_params(learner.front_).analyzer
    analyzer = given[0] if isinstance(given, list) else given
    if isinstance(scheme_of(analyzer), SubwordScheme):  # its weights are by word already
        analyzer = Analyzer("space")

    def card(title: str, rows: Any) -> str:
        items = "".join(
            f"<li>{_coloured(texts[at], learner._word_weights(texts[at], columns[at]), analyzer)}"
            f"<small>true: {_safe(shortened(names[at][0]))} · predicted: {_safe(shortened(notes[at], 80))}</small></li>"
            for at in rows[:_SHOWN]
        )
        return (
            f'<section class="texts"><h2>{title}</h2><small>{legend}</small><ul>{items}</ul></section>' if items else ""
        )

    return [card("Examples", np.random.default_rng(0).permutation(len(texts))), card(title, wrong)]


def _confidence(target: Any, scores: Any) -> Any:
    return (target.probabilities(scores) if isinstance(target, ClassTarget) else scores).max(axis=1)


def _safe(text: str) -> str:
    return html.escape(printable(text))


def _coloured(text: str, weights: dict[str, float], analyzer: Analyzer) -> str:
    each: defaultdict[str, float] = defaultdict(float)
    for phrase, weight in weights.items():
        for part in (parts := phrase.lower().split()):
            each[part] += weight / len(parts)
    text, at, parts = shortened(" ".join(text.split()), _LONGEST), 0, []
    words = list(WORD.finditer(text))
    # Weights from characters are by word already. Others are by token, such as a stem or a morpheme.
    keys = tokens_of_words([word[0] for word in words], analyzer)
    found = [(word, sum(each.get(key.lower(), 0) for key in some)) for word, some in zip(words, keys, strict=True)]
    most = max((abs(weight) for _, weight in found), default=0) or 1
    for word, weight in found:
        if abs(weight) > 0.1 * most:
            colour = f"rgba({'66,133,244' if weight > 0 else '240,140,40'},{0.55 * abs(weight) / most:.2f})"
            parts += [_safe(text[at : word.start()]), f'<span style="background:{colour}">{_safe(word[0])}</span>']
            at = word.end()
    return "".join(parts) + _safe(text[at:])
