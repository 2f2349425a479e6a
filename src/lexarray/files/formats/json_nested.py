"""Finds a table that is nested inside JSON objects, as web APIs and pandas write them."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from lexarray.base.options import short_repr
from lexarray.files.cells import ABSENT, get_cell
from lexarray.files.detection.heuristics import HEAD_ROWS
from lexarray.files.layout import LABEL_NAMES, TEXT_NAMES, CellPath, ambiguity_error
from lexarray.files.read_options import Column, ReadOptions, fold_name
from lexarray.files.source import Source

Objects: TypeAlias = list[dict[str, Any]]
Unnest: TypeAlias = Callable[[Any], Iterable[Any]]  # maps a top-level value to the records inside it

_MAX_DEPTH = 16  # how deep to search for lists
_WRAPPER_KEYS = ("data", "items", "results", "rows", "texts")


class NestedTable(NamedTuple):
    unnest: Unnest
    options: ReadOptions  # with column names relative to the inner records


def find_path(name: str, sample: Objects) -> CellPath | None:
    """The path of a field that some record has. A key that contains dots takes precedence over a nested field."""
    dotted = tuple(int(step) if step.isdecimal() and len(step) < 10 else step for step in name.split("."))
    return next((path for path in [(name,), dotted] for record in sample if get_cell(record, path) is not ABSENT), None)


def are_objects(items: Iterable[Any]) -> bool:
    return all(isinstance(item, dict) for item in items)


def find_nested_table(sample: Objects, options: ReadOptions, source: Source) -> NestedTable | None:
    """Returns None if the top-level values are the records themselves."""
    if options.text and isinstance(options.text[0], int):
        return None
    lists = _find_lists(sample)
    if texts := _find_texts(sample, options):
        # A wrapper's constant status message, such as "OK", is not the corpus.
        others = [".".join(keys) for keys, items in lists.items() if _may_contain_texts(keys[-1], items[0])]
        if others and not options.text and len(set(texts)) == 1:
            problem = f"the texts could be {short_repr(texts[0])}, or be inside {short_repr(others)}"
            remedy = f"Choose with --text NAME (in Python, text=...). For a field of the list, write {others[0]}.NAME."
            raise ambiguity_error(source, problem, sample, remedy)
        return None
    # A record may have its text under an unknown name, and also a list of something else.
    has_prose = any(" " in cell for cell in sample[0].values() if isinstance(cell, str))
    is_wrapper = len(sample) == 1 and (bool(options.text) or not has_prose)
    found = []
    for keys, items in lists.items():
        inner = _relative_options(options, keys)
        if (is_wrapper or inner.text != options.text) and are_objects(items) and _find_texts(items, inner):
            found.append(NestedTable(functools.partial(_nested_items, keys), inner))
    if not found and len(sample) == 1:
        heads = {unnest: list(itertools.islice(unnest(sample[0]), 3)) for unnest in (_by_rows, _by_columns)}
        found = [NestedTable(unnest, options) for unnest, head in heads.items() if _find_texts(head, options)]
    if len(found) > 1:
        remedy = "Name the list too, as in --text data.text (in Python, text=...), or write the file as JSON Lines."
        raise ambiguity_error(source, "it contains several tables that fit", sample, remedy)
    return found[0] if found else None


def _find_texts(values: list[Any], options: ReadOptions) -> list[Any]:
    """The scalar values under the requested name, or else under any common name for texts."""
    records = [value for value in values if isinstance(value, dict)]
    names = [str(options.text[0])] if options.text else TEXT_NAMES & {fold_name(key) for row in records for key in row}
    cells = (get_cell(record, path) for name in names if (path := find_path(name, records)) for record in records)
    return [cell for cell in cells if cell is not ABSENT and not isinstance(cell, dict | list)]


def _may_contain_texts(key: str, item: Any) -> bool:
    return fold_name(key) not in LABEL_NAMES and (isinstance(item, dict) or " " in str(item) or key in _WRAPPER_KEYS)


def _relative_options(options: ReadOptions, keys: tuple[str, ...]) -> ReadOptions:
    """Removes the path of a list from the column names, so that "data.text" becomes "text"."""
    prefix = fold_name(".".join(keys)) + "."

    def relative(name: Column) -> Column:
        return fold_name(name)[len(prefix) :] if isinstance(name, str) and fold_name(name).startswith(prefix) else name

    label = options.label and tuple(map(relative, options.label))
    return dataclasses.replace(options, text=tuple(map(relative, options.text)), label=label)


def _find_lists(records: Objects, keys: tuple[str, ...] = ()) -> dict[tuple[str, ...], list[Any]]:
    """The first items of each nested list, by the keys that lead to it."""
    if len(keys) >= _MAX_DEPTH:
        return {}
    children: dict[str, Objects] = {}
    found: dict[tuple[str, ...], list[Any]] = {}
    for record in records:
        for key, cell in itertools.islice(record.items(), 1000):
            items = cell[:HEAD_ROWS] if isinstance(cell, list) else [cell]
            if isinstance(cell, list) and items:
                found.setdefault((*keys, key), items)
            children.setdefault(key, []).extend(item for item in items if isinstance(item, dict))
    for key, objects in children.items():
        found |= _find_lists(objects[:HEAD_ROWS], (*keys, key))
    return found


def _nested_items(keys: tuple[str, ...], value: Any) -> Iterator[Any]:
    """Yields the items of a nested list, each extended with the scalar fields of the objects around it."""
    if not keys or not isinstance(value, dict):
        yield value
        return
    child = value.get(keys[0])
    scalars = {key: cell for key, cell in value.items() if not isinstance(cell, dict | list)}
    inherited = {f"parent.{key}" if fold_name(key) in TEXT_NAMES else key: cell for key, cell in scalars.items()}
    for element in child if isinstance(child, list) else [] if child is None else [child]:
        for item in _nested_items(keys[1:], element):
            if isinstance(item, dict):
                item = item | {f"parent.{key}" if key in item else key: cell for key, cell in inherited.items()}
            yield item


def _by_rows(document: dict[str, Any]) -> Iterator[Any]:
    """Yields the records of pandas's orient="split" or orient="index"."""
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        for row in rows:
            is_complete = isinstance(row, list) and len(row) == len(names)
            yield dict(zip(map(str, names), row, strict=True)) if is_complete else row
    elif are_objects(document.values()):
        # Numeric inner keys are row names, as in orient="columns", unless the outer keys are numeric too.
        inner_keys = (key for record in document.values() for key in record)
        if all(map(str.isdecimal, document)) or not all(map(str.isdecimal, inner_keys)):
            yield from ({"key": key} | record for key, record in document.items())


def _by_columns(document: dict[str, Any]) -> Iterator[Any]:
    """Yields the records of a document that has a list for each column, or an object, as in pandas's default."""
    columns = {name: cells for name, cells in document.items() if isinstance(cells, list | dict)}
    indices = [list(cells) if isinstance(cells, dict) else range(len(cells)) for cells in columns.values()]
    if indices and all(index == indices[0] for index in indices):
        yield from ({name: cells[key] for name, cells in columns.items()} for key in indices[0])
