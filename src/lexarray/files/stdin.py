"""Reads standard input as it arrives, so that a command can answer each line before the input ends."""

import contextlib
import io
import os
import select
import sys
from collections.abc import Iterable, Iterator
from typing import IO

from lexarray.base.errors import ReadError
from lexarray.files.detection.heuristics import HEAD_ROWS
from lexarray.files.formats.registry import detect_layout
from lexarray.files.read_options import ReadOptions
from lexarray.files.source import HEAD_SIZE, Source, resolve_codec

_IDLE_SECONDS = 0.1  # after this long without input, the lines so far are processed


class StdinStream(Source):
    """The bytes `received` from standard input so far, followed by the `rest`, which can be read only once."""

    name, size, position = "standard input", 1, 0

    def __init__(self, received: bytes, encoding: str, errors: str, rest: Iterable[bytes] = ()) -> None:
        self._received, self.encoding, self.errors, self._rest = received, resolve_codec(encoding), errors, rest

    def version(self) -> object:
        return None

    def snapshot(self) -> "StdinStream":
        """A source of just the complete lines so far, which can be read many times."""
        return StdinStream(_complete_lines(self._received), self.encoding, self.errors)

    def line_ending(self) -> str:
        return "\n"

    def _open_raw(self) -> IO[bytes]:
        return io.BytesIO(self._received)

    def _byte_blocks(self) -> Iterator[bytes]:
        yield self._received
        yield from self._rest

    def _decoding_error(self, error: UnicodeError) -> ReadError:
        return self.error(
            f"some bytes are not {self.encoding.removesuffix('-sig')}. Name the encoding with --encoding."
        )


def open_stdin(options: ReadOptions, encoding: str, errors: str) -> Source:
    """Streams plain lines or JSON Lines, once input pauses or exceeds HEAD_SIZE. Copies any other input to disk."""

    def streaming_format(received: bytes) -> object:
        """The format and text columns of the lines so far, or None unless each line can be processed by itself."""
        with contextlib.suppress(ReadError):
            layout = detect_layout(StdinStream(received, encoding, errors).snapshot(), options)
            return (layout.format, layout.columns.text) if layout.format in ("lines", "jsonl") else None
        return None

    def rest(received: bytes, format: object) -> Iterator[bytes]:
        while block := _read_block():
            # Until there are as many rows as detection uses for a file, they may still turn out to be a table.
            if len(received) < HEAD_SIZE and received.count(b"\n") < HEAD_ROWS:
                received += block
                if streaming_format(received) != format:
                    remedy = "Say which it is with --input-format lines or --input-format csv."
                    raise ReadError(f"standard input began as texts, but what follows looks like a table. {remedy}")
            yield block

    received = b""
    while len(received) < HEAD_SIZE and (block := _read_block()):
        received += block
        is_ready = _complete_lines(received).strip() and (len(received) >= HEAD_SIZE or not _has_more_input())
        if is_ready and (format := streaming_format(received)):
            return StdinStream(received, encoding, errors, rest(received, format))
    return Source("-", encoding, errors, received)


def _complete_lines(data: bytes) -> bytes:
    return data[: data.rfind(b"\n") + 1]


def _read_block() -> bytes:
    return os.read(sys.stdin.fileno(), 1 << 20)


def _has_more_input() -> bool:
    return sys.platform != "win32" and bool(select.select([sys.stdin], [], [], _IDLE_SECONDS)[0])
