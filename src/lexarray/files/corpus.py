"""lx.read: files as a stream of texts."""

import contextlib
import itertools
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from lexarray.base import options, row_errors
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.state import Saved, State
from lexarray.base.types import PathLike
from lexarray.files.cells import alike
from lexarray.files.detection.deciding import decide
from lexarray.files.formats.folder import Folder
from lexarray.files.layout import Layout, Skipped
from lexarray.files.pipe import Pipe, standard_input
from lexarray.files.request import Column, Request, checked
from lexarray.files.rows import Batch, Row, batches
from lexarray.files.source import Source


class Corpus(Saved):
    """The texts of one or more files. Each iteration reads them again, so they need not fit in memory.

    Attributes:
        notes: what the latest whole reading passed over, such as titles and empty rows. The first one warns of it.
        bad_rows: for each row that it left out under `bad_rows="skip"`, where it is and what is wrong.
    """

    _in_state = "_sources", "_request", "_current", "_layouts", "notes", "bad_rows"
    _warns = True

    def __init__(self, sources: Sequence[Source], request: Request) -> None:
        self._sources, self._request, self._current = sources, request, 0
        self._layouts: dict[int, tuple[object, Layout]] = {}
        self.notes: list[str] = []
        self.bad_rows: list[str] = []

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(batch.texts for batch in self._batches())

    def rows(self) -> Iterator[Row]:
        """Each text with its label, its place and the other cells of its row."""
        for batch in self._batches(labels=True, cells=True):
            yield from map(Row, batch.texts, batch.labels, itertools.repeat(batch.source), batch.numbers, batch.cells)

    @cached_property
    def labels(self) -> list[Any] | None:
        """The label of each text, or None if there are no labels."""
        return self._as_labels([label for batch in self._batches(labels=True) for label in batch.labels])

    @property
    def progress(self) -> float:
        """How far the latest reading is, from 0 to 1."""
        sizes = [source.size for source in self._sources]
        return (sum(sizes[: self._current]) + self._sources[self._current].position) / (sum(sizes) or 1)

    def parts(self) -> list["Corpus"]:
        """A corpus for each file."""
        return [Corpus([source], self._request) for source in self._sources]

    def _layout(self, at: int) -> Layout:
        source = self._sources[at]
        version = source.version()
        if at not in self._layouts or self._layouts[at][0] != version:
            seen = source.so_far() if isinstance(source, Pipe) else source
            self._layouts[at] = (
                version,
                seen.layout(self._request) if isinstance(seen, Folder) else decide(seen, self._request),
            )
        return self._layouts[at][1]

    def _batches(self, labels: bool = False, cells: bool = False) -> Iterator[Batch]:
        passed = []
        for self._current, source in enumerate(self._sources):  # noqa: B020
            layout = self._layout(self._current)
            passed.append(Skipped(source, layout.unit, self._request.bad_rows))
            yield from batches(source, layout, self._request, passed[-1], labels, cells)
        self.bad_rows = [problem for one in passed for _, problem in sorted(one.bad)]
        self._report([note for one in passed for note in one.notes()])

    def _report(self, notes: list[str]) -> None:
        was, self.notes = self.notes, notes
        if notes and notes != was and self._warns:
            more = [f"and {len(notes) - 20:,} more, which corpus.notes lists"] * (len(notes) > 20)
            warnings.warn("\n".join(notes[:20] + more), stacklevel=4)

    @contextlib.contextmanager
    def _naming_rows(self) -> Iterator[None]:
        """An error about rows then names them as an editor or a spreadsheet does, not by their count."""
        try:
            yield
        except (ValueError, TypeError) as error:
            if (rows := row_errors.rows_of(error)) and len(places := self._places(rows)) == len(rows):

                def described(rows: Sequence[int]) -> str:
                    files = itertools.groupby(map(places.__getitem__, rows), lambda place: place[:2])
                    return " and ".join(
                        f"{row_errors.numbered(unit, [number for *_, number in own])} of {name}"
                        for (name, unit), own in files
                    )

                row_errors.restate(error, described)
            raise

    def _places(self, rows: set[int]) -> dict[int, tuple[str, str, int]]:
        """Each one's file, "row" or "line", and number there. This reads the files again."""
        places, first = {}, 0
        for batch in self._batches():
            for row in rows:
                if 0 <= row - first < len(batch.texts):
                    places[row] = batch.source, self._layout(self._current).unit, batch.numbers[row - first]
            if (first := first + len(batch.texts)) > max(rows):
                break
        return places

    def _as_labels(self, found: list[Any]) -> list[Any] | None:
        return alike(found) if self._request.label or any(label is not None for label in found) else None

    def _state(self) -> State:
        """Where the texts lie and how to read them; not the texts."""
        return State({"sources": [source.settings() for source in self._sources], "options": dict(vars(self._request))})

    def _restore(self, state: State) -> None:
        sources = [(Folder if "named" in one else Source).from_settings(one) for one in state.get("sources")]
        Corpus.__init__(self, sources, Request(**state.get("options")))

    def __repr__(self) -> str:
        return f"<Corpus of {options.short_repr([source.name for source in self._sources])}>"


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


def opened(paths: Sequence[PathLike], encoding: str, request: Request, live: bool = False) -> Corpus:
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
        corpus._layout(at)  # a wrong column or encoding should fail here, not deep inside a fit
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
