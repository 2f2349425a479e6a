"""The fitted linear model."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.arrays.estimator import model_of
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.locks import cached_property
from lexarray.base.options import check_number
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Floats, Ids, Longs, Texts
from lexarray.classify.calibration import Calibration
from lexarray.classify.explaining import TokenWeights, WordWeights
from lexarray.classify.linear.embedding_features import EmbeddingFeatures
from lexarray.classify.linear.features import IDS_PER_BATCH, Features
from lexarray.classify.linear.weights import LinearWeights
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


@dataclass(frozen=True, eq=False)
class PriorFallback:
    """Moves the scores of a text with few known n-grams towards the prior.

    Rows are normalized, so a single known n-gram would otherwise give a confident prediction.
    """

    prior: Doubles
    min_coverage: float  # scores are unchanged if at least this fraction of the n-grams is known; 0 disables it

    @classmethod
    def fit(cls, features: Features, texts: list[Any], df: Floats, prior: Doubles, threads: int) -> Self:
        """The minimum coverage is 0.4 times the fraction of the training texts' n-grams that have df > 1."""
        ids, _ = next(features.ids(texts[:: max(len(texts) // 200, 1)], threads))
        return cls(prior, max(0.4 * float(((ids >= 0) & (df[ids] > 1)).sum()) / max(len(ids), 1), 0.01))

    def confidence(self, is_known: Array, offsets: Longs) -> Doubles:
        """The weight of each text's own scores against the prior, from 0 to 1."""
        known_before = np.zeros(len(offsets), np.int64)
        for start in range(0, len(is_known), IDS_PER_BATCH):
            known_before += is_known[start : start + IDS_PER_BATCH].nonzero()[0].searchsorted(offsets - start)
        coverage = (known_before[1:] - known_before[:-1]) / np.maximum(offsets[1:] - offsets[:-1], 1)
        return np.minimum(coverage / self.min_coverage, 1) ** 2 if self.min_coverage else np.ones(len(coverage))

    def apply(self, scores: Doubles, confidence: Doubles) -> Doubles:
        if len(rows := (confidence < 1).nonzero()[0]):
            weights = confidence[rows, np.newaxis]
            scores[rows] = weights * scores[rows] + (1 - weights) * self.prior
        return scores


@dataclass(eq=False)
class LinearModel(Model):
    has_fixed_weights = True

    target: Target
    features: Features
    ngram_weights: LinearWeights
    calibration: Calibration
    fallback: PriorFallback
    candidates: Vocabulary | None  # the words that `strongest` chooses from; None for the n-grams themselves
    embedding_features: EmbeddingFeatures | None
    history: History = field(default_factory=list)

    def preprocessor(self) -> Vectorizer:
        return self.features.compact_vectorizer

    def token_lookup(self) -> tuple[Analyzer, Callable[[TokenCounts, int], Ids]]:
        return self.features.analyzers[0], self.features.ids_of

    def embedder(self) -> Embedder | None:
        return None if self.embedding_features is None else self.embedding_features.embedder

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
        blocks = list(self.features.ids(texts, threads))
        margins = self.ngram_weights.margins([self.features.rows(*block, threads) for block in blocks], threads)
        confidence = self.fallback.confidence(self._is_informative[blocks[0][0]], blocks[0][1])
        if self._active_embedding is not None:
            # For a text that has an embedding, low coverage reduces only the part from its n-grams.
            from_embedding, has_vector = self._active_embedding.margins(texts, threads)
            reduced = (margins - self.ngram_weights.biases) * confidence[:, np.newaxis] + self.ngram_weights.biases
            margins = np.where(has_vector[:, np.newaxis], reduced + from_embedding, margins)
            confidence = np.maximum(confidence, has_vector)
        return self.fallback.apply(self.calibration(self.target.to_scores(margins)), confidence)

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
        norms, parts = self.ngram_weights.norms(block_rows, 1)[0], []
        sources = zip(model_of(self.features.vectorizer).blocks, self.features.bounds, blocks, block_rows, strict=False)
        for block, start, (ids, _), rows in sources:
            weights = self.ngram_weights.weights.column(output, rows.indices) * rows.data * slope
            weights /= norms[min(output, len(norms) - 1)]
            parts.append(TokenWeights.of_block(text, block, ids, start, rows.indices, weights))
        if (embedding := self._active_embedding) is not None:
            part = embedding.token_weights(text, parts[0].scheme, output, threads)
            parts.append(part._replace(weights=part.weights * slope))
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

        weights, embedding = self.ngram_weights.weights, self._active_embedding if names else None
        matrix = csr_array((weights.values, weights.outputs, weights.offsets), (len(self.features), weights.width))
        if self.candidates is not None:
            # The rows are not normalized, since in a text the other words determine the norm.
            blocks = self.features.ids([f" {word} " for word in names], 1)
            words = functools.reduce(operator.add, (self.features.rows(*block, 1).matrix() for block in blocks)).tocsc()
        if embedding is not None:
            vectors, has_vector = embedding.centered_vectors(names, threads)
            vectors *= has_vector[:, np.newaxis]
            vectors = (vectors - vectors.mean(axis=0)) * typical_norm * _WORD_FRACTION
        matrix, step = matrix.tocsc(), max(_EFFECTS_PER_BATCH // max(len(names), 1), 1)
        for first in range(0, weights.width, step):
            batch = slice(first, first + step)
            effects = matrix[:, batch] if self.candidates is None else words @ matrix[:, batch]
            if embedding is not None:
                effects = effects + csr_array(vectors @ embedding.weights[:, batch])
            effects = effects.tocsc()
            for start, end in itertools.pairwise(effects.indptr.tolist()):
                yield effects.indices[start:end], effects.data[start:end]

    def layers(self) -> list[Layer]:
        shape = len(self.features), self.target.outputs
        layers = [Layer("n-gram weights", shape, (shape[0] + 1) * shape[1])]
        if (embedding := self.embedding_features) is not None:
            layers.append(Layer("vector weights", embedding.weights.shape, embedding.weights.size))
        return layers

    def state(self) -> State:
        arrays = {"prior": self.fallback.prior, **self.calibration._asdict()}
        state = State({"enough": self.fallback.min_coverage}, arrays)
        state.put("features", self.features.state())
        state.put("planes", self.ngram_weights.state())
        if self.candidates is not None:
            state.put("words", self.candidates)
        if self.embedding_features is not None:
            state.put("meaning", self.embedding_features.state())
        return state

    @classmethod
    def restore(cls, state: State, target: Target, settings_with: object) -> Self:
        features = Features.restore(state.part("features"))
        scales, shifts, prior = (state.array(name, np.float64, target.width) for name in ("scales", "shifts", "prior"))
        weights = LinearWeights.restore(state.part("planes"), len(features), target.outputs)
        fallback = PriorFallback(prior, check_number("enough", state.get("enough"), 0, 1))
        candidates = state.restore("words", Vocabulary) if "words" in state else None
        embedding = EmbeddingFeatures.restore(state.part("meaning"), target.outputs) if "meaning" in state else None
        return cls(target, features, weights, Calibration(scales, shifts), fallback, candidates, embedding)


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
