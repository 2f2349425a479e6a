"""The saved-file format: safetensors, with settings and a checksum in its metadata. See docs/format.md."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import BinaryIO

import numpy as np

from lexarray.base.atomic_write import atomic_path
from lexarray.base.errors import InputError, LoadError
from lexarray.base.signatures import advice_for
from lexarray.base.state import FORMAT, State, too_new
from lexarray.base.types import Array, PathLike

_DTYPES = {
    "U8": "uint8",
    "U16": "uint16",
    "F16": "float16",
    "I32": "int32",
    "I64": "int64",
    "F32": "float32",
    "F64": "float64",
}
_MAX_HEADER = 100_000_008  # bytes, as the format's own library allows
_DTYPE_CODES = {dtype: code for code, dtype in _DTYPES.items()}


class NotAModelError(LoadError):
    """A file that may well be another tool's."""


def write(path: PathLike, kind: str, state: State) -> None:
    """Not with safetensors' own writer, which orders the metadata at random and hides the cause of a failed write."""
    arrays = {name: np.ascontiguousarray(array) for name, array in state.arrays.items()}
    metadata = {"format": str(FORMAT), "kind": kind, "settings": json.dumps(state.settings, allow_nan=False)}
    metadata["checksum"] = _checksum(metadata, arrays, lambda name: [_bytes(arrays[name])])
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))  # widest first, so that each is aligned
    entries: dict[str, object] = {"__metadata__": metadata}
    end = 0
    for name in names:
        array, start, end = arrays[name], end, end + arrays[name].nbytes
        entries[name] = {"dtype": _DTYPE_CODES[array.dtype.name], "shape": array.shape, "data_offsets": [start, end]}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines(_bytes(arrays[name]) for name in names)


def read(path: PathLike, mapped: bool = False) -> tuple[str, int, State]:
    """The kind of object, the format that it was written in, and its state, whose arrays may be `mapped`."""
    from safetensors import SafetensorError, safe_open

    with open(path, "rb") as file:
        try:
            # The library checks that the sizes and offsets in the header fit the file.
            with safe_open(path, "numpy") as opened:
                metadata = opened.metadata() or {}
        except SafetensorError as error:
            if advice := advice_for(file.read(512)):
                raise LoadError(f"{path} is not a lexarray model. {advice}.") from None
            raise NotAModelError(
                f"{path} is not a lexarray model, or it is cut off or damaged ({error}). Copy or save it again."
            ) from None
        if not {"format", "kind", "settings", "checksum"} <= metadata.keys() or not metadata["format"].isdecimal():
            raise LoadError(f"{path} is a safetensors file, but lexarray did not save it, or it is damaged.")
        if len(metadata["format"]) > 9 or int(metadata["format"]) > FORMAT:
            raise too_new(path, metadata["format"])
        try:
            return metadata["kind"], int(metadata["format"]), _verified_state(file, metadata, mapped)
        except (ValueError, KeyError, RecursionError) as error:
            raise damaged(path, error) from None


def damaged(path: PathLike, error: Exception) -> LoadError:
    return LoadError(f"{path} is damaged ({error}). Copy or save it again.")


def tensors(whole: Array, dtypes: Mapping[str, str] = _DTYPES) -> tuple[dict[str, Array], dict[str, range]]:
    """Views of the tensors in the bytes of a safetensors file, and where each lies. KeyError for another dtype."""
    start = 8 + int.from_bytes(whole[:8].data, "little")
    if start > min(len(whole), _MAX_HEADER):
        raise InputError("its header is cut off or too large")
    header = json.loads(whole[8:start].tobytes())
    header.pop("__metadata__", None)
    extents = {name: range(*(start + offset for offset in entry["data_offsets"])) for name, entry in header.items()}
    if any(not start <= extent.start <= extent.stop <= len(whole) for extent in extents.values()):
        raise InputError("it is cut off")
    arrays = {
        name: whole[extent.start : extent.stop].view(dtypes[header[name]["dtype"]]).reshape(header[name]["shape"])
        for name, extent in extents.items()
    }
    return arrays, extents


def _verified_state(file: BinaryIO, metadata: dict[str, str], mapped: bool) -> State:
    arrays, extents = tensors(np.memmap(file, np.uint8, "c") if mapped else np.fromfile(file, np.uint8))

    def chunks(name: str) -> Iterator[bytes]:
        # Read, not mapped, so that checking a large matrix does not keep it in memory.
        file.seek(extents[name].start)
        for first in extents[name][:: 1 << 20]:
            yield file.read(min(1 << 20, extents[name].stop - first))

    if _checksum(metadata, arrays, chunks if mapped else lambda name: [_bytes(arrays[name])]) != metadata["checksum"]:
        raise InputError("its checksum does not match")
    if not isinstance(settings := json.loads(metadata["settings"]), dict):
        raise InputError("its settings are not an object")
    return State(settings, arrays)


def _bytes(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _checksum(
    metadata: Mapping[str, str], arrays: Mapping[str, Array], chunks: Callable[[str], Iterable[bytes | memoryview]]
) -> str:
    layout = [[name, arrays[name].dtype.name, arrays[name].shape] for name in sorted(arrays)]
    digest = hashlib.sha256(json.dumps([metadata["format"], metadata["kind"], metadata["settings"], layout]).encode())
    for name in sorted(arrays):
        for chunk in chunks(name):
            digest.update(chunk)
    return digest.hexdigest()
