"""Backends for models that the user has already loaded: WordVectors, and any object with `.encode`."""

from typing import Any, NoReturn

import numpy as np

from lexarray.arrays.estimator import Params
from lexarray.base.errors import InputError, LoadError
from lexarray.base.locks import cached_property
from lexarray.base.options import short_repr
from lexarray.base.state import State
from lexarray.base.types import Floats
from lexarray.embed.backend import Backend, Request, as_texts, reject_options
from lexarray.vectors.word_vectors import WordVectors

_PRETRAINED_OPTIONS = "long_texts", "max_length", "pooling", "quantized"
_BATCH_SIZE = 1024  # texts; the progress bar advances between batches
# An object has no file to take a checksum of, so its vectors for these texts identify it. Never change them.
_PROBES = ["The card has not arrived yet.", "오늘 본 영화는 정말 재미있었다.", "a good film, 3 stars"]
_PROBE_TOLERANCE = 2e-3  # relative to the norm, because other hardware rounds differently


class WordVectorsBackend(Backend):
    name, is_slow = "WordVectors", False

    def __init__(self, vectors: WordVectors, params: Params) -> None:
        reject_options(params, "An Embedder of WordVectors", *_PRETRAINED_OPTIONS, "prompt", "prompts")
        self.model = vectors

    @property
    def dim(self) -> int:
        return self.model.dim

    def embed(self, rows: list[Any], request: Request) -> Floats:
        return self.model.embed(rows, threads=request.threads)

    def state(self) -> State:
        state = State({"kind": "vectors"})
        state.put("vectors", self.model)
        return state


class ObjectBackend(Backend):
    def __init__(self, model: Any, params: Params) -> None:
        reject_options(params, "An object with .encode truncates and pools by itself, so it", *_PRETRAINED_OPTIONS)
        self.model, self.name = model, type(model).__name__
        self._dim: int | None = None  # known after the first call

    @property
    def dim(self) -> int:
        return self._dim or self._probe_vectors.shape[1]

    def embed(self, rows: list[Any], request: Request) -> Floats:
        texts, batches = as_texts(rows, request.prompt), []
        # A SentenceTransformer knows its own prompts for queries and documents.
        encode = None if request.prompt else getattr(self.model, f"encode_{request.prompt_name}", None)
        for start in range(0, len(texts), _BATCH_SIZE):
            batches.append(self._encode(encode or self.model.encode, texts[start : start + _BATCH_SIZE]))
            request.report(min((start + _BATCH_SIZE) / len(texts), 1))
        return np.concatenate(batches)

    def _encode(self, encode: Any, texts: list[str]) -> Floats:
        result = encode(texts)
        try:
            vectors = np.array(result, np.float32)
        except (TypeError, ValueError, RuntimeError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or vectors.shape != (len(texts), self._dim or max(vectors.shape[1], 1)):
            shown = short_repr(getattr(result, "shape", result))
            raise InputError(f"{self.name}.encode must give an array of shape ({len(texts)}, dim), not {shown}.")
        self._dim = vectors.shape[1]
        return vectors

    @cached_property
    def _probe_vectors(self) -> Floats:
        return self._encode(self.model.encode, list(_PROBES))

    def state(self) -> State:
        settings, arrays = {"kind": "object", "name": self.name}, {"probed": self._probe_vectors}
        return State(settings, arrays, optional_arrays={"model": self._refuse_to_bundle}, embedders=[self.model])

    def _refuse_to_bundle(self) -> NoReturn:
        remedy = "Leave out whole=True, and open the file with lx.load(path, embedder=model)."
        raise InputError(f"A {self.name} cannot be saved whole, since no code is saved. {remedy}")

    def verify(self, state: State) -> None:
        """Raises unless this model gives the probe texts the vectors that were saved."""
        saved, current = state.array("probed", np.float32, len(_PROBES), None), self._probe_vectors
        tolerance = _PROBE_TOLERANCE * np.linalg.norm(saved)
        if not (saved.shape == current.shape and np.linalg.norm(saved - current) <= tolerance):
            problem = f"This {self.name} gives other vectors than the saved {short_repr(state.get('name'))}."
            raise LoadError(f"{problem} Pass the original model, or fit again.")
