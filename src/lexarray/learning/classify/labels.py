"""Checks labels and numbers their classes."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lexarray.base.options import shown
from lexarray.base.types import Array, Longs
from lexarray.words.columns import is_missing

MAX_CLASSES = 10_000


def listed(labels: Any, n_texts: int) -> list[Any]:
    """The labels as Python's own strings and numbers, one for each text and none missing."""
    if isinstance(labels, str | Mapping) or not isinstance(labels, Iterable) or getattr(labels, "ndim", 1) != 1:
        raise TypeError(f"labels must be a list or column with one label for each text, not {shown(labels)}.")
    convert = next(
        (getattr(labels, name) for name in ("tolist", "to_pylist", "to_list") if hasattr(labels, name)), None
    )
    values = [label.item() if isinstance(label, np.generic) else label for label in (convert() if convert else labels)]
    if len(values) != n_texts:
        raise ValueError(f"There are {n_texts:,} texts and {len(values):,} labels. Pass one label for each text.")
    missing = [
        row for row, label in enumerate(values) if (not label.strip() if isinstance(label, str) else is_missing(label))
    ]
    if missing:
        raise ValueError(f"The label is missing in {_rows(missing)}. Fill it in, or leave those texts out.")
    for row, label in enumerate(values):
        if not isinstance(label, str | int | float):
            raise TypeError(
                f"The label in row {row} is {shown(label)}. Each must be one string or number: use str(label)."
            )
        if isinstance(label, str) != isinstance(values[0], str):
            raise TypeError(
                f"Labels mix strings and numbers: {shown(values[0])} in row 0, {shown(label)} in row {row}. "
                "Use one kind."
            )
    return values


def numbered(labels: Any, n_texts: int) -> tuple[Array, Longs]:
    """The sorted classes, and each text's position among them."""
    values = listed(labels, n_texts)
    rows: defaultdict[Any, list[int]] = defaultdict(list)
    for row, label in enumerate(values):
        rows[label].append(row)
    if not rows:
        raise ValueError("There are no texts to fit on: the corpus is empty. If it is a generator, it may be used up.")
    _refuse_near_twins(rows)
    if len(rows) == 1:
        raise ValueError(
            f"There is only one class: every label, in rows 0 to {n_texts - 1:,}, is {shown(values[0])}. Add texts of "
            "another class, or check that this is the column of labels."
        )
    if len(rows) > MAX_CLASSES or (len(rows) > 100 and len(rows) > 0.9 * n_texts):
        raise ValueError(
            f"There are {len(rows):,} different labels in {n_texts:,} rows, which look like ids or measurements. Check "
            f"that this is the column of labels; there can be {MAX_CLASSES:,} classes at most."
        )
    classes = sorted(rows)
    targets = np.empty(n_texts, np.int64)
    for at, label in enumerate(classes):
        targets[rows[label]] = at
    dtype = getattr(labels, "dtype", None)
    if not (isinstance(dtype, np.dtype) and dtype.kind in "biufU"):
        dtype = object if isinstance(classes[0], str) else None
    return np.array(classes, dtype), targets


def spelling(label: Any) -> Any:
    """What two labels share if they differ only in case, spaces, width or a final period."""
    return (
        " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if isinstance(label, str)
        else label
    )


def _refuse_near_twins(rows: Mapping[Any, list[int]]) -> None:
    seen: dict[Any, Any] = {}
    for label in rows:
        if (first := seen.setdefault(spelling(label), label)) != label:
            raise ValueError(
                f"The labels {shown(first)} ({_rows(rows[first])}) and {shown(label)} ({_rows(rows[label])}) differ "
                "only in letter case, spaces, width or a period. Spell them alike or, if "
                "they are different classes, rename one."
            )


def _rows(rows: list[int]) -> str:
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:5]))}{more}, counting from 0"


def folds(targets: Longs, count: int, random: np.random.Generator) -> Longs:
    """A fold for each row, with every class spread evenly. A class's only row gets -1: it must be trained on."""
    order = random.permutation(len(targets))
    order = order[np.argsort(targets[order], kind="stable")]
    fold = np.empty(len(targets), np.int64)
    fold[order] = np.arange(len(targets)) % count
    return np.where(np.bincount(targets)[targets] > 1, fold, -1)


def held_out(targets: Longs, share: float, random: np.random.Generator) -> Array:
    """A mask of about `share` of each class's rows, which leaves each class at least one."""
    mask = np.zeros(len(targets), bool)
    order = random.permutation(len(targets))
    for rows in np.split(order[np.argsort(targets[order], kind="stable")], np.cumsum(np.bincount(targets))[:-1]):
        mask[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
    return mask


def check_against(labels: list[Any], classes: list[Any]) -> None:
    """Refuses test labels that would count as errors only because of how they are written."""
    if not labels:
        raise ValueError("There are no texts to score: the corpus is empty.")
    known, by_spelling = set(classes), {spelling(str(label)): label for label in classes}
    for label in dict.fromkeys(labels):
        if label not in known and (twin := by_spelling.get(spelling(str(label)))) is not None:
            rows = [row for row, other in enumerate(labels) if other == label]
            raise ValueError(
                f"The label {shown(label)} ({_rows(rows)}) was {shown(twin)} in training. Write them alike."
            )
    if known.isdisjoint(labels):
        raise ValueError(
            f"None of the labels, such as {shown(labels[0])}, is among the model's {shown(classes)}. "
            "Check their column."
        )
