"""The fitted ensemble: a weighted mean of the scores of the linear model and of a network."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import Params
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.options import check_number
from lexarray.base.state import State
from lexarray.base.types import Doubles, Texts
from lexarray.classify.calibration import Calibration
from lexarray.classify.explaining import TokenWeights
from lexarray.classify.linear.model import LinearModel
from lexarray.classify.model import History, Layer, Model
from lexarray.classify.neural.model import NeuralModel
from lexarray.classify.targets import Target
from lexarray.embed.embedder import Embedder
from lexarray.vectors.word_vectors import WordVectors


@dataclass(eq=False)
class EnsembleModel(Model):
    target: Target
    linear: LinearModel
    neural: NeuralModel
    share: float  # the network's
    calibration: Calibration
    history: History = field(default_factory=list)

    def _members(self) -> list[tuple[Model, float]]:
        members: list[tuple[Model, float]] = [(self.linear, 1 - self.share), (self.neural, self.share)]
        return [(model, share) for model, share in members if share]

    def preprocessor(self) -> Encoder | Vectorizer:
        return self.neural.preprocessor()

    def max_length(self) -> int | None:
        return self.neural.max_length()

    def word_vectors(self) -> WordVectors | None:
        return self.neural.word_vectors()

    def embedder(self) -> Embedder | None:
        return self.linear.embedder()

    def on_device(self, device: str) -> Self:
        return replace(self, neural=self.neural.on_device(device))

    def scores(self, texts: Texts, threads: int) -> Doubles:
        first, *others = (model.scores(texts, threads) * share for model, share in self._members())
        return self.calibration(sum(others, first))

    def token_weights(self, text: Any, column: int, threads: int) -> list[TokenWeights]:
        return [
            part._replace(weights=part.weights * (share * self.calibration.scales[column]))
            for model, share in self._members()
            for part in model.token_weights(text, column, threads)
        ]

    def layers(self) -> list[Layer]:
        return self.neural.layers() + self.linear.layers()

    def state(self) -> State:
        state = State({"share": self.share}, self.calibration._asdict())
        state.put("linear", self.linear.state())
        state.put("neural", self.neural.state())
        return state

    @classmethod
    def restore(cls, state: State, target: Target, settings_with: Callable[..., Params]) -> Self:
        linear = LinearModel.restore(state.part("linear"), target, settings_with)
        neural = NeuralModel.restore(state.part("neural"), target, settings_with)
        share = check_number("The network's share", state.get("share"), 0, 1)
        return cls(target, linear, neural, share, Calibration.restore(state, target.width))
