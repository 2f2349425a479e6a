"""Opens what is inside a compressed file or an archive, known by its first bytes."""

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

from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.base.signatures import POINTERS

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_MAGIC_NUMBERS = {
    ".gz": rb"\x1f\x8b",
    ".bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    ".xz": rb"\xfd7zXZ\0",
    ".zip": rb"PK\x03\x04",
}
_UNSUPPORTED = {
    **{pattern: f"this is {what}" for pattern, what in POINTERS.items()},
    rb"\x28\xb5\x2f\xfd": "this is compressed with Zstandard. Unpack it with zstd -d",
    rb"\x04\x22\x4d\x18": "this is compressed with LZ4. Unpack it with lz4 -d",
    rb"7z\xbc\xaf\x27\x1c": "this is a 7-Zip archive. Unpack it",
    rb"Rar!\x1a\x07": "this is a RAR archive. Unpack it",
    rb".{257}ustar(\x0000|  \0)": "this is a tar archive. Unpack it with tar -xf",
}
_IGNORED_MEMBER = re.compile(r"(^|/)(\.|__macosx|readme|licen[cs]e|thumbs\.db)|/$", re.IGNORECASE)
MAX_LAYERS = 3


class ArchiveError(InputError):
    """Damaged, or packed in a way that is not read."""


def peek(file: IO[bytes], size: int = 512) -> bytes:
    start = file.read(size)
    file.seek(0)
    return start


@contextlib.contextmanager
def decompressed(file: IO[bytes], name: str) -> Iterator[tuple[IO[bytes], str]]:
    """The contents, and their name in lower case. A workbook, though it is a zip archive, stays whole."""
    name, kind = name.lower(), None
    try:
        with contextlib.ExitStack() as stack:
            for _ in range(MAX_LAYERS + 1):
                start = peek(file)
                for pattern, problem in _UNSUPPORTED.items():
                    if re.match(pattern, start, re.DOTALL):
                        raise ArchiveError(problem)
                if (
                    found := next((one for one in _MAGIC_NUMBERS if re.match(_MAGIC_NUMBERS[one], start)), None)
                ) is None:
                    break
                if (kind := found) in COMPRESSORS:
                    file, name = stack.enter_context(COMPRESSORS[kind](file)), name.removesuffix(kind)
                elif (member := _only_member(archive := zipfile.ZipFile(file))) is None:
                    file.seek(0)
                    break
                else:
                    file, name = stack.enter_context(_open_member(archive, member)), member.lower()
            else:
                raise ArchiveError(f"it is packed more than the limit of {MAX_LAYERS} times. Unpack it")
            yield file, PurePath(name).name
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if kind is None or getattr(error, "errno", None):
            raise
        what = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz"}.get(kind)
        problem = f"the {what} data is cut off or damaged" if what else "this is not a readable .xlsx or .zip file"
        raise ArchiveError(f"{problem} ({error}). Copy it again") from None


def _only_member(archive: zipfile.ZipFile) -> str | None:
    names = archive.namelist()
    if any(name.startswith("xl/") for name in names):
        return None
    if {"[Content_Types].xml", "mimetype"} & set(names):
        raise ArchiveError("this is an office document, but not an .xlsx workbook. Save it as .xlsx, CSV or text")
    if len(members := [name for name in names if not _IGNORED_MEMBER.search(name)]) != 1:
        raise ArchiveError(
            f"this zip archive holds {short_repr(members)}, not one file. Unpack it, and name what to read"
        )
    return members[0]


def _open_member(archive: zipfile.ZipFile, member: str) -> IO[bytes]:
    try:
        return archive.open(member)
    except RuntimeError as error:  # a password, or a rare method of compression
        raise ArchiveError(f"this zip archive cannot be opened ({error}). Unpack it") from None
