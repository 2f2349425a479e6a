"""Joins the ids of two texts into one row, with a model's template for pairs."""

import numpy as np

from lexarray import _core
from lexarray.arrays.row_format import RowFormat
from lexarray.arrays.sequences import Sequences, annotate, annotations_of, unchecked_sequences
from lexarray.base.errors import InputError
from lexarray.base.types import Ids, Longs
from lexarray.subwords.conventions import Conventions
from lexarray.subwords.post_processors import Template

_SPECIAL = {"spans": 0, "word_ids": -1}  # the values of a special token


def row_format_of(template: Template, conventions: Conventions, takes_type_ids: bool) -> RowFormat:
    types = template.types + bytes([conventions.pad_type_id])
    return RowFormat(conventions.side, conventions.keep, takes_type_ids, len(template.middle), types * any(types))


class PairBuilder:
    def __init__(self, single: Template, pair: Template, width: int, pad_id: int | None, row_format: RowFormat) -> None:
        self._attributes = width, pad_id, len(pair.start), len(pair.end), row_format
        around_single, special = (len(single.start), len(single.end)), (pair.start, pair.middle, pair.end)
        self.joiner = _core.PairJoiner(*around_single, *special)
        start, middle, end = ([0] * len(tokens) for tokens in special)
        self._index_joiner = _core.PairJoiner(*around_single, start, middle, end)

    def sequences(self, values: Ids, offsets: Longs, first_lengths: Longs) -> Sequences:
        """Wraps the result of `joiner`."""
        return annotate(unchecked_sequences(values, offsets, *self._attributes), {}, {"first_lengths": first_lengths})

    def join(self, firsts: Sequences, seconds: Sequences) -> Sequences:
        if len(firsts.offsets) != len(seconds.offsets):
            raise InputError(
                f"There are {len(firsts):,} texts and {len(seconds):,} pairs. Pass a second text for each; to pair one "
                "text with many, repeat it: [query] * len(passages)."
            )
        joined = self.sequences(*self.joiner.join((firsts.values, firsts.offsets), (seconds.values, seconds.offsets)))
        (first_by_id, first_by_row), (second_by_id, second_by_row) = annotations_of(firsts), annotations_of(seconds)
        if not (first_by_id and second_by_id):
            return joined
        # Index 0 stands for a special token.
        indices = np.arange(1, 1 + len(firsts.values) + len(seconds.values), dtype=np.int32)
        first_indices, second_indices = np.split(indices, [len(firsts.values)])
        indices = self._index_joiner.join((first_indices, firsts.offsets), (second_indices, seconds.offsets))[0]
        by_id = {}
        for name, first in first_by_id.items():
            special = np.full((1, *first.shape[1:]), _SPECIAL[name], first.dtype)
            by_id[name] = np.concatenate([special, first, second_by_id[name]])[indices]
        word_counts = np.hstack([first_by_row["word_counts"], second_by_row["word_counts"]])
        return annotate(joined, by_id, {**annotations_of(joined)[1], "word_counts": word_counts})
