"""Converts lexarray's results to PyTorch data loaders, embedding layers and tensors."""

import copy
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import lexarray as lx
from lexarray.arrays.batching import length_batches
from lexarray.arrays.encoder import PAD
from lexarray.arrays.estimator import model_of
from lexarray.arrays.sequences import annotations_of, pad_labels, token_labels, with_token_labels
from lexarray.arrays.word_labels import IGNORED, flatten_labels
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.types import Array, Sparse
from lexarray.words.vocabulary import Lexicon

if TYPE_CHECKING:
    import torch
else:
    torch = options.require_extra("torch", "torch", "lexarray.torch")

__all__ = ["batches", "embedding", "inputs", "sparse"]


def inputs(
    sequences: lx.Sequences,
    length: int | None = None,
    *,
    side: str | None = None,
    keep: str | None = None,
    device: "torch.device | str | None" = None,
) -> "dict[str, torch.Tensor]":
    """Makes the arguments of a transformer, for `model(**inputs)`.

    Args:
        sequences: the result of `Encoder.transform`.
        length: as for `Sequences.pad`.
        side: as for `Sequences.pad`.
        keep: as for `Sequences.pad`.
        device: where to put the tensors. By default, on the CPU.

    Returns:
        The arrays of `Sequences.inputs`, as tensors.

    Raises:
        InputTypeError: if `sequences` is of another type.
    """
    if not isinstance(sequences, lx.Sequences):
        raise InputTypeError(f"Expected the result of encoder.transform(texts), not {options.short_repr(sequences)}.")
    arrays = sequences.inputs(length, side=side, keep=keep)
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def batches(
    sequences: lx.Sequences | Sequence[Sequence[int]],
    labels: Any = None,
    batch_size: int = 32,
    *,
    shuffle: bool | None = None,
    length: int | None = None,
    side: str | None = None,
    keep: str | None = None,
    pad_id: int | None = None,
    labels_per: str | None = None,
    as_dict: bool | None = None,
    seed: int = 0,
    drop_last: bool = False,
    sampler: Iterable[int] | None = None,
    batch_sampler: Iterable[list[int]] | None = None,
    generator: "torch.Generator | None" = None,
    **loader_options: Any,
) -> "torch.utils.data.DataLoader[Any]":
    """Makes a DataLoader that pads each batch only to its own longest row.

    Args:
        sequences: the result of `Encoder.transform`, or lists of ids.
        labels: a number, or an array of numbers, for each row. For a token classifier, a list for each row with an
            integer for each word or for each id, or the result of `Sequences.align`. Those are padded with -100.
        batch_size: the number of rows in a batch.
        shuffle: in each epoch, draw new batches of rows with similar lengths. It is the default if there are labels and
            no sampler. Without it, rows keep their order, so that predictions line up with them.
        length: truncate longer rows to this length.
        side: as for `Sequences.pad`.
        keep: as for `Sequences.pad`.
        pad_id: the padding id. By default that of the Sequences, or 0 for lists in which no token has that id.
        labels_per: "row", "word" or "token". It is needed only if the labels fit more than one of these.
        as_dict: give each batch as the dict that `model(**batch)` takes. It is the default for pairs.
        seed: the random seed for shuffling.
        drop_last: leave out the rows that do not fill a batch.
        sampler: chooses the rows, as in DataLoader.
        batch_sampler: chooses the rows of each batch, as in DataLoader.
        generator: the source of randomness for shuffling, in place of `seed`.
        **loader_options: passed to DataLoader, such as `num_workers`.

    Returns:
        A DataLoader of (ids, lengths, labels), or of (ids, lengths) if there are no labels. With `as_dict`, a
        batch has the keys of `Sequences.inputs`, and "labels".

    Raises:
        InputError: if the numbers of rows and labels differ, options conflict, or lists need a `pad_id`.
        InputTypeError: if the labels are not numbers.
    """
    if not isinstance(sequences, lx.Sequences):
        sequences = lx.Sequences.from_lists(sequences)
        if pad_id is None and not sequences.values.all() and np.ptp(sequences.lengths):
            remedy = "Pass pad_id=, such as pad_id=tokenizer.pad_token_id"
            raise InputError(f"These rows need padding, but they contain the default padding id, 0. {remedy}.")
    if pad_id is not None:
        sequences = copy.copy(sequences)
        sequences.pad_id = options.check_int("pad_id", pad_id, 0)
    sequences[:0].pad(length, side=side, keep=keep)  # checks the options here, not in a worker
    targets = None
    if labels is not None:
        labels = labels.to_pylist() if hasattr(labels, "to_pylist") else labels
        labels_per = _label_unit(sequences, labels) if labels_per is None else labels_per
        if options.check_choice("labels_per", labels_per, ("row", "word", "token")) == "row":
            targets = _row_labels(sequences, labels)
        else:
            sequences = _with_labels(sequences, labels, labels_per, length, side, keep)
    is_pairs = "first_lengths" in annotations_of(sequences)[1]
    as_dict = is_pairs if as_dict is None else options.check_bool("as_dict", as_dict)
    dataset = _PaddedDataset(sequences, targets, options.check_optional_int("length", length), side, keep, as_dict)
    batch_size = options.check_int("batch_size", batch_size)
    drop_last = options.check_bool("drop_last", drop_last)
    if sum([sampler is not None, batch_sampler is not None, bool(shuffle)]) > 1:
        raise InputError("shuffle, sampler and batch_sampler each decide the order of the rows. Pass only one of them.")
    if batch_sampler is not None and drop_last:
        raise InputError("drop_last cannot be combined with batch_sampler. Pass it to the batch sampler instead.")
    if sampler is None and batch_sampler is None and (labels is not None if shuffle is None else shuffle):
        batch_sampler = _LengthSampler(dataset.lengths, batch_size, drop_last, seed, generator)
    if batch_sampler is None:
        loader_options |= {"sampler": sampler, "batch_size": batch_size, "drop_last": drop_last}
    loader_options.setdefault("collate_fn", dict if as_dict else list)  # the dataset returns finished batches
    return torch.utils.data.DataLoader(dataset, batch_sampler=batch_sampler, generator=generator, **loader_options)


