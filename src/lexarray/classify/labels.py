"""Checks and encodes what a model is to learn: labels, lists of labels, numbers, and sample weights."""

import math
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.machine import zeros
from lexarray.base.options import short_repr
from lexarray.base.row_errors import MessagePart, row_error
from lexarray.base.types import Array, Doubles, Longs
from lexarray.words.columns import EmptyCell, is_missing

MAX_CLASSES = 10_000
_LIST_TYPES = (list, tuple, set, frozenset, np.ndarray)
_DECIMAL = re.compile(r"[-+]?\d*\.\d+(e[-+]?\d+)?", re.IGNORECASE)
_CHECK_COLUMN = "check that this is the column of labels."


def as_column(labels: Any, n_texts: int, name: str = "labels") -> list[Any]:
    """Converts a list, array, tensor or table column to a list with one Python value for each text."""
    labels = _as_plain_labels(labels)
    if isinstance(labels, str | Mapping) or not isinstance(labels, Iterable) or getattr(labels, "ndim", 1) != 1:
        raise InputTypeError(f"{name} must be a list or column with one for each text, not {short_repr(labels)}.")
    method = next((method for method in ("tolist", "to_pylist", "to_list") if hasattr(labels, method)), None)
    has_dates = getattr(getattr(labels, "dtype", None), "kind", "") in ("m", "M")  # tolist would make them integers
    values = list(getattr(labels, method)() if method and not has_dates else labels)
    if not set(map(type, values)) <= {str, int, float}:
        values = list(map(_to_python, values))
    if len(values) != n_texts:
        raise InputError(f"There are {n_texts:,} texts and {len(values):,} {name}. Pass one for each text.")
    return values


def _to_python(value: Any) -> Any:
    if getattr(value, "ndim", None) is None or value is np.ma.masked:
        return value
    value = np.asarray(_as_plain_labels(value))
    return value if value.ndim else value[()] if value.dtype.kind in "mM" else value.item()


def _as_plain_labels(labels: Any) -> Any:
    """Converts a tensor to an array, and an array or table with one column to that column."""
    if hasattr(labels, "detach"):
        labels = labels.detach().cpu()
        labels = (labels.double() if labels.is_floating_point() else labels).numpy()
    elif hasattr(labels, "__dlpack__") and hasattr(labels, "ndim") and not isinstance(labels, np.ndarray):
        labels = np.asarray(labels)
    if tuple(getattr(labels, "shape", ()))[1:] == (1,):
        if hasattr(labels, "iloc"):
            return labels.iloc[:, 0]
        return np.asanyarray(labels.toarray() if hasattr(labels, "toarray") else labels)[:, 0]
    return labels


def labeled_part(labels: Any, n_texts: int) -> tuple[Any, list[int]]:
    """Returns the labels of the rows that have one, and those rows. In a 0/1 matrix, an unlabeled row is all NaN."""
    labels, rows = _as_plain_labels(labels), list(range(n_texts))
    if len(getattr(labels, "shape", ())) == 2:
        if (
            hasattr(labels, "toarray")
            or labels.shape[0] != n_texts
            or (matrix := np.asarray(labels)).dtype.kind not in "fO"
        ):
            return labels, rows
        is_labeled = ~(np.isnan(matrix) if matrix.dtype != object else np.vectorize(is_blank, "?")(matrix)).all(axis=1)
        kept, rows = matrix[is_labeled], np.flatnonzero(is_labeled).tolist()
    else:
        kept = as_column(labels, n_texts)
        if (kinds := set(map(type, kept))) != {int} and not (kinds == {str} and all(map(str.strip, set(kept)))):
            _warn_of_empty_cells(kept)
            rows = [row for row, label in enumerate(kept) if not is_blank(label)]
            kept = [kept[row] for row in rows]
        if isinstance(dtype := getattr(labels, "dtype", None), np.dtype) and dtype.kind in "biufU":
            kept = np.array(kept, dtype)
    if not rows:
        raise InputError(f"None of the {n_texts:,} texts has a label. Label some of each kind, or {_CHECK_COLUMN}")
    return kept, rows


def _warn_of_empty_cells(values: list[Any]) -> None:
    count = sum(isinstance(value, EmptyCell) for value in values)
    if 0 < count < len(values) and not any(type(value) is list and not value for value in values):
        remedy = "For a text that has none of the labels, write [] in its cell, or 0 in a column of 0 and 1."
        warnings.warn(f"{count:,} row(s) have empty label cells, and count as unlabeled. {remedy}", stacklevel=5)


