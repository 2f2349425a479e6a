"""The saved-file format: safetensors, with settings and a checksum in its metadata. See docs/format.md."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import BinaryIO

import numpy as np

from lexarray.base.atomic_write import atomic_path
from lexarray.base.errors import InputError, LoadError
from lexarray.base.file_signatures import advice_for
from lexarray.base.state import FORMAT, State, too_new
from lexarray.base.types import Array, PathLike

_DTYPES = {"U8": "uint8", "U16": "uint16", "I32": "int32", "I64": "int64"}
_DTYPES |= {"F16": "float16", "F32": "float32", "F64": "float64"}
_MAX_HEADER = 100_000_008  # bytes, as the safetensors library allows
_DTYPE_CODES = {dtype: code for code, dtype in _DTYPES.items()}


class NotAModelError(LoadError):
    """The file is not in safetensors format, so another tool may have written it."""


def write(path: PathLike, kind: str, state: State) -> None:
    """Saves a state. The safetensors library's writer would shuffle the metadata and hide why a write failed."""
    arrays = {name: np.ascontiguousarray(array) for name, array in state.arrays.items()}
    metadata = {"format": str(FORMAT), "kind": kind, "settings": json.dumps(state.settings, allow_nan=False)}
    metadata["checksum"] = _checksum(metadata, arrays, lambda name: [_bytes(arrays[name])])
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))  # widest first, so that each is aligned
    entries: dict[str, object] = {"__metadata__": metadata}
    end = 0
    for name in names:
        array = arrays[name]
        start, end = end, end + array.nbytes
        entries[name] = {"dtype": _DTYPE_CODES[array.dtype.name], "shape": array.shape, "data_offsets": [start, end]}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.writelines(_bytes(arrays[name]) for name in names)


def read(path: PathLike, mapped: bool = False) -> tuple[str, int, State]:
    """Returns the kind of object, its format version and its state. With `mapped`, the arrays are memory-mapped."""
    from safetensors import SafetensorError, safe_open

    with open(path, "rb") as file:
        try:
            # The library checks that the sizes and offsets in the header fit the file.
            with safe_open(path, "numpy") as opened:
                metadata = opened.metadata() or {}
                dtypes = {tensor.get_dtype() for tensor in map(opened.get_slice, opened.keys())}
        except SafetensorError as error:
            if advice := advice_for(file.read(512)):
                raise LoadError(f"{path} is not a lexarray model. {advice}.") from None
            message = f"{path} is not a lexarray model, or it is cut off or damaged ({error}). Copy or save it again."
            raise NotAModelError(message) from None
        if not {"format", "kind", "settings", "checksum"} <= metadata.keys() or not metadata["format"].isdecimal():
            raise LoadError(f"{path} is a safetensors file, but lexarray did not save it, or it is damaged.")
        if len(metadata["format"]) > 9 or int(metadata["format"]) > FORMAT:
            raise too_new(path, metadata["format"])
        if unknown := dtypes - _DTYPES.keys():
            raise damaged(path, f"it has an array of type {min(unknown)}")
        try:
            return metadata["kind"], int(metadata["format"]), _verified_state(file, metadata, mapped)
        except (ValueError, RecursionError) as error:
            raise damaged(path, error) from None


def damaged(path: PathLike, cause: Exception | str) -> LoadError:
    return LoadError(f"{path} is damaged ({cause}). Copy or save it again.")


def tensors(data: Array, dtypes: Mapping[str, str] = _DTYPES) -> tuple[dict[str, Array], dict[str, range]]:
    """Returns views of the tensors in a safetensors file, and their byte ranges. Other dtypes raise KeyError."""
    start = 8 + int.from_bytes(data[:8].data, "little")
    if start > min(len(data), _MAX_HEADER):
        raise InputError("its header is cut off or too large")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    extents = {name: range(*(start + offset for offset in entry["data_offsets"])) for name, entry in header.items()}
    if any(not start <= extent.start <= extent.stop <= len(data) for extent in extents.values()):
        raise InputError("it is cut off")
    flat = {name: data[span.start : span.stop].view(dtypes[header[name]["dtype"]]) for name, span in extents.items()}
    return {name: array.reshape(header[name]["shape"]) for name, array in flat.items()}, extents


def _verified_state(file: BinaryIO, metadata: dict[str, str], mapped: bool) -> State:
    arrays, extents = tensors(np.memmap(file, np.uint8, "c") if mapped else np.fromfile(file, np.uint8))

    def chunks(name: str) -> Iterator[bytes]:
        # This reads the file instead of the memory map, so that checking a large matrix does not keep it in memory.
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
