"""Reads the files of a corpus in batches, and keeps track of what was skipped."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from lexarray.base import row_errors
from lexarray.base.errors import ReadError
from lexarray.files.cells import unify_labels
from lexarray.files.formats.registry import detect_layout
from lexarray.files.layout import Layout, Scan
from lexarray.files.read_options import ReadOptions
from lexarray.files.rows import Batch, TextBatch, scan_batches, scan_texts
from lexarray.files.source import Source
from lexarray.files.stdin import StdinStream

_Part = TypeVar("_Part")
_Location = tuple[str, str, int]  # a file's name, "line" or "row", and the number of that line or row


class CorpusReader:
    """The implementation behind `lx.Corpus`, which other packages get from `reader_of`."""

    def __init__(self, sources: Sequence[Source], options: ReadOptions) -> None:
        self.sources, self.options = sources, options
        self.current = 0  # the index of the source that is being read
        self.warns = True
        self.notes: list[str] = []
        self.bad_rows: list[str] = []
        self._layouts: dict[int, tuple[object, Layout]] = {}

    def layout(self, index: int) -> Layout:
        """The layout of one source, which is detected again if its file has changed."""
        source = self.sources[index]
        version = source.version()
        if index not in self._layouts or self._layouts[index][0] != version:
            source = source.snapshot() if isinstance(source, StdinStream) else source
            self._layouts[index] = version, detect_layout(source, self.options)
        return self._layouts[index][1]

    def batches(self, labels: bool = False, cells: bool = False) -> Iterator[Batch]:
        read = functools.partial(scan_batches, with_labels=labels)
        return self._read_sources(read, lambda batch: len(batch.texts), cells)

    def text_batches(self) -> Iterator[TextBatch]:
        """Only the texts, which may be faster."""
        return self._read_sources(scan_texts, len, cells=False)

    def _read_sources(
        self, read: Callable[[Scan, Layout], Iterator[_Part]], count_rows: Callable[[_Part], int], cells: bool
    ) -> Iterator[_Part]:
        scans = []
        for index, source in enumerate(self.sources):
            self.current, n_rows = index, 0
            layout = self.layout(index)
            scans.append(scan := Scan(source, self.options, layout.unit, cells))
            for part in read(scan, layout):
                n_rows += count_rows(part)
                yield part
            if scan.bad_rows and not n_rows:
                raise ReadError(f"Every row is bad. {min(scan.bad_rows)[1]}")
        self.bad_rows = [problem for scan in scans for _, problem in sorted(scan.bad_rows)]
        self.report([note for scan in scans for note in scan.notes()])

    def report(self, notes: list[str]) -> None:
        """Stores the notes of a complete pass, and warns if they differ from those of the previous pass."""
        previous, self.notes = self.notes, notes
        if notes and notes != previous and self.warns:
            more = f"\nand {len(notes) - 20:,} more, which corpus.notes lists" if len(notes) > 20 else ""
            warnings.warn("\n".join(notes[:20]) + more, stacklevel=4)

    def as_labels(self, labels: list[Any]) -> list[Any] | None:
        """Converts the labels of a complete pass to one type. Returns None if none were requested or found."""
        if not self.options.label and all(label is None for label in labels):
            return None
        if not (tagged := self.tagged_files()):
            return unify_labels(labels)
        if any(layout.columns.label and layout.format != "conll" for layout in self._all_layouts()):
            raise ReadError(
                f"{tagged[0]} has a tag for each token, but another file a label for each text. Read them apart."
            )
        return labels

    def tagged_files(self) -> list[str]:
        """The names of the files whose labels are a tag for each token."""
        pairs = zip(self.sources, self._all_layouts(), strict=True)
        return [source.name for source, layout in pairs if layout.format == "conll" and layout.columns.label]

    def _all_layouts(self) -> Iterator[Layout]:
        return map(self.layout, range(len(self.sources)))

    @contextlib.contextmanager
    def naming_rows(self) -> Iterator[None]:
        """Within this context, an error about rows gives their file and line number in place of their index."""
        try:
            yield
        except (ValueError, TypeError) as error:
            rows = row_errors.rows_named_in(error)
            if rows and len(locations := self._locate(rows)) == len(rows):
                row_errors.reword_rows(error, functools.partial(_describe_rows, locations))
            raise

    def _locate(self, rows: set[int]) -> dict[int, _Location]:
        """Finds these rows by reading the files again."""
        locations, first = {}, 0
        for batch in self.batches():
            for row in rows:
                if 0 <= row - first < len(batch.texts):
                    locations[row] = batch.source, self.layout(self.current).unit, batch.numbers[row - first]
            if (first := first + len(batch.texts)) > max(rows):
                break
        return locations


def _describe_rows(locations: dict[int, _Location], rows: Sequence[int]) -> str:
    by_file = itertools.groupby((locations[row] for row in rows), lambda location: location[:2])
    parts = (f"{row_errors.format_numbers(unit, [n for *_, n in group])} of {name}" for (name, unit), group in by_file)
    return " and ".join(parts)
