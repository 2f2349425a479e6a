"""Keeps the encoded texts on the device, and gathers padded batches there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lexarray.arrays.estimator import Params
from lexarray.arrays.sequences import Sequences
from lexarray.base.ragged import lengths_to_offsets
from lexarray.base.types import Array, Doubles, Longs, Sparse

_IDS_PER_CHUNK = 1 << 22  # while truncating


class Batch(NamedTuple):
    """`ids` and `scales` have the shape (positions, rows), and are 0 where a row is padded."""

    rows: Tensor
    ids: Tensor
    lengths: Tensor
    scales: Tensor  # what each id's embedding is multiplied by


class DeviceRows:
    """Truncated sequences, or the columns and values of sparse rows, without padding."""

    def __init__(self, rows: Sequences | Sparse, settings: Params, device: torch.device) -> None:
        def to_device(array: Array) -> Tensor:
            return torch.from_numpy(np.append(array, array.dtype.type(0))).to(device)  # padding reads the last item

        self.device = device
        self._width = settings.length if settings.takes_sequences and settings.pooling == "flatten" else None
        self._pads_left = (
            self._width is not None and settings.keep == "end"
        )  # positions count from the end that is kept
        if isinstance(rows, Sequences):
            ids, self.lengths = truncate(rows, settings.length, settings.keep)
            self._scales = None
        else:
            ids, self.lengths, self._scales = rows.indices, np.diff(rows.indptr).astype(np.int64), to_device(rows.data)
        self._ids, self._lengths, self._starts = map(to_device, (ids, self.lengths, lengths_to_offsets(self.lengths)))

    def batches(self, groups: list[Longs]) -> Iterator[Batch]:
        """Copies all row numbers at once. The host knows each batch's shape, so it never asks the device."""
        if groups:
            on_device = torch.from_numpy(np.concatenate(groups)).to(self.device).split(list(map(len, groups)))  # type: ignore[no-untyped-call]
            for group, rows in zip(groups, on_device, strict=True):
                yield self._gather(rows, self._width or _round_width(int(self.lengths[group].max())))

    def _gather(self, rows: Tensor, width: int) -> Batch:
        lengths, positions = self._lengths[rows], torch.arange(width, device=self.device).unsqueeze(1)
        if self._pads_left:
            positions = positions - (width - lengths)
        is_token = (positions >= 0) & (positions < lengths)
        indices = torch.where(is_token, positions + self._starts[rows], len(self._ids) - 1)
        scales = is_token.to(torch.float32) if self._scales is None else self._scales[indices]
        return Batch(rows, self._ids[indices].long(), lengths, scales)


def fetch(parts: list[Tensor]) -> Doubles:
    """Concatenates tensors on their device, and copies the result to the host."""
    return np.asarray(torch.cat(parts).cpu().numpy(), np.float64)


def truncate(rows: Sequences, length: int, keep: str) -> tuple[Array, Longs]:
    """The ids that are left of each row, and their number. Special tokens stay."""
    lengths = np.minimum(rows.lengths, length)
    if lengths.sum() == len(rows.values):
        return rows.values, lengths
    size, parts = max(_IDS_PER_CHUNK // length, 1), []
    for start in range(0, len(rows), size):
        padded = rows[start : start + size].pad(length, side="right", keep=keep)
        parts.append(padded[np.arange(length) < lengths[start : start + size, np.newaxis]])
    return np.concatenate(parts), lengths


def _round_width(longest: int) -> int:
    """Rounds up by at most a sixteenth, since PyTorch's libraries compile a kernel for each new shape."""
    step = 1 << max(longest.bit_length() - 5, 0)
    return max(-(-longest // step) * step, 1)
