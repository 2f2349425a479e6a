"""A folder of text files, with a subfolder for each label."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lexarray.files.request import Request, Row
from lexarray.files.source import MAX_LINE, ReadError, Source

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx")


class Folder:
    """Each file is one text. With `named`, a folder that has no subfolders is itself a label."""

    def __init__(self, path: Path, encoding: str, named: bool) -> None:
        self.name, self._path, self._encoding, self._named = os.fspath(path), path.absolute(), encoding, named
        self.size, self.position = 1 << 20, 0

    def settings(self) -> dict[str, Any]:
        return {"name": self.name, "path": os.fspath(self._path), "encoding": self._encoding, "named": self._named}

    @staticmethod
    def from_settings(settings: dict[str, Any]) -> "Folder":
        folder = Folder(Path(settings["path"]), settings["encoding"], settings["named"])
        folder.name = settings["name"]
        return folder

    def rows(self, request: Request) -> Iterator[Row]:
        subfolders, loose = _listed(self._path)
        if subfolders and loose:
            request.note(self.name, "loose", f"skipped {len(loose):,} file(s) beside the label folders")
        files: list[tuple[Path, str | None]] = []
        for folder in subfolders or [self._path]:
            deeper, texts = _listed(folder)
            if deeper:
                raise ReadError(
                    f"{folder} has subfolders of its own, and a label's folder holds only texts. Pass {folder} itself."
                )
            # macOS gives Hangul names in decomposed form.
            label = unicodedata.normalize("NFC", folder.name) if subfolders or self._named else None
            files += [(path, label) for path in texts]
        for done, (path, label) in enumerate(files):
            source = Source(path, self._encoding)
            if source.suffix in _TABLES:
                raise source.error("in a folder each file is one text, and this is a table. Pass the files themselves.")
            if len(text := source.head(MAX_LINE + 1)) > MAX_LINE:
                raise source.error(f"it is longer than the limit of {MAX_LINE:,} characters. Split it.")
            self.position = self.size * done // len(files)
            yield text.replace("\r\n", "\n").removesuffix("\n"), label


def _listed(folder: Path) -> tuple[list[Path], list[Path]]:
    entries = sorted(
        path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in _SYSTEM_FILES
    )
    return [path for path in entries if path.is_dir()], [path for path in entries if not path.is_dir()]
