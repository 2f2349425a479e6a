"""The files of a pretrained model, each pinned by its checksum, and the modules that they describe."""

import hashlib
import json
import posixpath
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lexarray.base import storage
from lexarray.base.errors import InputError, LoadError, NotFoundError
from lexarray.base.file_signatures import describe_pointer
from lexarray.base.hub import Repository
from lexarray.base.options import short_repr
from lexarray.base.state import State
from lexarray.base.types import Array, PathLike

_DTYPES = {f"{kind}{bits}": f"{kind.lower()}{bits // 8}" for kind in "IUF" for bits in (8, 16, 32, 64)} | {"BOOL": "?"}
_MAX_JSON_BYTES = 16 << 20
_MAX_MODULES = 100


class ModelFiles:
    """Records the checksum of each file that is read. After `restore`, only those files and contents are accepted."""

    def __init__(self, model: PathLike, revision: str | None) -> None:
        self._repository: Repository | None = Repository(model, revision)
        self.is_remote = self._repository.is_remote
        self.name = self._repository.name if self.is_remote else str(Path(model).expanduser().resolve())
        self.checksums: dict[str, str] = {}
        self._bundled: dict[str, Array] = {}  # contents that were saved with whole=True; there is then no repository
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
            content = self._bundled[name].tobytes()
        elif (path := self._repository.file(name)) is not None:
            content = path.read_bytes()
            if pointer := describe_pointer(content[:100]):
                raise InputError(f"The file {short_repr(name)} of {self.name} is {pointer}.")
        elif name in self.checksums:
            raise self._mismatch(f"it has no {short_repr(name)}")
        else:
            return None
        checksum = hashlib.sha256(content).hexdigest()
        if self.checksums.setdefault(name, checksum) != checksum:
            raise self._mismatch(f"its {short_repr(name)} differs")
        return content

    def require(self, name: str) -> bytes:
        if (content := self.read(name)) is None:
            raise NotFoundError(f"{self.name} has no {short_repr(name)}. Check the name, or copy the model again.")
        return content

    def json(self, name: str, kind: type) -> Any:
        """An empty `kind` if there is no such file."""
        content = self.read(name)
        return kind() if content is None else self._parse(name, content, kind)

    def _parse(self, name: str, content: bytes | memoryview, kind: type) -> Any:
        try:
            value = json.loads(bytes(content)) if len(content) <= _MAX_JSON_BYTES else None
        except (ValueError, RecursionError) as error:
            raise self.damaged(name, error) from None
        if not isinstance(value, kind):
            raise self.damaged(name, f"it is not a JSON {kind.__name__} of up to {_MAX_JSON_BYTES >> 20} MiB")
        return value

    def config(self, name: str, /, **types: Any) -> dict[str, Any]:
        """A JSON object, or an empty one. Each key in `types` must have that type if it is present."""
        config: dict[str, Any] = self.json(name, dict)
        for key, kind in types.items():
            if key in config and not isinstance(config[key], kind):
                raise self.damaged(name, f"its {key} cannot be {short_repr(config[key])}")
        return config

    def tensors(self, name: str) -> dict[str, Array]:
        """Avoids the safetensors library, which copies the tensors, and panics or hangs if memory runs out."""
        if (content := self.read(name)) is None:
            remedy = "Check the name, or save the model again with its own library."
            raise NotFoundError(f"{self.name} has no {short_repr(name)}, and pickles are never opened. {remedy}")
        header = self._parse(name, memoryview(content)[8 : 8 + int.from_bytes(content[:8], "little")], dict)
        header.pop("__metadata__", None)
        if not all(map(_is_tensor_entry, header.values())):
            raise self.damaged(name, "a tensor lacks a valid dtype, shape or data_offsets")
        if unknown := sorted({entry["dtype"] for entry in header.values()} - _DTYPES.keys()):
            raise InputError(f"{self.name} has {short_repr(unknown[0])} weights. Save them as float32 or float16.")
        try:
            return storage.tensors(np.frombuffer(content, np.uint8), _DTYPES)[0]
        except ValueError as error:  # such as a shape that does not fit the data
            raise self.damaged(name, error) from None

    def damaged(self, name: str, cause: object) -> InputError:
        return InputError(f"{short_repr(name)} of {self.name} is damaged ({cause}). Copy or download it again.")

    def unsupported(self, what: str) -> InputError:
        remedy = "Open it with its own library, and pass that object to lx.Embedder."
        return InputError(f"{self.name} needs {what}, which lexarray does not implement. {remedy}")

    def _mismatch(self, cause: str) -> LoadError:
        source = self._repository.name if self._repository else self.name
        remedy = "Pass a copy of the original with lx.load(path, embedder=folder) or --embedder, or fit again."
        return LoadError(f"{source} is not the embedding model that this was made with: {cause}. {remedy}")

    def state(self) -> State:
        settings = {"name": self.name, "remote": self.is_remote, "revision": self.revision, "checksums": self.checksums}
        names = {f"file{index}": name for index, name in enumerate(self.checksums)}
        if self._repository is None:
            return State(settings, {key: self._bundled[name] for key, name in names.items()})
        return State(settings, optional_arrays={key: partial(self.array, name) for key, name in names.items()})

    def array(self, name: str) -> Array:
        return np.frombuffer(self.require(name), np.uint8)

    @classmethod
    def restore(cls, state: State, moved_to: PathLike | None) -> "ModelFiles":
        name, checksums = state.get("name", str), state.get("checksums", dict)
        is_remote, revision = state.get("remote", bool), state.get("revision", str | None)
        if moved_to is not None:
            files = cls(moved_to, None)
        elif state.arrays:
            files = cls.__new__(cls)
            files.name, files.is_remote, files._revision, files._repository = name, is_remote, revision, None
            contents = (state.array(f"file{index}", np.uint8, None, mapped=True) for index in range(len(checksums)))
            files._bundled = dict(zip(checksums, contents, strict=True))
        else:
            try:
                files = cls(name, revision if is_remote else None)
            except (OSError, ValueError):
                raise LoadError(
                    f"This needs the embedding model {short_repr(name)}, which is not there. Pass a copy of it with "
                    "lx.load(path, embedder=folder) or --embedder. A file saved with whole=True includes the model."
                ) from None
        files.checksums, files._is_pinned = checksums, True
        return files


