"""Rejects a table's rows passed as texts. A list counts as a token list, so each cell would become one token."""

import re
from collections import Counter
from collections.abc import Container
from typing import Any

import numpy as np

from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.types import Texts
from lexarray.words.columns import TokenList, peek_rows

_SAMPLE_SIZE = 200  # rows, and cells of each
_SEVERAL_WORDS = re.compile(r"\S\s+\S|\w[，。、！？]")


def reject_table_rows(texts: Texts, known: Container[str] = ()) -> Texts:
    """Checks the first rows, and returns the texts to use instead. Phrases are accepted if one is a `known` token."""
    if type(texts) is list and texts and _needs_no_check(texts[0]):
        return texts
    first, texts = peek_rows(texts, 1)
    if first and not _needs_no_check(first[0]):
        first, texts = peek_rows(texts, _SAMPLE_SIZE)
        _check([cells for cells in map(_cells, first) if cells], known)
    return texts


def as_token_lists(rows: Any) -> Any:
    """Marks rows that passed `reject_table_rows` together, since a subset of them might not pass it again."""
    if not isinstance(rows, list) or set(map(type, rows)) == {str}:
        return rows
    return [row if isinstance(row, str) else TokenList(row) for row in rows]


def _needs_no_check(row: Any) -> bool:
    """An empty text may stand for a missing row of a table."""
    return isinstance(row, TokenList) or (isinstance(row, str) and row != "")


def _cells(row: Any) -> list[str]:
    row = row.to_list() if hasattr(row, "to_list") else row
    is_list = isinstance(row, list | tuple) or (isinstance(row, np.ndarray) and row.ndim == 1)
    if not is_list or _needs_no_check(row):
        return []
    return [cell for cell in row[:_SAMPLE_SIZE] if isinstance(cell, str)]


def _phrase_columns(row: list[str]) -> list[int]:
    """Returns the indices of the cells with several words. N-grams of the row's own tokens do not count."""
    tokens = set(row)
    phrases = ((column, cell) for column, cell in enumerate(row) if _SEVERAL_WORDS.search(cell))
    return [column for column, cell in phrases if not (" " in cell and tokens.issuperset(cell.split()))]


def _check(rows: list[list[str]], known: Container[str]) -> None:
    """Raises if most cells are phrases, or most of those in one column of a rectangular table."""
    phrases = [(row, column) for row in rows for column in _phrase_columns(row)]
    if not phrases or any(row[column] in known or row[column].lower() in known for row, column in phrases):
        return
    is_rectangular = len(set(map(len, rows))) == 1 and (len(rows) > 1 or len(rows[0]) < 3)
    max_per_column = max(Counter(column for _, column in phrases).values())
    if 2 * len(phrases) > sum(map(len, rows)) or (is_rectangular and 2 * max_per_column > len(rows)):
        raise InputError(
            f"Rows such as {short_repr(phrases[0][0])} would be read as lists of tokens, but they contain whole texts. "
            "Join each row's cells: [' '.join(row) for row in rows], or df['subject'] + ' ' + df['body']. If they are "
            "tokens, replace their spaces: token.replace(' ', '_')."
        )
