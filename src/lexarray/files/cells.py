"""From the cells of records to texts and labels."""

import contextlib
import datetime
import decimal
import functools
import operator
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from lexarray.base.options import shown
from lexarray.files.layout import Steps
from lexarray.files.request import folded

ABSENT = object()
_MISSING = frozenset(["", "nan", "#n/a"])
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_MARKS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "none": False}


class BadCell(Exception):
    """Makes its row a bad one."""


class Spelled(float):
    """A number that keeps how it was typed or shown, so that a text of 1e5 does not become 100000.0."""

    spelling: str

    @classmethod
    def of(cls, spelling: str, value: float | None = None) -> "Spelled":
        number = cls(spelling if value is None else value)
        number.spelling = spelling
        return number


@dataclass(frozen=True)
class Uncomputed:
    """A formula whose result the workbook does not hold."""

    formula: str

    def __str__(self) -> str:
        return self.formula


def reach(record: Any, steps: Steps) -> Any:
    """Keys that differ only in case are one field, unless a record holds both."""
    for step in steps:
        if isinstance(record, dict) and step in record:
            record = record[step]
        elif isinstance(record, dict):
            wanted = folded(str(step))
            record = next((cell for key, cell in record.items() if folded(key) == wanted), ABSENT)
        elif isinstance(record, list) and isinstance(step, int) and step < len(record):
            record = record[step]
        else:
            return ABSENT
    return record


def column(records: list[Any], steps: Steps) -> list[Any]:
    if len(steps) == 1:
        with contextlib.suppress(LookupError):
            return list(map(operator.itemgetter(steps[0]), records))
    return [reach(record, steps) for record in records] if steps else records


def as_text(cell: Any) -> str:
    match cell:
        case str():
            return cell
        case Spelled():
            return cell.spelling
        case bool():
            return str(cell).lower()
        case datetime.datetime():
            return cell.isoformat(" ").removesuffix(" 00:00:00")
        case bytes():
            try:
                return cell.decode()
            except UnicodeError:
                raise BadCell(f"the bytes {shown(cell)} are not UTF-8 text. Choose another column.") from None
        case dict():
            raise BadCell(f"{shown(cell)} is not one value. Name a field inside it, as in --text outer.inner.")
        case list():
            raise BadCell(f"{shown(cell)} is not one value. Name an item of it, as in --text outer.0.")
        case Uncomputed():
            raise BadCell(f"the formula {shown(cell.formula)} has no stored result. Open and save the file in Excel.")
    return "" if cell is None or cell is ABSENT or cell != cell else str(cell)


def as_label(cell: Any, separator: str | None = None) -> Any:
    """A string, a number, a list of them, or None if it is missing."""
    if separator and isinstance(cell, str):
        is_printed_list = cell.startswith("[") and cell.endswith("]")  # as pandas writes one
        cell = [one.strip(" '\"") for one in cell[1:-1].split(separator)] if is_printed_list else cell.split(separator)
    elif separator and not isinstance(cell, list):
        cell = [cell]
    if isinstance(cell, list):
        return list(dict.fromkeys(label for label in map(_one_label, cell) if label is not None))
    return _one_label(cell)


def _one_label(cell: Any) -> Any:
    if isinstance(cell, float | decimal.Decimal):
        return float(cell) if cell == cell else None
    return cell if isinstance(cell, int) and abs(cell) < 2**63 else spelled_label(as_text(cell))


@functools.lru_cache(4096)
def spelled_label(cell: str) -> str | None:
    """One spelling for what a person reads as one label. pandas writes 1 as 1.0 in a column that has a gap."""
    label = unicodedata.normalize("NFC", cell).strip().strip("\ufeff\u200b")
    return None if label.lower() in _MISSING else whole[1] if (whole := _WHOLE.fullmatch(label)) else label


def marked(names: list[str], cells: tuple[Any, ...]) -> list[str]:
    """The names of those of several 0/1 columns that hold 1."""
    marks = [_MARKS.get(str(spelled_label(as_text(cell))).lower()) for cell in cells]
    if None in marks:
        at = marks.index(None)
        raise BadCell(f"each of several label columns must hold 0 or 1, and {shown(names[at])} has {shown(cells[at])}.")
    return [name for name, mark in zip(names, marks, strict=True) if mark]


def alike(labels: list[Any]) -> list[Any]:
    """The labels as one kind, whichever way each row or file wrote them: all lists or none, all numbers or none."""
    kinds = set(map(type, labels))
    if list in kinds:
        rows = [label if isinstance(label, list) else [] if label is None else [label] for label in labels]
        flat = iter(alike([label for row in rows for label in row]))
        return [
            None if label is None else list(dict.fromkeys([next(flat) for _ in row]))
            for label, row in zip(labels, rows, strict=True)
        ]
    if str not in kinds or not kinds & {int, float, bool}:
        return labels
    words = {label for label in labels if isinstance(label, str)}
    if bool not in kinds and all(map(_NUMBER.fullmatch, words)):
        numbers = {word: float(word) if "." in word else int(word) for word in words}
        return [numbers.get(label, label) for label in labels]
    return [label if isinstance(label, str | None) else spelled_label(as_text(label)) for label in labels]
