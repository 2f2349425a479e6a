"""The texts and labels of a command's files, with the place of each row."""

from dataclasses import dataclass
from typing import Any, Self

import lexarray as lx
from lexarray.base.errors import InputError
from lexarray.cli.arguments import Reading
from lexarray.cli.terminal import read_with_progress
from lexarray.files.cells import unify_labels
from lexarray.files.corpus import reader_of


@dataclass
class LocatedRows:
    corpus: lx.Corpus
    texts: list[Any]
    labels: list[Any]
    sources: list[int]  # the index of each row's file
    numbers: list[int]  # its row of the sheet, or its line, counting from 1

    @classmethod
    def read(cls, corpus: lx.Corpus) -> Self:
        rows = cls(corpus, [], [], [], [])
        with read_with_progress("Reading", corpus) as batches:
            for batch in batches:
                rows.texts += batch.texts
                rows.labels += batch.labels
                rows.sources += [reader_of(corpus).current] * len(batch.texts)
                rows.numbers += batch.numbers
        rows.labels = unify_labels(rows.labels)
        return rows

    @property
    def has_several_files(self) -> bool:
        return len(reader_of(self.corpus).sources) > 1

    def file_of(self, row: int) -> str:
        return reader_of(self.corpus).sources[self.sources[row]].name

    def place(self, row: int, with_file: bool = False) -> str:
        """For example "row 7", or among several files "line 7 of a.csv"."""
        place = f"{reader_of(self.corpus).layout(self.sources[row]).unit} {self.numbers[row]}"
        return f"{place} of {self.file_of(row)}" if with_file or self.has_several_files else place


def read_labeled(reading: Reading, files: list[str]) -> LocatedRows:
    """Files without labels are an error."""
    rows = LocatedRows.read(reading.open(files, needs_labels=True))
    if not rows.texts:
        raise InputError(f"{files[0]} has no rows.")
    reader = reader_of(rows.corpus)
    if not any(reader.layout(index).columns.label for index in range(len(files))):
        raise InputError(f"{files[0]} has no obvious column of labels. Name it with --label NAME, or --label NUMBER.")
    return rows
