"""`lx.read` and `lx.Corpus`: files as a stream of texts."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

from lexarray.base import row_errors
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.options import short_repr
from lexarray.base.state import Saved, State
from lexarray.base.types import PathLike
from lexarray.files.formats.folder import Folder
from lexarray.files.read_options import Column, ReadOptions, check_read_options
from lexarray.files.reader import CorpusReader
from lexarray.files.rows import Batch, Row
from lexarray.files.source import Source
from lexarray.files.stdin import open_stdin


class Corpus(Saved):
    """The texts of one or more files. Create one with `lx.read`.

    Each iteration reads the files again, so they need not fit in memory.

    Args:
        sources: The files and folders, as `lx.read` opened them.
        request: The options of `lx.read`, validated.
    """

    _in_state = ("_reader",)

    def __init__(self, sources: Sequence[Source], request: ReadOptions) -> None:
        self._reader = CorpusReader(sources, request)

    @property
    def notes(self) -> list[str]:
        """What the latest complete pass skipped, such as titles and empty rows. The first pass also warns of it."""
        return self._reader.notes

    @property
    def bad_rows(self) -> list[str]:
        """The location and the problem of each row that the latest complete pass left out under `bad_rows="skip"`."""
        return self._reader.bad_rows

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self._reader.text_batches())

    def rows(self) -> Iterator[Row]:
        """Iterates over the rows, with everything that the files say about each.

        Yields:
            A `Row` for each text, with its label, its location and the other cells of its row.

        Raises:
            ReadError: If a row is malformed, or the label column is ambiguous.
        """
        for batch in self._reader.batches(labels=True, cells=True):
            yield from map(Row, batch.texts, batch.labels, itertools.repeat(batch.source), batch.numbers, batch.cells)

    @cached_property
    def labels(self) -> list[Any] | None:
        """The label of each text, or None if there are no labels."""
        return self._reader.as_labels([label for batch in self._reader.batches(labels=True) for label in batch.labels])

    @property
    def progress(self) -> float:
        """The fraction of the input that the latest pass has read, from 0 to 1."""
        sources, current = self._reader.sources, self._reader.current
        sizes = [source.size for source in sources]
        return (sum(sizes[:current]) + sources[current].position) / (sum(sizes) or 1)

    def parts(self) -> list["Corpus"]:
        """Splits the corpus by file, for example to process the files in parallel.

        Returns:
            A corpus for each file or folder, with the same options.
        """
        return [Corpus([source], self._reader.options) for source in self._reader.sources]

    def _state(self) -> State:
        """Stores the paths and the options, but not the texts."""
        sources = [source.settings() for source in self._reader.sources]
        return State({"sources": sources, "options": dict(vars(self._reader.options))})

    def _restore(self, state: State) -> None:
        sources = [(Folder if "named" in saved else Source).from_settings(saved) for saved in state.get("sources")]
        # A release without one of these fields did not have that format.
        options = {"detects_conll": False, "detects_kakaotalk": False} | state.get("options")
        self._reader = CorpusReader(sources, ReadOptions(**options))

    def __repr__(self) -> str:
        return f"<Corpus of {short_repr([source.name for source in self._reader.sources])}>"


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
    r"""Opens CSV, TSV, JSON, JSON Lines, Parquet, xlsx, fastText's format, CoNLL, KakaoTalk, plain lines, or a folder.

    A file may be compressed with gzip, bzip2, xz or zip. If a file can be read in two ways, the error names the option
    that decides between them. From CoNLL columns, each text is a sentence's list of tokens, and each label its tags.
    A KakaoTalk export has a row for each message, with the columns "time", "sender" and "message".

    Args:
        path: A file, a folder with a subfolder for each label, "-" for standard input, or a list of these.
        text: The text column, by name or by index from 0. Several columns are joined with a space, and "talk.first" is
            a nested field. The default is the only column, or the one with a common name such as "text" or "review".
        label: The label column, given in the same way. Several 0/1 columns give lists of their names as labels, and
            False gives no labels. The default is the column with a common name such as "label", if there is one.
            In CoNLL it is the last column, and in CoNLL-U "upos".
        label_separator: The separator between the labels in one cell.
        encoding: The text encoding. It is never guessed.
        header: Whether the first row names the columns. By default it does, unless the columns are given by index.
        skip: The number of lines above the table. By default, title lines are detected.
        row_names: Whether each row starts with an extra cell that the header does not name, as R writes tables.
        delimiter: The character between cells, or "tab". By default it is detected.
        quotes: Whether double quotes enclose cells. By default this is detected.
        escape: The character before a quote inside a cell, if such quotes are not doubled: "\\" for Spark and R.
        sheet: The name or index of a workbook's sheet, if several could be meant.
        format: "csv", "json", "parquet", "xlsx", "fasttext", "conll", "kakaotalk" or "lines", if detection needs help.
        bad_rows: "error" raises at the first row that cannot be read. "skip" leaves such rows out, and lists them in a
            warning and in `Corpus.bad_rows`.

    Returns:
        A `Corpus`, which yields the texts each time that it is iterated over.

    Raises:
        ReadError: If a file is malformed or ambiguous, or lacks a requested column. A problem further down in a file
            is raised during iteration.
        InputError: If an option is invalid, or the list of files is empty.
        OSError: If a file cannot be opened.
    """
    given = {name: value for name, value in locals().items() if name not in ("path", "encoding")}
    return open_files(
        [path] if isinstance(path, str | os.PathLike) else list(path), encoding, check_read_options(**given)
    )


def open_files(paths: Sequence[PathLike], encoding: str, options: ReadOptions, live: bool = False) -> Corpus:
    """Opens the files. With `live`, standard input by itself may be streamed, and can then be read only once."""
    if not paths:
        raise InputError("The list of files is empty. If it came from a pattern, nothing matched it.")
    errors = "surrogateescape" if options.bad_rows == "skip" else "strict"
    if live and list(paths) == ["-"]:
        sources = [open_stdin(options, encoding, errors)]
    else:
        folder = functools.partial(Folder, named=len(paths) > 1)
        sources = [(folder if os.path.isdir(path) else Source)(path, encoding, errors) for path in paths]
    corpus = Corpus(sources, options)
    for index in range(len(paths)):
        reader_of(corpus).layout(index)  # a wrong column or encoding should fail here, not deep inside a fit
    return corpus


def texts_collecting_labels(batches: Iterable[Batch], labels: list[Any]) -> Iterator[str]:
    """Yields the texts and appends their labels to `labels`, so that one pass gives both."""
    for batch in batches:
        labels += batch.labels
        yield from batch.texts


def merge_batches(batches: Iterable[Batch], size: int) -> Iterator[Batch]:
    """Merges batches into ones of about `size` characters, which have no source or row numbers."""
    merged, merged_size = Batch("", (), [], [], []), 0
    for batch in batches:
        merged.texts.extend(batch.texts)
        merged.labels.extend(batch.labels)
        merged.cells.extend(batch.cells)
        merged_size += sum(map(len, batch.texts)) + 64 * (len(batch.texts) + sum(map(len, batch.cells)))
        if merged_size >= size and merged.texts:
            yield merged
            merged, merged_size = Batch("", (), [], [], []), 0
    if merged.texts:
        yield merged


def reader_of(corpus: Corpus) -> CorpusReader:
    """The corpus's reader, for other packages of lexarray."""
    return corpus._reader


row_errors.naming_rows.register(Corpus, lambda corpus: reader_of(corpus).naming_rows())
