"""lexarray's arrays as PyTorch's tensors, batches and layers."""

import copy
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lexarray.arrays.batching import length_batches
from lexarray.arrays.encoder import PAD, Encoder
from lexarray.arrays.estimator import model_of
from lexarray.arrays.sequences import Sequences
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.types import Array, Sparse
from lexarray.vectors.word_vectors import WordVectors
from lexarray.words.vocabulary import Lexicon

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
    shuffle: bool | None = None,
    length: int | None = None,
    side: str = "right",
    keep: str = "start",
    pad_id: int | None = None,
    seed: int = 0,
    drop_last: bool = False,
    sampler: Iterable[int] | None = None,
    batch_sampler: Iterable[list[int]] | None = None,
    generator: "torch.Generator | None" = None,
    **loader_options: Any,
) -> "torch.utils.data.DataLoader[Any]":
    """A DataLoader of (ids, lengths, labels), or of (ids, lengths) if there are no labels.

    Args:
        labels: numbers, one for each row.
        shuffle: draw batches of rows of like length, anew for each epoch. It is the default if there are labels and
            no sampler. Without it, rows keep their order, so that predictions match them.
        length: cut longer rows to this, keeping their "start" or "end". A batch is as wide as its longest row.
        pad_id: the id that pads. By default that of the Sequences, or 0 for lists in which no token has that id.
        seed, generator: what the shuffling draws on. A generator takes the place of the seed.
        drop_last: leave out the rows that do not fill a batch.
        sampler, batch_sampler: choose the rows, or whole batches of them, as in DataLoader.
        loader_options: go to DataLoader, such as `num_workers`.
    """
    sequences = _with_padding(sequences, pad_id)
    targets = None if labels is None else np.array(labels)
    if targets is not None and targets.dtype.kind not in "biuf":
        raise InputTypeError(
            "A tensor holds only numbers. Number the labels: classes, labels = np.unique(labels, return_inverse=True)."
        )
    if targets is not None and len(targets) != len(sequences):
        raise InputError(f"There are {len(sequences):,} rows and {len(targets):,} labels. Pass one label for each row.")
    sequences[:0].pad(length, side=side, keep=keep)  # checks the options here, not in a worker
    rows = _Rows(sequences, targets, options.check_optional_int("length", length), side, keep)
    batch_size, drop_last = options.check_int("batch_size", batch_size), options.check_bool("drop_last", drop_last)
    if (sampler is not None) + (batch_sampler is not None) + bool(shuffle) > 1:
        raise InputError("shuffle, sampler and batch_sampler each decide the order of the rows. Pass only one of them.")
    if batch_sampler is not None and drop_last:
        raise InputError("A batch_sampler decides the batches. Give drop_last to it instead.")
    if sampler is None and batch_sampler is None and (labels is not None if shuffle is None else shuffle):
        batch_sampler = _Shuffled(rows.lengths, batch_size, drop_last, seed, generator)
    if batch_sampler is None:
        loader_options |= {"sampler": sampler, "batch_size": batch_size, "drop_last": drop_last}
    loader_options.setdefault("collate_fn", list)  # the rows come as a finished batch
    return torch.utils.data.DataLoader(rows, batch_sampler=batch_sampler, generator=generator, **loader_options)


def _with_padding(sequences: Sequences | Sequence[Sequence[int]], pad_id: int | None) -> Sequences:
    if not isinstance(sequences, Sequences):
        sequences = Sequences.from_lists(sequences)
        if pad_id is None and not sequences.values.all() and np.ptp(sequences.lengths):
            raise InputError(
                "These rows need padding, and 0 is one of their tokens, so it may not be the padding id. Pass pad_id=, "
                "such as pad_id=tokenizer.pad_token_id."
            )
    if pad_id is not None:
        sequences = copy.copy(sequences)
        sequences.pad_id = options.check_int("pad_id", pad_id, 0)
    return sequences


class _Rows(torch.utils.data.Dataset[Any]):
    """Fetches a whole batch at once. It holds only flat arrays, which forked workers share without copying."""

    def __init__(self, sequences: Sequences, labels: Array | None, length: int | None, side: str, keep: str) -> None:
        self.lengths = np.minimum(sequences.lengths, length or options.MAX_ID)
        self._sequences, self._labels, self._side, self._keep = sequences, labels, side, keep

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> list["torch.Tensor"]:
        return [part[0] for part in self.__getitems__([row])]

    def __getitems__(self, chosen: Iterable[int]) -> list["torch.Tensor"]:
        rows = np.fromiter(chosen, np.int64)
        lengths = self.lengths[rows]
        ids = self._sequences[rows].pad(max(int(lengths.max()), 1), side=self._side, keep=self._keep)
        parts = [torch.from_numpy(ids).long(), torch.from_numpy(lengths)]
        if self._labels is not None:
            labels = torch.from_numpy(self._labels[rows])
            parts.append(labels.float() if labels.is_floating_point() else labels.long())
        return parts


class _Shuffled(torch.utils.data.Sampler[list[int]]):
    def __init__(
        self, lengths: Array, size: int, drop_last: bool, seed: int, generator: "torch.Generator | None"
    ) -> None:
        self._lengths, self._size, self._generator = lengths, size, generator
        self._spare = len(lengths) % size if drop_last else 0
        self._random = np.random.default_rng(seed)

    def __len__(self) -> int:
        return math.ceil((len(self._lengths) - self._spare) / self._size)

    def __iter__(self) -> Iterator[list[int]]:
        # A generator, so that the iterators which DataLoader makes and discards use up no random numbers.
        if self._generator is not None:
            seed = torch.randint(2**62, (), generator=self._generator, device=self._generator.device)
            self._random = np.random.default_rng(int(seed))
        rows = np.arange(len(self._lengths))
        if self._spare:  # by chance: the short batch would always be that of the longest rows
            rows = self._random.permutation(rows)[self._spare :]
        yield from (rows[batch].tolist() for batch in length_batches(self._lengths[rows], self._size, self._random))


def embedding(vectors: WordVectors, vocabulary: Any, *, freeze: bool = False) -> "torch.nn.Embedding":
    """A layer whose row i is the vector of the vocabulary's id i; see `WordVectors.matrix_for`. Padding stays zero."""
    padding = 0 if hasattr(vocabulary, "word_index") else None
    if isinstance(vocabulary, Encoder):
        padding = model_of(vocabulary).pad_id
    elif isinstance(vocabulary, Lexicon):
        padding = vocabulary.reserved.get(PAD)
    weights = torch.from_numpy(vectors.matrix_for(vocabulary))
    layer: torch.nn.Embedding = torch.nn.Embedding.from_pretrained(weights, freeze=freeze, padding_idx=padding)  # type: ignore[no-untyped-call]
    return layer


def sparse(matrix: Sparse) -> "torch.Tensor":
    """A SciPy sparse matrix as a tensor in CSR layout, sharing its memory if it is CSR with sorted rows."""
    if not hasattr(matrix, "tocsr"):
        raise InputTypeError(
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
