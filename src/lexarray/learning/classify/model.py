"""What a Classifier needs of a fitted model."""

from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from lexarray.arrays.encoder import Encoder
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Texts

Evidence: TypeAlias = list[tuple[str, float]]
History: TypeAlias = list[dict[str, float]]


class Layer(NamedTuple):
    name: str
    shape: tuple[int, ...]
    parameters: int


class Model(Protocol):
    history: History

    @property
    def front(self) -> Encoder | Vectorizer: ...

    def scores(self, texts: Texts, threads: int) -> Doubles:
        """A row for each text whose softmax is its probabilities."""

    def evidence(self, texts: list[Any], classes: Array, k: int, threads: int) -> list[Evidence]:
        """For each text, the `k` tokens that add most to the score of its class in `classes`."""

    def strongest(self, k: int) -> list[Evidence] | None:
        """For each class its strongest tokens, if a token has a weight of its own."""

    def layers(self) -> list[Layer]: ...

    def state(self) -> State: ...


def softmax(scores: Doubles) -> Doubles:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Doubles = powers / powers.sum(axis=1, keepdims=True)
    return shares


def heaviest(names: Any, ids: Array, weights: Array, k: int) -> Evidence:
    """The `k` ids with the highest weights, named."""
    best = np.argsort(-weights, kind="stable")[:k]
    return [(names[at], weight) for at, weight in zip(ids[best].tolist(), weights[best].tolist(), strict=True)]
