"""One input file as bytes, text or lines."""

import codecs
import contextlib
import functools
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

from lexarray.base.archives import ArchiveError, decompressed
from lexarray.base.csv_parser import MAX_LINE
from lexarray.base.errors import ReadError
from lexarray.base.options import short_repr
from lexarray.base.types import PathLike

HEAD_LINES, HEAD_SIZE = 10_000, 2**18  # how much of a file decides how it is read


class Head(NamedTuple):
    lines: list[str]
    is_whole: bool


class Source:
    """A file that can be read many times. Standard input ("-") and pipes are copied to disk for that."""

    _open: IO[bytes] | None = None

    def __init__(self, path: PathLike, encoding: str = "utf-8", errors: str = "strict", taken: bytes = b"") -> None:
        """`taken` is what has been read from a pipe already."""
        self.name = "standard input" if path == "-" else os.fspath(path)
        self.path, self.encoding, self.errors = Path(path).absolute(), resolve_codec(encoding), errors
        # These may look like regular files, but on macOS a second opening shares the first one's position.
        is_descriptor = self.path == Path("/dev/stdin") or self.path.parent == Path("/dev/fd")
        if path == "-" or is_descriptor or not self.path.is_file():
            with (
                contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream,
                tempfile.NamedTemporaryFile(prefix="lexarray-", delete=False) as copy,
            ):
                self.path = Path(copy.name)
                weakref.finalize(self, _remove, self.path, os.getpid())
                copy.write(taken)
                shutil.copyfileobj(stream, copy)
        self.size = self.path.stat().st_size

    def settings(self) -> dict[str, Any]:
        kept = {name: getattr(self, name) for name in ("name", "encoding", "errors", "size")}
        return kept | {"path": os.fspath(self.path)}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Source":
        """Touches no file: it may lie on another machine."""
        source = cls.__new__(cls)
        vars(source).update(settings, path=Path(settings["path"]))
        return source

    @property
    def position(self) -> int:
        """How many of its `size` bytes the latest reading has taken."""
        return 0 if self._open is None else self.size if self._open.closed else self._open.tell()

    def version(self) -> object:
        """Changes when the file does."""
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def error(self, problem: str, line: int | None = None, unit: str = "line") -> ReadError:
        return ReadError(f"{self.name}: {problem}" if line is None else f"{self.name}, {unit} {line}: {problem}")

    def _raw(self) -> IO[bytes]:
        return open(self.path, "rb")

    @contextlib.contextmanager
    def binary(self) -> Iterator[tuple[IO[bytes], str]]:
        """The unpacked contents, and the suffix of their name."""
        try:
            with self._raw() as self._open, decompressed(self._open, self.name) as (file, name):
                yield file, PurePath(name).suffix
        except ArchiveError as error:
            raise self.error(f"{error}.") from None

    def _blocks(self) -> Iterator[bytes]:
        with self.binary() as (file, _):
            yield from iter(functools.partial(file.read, 1 << 16), b"")

    def chunks(self) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(self.encoding)(self.errors)
        try:
            yield from map(decoder.decode, self._blocks())
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise self._undecodable(error) from None

    def start(self, size: int) -> str:
        """At least `size` characters, if there are as many."""
        taken, chunks = [], self.chunks()
        while size > 0 and (chunk := next(chunks, None)) is not None:
            taken.append(chunk)
            size -= len(chunk)
        return "".join(taken)

    def ending(self) -> str:
        """What ends a line: LF, unless the file has CR in its place. Any other CR is text."""
        if "\n" not in (start := self.start(1)):
            start = self.start(1 << 20)
        first, found, rest = start.partition("\n")
        pieces = first.rstrip("\r").split('"')
        breaks = sum(piece.count("\r") for piece in pieces[::2])
        # Excel for Mac ends rows with CR and keeps LF inside cells, and editors add a last LF.
        is_in_cell = breaks > 0 and len(pieces) % 2 == 0 and "\r" in rest.replace("\r\n", "")
        return "\r" if ("\r" in first and not found) or is_in_cell or (breaks > 2 and not rest) else "\n"

    def line_blocks(self, skip: int = 0) -> Iterator[str]:
        """The lines after the first `skip`, some at a time as one string. Only the last may lack its `ending`."""
        held: list[str] = []
        ending, size, done = self.ending(), 0, 0
        for chunk in self.chunks():
            end = chunk.rfind(ending) + 1
            if size + (chunk.index(ending) if end else len(chunk)) > MAX_LINE:
                raise self.error(f"it is longer than the limit of {MAX_LINE:,} characters. Split it.", done + 1)
            if end:
                block, count = "".join([*held, chunk[:end]]), chunk.count(ending)
                if done + count > skip:
                    yield block.split(ending, skip - done)[-1] if skip > done else block
                held, size, done = [], 0, done + count
            held.append(chunk[end:])
            size += len(chunk) - end
        if size and done >= skip:
            yield "".join(held)

    def lines(self, skip: int = 0) -> Iterator[list[str]]:
        """The same as lists of lines, without their `ending`. The CR of a CRLF stays."""
        ending = self.ending()
        return (block.removesuffix(ending).split(ending) for block in self.line_blocks(skip))

    def head(self, skip: int = 0) -> Head:
        taken: list[str] = []
        size = 0
        for lines in self.lines(skip):
            taken += lines
            size += sum(map(len, lines))
            if len(taken) > HEAD_LINES or (size > HEAD_SIZE and len(taken) > 10):
                return Head(taken, is_whole=False)
        return Head(taken, is_whole=True)

    def _undecodable(self, error: UnicodeError) -> ReadError:
        """A decoder knows only the failure's place in its block, so this reads up to it again."""
        decoder, line = codecs.getincrementaldecoder(self.encoding)(), 1
        with self.binary() as (file, _), contextlib.suppress(UnicodeError):
            while chunk := file.readline(1 << 16):
                line += decoder.decode(chunk).count("\n")
        found = f" ({error.object[error.start : error.end]!r})" if isinstance(error, UnicodeDecodeError) else ""
        return self.error(f"the bytes here{found} are not {self.encoding.removesuffix('-sig')}. {ENCODING_HINT}", line)


ENCODING_HINT = (
    "Name the file's encoding: --encoding cp949 for Korean Windows, --encoding cp1252 for Western Windows, "
    "--encoding utf-16 for Excel's Unicode text (in Python, encoding=...)."
)


def resolve_codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ReadError(f"There is no encoding {short_repr(encoding)}. Try utf-8, cp949, cp1252 or utf-16.") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # not when a forked worker exits
        path.unlink(missing_ok=True)
