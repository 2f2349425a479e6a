"""Scores word vectors on similarity and analogy files."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from lexarray.arrays.dense_rows import l2_normalize
from lexarray.base.csv_parser import Broken, Dialect, parse_rows
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.types import Array, Floats, PathLike
from lexarray.words.vocabulary import Vocabulary


class Score(NamedTuple):
    """`value` is over the `used` rows of the file's `total`: those whose words all have vectors."""

    value: float
    used: int
    total: int


class _Vectors(Protocol):
    vocabulary: Vocabulary
    matrix: Floats

    def look_up(self, words: Sequence[str]) -> tuple[Floats, Array]: ...


def similarity(vectors: _Vectors, path: PathLike, encoding: str) -> Score:
    from scipy.stats import spearmanr

    words: list[str] = []
    scores: list[float] = []
    for number, cells in _rows(path, encoding):
        try:
            score = float(cells[2].replace(",", "."))
        except (ValueError, IndexError):
            if not scores:
                continue  # a title or a header
            raise InputError(
                f"{path}, line {number}: expected two words and a score, but found {short_repr(cells)}."
            ) from None
        scores.append(score)
        words += [_spelling(word, vectors.vocabulary) for word in cells[:2]]
    rows, found = vectors.look_up(words)
    used, rows = found[::2] & found[1::2], l2_normalize(rows)
    if used.sum() < 2:
        raise InputError(
            f"{path} has {len(scores)} rows of `word, word, score`, and {used.sum()} with both words known."
        )
    cosines = np.einsum("ij,ij->i", rows[::2], rows[1::2])
    return Score(float(spearmanr(cosines[used], np.array(scores)[used])[0]), int(used.sum()), len(scores))


def analogies(vectors: _Vectors, path: PathLike, limit: int | None, encoding: str) -> Score:
    rows = l2_normalize(vectors.matrix[:limit])
    questions = []
    for number, cells in _rows(path, encoding):
        if len(cells) != 4:
            raise InputError(
                f"{path}, line {number}: expected four words, but found {short_repr(cells)}. Start a title with a "
                "colon."
            )
        questions.append([vectors.vocabulary.get(_spelling(word, vectors.vocabulary), len(rows)) for word in cells])
    ids = np.array(questions, np.int64).reshape(-1, 4)
    ids = ids[(ids < len(rows)).all(axis=1)]
    if not len(ids):
        raise InputError(
            f"None of the {len(questions):,} analogies in {path} has all four words among the first {len(rows):,}."
        )
    right = 0
    for part in np.array_split(ids, math.ceil(len(ids) * len(rows) / 2**24)):
        cosines = (rows[part[:, 1]] - rows[part[:, 0]] + rows[part[:, 2]]) @ rows.T
        np.put_along_axis(cosines, part[:, :3], -np.inf, axis=1)
        right += int((cosines.argmax(axis=1) == part[:, 3]).sum())
    return Score(right / len(ids), len(ids), len(questions))


def _spelling(word: str, vocabulary: Vocabulary) -> str:
    return word if word in vocabulary else word.lower()


def _rows(path: PathLike, encoding: str) -> Iterator[tuple[int, list[str]]]:
    with open(path, encoding=encoding) as file:
        for number, line in enumerate(file, 1):
            line = unicodedata.normalize("NFC", line).lstrip("\ufeff").strip()
            delimiter = next((mark for mark in "\t;|," if mark in line), " ")
            if line and not line.startswith(("#", ":")):
                ((_, cells),) = next(parse_rows([line], Dialect(delimiter, spaced=True)))
                cells = line.split(delimiter) if isinstance(cells, Broken) else cells
                if filled := list(filter(None, map(str.strip, cells))):
                    yield number, filled