def _label_unit(sequences: lx.Sequences, labels: Any) -> str:
    """Whether the labels are for rows, words or tokens."""
    if str(getattr(labels, "dtype", "object")) != "object" and hasattr(labels, "ndim"):  # an array or a tensor
        return "token" if labels.ndim == 2 and (labels == IGNORED).any() else "row"
    if not all(isinstance(row, list | tuple | np.ndarray) for row in labels):
        return "row"
    counts = np.array([len(row) for row in labels])
    word_counts, rows = annotations_of(sequences)[1].get("word_counts"), sequences.rows
    has_rows = len(counts) > rows.max(initial=0)
    fits_words = word_counts is not None and has_rows and np.array_equal(counts[rows], word_counts.sum(axis=1))
    fits_tokens = np.array_equal(counts, sequences.lengths)
    if len(set(counts)) > 1:
        return "word" if word_counts is not None and (fits_words or not fits_tokens) else "token"
    if fits_words and not fits_tokens and np.array(list(labels)).dtype.kind in "iu":
        raise InputError(
            f"Each row has {counts[0]} words and {counts[0]} labels, which could belong to the row or to its words. "
            'Pass labels_per="row" or labels_per="word".'
        )
    return "row"


def _row_labels(sequences: lx.Sequences, labels: Any) -> Array:
    targets = np.array(labels)
    if targets.dtype.kind not in "biuf":
        raise InputTypeError("Labels must be numbers. Use: classes, labels = np.unique(labels, return_inverse=True).")
    if len(targets) != len(sequences):
        raise InputError(f"There are {len(sequences):,} rows and {len(targets):,} labels. Pass one label for each row.")
    return targets


def _with_labels(
    sequences: lx.Sequences, labels: Any, unit: str, length: int | None, side: str | None, keep: str | None
) -> lx.Sequences:
    """Attaches a label to each id, which then follows it through selection and truncation."""
    if unit == "word":
        sequences = sequences if length is None else sequences.truncate(length, keep=keep)
        return with_token_labels(sequences, token_labels(sequences, labels, None))
    if getattr(labels, "ndim", 1) == 2:  # padded, as `align` returns them
        matrix = _row_labels(sequences, labels)
        sequences = sequences.truncate(matrix.shape[1], keep=keep)
        mask = sequences.mask(matrix.shape[1], side=side)
        if (matrix[~mask] != IGNORED).any():
            raise InputError("Some labels lie on padding. Pass the side= that they were aligned with.")
        return with_token_labels(sequences, flatten_labels([matrix[mask]])[0])
    values, offsets = flatten_labels(labels)
    if not np.array_equal(offsets, sequences.offsets):
        raise InputError(
            "The lists of labels do not have the lengths of the rows. Pass a label for each id; or, for a label for "
            "each word, encode each text as a list of its words."
        )
    return with_token_labels(sequences, values)


