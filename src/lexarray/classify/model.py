"""The interface between the estimators and the models: the input to training, and what a fitted model provides."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.errors import InputError
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Ids, Longs, Texts
from lexarray.classify.explaining import TokenWeights, WordWeights
from lexarray.classify.targets import Target
from lexarray.embed.embedder import Embedder
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.token_counts import TokenCounts

History: TypeAlias = list[dict[str, float]]


@dataclass(frozen=True, eq=False)
class TrainingJob:
    texts: list[Any]
    target: Target
    y: Array  # the labels, as the target encodes them
    weights: Doubles  # positive, with a mean of 1
    groups: Longs  # Duplicates and near duplicates have the same number.
    seed: int
    threads: int
    report: Callable[[float, str], None]  # takes the fraction that is done, and a note for the progress bar
    unlabeled: list[Any] = field(default_factory=list)  # more texts, which a model may use
    validates_all: bool = False  # whether every fold is held out in turn, even if calibration needs fewer

    def stage(self, start: float, end: float) -> "TrainingJob":
        """A copy whose progress covers this part of the bar."""
        return replace(self, report=lambda done, note: self.report(start + done * (end - start), note))

    def random(self, *stream: int) -> np.random.Generator:
        """An independent generator for each `stream`."""
        return np.random.default_rng([self.seed, *stream])


class Layer(NamedTuple):
    name: str
    shape: tuple[int, ...]
    parameters: int


class Model(Protocol):
    """A fitted model. The methods with a body are optional, and their defaults mean "not supported"."""

    target: Target
    history: History
    has_fixed_weights: ClassVar[bool] = False  # whether it implements `strongest`

    def preprocessor(self) -> Encoder | Vectorizer:
        """The fitted step that turns texts into the model's input."""

    def scores(self, texts: Texts, threads: int) -> Doubles:
        """An array of shape (texts, target.width)."""

    def token_weights(self, text: Any, column: int, threads: int) -> list[TokenWeights]:
        """What each token of a text adds to one of its scores, for each analyzer."""

    def layers(self) -> list[Layer]:
        """The rows of `summary`."""

    def state(self) -> State:
        """Everything to save, except the target and the history."""

    def strongest(self, k: int, signs: tuple[int, ...], threads: int) -> list[WordWeights]:
        """For each score and sign, the `k` words that move the score furthest in that direction, in any text."""
        raise InputError("In a neural model a token's weight depends on the text. Use .explain(texts).")

    def word_vectors(self) -> WordVectors | None:
        """The learned embedding."""
        return None

    def token_lookup(self) -> tuple[Analyzer, Callable[[TokenCounts, int], Ids]] | None:
        """The first analyzer and a function that finds its tokens' ids. `lx.inspect` needs them for hashed tokens."""
        return None

    def max_length(self) -> int | None:
        """The number of tokens that longer texts are truncated to."""
        return None

    def on_device(self, device: str) -> Self:
        """A copy that predicts on this PyTorch device."""
        return self

    def embedder(self) -> Embedder | None:
        """The pretrained model whose embeddings are among the features."""
        return None
