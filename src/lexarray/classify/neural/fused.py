"""Runs the default LSTM and CNN on the CPU through the core, which fuses their layer with its max pooling.

It multiplies each distinct token of a batch by the input weights once, and computes nothing for padding.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lexarray import _core
from lexarray.arrays.estimator import Params
from lexarray.base.ragged import lengths_to_offsets
from lexarray.classify.neural.batches import Batch
from lexarray.classify.neural.networks import ConvolutionalNetwork, Network, SequenceNetwork

_ROW_MULTIPLE = 16  # of the core's vectors


def is_fused(settings: Params, device: torch.device) -> bool:
    if device.type != "cpu" or settings.model not in ("lstm", "cnn"):
        return False
    return bool(settings.layers == 1 and settings.pooling == "max" and settings.units % _ROW_MULTIPLE == 0)


def torch_threads(settings: Params, device: torch.device, threads: int) -> int:
    """PyTorch's idle threads spin, which would take their cores from the core's threads."""
    return 1 if is_fused(settings, device) else threads


def forward_of(network: Network, settings: Params, device: torch.device, threads: int) -> Callable[[Batch], Tensor]:
    """The fastest function with the network's results. It has no gradient for a batch's `scales`."""
    return _Fused(network, threads) if isinstance(network, SequenceNetwork) and is_fused(settings, device) else network


class _Fused:
    def __init__(self, network: SequenceNetwork, threads: int) -> None:
        self._network, self._layer, self._threads = network, _core.PooledLayer(), threads

    def __call__(self, batch: Batch) -> Tensor:
        network = self._network
        ids = (batch.ids * (network.drop_words(batch.scales) != 0)).T.numpy()[batch.ids.T.numpy() != 0]
        is_used = np.bincount(ids, minlength=1) > 0
        texts = (is_used.cumsum(dtype=np.int32) - 1)[ids], lengths_to_offsets(batch.lengths.numpy())
        distinct = torch.from_numpy(np.flatnonzero(is_used))
        vectors = network.embedding(distinct)
        if network.training:  # no gradient must reach the row of the padding, which a dropped word has
            vectors = vectors * (distinct != 0).unsqueeze(1)
        sums = None
        if network.shortcut is not None:
            rows, offsets = (torch.from_numpy(array).long() for array in texts)
            sums = nn.functional.embedding_bag(rows, vectors, offsets[:-1], mode="sum")
        weights, *others = self._parameters()
        inputs = [network.drop_inputs(vectors), weights]
        if padding := -vectors.shape[1] % _ROW_MULTIPLE:
            inputs = [nn.functional.pad(tensor, (0, padding)) for tensor in inputs]
        options = torch.is_grad_enabled(), network.training, self._threads
        maxima = _Maxima.apply(self._layer, texts, options, *inputs, *others)  # type: ignore[no-untyped-call]
        return network.head(maxima.relu() if isinstance(network, ConvolutionalNetwork) else maxima, sums, batch)

    def _parameters(self) -> list[Tensor]:
        """The layer's weights, as the core takes them."""
        if isinstance(self._network, ConvolutionalNetwork):
            weights, biases = self._network.convolutions.parameters()
            return [weights.permute(2, 0, 1).flatten(0, 1), nn.functional.pad(biases, (len(biases),) * 2).unsqueeze(0)]
        directions = [layer.parameters() for layer in self._network.children() if isinstance(layer, nn.LSTM)]
        inputs, recurrent, first, second = map(torch.cat, zip(*directions, strict=True))
        return [inputs, (first + second).unsqueeze(0), recurrent]


class _Maxima(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, layer: _core.PooledLayer, texts: Any, options: tuple[bool, bool, int], *tensors: Tensor
    ) -> Tensor:
        arrays = [tensor.detach().contiguous().numpy() for tensor in tensors]
        parts = 4 if len(arrays) == 4 else 3  # an LSTM's gates, or a convolution's tokens
        maxima = np.full((len(texts[1]) - 1, len(arrays[1]) // parts), -math.inf, np.float32)
        layer.forward(texts, arrays, maxima, *options)
        context.call = layer, arrays, options[-1]
        return torch.from_numpy(maxima)

    @staticmethod
    def backward(context: Any, *by_maxima: Tensor) -> tuple[Tensor | None, ...]:
        layer, arrays, threads = context.call
        gradients = list(map(np.zeros_like, arrays))
        layer.backward(by_maxima[0].contiguous().numpy(), gradients, threads)
        return None, None, None, *map(torch.from_numpy, gradients)
