"""Tables that lie inside JSON objects, as APIs and pandas write them."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from lexarray.base.options import short_repr
from lexarray.files.cells import ABSENT, get_cell
from lexarray.files.detection.heuristics import HEAD_ROWS
from lexarray.files.layout import LABEL_NAMES, TEXT_NAMES, CellPath, ambiguity_error
from lexarray.files.request import Column, ReadOptions, folded
from lexarray.files.source import Source

Objects: TypeAlias = list[dict[str, Any]]
Unfolder: TypeAlias = Callable[[Any], Iterable[Any]]  # from one value of the file to the records in it

_MAX_DEPTH = 16  # at which lists are looked for
_WRAPPED = ("data", "items", "results", "rows", "texts")


class NestedTable(NamedTuple):
    unfold: Unfolder
    request: ReadOptions  # as it applies to the unfolded records


def find_path(name: str, sample: Objects) -> CellPath | None:
    """The way to a field that some record has. A key may hold dots itself."""
    dotted = tuple(int(step) if step.isdecimal() and len(step) < 10 else step for step in name.split("."))
    return next(
        (steps for steps in [(name,), dotted] for record in sample if get_cell(record, steps) is not ABSENT), None
    )


def are_objects(items: Iterable[Any]) -> bool:
    return all(isinstance(item, dict) for item in items)


def find_nested_table(sample: Objects, request: ReadOptions, source: Source) -> NestedTable | None:
    """None if the file's values are the records themselves."""
    if request.text and isinstance(request.text[0], int):
        return None
    lists = _lists_in(sample)
    if own := _texts_in(sample, request):
        # The one message of a wrapper, such as "OK", is not the corpus.
        rivals = [".".join(keys) for keys, items in lists.items() if _may_hold_texts(keys[-1], items[0])]
        if rivals and not request.text and len(set(own)) == 1:
            remedy = f"Choose with --text NAME (in Python, text=...). For a field of the list, write {rivals[0]}.NAME."
            raise ambiguity_error(
                source, f"the texts could be {short_repr(own[0])}, or lie in {short_repr(rivals)}", sample, remedy
            )
        return None
    # A record may have a text under an unknown name, and a list of something else.
    has_prose = any(" " in cell for cell in sample[0].values() if isinstance(cell, str))
    is_wrapper = len(sample) == 1 and (bool(request.text) or not has_prose)
    tables = [NestedTable(functools.partial(_items_at, keys), _within(request, keys)) for keys in lists]
    found = [
        table
        for table, items in zip(tables, lists.values(), strict=True)
        if (is_wrapper or table.request.text != request.text) and are_objects(items) and _texts_in(items, table.request)
    ]
    if not found and len(sample) == 1:
        starts = {unfold: list(itertools.islice(unfold(sample[0]), 3)) for unfold in (_by_rows, _by_columns)}
        found = [NestedTable(unfold, request) for unfold, start in starts.items() if _texts_in(start, request)]
    if len(found) > 1:
        remedy = "Name the list too, as in --text data.text (in Python, text=...), or write the file as JSON Lines."
        raise ambiguity_error(source, "it holds several tables that fit", sample, remedy)
    return found[0] if found else None


def _texts_in(records: list[Any], request: ReadOptions) -> list[Any]:
    """The single values under the name asked for, or under any usual one."""
    records = [record for record in records if isinstance(record, dict)]
    names = map(str, request.text[:1]) if request.text else TEXT_NAMES & {folded(key) for one in records for key in one}
    cells = (get_cell(record, steps) for name in names if (steps := find_path(name, records)) for record in records)
    return [cell for cell in cells if cell is not ABSENT and not isinstance(cell, dict | list)]


def _may_hold_texts(key: str, item: Any) -> bool:
    return folded(key) not in LABEL_NAMES and (isinstance(item, dict) or " " in str(item) or key in _WRAPPED)


def _within(request: ReadOptions, keys: tuple[str, ...]) -> ReadOptions:
    prefix = folded(".".join(keys)) + "."

    def short(column: Column) -> Column:
        return (
            folded(column)[len(prefix) :] if isinstance(column, str) and folded(column).startswith(prefix) else column
        )

    label = request.label and tuple(map(short, request.label))
    return dataclasses.replace(request, text=tuple(map(short, request.text)), label=label)


def _lists_in(records: Objects, keys: tuple[str, ...] = ()) -> dict[tuple[str, ...], list[Any]]:
    """The first items of each list, by the keys that lead to it."""
    inner: dict[str, Objects] = {}
    found: dict[tuple[str, ...], list[Any]] = {}
    for record in records if len(keys) < _MAX_DEPTH else ():
        for key, cell in itertools.islice(record.items(), 1000):
            items = cell[:HEAD_ROWS] if isinstance(cell, list) else [cell]
            if isinstance(cell, list) and items:
                found.setdefault((*keys, key), items)
            inner.setdefault(key, []).extend(item for item in items if isinstance(item, dict))
    for key, objects in inner.items():
        found |= _lists_in(objects[:HEAD_ROWS], (*keys, key))
    return found


def _items_at(keys: tuple[str, ...], value: Any) -> Iterator[Any]:
    """The items of a nested list, each with the single values of what holds it."""
    if not keys or not isinstance(value, dict):
        yield value
        return
    inner = value.get(keys[0])
    around = {
        f"parent.{key}" if folded(key) in TEXT_NAMES else key: cell
        for key, cell in value.items()
        if not isinstance(cell, dict | list)
    }
    for part in inner if isinstance(inner, list) else [] if inner is None else [inner]:
        for item in _items_at(keys[1:], part):
            if isinstance(item, dict):
                item = item | {f"parent.{key}" if key in item else key: cell for key, cell in around.items()}
            yield item


def _by_rows(document: dict[str, Any]) -> Iterator[Any]:
    """pandas's orient="split" and orient="index"."""
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        for row in rows:
            is_whole = isinstance(row, list) and len(row) == len(names)
            yield dict(zip(map(str, names), row, strict=True)) if is_whole else row
    elif are_objects(document.values()):
        # Numbers name the rows, unless they name the columns too.
        inner_keys = (key for record in document.values() for key in record)
        if all(map(str.isdecimal, document)) or not all(map(str.isdecimal, inner_keys)):
            yield from ({"key": key} | record for key, record in document.items())


def _by_columns(document: dict[str, Any]) -> Iterator[Any]:
    """A list for each column, or pandas's default: an object for each."""
    columns = {name: cells for name, cells in document.items() if isinstance(cells, list | dict)}
    places = [list(cells) if isinstance(cells, dict) else range(len(cells)) for cells in columns.values()]
    if places and all(one == places[0] for one in places):
        yield from ({name: cells[place] for name, cells in columns.items()} for place in places[0])
