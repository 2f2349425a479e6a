"""Reads the files of a corpus in batches, and keeps track of what it passed over."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from lexarray.base import row_errors
from lexarray.files.cells import alike
from lexarray.files.formats.folder import Folder
from lexarray.files.formats.registry import detect_layout
from lexarray.files.layout import Layout, Skipped
from lexarray.files.pipe import Pipe
from lexarray.files.request import ReadOptions
from lexarray.files.rows import Batch, batches
from lexarray.files.source import Source


class CorpusReader:
    """What `lx.Corpus` is the public form of."""

    def __init__(self, sources: Sequence[Source], request: ReadOptions) -> None:
        self.sources, self.request, self.current, self.warns = sources, request, 0, True
        self._layouts: dict[int, tuple[object, Layout]] = {}
        self.notes: list[str] = []
        self.bad_rows: list[str] = []

    def layout(self, at: int) -> Layout:
        source = self.sources[at]
        version = source.version()
        if at not in self._layouts or self._layouts[at][0] != version:
            seen = source.so_far() if isinstance(source, Pipe) else source
            self._layouts[at] = (
                version,
                seen.layout(self.request) if isinstance(seen, Folder) else detect_layout(seen, self.request),
            )
        return self._layouts[at][1]

    def batches(self, labels: bool = False, cells: bool = False) -> Iterator[Batch]:
        passed = []
        for self.current, source in enumerate(self.sources):  # noqa: B020
            layout = self.layout(self.current)
            passed.append(Skipped(source, layout.unit, self.request.bad_rows))
            yield from batches(source, layout, self.request, passed[-1], labels, cells)
        self.bad_rows = [problem for one in passed for _, problem in sorted(one.bad)]
        self.report([note for one in passed for note in one.notes()])

    def report(self, notes: list[str]) -> None:
        was, self.notes = self.notes, notes
        if notes and notes != was and self.warns:
            more = [f"and {len(notes) - 20:,} more, which corpus.notes lists"] * (len(notes) > 20)
            warnings.warn("\n".join(notes[:20] + more), stacklevel=4)

    @contextlib.contextmanager
    def naming_rows(self) -> Iterator[None]:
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
        for batch in self.batches():
            for row in rows:
                if 0 <= row - first < len(batch.texts):
                    places[row] = batch.source, self.layout(self.current).unit, batch.numbers[row - first]
            if (first := first + len(batch.texts)) > max(rows):
                break
        return places

    def as_labels(self, found: list[Any]) -> list[Any] | None:
        return alike(found) if self.request.label or any(label is not None for label in found) else None
