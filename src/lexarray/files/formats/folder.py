"""A folder of text files, with a subfolder for each label."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lexarray.base.csv_parser import MAX_LINE
from lexarray.base.errors import ReadError
from lexarray.files.layout import Columns, Layout, Records, Skipped
from lexarray.files.request import ReadOptions
from lexarray.files.source import Source, resolve_codec

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx")


class Folder(Source):
    """Each file is one text. With `named`, a folder that has no subfolders is itself a label."""

    size = 1 << 20
    position = 0

    def __init__(self, path: Path, encoding: str, errors: str, named: bool) -> None:
        self.name, self.path, self.named = os.fspath(path), path.absolute(), named
        self.encoding, self.errors = resolve_codec(encoding), errors

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"named": self.named}

    def files(self) -> tuple[list[tuple[Path, str | None]], int]:
        """Each text's file and label, and how many files lie beside the labels' folders."""
        subfolders, loose = _listed(self.path)
        files: list[tuple[Path, str | None]] = []
        for folder in subfolders or [self.path]:
            deeper, texts = _listed(folder)
            if deeper:
                raise ReadError(
                    f"{folder} has subfolders of its own, and a label's folder holds only texts. Pass {folder} itself."
                )
            files += [(path, folder.name if subfolders or self.named else None) for path in texts]
        return files, len(loose) if subfolders else 0

    def layout(self, request: ReadOptions) -> Layout:
        for path, _ in self.files()[0][:1]:
            self._text(path)
        labels = {} if request.label is None else {"label": ("label",)}
        return Layout("folder", Columns([("text",)], labels), self._records, ("file", "text"), "file")

    def _records(self, source: Source, skipped: Skipped, with_cells: bool) -> Iterator[Records]:
        files, skipped.counts["skipped {:,} file(s) beside the label folders"] = self.files()
        for done, (path, label) in enumerate(files):
            self.position = self.size * done // len(files)
            record = {"file": os.path.join(self.name, path.relative_to(self.path)), "text": self._text(path)}
            yield [done + 1], [record if label is None else record | {"label": label}]

    def _text(self, path: Path) -> str:
        source = Source(path, self.encoding, self.errors)
        if set(_TABLES) & {suffix.lower() for suffix in path.suffixes[-2:]} and path.suffix.lower() != ".txt":
            raise source.error("in a folder each file is one text, and this is a table. Pass the files themselves.")
        if len(text := source.start(MAX_LINE + 1)) > MAX_LINE:
            raise source.error(f"it is longer than the limit of {MAX_LINE:,} characters. Split it.")
        return text.replace("\r\n", "\n").removesuffix("\n")


def _listed(folder: Path) -> tuple[list[Path], list[Path]]:
    entries = sorted(
        path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in _SYSTEM_FILES
    )
    return [path for path in entries if path.is_dir()], [path for path in entries if not path.is_dir()]
