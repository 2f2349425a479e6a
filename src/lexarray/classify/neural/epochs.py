"""The training loop of the neural models."""

import copy
import math
from collections.abc import Callable, Iterable

import numpy as np
import torch

from lexarray.arrays.batching import length_batches
from lexarray.arrays.sequences import Sequences
from lexarray.base.errors import InputError
from lexarray.base.types import Array, Longs, Sparse
from lexarray.classify.model import TrainingJob
from lexarray.classify.neural.model import NeuralModel, lengths_of

_MIN_STEPS = 500  # optimizer steps; with few texts, the default number of epochs is raised to reach it
_AVERAGED_EPOCHS = 0.25  # the span of the moving average of the weights
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": lambda weights, rate: torch.optim.Adam(weights, rate, fused=True),
    "rmsprop": lambda weights, rate: torch.optim.RMSprop(weights, rate, alpha=0.9, eps=1e-7),
    "sgd": torch.optim.SGD,
}


class MovingAverage:
    """An exponential moving average of the weights over about `steps` steps, which smooths out the last batches."""

    def __init__(self, weights: Iterable[torch.Tensor], steps: float) -> None:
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


def train(model: NeuralModel, inputs: Sequences | Sparse, job: TrainingJob, is_validation: Array) -> None:
    """Trains the model's network on the rows outside `is_validation`, and fills in its history.

    With validation rows and `patience`, this stops once their loss no longer falls, and keeps the best weights.
    Both use a moving average of the weights, which has no effect on the training steps.
    """
    network, settings, history, target = model.network, model.settings, model.history, job.target
    size, training, validation = settings.batch_size, np.flatnonzero(~is_validation), np.flatnonzero(is_validation)
    stops_early = len(validation) > 0 and settings.patience > 0
    min_epochs = math.ceil(_MIN_STEPS / math.ceil(len(training) / size))
    epochs = settings.epochs or max(20 if stops_early else 10, min_epochs)
    trainable = [weights for weights in network.parameters() if weights.requires_grad]
    optimizer = _OPTIMIZERS[settings.optimizer](trainable, settings.learning_rate)
    average = MovingAverage(trainable if stops_early else (), _AVERAGED_EPOCHS * len(training) / size)
    lengths, random = lengths_of(inputs), job.random(1)
    y = job.y if job.y.dtype == np.int64 else job.y.astype(np.float32)

    def run_epoch(rows: Longs, is_training: bool) -> tuple[float, float]:
        """Returns the mean loss and the mean metric."""
        network.train(is_training)
        batches = length_batches(lengths[rows], size, random if is_training else None)
        total_loss = total_metric = 0.0
        for step, positions in enumerate(batches):
            batch = rows[positions]
            with torch.set_grad_enabled(is_training):
                scores = model.run(inputs[batch])[0]
                weights = torch.from_numpy(job.weights[batch].astype(np.float32)).to(scores.device)
                loss = (target.row_losses(scores, torch.from_numpy(y[batch]).to(scores.device), torch) * weights).mean()
            if is_training:
                optimizer.zero_grad()
                loss.backward()
                if network.max_gradient_norm is not None:
                    torch.nn.utils.clip_grad_norm_(trainable, network.max_gradient_norm)
                optimizer.step()
                average.update()
                note = f"epoch {len(history) + 1}, loss {loss.item():.3f}"
                job.report((len(history) + step / len(batches)) / epochs, note)
            total_loss += loss.item() * len(batch)
            total_metric += float(target.row_metrics(scores.detach().cpu().numpy(), job.y[batch]).sum())
        if not math.isfinite(total_loss):
            raise InputError(f"Training diverged at learning_rate={settings.learning_rate}. Pass a lower one.")
        return total_loss / len(rows), total_metric / len(rows)

    best_loss, best_epoch, best_weights = math.inf, 0, None
    for epoch in range(1, epochs + 1):
        entry: dict[str, float] = {"epoch": epoch}
        entry["loss"], entry[target.metric] = run_epoch(training, True)
        average.swap()
        if len(validation):
            entry["validation_loss"], entry[f"validation_{target.metric}"] = run_epoch(validation, False)
        if stops_early and entry["validation_loss"] < best_loss:
            best_loss, best_epoch, best_weights = entry["validation_loss"], epoch, copy.deepcopy(network.state_dict())
        average.swap()
        history.append(entry)
        # On small data the loss fluctuates before it falls, so training never stops during the first steps.
        is_warmed_up = epoch * len(training) >= size * _MIN_STEPS / 5
        if stops_early and epoch - best_epoch >= settings.patience and is_warmed_up:
            break
    if best_weights is not None:
        network.load_state_dict(best_weights)
    network.eval()
