"""lexarray's arrays as PyTorch's tensors, batches and layers."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lexarray.arrays.batching import length_batches
from lexarray.arrays.encoder import PAD, Encoder
from lexarray.arrays.sequences import Sequences
from lexarray.base import options
from lexarray.base.types import Array, Sparse
from lexarray.learning.vectors.word_vectors import WordVectors
from lexarray.words.vocabulary import Vocabulary

if TYPE_CHECKING:
    import torch
else:
    torch = options.require_extra("torch", "torch", "lexarray.torch")

__all__ = ["batches", "embedding", "sparse"]


def batches(
    sequences: Sequences | Sequence[Sequence[int]],
    labels: Any = None,
    batch_size: int = 32,
    *,
    shuffle: bool = True,
    length: int | None = None,
    side: str = "right",
    keep: str = "start",
    seed: int = 0,
    **loader_options: Any,
) -> "torch.utils.data.DataLoader[Any]":
    """A DataLoader of (ids, lengths, labels), or of (ids, lengths) if there are no labels.

    Args:
        labels: numbers, one for each row.
        shuffle: draw batches of rows of like length, anew for each epoch. Without it, rows keep their order.
        length: cut longer rows to this, keeping their "start" or "end". A batch is as wide as its longest row.
        loader_options: go to DataLoader, such as `num_workers`.
    """
    if not isinstance(sequences, Sequences):
        sequences = Sequences.from_lists(sequences)
    targets = None if labels is None else np.array(labels)
    if targets is not None and targets.dtype.kind not in "biuf":
        raise TypeError(
            "A tensor holds only numbers. Number the labels: classes, labels = np.unique(labels, return_inverse=True)."
        )
    if targets is not None and len(targets) != len(sequences):
        raise ValueError(f"There are {len(sequences):,} rows and {len(targets):,} labels. Pass one label for each row.")
    sequences[:0].pad(length, side=side, keep=keep)  # checks the options here, not in a worker
    rows = _Rows(sequences, targets, options.whole_or_none("length", length), side, keep)
    order = _Order(
        rows.lengths, options.whole("batch_size", batch_size), np.random.default_rng(seed) if shuffle else None
    )
    return torch.utils.data.DataLoader(rows, sampler=order, batch_size=None, **loader_options)


class _Rows(torch.utils.data.Dataset[Any]):
    """Indexed by a whole batch at once. It holds only flat arrays, which forked workers share without copying."""

    def __init__(self, sequences: Sequences, labels: Array | None, length: int | None, side: str, keep: str) -> None:
        self.lengths = np.minimum(sequences.lengths, length or options.MAX_ID)
        self._sequences, self._labels, self._side, self._keep = sequences, labels, side, keep

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: list[int]) -> tuple["torch.Tensor", ...]:
        lengths = self.lengths[rows]
        ids = self._sequences[rows].pad(max(int(lengths.max()), 1), side=self._side, keep=self._keep)
        parts = [torch.from_numpy(ids).long(), torch.from_numpy(lengths)]
        if self._labels is not None:
            labels = torch.from_numpy(self._labels[rows])
            parts.append(labels.float() if labels.is_floating_point() else labels.long())
        return tuple(parts)


class _Order(torch.utils.data.Sampler[list[int]]):
    def __init__(self, lengths: Array, size: int, random: np.random.Generator | None) -> None:
        self._lengths, self._size, self._random = lengths, size, random

    def __len__(self) -> int:
        return math.ceil(len(self._lengths) / self._size)

    def __iter__(self) -> Iterator[list[int]]:
        lengths = np.zeros_like(self._lengths) if self._random is None else self._lengths
        # A generator, so that the iterators which DataLoader makes and discards use up no random numbers.
        yield from (batch.tolist() for batch in length_batches(lengths, self._size, self._random))


def embedding(vectors: WordVectors, vocabulary: Any, *, freeze: bool = False) -> "torch.nn.Embedding":
    """A layer whose row i is the vector of the vocabulary's id i; see `WordVectors.matrix_for`. Padding stays zero."""
    padding = 0 if hasattr(vocabulary, "word_index") else None
    if isinstance(vocabulary, Encoder):
        padding = vocabulary.vocabulary_.reserved.get(vocabulary.padding)
    elif isinstance(vocabulary, Vocabulary):
        padding = vocabulary.reserved.get(PAD)
    weights = torch.from_numpy(vectors.matrix_for(vocabulary))
    layer: torch.nn.Embedding = torch.nn.Embedding.from_pretrained(weights, freeze=freeze, padding_idx=padding)  # type: ignore[no-untyped-call]
    return layer


def sparse(matrix: Sparse) -> "torch.Tensor":
    """A SciPy sparse matrix as a tensor in CSR layout, sharing its memory if it is CSR with sorted rows."""
    if not hasattr(matrix, "tocsr"):
        raise TypeError(
            f"Expected a SciPy sparse matrix, not {type(matrix).__name__}. For an array, use torch.from_numpy."
        )
    matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    rows, columns, values = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(rows, columns, values, matrix.shape, check_invariants=False)
