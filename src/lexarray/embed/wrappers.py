"""Models that the user has loaded already: WordVectors, and any object with `.encode`."""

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

_FOR_FILES = "long_texts", "max_length", "pooling", "quantized"
_AT_A_TIME = 1024  # texts, between two reports of progress
# An object has no file to take a checksum of, so it is known by its vectors for these. They must never change.
_PROBES = ["The card has not arrived yet.", "오늘 본 영화는 정말 재미있었다.", "a good film, 3 stars"]
_PROBE_TOLERANCE = 2e-3  # of a vector's length: other hardware rounds differently


class WordVectorsBackend(Backend):
    name, is_slow = "WordVectors", False

    def __init__(self, vectors: WordVectors, params: Params) -> None:
        reject_options(params, "An Embedder of WordVectors", *_FOR_FILES, "prompt", "prompts")
        self.model = vectors

    @property
    def dim(self) -> int:
        return self.model.dim

    def embed(self, rows: list[Any], call: Request) -> Floats:
        return self.model.embed(rows, threads=call.threads)

    def state(self) -> State:
        state = State({"kind": "vectors"})
        state.put("vectors", self.model)
        return state


class ObjectBackend(Backend):
    def __init__(self, model: Any, params: Params) -> None:
        reject_options(params, "An object with .encode, which cuts and pools by its own settings,", *_FOR_FILES)
        self.model, self.name = model, type(model).__name__
        self._dim: int | None = None

    @property
    def dim(self) -> int:
        return self._dim or self._probed.shape[1]

    def embed(self, rows: list[Any], call: Request) -> Floats:
        texts, parts = as_texts(rows, call.prompt), []
        # A SentenceTransformer knows its own prompts for queries and documents.
        own = None if call.prompt else getattr(self.model, f"encode_{call.prompt_name}", None)
        for first in range(0, len(texts), _AT_A_TIME):
            parts.append(self._checked(own or self.model.encode, texts[first : first + _AT_A_TIME]))
            call.report(min((first + _AT_A_TIME) / len(texts), 1))
        return np.concatenate(parts)

    def _checked(self, encode: Any, texts: list[str]) -> Floats:
        given = encode(texts)
        try:
            vectors = np.array(given, np.float32)
        except (TypeError, ValueError, RuntimeError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or vectors.shape != (len(texts), self._dim or max(vectors.shape[1], 1)):
            raise InputError(
                f"{self.name}.encode must give an array with a row of one length for each text, but for "
                f"{len(texts):,} texts it gave {short_repr(getattr(given, 'shape', given))}."
            )
        self._dim = vectors.shape[1]
        return vectors

    @cached_property
    def _probed(self) -> Floats:
        return self._checked(self.model.encode, list(_PROBES))

    def state(self) -> State:
        settings = {"kind": "object", "name": self.name}
        return State(
            settings, {"probed": self._probed}, optional_arrays={"model": self._refuse_whole}, embedders=[self.model]
        )

    def _refuse_whole(self) -> NoReturn:
        raise InputError(
            f"A {self.name} cannot be saved whole, since no code is saved. Leave out whole, and open the file with "
            "lx.load(path, embedder=model)."
        )

    def verify(self, state: State) -> None:
        saved = state.array("probed", np.float32, len(_PROBES), None)
        if saved.shape != self._probed.shape or not np.linalg.norm(
            saved - self._probed
        ) <= _PROBE_TOLERANCE * np.linalg.norm(saved):
            raise LoadError(
                f"This {self.name} gives other vectors than the {short_repr(state.get('name'))} that this was "
                "made "
                "with. Pass that model, or fit again."
            )
