"""The fitted neural models: a Vectorizer or Encoder, followed by a PyTorch network."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch

from lexarray.analysis.analyzer import scheme_of
from lexarray.arrays.batching import length_batches
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.encoder_model import EncoderModel
from lexarray.arrays.encoder_spans import transform_with_spans
from lexarray.arrays.estimator import Params, for_inference, model_of
from lexarray.arrays.sequences import Sequences, sequences_like
from lexarray.arrays.sparse_rows import csr
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.errors import InputError
from lexarray.base.state import State
from lexarray.base.types import Array, Doubles, Sparse, Texts
from lexarray.classify.calibration import Calibration
from lexarray.classify.explaining import TokenWeights, gives_parts_of_words, share_equally
from lexarray.classify.model import History, Layer, Model
from lexarray.classify.neural.batches import Batch, DeviceRows, fetch, truncate
from lexarray.classify.neural.devices import CPU, full_precision, prediction_device
from lexarray.classify.neural.fused import forward_of, torch_threads
from lexarray.classify.neural.networks import Network, SequenceNetwork
from lexarray.classify.neural.torch_state import isolated
from lexarray.classify.registry import import_code
from lexarray.classify.targets import Target
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words import passes
from lexarray.words.batching import RowReader
from lexarray.words.reserved import ReservedTokens
from lexarray.words.vocabulary import Vocabulary, table_of

# The settings that a fitted network depends on.
_SHAPE = ("hidden", "dim", "units", "layers", "bidirectional", "pooling", "length", "keep")
_BATCH_SIZE = 128


@dataclass(eq=False)
class NeuralModel(Model):
    target: Target
    encoder: Encoder | Vectorizer
    network: Network  # on the CPU
    settings: Params
    calibration: Calibration | None  # None without validation rows
    history: History = field(default_factory=list)
    device: str | None = None  # to predict on
    _copies: dict[torch.device, Network] = field(default_factory=dict)  # of the network, on other devices

    def preprocessor(self) -> Encoder | Vectorizer:
        return self.encoder

    def max_length(self) -> int | None:
        return self.settings.length if self.settings.takes_sequences else None

    def on_device(self, device: str) -> Self:
        return replace(self, device=device)

    def _network_on(self, device: torch.device) -> Network:
        if device != CPU and device not in self._copies:
            self._copies[device] = copy.deepcopy(self.network).to(device)
        return self._copies.get(device, self.network)

    def scores(self, texts: Texts, threads: int) -> Doubles:
        encoded = network_input(for_inference(self.encoder, threads).transform(texts), self.settings)
        n_texts = len(encoded) if isinstance(encoded, Sequences) else encoded.shape[0]
        outputs = np.empty((n_texts, self.target.outputs))
        if n_texts:
            with isolated(threads):
                device = prediction_device(self.device, self.network, sample_batch(encoded, self.settings), n_texts)
            with (
                isolated(torch_threads(self.settings, device, threads), device.type),
                full_precision(device),
                torch.no_grad(),
            ):
                forward = forward_of(self._network_on(device), self.settings, device, threads)
                rows = DeviceRows(encoded, self.settings, device)
                groups = length_batches(rows.lengths, _BATCH_SIZE, None)
                outputs[np.concatenate(groups)] = fetch(list(map(forward, rows.batches(groups))))
        scores: Doubles = self.target.to_scores(outputs)
        return scores if self.calibration is None else self.calibration(scores)

    def token_weights(self, text: Any, column: int, threads: int) -> list[TokenWeights]:
        """Gradient times input: how much the score would fall without each token, to first order."""
        encoded = for_inference(self.encoder, 1).transform([text])
        with isolated(1):
            batch = sample_batch(network_input(encoded, self.settings), self.settings)
            scores = self.target.to_scores(self.network(batch._replace(scales=batch.scales.requires_grad_())), torch)
            products = (torch.autograd.grad(scores[0, column], batch.scales)[0] * batch.scales).detach()
            columns, weights = (tensor[batch.scales != 0].numpy() for tensor in (batch.ids, products))
        if self.calibration is not None:
            weights = weights * self.calibration.scales[column]
        if isinstance(self.encoder, Vectorizer):
            parts, start = [], 0
            for block in model_of(self.encoder).blocks:
                ids = passes.encode([text], [block.pipeline], 1)[0].take()[0]
                ids[ids >= 0] += start
                parts.append(TokenWeights.of_block(text, block, ids, start, columns, weights))
                start += len(block.columns)
            return parts
        if self.settings.takes_sequences:  # truncating the ids' positions shows which are kept
            positions = sequences_like(encoded, np.arange(len(encoded.values), dtype=np.int32), encoded.offsets)
            kept = truncate(positions, self.settings.length, self.settings.keep)[0]
            weights = np.bincount(kept, weights, len(encoded.values))
        else:
            weights = share_equally(encoded.values + _id_shift(encoded.pad_id), columns, weights)
        return [_encoder_token_weights(model_of(self.encoder), text, encoded, weights)]

    def word_vectors(self) -> WordVectors | None:
        if not (isinstance(self.network, SequenceNetwork) and isinstance(self.encoder, Encoder)):
            return None
        if (model := model_of(self.encoder)).has_subwords:
            return None
        tokens, ids = model.lexicon.tokens, np.setdiff1d(np.arange(model.width), list(model.lexicon.reserved.values()))
        matrix = self.network.embedding.weight.detach().numpy()[ids + _id_shift(model.pad_id)]
        return WordVectors([tokens[i] for i in ids], matrix, analyzer=model.params.analyzer, _foreign_words=False)

    def layers(self) -> list[Layer]:
        return [Layer(name, tuple(weights.shape), weights.numel()) for name, weights in self.network.named_parameters()]

    def state(self) -> State:
        shape = {name: value for name, value in vars(self.settings).items() if name in _SHAPE}
        arrays = {f"network.{name}": weights.numpy() for name, weights in self.network.state_dict().items()}
        state = State({"shape": shape, "shortcut": getattr(self.network, "shortcut", None) is not None}, arrays)
        if self.calibration is not None:
            state.arrays.update(self.calibration._asdict())
        state.put("front", self.encoder)
        return state

    @classmethod
    @isolated(1)
    def restore(cls, state: State, target: Target, settings_with: Callable[..., Params]) -> Self:
        settings = settings_with(**{name: state.get("shape", dict).get(name) for name in _SHAPE})
        is_vectorizer = not settings.takes_sequences and "blocks" in state.part("front")
        encoder: Any = state.restore("front", Vectorizer if is_vectorizer else Encoder)
        if settings.takes_sequences and settings.length is None:
            raise InputError("its network has no length")
        if is_vectorizer and encoder.dtype != "float32":
            raise InputError("its vectorizer does not give float32")
        # The meta device allocates nothing, so memory is only taken for arrays that the file really contains.
        with torch.device("meta"):
            network = build_network(encoder, target, settings, state.get("shortcut", bool))
        tensors = network.state_dict()
        for name in tensors:
            tensors[name] = torch.from_numpy(state.array(f"network.{name}", np.float32, *tensors[name].shape))
        network.load_state_dict(tensors, assign=True)
        calibration = Calibration.restore(state, target.width) if "scales" in state else None
        return cls(target, encoder, network.eval(), settings, calibration)


def _encoder_token_weights(model: EncoderModel, text: Any, encoded: Sequences, weights: Array) -> TokenWeights:
    """From a weight for each id. Reserved tokens are not listed, and a subword goes by the name of its word."""
    scheme, inner = model.scheme, slice(encoded.opened, len(encoded.values) - encoded.closed)
    ids, spans = encoded.values[inner], None
    is_text = (ids[:, np.newaxis] != list(model.lexicon.reserved.values())).all(axis=1)
    weights = np.where(is_text & (weights[inner] != 0), weights[inner], np.nan)  # truncated ids have no gradient
    if isinstance(text, str) and model.unknown_id < 0 and not model.has_subwords:  # some tokens may have no id
        spans = transform_with_spans(model, [text], 1).spans[inner]
    if gives_parts_of_words(scheme, text):
        return TokenWeights(scheme, weights, None, spans)
    if model.tokenizer is not None:
        return TokenWeights(scheme, weights, [text[word] for word in encoded.word_ids[inner].tolist()])
    if model.bpe is None:
        assert isinstance(model.lexicon, Vocabulary)
        return TokenWeights(scheme, weights, table_of(model.lexicon).tokens(ids), spans)
    reader = RowReader(reserved=ReservedTokens(model.params.allowed_in_lists, remember=False))
    table, rows, _ = passes.intern_to_table([text], scheme_of(model.params.analyzer), 1, reader)
    words = rows.take()[0]
    words = words.repeat(model.bpe.splitter.map_ids(table.packed(), 1)[1][words])
    return TokenWeights(scheme, weights[is_text], table.tokens(words))


def build_network(encoder: Encoder | Vectorizer, target: Target, settings: Params, shortcut: bool) -> Network:
    if isinstance(encoder, Encoder):
        n_ids = model_of(encoder).width + _id_shift(model_of(encoder).pad_id)
    else:
        n_ids = model_of(encoder).width
    network_type: type[Network] = import_code(settings.model, "network")
    return network_type(n_ids, target.outputs, settings, shortcut)


def _id_shift(pad_id: int | None) -> int:
    """The networks pad with 0, so the ids of an encoder that pads otherwise are shifted up by one."""
    return int(pad_id != 0)


def network_input(rows: Sequences | Sparse, settings: Params) -> Sequences | Sparse:
    """Converts the preprocessor's output. For a model that does not take sequences, ids become L2-normalized counts."""
    if not isinstance(rows, Sequences):
        return rows
    if _id_shift(rows.pad_id):
        rows = sequences_like(rows, rows.values + 1, rows.offsets)
        rows.width, rows.pad_id = rows.width + 1, 0
    if settings.takes_sequences:
        return rows
    bags = csr(np.ones(len(rows.values), np.float32), rows.values.copy(), rows.offsets.copy(), rows.width)
    bags.has_canonical_format = bags.has_sorted_indices = False
    bags.sum_duplicates()
    bags.data /= np.repeat(np.sqrt(bags.power(2).sum(axis=1)), np.diff(bags.indptr))
    return bags


def sample_batch(rows: Sequences | Sparse, settings: Params) -> Batch:
    """The first few rows, on the CPU."""
    first = DeviceRows(rows[:4], settings, CPU)
    return next(first.batches([np.arange(len(first.lengths))]))
