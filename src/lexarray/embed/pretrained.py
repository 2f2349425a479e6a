"""What static models and transformers share: the tokenizer, the prompts, and the modules after the pooling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lexarray.arrays.dense_rows import l2_normalize
from lexarray.arrays.pretrained_encoder import encoder_from_tokenizer
from lexarray.base.options import short_repr
from lexarray.base.state import State
from lexarray.base.types import Floats
from lexarray.embed.backend import Backend, is_prompt_dict
from lexarray.embed.model_files import Module
from lexarray.subwords.reading import tokenizer_from


@dataclass(frozen=True, eq=False)
class Dense:
    weights: Floats
    biases: Floats
    has_tanh: bool

    @staticmethod
    def read(module: Module, dim: int) -> "Dense":
        config = module.config(activation_function=str)
        activation = config.get("activation_function", "Tanh").rpartition(".")[2]
        if activation not in ("Tanh", "Identity") or config.get("use_residual"):
            raise module.files.unsupported(f"a dense layer with {short_repr(activation)} or a residual")
        tensors = module.files.tensors(name := module.path("model.safetensors"))
        weights = tensors.get("linear.weight", np.empty(0)).astype(np.float32)
        biases = tensors.get("linear.bias", np.zeros(weights.shape[:1])).astype(np.float32)
        if weights.shape != (biases.size, dim) or biases.ndim != 1 or not biases.size:
            raise module.files.damaged(name, f"its linear.weight and linear.bias do not fit vectors of {dim} numbers")
        return Dense(weights, biases, activation == "Tanh")

    def __call__(self, vectors: Floats) -> Floats:
        # One product per row, so that its rounding does not depend on the other rows.
        outputs: Floats = (vectors[:, np.newaxis] @ self.weights.T)[:, 0] + self.biases
        return np.tanh(outputs) if self.has_tanh else outputs


class Pretrained(Backend):
    """A model that is read from its files. Its head is the modules after the pooling."""

    def __init__(self, first: Module, special_tokens: bool) -> None:
        self.files, self.name = first.files, first.files.name
        path = first.path("tokenizer.json")
        self.tokenizer = tokenizer_from(self.files.require(path), f"{self.name}/{path}")
        self._encoder = encoder_from_tokenizer(self.tokenizer, special_tokens, None).fit([])
        config = self.files.config(name := "config_sentence_transformers.json", default_prompt_name=str | None)
        self.prompts, default = config.get("prompts") or {}, config.get("default_prompt_name")
        if not is_prompt_dict(self.prompts) or default not in (None, *self.prompts):
            raise self.files.damaged(name, "its prompts are not a dict of strings, or lack its default_prompt_name")
        self.default_prompt = "" if default is None else self.prompts[default]

    def _read_head(self, modules: list[Module], dim: int) -> None:
        self._head: list[Callable[[Floats], Floats]] = []
        if modules and modules[-1].kind == "Normalize":
            self.normalizes = True
            modules = modules[:-1]
        for module in modules:
            if module.kind == "Dense":
                self._head.append(dense := Dense.read(module, dim))
                dim = len(dense.biases)
            elif module.kind == "Normalize":
                self._head.append(l2_normalize)
            elif module.kind != "Dropout":
                raise self.files.unsupported(f"the module {short_repr(module.kind)}")
        self._dim = dim

    def _apply_head(self, vectors: Floats) -> Floats:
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
