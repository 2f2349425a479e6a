"""Opens the contents of a compressed file or an archive, which is recognized by its first bytes."""

import bz2
import contextlib
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import IO, Any

from isal import igzip, isal_zlib

from lexarray.base.errors import InputError
from lexarray.base.file_signatures import POINTERS, first_match
from lexarray.base.options import short_repr

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# ISA-L inflates three times as fast as zlib, but its compression is weaker.
_DECOMPRESSORS = COMPRESSORS | {".gz": igzip.open}
_MAGIC_NUMBERS = {rb"\x1f\x8b": ".gz", rb"BZh[1-9](1AY&SY|\x17rE8P)": ".bz2", rb"\xfd7zXZ\0": ".xz", b"PK\3\4": ".zip"}
_UNSUPPORTED = {
    **{pattern: f"this is {what}" for pattern, what in POINTERS.items()},
    rb"\x28\xb5\x2f\xfd": "this is compressed with Zstandard. Unpack it with zstd -d",
    rb"\x04\x22\x4d\x18": "this is compressed with LZ4. Unpack it with lz4 -d",
    rb"7z\xbc\xaf\x27\x1c": "this is a 7-Zip archive. Unpack it",
    rb"Rar!\x1a\x07": "this is a RAR archive. Unpack it",
    rb"(?s).{257}ustar(\x0000|  \0)": "this is a tar archive. Unpack it with tar -xf",
}
_IGNORED_MEMBER = re.compile(r"(^|/)(\.|__macosx|readme|licen[cs]e|thumbs\.db)|/$", re.IGNORECASE)
_READ_ERRORS: tuple[Any, ...] = OSError, EOFError, zlib.error, isal_zlib.error, lzma.LZMAError, zipfile.BadZipFile
MAX_LAYERS = 3


class ArchiveError(InputError):
    """The archive is damaged, or its format is not supported."""


def peek(file: IO[bytes], size: int = 512) -> bytes:
    """Returns the first bytes, and rewinds the file."""
    start = file.read(size)
    file.seek(0)
    return start


@contextlib.contextmanager
def decompressed(file: IO[bytes], name: str) -> Iterator[tuple[IO[bytes], str]]:
    """Yields the contents and their lowercased name. An .xlsx workbook is a zip archive, but is not unpacked."""
    name = name.lower()
    suffix = None  # of the innermost format so far
    try:
        with contextlib.ExitStack() as stack:
            for _ in range(MAX_LAYERS + 1):
                if (detected := _detect_format(peek(file))) is None:
                    break
                suffix = detected
                if suffix in COMPRESSORS:
                    file, name = stack.enter_context(_DECOMPRESSORS[suffix](file)), name.removesuffix(suffix)
                elif (member := _only_member(archive := _open_zip(file))) is None:
                    file.seek(0)
                    break
                else:
                    file, name = stack.enter_context(_open_member(archive, member)), member.lower()
            else:
                raise ArchiveError(f"it has more layers of compression than the limit of {MAX_LAYERS}. Unpack it")
            yield file, PurePath(name).name
    except _READ_ERRORS as error:
        if suffix is None or getattr(error, "errno", None):
            raise
        codec = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz"}.get(suffix)
        problem = f"the {codec} data is cut off or damaged" if codec else "this is not a readable .xlsx or .zip file"
        raise ArchiveError(f"{problem} ({error}). Copy it again") from None


def _detect_format(start: bytes) -> str | None:
    """Returns the suffix of the compression or archive format, if there is one."""
    if problem := first_match(_UNSUPPORTED, start):
        raise ArchiveError(problem)
    return first_match(_MAGIC_NUMBERS, start)


def _open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (UnicodeError, NotImplementedError) as error:  # what a damaged directory raises
        raise zipfile.BadZipFile(error) from None


def _only_member(archive: zipfile.ZipFile) -> str | None:
    """Returns the name of the only data file, or None for a workbook."""
    names = archive.namelist()
    if any(name.startswith("xl/") for name in names):
        return None
    if {"[Content_Types].xml", "mimetype"} & set(names):
        raise ArchiveError("this is an office document, but not an .xlsx workbook. Save it as .xlsx, CSV or text")
    if len(members := [name for name in names if not _IGNORED_MEMBER.search(name)]) != 1:
        raise ArchiveError(f"this zip archive contains {short_repr(members)}, not one file. Unpack it, and choose one")
    return members[0]


def _open_member(archive: zipfile.ZipFile, member: str) -> IO[bytes]:
    try:
        return archive.open(member)
    except (RuntimeError, UnicodeError, OSError) as error:  # a password, a rare compression method, or damage
        raise ArchiveError(f"this zip archive cannot be opened ({error}). Unpack it") from None
