"""Checks what a model is to learn: labels, lists of labels, numbers, and the rows' weights."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import zeros
from lexarray.base.options import short_repr
from lexarray.base.row_errors import Part, row_error
from lexarray.base.types import Array, Doubles, Longs
from lexarray.words.columns import is_missing

MAX_CLASSES = 10_000
_SEVERAL = (list, tuple, set, frozenset, np.ndarray)
_FRACTION = re.compile(r"[-+]?\d*\.\d+(e[-+]?\d+)?", re.IGNORECASE)


def column_of(labels: Any, n_texts: int, name: str = "labels") -> list[Any]:
    """Python's own values, one for each text."""
    if isinstance(labels, str | Mapping) or not isinstance(labels, Iterable) or getattr(labels, "ndim", 1) != 1:
        raise InputTypeError(f"{name} must be a list or column with one for each text, not {short_repr(labels)}.")
    convert = next((getattr(labels, way) for way in ("tolist", "to_pylist", "to_list") if hasattr(labels, way)), None)
    # NumPy would turn its dates into integers.
    is_dated = getattr(getattr(labels, "dtype", None), "kind", "") in ("m", "M")
    values = list(convert() if convert and not is_dated else labels)
    if not set(map(type, values)) <= {str, int, float}:
        values = list(map(_own, values))
    if len(values) != n_texts:
        raise InputError(f"There are {n_texts:,} texts and {len(values):,} {name}. Pass one for each text.")
    return values


def _own(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) and value.dtype.kind not in "mM" else value


def has_lists(values: list[Any]) -> bool:
    return any(issubclass(kind, _SEVERAL) for kind in set(map(type, values)))


def check_single(values: list[Any], rows: list[int] | None = None) -> None:
    """Each must be a string or each a finite number. `rows` says where each came from."""
    places = rows or range(len(values))
    kinds = set(map(type, values))
    if kinds == {int} or (kinds == {str} and all(map(str.strip, set(values)))):
        return
    missing = [
        places[at]
        for at, label in enumerate(values)
        if (not label.strip() if isinstance(label, str) else is_missing(label))
    ]
    if missing:
        raise row_error(InputError, "The label is missing in ", missing, ". Fill it in, or leave those texts out.")
    for row, label in zip(places, values, strict=True):
        if not isinstance(label, str | int | float) or (isinstance(label, float) and math.isinf(label)):
            kind = InputError if isinstance(label, float) else InputTypeError
            remedy = "Each must be a string or a finite number: use str(label)."
            raise row_error(kind, f"The label is {short_repr(label)} in ", [row], f". {remedy}")
        if isinstance(label, str) != isinstance(values[0], str):
            both = *_label_in(values[0], [places[0]]), " and ", *_label_in(label, [row])
            raise row_error(InputTypeError, "Labels mix strings and numbers: ", *both, ". Use one kind.")


def numbered(values: list[Any], dtype: Any = None) -> tuple[Array, Longs]:
    """The sorted classes, and each text's position among them. `dtype` is that of the user's array."""
    check_single(values)
    if is_measured(values):
        raise InputError(
            f"There are {len(set(values)):,} different labels in {len(values):,} rows, such as "
            f"{short_repr(values[0])}, "
            "which look like ids or measurements. To estimate numbers, use lx.Regressor, or lexarray train --regress. "
            "Otherwise check that this is the column of labels."
        )
    classes, places = _classes(values, None, dtype)
    if len(classes) == 1:
        raise InputError(
            f"There is only one class: each of the {len(values):,} labels is {short_repr(values[0])}. Add texts "
            "of another class, or check that this is the column of labels."
        )
    return classes, places


def is_measured(values: list[Any]) -> bool:
    """Whether there are too many different labels for classes: fewer will do if they have fractions."""
    distinct = set(values)
    if len(distinct) > 100 and len(distinct) > 0.9 * len(values):
        return True
    fractions = [
        label
        for label in distinct
        if (_FRACTION.fullmatch(label) if isinstance(label, str) else isinstance(label, float) and label % 1)
    ]
    # Strings such as 3.1 and 10.2 are as often the codes of classes.
    is_many = 2 * len(distinct) > len(values) or (len(distinct) > 100 and isinstance(values[0], float))
    return len(distinct) > 2 and is_many and 2 * len(fractions) > len(distinct)


def as_lists(values: list[Any]) -> list[list[Any]]:
    lists = [list(map(_own, row)) if isinstance(row, _SEVERAL) else [row] for row in values]
    check_single([label for row in lists for label in row], [at for at, row in enumerate(lists) for _ in row])
    return lists


