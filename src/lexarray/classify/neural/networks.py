"""The PyTorch modules. Each takes an `amounts` tensor that scales its tokens, whose gradient explains a result."""

import itertools
import math

import torch
from torch import Tensor, nn

from lexarray.classify.settings import EmbeddingSettings, NetworkSettings, RecurrentSettings

_CELLS = {"rnn": nn.RNN, "lstm": nn.LSTM, "gru": nn.GRU}
_DTYPE = torch.float32  # whatever the user's default is


def dense_layers(widths: list[int], dropout: float) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Dropout(dropout), nn.Linear(inputs, outputs, dtype=_DTYPE), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class BagNetwork(nn.Module):
    """Dense layers on sparse rows: the first sums the weights of only the columns that a row has."""

    def __init__(self, columns: int, outputs: int, settings: NetworkSettings) -> None:
        super().__init__()
        widths = [*settings.hidden, outputs]
        self.columns = nn.EmbeddingBag(columns, widths[0], mode="sum", include_last_offset=True, dtype=_DTYPE)
        self.bias = nn.Parameter(torch.zeros(widths[0], dtype=_DTYPE))
        self.dense = dense_layers(widths, settings.dropout)
        nn.init.xavier_uniform_(self.columns.weight)

    def forward(self, ids: Tensor, offsets: Tensor, amounts: Tensor) -> Tensor:
        first: Tensor = self.columns(ids, offsets, amounts) + self.bias
        return self.dense(first.relu()) if len(self.dense) else first


class SequenceNetwork(nn.Module):
    """An embedding, perhaps a recurrent layer, pooling over the positions that hold tokens, and dense layers.

    A `shortcut` adds a linear function of the mean embedding, which needs far fewer rows to learn than the rest.
    """

    def __init__(self, tokens: int, outputs: int, model: str, settings: EmbeddingSettings, shortcut: bool) -> None:
        super().__init__()
        self.pooling, width = settings.pooling, settings.dim
        self.embedding = nn.Embedding(tokens, width, padding_idx=0, dtype=_DTYPE)
        nn.init.uniform_(self.embedding.weight[1:], -0.05, 0.05)
        self.recurrent = None
        self.shortcut = nn.Linear(width, outputs, dtype=_DTYPE) if shortcut else None
        if isinstance(settings, RecurrentSettings):
            self.recurrent = _CELLS[model](width, settings.units, batch_first=True, dtype=_DTYPE)
            width = settings.units
        if self.pooling == "flatten":
            width *= settings.length or 1
        self.dense = dense_layers([width, *settings.hidden, outputs], settings.dropout)

    def forward(self, ids: Tensor, lengths: Tensor, amounts: Tensor) -> Tensor:
        states = embedded = self.embedding(ids) * amounts.unsqueeze(2)
        if self.recurrent is not None:
            # Padding comes after the tokens, so it cannot reach the states that are pooled.
            states = self.recurrent(states)[0]
        present = (ids != 0).unsqueeze(2)
        if self.pooling == "flatten":
            pooled = states.flatten(1)
        elif self.pooling == "mean":
            pooled = (states * present).sum(1) / lengths.clamp(min=1).unsqueeze(1)
        elif self.pooling == "max":
            pooled = states.masked_fill(~present, -math.inf).amax(1)
        else:
            pooled = states[torch.arange(len(ids), device=ids.device), lengths - 1]
        scores: Tensor = self.dense(pooled.masked_fill((lengths == 0).unsqueeze(1), 0))
        return scores if self.shortcut is None else scores + self.shortcut(nn.functional.normalize(embedded.sum(1)))
