"""The PyTorch modules. Each takes a `Batch`, and the gradient of its `scales` explains a prediction.

Each is built from the number of ids, the number of outputs, the model's settings, and whether it has a shortcut.
States have the shape (positions, rows, width), which is how the recurrent kernels read them.
"""

import itertools
import math
from typing import Any

import torch
from torch import Tensor, nn

from lexarray.arrays.estimator import Params
from lexarray.classify.neural.batches import Batch
from lexarray.classify.neural.devices import mixed_precision

_CELLS = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}
_KERNEL_SIZE = 3
_DTYPE = torch.float32  # whatever the user's default is


class Network(nn.Module):
    max_gradient_norm: float | None = None
    dense: nn.Sequential

    def output_biases(self) -> Tensor:
        return (self.dense[-1] if len(self.dense) else self).get_parameter("bias")


def dense_layers(widths: list[int], dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Dropout(dropout), nn.Linear(inputs, outputs, dtype=_DTYPE), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class BagNetwork(Network):
    """Dense layers on sparse rows. The first layer sums only the weights of the columns that a row has."""

    def __init__(self, n_ids: int, outputs: int, settings: Params, shortcut: bool) -> None:
        super().__init__()
        widths = [*settings.hidden, outputs]
        self.columns = nn.EmbeddingBag(n_ids, widths[0], mode="sum", dtype=_DTYPE)
        self.bias = nn.Parameter(torch.zeros(widths[0], dtype=_DTYPE))
        self.dense = dense_layers(widths, settings.dropout)
        nn.init.xavier_uniform_(self.columns.weight)

    def forward(self, batch: Batch) -> Tensor:
        first: Tensor = self.columns(batch.ids.T, per_sample_weights=batch.scales.T) + self.bias
        return self.dense(first.relu()) if len(self.dense) else first


class SequenceNetwork(Network):
    """An embedding, a subclass's own layers, pooling over the positions that are not padding, and dense layers.

    `shortcut` is a linear skip connection from the mean embedding. It needs far fewer rows to learn than the rest.
    """

    def __init__(self, n_ids: int, outputs: int, settings: Params, shortcut: bool) -> None:
        super().__init__()
        self.pooling, self.word_dropout, self.dropout = settings.pooling, settings.word_dropout, settings.dropout
        self.embedding = nn.Embedding(n_ids, settings.dim, padding_idx=0, dtype=_DTYPE)
        nn.init.uniform_(self.embedding.weight[1:], -0.05, 0.05)
        self.shortcut = nn.Linear(settings.dim, outputs, dtype=_DTYPE) if shortcut else None
        width = self.add_layers(settings) * (settings.length if self.pooling == "flatten" else 1)
        self.dense = dense_layers([width, *settings.hidden, outputs], settings.dropout)

    def add_layers(self, settings: Params) -> int:
        """Creates the layers that `hidden_states` uses, and returns the width of a position's states."""
        return int(settings.dim)

    def hidden_states(self, embedded: Tensor, batch: Batch) -> list[Tensor]:
        """The parts to pool. Each has its padding where the batch has."""
        return [embedded]

    def forward(self, batch: Batch) -> Tensor:
        embedded = self.embedding(batch.ids) * self.drop_words(batch.scales).unsqueeze(2)
        pooled = torch.cat([self._pool(states, batch) for states in self.hidden_states(embedded, batch)], 1)
        return self.head(pooled.to(_DTYPE), None if self.shortcut is None else embedded.sum(0), batch)

    def head(self, pooled: Tensor, sums: Tensor | None, batch: Batch) -> Tensor:
        """The outputs. `sums` are those of each row's embeddings, if there is a shortcut."""
        outputs: Tensor = self.dense(pooled.masked_fill((batch.lengths == 0).unsqueeze(1), 0))
        if self.shortcut is not None and sums is not None:
            outputs = outputs + self.shortcut(nn.functional.normalize(sums))
        return outputs

    def drop_words(self, scales: Tensor) -> Tensor:
        return (
            scales * (torch.rand_like(scales) >= self.word_dropout) if self.training and self.word_dropout else scales
        )

    def drop_inputs(self, inputs: Tensor) -> Tensor:
        """Dropout that draws one random byte for each value, since the CPU draws numbers slowly."""
        if not (self.training and self.dropout):
            return inputs
        bits = torch.empty(-(-inputs.numel() // 8), dtype=torch.int64, device=inputs.device).random_(-(2**63), None)
        dropped = round(self.dropout * 256)
        is_kept = bits.view(torch.uint8)[: inputs.numel()].view(inputs.shape).ge_(dropped)
        return inputs * is_kept.to(inputs.dtype).mul_(256 / (256 - dropped))

    def _pool(self, states: Tensor, batch: Batch) -> Tensor:
        is_padding = (batch.ids == 0).unsqueeze(2)
        if self.pooling == "flatten":
            return states.transpose(0, 1).flatten(1)
        if self.pooling == "mean":
            return states.masked_fill(is_padding, 0).sum(0, dtype=_DTYPE) / batch.lengths.clamp(min=1).unsqueeze(1)
        if self.pooling == "last":
            return states[batch.lengths - 1, torch.arange(states.shape[1], device=states.device)]
        # Adding needs no work in the backward pass, and `max` less than `amax`.
        return (states + torch.where(is_padding, -math.inf, 0).to(states.dtype)).max(0).values


class RecurrentNetwork(SequenceNetwork):
    """Padding comes after the tokens in both directions, so it does not affect the states that are pooled.

    PyTorch's own bidirectional layers would need packed sequences for that, which are slow on the CPU.
    """

    max_gradient_norm = 1.0  # recurrent gradients can explode

    def add_layers(self, settings: Params) -> int:
        suffixes = ["", "_reverse"] if settings.bidirectional else [""]
        self._names = [[f"recurrent{at or ''}{suffix}" for suffix in suffixes] for at in range(settings.layers)]
        width = settings.dim
        for names in self._names:
            for name in names:
                self.add_module(name, _CELLS[settings.model](width, settings.units, dtype=_DTYPE))
            width = settings.units * len(names)
        return int(width)

    def hidden_states(self, embedded: Tensor, batch: Batch) -> list[Tensor]:
        """The reverse direction's states stay in the order in which it read them."""
        parts = [embedded]
        # Under autocast, cuDNN's recurrent layers would take float16, whose gradients underflow.
        with mixed_precision(embedded.device, self.training and not embedded.is_cuda):
            for forward, *reverse in ([self.get_submodule(name) for name in names] for names in self._names):
                inputs = parts[0] if len(parts) == 1 else torch.cat([parts[0], _reverse(parts[1], batch.lengths)], 2)
                inputs = self.drop_inputs(inputs)
                parts = [forward(inputs)[0], *(layer(_reverse(inputs, batch.lengths))[0] for layer in reverse)]
        return parts


class ConvolutionalNetwork(SequenceNetwork):
    """Each layer's input is zero at the padding, as it is beyond a text's ends."""

    def add_layers(self, settings: Params) -> int:
        widths = itertools.pairwise([settings.dim, *[settings.units] * settings.layers])
        layers = (nn.Conv1d(*pair, _KERNEL_SIZE, dtype=_DTYPE) for pair in widths)
        self.convolutions = nn.ModuleList(layers)
        return int(settings.units)

    def hidden_states(self, embedded: Tensor, batch: Batch) -> list[Tensor]:
        states = embedded
        with mixed_precision(embedded.device, self.training):
            for at, layer in enumerate(self.convolutions):
                inputs = self.drop_inputs(states * (batch.ids != 0).unsqueeze(2) if at else states)
                # As one channels-last image, of positions by rows, the states need no copy.
                image = inputs.unsqueeze(0).permute(0, 3, 1, 2)
                weights, padding = layer.get_parameter("weight").unsqueeze(3), (_KERNEL_SIZE // 2, 0)
                outputs = nn.functional.conv2d(image, weights, layer.get_parameter("bias"), padding=padding)
                states = outputs.relu_().permute(0, 2, 3, 1).squeeze(0)
        return [states]


def _reverse(states: Tensor, lengths: Tensor) -> Tensor:
    """Reverses each row's tokens, and leaves its padding after them."""
    positions = torch.arange(len(states), device=states.device).unsqueeze(1)
    sources = torch.where(positions < lengths, lengths - 1 - positions, positions)
    indices = sources * len(lengths) + torch.arange(len(lengths), device=states.device)
    return _Swap.apply(states.flatten(0, 1), indices.flatten()).view_as(states)  # type: ignore[no-untyped-call,no-any-return]


class _Swap(torch.autograd.Function):
    """Swaps pairs of rows. That is its own inverse, so the gradient is gathered too, rather than scattered."""

    @staticmethod
    def forward(context: Any, rows: Tensor, indices: Tensor) -> Tensor:
        context.indices = indices
        return rows.index_select(0, indices)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return gradients[0].index_select(0, context.indices), None