def _is_tensor_entry(entry: object) -> bool:
    match entry:
        case {"dtype": str(), "shape": list(shape), "data_offsets": [int(), int()]}:
            return all(type(size) is int for size in shape)
    return False


@dataclass(frozen=True)
class Module:
    """A step of a model, as sentence-transformers and model2vec list them in modules.json."""

    kind: str
    folder: str
    files: ModelFiles

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))

    def config(self, name: str = "config.json", /, **types: Any) -> dict[str, Any]:
        return self.files.config(self.path(name), **types)


def modules_of(files: ModelFiles) -> list[Module]:
    """The modules in modules.json, or one inferred module if there are none. Their types are never imported."""
    entries, modules = files.json("modules.json", list), []
    if len(entries) > _MAX_MODULES:
        raise files.damaged("modules.json", f"it lists over {_MAX_MODULES} modules")
    for entry in entries:
        if not (isinstance(entry, dict) and isinstance(entry.get("path"), str) and isinstance(entry.get("type"), str)):
            raise files.damaged("modules.json", f"{short_repr(entry)} lacks a path or a type")
        if re.search(r"^/|\.\.|[:\\]", entry["path"]):
            raise files.damaged("modules.json", "it names a folder outside the model")
        modules.append(Module(re.sub(r"^sentence_transformers\.(.*\.)?", "", entry["type"]), entry["path"], files))
    if modules:
        return modules
    config = files.config("config.json")
    is_static = config["model_type"] == "model2vec" if "model_type" in config else files.has("model.safetensors")
    return [Module("StaticEmbedding" if is_static else "Transformer", "", files)]
