"""Reads one input file as bytes, text or lines, whatever its compression and encoding."""

import codecs
import contextlib
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

from lexarray import _core
from lexarray.base.archives import ArchiveError, decompressed
from lexarray.base.csv_parser import MAX_LINE
from lexarray.base.errors import ReadError
from lexarray.base.options import short_repr
from lexarray.base.types import PathLike

HEAD_LINES, HEAD_SIZE = 10_000, 2**18  # how many lines or characters are used to detect a file's layout
ENCODING_HINT = (
    "Name the file's encoding: --encoding cp949 for Korean Windows, --encoding cp1252 for Western Windows, "
    "--encoding utf-16 for Excel's Unicode text (in Python, encoding=...)."
)


class Head(NamedTuple):
    """The first lines of a file, and whether they are the entire file."""

    lines: list[str]
    is_complete: bool


class Source:
    """A file that can be read many times. Standard input ("-") and pipes are copied to disk to allow that."""

    _file: IO[bytes] | None = None

    def __init__(self, path: PathLike, encoding: str = "utf-8", errors: str = "strict", prefix: bytes = b"") -> None:
        """`prefix` is what has already been read from a pipe."""
        self.name = "standard input" if path == "-" else os.fspath(path)
        self.path, self.encoding, self.errors = Path(path).absolute(), resolve_codec(encoding), errors
        # These may look like regular files, but on macOS opening one again shares the first handle's position.
        is_descriptor = self.path == Path("/dev/stdin") or self.path.parent == Path("/dev/fd")
        if path == "-" or is_descriptor or not self.path.is_file():
            with (
                contextlib.nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream,
                tempfile.NamedTemporaryFile(prefix="lexarray-", delete=False) as copy,
            ):
                self.path = Path(copy.name)
                weakref.finalize(self, _remove_copy, self.path, os.getpid())
                copy.write(prefix)
                shutil.copyfileobj(stream, copy)
        self.size = self.path.stat().st_size

    def settings(self) -> dict[str, Any]:
        """What the pickle of a Corpus stores about this file."""
        return {name: getattr(self, name) for name in ("name", "encoding", "errors", "size")} | {"path": str(self.path)}

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> "Source":
        """Restores a source without accessing its file, which may be on another machine."""
        source = cls.__new__(cls)
        vars(source).update(settings, path=Path(settings["path"]))
        return source

    @property
    def position(self) -> int:
        """How many of the file's `size` bytes the latest pass has read."""
        return 0 if self._file is None else self.size if self._file.closed else self._file.tell()

    def version(self) -> object:
        """A value that changes when the file does."""
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns

    def error(self, problem: str, line: int | None = None, unit: str = "line") -> ReadError:
        return ReadError(f"{self.name}: {problem}" if line is None else f"{self.name}, {unit} {line}: {problem}")

    def _open_raw(self) -> IO[bytes]:
        return open(self.path, "rb")

    @contextlib.contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], str]]:
        """Yields the decompressed bytes as a file, and the suffix of its name (".csv" for "a.csv.gz")."""
        try:
            with self._open_raw() as self._file, decompressed(self._file, self.name) as (file, name):
                yield file, PurePath(name).suffix
        except ArchiveError as error:
            raise self.error(f"{error}.") from None

    def _byte_blocks(self) -> Iterator[bytes]:
        with self.open() as (file, _):
            yield from iter(lambda: file.read(1 << 16), b"")

    def chunks(self) -> Iterator[str]:
        """Yields the decoded text in chunks, which may end in the middle of a line."""
        decoder = codecs.getincrementaldecoder(self.encoding)(self.errors)
        try:
            yield from map(decoder.decode, self._byte_blocks())
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise self._decoding_error(error) from None

    def start(self, min_size: int) -> str:
        """The start of the text: at least `min_size` characters, unless the file is shorter."""
        return read_at_least(self.chunks(), min_size)

    def line_ending(self) -> str:
        """LF, unless the file ends its lines with CR instead. Any other CR is ordinary text."""
        if "\n" not in (start := self.start(1)):
            start = self.start(1 << 20)
        first, newline, rest = start.partition("\n")
        pieces = first.rstrip("\r").split('"')
        unquoted_crs = sum(piece.count("\r") for piece in pieces[::2])
        # Excel for Mac ends rows with CR and keeps LF inside cells, and editors add a final LF.
        is_lf_in_cell = unquoted_crs > 0 and len(pieces) % 2 == 0 and "\r" in rest.replace("\r\n", "")
        return "\r" if ("\r" in first and not newline) or is_lf_in_cell or (unquoted_crs > 2 and not rest) else "\n"

    def line_blocks(self, skip: int = 0) -> Iterator[str]:
        """Yields strings of complete lines, after the first `skip` lines. Only the last may lack its line ending."""
        pending: list[str] = []
        ending, pending_size, lines_read = self.line_ending(), 0, 0
        for chunk in self.chunks():
            end = chunk.rfind(ending) + 1
            if pending_size + (chunk.index(ending) if end else len(chunk)) > MAX_LINE:
                raise self.error(f"it is longer than the limit of {MAX_LINE:,} characters. Split it.", lines_read + 1)
            if end:
                block, count = "".join([*pending, chunk[:end]]), _core.count_char(chunk, ord(ending))
                if lines_read + count > skip:
                    yield block.split(ending, skip - lines_read)[-1] if skip > lines_read else block
                pending, pending_size, lines_read = [], 0, lines_read + count
            pending.append(chunk[end:])
            pending_size += len(chunk) - end
        if pending_size and lines_read >= skip:
            yield "".join(pending)

    def lines(self, skip: int = 0) -> Iterator[list[str]]:
        """Yields the same blocks as lists of lines without their endings. The CR of a CRLF is kept."""
        ending = self.line_ending()
        return (block.removesuffix(ending).split(ending) for block in self.line_blocks(skip))

    def head(self, skip: int = 0) -> Head:
        head: list[str] = []
        for lines in self.lines(skip):
            head += lines
            if len(head) > HEAD_LINES or (len(head) > 10 and sum(map(len, head)) > HEAD_SIZE):
                return Head(head, is_complete=False)
        return Head(head, is_complete=True)

    def _decoding_error(self, error: UnicodeError) -> ReadError:
        """Reads the file again to find the line number, since the decoder knows only the offset in its block."""
        decoder, line = codecs.getincrementaldecoder(self.encoding)(), 1
        with self.open() as (file, _), contextlib.suppress(UnicodeError):
            while chunk := file.readline(1 << 16):
                line += decoder.decode(chunk).count("\n")
        found = f" ({error.object[error.start : error.end]!r})" if isinstance(error, UnicodeDecodeError) else ""
        return self.error(f"the bytes here{found} are not {self.encoding.removesuffix('-sig')}. {ENCODING_HINT}", line)


def read_at_least(chunks: Iterator[str], min_size: int) -> str:
    """Joins the next chunks until there are `min_size` characters, or no chunks are left."""
    taken = []
    while min_size > 0 and (chunk := next(chunks, None)) is not None:
        taken.append(chunk)
        min_size -= len(chunk)
    return "".join(taken)


def resolve_codec(encoding: str) -> str:
    """Checks the name of an encoding. UTF-8 becomes utf-8-sig, which drops a byte-order mark."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise ReadError(f"There is no encoding {short_repr(encoding)}. Try utf-8, cp949, cp1252 or utf-16.") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _remove_copy(path: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # not when a forked worker exits
        path.unlink(missing_ok=True)
