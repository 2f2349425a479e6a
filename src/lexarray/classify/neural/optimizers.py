"""Updates a network's weights. No update reads a value back from the device."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor, nn

from lexarray.arrays.estimator import Params
from lexarray.classify.neural.networks import Network, SequenceNetwork

_WARM_UP = 0.2  # the fraction of a one-cycle schedule's steps during which the rate rises
_WEIGHT_DECAY = 0.01
_BETA2, _EPSILON = 0.999, 1e-8
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adamw": lambda weights, fused: torch.optim.AdamW(weights, weight_decay=_WEIGHT_DECAY, fused=fused),
    "adam": lambda weights, fused: torch.optim.Adam(weights, fused=fused),
    "rmsprop": lambda weights, fused: torch.optim.RMSprop(weights, alpha=0.9, eps=1e-7),
    "sgd": lambda weights, fused: torch.optim.SGD(weights),
}


class RowwiseAdam:
    """Adam for an embedding, without momentum and with one second moment for each row.

    A step then touches only the batch's rows, where AdamW would read and write the whole table four times.
    """

    def __init__(self, embedding: nn.Embedding) -> None:
        self._embedding, self._table = embedding, embedding.weight.detach()
        self._sums, self._moments = torch.zeros_like(self._table), torch.zeros_like(self._table[:, 0])
        self._steps = 0

    @contextlib.contextmanager
    def attached(self) -> Iterator[None]:
        """Makes the gradient stop at the looked-up vectors, so that none is built for the table.

        The ids must be a padded batch, or a vector without repeats.
        """

        def record(module: nn.Module, inputs: tuple[Tensor], vectors: Tensor) -> Tensor:
            self._ids, self._vectors = inputs[0], vectors.detach().requires_grad_()
            return self._vectors

        with self._embedding.register_forward_hook(record):
            yield

    def step(self, rate: float) -> None:
        assert self._vectors.grad is not None
        ids, gradients = self._ids.flatten(), self._vectors.grad.flatten(0, -2)
        self._steps += 1
        sums = gradients
        if self._ids.dim() > 1:  # A padded batch repeats ids, and listing the distinct ones would wait for the device.
            sums = self._sums.index_add_(0, ids, gradients).index_select(0, ids)
            self._sums.index_fill_(0, ids, 0)
        norms = torch.linalg.vector_norm(sums, dim=1)
        moments = self._moments.mul_(_BETA2)[ids] + norms.square() * ((1 - _BETA2) / gradients.shape[1])
        self._moments.index_copy_(0, ids, moments)
        factors = -rate / ((moments / (1 - _BETA2**self._steps)).sqrt() + _EPSILON)
        self._table.index_add_(0, ids, gradients.mul_(factors.unsqueeze(1)))


class Optimizer:
    """The settings' optimizer and schedule, with gradient clipping."""

    def __init__(self, network: Network, settings: Params, n_steps: int) -> None:
        self._settings, self._n_steps, self._steps, self._max_norm = settings, n_steps, 0, network.max_gradient_norm
        self._weights, self._rowwise = [weights for weights in network.parameters() if weights.requires_grad], None
        if settings.optimizer == "adamw" and isinstance(network, SequenceNetwork) and not settings.freeze:
            self._weights = [weights for weights in self._weights if weights is not network.embedding.weight]
            self._rowwise = RowwiseAdam(network.embedding)
        self._dense = _OPTIMIZERS[settings.optimizer](self._weights, self._weights[0].device.type in ("cpu", "cuda"))

    def attached(self) -> contextlib.AbstractContextManager[None]:
        """The context in which the network must compute the losses for `step`."""
        return contextlib.nullcontext() if self._rowwise is None else self._rowwise.attached()

    def step(self, loss: Tensor) -> None:
        rate = self._settings.learning_rate
        if self._settings.schedule == "one-cycle":
            rate *= one_cycle((self._steps + 0.5) / self._n_steps)
        self._steps += 1
        loss.backward()  # type: ignore[no-untyped-call]
        if self._max_norm is not None:
            nn.utils.clip_grad_norm_(self._weights, self._max_norm)
        self._dense.param_groups[0]["lr"] = rate
        self._dense.step()
        self._dense.zero_grad()
        if self._rowwise is not None:
            self._rowwise.step(rate * self._settings.embedding_rate)


def one_cycle(done: float) -> float:
    """The fraction of the peak rate: it rises linearly, and then falls to zero along a cosine."""
    return done / _WARM_UP if done < _WARM_UP else (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2


class MovingAverage:
    """An exponential moving average of the weights over about `steps` steps, which smooths out the last batches."""

    def __init__(self, weights: Iterable[Tensor], steps: float) -> None:
        self._pairs = [(tensor.detach(), tensor.detach().clone()) for tensor in weights]
        self._rate = 1 / max(steps, 1)

    def update(self) -> None:
        for current, average in self._pairs:
            average.lerp_(current, self._rate)

    def swap(self) -> None:
        """Exchanges the network's weights and their average. A second call undoes this."""
        for current, average in self._pairs:
            saved = current.clone()
            current.copy_(average)
            average.copy_(saved)