def marked(values: list[Any]) -> tuple[Array, Array]:
    """The sorted labels of these lists, and a mask with a row for each list and a column for each label."""
    lists = as_lists(values)
    flat, rows = [label for row in lists for label in row], [at for at, row in enumerate(lists) for _ in row]
    if not flat:
        raise InputError("Every list of labels is empty. Check that this is the column of labels.")
    if len(set(map(len, lists))) == 1 < len(lists[0]) and set(flat) <= {0, 1}:
        raise InputError(
            "These lists hold only 0 and 1. If each place stands for a label, pass numpy.array(labels); otherwise "
            "name the labels with strings."
        )
    classes, places = _classes(flat, rows, None)
    mask = zeros((len(lists), len(classes)), bool, "That is a mark for each text and label: use fewer.")
    mask[rows, places] = True
    return classes, mask


def matrix_of(labels: Any, n_texts: int) -> Array | None:
    """A mask, if `labels` is a 0/1 matrix with a column for each label, as scikit-learn has them."""
    if len(getattr(labels, "shape", ())) != 2 or labels.shape[1] < 2:
        return None
    matrix = np.asarray(labels.toarray() if hasattr(labels, "toarray") else labels)
    if len(matrix) != n_texts or not np.isin(matrix, (0, 1)).all() or matrix.shape[1] > MAX_CLASSES:
        raise InputError(
            f"A matrix of labels needs a row for each of the {n_texts:,} texts, up to {MAX_CLASSES:,} columns, and "
            f"only 0 and 1; this one has the shape {matrix.shape}. Otherwise pass a list of labels for each text."
        )
    return matrix.astype(bool)


def _classes(values: list[Any], rows: list[int] | None, dtype: Any) -> tuple[Array, Longs]:
    classes = sorted(set(values))
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} different labels, and there can be {MAX_CLASSES:,} classes at most. Check "
            "that this is the column of labels."
        )
    if len(set(map(spelling, classes))) < len(classes):
        _refuse_near_twins(values, rows)
    if not (isinstance(dtype, np.dtype) and dtype.kind in "biufU"):
        dtype = object if isinstance(classes[0], str) else None
    places = {label: at for at, label in enumerate(classes)}
    return np.array(classes, dtype), np.fromiter(map(places.__getitem__, values), np.int64, len(values))


def spelling(label: Any) -> Any:
    """What two labels share if they differ only in case, spaces, width or a final period."""
    if not isinstance(label, str):
        return label
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".") or label


def _refuse_near_twins(values: list[Any], places: list[int] | None) -> None:
    rows: defaultdict[Any, list[int]] = defaultdict(list)
    for row, label in zip(places or range(len(values)), values, strict=True):
        rows[label].append(row)
    seen: dict[Any, Any] = {}
    for label in rows:
        if (first := seen.setdefault(spelling(label), label)) != label:
            raise row_error(
                ValueError,
                "The labels ",
                *_label_in(first, rows[first]),
                " and ",
                *_label_in(label, rows[label]),
                " differ only in letter case, spaces, width or a period. Spell them alike or, if they are different "
                "classes, rename one.",
            )


def _label_in(label: Any, rows: list[int]) -> tuple[Part, ...]:
    return f"{short_repr(label)} (", rows, ")"


def numbers_of(values: list[Any], name: str = "label") -> Doubles:
    """Strings that spell numbers count, since a CSV file's cells are text."""

    def number(row: int, value: Any) -> float:
        try:
            if abs(found := float(value)) < 1e100 and isinstance(value, str | int | float):
                return found
        except (TypeError, ValueError, OverflowError):
            pass
        problem = " is not a finite number. Correct it, or leave it out."
        raise row_error(InputError, f"The {name} ", *_label_in(value, [row]), problem)

    return np.array([number(row, value) for row, value in enumerate(values)], np.float64)


def weights_of(sample_weight: Any, n_texts: int) -> Doubles:
    if sample_weight is None:
        return np.ones(n_texts)
    weights = numbers_of(column_of(sample_weight, n_texts, "sample weights"), "sample weight")
    if (weights < 0).any() or not weights.any():
        raise InputError("Sample weights must be 0 or more, and not all 0.")
    return weights


def check_against(rows: list[list[Any]], classes: list[Any]) -> None:
    """Refuses test labels that would count as errors only because of how they are written."""
    known, by_spelling = set(classes), {spelling(str(label)): label for label in classes}
    labels = dict.fromkeys(label for row in rows for label in row)
    for label in labels:
        if label not in known and (twin := by_spelling.get(spelling(str(label)))) is not None:
            places = [at for at, row in enumerate(rows) if label in row]
            problem = f" was {short_repr(twin)} in training. Write them alike."
            raise row_error(InputError, "The label ", *_label_in(label, places), problem)
    if labels and known.isdisjoint(labels):
        raise InputError(
            f"None of the labels, such as {short_repr(next(iter(labels)))}, is among the model's "
            f"{short_repr(classes)}. "
            "Check their column."
        )
