"""Encodes texts together with each id's span and word."""

import itertools
from typing import Any

import numpy as np

from lexarray.analysis.spans import TokenSpans, locate, locate_in_words
from lexarray.arrays.encoder_model import EncoderModel
from lexarray.arrays.sequences import Sequences, annotate, annotations_of, concatenate_results
from lexarray.arrays.token_lists import number_words, with_special_tokens
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.base.ragged import range_indices
from lexarray.base.types import Longs, Texts
from lexarray.subwords.locating import locator_of
from lexarray.words.columns import TokenList, to_list


def transform_with_spans(model: EncoderModel, texts: Texts, threads: int | None) -> Sequences:
    rows, threads = to_list(texts), thread_count(threads)
    if all(issubclass(cls, str) for cls in set(map(type, rows))):
        return _encode_strings(model, rows, threads)
    is_string = np.array([isinstance(row, str) for row in rows])
    # Like a text, a TokenList shows that the rows are not a table's.
    only_lists = [(TokenList() if row else []) if isinstance(row, str) else row for row in rows]
    lists = _encode_lists(model, only_lists, threads)
    if not is_string.any():
        return lists
    strings = _encode_strings(model, [row if isinstance(row, str) else "" for row in rows], threads)
    both: Sequences = concatenate_results([lists, strings])
    order: Longs = np.arange(len(rows)) + len(rows) * is_string
    return both[order]


def _encode_strings(model: EncoderModel, texts: list[str], threads: int) -> Sequences:
    if model.tokenizer is None:
        return _encode_located(model, *locate(texts, model.scheme, threads), texts, threads)
    found = locator_of(model.tokenizer).encode(texts, *model.start_and_end, threads)
    by_id, by_row = (
        {"spans": found.spans, "word_ids": found.word_ids},
        {"word_counts": found.word_counts[:, np.newaxis]},
    )
    return annotate(model.sequences(found.values, found.offsets), by_id, by_row)


def _encode_located(
    model: EncoderModel, rows: list[Any], found: TokenSpans, texts: list[Any], threads: int
) -> Sequences:
    ids = model.encode(rows, threads)
    by_id = {
        "spans": with_special_tokens(found.spans, ids, 0),
        "word_ids": with_special_tokens(found.word_ids, ids, -1),
    }
    return model.without_unknown(annotate(ids, by_id, {"word_counts": found.word_counts[:, np.newaxis]}), texts)


def _encode_lists(model: EncoderModel, lists: list[list[str]], threads: int) -> Sequences:
    """Locates the pieces of each distinct word. A reserved token is one piece."""
    if model.scheme.ngrams != (1, 1):
        raise InputError("In a token list, spans are positions in one word, which an n-gram has none of. Pass strings.")
    ids = model.transform(lists, threads)
    distinct, numbers = number_words(list(itertools.chain.from_iterable(lists)))
    is_reserved = np.array([word in model.params.allowed_in_lists for word in distinct], bool)
    rows, found = locate_in_words(
        [word for word in distinct if word not in model.params.allowed_in_lists], model.scheme, threads
    )
    pieces = _encode_located(model, rows, found, rows, threads)
    whole = np.array([(0, len(word)) for word in itertools.compress(distinct, is_reserved)], np.int32).reshape(-1, 2)
    begins, sizes = np.zeros((2, len(distinct)), np.int64)
    begins[is_reserved], sizes[is_reserved] = len(pieces.values) + np.arange(len(whole)), 1
    begins[~is_reserved] = pieces.offsets[:-1] + pieces.opened
    sizes[~is_reserved] = pieces.lengths - pieces.opened - pieces.closed
    spans = np.concatenate([pieces.spans, whole])[range_indices(begins[numbers], sizes[numbers])]
    by_id, by_row = annotations_of(ids)
    return annotate(ids, {"spans": with_special_tokens(spans, ids, 0), **by_id}, by_row)
