"""A plain Python twin of the index."""

import math
from collections import Counter

import numpy as np
import pytest


class TwinIndex:
    """A removed text is None."""

    def __init__(self, analyzer):
        self.analyzer, self.texts = analyzer, []

    def search(self, query, k, where=None):
        rows = [Counter(self.analyzer(text)) for text in self.texts]
        n_texts = sum(map(bool, rows))
        mean_length = sum(row.total() for row in rows) / max(n_texts, 1)
        scores = Counter()
        for token in self.analyzer(query):
            df = sum(token in row for row in rows)
            idf = math.log(1 + (n_texts - df + 0.5) / (df + 0.5))
            for number, row in enumerate(rows):
                if row[token] and (where is None or where[number]):
                    damping = 1.2 * (0.25 + 0.75 * row.total() / mean_length)
                    scores[number] += float(np.float32(row[token] / (row[token] + damping) * idf))
        ranked = sorted(scores.items(), key=lambda hit: (-np.float32(hit[1]), hit[0]))
        return [(row, pytest.approx(score, rel=1e-6)) for row, score in ranked[:k]]
