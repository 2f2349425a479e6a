"""The fitted linear model."""

import functools
import itertools
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lexarray.analysis.analyzer import Analyzer, scheme_of
from lexarray.arrays.estimator import model_of
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base import options
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Floats, Ids, Longs, Texts
from lexarray.classify.calibration import Calibration
from lexarray.classify.explaining import Evidence, TokenWeights
from lexarray.classify.linear.embedding_features import EmbeddingFeatures
from lexarray.classify.linear.features import IDS_PER_BATCH, Features
from lexarray.classify.linear.weights import Planes
from lexarray.classify.model import History, Layer
from lexarray.classify.targets import Target
from lexarray.words import passes
from lexarray.words.vocabulary import Vocabulary, append_tokens

_WORDS_AT_LEAST, _WORDS_FOR_A_CLASS = 1000, 40  # that `strongest` chooses from, where the n-grams are not words
_WORD_TEXTS = 20_000  # in which those are counted
_EFFECTS_PER_BATCH = 1 << 22  # pairs of a word and an output
_WORD_SHARE = 0.1  # of a short text's vector


@dataclass(frozen=True, eq=False)
class PriorFallback:
    """Rows are normalised, so one known n-gram would speak for a whole text. Such a text gets the prior instead."""

    prior: Doubles
    min_coverage: float  # the share of known n-grams from which the model's own scores count in full; 0 for always

    @staticmethod
    def learn(features: Features, texts: list[Any], df: Floats, prior: Doubles, threads: int) -> "PriorFallback":
        """Enough is a part of the share of a training text's n-grams that another text had too."""
        ids, _ = next(features.ids(texts[:: max(len(texts) // 200, 1)], threads))
        return PriorFallback(prior, max(0.4 * float(((ids >= 0) & (df[ids] > 1)).sum()) / max(len(ids), 1), 0.01))

    def trust(self, is_known: Array, offsets: Longs) -> Doubles:
        """In each text's n-grams, from 0 to 1."""
        lengths = offsets[1:] - offsets[:-1]
        known = np.zeros(len(offsets), np.int64)  # before each offset
        for first in range(0, len(is_known), IDS_PER_BATCH):
            known += is_known[first : first + IDS_PER_BATCH].nonzero()[0].searchsorted(offsets - first)
        shares = (known[1:] - known[:-1]) / np.maximum(lengths, 1)
        return np.asarray(np.minimum(shares / self.min_coverage, 1) ** 2 if self.min_coverage else np.ones(len(shares)))

    def applied(self, scores: Doubles, trust: Doubles) -> Doubles:
        if len(doubtful := (trust < 1).nonzero()[0]):
            own = trust[doubtful, np.newaxis]
            scores[doubtful] = own * scores[doubtful] + (1 - own) * self.prior
        return scores


@dataclass(eq=False)
class LinearModel:
    target: Target
    features: Features
    planes: Planes
    calibration: Calibration
    fallback: PriorFallback
    words: Vocabulary | None  # None if the n-grams themselves are to be named
    history: History = field(default_factory=list)
    meaning: EmbeddingFeatures | None = None

    @property
    def preprocessor(self) -> Vectorizer:
        return self.features.compact_vectorizer

    @cached_property
    def _is_telling(self) -> Array:
        """For each n-gram, and last for an unknown one. Any text has spaces."""
        telling = np.append(np.ones(len(self.features), bool), False)
        if self.features.analyzers[0].unit == "char":
            telling[next(self.features.ids([" ", "\n", "\t"], 1))[0]] = False
        return telling

    def scores(self, texts: Texts, threads: int) -> Doubles:
        ids = list(self.features.ids(texts, threads))
        margins = self.planes.margins([self.features.rows(*part, threads) for part in ids], threads)
        trust = self.fallback.trust(self._is_telling[ids[0][0]], ids[0][1])
        if (meaning := self._used_meaning) is not None:
            # Where a text has a vector, only its n-grams are doubted.
            own, known = meaning.margins(texts, threads)
            doubted = (margins - self.planes.biases) * trust[:, np.newaxis] + self.planes.biases
            margins, trust = np.where(known[:, np.newaxis], doubted + own, margins), np.maximum(trust, known)
        return self.fallback.applied(self.calibration(self.target.to_scores(margins)), trust)

    @cached_property
    def _used_meaning(self) -> EmbeddingFeatures | None:
        """None too if held-out rows chose the n-grams alone."""
        return self.meaning if self.meaning is not None and self.meaning.weights.any() else None

    def meaning_weights(self, text: Any, column: int, threads: int) -> dict[str, float]:
        """What each word adds to a score through the text's vector."""
        if (meaning := self._used_meaning) is None:
            return {}
        output, slope = self._output_of(column)
        weights = meaning.word_weights(text, self.features.analyzers[0], output, threads)
        return {word: weight * slope for word, weight in weights.items()}

    def _output_of(self, column: int) -> tuple[int, float]:
        """The output behind a score, and how much the score rises with it."""
        output = min(column, self.target.outputs - 1)
        unit = np.zeros(self.target.outputs)
        unit[output] = 1
        return output, float(self.target.to_scores(unit)[column] * self.calibration.scales[column])

    def token_weights(self, text: Any, column: int) -> list[TokenWeights]:
        ids, (output, slope) = list(self.features.ids([text], 1)), self._output_of(column)
        parts = [self.features.rows(*part, 1) for part in ids]
        lengths, found = self.planes.lengths(parts, 1)[0], []
        for analyzer, (own, _), rows in zip(self.features.analyzers, ids, parts, strict=True):
            weights = (
                self.planes.weights.column(output, rows.indices)
                * rows.data
                * slope
                / lengths[min(output, len(lengths) - 1)]
            )
            by_id = dict(zip(rows.indices.tolist(), weights.tolist(), strict=True))
            tokens = analyzer.tokens([text], threads=1)[0]
            found.append(
                TokenWeights(
                    analyzer, {token: by_id[at] for token, at in zip(tokens, own.tolist(), strict=True) if at >= 0}
                )
            )
        return found

    def strongest(self, k: int, signs: tuple[int, ...], threads: int) -> list[Evidence]:
        """For each score and sign, the words that move it furthest."""
        if self.words is None:
            names = model_of(self.preprocessor).names()
            names = [name.partition("__")[2] for name in names] if len(self.features.analyzers) > 1 else names
        else:
            names = self.words.tokens
        unit, found = np.sqrt(self.planes.squares.values.mean() * 100), []
        for output, (ids, pulls) in enumerate(self._pulls(names, unit, threads)):
            # Two classes share one output.
            for column in range(output, output + 1 + self.target.width - self.target.outputs):
                sizes = pulls * self._output_of(column)[1] / unit
                for sign in signs:
                    best = _largest(sign * sizes, ids, k).tolist()
                    found.append([(names[ids[at]], float(sizes[at])) for at in best if sign * sizes[at] > 0])
        return found

    def _pulls(self, names: list[str], unit: float, threads: int) -> Iterator[tuple[Array, Array]]:
        """For each output, the places of the names that move it, and how far. A few outputs are held at a time."""
        from scipy.sparse import csr_array

        weights, words, centered = self.planes.weights, None, None
        matrix = csr_array((weights.values, weights.outputs, weights.offsets), (len(self.features), weights.width))
        if self.words is not None:
            # A word counts as much as it would in a text, where the other words set the row's length.
            parts = [self.features.rows(*part, 1) for part in self.features.ids([f" {word} " for word in names], 1)]
            words = functools.reduce(operator.add, (rows.matrix() for rows in parts)).tocsc()
        if (meaning := self._used_meaning) is not None and names:
            vectors, known = meaning.centered_vectors(names, threads)
            vectors *= known[:, np.newaxis]
            centered = (vectors - vectors.mean(axis=0)) * unit * _WORD_SHARE
        matrix, step = matrix.tocsc(), max(_EFFECTS_PER_BATCH // max(len(names), 1), 1)
        for first in range(0, weights.width, step):
            pulls = matrix[:, first : first + step]
            pulls = pulls if words is None else words @ pulls
            if meaning is not None and centered is not None:
                pulls = pulls + csr_array(centered @ meaning.weights[:, first : first + step])
            pulls = pulls.tocsc()
            for start, end in itertools.pairwise(pulls.indptr.tolist()):
                yield pulls.indices[start:end], pulls.data[start:end]

    def layers(self) -> list[Layer]:
        shape = len(self.features), self.target.outputs
        layers = [Layer("n-gram weights", shape, (shape[0] + 1) * shape[1])]
        if self.meaning is not None:
            layers.append(Layer("vector weights", self.meaning.weights.shape, self.meaning.weights.size))
        return layers

    def state(self) -> State:
        state = State(
            {"enough": self.fallback.min_coverage}, {"prior": self.fallback.prior, **self.calibration._asdict()}
        )
        state.put("features", self.features.state())
        state.put("planes", self.planes.state())
        if self.words is not None:
            state.put("words", self.words)
        if self.meaning is not None:
            state.put("meaning", self.meaning.state())
        return state

    @staticmethod
    def restore(state: State, target: Target) -> "LinearModel":
        features = Features.restore(state.part("features"))
        scales, shifts, prior = (state.array(name, np.float64, target.width) for name in ("scales", "shifts", "prior"))
        return LinearModel(
            target,
            features,
            Planes.restore(state.part("planes"), len(features), target.outputs),
            Calibration(scales, shifts),
            PriorFallback(prior, options.check_number("enough", state.get("enough"), 0, 1)),
            state.restore("words", Vocabulary) if "words" in state else None,
            meaning=EmbeddingFeatures.restore(state.part("meaning"), target.outputs) if "meaning" in state else None,
        )


def _largest(values: Array, ids: Array, k: int) -> Array:
    """The places of the `k` largest, of equal ones those with the lowest ids."""
    places = np.flatnonzero(values >= np.partition(values, -k)[-k]) if k < len(values) else np.arange(len(values))
    return places[np.lexsort((ids[places], -values[places]))[:k]]


def common_words(features: Features, texts: list[Any], classes: int, threads: int, always: bool) -> Vocabulary | None:
    """Those of two texts or more. Unless `always`, none if the model's own n-grams are spelled and are words."""
    first = features.analyzers[0]
    if not always and features.buckets is None and all(analyzer.unit != "char" for analyzer in features.analyzers):
        return None
    words = Analyzer(lower=first.lower) if first.unit == "char" else first
    ((counts, _),) = passes.count(texts[:: max(len(texts) // _WORD_TEXTS, 1)], [scheme_of(words)], threads)
    ids: Ids = counts.most_frequent(
        counts.ids[counts.text_counts > 1], max(_WORDS_AT_LEAST, _WORDS_FOR_A_CLASS * classes), threads
    )
    return append_tokens(Vocabulary(), counts.table, ids, threads)
