"""Turns an Encoder's ids back into texts."""

import enum
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.arrays.sequences import Sequences
from lexarray.base.errors import InputTypeError
from lexarray.base.types import Array, Ids
from lexarray.words.scheme import Scheme
from lexarray.words.vocabulary import Lexicon


class Flag(enum.IntEnum):
    """What is special about an id. Mirrored in core/python/decoder.hpp."""

    IS_PADDING = 1
    IS_RESERVED = 2
    MAY_BE_PADDING = 4  # it is also a real token, so its position decides
    NEEDS_PYTHON = 8  # its text depends on the tokens around it


_SKIP_PADDING, _SKIP_RESERVED = Flag.IS_PADDING.value, Flag.IS_PADDING | Flag.IS_RESERVED


class Decoder:
    """The core concatenates each id's bytes. Rows for which that is not enough go through `scheme.detokenize`.

    With `padding_is_real_token`, the padding id has a second meaning, such as the end of a text.
    """

    def __init__(
        self,
        scheme: Scheme,
        lexicon: Lexicon,
        pad_id: int | None,
        padding_is_real_token: bool,
        start: list[int],
        end: list[int],
    ) -> None:
        self.scheme, self.pad_id, self.padding_is_real_token = scheme, pad_id, padding_is_real_token
        self.start, self.end = start, end
        self._tokens = list(lexicon.tokens)
        first, rest, irregular, errors, self._finish = scheme.token_bytes(self._tokens)
        self._flags = np.zeros(len(self._tokens), np.uint8)
        self._flags[list(irregular)] = Flag.NEEDS_PYTHON
        self._flags[list(lexicon.reserved.values())] |= np.uint8(Flag.IS_RESERVED)
        if pad_id is not None:
            self._flags[pad_id] |= Flag.MAY_BE_PADDING if padding_is_real_token else Flag.IS_PADDING
        self._native = _core.Decoder(*_pack(first), *_pack(rest), self._flags, errors)

    def decode(self, ids: Sequences | Array | Iterable[Sequence[int]], keep_reserved: bool) -> list[str]:
        skipped = _SKIP_PADDING if keep_reserved else _SKIP_RESERVED
        if (texts := self._native.decode_lists(ids, skipped)) is None:
            rows = self._checked(ids) if isinstance(ids, Sequences) else self._without_padding(self._read(ids))
            texts = self._native.decode((rows.values, rows.offsets), skipped)
            # Only a scheme without a finishing step has irregular tokens.
            for row in [row for row, text in enumerate(texts) if text is None]:
                texts[row] = self._detokenize(rows[row], skipped)
        return texts if self._finish is None else list(map(self._finish, texts))

    def _detokenize(self, ids: Ids, skipped: int) -> str:
        return self.scheme.detokenize([self._tokens[i] for i in ids[self._flags[ids] & skipped == 0].tolist()])

    def _checked(self, rows: Sequences) -> Sequences:
        """Sequences may come from another encoder."""
        return rows if rows.width <= len(self._tokens) else Sequences(rows.values, rows.offsets, len(self._tokens))

    def _read(self, ids: Any) -> Sequences:
        if isinstance(ids, np.ndarray) and ids.ndim == 2 and ids.dtype.kind in "iu":
            return Sequences(ids.ravel(), np.arange(len(ids) + 1) * ids.shape[1], len(self._tokens))
        rows = list(ids.tolist() if hasattr(ids, "tolist") else ids)
        if rows and not isinstance(rows[0], Iterable):
            raise InputTypeError("decode takes one row of ids for each text. For a single row, call decode([ids]).")
        return Sequences.from_lists(rows, len(self._tokens))

    def _without_padding(self, rows: Sequences) -> Sequences:
        """Strips padding from rows that may come from a padded array. The core itself skips an id that only pads."""
        if not (self.padding_is_real_token and len(rows.values)) or np.ptp(rows.lengths):
            return rows
        is_pad = rows.values.reshape(len(rows), -1) == self.pad_id
        trailing = _leading_padding(is_pad[:, ::-1], self.end[::-1], len(self.start), self.pad_id)[:, ::-1]
        leading = _leading_padding(is_pad, self.start, len(self.end), self.pad_id)
        # An array is padded on one side only: the one with the longer runs.
        return rows.keep(~(trailing if trailing.sum() >= leading.sum() else leading).ravel())


def _pack(items: list[bytes]) -> tuple[bytes, Ids]:
    return b"".join(items), np.fromiter(map(len, items), np.int32, len(items))


def _leading_padding(is_pad: Array, start: list[int], n_end: int, pad_id: int | None) -> Array:
    """A mask of the padding ids at the start of each row, except those that are the row's start or end tokens."""
    n_start_like_padding = len(list(itertools.takewhile(lambda token_id: token_id == pad_id, start)))
    sizes = np.logical_and.accumulate(is_pad, axis=1).sum(axis=1, keepdims=True) - n_start_like_padding
    return np.asarray(np.arange(is_pad.shape[1]) < np.minimum(sizes, is_pad.shape[1] - len(start) - n_end))
