"""From the cells of records to texts and labels."""

import ast
import contextlib
import datetime
import decimal
import functools
import json
import operator
import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lexarray.base.options import short_repr
from lexarray.files.layout import CellPath
from lexarray.files.request import folded

ABSENT = object()
_MISSING = frozenset(["", "nan", "#n/a"])
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|(?<![\w.])-?[0-9]++(?:\.[0-9]*+)?+"""
_PRINTED_LIST = re.compile(rf"[\[({{]\s*+(?:(?:{_ITEM}|np\.\w++\((?:{_ITEM})\))(?:\s*+,\s*+|\s++|(?=.\Z)))*+[\])}}]")
_SIGNED_NUMBER = re.compile(r"[-+](?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?%?")
_MARKS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "none": False}


class BadCellError(Exception):
    """Makes its row a bad one."""


class FormattedNumber(float):
    """A number that keeps how it was typed or shown, so that a text of 1e5 does not become 100000.0."""

    spelling: str

    @classmethod
    def of(cls, spelling: str, value: float | None = None) -> "FormattedNumber":
        number = cls(spelling if value is None else value)
        number.spelling = spelling
        return number


@dataclass(frozen=True)
class UncomputedFormula:
    """A formula whose result the workbook does not hold."""

    formula: str

    def __str__(self) -> str:
        return self.formula


def get_cell(record: Any, steps: CellPath) -> Any:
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


def get_column(records: list[Any], steps: CellPath) -> list[Any]:
    if len(steps) == 1:
        with contextlib.suppress(LookupError):
            return list(map(operator.itemgetter(steps[0]), records))
    return [get_cell(record, steps) for record in records] if steps else records


def as_text(cell: Any) -> str:
    match cell:
        case str():
            return cell
        case FormattedNumber():
            return cell.spelling
        case bool():
            return str(cell).lower()
        case datetime.datetime():
            return cell.isoformat(" ").removesuffix(" 00:00:00")
        case bytes():
            try:
                return cell.decode()
            except UnicodeError:
                raise BadCellError(f"the bytes {short_repr(cell)} are not UTF-8 text. Choose another column.") from None
        case dict():
            raise BadCellError(
                f"{short_repr(cell)} is not one value. Name a field inside it, as in --text outer.inner."
            )
        case list():
            raise BadCellError(f"{short_repr(cell)} is not one value. Name an item of it, as in --text outer.0.")
        case UncomputedFormula():
            raise BadCellError(
                f"the formula {short_repr(cell.formula)} has no stored result. Open and save the file in Excel."
            )
    return "" if cell is None or cell is ABSENT or cell != cell else str(cell)


def as_label(cell: Any, separator: str | None = None) -> Any:
    """A string, a number, a list of them, or None if it is missing."""
    if separator and isinstance(cell, str):
        in_brackets = cell.startswith("[") and cell.endswith("]")
        cell = [one.strip(" '\"") for one in cell[1:-1].split(separator)] if in_brackets else cell.split(separator)
    elif separator and not isinstance(cell, list):
        cell = [cell]
    if not isinstance(cell, list):
        return _one_label(cell)
    if len(cell) > 2 and all(type(item) in (int, bool, float, FormattedNumber) and item in (0, 1) for item in cell):
        raise BadCellError(
            f"{short_repr(cell)} marks labels with 0 and 1. List their names, or give each label a column."
        )
    return list(dict.fromkeys(label for label in map(_one_label, cell) if label is not None))


def parse_printed_list(cell: Any) -> Any:
    """The list that a text cell shows, as Python, NumPy or JSON print one. Any other cell is returned as it is."""
    if not isinstance(cell, str) or not _PRINTED_LIST.fullmatch(text := cell.strip()):
        return cell
    items = re.findall(_ITEM, text[1:-1])
    if text[0] + text[-1] not in ("[]", "{}", "()") or (text[0] == "(" and items and "," not in text):
        return cell  # an interval such as (0, 5], or a label such as (1)
    try:
        with warnings.catch_warnings(action="ignore"):  # about unknown escapes
            return [ast.literal_eval(item) if item[0] != '"' else _double_quoted(item) for item in items]
    except (ValueError, SyntaxError):
        return cell


def _double_quoted(item: str) -> Any:
    """JSON writes an emoji as two escapes, and Python has escapes that JSON lacks."""
    try:
        return json.loads(item)
    except ValueError:
        return ast.literal_eval(item)


def class_name(cell: Any, names: Sequence[str]) -> Any:
    """The label or labels that a class number stands for. Hugging Face's datasets give unlabelled rows -1."""
    if isinstance(cell, list):
        return [class_name(item, names) for item in cell]
    if type(cell) is not int:
        return cell
    if not -1 <= cell < len(names):
        raise BadCellError(
            f"there is no class {cell}: the file's metadata names {len(names)}. Correct or remove the row."
        )
    return None if cell == -1 else names[cell]


def escape_formula(text: str) -> str:
    """A spreadsheet computes a cell that starts like a formula, unless an apostrophe stands first."""
    starts_like_one = text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return "'" + text if starts_like_one and not _SIGNED_NUMBER.fullmatch(text) else text


def unguarded(cell: Any) -> Any:
    """Without the apostrophe that `escape_formula` added."""
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and escape_formula(cell[1:]) == cell else cell


def _one_label(cell: Any) -> Any:
    if isinstance(cell, float | decimal.Decimal):
        return float(cell) if cell == cell else None
    return cell if isinstance(cell, int) and abs(cell) < 2**63 else spelled_label(as_text(cell))


@functools.lru_cache(4096)
def spelled_label(cell: str) -> str | None:
    """One spelling for what a person reads as one label. pandas writes 1 as 1.0 in a column that has a gap."""
    label = unicodedata.normalize("NFC", cell).strip().strip("\ufeff\u200b")
    return None if label.lower() in _MISSING else whole[1] if (whole := _WHOLE.fullmatch(label)) else label


def labels_from_indicators(names: list[str], cells: tuple[Any, ...]) -> list[str]:
    """The names of those of several 0/1 columns that hold 1."""
    marks = [_MARKS.get(str(spelled_label(as_text(cell))).lower()) for cell in cells]
    if None in marks:
        at = marks.index(None)
        raise BadCellError(
            f"each of several label columns must hold 0 or 1, and {short_repr(names[at])} has {short_repr(cells[at])}."
        )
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
