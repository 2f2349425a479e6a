"""The fitted linear model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base import options
from lexarray.base.locks import cached_property
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Floats, Ids, Longs, Texts
from lexarray.learning.classify.calibration import Calibration
from lexarray.learning.classify.explaining import Evidence, TokenWeights
from lexarray.learning.classify.features import Features
from lexarray.learning.classify.meaning import Meaning
from lexarray.learning.classify.model import History, Layer
from lexarray.learning.classify.planes import Planes
from lexarray.learning.classify.targets import Target
from lexarray.words import passes
from lexarray.words.analyzer import Analyzer
from lexarray.words.vocabulary import Vocabulary

_WORDS_AT_LEAST, _WORDS_FOR_A_CLASS = 1000, 40  # that `strongest` chooses from, where the n-grams are not words
_WORD_TEXTS = 20_000  # in which those are counted
_WORD_SHARE = 0.1  # of a short text's vector


@dataclass(frozen=True, eq=False)
class Fallback:
    """Rows are normalised, so one known n-gram would speak for a whole text. Such a text gets the prior instead."""

    prior: Doubles
    enough: float  # the share of known n-grams from which the model's own scores count in full; 0 for always

    @staticmethod
    def learn(features: Features, texts: list[Any], holding: Floats, prior: Doubles, threads: int) -> "Fallback":
        """Enough is a part of the share of a training text's n-grams that another text had too."""
        ids, _ = next(features.ids(texts[:: max(len(texts) // 200, 1)], threads))
        return Fallback(prior, max(0.4 * float(((ids >= 0) & (holding[ids] > 1)).sum()) / max(len(ids), 1), 0.01))

    def trust(self, is_known: Array, offsets: Longs) -> Doubles:
        """In each text's n-grams, from 0 to 1."""
        known = np.concatenate([[0], is_known.cumsum()])[offsets]
        shares = (known[1:] - known[:-1]) / np.maximum(offsets[1:] - offsets[:-1], 1)
        return np.asarray(np.minimum(shares / self.enough, 1) ** 2 if self.enough else np.ones(len(shares)))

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
    fallback: Fallback
    words: Vocabulary | None  # None if the n-grams themselves are to be named
    history: History = field(default_factory=list)
    meaning: Meaning | None = None

    @property
    def front(self) -> Vectorizer:
        return self.features.front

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
        return self.fallback.applied(self.calibration(self.target.scores_of(margins)), trust)

    @cached_property
    def _used_meaning(self) -> Meaning | None:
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
        return output, float(self.target.scores_of(unit)[column] * self.calibration.scales[column])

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
        from scipy.sparse import csr_array

        weights = self.planes.weights
        matrix = csr_array((weights.values, weights.outputs, weights.offsets), (len(self.features), weights.width))
        if self.words is None:
            names, pulls = self.front._fitted().names(), matrix
            names = [name.partition("__")[2] for name in names] if len(self.features.analyzers) > 1 else names
        else:
            names = self.words.tokens
            parts = [self.features.rows(*part, 1) for part in self.features.ids([f" {word} " for word in names], 1)]
            # A word counts as much as it would in a text, where the other words set the row's length.
            pulls = sum(rows.matrix() for rows in parts) @ matrix
        unit = np.sqrt(self.planes.squares.values.mean() * 100)
        if (meaning := self._used_meaning) is not None and names:
            alone = meaning.margins(names, threads)[0]
            pulls = pulls + csr_array((alone - alone.mean(axis=0)) * unit * _WORD_SHARE)
        pulls, found = pulls.tocsc(), []
        for column in range(self.target.width):
            output, slope = self._output_of(column)
            cells = slice(pulls.indptr[output], pulls.indptr[output + 1])
            ids, sizes = pulls.indices[cells], pulls.data[cells] * slope / unit
            for sign in signs:
                best = np.argsort(-sign * sizes, kind="stable")[:k]
                found.append([(names[ids[at]], float(sizes[at])) for at in best.tolist() if sign * sizes[at] > 0])
        return found

    def layers(self) -> list[Layer]:
        shape = len(self.features), self.target.outputs
        layers = [Layer("n-gram weights", shape, (shape[0] + 1) * shape[1])]
        if self.meaning is not None:
            layers.append(Layer("vector weights", self.meaning.weights.shape, self.meaning.weights.size))
        return layers

    def state(self) -> State:
        state = State({"enough": self.fallback.enough}, {"prior": self.fallback.prior, **self.calibration._asdict()})
        state.put("features", self.features.state())
        state.put("planes", self.planes.state())
        if self.words is not None:
            state.put("words", self.words._state())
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
            Fallback(prior, options.number("enough", state.settings["enough"], 0, 1)),
            Vocabulary._restored(state.part("words")) if "words" in state.settings else None,
            meaning=Meaning.restore(state.part("meaning"), target.outputs) if "meaning" in state.settings else None,
        )


def common_words(features: Features, texts: list[Any], classes: int, threads: int, always: bool) -> Vocabulary | None:
    """Those of two texts or more. Unless `always`, none if the model's own n-grams are spelled and are words."""
    first = features.analyzers[0]
    if not always and features.buckets is None and all(analyzer.unit != "char" for analyzer in features.analyzers):
        return None
    words = Analyzer(lower=first.lower) if first.unit == "char" else first
    ((counts, _),) = passes.count(texts[:: max(len(texts) // _WORD_TEXTS, 1)], [words._scheme], threads)
    ids: Ids = counts._ranked(
        counts._ids[counts._text_counts > 1], max(_WORDS_AT_LEAST, _WORDS_FOR_A_CLASS * classes), threads
    )
    return Vocabulary()._plus(counts._table, ids, threads)
