"""What an estimator gives a model to learn from, and what it needs of a fitted one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from lexarray.arrays.encoder import Encoder
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Longs, Texts
from lexarray.classify.explaining import TokenWeights
from lexarray.classify.targets import Target

History: TypeAlias = list[dict[str, float]]


@dataclass(frozen=True, eq=False)
class TrainingJob:
    texts: list[Any]
    target: Target
    y: Array
    weights: Doubles  # above 0, with a mean of 1
    groups: Longs  # of equal texts
    seed: int
    threads: int
    report: Callable[[float, str], None]

    def random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])


class Layer(NamedTuple):
    name: str
    shape: tuple[int, ...]
    parameters: int


class Model(Protocol):
    target: Target
    history: History

    @property
    def preprocessor(self) -> Encoder | Vectorizer: ...

    def scores(self, texts: Texts, threads: int) -> Doubles:
        """A row for each text, with the target's columns."""

    def token_weights(self, text: Any, column: int) -> list[TokenWeights]:
        """What each token of a text adds to one of its scores."""

    def layers(self) -> list[Layer]: ...

    def state(self) -> State: ...
