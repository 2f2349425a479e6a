"""The fitted neural models: a Vectorizer or Encoder in front of a PyTorch network."""

import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lexarray.analysis.analyzer import Analyzer
from lexarray.arrays.batching import length_batches
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import fitted_params, for_inference, model_of
from lexarray.arrays.sequences import Sequences, sequences_like
from lexarray.arrays.sparse_rows import csr
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.options import check_choice, check_int
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Longs, Sparse, Texts
from lexarray.classify.explaining import TokenWeights, from_pieces
from lexarray.classify.model import History, Layer
from lexarray.classify.neural.networks import BagNetwork, SequenceNetwork
from lexarray.classify.neural.torch_state import isolated
from lexarray.classify.settings import MAX_LENGTH, EmbeddingSettings, NetworkSettings, check_widths, checked
from lexarray.classify.targets import Target
from lexarray.vectors.word_vectors import WordVectors

_SHAPE = ("hidden", "dim", "units", "pooling", "length", "keep")  # the settings that a fitted network depends on


@dataclass(eq=False)
class NeuralModel:
    target: Target
    preprocessor: Encoder | Vectorizer
    network: nn.Module
    settings: NetworkSettings
    history: History = field(default_factory=list)

    def padded(self, rows: Sequences) -> tuple[Array, Longs]:
        """The ids as the network takes them, and how many each row has."""
        settings = self.settings
        assert isinstance(settings, EmbeddingSettings)
        lengths = np.minimum(rows.lengths, settings.length or 1)
        if settings.pooling == "flatten":  # positions count from the end that is kept
            return rows.pad(
                settings.length, side="left" if settings.keep == "end" else "right", keep=settings.keep
            ), lengths
        return rows.pad(max(int(lengths.max()), 1), keep=settings.keep), lengths

    def run(self, rows: Sequences | Sparse, explained: bool = False) -> tuple[Tensor, Array, Tensor]:
        """The scores, the ids that went in, and their amounts."""
        if isinstance(rows, Sequences):
            ids, lengths = self.padded(rows)
            arrays = ids, lengths, np.ones(ids.shape, np.float32)
        else:
            arrays = rows.indices, rows.indptr, rows.data
        device = next(self.network.parameters()).device
        ids_in, extents, amounts = (torch.from_numpy(array).to(device) for array in arrays)
        return (
            self.target.to_scores(self.network(ids_in, extents, amounts.requires_grad_(explained)), torch),
            arrays[0],
            amounts,
        )

    def scores(self, texts: Texts, threads: int) -> Doubles:
        rows = network_rows(for_inference(self.preprocessor, threads).transform(texts), self.settings)
        lengths = lengths_of(rows)
        scores = np.empty((len(lengths), self.target.width))
        with isolated(threads), torch.no_grad():
            for batch in length_batches(lengths, 128, None):
                scores[batch] = self.run(rows[batch])[0].numpy()
        return scores

    @cached_property
    def _tokens(self) -> list[tuple[int, str]]:
        """For each id, which analyzer made its token, and that token."""
        if isinstance(self.preprocessor, Encoder):
            return [(0, token) for token in self.preprocessor.vocabulary_.tokens]
        return [(at, token) for at, block in enumerate(model_of(self.preprocessor).blocks) for token in block.names()]

    def token_weights(self, text: Any, column: int) -> list[TokenWeights]:
        """Gradient times input: how much the score would fall without each token, to first order."""
        rows, plan = (
            network_rows(for_inference(self.preprocessor, 1).transform([text]), self.settings),
            fitted_params(self.preprocessor),
        )
        with isolated(1):
            scores, ids, amounts = self.run(rows, explained=True)
            weights = (torch.autograd.grad(scores[0, column], amounts)[0] * amounts).detach().numpy()
        found = [
            TokenWeights(one, {}) for one in (plan.analyzer if isinstance(plan.analyzer, list) else [plan.analyzer])
        ]
        real = np.ones(ids.shape, bool)
        if isinstance(self.preprocessor, Encoder):
            model = model_of(self.preprocessor)
            ids = ids - _shift(model.pad_id)
            real = ~np.isin(ids, [-1, *model.lexicon.reserved.values()])
            if model.has_subwords:
                return [TokenWeights(Analyzer(), from_pieces(text, self.preprocessor, ids[real], weights[real]))]
        distinct, places = np.unique(ids[real], return_inverse=True)
        for at, weight in zip(distinct.tolist(), np.bincount(places, weights[real]).tolist(), strict=True):
            found[self._tokens[at][0]].weights[self._tokens[at][1]] = weight
        return found

    def vectors(self) -> WordVectors | None:
        if not isinstance(self.network, SequenceNetwork) or not isinstance(self.preprocessor, Encoder):
            return None
        if (model := model_of(self.preprocessor)).has_subwords:
            return None
        tokens, words = (
            model.lexicon.tokens,
            np.setdiff1d(np.arange(model.width), list(model.lexicon.reserved.values())),
        )
        matrix = self.network.embedding.weight.detach().numpy()[words + _shift(model.pad_id)]
        return WordVectors([tokens[at] for at in words], matrix, analyzer=model.params.analyzer, _matches=False)

    def layers(self) -> list[Layer]:
        return [Layer(name, tuple(weights.shape), weights.numel()) for name, weights in self.network.named_parameters()]

    def state(self) -> State:
        shape = {name: value for name, value in vars(self.settings).items() if name in _SHAPE}
        state = State(
            {"shape": shape, "shortcut": getattr(self.network, "shortcut", None) is not None},
            {f"network.{name}": weights.numpy() for name, weights in self.network.state_dict().items()},
        )
        state.put("front", self.preprocessor)
        return state

    @staticmethod
    @isolated(1)
    def restore(state: State, model: str, target: Target) -> "NeuralModel":
        settings = _restored_shape(model, state.get("shape", dict))
        is_bag = model == "mlp" and "blocks" in state.part("front")
        preprocessor: Encoder | Vectorizer = (
            state.restore("front", Vectorizer) if is_bag else state.restore("front", Encoder)
        )
        if isinstance(settings, EmbeddingSettings) and settings.length is None:
            raise InputError("its network lacks a length")
        if isinstance(preprocessor, Vectorizer) and preprocessor.dtype != "float32":
            raise InputError("its vectorizer does not give float32")
        # Built without memory, so that only sizes which the file really holds are ever allocated.
        with torch.device("meta"):
            network = network_for(
                preprocessor, target, model, settings, options.check_bool("shortcut", state.get("shortcut"))
            )
        shapes = {name: weights.shape for name, weights in network.state_dict().items()}
        saved = {
            name: torch.from_numpy(state.array(f"network.{name}", np.float32, *shape)) for name, shape in shapes.items()
        }
        network.load_state_dict(saved, assign=True)
        return NeuralModel(target, preprocessor, network.eval(), settings)


