"""lx.read: files as a stream of texts."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from lexarray.base import options, row_errors
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.state import Saved, State
from lexarray.base.types import PathLike
from lexarray.files.formats.folder import Folder
from lexarray.files.pipe import standard_input
from lexarray.files.reader import CorpusReader
from lexarray.files.request import Column, ReadOptions, checked
from lexarray.files.rows import Batch, Row
from lexarray.files.source import Source


class Corpus(Saved):
    """The texts of one or more files. Each iteration reads them again, so they need not fit in memory."""

    _in_state = ("_reader",)

    def __init__(self, sources: Sequence[Source], request: ReadOptions) -> None:
        self._reader = CorpusReader(sources, request)

    @property
    def notes(self) -> list[str]:
        """What the latest complete reading passed over, such as titles and empty rows. The first one warns of it."""
        return self._reader.notes

    @property
    def bad_rows(self) -> list[str]:
        """For each row that it left out under `bad_rows="skip"`, where it is and what is wrong."""
        return self._reader.bad_rows

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(batch.texts for batch in self._reader.batches())

    def rows(self) -> Iterator[Row]:
        """Each text with its label, its place and the other cells of its row."""
        for batch in self._reader.batches(labels=True, cells=True):
            yield from map(Row, batch.texts, batch.labels, itertools.repeat(batch.source), batch.numbers, batch.cells)

    @cached_property
    def labels(self) -> list[Any] | None:
        """The label of each text, or None if there are no labels."""
        return self._reader.as_labels([label for batch in self._reader.batches(labels=True) for label in batch.labels])

    @property
    def progress(self) -> float:
        """How far the latest reading is, from 0 to 1."""
        sizes = [source.size for source in self._reader.sources]
        return (sum(sizes[: self._reader.current]) + self._reader.sources[self._reader.current].position) / (
            sum(sizes) or 1
        )

    def parts(self) -> list["Corpus"]:
        """A corpus for each file."""
        return [Corpus([source], self._reader.request) for source in self._reader.sources]

    def _state(self) -> State:
        """Where the texts lie and how to read them; not the texts."""
        return State(
            {
                "sources": [source.settings() for source in self._reader.sources],
                "options": dict(vars(self._reader.request)),
            }
        )

    def _restore(self, state: State) -> None:
        sources = [(Folder if "named" in one else Source).from_settings(one) for one in state.get("sources")]
        Corpus.__init__(self, sources, ReadOptions(**state.get("options")))

    def __repr__(self) -> str:
        return f"<Corpus of {options.short_repr([source.name for source in self._reader.sources])}>"


def read(
    path: PathLike | Sequence[PathLike],
    *,
    text: Column | Sequence[Column] | None = None,
    label: Column | Sequence[Column] | Literal[False] | None = None,
    label_separator: str | None = None,
    encoding: str = "utf-8",
    header: bool | None = None,
    skip: int | None = None,
    row_names: bool = False,
    delimiter: str | None = None,
    quotes: bool | None = None,
    escape: str | None = None,
    sheet: str | int | None = None,
    format: str | None = None,
    bad_rows: str = "error",
) -> Corpus:
    r"""Opens CSV, TSV, JSON, JSON Lines, Parquet, xlsx, fastText's format, one text a line, or a folder.

    A file may be packed with gzip, bzip2, xz or zip. One that can be read in two ways is an error, which names the
    option that decides.

    Args:
        path: a file, a folder with a subfolder for each label, "-" for standard input, or a list of these.
        text: a column's name, or its number from 0. Several are joined with a space, and "talk.first" is a nested
            field. By default the only column, or an obviously named one.
        label: likewise. Several columns of 0 and 1 give lists of their names, and False gives no labels.
        label_separator: what parts the labels within one cell.
        encoding: it is never guessed.
        header: whether the first row names the columns. By default it does, unless they are given by number.
        skip: how many lines stand above the table. By default titles are found.
        row_names: each row has one more cell than the header, at its start, as R writes it.
        delimiter, quotes: a table's separator, and whether double quotes enclose cells. By default as found.
        escape: what stands before a quote inside a cell, if it is not doubled: "\\" for Spark and R.
        sheet: the sheet of a workbook, if several could be meant.
        format: "csv", "json", "parquet", "xlsx", "fasttext" or "lines", if the file's start and name mislead.
        bad_rows: "skip" leaves out rows that cannot be read, and lists them in a warning.
    """
    given = {name: value for name, value in locals().items() if name not in ("path", "encoding")}
    return opened([path] if isinstance(path, str | os.PathLike) else list(path), encoding, checked(**given))


def opened(paths: Sequence[PathLike], encoding: str, request: ReadOptions, live: bool = False) -> Corpus:
    """With `live`, a corpus of standard input alone may give rows as they arrive, and then can be read only once."""
    if not paths:
        raise InputError("The list of files is empty. If it came from a pattern, nothing matched it.")
    errors = "surrogateescape" if request.bad_rows == "skip" else "strict"
    if live and list(paths) == ["-"]:
        sources = [standard_input(request, encoding, errors)]
    else:
        sources = [
            Folder(Path(one), encoding, errors, len(paths) > 1) if os.path.isdir(one) else Source(one, encoding, errors)
            for one in paths
        ]
    corpus = Corpus(sources, request)
    for at in range(len(sources)):
        reader_of(corpus).layout(at)  # a wrong column or encoding should fail here, not deep inside a fit
    return corpus


def texts_beside(parts: Iterable[Batch], labels: list[Any]) -> Iterator[str]:
    """The texts, while their labels are added to `labels`."""
    for batch in parts:
        labels += batch.labels
        yield from batch.texts


def gathered(parts: Iterable[Batch], size: int) -> Iterator[Batch]:
    """Batches of about `size` characters, which no longer tell their rows' places."""
    whole, held = Batch("", (), [], [], []), 0
    for batch in parts:
        whole.texts.extend(batch.texts)
        whole.labels.extend(batch.labels)
        whole.cells.extend(batch.cells)
        held += sum(map(len, batch.texts)) + 64 * (len(batch.texts) + sum(map(len, batch.cells)))
        if held >= size and whole.texts:
            yield whole
            whole, held = Batch("", (), [], [], []), 0
    if whole.texts:
        yield whole


def reader_of(corpus: Corpus) -> CorpusReader:
    return corpus._reader


row_errors.naming_rows.register(Corpus, lambda corpus: reader_of(corpus).naming_rows())
