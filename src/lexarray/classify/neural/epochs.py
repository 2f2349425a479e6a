"""The training loop of the neural models. It waits for the device once an epoch."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from lexarray.arrays.batching import length_batches
from lexarray.arrays.estimator import Params
from lexarray.base.errors import InputError
from lexarray.base.types import Array, Doubles, Longs
from lexarray.classify.model import History, TrainingJob
from lexarray.classify.neural import defaults
from lexarray.classify.neural.batches import Batch, DeviceRows, fetch
from lexarray.classify.neural.fused import forward_of
from lexarray.classify.neural.networks import Network
from lexarray.classify.neural.optimizers import MovingAverage, Optimizer

_AVERAGED_EPOCHS = 0.25  # the span of the moving average of the weights
_MAX_PENDING_SCORES = 1 << 24  # With thousands of classes, an epoch's scores are fetched in several parts.


class Trainer:
    """Trains a network that is on the device of `rows`, on the rows outside `is_validation`."""

    def __init__(
        self, network: Network, rows: DeviceRows, job: TrainingJob, settings: Params, is_validation: Array
    ) -> None:
        self._network, self._rows, self._job, self._random = network, rows, job, job.random(1)
        self._training, self._validation = np.flatnonzero(~is_validation), np.flatnonzero(is_validation)
        lengths = rows.lengths[self._training]
        settings = defaults.sized_to_data(settings, lengths, job.target.outputs, bool(is_validation.any()))
        self._settings, self._patience = settings, settings.patience if is_validation.any() else 0
        steps = math.ceil(len(self._training) / settings.batch_size)
        self.optimizer = Optimizer(network, settings, steps * settings.epochs)
        trainable = (weights for weights in network.parameters() if weights.requires_grad and self._patience)
        self._average = MovingAverage(trainable, _AVERAGED_EPOCHS * steps)
        y = job.y if job.y.dtype in (np.int64, np.bool_) else job.y.astype(np.float32)
        self._y, self._weights = (torch.from_numpy(own).to(rows.device) for own in (y, job.weights.astype(np.float32)))
        self._forward = forward_of(network, settings, rows.device, job.threads)
        self.history: History = []

    def run(self) -> Doubles:
        """Returns the scores of the validation rows under the weights that the network is left with.

        Unless `patience` is 0, those are the best epoch's. With early stopping they are a moving average, which has no
        effect on the training steps.
        """
        target, history, size = self._job.target, self.history, self._settings.batch_size
        best_loss, best_epoch, best_weights, best_scores = math.inf, 0, None, np.empty((0, target.width))
        for epoch in range(1, self._settings.epochs + 1):
            entry: dict[str, float] = {"epoch": epoch}
            with self.optimizer.attached():
                entry["loss"], entry[target.metric] = self._means(self._train_epoch())
            if len(self._validation):
                self._average.swap()
                scores = self._validation_scores()
                entry["validation_loss"], entry[f"validation_{target.metric}"] = self._means(
                    iter([(self._validation, scores)])
                )
                loss = entry["validation_loss"] if self._patience else self._calibrated_loss(scores)
                if self._patience == 0:
                    best_scores = scores
                elif loss < best_loss:
                    best_loss, best_epoch, best_scores = loss, epoch, scores
                    best_weights = copy.deepcopy(self._network.state_dict())
                self._average.swap()
            history.append(entry)
            # On small data the loss fluctuates before it falls, so training never stops during the first steps.
            is_warmed_up = epoch * len(self._training) >= size * defaults.MIN_STEPS / 5
            if self._patience and epoch - best_epoch >= self._patience and is_warmed_up:
                break
        if best_weights is not None:
            self._network.load_state_dict(best_weights)
        self._network.eval()
        return best_scores

    def step(self, batch: Batch) -> Tensor:
        """Updates the weights, and returns the batch's scores from before."""
        target = self._job.target
        scores: Tensor = target.to_scores(self._forward(batch), torch)
        self.optimizer.step((target.row_losses(scores, self._y[batch.rows], torch) * self._weights[batch.rows]).mean())
        self._average.update()
        return scores.detach()

    def _batches(self, rows: Longs, random: np.random.Generator | None) -> list[Longs]:
        return [rows[own] for own in length_batches(self._rows.lengths[rows], self._settings.batch_size, random)]

    def _train_epoch(self) -> Iterator[tuple[Longs, Doubles]]:
        """Yields rows with their scores."""
        self._network.train()
        groups, done, pending = self._batches(self._training, self._random), len(self.history), []
        note = f"epoch {done + 1}" + (f", loss {self.history[-1]['loss']:.3f}" if done else "")
        for steps, batch in enumerate(self._rows.batches(groups), 1):
            pending.append(self.step(batch))
            self._job.report((done + steps / len(groups)) / self._settings.epochs, note)
            if steps == len(groups) or len(pending) * pending[0].numel() > _MAX_PENDING_SCORES:
                yield np.concatenate(groups[steps - len(pending) : steps]), fetch(pending)
                pending = []

    def _validation_scores(self) -> Doubles:
        self._network.eval()
        groups = self._batches(self._validation, None)
        with torch.no_grad():
            outputs = fetch([self._forward(batch) for batch in self._rows.batches(groups)])
        return np.asarray(self._job.target.to_scores(outputs[np.argsort(np.concatenate(groups))]))

    def _means(self, parts: Iterator[tuple[Longs, Doubles]]) -> tuple[float, float]:
        """The mean loss and the mean metric."""
        job, totals = self._job, np.zeros(3)
        for rows, scores in parts:
            if not np.isfinite(scores).all():
                rate = self._settings.learning_rate
                raise InputError(f"Training diverged at learning_rate={rate}. Pass a lower one.")
            losses = job.target.row_losses(scores, job.y[rows]) * job.weights[rows]
            totals += losses.sum(), job.target.row_metrics(scores, job.y[rows]).sum(), len(rows)
        return float(totals[0] / totals[2]), float(totals[1] / totals[2])

    def _calibrated_loss(self, scores: Doubles) -> float:
        """Late epochs are overconfident even while they become more accurate, and calibration repairs that."""
        target, y, weights = self._job.target, self._job.y[self._validation], self._job.weights[self._validation]
        return float((target.row_losses(target.recalibrate(scores, y, weights)(scores), y) * weights).mean())
