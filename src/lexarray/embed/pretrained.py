"""What static models and transformers share: the tokenizer, the prompts, and the modules after the pooling."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.pretrained_encoder import encoder_of, tokenizer_from
from lexarray.base.options import short_repr
from lexarray.base.state import State
from lexarray.base.types import Floats
from lexarray.embed.backend import Backend, check_prompts
from lexarray.embed.modules import Module


@dataclass(frozen=True, eq=False)
class Dense:
    weights: Floats
    biases: Floats
    has_tanh: bool

    @staticmethod
    def of(module: Module, dim: int) -> "Dense":
        config = module.json("config.json")
        activation = config.get("activation_function", "Tanh").rpartition(".")[2]
        if activation not in ("Tanh", "Identity") or config.get("use_residual"):
            raise module.unsupported(f"a dense layer with {short_repr(activation)} or a residual")
        tensors = module.files.tensors(name := module.path("model.safetensors"))
        weights = tensors["linear.weight"].astype(np.float32)
        biases = tensors.get("linear.bias", np.zeros(len(weights))).astype(np.float32)
        if weights.shape != (biases.size, dim) or biases.ndim != 1 or not biases.size:
            raise module.files.damaged(name, f"its shapes do not fit vectors of {dim} numbers")
        return Dense(weights, biases, activation == "Tanh")

    def __call__(self, vectors: Floats) -> Floats:
        # A product for each row, whose rounding then does not depend on the others.
        outputs: Floats = (vectors[:, np.newaxis] @ self.weights.T)[:, 0] + self.biases
        return np.tanh(outputs) if self.has_tanh else outputs


class Pretrained(Backend):
    def __init__(self, first: Module, framed: bool) -> None:
        self.files, self.name = first.files, first.files.name
        self.tokenizer = tokenizer_from(self.files.needed(path := first.path("tokenizer.json")), f"{self.name}/{path}")
        self._encoder: Encoder = encoder_of(self.tokenizer, framed, None).fit([])
        self.config = self.files.json("config_sentence_transformers.json")
        self.prompts = check_prompts(self.config.get("prompts") or {})
        if (usual := self.config.get("default_prompt_name")) is not None:
            self.usual_prompt = self.prompts[usual]

    def _finish_with(self, modules: list[Module], dim: int) -> None:
        self._head: list[Any] = []
        if modules and modules[-1].kind == "Normalize":
            self.normalizes, modules = True, modules[:-1]
        for module in modules:
            if module.kind == "Dense":
                self._head.append(dense := Dense.of(module, dim))
                dim = len(dense.biases)
            elif module.kind == "Normalize":
                self._head.append(l2_normalize)
            elif module.kind != "Dropout":
                raise module.unsupported(f"the module {short_repr(module.kind)}")
        self._dim = dim

    def _finished(self, vectors: Floats) -> Floats:
        for step in self._head:
            vectors = step(vectors)
        return vectors

    @property
    def dim(self) -> int:
        return self._dim

    def state(self) -> State:
        state = self.files.state()
        state.settings["kind"] = "files"
        return state
