"""Atomic writes: a file is written completely or not at all."""

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from lexarray.base.types import PathLike

_OUT_OF_SPACE = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def _create_temporary(path: PathLike) -> tuple[Path, Path]:
    """Returns the file that `path` resolves to, and a new empty file in the same folder."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "This is a folder or a device; give the name of a file", os.fspath(path))
    temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        message = f"Cannot write in the folder {target.parent} ({error.strerror})"
        raise OSError(error.errno, message, os.fspath(path)) from None
    return target, temporary


def check_writable(path: PathLike) -> None:
    _create_temporary(path)[1].unlink()


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a temporary path, which is renamed to `path` if the block succeeds and is removed otherwise."""
    with AtomicFiles() as files:
        yield files.new(path)


class AtomicFiles:
    """Files that belong together: all are written in full before any is renamed into place."""

    def __init__(self) -> None:
        self._pending: list[tuple[Path, Path, int]] = []  # target, temporary file, permissions
        self._outdated: list[Path] = []

    def new(self, path: PathLike) -> Path:
        """Returns the temporary file that will become `path`."""
        target, temporary = _create_temporary(path)
        mode = (target if target.exists() else temporary).stat().st_mode
        self._pending.append((target, temporary, stat.S_IMODE(mode)))
        temporary.chmod(0o600)
        return temporary

    def remove(self, path: Path) -> None:
        """Deletes `path` if the block succeeds, even if it was given to `new`."""
        self._outdated.append(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, failure: BaseException | None, traceback: object) -> None:
        try:
            if failure is None:
                self._commit()
            elif isinstance(failure, OSError) and failure.errno in _OUT_OF_SPACE and self._pending:
                raise failure
        except OSError as error:
            if error.errno not in _OUT_OF_SPACE:
                raise
            # A failed write names no file, or a temporary one.
            names = {os.fspath(temporary): target for target, temporary, _ in self._pending}
            name = names.get(error.filename, self._pending[-1][0])
            raise OSError(error.errno, f"Could not write ({os.strerror(error.errno)})", os.fspath(name)) from None
        finally:
            for _, temporary, _ in self._pending:
                temporary.unlink(missing_ok=True)

    def _commit(self) -> None:
        for _, temporary, mode in self._pending:
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            temporary.chmod(mode)
        try:
            self._rename()
        except (KeyboardInterrupt, SystemExit):  # stopping between two renames would mix new files with old ones
            self._rename()
            raise

    def _rename(self) -> None:
        for target, temporary, _ in self._pending:
            if temporary.exists():
                temporary.replace(target)
        for path in self._outdated:
            path.unlink(missing_ok=True)
