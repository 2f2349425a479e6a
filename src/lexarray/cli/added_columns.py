"""Writes the user's table again, with the columns that a command adds."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import lexarray as lx
from lexarray.base.atomic_write import atomic_path
from lexarray.base.errors import InputError
from lexarray.cli.arguments import decode_argument
from lexarray.cli.table_output import TableOutput
from lexarray.cli.terminal import print_message
from lexarray.files import arrow, stdin
from lexarray.files.corpus import merge_batches, reader_of
from lexarray.files.rows import Batch
from lexarray.files.writing import parquet_append, tables

_BATCH_SIZE = 1_000_000  # characters
_ROW_GROUP_SIZE = 64_000_000  # characters; Parquet stores metadata for each column of each row group


class InputRows:
    """The rows of a corpus or, without one, the texts on the command line, read as the output `format` needs them."""

    def __init__(self, corpus: lx.Corpus | None, inputs: list[str], format: str) -> None:
        self.corpus, self.format = corpus, format
        self._texts = list(map(decode_argument, inputs))
        self._reader = reader_of(corpus) if corpus else None
        self._layouts = list(map(self._reader.layout, range(len(inputs)))) if self._reader else []
        self.is_pipe = self._reader is not None and isinstance(self._reader.sources[0], stdin.StdinStream)

    def batches(self, size: int = _BATCH_SIZE) -> Iterable[Batch]:
        if self._reader is None:
            return [Batch("", (), self._texts, [], [{"text": text} for text in self._texts])]
        return merge_batches(self._reader.batches(cells=self.format != "table"), 0 if self.is_pipe else size)

    def columns(self) -> list[str]:
        """The names of all columns. Any JSON record can add one, so this reads the whole input, unless it is a pipe."""
        names = {name: None for layout in self._layouts for name in layout.names}
        if not self.is_pipe:
            batches = (batch.cells for batch in self.batches())
            checked = tables.within_sheet_limits(batches) if self.format == "xlsx" else batches
            names |= {name: None for rows in checked for cells in rows for name in cells}
        return list(names)

    def parquet_schema(self) -> Any:
        """The Arrow schema, if all the inputs are Parquet files with the same one. Otherwise None."""
        if self._reader is None or any(layout.format != "parquet" for layout in self._layouts):
            return None
        return parquet_append.shared_schema(self._reader.sources)


class AddedCells(Protocol):
    def example(self) -> dict[str, Any]:
        """The name of each added cell, with a value of its type."""

    def of(self, texts: list[Any]) -> Sequence[dict[str, Any] | None]:
        """The added cells for each text, or None to leave its row out. It is called once for each batch, in order."""


def write_with_columns(rows: InputRows, new_cells: AddedCells, prefix: str, out: TableOutput) -> None:
    """Writes each row's cells, followed by the new ones. A name that the input has already gets the `prefix`."""
    schema = rows.parquet_schema() if out.format == "parquet" else None
    columns = rows.columns() if schema is None else schema.names
    added = renamed(new_cells.example(), columns, prefix)
    size = _ROW_GROUP_SIZE if out.format == "parquet" else _BATCH_SIZE

    def added_cells(texts: list[Any]) -> list[dict[str, Any] | None]:
        return [cells and dict(zip(added, cells.values(), strict=True)) for cells in new_cells.of(texts)]

    def types() -> dict[str, Any]:
        return tables.arrow_types(itertools.chain((batch.cells for batch in rows.batches(size)), [[added]]))

    def extended(batch: Batch) -> tables.Rows:
        if rows.is_pipe and (clashes := [name for cells in batch.cells for name in added if name in cells]):
            raise InputError(f"A record already has the field {clashes[0]!r}. With -o, the added one is renamed.")
        pairs = zip(batch.cells, added_cells(batch.texts), strict=True)
        return [cells | new for cells, new in pairs if new is not None]

    if out.path and rows.corpus and schema is not None:
        added_schema = arrow.pyarrow().schema(tables.arrow_types([[added]]))
        with atomic_path(out.path) as target:
            parquet_append.append_columns(rows.corpus, schema, added_schema, added_cells, target)
    else:
        out.write(map(extended, rows.batches(size)), [*columns, *added], types)


def renamed(example: dict[str, Any], input_columns: list[str], prefix: str) -> dict[str, Any]:
    """The added cells, under names that the input does not have."""
    taken = {name.strip().lower() for name in input_columns}
    added = {}
    for name, value in example.items():
        new_name = name
        while new_name in taken:
            new_name = prefix + new_name
        if new_name != name:
            print_message(f"Note: the input has a column {name!r}, so the added one is {new_name!r}.")
        added[new_name] = value
    return added
