"""The neural models: a fitted Vectorizer or Encoder in front of a PyTorch network."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lexarray.arrays.batching import length_batches
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.sequences import Sequences, stacked
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.machine import require_memory
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Longs, Sparse, Texts
from lexarray.learning.classify import epochs
from lexarray.learning.classify.labels import held_out
from lexarray.learning.classify.model import Evidence, History, Layer, heaviest
from lexarray.learning.classify.networks import BagNetwork, SequenceNetwork, by_class
from lexarray.learning.classify.settings import resolved
from lexarray.learning.vectors.word_vectors import WordVectors

_FEWEST_FOR_VALIDATION = 500  # rows
_SHAPE = ("hidden", "dim", "units", "pooling", "length", "keep")  # the settings that a fitted network depends on


@dataclass(eq=False)
class NeuralModel:
    front: Encoder | Vectorizer
    network: nn.Module
    settings: dict[str, Any]
    history: History = field(default_factory=list)

    @staticmethod
    def fit(
        texts: list[Any], targets: Longs, settings: dict[str, Any], threads: int, report: Callable[[float, str], None]
    ) -> "NeuralModel":
        random = np.random.default_rng(settings["seed"])
        share = settings["validation"]
        held = held_out(targets, 0.1 * (len(texts) >= _FEWEST_FOR_VALIDATION) if share is None else share, random)
        kind = Vectorizer if settings["model"] == "mlp" else Encoder
        front = kind(settings["analyzer"], max_tokens=settings["max_tokens"], threads=threads)
        # The vocabulary comes from the training rows alone, and each text is analysed once.
        order = np.argsort(held, kind="stable")
        texts, targets, held, split = [texts[at] for at in order], targets[order], held[order], int((~held).sum())
        rows = stacked([front.fit_transform(texts[:split]), front.transform(texts[split:])])
        if isinstance(rows, Sequences) and settings["length"] is None:
            settings = settings | {"length": _usual_length(rows.lengths[:split])}

        device = _device(settings)
        with _torch_threads(threads), torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(settings["seed"])
            _require_room(front, settings)
            model = NeuralModel(front._without_counts(), _network(front, settings), settings)
            if (vectors := settings.get("vectors")) is not None:
                model._start_from(vectors)
            elif settings.get("freeze"):
                raise ValueError("freeze=True would keep a random embedding. Pass vectors= too, or leave freeze out.")
            model.network.to(device)
            model.history = epochs.train(
                model.network,
                lambda chosen: model._run(rows[chosen])[0],
                _lengths(rows),
                targets,
                held,
                settings,
                random,
                report,
            )
        model.network.cpu()  # so that it pickles, and opens where there is no GPU
        model.settings = {name: value for name, value in settings.items() if name != "vectors"}
        return model

    def _start_from(self, vectors: WordVectors) -> None:
        assert isinstance(self.front, Encoder)
        assert isinstance(self.network, SequenceNetwork)
        weights, start = self.network.embedding.weight, torch.from_numpy(vectors.matrix_for(self.front))
        with torch.no_grad():
            # Words without a vector keep their random start, so that they can still be told apart.
            weights.copy_(torch.where(start.any(dim=1, keepdim=True), start, weights))
        weights.requires_grad_(not self.settings["freeze"])

    def _run(self, rows: Sequences | Sparse, explained: bool = False) -> tuple[Tensor, Array, Tensor]:
        """The scores, the ids that went in, and their amounts."""
        if isinstance(rows, Sequences):
            lengths, keep = np.minimum(rows.lengths, self.settings["length"]), self.settings["keep"]
            if self.settings["pooling"] == "flatten":  # positions count from the end that is kept
                ids = rows.pad(self.settings["length"], side="left" if keep == "end" else "right", keep=keep)
            else:
                ids = rows.pad(max(int(lengths.max()), 1), keep=keep)
            arrays = ids, lengths, np.ones(ids.shape, np.float32)
        else:
            arrays = rows.indices, rows.indptr, rows.data
        device = next(self.network.parameters()).device
        ids_in, extents, amounts = (torch.from_numpy(array).to(device) for array in arrays)
        return by_class(self.network(ids_in, extents, amounts.requires_grad_(explained))), arrays[0], amounts

    def scores(self, texts: Texts, threads: int) -> Doubles:
        rows = self.front._on(threads).transform(texts)
        lengths = _lengths(rows)
        scores = np.empty((len(lengths), self.settings["classes"]))
        with _torch_threads(threads), torch.no_grad():
            for batch in length_batches(lengths, 128, None):
                scores[batch] = self._run(rows[batch])[0].numpy()
        return scores

    @functools.cached_property
    def _names(self) -> Any:
        return self.front.vocabulary_.tokens

    def evidence(self, texts: list[Any], classes: Array, k: int, threads: int) -> list[Evidence]:
        """Gradient times input: how much the score would fall without each token, to first order."""
        rows, found = self.front._on(threads).transform(texts), []
        with _torch_threads(threads), torch.enable_grad():
            for row, chosen in enumerate(classes):
                scores, ids, amounts = self._run(rows[[row]], explained=True)
                weights = (torch.autograd.grad(scores[0, chosen], amounts)[0] * amounts).detach().numpy()
                real = ids > 0 if isinstance(rows, Sequences) else ids >= 0
                distinct, places = np.unique(ids[real], return_inverse=True)
                found.append(heaviest(self._names, distinct, np.bincount(places, weights[real]), k))
        return found

    def strongest(self, k: int) -> None:
        return None

    def vectors(self) -> WordVectors | None:
        if not isinstance(self.network, SequenceNetwork) or not isinstance(self.front, Encoder):
            return None
        reserved = len(self.front.vocabulary_.reserved)
        matrix = self.network.embedding.weight.detach().numpy()[reserved:].copy()
        return WordVectors(self._names[reserved:], matrix, analyzer=self.front._fitted().plan.analyzer, _matches=False)

    def layers(self) -> list[Layer]:
        return [Layer(name, tuple(weights.shape), weights.numel()) for name, weights in self.network.named_parameters()]

    def state(self) -> State:
        shape = {name: self.settings[name] for name in _SHAPE if name in self.settings}
        state = State(
            {"shape": shape},
            {f"network.{name}": weights.numpy() for name, weights in self.network.state_dict().items()},
        )
        state.put("front", self.front._state())
        return state

    @staticmethod
    def restore(state: State, model: str, classes: int) -> "NeuralModel":
        settings = resolved(model, state.settings["shape"]) | {"model": model, "classes": classes}
        front: Encoder | Vectorizer = (Vectorizer if model == "mlp" else Encoder)._restored(state.part("front"))
        if isinstance(front, Encoder) and (settings["length"] is None or front.transform([]).pad_id != 0):
            raise ValueError("its encoder lacks a length or padding")
        if isinstance(front, Vectorizer) and front.dtype != "float32":
            raise ValueError("its vectorizer does not give float32")
        # Built without memory, so that only sizes which the file really holds are ever allocated.
        with torch.device("meta"):
            network = _network(front, settings)
        shapes = {name: weights.shape for name, weights in network.state_dict().items()}
        saved = {
            name: torch.from_numpy(state.array(f"network.{name}", np.float32, *shape)) for name, shape in shapes.items()
        }
        network.load_state_dict(saved, assign=True)
        return NeuralModel(front, network.eval(), settings)


def _usual_length(lengths: Longs) -> int:
    """Short texts stay whole; among long ones, a few outliers do not set the length."""
    return int(np.clip(np.quantile(lengths, 0.95) if lengths.max() > 200 else lengths.max(), 1, 1000))


def _require_room(front: Encoder | Vectorizer, settings: dict[str, Any]) -> None:
    with torch.device("meta"):
        size = sum(weights.numel() for weights in _network(front, settings).parameters())
    require_memory((4, size), np.float32, "That is the network with its gradients: lower length, dim or max_tokens.")


def _network(front: Encoder | Vectorizer, settings: dict[str, Any]) -> nn.Module:
    outputs = settings["classes"] if settings["classes"] > 2 else 1
    if isinstance(front, Vectorizer):
        return BagNetwork(front._fitted().width, outputs, settings)
    return SequenceNetwork(len(front.vocabulary_), outputs, settings)


def _lengths(rows: Sequences | Sparse) -> Longs:
    return rows.lengths if isinstance(rows, Sequences) else np.zeros(rows.shape[0], np.int64)


def _device(settings: dict[str, Any]) -> torch.device:
    name = settings["device"] or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(f"PyTorch cannot use device={name!r} ({str(error)[:200]}). Leave device out.") from None


@contextlib.contextmanager
def _torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(min(threads, before))
    try:
        yield
    finally:
        torch.set_num_threads(before)
