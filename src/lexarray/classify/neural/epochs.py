"""The training loop of the neural models."""

import contextlib
import copy
import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from lexarray.arrays.batching import length_batches
from lexarray.base.errors import InputError
from lexarray.base.types import Array, Longs
from lexarray.classify.model import History, TrainingJob
from lexarray.classify.settings import NetworkSettings, RecurrentSettings

_FEWEST_STEPS = 500  # which a handful of texts needs, however few batches an epoch has
_AVERAGED_EPOCHS = 0.25
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": lambda weights, rate: torch.optim.Adam(weights, rate, fused=True),
    "rmsprop": lambda weights, rate: torch.optim.RMSprop(weights, rate, alpha=0.9, eps=1e-7),
    "sgd": lambda weights, rate: torch.optim.SGD(weights, rate),
}


class RunningMean:
    """The weights, averaged over about the last `steps` steps. Those of any one step lean towards its last batches."""

    def __init__(self, weights: Iterable[Tensor], steps: float) -> None:
        self._pairs = [(one.detach(), one.detach().clone()) for one in weights]
        self._share = 1 / max(steps, 1)

    def update(self) -> None:
        for current, mean in self._pairs:
            mean.lerp_(current, self._share)

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        """Meanwhile the network has the mean for its weights."""
        self._swap()
        yield
        self._swap()

    def _swap(self) -> None:
        for current, mean in self._pairs:
            aside = current.clone()
            current.copy_(mean)
            mean.copy_(aside)


def train(
    network: nn.Module,
    to_scores: Callable[[Longs], Tensor],
    lengths: Longs,
    job: TrainingJob,
    held: Array,
    settings: NetworkSettings,
) -> History:
    """Trains on the rows outside the mask `held`. `scores_of` runs the network on some rows.

    With held rows and some patience, this stops once their loss no longer falls, and keeps the best weights. Both go
    by a running mean of the weights, which the training itself never sees.
    """
    size, training, validation = settings.batch_size, np.flatnonzero(~held), np.flatnonzero(held)
    stops_early = len(validation) > 0 and settings.patience > 0
    epochs = settings.epochs or max(
        20 if stops_early else 10, math.ceil(_FEWEST_STEPS / math.ceil(len(training) / size))
    )
    trainable = [weights for weights in network.parameters() if weights.requires_grad]
    optimizer = _OPTIMIZERS[settings.optimizer](trainable, settings.learning_rate)
    mean = RunningMean(trainable if stops_early else (), _AVERAGED_EPOCHS * len(training) / size)
    history: History = []
    target, random = job.target, job.random(1)
    y = job.y if job.y.dtype == np.int64 else job.y.astype(np.float32)

    def run(rows: Longs, learning: bool) -> tuple[float, float]:
        network.train(learning)
        batches = length_batches(lengths[rows], size, random if learning else None)
        total = measured = 0.0
        for done, batch in enumerate(batches):
            with torch.set_grad_enabled(learning):
                scores = to_scores(chosen := rows[batch])
                wanted, weights = (
                    torch.from_numpy(part).to(scores.device)
                    for part in (y[chosen], job.weights[chosen].astype(np.float32))
                )
                loss = (target.row_losses(scores, wanted, torch) * weights).mean()
            if learning:
                optimizer.zero_grad()
                loss.backward()
                if isinstance(settings, RecurrentSettings):
                    nn.utils.clip_grad_norm_(trainable, 1.0)  # recurrent gradients can explode
                optimizer.step()
                mean.update()
                job.report(
                    (len(history) + done / len(batches)) / epochs, f"epoch {len(history) + 1}, loss {loss.item():.3f}"
                )
            total += loss.item() * len(batch)
            measured += float(target.row_metrics(scores.detach().cpu().numpy(), job.y[chosen]).sum())
        if not math.isfinite(total):
            raise InputError(f"Training diverged at learning_rate={settings.learning_rate}. Pass a lower one.")
        return total / len(rows), measured / len(rows)

    best_loss, best_epoch, best_weights = math.inf, 0, None
    for epoch in range(1, epochs + 1):
        entry: dict[str, float] = {"epoch": epoch}
        entry["loss"], entry[target.metric] = run(training, True)
        with mean.in_place():
            if len(validation):
                entry["validation_loss"], entry[f"validation_{target.metric}"] = run(validation, False)
            if stops_early and entry["validation_loss"] < best_loss:
                best_loss, best_epoch = entry["validation_loss"], epoch
                best_weights = copy.deepcopy(network.state_dict())
        history.append(entry)
        # On a small set the loss wanders before it falls, so the first steps are never the last.
        has_wandered = epoch * len(training) >= size * _FEWEST_STEPS / 5
        if stops_early and epoch - best_epoch >= settings.patience and has_wandered:
            break
    if best_weights is not None:
        network.load_state_dict(best_weights)
    network.eval()
    return history
