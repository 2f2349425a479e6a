"""The fitted linear model."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self, cast

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.arrays.estimator import model_of
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Ids, Texts
from lexarray.classify.calibration import Calibration
from lexarray.classify.explaining import TokenWeights, WordWeights
from lexarray.classify.linear.embedding_features import EmbeddingFeatures
from lexarray.classify.linear.fallback import PriorFallback
from lexarray.classify.linear.features import Features
from lexarray.classify.linear.weights import LinearWeights
from lexarray.classify.linear.word_vectors import MeanWordVectors
from lexarray.classify.model import History, Layer, Model
from lexarray.classify.targets import Target
from lexarray.embed.embedder import Embedder
from lexarray.words import passes
from lexarray.words.token_counts import TokenCounts
from lexarray.words.vocabulary import Vocabulary, append_tokens

_MIN_CANDIDATES, _CANDIDATES_PER_CLASS = 1000, 40  # words that `strongest` chooses from
_CANDIDATE_TEXTS = 20_000  # the size of the sample in which those words are counted
_EFFECTS_PER_BATCH = 1 << 22  # pairs of a word and an output
_WORD_FRACTION = 0.1  # roughly how much of a short text's embedding comes from one word


@dataclass(eq=False)
class LinearModel(Model):
    has_fixed_weights = True

    target: Target
    features: Features
    ngram_weights: LinearWeights
    calibration: Calibration
    fallback: PriorFallback
    candidates: Vocabulary | None  # the words that `strongest` chooses from; None for the n-grams themselves
    embedding_features: EmbeddingFeatures | None  # of the `embedder`
    word_vector_features: EmbeddingFeatures | None
    history: History = field(default_factory=list)

    def preprocessor(self) -> Vectorizer:
        return self.features.compact_vectorizer

    def token_lookup(self) -> tuple[Analyzer, Callable[[TokenCounts, int], Ids]]:
        return self.features.analyzers[0], self.features.ids_of

    def embedder(self) -> Embedder | None:
        return None if self.embedding_features is None else cast(Embedder, self.embedding_features.embedder)

    @cached_property
    def _active_embedding(self) -> EmbeddingFeatures | None:
        """The embedding features, or None if there are none or validation chose the n-grams alone."""
        embedding = self.embedding_features
        return embedding if embedding is not None and embedding.weights.any() else None

    @cached_property
    def _is_informative(self) -> Array:
        """Whether each n-gram counts as known. White space does not, nor does the last entry, for the id -1."""
        mask = np.append(np.ones(len(self.features), bool), False)
        if self.features.analyzers[0].unit == "char":
            mask[next(self.features.ids([" ", "\n", "\t"], 1))[0]] = False
        return mask

    def scores(self, texts: Texts, threads: int) -> Doubles:
        blocks, biases = list(self.features.ids(texts, threads)), self.ngram_weights.biases
        margins, norms = self.ngram_weights.products([self.features.rows(*block, threads) for block in blocks], threads)
        if self.word_vector_features is not None:
            margins += self.word_vector_features.margins(texts, threads)[0]
        lengths = self.fallback.relative_lengths(norms)
        margins *= np.sqrt(lengths)
        confidence = self.fallback.confidence(self._is_informative[blocks[0][0]], blocks[0][1])
        if self._active_embedding is not None:
            # For a text that has an embedding, low coverage reduces only the part from its n-grams.
            from_embedding, has_vector = self._active_embedding.margins(texts, threads)
            margins = np.where(has_vector[:, np.newaxis], margins * confidence[:, np.newaxis] + from_embedding, margins)
            confidence = np.maximum(confidence, has_vector)
        margins += biases
        scores = self.calibration(self.target.to_scores(margins))
        if len(short := (lengths < 1).nonzero()[0]):
            scores[short] += (1 - lengths[short]) * (
                self.fallback.prior - self.calibration(self.target.to_scores(biases))
            )
        return self.fallback.apply(scores, confidence)

    def _output_of(self, column: int) -> tuple[int, float]:
        """The output that a score comes from, and the score's slope with respect to it."""
        output = min(column, self.target.outputs - 1)
        one_hot = np.zeros(self.target.outputs)
        one_hot[output] = 1
        return output, float(self.target.to_scores(one_hot)[column] * self.calibration.scales[column])

    def token_weights(self, text: Any, column: int, threads: int) -> list[TokenWeights]:
        output, slope = self._output_of(column)
        blocks = list(self.features.ids([text], 1))
        block_rows = [self.features.rows(*block, 1) for block in blocks]
        norms, parts = self.ngram_weights.norms(block_rows, 1), []
        own_slope = slope * float(np.sqrt(self.fallback.relative_lengths(norms).item()))
        sources = zip(model_of(self.features.vectorizer).blocks, self.features.bounds, blocks, block_rows, strict=False)
        for block, start, (ids, _), rows in sources:
            weights = self.ngram_weights.weights.column(output, rows.indices) * rows.data * own_slope
            weights /= norms[0, min(output, norms.shape[1] - 1)]
            parts.append(TokenWeights.of_block(text, block, ids, start, rows.indices, weights))
        for embedding, factor in (self._active_embedding, slope), (self.word_vector_features, own_slope):
            if embedding is not None:
                part = embedding.token_weights(text, parts[0].scheme, output, threads)
                parts.append(part._replace(weights=part.weights * factor))
        return parts

    def strongest(self, k: int, signs: tuple[int, ...], threads: int) -> list[WordWeights]:
        names = model_of(self.preprocessor()).names() if self.candidates is None else self.candidates.tokens
        if self.candidates is None and len(self.features.analyzers) > 1:
            names = [name.partition("__")[2] for name in names]
        typical_norm, result = np.sqrt(self.ngram_weights.squares.values.mean() * 100), []
        for output, (ids, effects) in enumerate(self._effects(names, typical_norm, threads)):
            # Two classes share one output.
            for column in range(output, output + 1 + self.target.width - self.target.outputs):
                weights = effects * self._output_of(column)[1] / typical_norm
                for sign in signs:
                    best = _top_k(sign * weights, ids, k).tolist()
                    result.append([(names[ids[i]], float(weights[i])) for i in best if sign * weights[i] > 0])
        return result

    def _effects(self, names: list[str], typical_norm: float, threads: int) -> Iterator[tuple[Array, Array]]:
        """For each output, yields the indices of the names that affect it, and by how much. Memory stays bounded."""
        from scipy.sparse import csr_array

        weights = self.ngram_weights.weights
        matrix = csr_array((weights.values, weights.outputs, weights.offsets), (len(self.features), weights.width))
        if self.candidates is not None:
            # The rows are not normalized, since in a text the other words determine the norm.
            blocks = self.features.ids([f" {word} " for word in names], 1)
            words = functools.reduce(operator.add, (self.features.rows(*block, 1).matrix() for block in blocks)).tocsc()
        embedded = []
        for embedding in filter(None, [self._active_embedding, self.word_vector_features] if names else []):
            vectors, has_vector = embedding.centered_vectors(names, threads)
            vectors *= has_vector[:, np.newaxis]
            embedded.append(((vectors - vectors.mean(axis=0)) * typical_norm * _WORD_FRACTION, embedding.weights))
        matrix, step = matrix.tocsc(), max(_EFFECTS_PER_BATCH // max(len(names), 1), 1)
        for first in range(0, weights.width, step):
            batch = slice(first, first + step)
            effects = matrix[:, batch] if self.candidates is None else words @ matrix[:, batch]
            for vectors, vector_weights in embedded:
                effects = effects + csr_array(vectors @ vector_weights[:, batch])
            effects = effects.tocsc()
            for start, end in itertools.pairwise(effects.indptr.tolist()):
                yield effects.indices[start:end], effects.data[start:end]

    def layers(self) -> list[Layer]:
        shape = len(self.features), self.target.outputs
        layers = [Layer("n-gram weights", shape, (shape[0] + 1) * shape[1])]
        if (embedding := self.embedding_features) is not None:
            layers.append(Layer("vector weights", embedding.weights.shape, embedding.weights.size))
        if (embedding := self.word_vector_features) is not None:
            table = cast(MeanWordVectors, embedding.embedder).table
            layers.append(Layer("word vectors", table.shape, table.size))
            layers.append(Layer("word vector weights", embedding.weights.shape, embedding.weights.size))
        return layers

    def state(self) -> State:
        state = self.fallback.state()
        state.arrays.update(self.calibration._asdict())
        state.put("features", self.features.state())
        state.put("planes", self.ngram_weights.state())
        if self.candidates is not None:
            state.put("words", self.candidates)
        if self.embedding_features is not None:
            state.put("meaning", self.embedding_features.state())
        if self.word_vector_features is not None:
            state.put("word_vectors", self.word_vector_features.state())
        return state

    @classmethod
    def restore(cls, state: State, target: Target, settings_with: object) -> Self:
        features = Features.restore(state.part("features"))
        calibration = Calibration.restore(state, target.width)
        weights = LinearWeights.restore(state.part("planes"), len(features), target.outputs)
        fallback = PriorFallback.restore(state, target.width)
        candidates = state.restore("words", Vocabulary) if "words" in state else None
        embedding, word_vectors = (
            EmbeddingFeatures.restore(state.part(name), target.outputs, has_embedder) if name in state else None
            for name, has_embedder in (("meaning", True), ("word_vectors", False))
        )
        return cls(target, features, weights, calibration, fallback, candidates, embedding, word_vectors)


def _top_k(values: Array, ids: Array, k: int) -> Array:
    """The indices of the `k` largest values. Ties go to the lower id."""
    top = np.flatnonzero(values >= np.partition(values, -k)[-k]) if k < len(values) else np.arange(len(values))
    return top[np.lexsort((ids[top], -values[top]))[:k]]


def candidate_words(
    features: Features, texts: list[Any], classes: int, threads: int, always: bool
) -> Vocabulary | None:
    """The most frequent words with df > 1. Unless `always`, None if the model's n-grams are words and not hashed."""
    first = features.analyzers[0]
    if not always and features.buckets is None and all(analyzer.unit != "char" for analyzer in features.analyzers):
        return None
    words = Analyzer(lower=first.lower) if first.unit == "char" else first
    ((counts, _),) = passes.count(texts[:: max(len(texts) // _CANDIDATE_TEXTS, 1)], [scheme_of(words)], threads)
    limit = max(_MIN_CANDIDATES, _CANDIDATES_PER_CLASS * classes)
    ids = counts.most_frequent(counts.ids[counts.text_counts > 1], limit, threads)
    return append_tokens(Vocabulary(), counts.table, ids, threads)