def has_lists(values: list[Any]) -> bool:
    return any(issubclass(kind, _LIST_TYPES) for kind in set(map(type, values)))


def check_scalars(values: list[Any], rows: Sequence[int] | None = None) -> None:
    """Checks that the labels are all strings or all finite numbers. `rows` gives the row of each, for errors."""
    rows = rows or range(len(values))
    kinds = set(map(type, values))
    if kinds == {int} or (kinds == {str} and all(map(str.strip, set(values)))):
        return
    if missing := [row for row, label in zip(rows, values, strict=True) if is_blank(label)]:
        raise row_error(InputError, "A list of labels has an empty one in ", missing, ". Fill it in, or remove it.")
    for row, label in zip(rows, values, strict=True):
        if not isinstance(label, str | int | float) or (isinstance(label, float) and math.isinf(label)):
            kind = InputError if isinstance(label, float) else InputTypeError
            remedy = ". Each must be a string or a finite number: use str(label)."
            raise row_error(kind, f"The label is {short_repr(label)} in ", [row], remedy)
        if isinstance(label, str) != isinstance(values[0], str):
            both = *_with_rows(values[0], [rows[0]]), " and ", *_with_rows(label, [row])
            raise row_error(InputTypeError, "Labels mix strings and numbers: ", *both, ". Use one kind.")


def is_blank(label: Any) -> bool:
    return not label.strip() if isinstance(label, str) else isinstance(label, EmptyCell) or is_missing(label)


def encode_classes(values: list[Any], dtype: Any) -> tuple[Array, Longs]:
    """Returns the sorted classes, and the index of each text's class. `dtype` is that of the user's array, if any."""
    check_scalars(values)
    if _look_continuous(values):
        raise InputError(
            f"There are {len(set(values)):,} different labels in {len(values):,} rows, such as "
            f"{short_repr(values[0])}, which look like ids or measurements. To estimate numbers, use lx.Regressor, or "
            f"lexarray train --regress. Otherwise {_CHECK_COLUMN}"
        )
    classes, indices = _sorted_classes(values, range(len(values)), dtype)
    if len(classes) == 1:
        problem = f"There is only one class: each of the {len(values):,} labels is {short_repr(values[0])}."
        raise InputError(f"{problem} Add texts of another class, or {_CHECK_COLUMN}")
    return classes, indices


def _look_continuous(values: list[Any]) -> bool:
    """Whether too many labels are distinct for them to be classes. For decimals, the limit is lower."""
    distinct = set(values)
    if len(distinct) > 100 and len(distinct) > 0.9 * len(values):
        return True
    n_decimals = sum(bool(_DECIMAL.fullmatch(label) if isinstance(label, str) else label % 1) for label in distinct)
    # Strings such as "3.1" and "10.2" are often the codes of classes.
    is_many = 2 * len(distinct) > len(values) or (len(distinct) > 100 and isinstance(values[0], float))
    return len(distinct) > 2 and is_many and 2 * n_decimals > len(distinct)


def as_lists(values: list[Any]) -> list[list[Any]]:
    """A checked list of labels for each text. A single label becomes a list of one."""
    lists = [list(map(_to_python, value)) if isinstance(value, _LIST_TYPES) else [value] for value in values]
    check_scalars(*_flatten(lists))
    return lists


def _flatten(lists: list[list[Any]]) -> tuple[list[Any], list[int]]:
    """Returns all the labels, and the row of each."""
    return [label for labels in lists for label in labels], [row for row, labels in enumerate(lists) for _ in labels]


def encode_lists(values: list[Any]) -> tuple[Array, Array]:
    """Returns the sorted classes, and a boolean matrix with a row for each list and a column for each class."""
    lists = as_lists(values)
    flat, rows = _flatten(lists)
    if not flat:
        raise InputError(f"Every list of labels is empty. {_CHECK_COLUMN.capitalize()}")
    if len(lists[0]) > 1 and len(set(map(len, lists))) == 1 and set(flat) <= {0, 1}:
        remedy = "If each position stands for a label, pass numpy.array(labels). Otherwise use strings as labels."
        raise InputError(f"These lists contain only 0 and 1. {remedy}")
    classes, columns = _sorted_classes(flat, rows, None)
    matrix = zeros((len(lists), len(classes)), bool, "That is one byte for each text and label. Use fewer of either.")
    matrix[rows, columns] = True
    return classes, matrix


