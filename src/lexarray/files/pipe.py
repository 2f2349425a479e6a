"""Standard input, read as it arrives."""

import io
import os
import select
import sys
from collections.abc import Callable, Iterator
from typing import IO

from lexarray.base.errors import ReadError
from lexarray.files.detection.heuristics import HEAD_ROWS
from lexarray.files.formats.registry import detect_layout
from lexarray.files.request import ReadOptions
from lexarray.files.source import HEAD_SIZE, Source, resolve_codec

_PAUSE = 0.1  # seconds without input, after which what has come is answered


class Pipe(Source):
    """Whole lines that have arrived. With `rest`, its one reading goes on to those that follow."""

    name, size, position = "standard input", 1, 0

    def __init__(self, taken: bytes, encoding: str, errors: str, rest: Callable[[], Iterator[bytes]] | None = None):
        self._taken, self.encoding, self.errors, self._rest = taken, resolve_codec(encoding), errors, rest

    def version(self) -> object:
        return None

    def so_far(self) -> "Pipe":
        return Pipe(self._taken[: self._taken.rfind(b"\n") + 1], self.encoding, self.errors)

    def ending(self) -> str:
        return "\n"

    def _raw(self) -> IO[bytes]:
        return io.BytesIO(self._taken)

    def _blocks(self) -> Iterator[bytes]:
        yield self._taken
        yield from self._rest() if self._rest else ()

    def _undecodable(self, error: UnicodeError) -> ReadError:
        return self.error(f"some bytes are not {self.encoding.removesuffix('-sig')}. Name their --encoding.")


def standard_input(request: ReadOptions, encoding: str, errors: str) -> Source:
    """A Pipe if the input is lines or JSON Lines, and has paused or is long. Otherwise a copy of all of it."""

    def reading(taken: bytes) -> object:
        """What the lines so far would be read as; None unless each can be answered by itself."""
        try:
            layout = detect_layout(Pipe(taken, encoding, errors).so_far(), request)
        except ReadError:
            return None
        return (layout.format, layout.columns.text) if layout.format in ("lines", "jsonl") else None

    def rest() -> Iterator[bytes]:
        seen = taken
        while block := _block():
            # Until a file's worth of first rows has come, they may still turn out to be a table's.
            if len(seen) < HEAD_SIZE and seen.count(b"\n") < HEAD_ROWS and reading(seen := seen + block) != first:
                raise ReadError(
                    "standard input began as texts, and what follows looks like a table. Say which it is with "
                    "--input-format lines or --input-format csv."
                )
            yield block

    taken = b""
    while len(taken) < HEAD_SIZE and (block := _block()):
        taken += block
        has_line = bool(taken[: taken.rfind(b"\n") + 1].strip())
        if has_line and (len(taken) >= HEAD_SIZE or not _has_more()) and (first := reading(taken)):
            return Pipe(taken, encoding, errors, rest)
    return Source("-", encoding, errors, taken)


def _block() -> bytes:
    return os.read(sys.stdin.fileno(), 1 << 20)


def _has_more() -> bool:
    return sys.platform != "win32" and bool(select.select([sys.stdin], [], [], _PAUSE)[0])
