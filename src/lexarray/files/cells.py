"""Converts the cells of records to texts and labels."""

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
from lexarray.files.read_options import fold_name
from lexarray.words.columns import EmptyCell

ABSENT = object()  # the value of a field that a record does not have
_MISSING_LABELS = frozenset(["", "nan", "#n/a"])
_INTEGER_AS_FLOAT = re.compile(r"\A(-?[0-9]+)\.0+\Z")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|(?<![\w.])-?[0-9]++(?:\.[0-9]*+)?+"""
_PRINTED_LIST = re.compile(rf"[\[({{]\s*+(?:(?:{_ITEM}|np\.\w++\((?:{_ITEM})\))(?:\s*+,\s*+|\s++|(?=.\Z)))*+[\])}}]")
_SIGNED_NUMBER = re.compile(r"[-+](?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?%?")
_INDICATORS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False, "none": False}


class BadCellError(Exception):
    """A cell cannot be converted. The reader reports its row as a bad row."""


class FormattedNumber(float):
    """A float that remembers how it was written, so that the text 1e5 does not become 100000.0."""

    text: str

    @classmethod
    def of(cls, text: str, value: float | None = None) -> "FormattedNumber":
        number = cls(text if value is None else value)
        number.text = text
        return number


@dataclass(frozen=True)
class UncomputedFormula:
    """A formula whose result is not stored in the workbook."""

    formula: str

    def __str__(self) -> str:
        return self.formula


def get_cell(record: Any, path: Sequence[Any]) -> Any:
    """The cell at `path`, or ABSENT. A key that has no exact match is matched ignoring case."""
    for step in path:
        if isinstance(record, dict) and step in record:
            record = record[step]
        elif isinstance(record, dict):
            wanted = fold_name(str(step))
            record = next((cell for key, cell in record.items() if fold_name(key) == wanted), ABSENT)
        elif isinstance(record, list) and isinstance(step, int) and step < len(record):
            record = record[step]
        else:
            return ABSENT
    return record


def get_column(records: list[Any], path: Sequence[Any]) -> list[Any]:
    """The cell at `path` in each record."""
    if len(path) == 1:
        with contextlib.suppress(LookupError):
            return list(map(operator.itemgetter(path[0]), records))
    return [get_cell(record, path) for record in records] if path else records


def as_text(cell: Any) -> str:
    """Converts a cell to a string. A missing value becomes the empty string."""
    match cell:
        case str():
            return cell
        case FormattedNumber():
            return cell.text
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
            raise BadCellError(f"{short_repr(cell)} is not one value. Name a field in it, as in --text outer.inner.")
        case list():
            raise BadCellError(f"{short_repr(cell)} is not one value. Name an item in it, as in --text outer.0.")
        case UncomputedFormula(formula):
            raise BadCellError(f"the formula {short_repr(formula)} has no stored result. Save the file again in Excel.")
    return "" if cell is None or cell is ABSENT or cell != cell else str(cell)


def as_label(cell: Any, separator: str | None = None) -> Any:
    """Converts a cell to a string, a number, a list of those, or None if the label is missing."""
    if separator and not isinstance(cell, list) and _single_label(cell) is None:
        return EmptyCell()
    if separator and isinstance(cell, str):
        in_brackets = cell.startswith("[") and cell.endswith("]")
        cell = [item.strip(" '\"") for item in cell[1:-1].split(separator)] if in_brackets else cell.split(separator)
    elif separator and not isinstance(cell, list):
        cell = [cell]
    if not isinstance(cell, list):
        return _single_label(cell)
    if len(cell) > 2 and all(isinstance(item, int | float) and item in (0, 1) for item in cell):
        raise BadCellError(f"{short_repr(cell)} marks labels with 0 and 1. List their names, or give each a column.")
    return list(dict.fromkeys(label for label in map(_single_label, cell) if label is not None))


def _single_label(cell: Any) -> Any:
    if isinstance(cell, float | decimal.Decimal):
        return float(cell) if cell == cell else None
    return cell if isinstance(cell, int) and abs(cell) < 2**63 else normalize_label(as_text(cell))


@functools.lru_cache(4096)
def normalize_label(cell: str) -> str | None:
    """Normalizes Unicode form, outer spaces and "1.0", which pandas writes for 1 in a column with missing values."""
    label = unicodedata.normalize("NFC", cell).strip().strip("\ufeff\u200b")
    return None if label.lower() in _MISSING_LABELS else _INTEGER_AS_FLOAT.sub(r"\1", label)


def parse_printed_list(cell: Any) -> Any:
    """Parses a list as Python, NumPy or JSON print it. Any other cell is returned unchanged."""
    if not isinstance(cell, str) or not _PRINTED_LIST.fullmatch(text := cell.strip()):
        return cell
    items = re.findall(_ITEM, text[1:-1])
    if text[0] + text[-1] not in ("[]", "{}", "()") or (text[0] == "(" and items and "," not in text):
        return cell  # an interval such as (0, 5], or a label such as (1)
    with contextlib.suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):  # unknown escapes warn
        return list(map(_parse_item, items))
    return cell


def _parse_item(item: str) -> Any:
    """Tries JSON first, since it writes an emoji as two escapes, and then Python, which has more kinds of escapes."""
    if item[0] == '"':
        with contextlib.suppress(ValueError):
            return json.loads(item)
    return ast.literal_eval(item)


def class_name(cell: Any, names: Sequence[str]) -> Any:
    """Maps a class number, or a list of them, to its name. Hugging Face datasets use -1 for an unlabeled row."""
    if isinstance(cell, list):
        return [class_name(item, names) for item in cell]
    if type(cell) is not int:
        return cell
    if not -1 <= cell < len(names):
        raise BadCellError(f"there is no class {cell}: the metadata names {len(names)}. Correct or remove the row.")
    return None if cell == -1 else names[cell]


def labels_from_indicators(names: list[str], cells: tuple[Any, ...]) -> list[str]:
    """For one row of several 0/1 label columns, the names of the columns that contain 1."""
    if not any(labels := [normalize_label(as_text(cell)) for cell in cells]):
        return EmptyCell()
    flags = [_INDICATORS.get(str(label).lower()) for label in labels]
    if None in flags:
        name, cell = names[flags.index(None)], cells[flags.index(None)]
        raise BadCellError(f"label columns must contain 0 or 1, but {short_repr(name)} has {short_repr(cell)}.")
    return [name for name, flag in zip(names, flags, strict=True) if flag]


def unify_labels(labels: list[Any]) -> list[Any]:
    """Converts labels from different rows or files to one type: all lists or none, and all numbers or none."""
    types = set(map(type, labels))
    if types & {list, EmptyCell}:
        rows = [label if isinstance(label, list) else [] if label is None else [label] for label in labels]
        flat = iter(unify_labels([label for row in rows for label in row]))
        rows = [list(dict.fromkeys([next(flat) for _ in row])) for row in rows]
        return [label if isinstance(label, EmptyCell | None) else row for label, row in zip(labels, rows, strict=True)]
    if str not in types or not types & {int, float, bool}:
        return labels
    strings = {label for label in labels if isinstance(label, str)}
    if bool not in types and all(map(_NUMBER.fullmatch, strings)):
        numbers = {string: float(string) if "." in string else int(string) for string in strings}
        return [numbers.get(label, label) for label in labels]
    return [label if isinstance(label, str | None) else normalize_label(as_text(label)) for label in labels]


def escape_formula(text: str) -> str:
    """Puts an apostrophe before a text that a spreadsheet would otherwise run as a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return "'" + text if is_formula and not _SIGNED_NUMBER.fullmatch(text) else text


def unescape_formula(cell: Any) -> Any:
    """Removes the apostrophe that `escape_formula` added."""
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and escape_formula(cell[1:]) == cell else cell
