"""Gives the ids of token lists their word ids, which are computed only if they are used."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from lexarray import _core
from lexarray.arrays.sequences import Sequences, annotate
from lexarray.base.ragged import range_indices
from lexarray.base.types import Array, Ids, Longs
from lexarray.words.columns import TokenList, read_row

_Encode: TypeAlias = Callable[[list[TokenList]], Sequences]


class WordRecorder:
    """Notes the token lists that one pass reads. The words themselves are needed unless they have one id each."""

    def __init__(self, has_words: bool, has_one_id_each: bool) -> None:
        self._has_words, self._has_one_id_each = has_words, has_one_id_each
        self._rows: list[int] = []
        self._counts: list[int] = []
        self._packed: list[bytes] = []

    def read(self, item: Any, row: int) -> str | list[str]:
        if not isinstance(words := read_row(item, row), str) and self._has_words:
            self._rows.append(row)
            self._counts.append(len(words))
            if not self._has_one_id_each:
                self._packed.append(_core.pack(words))
        return words

    def annotate(self, ids: Sequences, encode: _Encode) -> Sequences:
        """Adds word ids, if all rows with tokens were token lists."""
        if not self._rows or np.delete(ids.lengths, self._rows).max(initial=0) > ids.opened + ids.closed:
            return ids
        counts = np.zeros((len(ids), 1), np.int32)
        counts[self._rows, 0] = self._counts
        find = functools.partial(
            _word_ids, None if self._has_one_id_each else encode, b"".join(self._packed), counts[:, 0], ids[:]
        )
        return annotate(ids, {}, {"word_counts": counts}, find)


def _word_ids(encode: _Encode | None, packed: bytes, counts: Ids, ids: Sequences) -> Ids:
    word_ids = range_indices(np.zeros_like(counts), counts).astype(np.int32)
    if encode is not None:
        distinct, numbers = number_words(packed.split(b"\xff")[:-1])
        pieces = encode([TokenList([word.decode("utf-8", "surrogatepass")]) for word in distinct])
        word_ids = np.repeat(word_ids, (pieces.lengths - pieces.opened - pieces.closed)[numbers])
    return with_special_tokens(word_ids, ids, -1)


def number_words(words: list[Any]) -> tuple[list[Any], Longs]:
    """Returns the distinct words, and each word's index in them."""
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))


def with_special_tokens(values: Ids, ids: Sequences, fill: int) -> Ids:
    """Inserts `fill` at the start and end tokens of `ids`. `values` has an entry for each other id."""
    if not ids.opened and not ids.closed:
        return values
    is_text: Array = np.ones(len(ids.values), bool)
    is_text[ids.offsets[:-1, np.newaxis] + np.arange(ids.opened)] = False
    is_text[ids.offsets[1:, np.newaxis] - 1 - np.arange(ids.closed)] = False
    result = np.full((len(is_text), *values.shape[1:]), fill, np.int32)
    result[is_text] = values
    return result
