"""A transformer's ONNX graph, on onnxruntime."""

import os
import posixpath
import re
import weakref
from typing import Any

import numpy as np

from lexarray.base import options
from lexarray.base.errors import InputError, NotFoundError
from lexarray.base.types import Array, Floats
from lexarray.embed.modules import Module

_USUAL_NAMES = "onnx/model.onnx", "model.onnx"
_QUANTIZED_NAMES = tuple(
    f"{folder}model_{kind}.onnx" for folder in ("onnx/", "") for kind in ("quantized", "int8", "quint8_avx2")
)
_INPUTS = "input_ids", "attention_mask", "token_type_ids", "position_ids"
_CPU = "CPUExecutionProvider"
# Tokens in one run. On a CPU, more would not stay in the cache.
_CPU_BATCH, _DEVICE_BATCH = 512, 16_384

_sessions: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()


def _onnxruntime() -> Any:
    """It reads the variable once, as it is imported, and otherwise stores a device id and uploads events."""
    setting = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = options.require_extra("onnxruntime", "embed", "A model with ONNX weights")
    if setting == "1":
        runtime.disable_telemetry_events()  # for when other code imported it first, and for Windows's own tracing
    return runtime


def graph_name(module: Module, quantized: bool) -> str:
    files = module.files
    for name in _QUANTIZED_NAMES if quantized else _USUAL_NAMES:
        if files.has(module.path(name)):
            return module.path(name)
    if quantized:
        raise NotFoundError(f"{files.name} has no 8-bit weights, such as {_QUANTIZED_NAMES[0]}. Leave out quantized.")
    raise NotFoundError(
        f"{files.name} has neither {_USUAL_NAMES[0]} nor a static model. Check the name, choose a copy with ONNX "
        "weights, such as 'Xenova/all-MiniLM-L6-v2', or pass an object with .encode, such as a SentenceTransformer."
    )


class OnnxModel:
    """Each run takes one thread, the caller's, so that no thread outlives a call and no result depends on them."""

    def __init__(self, module: Module, name: str, providers: list[Any] | None) -> None:
        self._files, self._name = module.files, name
        graph = self._files.needed(name)
        self._session = self._opened(graph, providers or [_CPU])
        self.is_on_cpu = self._session.get_providers()[0] == _CPU
        # Such a graph scales a whole batch by its largest number, so that a row would depend on its neighbours.
        mixes_rows = b"DynamicQuantize" in graph
        self.batch_tokens = 1 if mixes_rows else _CPU_BATCH if self.is_on_cpu else _DEVICE_BATCH
        self._inputs = {one.name: np.int32 if "int32" in one.type else np.int64 for one in self._session.get_inputs()}
        if "input_ids" not in self._inputs or self._inputs.keys() - set(_INPUTS):
            raise module.unsupported(f"the inputs {options.short_repr(list(self._inputs))}")
        self.outputs: list[str] = [one.name for one in self._session.get_outputs()]

    def _opened(self, graph: bytes, providers: list[Any]) -> Any:
        runtime = _onnxruntime()
        wanted, available = (
            [one if isinstance(one, str) else one[0] for one in providers],
            runtime.get_available_providers(),
        )
        if wanted[0] not in available:
            raise InputError(
                f"This onnxruntime has the providers {available}, not {options.short_repr(wanted[0])}. For an NVIDIA "
                "GPU, "
                "install onnxruntime-gpu instead of onnxruntime."
            )
        # Large models keep their weights beside the graph, which names that file.
        beside = [
            self._name + end for end in ("_data", ".data") if posixpath.basename(self._name + end).encode() in graph
        ]
        contents = [np.frombuffer(self._files.needed(name), np.uint8) for name in beside]
        key = repr(([self._files.checksums[name] for name in (self._name, *beside)], providers))
        if (session := _sessions.get(key)) is not None:
            return session
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = 1, 4
        # The graph may name no other file: nothing lies under this path.
        settings.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        if beside:
            settings.add_external_initializers_from_files_in_memory(
                list(map(posixpath.basename, beside)), contents, list(map(len, contents))
            )
        try:
            session = runtime.InferenceSession(graph, settings, providers, enable_fallback=False)
        except Exception as error:  # onnxruntime's errors share no other class
            self._check_memory(error, "to be loaded. Use a smaller or a quantized model")
            raise self._files.damaged(
                self._name, f"onnxruntime says {options.short_repr(str(error)[-200:])}"
            ) from error
        if session.get_providers()[0] != wanted[0]:
            raise InputError(f"onnxruntime could not start {wanted[0]}. Check its drivers, or leave out providers.")
        return _sessions.setdefault(key, session)

    def _check_memory(self, error: Exception, what: str) -> None:
        if isinstance(error, MemoryError) or re.search("bad.alloc|Failed to allocate|out of memory", str(error)):
            raise MemoryError(f"{self._files.name} needs more memory {what}.") from error

    def run(self, ids: Array, output: str) -> Floats:
        """For rows of one length, which therefore need no padding."""
        positions = np.broadcast_to(np.arange(ids.shape[1]), ids.shape)
        made = dict(zip(_INPUTS, (ids, np.ones_like(ids), np.zeros_like(ids), positions), strict=True))
        feeds = {name: np.ascontiguousarray(made[name], dtype) for name, dtype in self._inputs.items()}
        try:
            return np.asarray(self._session.run([output], feeds)[0], np.float32)
        except Exception as error:
            self._check_memory(
                error, f"for texts of {ids.shape[1]:,} tokens. Pass a lower max_length, or fewer threads"
            )
            raise InputError(
                f"{self._files.name} failed on {ids.shape[1]:,} tokens ({options.short_repr(str(error)[-200:])}). Pass "
                "a "
                "lower max_length, or check that its tokenizer and its weights belong together."
            ) from error