def as_indicator_matrix(labels: Any, n_texts: int) -> Array | None:
    """`labels` as a boolean matrix, if it is a 0/1 matrix with a column for each label, as in scikit-learn."""
    if len(getattr(labels, "shape", ())) != 2 or labels.shape[1] < 2:
        return None
    matrix = np.asarray(labels.toarray() if hasattr(labels, "toarray") else labels)
    if len(matrix) != n_texts or not np.isin(matrix, (0, 1)).all() or matrix.shape[1] > MAX_CLASSES:
        raise InputError(
            f"A matrix of labels needs a row for each of the {n_texts:,} texts, up to {MAX_CLASSES:,} columns, and "
            f"only 0 and 1; this one has the shape {matrix.shape}. Otherwise pass a list of labels for each text."
        )
    return matrix.astype(bool)


def _sorted_classes(values: list[Any], rows: Sequence[int], dtype: Any) -> tuple[Array, Longs]:
    classes = sorted(set(values))
    if len(classes) > MAX_CLASSES:
        problem = f"There are {len(classes):,} different labels, and there can be {MAX_CLASSES:,} classes at most."
        raise InputError(f"{problem} {_CHECK_COLUMN.capitalize()}")
    if len(set(map(_normalize, classes))) < len(classes):
        _reject_near_duplicates(values, rows)
    if not (isinstance(dtype, np.dtype) and dtype.kind in "biufU"):
        dtype = object if isinstance(classes[0], str) else None
    indices = {label: index for index, label in enumerate(classes)}
    return np.array(classes, dtype), np.fromiter(map(indices.__getitem__, values), np.int64, len(values))


def _normalize(label: Any) -> Any:
    """Removes differences in case, spaces, character width and a final period."""
    if not isinstance(label, str):
        return label
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".") or label


def _reject_near_duplicates(values: list[Any], rows: Sequence[int]) -> None:
    def described(label: Any) -> tuple[MessagePart, ...]:
        return _with_rows(label, [row for row, value in zip(rows, values, strict=True) if value == label])

    seen: dict[Any, Any] = {}
    for label in dict.fromkeys(values):
        if (first := seen.setdefault(_normalize(label), label)) != label:
            problem = " differ only in letter case, spaces, width or a period. "
            remedy = "Write them the same way or, if they are different classes, rename one."
            raise row_error(InputError, "The labels ", *described(first), " and ", *described(label), problem, remedy)


def _with_rows(label: Any, rows: list[int]) -> tuple[MessagePart, ...]:
    """The parts of a message such as "'spam' (rows 1, 2)"."""
    return f"{short_repr(label)} (", rows, ")"


def parse_numbers(column: Any, n_texts: int, name: str = "label") -> Doubles:
    """A finite number for each text. Numeric strings are accepted, since a CSV file's cells are text."""

    def parse(row: int, value: Any) -> float:
        try:
            if isinstance(value, str | int | float) and abs(number := float(value)) < 1e100:
                return number
        except (ValueError, OverflowError):
            pass
        problem = " is not a finite number. Correct it, or leave it out."
        raise row_error(InputError, f"The {name} ", *_with_rows(value, [row]), problem)

    return np.array([parse(row, value) for row, value in enumerate(as_column(column, n_texts, f"{name}s"))], np.float64)


def check_sample_weight(sample_weight: Any, n_texts: int) -> Doubles:
    if sample_weight is None:
        return np.ones(n_texts)
    weights = parse_numbers(sample_weight, n_texts, "sample weight")
    if (weights < 0).any() or not weights.any():
        raise InputError("Sample weights must be 0 or more, and not all 0.")
    return weights


def check_comparable(lists: list[list[Any]], classes: list[Any]) -> None:
    """Rejects test labels that would count as errors only because of how they are written."""
    known, by_normal_form = set(classes), {_normalize(str(label)): label for label in classes}
    distinct = dict.fromkeys(label for labels in lists for label in labels)
    for label in distinct:
        if label not in known and (trained := by_normal_form.get(_normalize(str(label)))) is not None:
            rows = [row for row, labels in enumerate(lists) if label in labels]
            problem = f" was {short_repr(trained)} in training. Write them the same way."
            raise row_error(InputError, "The label ", *_with_rows(label, rows), problem)
    if distinct and known.isdisjoint(distinct):
        problem = f"None of the labels, such as {short_repr(next(iter(distinct)))}, is among the model's"
        raise InputError(f"{problem} {short_repr(classes)}. Check their column.")
