"""Runs a transformer's ONNX graph with onnxruntime."""

import os
import posixpath
import re
import weakref
from typing import Any

import numpy as np

from lexarray.base.errors import InputError, NotFoundError
from lexarray.base.options import require_extra, short_repr
from lexarray.base.types import Array, Floats
from lexarray.embed.model_files import ModelFiles, Module

_DEFAULT_NAMES = "onnx/model.onnx", "model.onnx"
_QUANTIZED_FILES = "model_quantized.onnx", "model_int8.onnx", "model_quint8_avx2.onnx"
_QUANTIZED_NAMES = [folder + name for folder in ("onnx/", "") for name in _QUANTIZED_FILES]
_INPUTS = "input_ids", "attention_mask", "token_type_ids", "position_ids"
_CPU = "CPUExecutionProvider"
# Tokens per batch. On a CPU, a larger batch would not fit in the cache.
_CPU_BATCH, _DEVICE_BATCH = 512, 16_384

_sessions: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()


def _onnxruntime() -> Any:
    """Imports it without telemetry. It reads the variable only on import, and would store a device id and upload."""
    setting = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = require_extra("onnxruntime", "embed", "A model with ONNX weights")
    if setting == "1":
        runtime.disable_telemetry_events()  # for when other code imported it first, and for Windows's own tracing
    return runtime


def find_graph(module: Module, quantized: bool) -> str:
    files = module.files
    for path in map(module.path, _QUANTIZED_NAMES if quantized else _DEFAULT_NAMES):
        if files.has(path):
            return path
    if quantized:
        raise NotFoundError(f"{files.name} has no 8-bit weights, such as {_QUANTIZED_NAMES[0]}. Leave out quantized.")
    raise NotFoundError(
        f"{files.name} has neither {_DEFAULT_NAMES[0]} nor a static model. Check the name, choose a copy with ONNX "
        "weights, such as 'Xenova/all-MiniLM-L6-v2', or pass an object with .encode, such as a SentenceTransformer."
    )


class OnnxModel:
    """Each run uses only the calling thread, so no thread outlives a call and no result depends on the thread count."""

    def __init__(self, files: ModelFiles, name: str, providers: list[Any] | None) -> None:
        self._files, self._name = files, name
        graph = files.require(name)
        self._session = self._open_session(graph, providers or [_CPU])
        self.is_on_cpu = self._session.get_providers()[0] == _CPU
        # Dynamic quantization scales a batch by its largest value, so a row would depend on the other rows.
        mixes_rows = b"DynamicQuantize" in graph
        self.batch_tokens = 1 if mixes_rows else _CPU_BATCH if self.is_on_cpu else _DEVICE_BATCH
        self._inputs = {arg.name: np.int32 if "int32" in arg.type else np.int64 for arg in self._session.get_inputs()}
        if "input_ids" not in self._inputs or self._inputs.keys() - set(_INPUTS):
            raise files.unsupported(f"the inputs {short_repr(list(self._inputs))}")
        self.outputs: list[str] = [output.name for output in self._session.get_outputs()]

    def _open_session(self, graph: bytes, providers: list[Any]) -> Any:
        runtime = _onnxruntime()
        wanted = providers[0] if isinstance(providers[0], str) else providers[0][0]
        if wanted not in (available := runtime.get_available_providers()):
            remedy = "For an NVIDIA GPU, install onnxruntime-gpu instead of onnxruntime."
            raise InputError(f"This onnxruntime has the providers {available}, not {short_repr(wanted)}. {remedy}")
        # Large models keep their weights in an external file, whose name is in the graph.
        candidates = self._name + "_data", self._name + ".data"
        external = [name for name in candidates if posixpath.basename(name).encode() in graph]
        contents = list(map(self._files.array, external))
        key = repr(([self._files.checksums[name] for name in (self._name, *external)], providers))
        if (session := _sessions.get(key)) is not None:
            return session
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = 1
        settings.log_severity_level = 4
        # Nothing exists under this path, so the graph cannot make onnxruntime read any other file.
        settings.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        if external:
            names = list(map(posixpath.basename, external))
            settings.add_external_initializers_from_files_in_memory(names, contents, list(map(len, contents)))
        try:
            session = runtime.InferenceSession(graph, settings, providers, enable_fallback=False)
        except Exception as error:  # onnxruntime's errors have no other common base class
            self._raise_if_out_of_memory(error, "to be loaded. Use a smaller or a quantized model")
            raise self._files.damaged(self._name, f"onnxruntime says {short_repr(str(error)[-200:])}") from error
        if session.get_providers()[0] != wanted:
            raise InputError(f"onnxruntime could not start {wanted}. Check its drivers, or leave out providers.")
        return _sessions.setdefault(key, session)

    def _raise_if_out_of_memory(self, error: Exception, detail: str) -> None:
        if isinstance(error, MemoryError) or re.search("bad.alloc|Failed to allocate|out of memory", str(error)):
            raise MemoryError(f"{self._files.name} needs more memory {detail}.") from error

    def run(self, ids: Array, output: str) -> Floats:
        """All rows of `ids` have the same length, so there is no padding."""
        length = ids.shape[1]
        positions = np.broadcast_to(np.arange(length), ids.shape)
        inputs = dict(zip(_INPUTS, (ids, np.ones_like(ids), np.zeros_like(ids), positions), strict=True))
        feeds = {name: np.ascontiguousarray(inputs[name], dtype) for name, dtype in self._inputs.items()}
        try:
            return np.asarray(self._session.run([output], feeds)[0], np.float32)
        except Exception as error:
            self._raise_if_out_of_memory(error, f"for {length:,} tokens. Pass a lower max_length, or fewer threads")
            raise InputError(
                f"{self._files.name} failed on {length:,} tokens ({short_repr(str(error)[-200:])}). Pass a lower "
                "max_length, or check that its tokenizer and its weights belong together."
            ) from error