def _restored_shape(model: str, shape: dict[str, Any]) -> Any:
    checks: dict[str, Any] = {
        "hidden": check_widths,
        "keep": functools.partial(check_choice, allowed=("start", "end")),
        "pooling": lambda name, value: value,
    }
    sizes = functools.partial(check_int, most=MAX_LENGTH)
    return checked(
        model, {name: checks.get(name, sizes)(name, shape[name]) for name in _SHAPE if shape.get(name) is not None}
    )


def network_for(
    preprocessor: Encoder | Vectorizer, target: Target, model: str, settings: NetworkSettings, shortcut: bool
) -> nn.Module:
    width = (
        model_of(preprocessor).width + _shift(model_of(preprocessor).pad_id)
        if isinstance(preprocessor, Encoder)
        else model_of(preprocessor).width
    )
    if isinstance(settings, EmbeddingSettings):
        return SequenceNetwork(width, target.outputs, model, settings, shortcut)
    return BagNetwork(width, target.outputs, settings)


def _shift(pad_id: int | None) -> int:
    """The networks pad with 0, so the ids of an encoder that does not move up by one."""
    return int(pad_id != 0)


def network_rows(rows: Sequences | Sparse, settings: NetworkSettings) -> Sequences | Sparse:
    """What the front gave, as the network takes it. Ids for dense layers become counts, scaled to length 1."""
    if not isinstance(rows, Sequences):
        return rows
    if _shift(rows.pad_id):
        rows = sequences_like(rows, rows.values + 1, rows.offsets)
        rows.width, rows.pad_id = rows.width + 1, 0
    if isinstance(settings, EmbeddingSettings):
        return rows
    bags = csr(np.ones(len(rows.values), np.float32), rows.values.copy(), rows.offsets.copy(), rows.width)
    bags.has_canonical_format = bags.has_sorted_indices = False
    bags.sum_duplicates()
    bags.data /= np.repeat(np.sqrt(bags.power(2).sum(axis=1)), np.diff(bags.indptr))
    return bags


def lengths_of(rows: Sequences | Sparse) -> Longs:
    return rows.lengths if isinstance(rows, Sequences) else np.zeros(rows.shape[0], np.int64)
