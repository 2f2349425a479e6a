"""The PyTorch modules. Each takes a tensor of `scales` for its tokens, whose gradient explains a prediction.

Each is built from the number of ids, the number of outputs, the model's settings, and whether it has a shortcut.
"""

import itertools
import math

import torch
from torch import Tensor, nn

from lexarray.arrays.estimator import Params

_CELLS = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}
_DTYPE = torch.float32  # whatever the user's default is


class Network(nn.Module):
    max_gradient_norm: float | None = None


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
        self.columns = nn.EmbeddingBag(n_ids, widths[0], mode="sum", include_last_offset=True, dtype=_DTYPE)
        self.bias = nn.Parameter(torch.zeros(widths[0], dtype=_DTYPE))
        self.dense = dense_layers(widths, settings.dropout)
        nn.init.xavier_uniform_(self.columns.weight)

    def forward(self, ids: Tensor, offsets: Tensor, scales: Tensor) -> Tensor:
        first: Tensor = self.columns(ids, offsets, scales) + self.bias
        return self.dense(first.relu()) if len(self.dense) else first


class SequenceNetwork(Network):
    """An embedding, a subclass's own layers, pooling over the positions that are not padding, and dense layers.

    `shortcut` is a linear skip connection from the mean embedding. It needs far fewer rows to learn than the rest.
    """

    def __init__(self, n_ids: int, outputs: int, settings: Params, shortcut: bool) -> None:
        super().__init__()
        self.pooling = settings.pooling
        self.embedding = nn.Embedding(n_ids, settings.dim, padding_idx=0, dtype=_DTYPE)
        nn.init.uniform_(self.embedding.weight[1:], -0.05, 0.05)
        self.shortcut = nn.Linear(settings.dim, outputs, dtype=_DTYPE) if shortcut else None
        width = self.add_layers(settings) * (settings.length if self.pooling == "flatten" else 1)
        self.dense = dense_layers([width, *settings.hidden, outputs], settings.dropout)

    def add_layers(self, settings: Params) -> int:
        """Creates the layers that `hidden_states` uses, and returns the width of a state."""
        return int(settings.dim)

    def hidden_states(self, embedded: Tensor) -> Tensor:
        return embedded

    def forward(self, ids: Tensor, lengths: Tensor, scales: Tensor) -> Tensor:
        embedded = self.embedding(ids) * scales.unsqueeze(2)
        states, is_token = self.hidden_states(embedded), (ids != 0).unsqueeze(2)
        if self.pooling == "flatten":
            pooled = states.flatten(1)
        elif self.pooling == "mean":
            pooled = (states * is_token).sum(1) / lengths.clamp(min=1).unsqueeze(1)
        elif self.pooling == "max":
            pooled = states.masked_fill(~is_token, -math.inf).amax(1)
        else:
            pooled = states[torch.arange(len(ids), device=ids.device), lengths - 1]
        scores: Tensor = self.dense(pooled.masked_fill((lengths == 0).unsqueeze(1), 0))
        return scores if self.shortcut is None else scores + self.shortcut(nn.functional.normalize(embedded.sum(1)))


class RecurrentNetwork(SequenceNetwork):
    """Padding comes after the tokens, so it does not affect the states that are pooled."""

    max_gradient_norm = 1.0  # recurrent gradients can explode

    def add_layers(self, settings: Params) -> int:
        self.recurrent = _CELLS[settings.model](settings.dim, settings.units, batch_first=True, dtype=_DTYPE)
        return int(settings.units)

    def hidden_states(self, embedded: Tensor) -> Tensor:
        return self.recurrent(embedded)[0]  # type: ignore[no-any-return]
