"""One input file as bytes or lines."""

import codecs
import contextlib
import gzip
import io
import itertools
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

from lexarray.base.options import shown
from lexarray.base.types import PathLike

MAX_LINE = 2**27  # characters, after decompression


class ReadError(ValueError):
    """A file cannot be read as asked. The message says where, and what to change."""


class Source:
    """A file that can be read many times. Standard input ("-") and pipes are copied to disk for that."""

    def __init__(self, path: PathLike, encoding: str = "utf-8") -> None:
        self.name = "standard input" if path == "-" else os.fspath(path)
        self.path = Path(path).absolute()
        try:
            "".encode(encoding)
        except LookupError:
            raise ReadError(f"There is no encoding {shown(encoding)}. Try utf-8, cp949, cp1252 or utf-16.") from None
        self.encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        self.suffix = Path(self.path.name.lower().removesuffix(".gz")).suffix
        self.is_spooled = path == "-" or not self.path.is_file()
        if self.is_spooled:
            with contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
                self._spool(stream)
        self.size = self.path.stat().st_size
        self._open: IO[bytes] | None = None

    def _spool(self, stream: IO[bytes]) -> None:
        with tempfile.NamedTemporaryFile(prefix="lexarray-", delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, _remove, self.path, os.getpid())
            shutil.copyfileobj(stream, copy)

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_open"} | {"path": os.fspath(self.path)}

    @staticmethod
    def from_settings(settings: dict[str, Any]) -> "Source":
        """Touches no file: it may lie on another machine."""
        source = Source.__new__(Source)
        vars(source).update(settings, path=Path(settings["path"]), _open=None)
        return source

    @property
    def position(self) -> int:
        """How many of its `size` bytes the latest reading has taken."""
        return 0 if self._open is None else self.size if self._open.closed else self._open.tell()

    def error(self, problem: str, line: int | None = None, unit: str = "line") -> ReadError:
        return ReadError(f"{self.name}: {problem}" if line is None else f"{self.name}, {unit} {line}: {problem}")

    @contextlib.contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with open(self.path, "rb") as file:
            self._open = file
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise self.error(f"the gzip data is cut off or damaged ({error}). Copy it again.") from None

    @contextlib.contextmanager
    def text(self) -> Iterator[IO[str]]:
        try:
            with self.binary() as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
                yield text
        except UnicodeError as error:
            raise self._undecodable(error) from None

    def lines(self) -> Iterator[str]:
        """Each line with its ending, which is LF, CRLF or CR and nothing else."""
        with self.text() as text:
            for number in itertools.count(1):
                if not (line := text.readline(MAX_LINE + 1)):
                    return
                if len(line) > MAX_LINE:
                    raise self.error(f"it is longer than the limit of {MAX_LINE:,} characters. Split it.", number)
                yield line

    def head(self, size: int = 1 << 16) -> str:
        with self.text() as text:
            return text.read(size)

    def _undecodable(self, error: UnicodeError) -> ReadError:
        """A text stream knows only the failure's place in its buffer, so this reads up to it again."""
        decoder, line = codecs.getincrementaldecoder(self.encoding)(), 1
        with self.binary() as file, contextlib.suppress(UnicodeError):
            while chunk := file.readline(1 << 16):
                line += decoder.decode(chunk).count("\n")
        found = f" ({error.object[error.start : error.end]!r})" if isinstance(error, UnicodeDecodeError) else ""
        return self.error(
            f"the bytes here{found} are not {self.encoding.removesuffix('-sig')}. Name the file's encoding: "
            "--encoding cp949 for Korean Windows, --encoding cp1252 for Western Windows, --encoding utf-16 for "
            "Excel's Unicode text (in Python, encoding=...).",
            line,
        )


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # not when a forked worker exits
        path.unlink(missing_ok=True)