class _PaddedDataset(torch.utils.data.Dataset[Any]):
    """Fetches a whole batch at once. It contains only flat arrays, which forked workers share without copying."""

    def __init__(
        self,
        sequences: lx.Sequences,
        labels: Array | None,
        length: int | None,
        side: str | None,
        keep: str | None,
        as_dict: bool,
    ) -> None:
        self.lengths = np.minimum(sequences.lengths, length or options.MAX_ID)
        self._sequences, self._labels = sequences, labels
        self._side, self._keep, self._as_dict = side, keep, as_dict

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> list[torch.Tensor] | dict[str, torch.Tensor]:
        batch = self.__getitems__([row])
        return [tensor[0] for tensor in batch] if isinstance(batch, list) else {name: batch[name][0] for name in batch}

    def __getitems__(self, indices: Iterable[int]) -> list[torch.Tensor] | dict[str, torch.Tensor]:
        rows = np.fromiter(indices, np.int64)
        selected, lengths = self._sequences[rows], self.lengths[rows]
        length = max(int(lengths.max()), 1)
        batch = inputs(selected, length, side=self._side, keep=self._keep)
        if not self._as_dict:
            batch = {"input_ids": batch["input_ids"], "lengths": torch.from_numpy(lengths)}
        if self._labels is not None:
            labels = torch.from_numpy(self._labels[rows])
            batch["labels"] = labels.float() if labels.is_floating_point() else labels.long()
        elif (per_id := annotations_of(selected)[0].get("labels")) is not None:
            batch["labels"] = torch.from_numpy(pad_labels(selected, per_id, length, self._side, self._keep))
        return batch if self._as_dict else list(batch.values())


class _LengthSampler(torch.utils.data.Sampler[list[int]]):
    """Draws shuffled batches of rows with similar lengths."""

    def __init__(self, lengths: Array, size: int, drop_last: bool, seed: int, generator: Any) -> None:
        self._lengths = lengths
        self._size = size
        self._n_dropped = len(lengths) % size if drop_last else 0
        self._generator = generator
        self._random = np.random.default_rng(seed)

    def __len__(self) -> int:
        return math.ceil((len(self._lengths) - self._n_dropped) / self._size)

    def __iter__(self) -> Iterator[list[int]]:
        # This is lazy, so that the iterators which DataLoader creates and discards consume no random numbers.
        if self._generator is not None:
            seed = torch.randint(2**62, (), generator=self._generator, device=self._generator.device)
            self._random = np.random.default_rng(int(seed))
        rows = np.arange(len(self._lengths))
        if self._n_dropped:  # at random, since the incomplete batch would always have the longest rows
            rows = self._random.permutation(rows)[self._n_dropped :]
        yield from (rows[batch].tolist() for batch in length_batches(self._lengths[rows], self._size, self._random))


def embedding(vectors: lx.WordVectors, vocabulary: Any, *, freeze: bool = False) -> "torch.nn.Embedding":
    """Makes an embedding layer from word vectors. The padding id's vector is zero, and training does not change it.

    Args:
        vectors: the word vectors.
        vocabulary: an Encoder, a vocabulary, a Keras Tokenizer, or anything else that `WordVectors.matrix_for` takes.
        freeze: exclude the weights from training.

    Returns:
        A layer whose row i is the vector of the token with the id i.
    """
    padding = 0 if hasattr(vocabulary, "word_index") else None
    if isinstance(vocabulary, lx.Encoder):
        padding = model_of(vocabulary).pad_id
    elif isinstance(vocabulary, Lexicon):
        padding = vocabulary.reserved.get(PAD)
    weights = torch.from_numpy(vectors.matrix_for(vocabulary))
    return torch.nn.Embedding.from_pretrained(weights, freeze=freeze, padding_idx=padding)  # type: ignore[no-untyped-call,no-any-return]


def sparse(matrix: Sparse) -> "torch.Tensor":
    """Converts a SciPy sparse matrix to a sparse tensor.

    Args:
        matrix: a sparse matrix in any format.

    Returns:
        A tensor in CSR layout. It shares the matrix's memory if that is CSR, with sorted indices and no duplicates.

    Raises:
        InputTypeError: if `matrix` is not a sparse matrix.
    """
    if not hasattr(matrix, "tocsr"):
        raise InputTypeError(f"Expected a SciPy sparse matrix, not {type(matrix).__name__}. Try torch.from_numpy.")
    matrix = matrix.tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    indptr, indices, values = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(indptr, indices, values, matrix.shape, check_invariants=False)
