"""Reads a folder of text files, with a subfolder for each label."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lexarray.base.csv_parser import MAX_LINE
from lexarray.base.errors import ReadError
from lexarray.base.types import PathLike
from lexarray.files.layout import Columns, Layout, Records, Scan
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import Source, resolve_codec

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx"}


class Folder(Source):
    """A folder in which each file is one text. With `named`, a folder without subfolders uses its name as the label."""

    size, position = 1 << 20, 0  # a nominal size, for progress bars

    def __init__(self, path: PathLike, encoding: str, errors: str, named: bool) -> None:
        self.name, self.path, self.named = str(Path(path)), Path(path).absolute(), named
        self.encoding, self.errors = resolve_codec(encoding), errors

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"named": self.named}

    def files(self) -> tuple[list[tuple[Path, str | None]], int]:
        """The path and label of each text, and the number of ignored files next to the label folders."""
        subfolders, top_level_files = _list_folder(self.path)
        files: list[tuple[Path, str | None]] = []
        for folder in subfolders or [self.path]:
            nested, texts = _list_folder(folder)
            if nested:
                raise ReadError(
                    f"{folder} has subfolders of its own, so it is not a label folder. Pass {folder} itself."
                )
            files += [(path, folder.name if subfolders or self.named else None) for path in texts]
        return files, len(top_level_files) if subfolders else 0

    def layout(self, options: ReadOptions) -> Layout:
        if files := self.files()[0]:
            self._read_text(files[0][0])  # so that a wrong encoding fails early
        labels = {} if options.label is None else {"label": ("label",)}
        return Layout("folder", Columns([("text",)], labels), self._records, ("file", "text"), "file")

    def _records(self, scan: Scan) -> Iterator[Records]:
        files, n_ignored = self.files()
        scan.skipped["skipped {:,} file(s) beside the label folders"] = n_ignored
        for index, (path, label) in enumerate(files):
            self.position = self.size * index // len(files)
            record = {"file": os.path.join(self.name, path.relative_to(self.path)), "text": self._read_text(path)}
            yield [index + 1], [record if label is None else record | {"label": label}]

    def _read_text(self, path: Path) -> str:
        source = Source(path, self.encoding, self.errors)
        if _TABLE_SUFFIXES & {suffix.lower() for suffix in path.suffixes[-2:]} and path.suffix.lower() != ".txt":
            raise source.error("in a folder each file is one text, but this is a table. Pass the files themselves.")
        if len(text := source.start(MAX_LINE + 1)) > MAX_LINE:
            raise source.error(f"it is longer than the limit of {MAX_LINE:,} characters. Split it.")
        return text.replace("\r\n", "\n").removesuffix("\n")


def _list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """The sorted subfolders and files, without hidden and system files."""
    paths = sorted(path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in _SYSTEM_FILES)
    return [path for path in paths if path.is_dir()], [path for path in paths if not path.is_dir()]
