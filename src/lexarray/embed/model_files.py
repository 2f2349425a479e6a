"""The files of a pretrained model, each pinned by its checksum."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from lexarray.base import storage
from lexarray.base.errors import InputError, LoadError, NotFoundError
from lexarray.base.hub import Repository
from lexarray.base.options import short_repr
from lexarray.base.signatures import pointer_in
from lexarray.base.state import State
from lexarray.base.types import Array, PathLike

_DTYPES = {f"{kind}{bits}": f"{kind.lower()}{bits // 8}" for kind in "IUF" for bits in (8, 16, 32, 64)} | {"BOOL": "?"}
_MOST_JSON_BYTES = 16 << 20


class ModelFiles:
    """Notes each file that is read. Once it was restored, it has only those, and only with their old contents."""

    def __init__(self, model: PathLike, revision: str | None) -> None:
        self._repository: Repository | None = Repository(model, revision)
        self.is_remote = self._repository.is_remote
        self.name = self._repository.name if self.is_remote else str(Path(model).expanduser().resolve())
        self.checksums: dict[str, str] = {}
        self._held: dict[str, Array] = {}
        self._is_pinned = False
        self._revision = revision

    @property
    def revision(self) -> str | None:
        return self._repository.revision if self._repository and self._repository.is_remote else self._revision

    def has(self, name: str) -> bool:
        if self._is_pinned or self._repository is None:
            return name in self.checksums
        return self._repository.file(name) is not None

    def read(self, name: str) -> bytes | None:
        """None if the model has no such file."""
        if self._is_pinned and name not in self.checksums:
            return None
        if self._repository is None:
            content = self._held[name].tobytes()
        elif (path := self._repository.file(name)) is not None:
            content = path.read_bytes()
            if pointer := pointer_in(content[:100]):
                raise InputError(f"The file {short_repr(name)} of {self.name} is {pointer}.")
        elif name in self.checksums:
            raise self._other_weights(f"it has no {short_repr(name)}")
        else:
            return None
        checksum = hashlib.sha256(content).hexdigest()
        if self.checksums.setdefault(name, checksum) != checksum:
            raise self._other_weights(f"its {short_repr(name)} differs")
        return content

    def needed(self, name: str) -> bytes:
        if (content := self.read(name)) is None:
            raise NotFoundError(f"{self.name} has no {short_repr(name)}. Check the name, or copy the model again.")
        return content

    def json(self, name: str, kind: type = dict) -> Any:
        """Empty if there is no such file."""
        if (content := self.read(name)) is None:
            return kind()
        try:
            found = json.loads(content) if len(content) <= _MOST_JSON_BYTES else None
        except (ValueError, RecursionError) as error:
            raise self.damaged(name, error) from None
        if not isinstance(found, kind):
            raise self.damaged(name, f"it is not a JSON {kind.__name__} of up to {_MOST_JSON_BYTES >> 20} MiB")
        return found

    def tensors(self, name: str) -> dict[str, Array]:
        """Not by safetensors' own reader, which copies them, and panics or hangs if memory runs out."""
        if (content := self.read(name)) is None:
            raise NotFoundError(
                f"{self.name} has no {short_repr(name)}, and weights in a pickle are never opened. Check the name, or "
                "save the model again with the library that made it."
            )
        try:
            return storage.tensors(np.frombuffer(content, np.uint8), _DTYPES)[0]
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise self.damaged(name, error) from None
        except KeyError as error:
            if not str(error).isupper():
                raise self.damaged(name, f"its header lacks {error}") from None
            raise InputError(f"{self.name} has weights of the type {error}. Save them as float32 or float16.") from None

    def damaged(self, name: str, cause: object) -> ValueError:
        return InputError(
            f"The file {short_repr(name)} of {self.name} is damaged ({cause}). Copy or download it again."
        )

    def _other_weights(self, cause: str) -> LoadError:
        place = self._repository.name if self._repository else self.name
        return LoadError(
            f"{place} is not the embedding model that this was made with: {cause}. Name a copy of that one, as in "
            "lx.load(path, embedder=folder) or --embedder, or fit again."
        )

    def state(self) -> State:
        settings = {"name": self.name, "remote": self.is_remote, "revision": self.revision, "checksums": self.checksums}
        names = {f"file{at}": name for at, name in enumerate(self.checksums)}
        if self._repository is None:
            return State(settings, {key: self._held[name] for key, name in names.items()})
        return State(
            settings, optional_arrays={key: functools.partial(self._array, name) for key, name in names.items()}
        )

    def _array(self, name: str) -> Array:
        return np.frombuffer(self.needed(name), np.uint8)

    @classmethod
    def restore(cls, state: State, elsewhere: PathLike | None) -> "ModelFiles":
        name, checksums = state.get("name", str), state.get("checksums", dict)
        is_remote, revision = state.get("remote", bool), state.get("revision", str | None)
        if elsewhere is not None:
            files = cls(elsewhere, None)
        elif state.arrays:
            files = cls.__new__(cls)
            files.name, files.is_remote, files._revision, files._repository = name, is_remote, revision, None
            files._held = {
                name: state.array(f"file{at}", np.uint8, None, mapped=True) for at, name in enumerate(checksums)
            }
        else:
            files = cls._found(name, revision if is_remote else None)
        files.checksums, files._is_pinned = checksums, True
        return files

    @classmethod
    def _found(cls, name: str, revision: str | None) -> "ModelFiles":
        try:
            return cls(name, revision)
        except (OSError, ValueError):
            raise LoadError(
                f"This needs the embedding model {short_repr(name)}, which is not there. Name a copy of it, as in "
                "lx.load(path, embedder=folder) or --embedder. What is saved with whole=True needs none."
            ) from None
