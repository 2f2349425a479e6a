"""Which n-grams the linear model looks at, by a rule on the training texts' size and script."""

import re
from typing import Any

from lexarray.words.analyzer import Analyzer

# Thai, Lao, Hangul, kana and Han: words there carry endings, or have no spaces between them.
_DENSE_SCRIPT = re.compile("[\u0e00-\u0eff\u1100-\u11ff\u3040-\u9fff\uac00-\ud7a3]")


def candidate_analyzers(texts: list[Any]) -> list[Analyzer]:
    """The likeliest first. The others replace it only if validation shows them to be clearly better."""
    sample = texts[:: max(len(texts) // 1000, 1)]
    # Longer n-grams are rarer, and need more rows before they help.
    orders = (1, 2) if len(texts) < 300 else (2, 1) if len(texts) < 5000 else (3, 1)
    words = [Analyzer(symbols=longest > 1, ngrams=(1, longest)) for longest in orders]
    if all(isinstance(text, str) for text in sample):
        starts = "".join(text[:200] for text in sample)
        short = sum(map(len, sample)) < 400 * len(sample)
        if short or 5 * len(_DENSE_SCRIPT.findall(starts)) > len(starts):
            return [Analyzer("char", ngrams=(1, 4)), *words]
    return words
