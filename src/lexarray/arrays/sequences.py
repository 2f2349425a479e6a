"""Ragged rows of ids."""

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lexarray import _core
from lexarray.arrays import row_format, word_labels
from lexarray.arrays.row_format import FIRST, SECOND, Layout, Parts, RowFormat
from lexarray.arrays.sparse_rows import csr
from lexarray.base import options
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import require_memory, zeros
from lexarray.base.ragged import lengths_to_offsets, range_indices
from lexarray.base.types import Array, Ids, Longs, Sparse
from lexarray.words.packing import SKIP

_INPUT_NAMES = "input_ids", "attention_mask", "token_type_ids"
_TOO_LARGE = "Pass a shorter length, or pad one batch at a time; the Sequences themselves are the sparse form."


class Sequences:
    """Rows of ids that may differ in length. Row i is `values[offsets[i]:offsets[i + 1]]`.

    Args:
        values: the ids of all rows, concatenated.
        offsets: where each row starts in `values`, followed by `len(values)`.
        width: the size of the vocabulary. By default, it is one more than the largest id.
        pad_id: the id that `pad` fills with, or None if no id is reserved for padding.
        opened: the number of start tokens at the start of each row. Truncation keeps them.
        closed: the number of end tokens at the end of each row. Truncation keeps them.

    Raises:
        InputError: the offsets do not match the values, or an id is out of range.
        InputTypeError: the values or offsets are not flat arrays of integers.

    >>> Sequences.from_lists([[5, 6, 7], [8]]).pad(2, side="left", keep="end").tolist()
    [[6, 7], [0, 8]]
    """

    opened = closed = 0
    _format = RowFormat()
    _by_id: Mapping[str, Array] = MappingProxyType({})  # "spans" and "word_ids", if they are known
    _by_row: Mapping[str, Array] = MappingProxyType({})  # "first_lengths", "rows" and "word_counts", likewise
    _find_word_ids: Callable[[], Ids] | None = None  # for token lists, whose word ids are computed on first use

    def __init__(
        self,
        values: ArrayLike,
        offsets: ArrayLike,
        width: int | None = None,
        pad_id: int | None = 0,
        *,
        opened: int = 0,
        closed: int = 0,
    ) -> None:
        ids = _check_integers("ids", values)
        self.offsets: Longs = np.ascontiguousarray(_check_integers("offsets", offsets), np.int64)
        if self.offsets[:1].tolist() != [0] or self.offsets[-1] != len(ids) or (self.lengths < 0).any():
            raise InputError("offsets must rise from 0 to len(values), with one more entry than there are rows.")
        self.width = options.check_int("width", int(ids.max(initial=0)) + 1 if width is None else width, 0)
        if len(ids) and not 0 <= ids.min() <= ids.max() < self.width:
            raise InputError(f"Ids must be from 0 to {self.width - 1}, but run from {ids.min()} to {ids.max()}.")
        self.values: Ids = np.ascontiguousarray(ids, np.int32)
        self.pad_id = options.check_optional_int("pad_id", pad_id, 0)
        self.opened, self.closed = _check_count("opened", opened), _check_count("closed", closed)
        if (self.lengths < self.opened + self.closed).any():
            raise InputError("A row is too short to contain its start and end tokens. Leave out opened and closed.")

    @classmethod
    def from_lists(cls, rows: Iterable[Sequence[int]], width: int | None = None, pad_id: int | None = 0) -> "Sequences":
        """Creates Sequences from nested lists.

        Args:
            rows: a list of ids for each row.
            width: the size of the vocabulary. By default, it is one more than the largest id.
            pad_id: the id that `pad` fills with, or None if no id is reserved for padding.

        Returns:
            The same rows as Sequences.

        Raises:
            InputError: an id is out of range.
        """
        rows = list(rows)
        values = np.array(list(itertools.chain.from_iterable(rows)))
        return cls(values, lengths_to_offsets(list(map(len, rows))), width, pad_id)

    @property
    def lengths(self) -> Longs:
        """The number of ids in each row."""
        return np.diff(self.offsets)

    @property
    def spans(self) -> Ids:
        """Each id's start and end in its text, or in its word of a token list. A special token has (0, 0)."""
        if "spans" not in self._by_id:
            raise InputError("These ids have no spans. Encode the texts with encoder.transform(texts, spans=True).")
        return self._by_id["spans"]

    @property
    def word_ids(self) -> Ids:
        """The number of each id's word in its text, or -1 for a special token. They need token lists, or spans."""
        if (word_ids := self._id_arrays().get("word_ids")) is None:
            raise InputError("These ids have no word ids. Encode lists of words, or pass spans=True to transform.")
        return word_ids

    @property
    def type_ids(self) -> Ids:
        """The token type id of each id, from the model's template."""
        return row_format.type_ids(self._layout(), self._format.types)

    @property
    def sequence_ids(self) -> Ids:
        """For each id, 0 if it is from the first text, 1 if it is from the second, and -1 for a special token."""
        return Parts.of(self._layout()).fill([-1, 0, -1, 1, -1])

    @property
    def rows(self) -> Longs:
        """The row that each window is from. Without `windows`, these are the row numbers."""
        return self._by_row["rows"] if "rows" in self._by_row else np.arange(len(self))

    def _id_arrays(self) -> Mapping[str, Array]:
        if (find := self._find_word_ids) is not None:
            self._by_id, self._find_word_ids = {"word_ids": find()}, None
        return self._by_id

    def _layout(self) -> Layout:
        first_lengths = self._by_row.get("first_lengths")
        return self.values, self.offsets, self.opened, self._format.middle, self.closed, first_lengths

    def _select(self, ids: slice | Array, offsets: Longs, rows: Any, /, **by_row: Array) -> "Sequences":
        """The rows of these ids, which are from these rows."""
        selected = sequences_like(self, self.values[ids], offsets)
        selected._format = self._format
        selected._by_id = {name: array[ids] for name, array in self._id_arrays().items()}
        selected._by_row = {name: array[rows] for name, array in self._by_row.items()} | by_row
        return selected

    def _select_parts(self, parts: Parts, rows: Any, /, **by_row: Array) -> "Sequences":
        if "first_lengths" in self._by_row:
            by_row["first_lengths"] = parts.sizes[:, FIRST].copy()
        return self._select(parts.indices(), lengths_to_offsets(parts.sizes.sum(axis=1)), rows, **by_row)

    def __getstate__(self) -> dict[str, Any]:
        """Only arrays and built-in types, so that a pickle names no internal class."""
        known = {"_by_id": dict(self._id_arrays()), "_by_row": dict(self._by_row), "_format": self._format._asdict()}
        return {name: value for name, value in vars(self).items() if name != "_find_word_ids"} | known

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _format=RowFormat(**state.get("_format", {})))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Ids]:
        return (self.values[start:end] for start, end in itertools.pairwise(self.offsets))

    @overload
    def __getitem__(self, rows: int) -> Ids: ...
    @overload
    def __getitem__(self, rows: slice | list[int] | Array) -> "Sequences": ...
    def __getitem__(self, rows: Any) -> "Ids | Sequences":
        """One row's ids, or the rows selected by a slice, a list of indices or a mask."""
        starts, ends = self.offsets[:-1][rows], self.offsets[1:][rows]
        if starts.ndim == 0:
            return self.values[starts:ends]
        offsets = lengths_to_offsets(ends - starts)
        if isinstance(rows, slice) and rows.step in (None, 1) and len(starts):
            return self._select(slice(starts[0], ends[-1]), offsets, rows)
        return self._select(range_indices(starts, ends - starts), offsets, rows)

    def keep(self, mask: Array) -> "Sequences":
        """Filters the ids within each row.

        Args:
            mask: a boolean for each entry of `values`.

        Returns:
            The same rows, with only the ids where `mask` is true.
        """
        layout, new_format = row_format.masked(self._layout(), self._format, mask)
        values, offsets, opened, _, closed, first_lengths = layout
        kept = unchecked_sequences(values, offsets, self.width, self.pad_id, opened, closed, new_format)
        kept._by_id = {name: array[mask] for name, array in self._id_arrays().items()}
        kept._by_row = {**self._by_row} | ({} if first_lengths is None else {"first_lengths": first_lengths})
        return kept

    def truncate(self, length: int, *, keep: str | None = None) -> "Sequences":
        """Shortens the long rows as `pad` does, together with their spans and word ids.

        Args:
            length: the most ids in a row, special tokens included.
            keep: as for `pad`.

        Returns:
            The same rows. `truncate(512).inputs()` pads them only to the longest.
        """
        parts = Parts.of(self._layout(), self._check_length(length), self._check_sides(None, keep)[1])
        return self._select_parts(parts, slice(None))

    def windows(self, length: int, overlap: int = 0, *, keep: str | None = None) -> "Sequences":
        """Splits each long row into windows, so that no id is lost.

        Each window has the special tokens. For a pair, it has all of the first text and a part of the second.

        Args:
            length: the most ids in a window, special tokens included.
            overlap: how many ids a window shares with the one before it.
            keep: whether a row's first window has its "start" or its "end", as for `pad`.

        Returns:
            A row for each window. Its `rows` has the row that each is from.

        Raises:
            InputError: `length` leaves no room to advance, beside the overlap and the first text of a pair.

        >>> Sequences.from_lists([[1, 2, 3, 4], [5]]).windows(3, overlap=1).tolist()
        [[1, 2, 3], [3, 4], [5]]
        """
        special = self._special_count()
        length = options.check_int(f"length, which counts the {special} special tokens,", length, special + 1)
        overlap = options.check_int(f"With length={length:,}, overlap", overlap, 0, length - special - 1)
        part = SECOND if "first_lengths" in self._by_row else FIRST
        parts, rows = Parts.of(self._layout()).windows(part, length, overlap, self._check_sides(None, keep)[1])
        return self._select_parts(parts, rows, rows=self.rows[rows])

    def blocks(self, length: int) -> Ids:
        """Joins all rows and splits them into blocks, as language models are trained on.

        Args:
            length: the number of ids in a block. The ids after the last full block are left out.

        Returns:
            An int32 array of shape (n, length), which is a view of `values`.

        >>> Sequences.from_lists([[1, 2, 3], [4, 5]]).blocks(2).tolist()
        [[1, 2], [3, 4]]
        """
        length = options.check_int("length", length)
        return self.values[: len(self.values) // length * length].reshape(-1, length)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequences):
            return NotImplemented
        return np.array_equal(self.offsets, other.offsets) and np.array_equal(self.values, other.values)

    def __repr__(self) -> str:
        start = options.short_repr([row[:7].tolist() for row in self[:7]])
        return f"<Sequences: {len(self):,} rows, {len(self.values):,} ids: {start}>"

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        raise InputTypeError("Rows of different lengths are not an array. Call .pad() first.")

    def tolist(self) -> list[list[int]]:
        """Converts to nested lists.

        Returns:
            A list of ids for each row.
        """
        values = self.values
        if len(values) < 10_000 or values.min() < 0 or 4 * (width := int(values.max()) + 1) > len(values):
            return [row.tolist() for row in self]
        return _core.rows_of_objects(values, self.offsets, tuple(range(width)), SKIP)  # creates each int only once

    def to_arrow(self) -> Any:
        """Converts to Arrow without copying. Polars and other Arrow libraries also accept Sequences directly.

        Returns:
            A `pyarrow.LargeListArray`.

        Raises:
            MissingExtraError: pyarrow is not installed.
        """
        arrow = options.require_extra("pyarrow", "parquet", "to_arrow")
        return arrow.LargeListArray.from_arrays(self.offsets, self.values)

    def __arrow_c_array__(self, requested_schema: object = None) -> Any:
        import nanoarrow

        from_buffers, int32 = nanoarrow.c_array_from_buffers, nanoarrow.int32()
        values = from_buffers(int32, len(self.values), [None, self.values.view(np.uint8)])
        array = from_buffers(nanoarrow.large_list(int32), len(self), [None, self.offsets], children=[values])
        return array.__arrow_c_array__()  # the requested schema is only a hint, and the caller casts if needed

    def pad(self, length: int | None = None, *, side: str | None = None, keep: str | None = None) -> Ids:
        """Pads or truncates all rows to the same length. In a pair, the longer text is truncated first.

        Args:
            length: by default, that of the longest row. Special tokens count towards it, and are never truncated.
            side: where short rows are padded, "right" or "left". By default "right", or a pretrained model's side.
            keep: which part of a long text is kept, "start" or "end". By default "start", or a pretrained model's.

        Returns:
            An int32 array of shape (n, length).

        Raises:
            InputError: a row needs padding, but `pad_id` is None.
        """
        length = self._check_length(length)
        return self._padded(self._layout(), length, side, keep, self._fill(length))

    def inputs(
        self, length: int | None = None, *, side: str | None = None, keep: str | None = None
    ) -> dict[str, Longs]:
        """Pads or truncates the rows into the arguments of a transformer. `lx.torch.inputs` gives tensors.

        Args:
            length: as for `pad`.
            side: as for `pad`.
            keep: as for `pad`.

        Returns:
            Int64 arrays of shape (n, length): "input_ids", "attention_mask" and, if the model takes them,
            "token_type_ids".

        Raises:
            InputError: a row needs padding, but `pad_id` is None.
        """
        length, types = self._check_length(length), self._format.types
        arrays = zeros((2 + self._format.takes_type_ids, len(self), length), np.int64, _TOO_LARGE)
        pads_left, keeps_end = self._check_sides(side, keep)
        _core.pad_inputs(
            self._layout(), pads_left, keeps_end, self._fill(length), types, arrays if types else arrays[:2]
        )
        return {_INPUT_NAMES[i]: arrays[i] for i in range(len(arrays))}

    def align(
        self,
        labels: Iterable[Iterable[Any]],
        length: int | None = None,
        *,
        classes: word_labels.Classes | None = None,
        side: str | None = None,
        keep: str | None = None,
    ) -> Longs:
        """Turns a label for each word into the labels of a token classifier, padded like `inputs`.

        Args:
            labels: for each text, a list with a label for each word. Windows take the labels of the rows they are from.
            length: as for `pad`.
            classes: for labels that are names, the names in order, or a dict from each name to its number.
            side: as for `pad`.
            keep: as for `pad`.

        Returns:
            An int64 array of shape (n, length). A word's first piece in a row has its label, and all else has -100.

        Raises:
            InputError: there are no word ids, or the labels do not match the rows or the words.
            InputTypeError: the labels are not lists of integers, and `classes` is not given.
        """
        length = self._check_length(length)
        kept = self.truncate(length, keep=keep)
        return pad_labels(kept, token_labels(kept, labels, classes), length, side)

    def mask(self, length: int | None = None, *, side: str | None = None, keep: str | None = None) -> NDArray[np.bool_]:
        """Creates the attention mask for the result of `pad`.

        Args:
            length: as for `pad`.
            side: as for `pad`.
            keep: as for `pad`.

        Returns:
            A boolean array of shape (n, length), which is true for tokens and false for padding.
        """
        length = self._check_length(length)
        pads_left, _ = self._check_sides(side, keep)
        require_memory((len(self), length), np.bool_, "Pass a shorter length, or mask one batch at a time.")
        positions = np.arange(length, dtype=np.int32)
        return (positions[::-1] if pads_left else positions) < self.lengths[:, np.newaxis]

    def one_hot(
        self,
        length: int | None = None,
        *,
        flat: bool = False,
        side: str | None = None,
        keep: str | None = None,
        dtype: DTypeLike = "float32",
        sparse: bool = False,
    ) -> Any:
        """Pads the rows, and one-hot encodes each id. Padding is all zeros.

        Args:
            length: as for `pad`.
            flat: concatenate the vectors of each row.
            side: as for `pad`.
            keep: as for `pad`.
            dtype: the type of the result.
            sparse: return a flat `scipy.sparse.csr_array`.

        Returns:
            An array of shape (n, length, width) or, with `flat` or `sparse`, of shape (n, length * width).

        Raises:
            MemoryError: the dense result would not fit in memory.
        """
        length = self._check_length(length)
        flat_shape = len(self), length * self.width
        remedy = "Use .one_hot(sparse=True), or feed .pad() to an embedding layer."
        dense = None if sparse else zeros(flat_shape if flat else (len(self), length, self.width), dtype, remedy)
        ids = self._padded(self._layout(), length, side, keep, -1)
        rows, positions = np.nonzero(ids >= 0)
        columns = positions * self.width + ids[rows, positions]
        if dense is None:
            offsets = lengths_to_offsets(np.minimum(self.lengths, length))
            return csr(np.ones(len(rows), dtype), columns, offsets, flat_shape[1])
        dense.reshape(flat_shape)[rows, columns] = 1
        return dense

    def _special_count(self) -> int:
        return self.opened + self._format.middle + self.closed

    def _check_length(self, length: int | None) -> int:
        if length is None:
            return _core.longest_row(self.offsets)
        special = self._special_count()
        return options.check_int(
            "length, which counts the start and end tokens," if special else "length", length, special
        )

    def _check_sides(self, side: str | None, keep: str | None) -> tuple[bool, bool]:
        """Whether padding goes on the left, and whether truncation keeps a text's end."""
        side = self._format.side if side is None else options.check_choice("side", side, ("left", "right"))
        keep = self._format.keep if keep is None else options.check_choice("keep", keep, ("start", "end"))
        return side == "left", keep == "end"

    def _fill(self, length: int) -> int:
        if self.pad_id is None and (self.lengths < length).any():
            raise InputError(
                'Some rows need padding, but no id is reserved for it, and 0 is a word. Add "<pad>" to the '
                "Encoder's reserved=, or use .one_hot(), which pads with zeros."
            )
        return self.pad_id or 0

    def _padded(self, layout: Layout, length: int, side: str | None, keep: str | None, fill: int) -> Ids:
        pads_left, keeps_end = self._check_sides(side, keep)
        _core.pad(layout, pads_left, keeps_end, fill, padded := zeros((len(self), length), np.int32, _TOO_LARGE))
        return padded


def unchecked_sequences(
    values: Ids,
    offsets: Longs,
    width: int,
    pad_id: int | None,
    opened: int = 0,
    closed: int = 0,
    row_format: RowFormat = Sequences._format,
) -> Sequences:
    """Creates Sequences without validation, for arrays that the core made."""
    sequences = Sequences.__new__(Sequences)
    sequences.values, sequences.offsets, sequences.width, sequences.pad_id = values, offsets, width, pad_id
    sequences.opened, sequences.closed, sequences._format = opened, closed, row_format
    return sequences


def sequences_like(other: Sequences, values: Ids, offsets: Longs) -> Sequences:
    """Other rows with the same width, padding id and numbers of start and end tokens."""
    return unchecked_sequences(values, offsets, other.width, other.pad_id, other.opened, other.closed)


def annotate(
    sequences: Sequences,
    by_id: Mapping[str, Array],
    by_row: Mapping[str, Array],
    find_word_ids: Callable[[], Ids] | None = None,
) -> Sequences:
    """Gives new Sequences what is known about each of their ids and rows."""
    sequences._by_id, sequences._by_row, sequences._find_word_ids = by_id, by_row, find_word_ids
    return sequences


def annotations_of(sequences: Sequences) -> tuple[Mapping[str, Array], Mapping[str, Array]]:
    """What is known about each id, and about each row."""
    return sequences._id_arrays(), sequences._by_row


def token_labels(sequences: Sequences, labels: Iterable[Iterable[Any]], classes: word_labels.Classes | None) -> Ids:
    """A label for each id, from a label for each word."""
    word_ids, rows = sequences.word_ids, sequences.rows
    word_counts = sequences._by_row["word_counts"]  # a column for each text of a row
    values, offsets = word_labels.flatten_labels(labels, classes)
    expected = int(rows.max(initial=-1)) + 1
    if len(offsets) - 1 < expected or (len(offsets) - 1 > expected and "rows" not in sequences._by_row):
        raise InputError(f"There are {expected:,} texts and {len(offsets) - 1:,} lists of labels. Pass one for each.")
    word_labels.check_label_counts(np.diff(offsets), word_counts.sum(axis=1), rows)
    indices = np.repeat(offsets[rows], sequences.lengths) + word_ids
    if word_counts.shape[1] > 1:
        indices += np.repeat(word_counts[:, 0], sequences.lengths) * (sequences.sequence_ids == 1)
    return word_labels.first_piece_labels(values, np.where(word_ids < 0, -1, indices), sequences.offsets)


def with_token_labels(sequences: Sequences, labels: Ids) -> Sequences:
    """A copy whose only annotation of the ids is "labels"."""
    return annotate(copy.copy(sequences), {"labels": labels}, sequences._by_row)


def pad_labels(sequences: Sequences, labels: Ids, length: int, side: str | None, keep: str | None = None) -> Longs:
    """Pads and truncates a label for each id, as the ids are."""
    layout = labels, *sequences._layout()[1:]
    return sequences._padded(layout, length, side, keep, word_labels.IGNORED).astype(np.int64)


def truncation_note(lengths: Longs, length: int | None) -> str | None:
    """Describes what truncating rows of these lengths to `length` removes. None if it removes nothing."""
    if length is None or not (rows := int((lengths > length).sum())):
        return None
    lost, total = int(np.maximum(lengths - length, 0).sum()), int(lengths.sum())
    return (
        f"Truncated {rows:,} of {len(lengths):,} rows to {length:,} ids, which drops {lost:,} of {total:,} ids "
        f"({lost / total:.0%}). The longest row has {lengths.max():,}."
    )


def concatenate_results(parts: Sequence[Sequences | Sparse]) -> Sequences | Sparse:
    """Stacks the rows of several results of one Encoder or Vectorizer."""
    if isinstance(parts[0], Sequences):
        offsets = lengths_to_offsets(np.concatenate([part.lengths for part in parts]))
        joined = sequences_like(parts[0], np.concatenate([part.values for part in parts]), offsets)
        joined._format = parts[0]._format
        by_id, by_row = zip(*map(annotations_of, [part for part in parts if len(part)] or parts), strict=True)
        return annotate(joined, _concatenate_shared(by_id), _concatenate_shared(by_row))
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def _concatenate_shared(parts: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    names = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def _check_count(name: str, value: object) -> int:
    return options.check_int(name, int(value) if isinstance(value, bool | np.bool_) else value, 0)


def _check_integers(name: str, values: ArrayLike) -> Array:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputTypeError(f"The {name} must be a flat array of integers, not {array.dtype} of shape {array.shape}.")
    return array
