"""lx.read: files as a stream of texts."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from lexarray.base import options
from lexarray.base.state import Saved, State
from lexarray.base.types import PathLike
from lexarray.files.folder import Folder
from lexarray.files.formats import ALIASES, READERS, format_of
from lexarray.files.request import Column, Request, Row
from lexarray.files.source import Source


class Corpus(Saved):
    """The texts of one or more files. Each iteration reads them again, so they need not fit in memory."""

    _in_state = "_sources", "_request", "_format", "_current"

    def __init__(self, sources: Sequence[Source | Folder], request: Request, format: str | None) -> None:
        self._sources, self._request, self._format = sources, request, format
        self._current = 0

    def __iter__(self) -> Iterator[str]:
        return (text for text, _ in self.rows())

    def rows(self) -> Iterator[Row]:
        """Each text with its label, or with None."""
        for self._current, source in enumerate(self._sources):  # noqa: B020
            if isinstance(source, Folder):
                yield from source.rows(self._request)
            else:
                yield from READERS[self._format or format_of(source, self._request)](source, self._request)

    def texts_noting(self, note: Callable[[Any], object]) -> Iterator[str]:
        """The texts, passing each one's label to `note`, so that one reading gives both."""
        for text, label in self.rows():
            note(label)
            yield text

    @functools.cached_property
    def labels(self) -> list[Any] | None:
        """The label of each text, or None if there are no labels."""
        labels = [label for _, label in self.rows()]
        return labels if self._request.label is not None or any(label is not None for label in labels) else None

    @property
    def notes(self) -> list[str]:
        """What the reading so far passed over, such as titles and empty rows."""
        return list(self._request.notes.values())

    @property
    def progress(self) -> float:
        """How far the latest reading is, from 0 to 1."""
        sizes = [source.size for source in self._sources]
        return (sum(sizes[: self._current]) + self._sources[self._current].position) / (sum(sizes) or 1)

    def parts(self) -> list["Corpus"]:
        """A corpus for each file."""
        return [Corpus([source], self._request, self._format) for source in self._sources]

    def _state(self) -> State:
        """Where the texts lie and how to read them; not the texts."""
        request = {name: value for name, value in vars(self._request).items() if name != "notes"}
        sources = [source.settings() for source in self._sources]
        return State({"sources": sources, "options": request | {"format": self._format}})

    def _restore(self, state: State) -> None:
        request = dict(state.settings["options"])
        sources = [(Folder if "named" in one else Source).from_settings(one) for one in state.settings["sources"]]
        format = request.pop("format")
        Corpus.__init__(self, sources, Request(**request), format)

    def __repr__(self) -> str:
        return f"<Corpus of {options.shown([source.name for source in self._sources])}>"


def read(
    path: PathLike | Sequence[PathLike],
    *,
    text: Column = None,
    label: Column = None,
    encoding: str = "utf-8",
    header: bool | None = None,
    delimiter: str | None = None,
    quotes: bool | None = None,
    sheet: str | int | None = None,
    format: str | None = None,
) -> Corpus:
    """Opens CSV, TSV, JSON Lines, a JSON array, Parquet, xlsx, one text a line, or a folder; gzipped or not.

    Args:
        path: a file, a folder with a subfolder for each label, "-" for standard input, or a list of these.
        text, label: a column's name, or its number from 0. By default the only column, or an obviously named one.
        encoding: it is never guessed.
        header: whether the first row names the columns. By default it does, unless they are given by number.
        delimiter, quotes: a table's separator, and whether double quotes enclose cells. By default as found.
        sheet: the sheet of a workbook, if several could be meant.
        format: "csv", "json", "parquet", "xlsx" or "lines", if the file's name and start mislead.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise ValueError("The list of files is empty. If it came from a pattern, nothing matched it.")
    if format is not None:
        format = options.choice("format", format, [*READERS, *ALIASES])
        delimiter = delimiter or ("\t" if format == "tsv" else None)
        format = ALIASES.get(format, format)
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"delimiter must be one character, or the word tab, not {options.shown(delimiter)}.")
    text, label = (
        column if isinstance(column, str) else options.whole_or_none(f"{role}, unless it is a name,", column, 0)
        for role, column in (("text", text), ("label", label))
    )
    sources = [
        Folder(Path(one), encoding, named=len(paths) > 1) if os.path.isdir(one) else Source(one, encoding)
        for one in paths
    ]
    corpus = Corpus(sources, Request(text, label, header, delimiter, quotes, sheet), format)
    for part in corpus.parts():
        next(part.rows(), None)  # a wrong column or encoding should fail here, not deep inside a fit
    return corpus


def in_batches(rows: Iterable[Row], size: int = 4_000_000) -> Iterator[tuple[list[str], list[Any]]]:
    """Texts and labels in lists of about `size` characters."""
    texts: list[str] = []
    labels: list[Any] = []
    held = 0
    for text, label in rows:
        texts.append(text)
        labels.append(label)
        held += len(text) + 64
        if held >= size:
            yield texts, labels
            texts, labels, held = [], [], 0
    if texts:
        yield texts, labels
