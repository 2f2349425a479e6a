"""The part of a linear model that weighs a pretrained model's vectors."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.estimator import model_of
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Floats, Texts
from lexarray.classify.explaining import WORD, tokens_of_words
from lexarray.embed.embedder import Embedder


@dataclass(frozen=True, eq=False)
class CenteredVectors:
    """Directions less their mean, and then of length 1 on average, as the rows of n-grams are."""

    vectors: Floats
    center: Floats
    scale: float

    @staticmethod
    def of(vectors: Floats) -> "CenteredVectors":
        vectors = l2_normalize(vectors)
        center = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        vectors -= center
        length = float(np.sqrt(np.einsum("ij,ij->", vectors, vectors, dtype=np.float64) / len(vectors)))
        # Equal vectors differ by rounding alone, which must not be blown up.
        scale = 1 / length if length > 1e-5 * np.linalg.norm(center) else 0.0
        vectors *= scale
        return CenteredVectors(vectors, center, scale)


@dataclass(frozen=True, eq=False)
class EmbeddingFeatures:
    """A text with the vector v adds (v / |v| - centre) · weights to the margins."""

    embedder: Embedder
    center: Floats
    weights: Floats

    def centered_vectors(self, texts: Texts, threads: int) -> tuple[Floats, Array]:
        """With a mask of the texts that have a vector. A blank one has none, and one of unknown words may not."""
        vectors = l2_normalize(model_of(self.embedder).embed(texts, threads))
        known = vectors.any(axis=1) & np.array([any(map(str.strip, text)) for text in texts], bool)
        return vectors - self.center, known

    def margins(self, texts: Texts, threads: int) -> tuple[Doubles, Array]:
        """With the same mask."""
        vectors, known = self.centered_vectors(texts, threads)
        # A product for each row, whose rounding then does not depend on the others.
        margins = (vectors[:, np.newaxis] @ self.weights)[:, 0].astype(np.float64)
        return margins * known[:, np.newaxis], known

    def word_weights(self, text: Any, analyzer: Analyzer, output: int, threads: int) -> dict[str, float]:
        """Roughly what each word adds to the text's margin, by its vector alone. Words go as the analyzer has them."""
        words = Counter(WORD.findall(text) if isinstance(text, str) else text)
        margins = self.margins(list(words), threads)[0][:, output].tolist()
        weights: defaultdict[str, float] = defaultdict(float)
        for word, tokens, margin in zip(words, tokens_of_words(list(words), analyzer), margins, strict=True):
            for token in tokens or [word.lower()]:
                weights[token] += margin * words[word] / words.total() / max(len(tokens), 1)
        return weights

    def state(self) -> State:
        state = State({}, {"centre": self.center, "weights": self.weights})
        state.put("embedder", self.embedder)
        return state

    @staticmethod
    def restore(state: State, outputs: int) -> "EmbeddingFeatures":
        embedder = state.restore("embedder", Embedder)
        dim = embedder.dim
        return EmbeddingFeatures(
            embedder, state.array("centre", np.float32, dim), state.array("weights", np.float32, dim, outputs)
        )
