"""The part of a linear model that weights embeddings: a pretrained model's, or means of word vectors."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.estimator import model_of
from lexarray.arrays.token_lists import number_words
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Floats, Texts
from lexarray.classify.explaining import TokenWeights, WrittenWords, gives_parts_of_words
from lexarray.classify.linear.word_vectors import MeanWordVectors
from lexarray.embed.embedder import Embedder
from lexarray.words import passes
from lexarray.words.columns import TokenList
from lexarray.words.scheme import Scheme


def embed(embedder: Embedder | MeanWordVectors, texts: Texts, threads: int) -> Floats:
    return (model_of(embedder) if isinstance(embedder, Embedder) else embedder).embed(texts, threads)


def standardize(vectors: Floats) -> tuple[Floats, Floats, float]:
    """Normalizes and centers vectors, and scales them to a mean squared norm of 1, as rows of n-grams have.

    Returns them with the center and the scale.
    """
    vectors = l2_normalize(vectors)
    center = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    vectors -= center
    norm = float(np.sqrt(np.einsum("ij,ij->", vectors, vectors, dtype=np.float64) / len(vectors)))
    # If all vectors are equal, only rounding errors are left, which must not be magnified.
    scale = 1 / norm if norm > 1e-5 * np.linalg.norm(center) else 0.0
    vectors *= scale
    return vectors, center, scale


@dataclass(frozen=True, eq=False)
class EmbeddingFeatures:
    """A text with the embedding v adds (v / |v| - center) · weights to the margins."""

    embedder: Embedder | MeanWordVectors
    center: Floats
    weights: Floats

    def centered_vectors(self, texts: Texts, threads: int) -> tuple[Floats, Array]:
        """The centered embeddings, and a mask of the texts that have one. Blank texts and zero vectors are False."""
        vectors = l2_normalize(embed(self.embedder, texts, threads))
        has_vector = vectors.any(axis=1) & np.array([any(map(str.strip, text)) for text in texts], bool)
        return vectors - self.center, has_vector

    def margins(self, texts: Texts, threads: int) -> tuple[Doubles, Array]:
        """The embedding's part of the margins, and a mask of the texts that have an embedding."""
        vectors, has_vector = self.centered_vectors(texts, threads)
        # A separate product for each row, so that its rounding does not depend on the rest of the batch.
        margins = (vectors[:, np.newaxis] @ self.weights)[:, 0].astype(np.float64)
        return margins * has_vector[:, np.newaxis], has_vector

    def token_weights(self, text: Any, scheme: Scheme, output: int, threads: int) -> TokenWeights:
        """Estimates what each word adds to the margin by embedding it alone, and divides that among its tokens."""
        spans = WrittenWords(text, scheme).spans if isinstance(text, str) else None
        words = text if spans is None else [text[start:end] for start, end in spans.tolist()]
        distinct, numbers = number_words(words)
        weights = self.margins(distinct, threads)[0][numbers, output] / len(words)
        if gives_parts_of_words(scheme, text):
            return TokenWeights(scheme, weights, None, spans)
        rows = [TokenList([word]) for word in words] if spans is None else words
        found = passes.tokens(rows, scheme if scheme.ngrams == (1, 1) else replace(scheme, ngrams=(1, 1)), 1)
        sizes = np.array([len(tokens) or 1 for tokens in found], int)
        tokens = [token for word, own in zip(words, found, strict=True) for token in own or [word.lower()]]
        spans = None if spans is None else spans.repeat(sizes, axis=0)
        return TokenWeights(scheme, (weights / sizes).repeat(sizes), tokens, spans)

    def state(self) -> State:
        state = State({}, {"centre": self.center, "weights": self.weights})
        if isinstance(self.embedder, Embedder):
            state.put("embedder", self.embedder)
        else:
            state.put("words", self.embedder.state())
        return state

    @classmethod
    def restore(cls, state: State, outputs: int, has_embedder: bool) -> Self:
        embedder = state.restore("embedder", Embedder) if has_embedder else MeanWordVectors.restore(state.part("words"))
        center = state.array("centre", np.float32, embedder.dim)
        return cls(embedder, center, state.array("weights", np.float32, embedder.dim, outputs))
