"""The columns that an index stores beside its texts. They hold JSON's types, so that saving changes no value."""

import datetime
import decimal
import json
import uuid
from collections.abc import Iterable, Mapping, Set
from typing import Any, TypeAlias

import numpy as np

from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.options import short_repr
from lexarray.base.types import Array
from lexarray.words.columns import is_missing

Fields: TypeAlias = dict[str, list[Any]]

_PLAIN_TYPES = {str, int, bool, type(None)}
_MAX_NESTING = 50


def read_fields(fields: Any) -> Fields:
    """Copies a dict of columns, or a data frame."""
    if fields is None:
        return {}
    if not isinstance(fields, Mapping):
        if not hasattr(type(fields), "columns"):
            example = '{"id": ids, "product": products}'
            raise InputTypeError(f"fields must be a dict of columns, such as {example}, not {short_repr(fields)}.")
        names = list(getattr(fields, "column_names", fields.columns))
        if len(set(names)) < len(names):
            raise InputError(f"Two of the columns {short_repr(names)} have the same name. Rename one.")
        fields = {name: fields[name] for name in names}
    return {name: _read_column(name, column) for name, column in fields.items()}


def _read_column(name: Any, column: Any) -> list[Any]:
    if not isinstance(name, str):
        raise InputTypeError(f"The name of a field must be a string, not {short_repr(name)}. Rename the column.")
    if isinstance(column, str | bytes | Mapping | Set) or not isinstance(column, Iterable):
        raise InputTypeError(f"The field {name!r} must be a list with a value for each text, not {short_repr(column)}.")
    if hasattr(column, "to_pylist"):
        column = column.to_pylist()
    values = column.tolist() if isinstance(column, np.ndarray) and column.dtype.kind in "biufU" else list(column)
    return values if set(map(type, values)) <= _PLAIN_TYPES else [_json_value(value, name, 0) for value in values]


def _json_value(value: Any, name: str, depth: int) -> Any:
    if depth > _MAX_NESTING:
        raise InputError(f"The field {name!r} is nested more than {_MAX_NESTING} deep. Store it as a string.")
    if isinstance(value, np.datetime64):  # whose `item` may be a number of nanoseconds
        return None if np.isnat(value) else str(value)
    value = value.item() if isinstance(value, np.bool_ | np.integer | np.floating) else value
    if is_missing(value):
        return None
    for plain in bool, int, float, str:
        if isinstance(value, plain):
            return str.__str__(value) if plain is str else plain(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal | uuid.UUID):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): _json_value(item, name, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray) or hasattr(value, "to_list"):
        return [_json_value(item, name, depth + 1) for item in value]
    raise InputTypeError(
        f"The field {name!r} contains {short_repr(value)}, which cannot be saved. Convert it with str."
    )


def check_lengths(fields: Fields, n_texts: int) -> None:
    for name, values in fields.items():
        if len(values) != n_texts:
            problem = f"There are {n_texts:,} texts, but the field {name!r} has {len(values):,} values"
            raise InputError(f"{problem}. Give one for each text, with None where it is missing.")


def concatenate_fields(parts: list[tuple[Fields, int]]) -> Fields:
    """Each part comes with its number of rows. Those of a part that lacks a column get None."""
    joined: Fields = {name: [] for fields, _ in parts for name in fields}
    for name, values in joined.items():
        for fields, n_rows in parts:
            values += fields[name] if name in fields else [None] * n_rows
    return joined


def fields_to_array(fields: Fields) -> Array:
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
    return np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)


def fields_from_array(array: Array, n_rows: int) -> Fields:
    try:
        fields = json.loads(array.tobytes().decode(errors="surrogatepass"))
    except (ValueError, RecursionError):
        raise InputError("its fields are not JSON") from None
    if not isinstance(fields, dict) or not all(type(own) is list and len(own) == n_rows for own in fields.values()):
        raise InputError("its fields do not have one value for each row")
    return fields
