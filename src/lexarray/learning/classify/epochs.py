"""The training loop of the neural models."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lexarray.arrays.batching import length_batches
from lexarray.base.types import Array, Longs
from lexarray.learning.classify.model import History

_FEWEST_STEPS = 500  # which a handful of texts needs, however few batches an epoch has
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": lambda weights, rate: torch.optim.Adam(weights, rate, fused=True),
    "rmsprop": lambda weights, rate: torch.optim.RMSprop(weights, rate, alpha=0.9, eps=1e-7),
    "sgd": lambda weights, rate: torch.optim.SGD(weights, rate),
}


def train(
    network: nn.Module,
    scores_of: Callable[[Longs], Tensor],
    lengths: Longs,
    targets: Longs,
    held: Array,
    settings: dict[str, Any],
    random: np.random.Generator,
    report: Callable[[float, str], None],
) -> History:
    """Trains on the rows outside the mask `held`. `scores_of` runs the network on some rows.

    With held rows and some patience, this stops once their loss no longer falls, and keeps the best weights.
    """
    size, training, validation = settings["batch_size"], np.flatnonzero(~held), np.flatnonzero(held)
    stops_early = len(validation) > 0 and settings["patience"] > 0
    epochs = settings["epochs"] or max(
        20 if stops_early else 10, math.ceil(_FEWEST_STEPS / math.ceil(len(training) / size))
    )
    trainable = [weights for weights in network.parameters() if weights.requires_grad]
    optimizer = _OPTIMIZERS[settings["optimizer"]](trainable, settings["learning_rate"])
    history: History = []

    def run(rows: Longs, learning: bool) -> tuple[float, float]:
        network.train(learning)
        batches = length_batches(lengths[rows], size, random if learning else None)
        total, right = 0.0, 0
        for done, batch in enumerate(batches):
            with torch.set_grad_enabled(learning):
                scores = scores_of(rows[batch])
                wanted = torch.from_numpy(targets[rows[batch]]).to(scores.device)
                loss = nn.functional.cross_entropy(scores, wanted)
            if learning:
                optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                if "units" in settings:
                    nn.utils.clip_grad_norm_(trainable, 1.0)  # recurrent gradients can explode
                optimizer.step()
                report(
                    (len(history) + done / len(batches)) / epochs, f"epoch {len(history) + 1}, loss {loss.item():.3f}"
                )
            total, right = total + loss.item() * len(batch), right + int((scores.argmax(1) == wanted).sum())
        if not math.isfinite(total):
            raise ValueError(f"Training diverged at learning_rate={settings['learning_rate']}. Pass a lower one.")
        return total / len(rows), right / len(rows)

    best_loss, best_epoch, best_weights = math.inf, 0, None
    for epoch in range(1, epochs + 1):
        entry: dict[str, float] = {"epoch": epoch}
        entry["loss"], entry["accuracy"] = run(training, True)
        if len(validation):
            entry["validation_loss"], entry["validation_accuracy"] = run(validation, False)
        history.append(entry)
        if stops_early and entry["validation_loss"] < best_loss:
            best_loss, best_epoch, best_weights = entry["validation_loss"], epoch, copy.deepcopy(network.state_dict())
        # On a small set the loss wanders before it falls, so the first steps are never the last.
        elif (
            stops_early
            and epoch - best_epoch >= settings["patience"]
            and epoch * len(training) >= size * _FEWEST_STEPS / 5
        ):
            break
    if best_weights is not None:
        network.load_state_dict(best_weights)
    network.eval()
    return history
