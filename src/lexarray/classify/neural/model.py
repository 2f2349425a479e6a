"""The fitted neural models: a Vectorizer or Encoder, followed by a PyTorch network."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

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
from lexarray.base.types import Array, Doubles, Longs, Sparse, Texts
from lexarray.classify.explaining import TokenWeights, gives_parts_of_words, share_equally
from lexarray.classify.model import History, Layer, Model
from lexarray.classify.neural.networks import Network, SequenceNetwork
from lexarray.classify.neural.torch_state import isolated
from lexarray.classify.registry import import_code
from lexarray.classify.targets import Target
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words import passes
from lexarray.words.batching import RowReader
from lexarray.words.reserved import ReservedTokens
from lexarray.words.vocabulary import Vocabulary, table_of

_SHAPE = ("hidden", "dim", "units", "pooling", "length", "keep")  # the settings that a fitted network depends on


@dataclass(eq=False)
class NeuralModel(Model):
    target: Target
    encoder: Encoder | Vectorizer
    network: Network
    settings: Params
    history: History = field(default_factory=list)

    def preprocessor(self) -> Encoder | Vectorizer:
        return self.encoder

    def max_length(self) -> int | None:
        return self.settings.length if self.settings.takes_sequences else None

    def pad(self, rows: Sequences) -> tuple[Array, Longs]:
        """Returns the padded and truncated ids, and each row's length."""
        length, keep = self.settings.length, self.settings.keep
        lengths = np.minimum(rows.lengths, length)
        if self.settings.pooling == "flatten":  # positions count from the end that is kept
            return rows.pad(length, side="left" if keep == "end" else "right", keep=keep), lengths
        return rows.pad(max(int(lengths.max()), 1), side="right", keep=keep), lengths

    def run(self, rows: Sequences | Sparse, explain: bool = False) -> tuple[Tensor, Array, Tensor]:
        """Returns the scores, the input ids, and the ids' scales, which require a gradient if `explain`."""
        if isinstance(rows, Sequences):
            ids, lengths = self.pad(rows)
            arrays = ids, lengths, np.ones(ids.shape, np.float32)
        else:
            arrays = rows.indices, rows.indptr, rows.data
        device = next(self.network.parameters()).device
        *inputs, scales = (torch.from_numpy(array).to(device) for array in arrays)
        return self.target.to_scores(self.network(*inputs, scales.requires_grad_(explain)), torch), arrays[0], scales

    def scores(self, texts: Texts, threads: int) -> Doubles:
        rows = network_input(for_inference(self.encoder, threads).transform(texts), self.settings)
        lengths = lengths_of(rows)
        scores = np.empty((len(lengths), self.target.width))
        with isolated(threads), torch.no_grad():
            for batch in length_batches(lengths, 128, None):
                scores[batch] = self.run(rows[batch])[0].numpy()
        return scores

    def token_weights(self, text: Any, column: int, threads: int) -> list[TokenWeights]:
        """Gradient times input: how much the score would fall without each token, to first order."""
        encoded = for_inference(self.encoder, 1).transform([text])
        with isolated(1):
            scores, columns, scales = self.run(network_input(encoded, self.settings), explain=True)
            weights = (torch.autograd.grad(scores[0, column], scales)[0] * scales).detach().numpy().ravel()
        if isinstance(self.encoder, Vectorizer):
            parts, start = [], 0
            for block in model_of(self.encoder).blocks:
                ids = passes.encode([text], [block.pipeline], 1)[0].take()[0]
                ids[ids >= 0] += start
                parts.append(TokenWeights.of_block(text, block, ids, start, columns, weights))
                start += len(block.columns)
            return parts
        if self.settings.takes_sequences:  # padding the ids' numbers shows which are kept, and where
            numbers = sequences_like(encoded, np.arange(1, len(encoded.values) + 1, dtype=np.int32), encoded.offsets)
            numbers.pad_id = 0
            weights = np.bincount(self.pad(numbers)[0][0], weights, len(encoded.values) + 1)[1:]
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
        return cls(target, encoder, network.eval(), settings)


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


def lengths_of(rows: Sequences | Sparse) -> Longs:
    """The lengths to batch by. Sparse rows need no padding, so theirs are all 0."""
    return rows.lengths if isinstance(rows, Sequences) else np.zeros(rows.shape[0], np.int64)
