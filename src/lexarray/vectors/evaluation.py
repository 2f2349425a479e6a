"""Scores word vectors on similarity and analogy files."""

import math
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lexarray.arrays.dense_rows import l2_normalize
from lexarray.base.csv_parser import BrokenRow, Dialect, parse_rows
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.types import Array, Floats, PathLike
from lexarray.words.vocabulary import Vocabulary


class Score(NamedTuple):
    """The result of evaluating word vectors on a file.

    Attributes:
        value: the correlation or the accuracy, over the rows that were used.
        used: the number of rows whose words all have vectors.
        total: the number of rows in the file.
    """

    value: float
    used: int
    total: int


def similarity(
    vocabulary: Vocabulary, look_up: Callable[[Sequence[str]], tuple[Floats, Array]], path: PathLike, encoding: str
) -> Score:
    from scipy.stats import spearmanr

    words: list[str] = []
    scores: list[float] = []
    for line, cells in _rows(path, encoding):
        try:
            scores.append(float(cells[2].replace(",", ".")))
        except (ValueError, IndexError):
            if not scores:
                continue  # a title or a header
            raise InputError(f"{path}, line {line}: expected two words and a score, not {short_repr(cells)}.") from None
        words += [_match_case(word, vocabulary) for word in cells[:2]]
    vectors, found = look_up(words)
    used = found[::2] & found[1::2]
    if used.sum() < 2:
        raise InputError(f"{path} has {len(scores)} rows of `word, word, score`, {used.sum()} with both words known.")
    vectors = l2_normalize(vectors)
    cosines = np.einsum("ij,ij->i", vectors[::2], vectors[1::2])
    return Score(float(spearmanr(cosines[used], np.array(scores)[used])[0]), int(used.sum()), len(scores))


def analogies(vocabulary: Vocabulary, matrix: Floats, path: PathLike, encoding: str) -> Score:
    """`matrix` may be the first rows only. Words without a row count as unknown."""
    vectors, n_words = l2_normalize(matrix), len(matrix)
    questions = []
    for line, cells in _rows(path, encoding):
        if len(cells) != 4:
            raise InputError(f"{path}, line {line}: expected four words, not {short_repr(cells)}. Titles need a colon.")
        questions.append([vocabulary.get(_match_case(word, vocabulary), n_words) for word in cells])
    ids = np.array(questions, np.int64).reshape(-1, 4)
    ids = ids[(ids < n_words).all(axis=1)]
    if not len(ids):
        raise InputError(f"None of the {len(questions):,} analogies in {path} uses only the first {n_words:,} words.")
    correct = 0
    for batch in np.array_split(ids, math.ceil(len(ids) * n_words / 2**24)):
        cosines = (vectors[batch[:, 1]] - vectors[batch[:, 0]] + vectors[batch[:, 2]]) @ vectors.T
        np.put_along_axis(cosines, batch[:, :3], -np.inf, axis=1)
        correct += int((cosines.argmax(axis=1) == batch[:, 3]).sum())
    return Score(correct / len(ids), len(ids), len(questions))


def _match_case(word: str, vocabulary: Vocabulary) -> str:
    return word if word in vocabulary else word.lower()


def _rows(path: PathLike, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and the non-empty cells of each line that is not a comment or a title."""
    with open(path, encoding=encoding) as file:
        for number, line in enumerate(file, 1):
            line = unicodedata.normalize("NFC", line).lstrip("\ufeff").strip()
            delimiter = next((mark for mark in "\t;|," if mark in line), " ")
            if line and not line.startswith(("#", ":")):
                ((_, cells),) = next(parse_rows([line], Dialect(delimiter, spaced=True)))
                cells = line.split(delimiter) if isinstance(cells, BrokenRow) else cells
                if filled := list(filter(None, map(str.strip, cells))):
                    yield number, filled
