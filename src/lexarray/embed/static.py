"""Static models: a text's vector is the mean of its tokens' rows in a table."""

import statistics
from typing import Any

import numpy as np

from lexarray import _core
from lexarray.arrays.estimator import Params, for_inference
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.locks import cached_property
from lexarray.base.types import Floats
from lexarray.embed.backend import Request, as_texts, reject_options
from lexarray.embed.model_files import Module
from lexarray.embed.pretrained import Pretrained

_MODEL2VEC_MAX_LENGTH = 512
_TABLE_TYPES = [np.dtype(name) for name in ("float32", "float16", "int8")]


class Static(Pretrained):
    """A static model of model2vec or sentence-transformers. Only model2vec leaves unknown tokens out of the mean."""

    is_slow = False

    def __init__(self, first: Module, rest: list[Module], params: Params) -> None:
        reject_options(params, "A static model", "pooling", "quantized")
        if params.max_length is not None and params.long_texts != "cut":
            raise InputError('A static model takes texts of any length. To truncate them, add long_texts="cut".')
        super().__init__(first, special_tokens=False)
        tensors = self.files.tensors(name := first.path("model.safetensors"))
        n_tokens = len(self.tokenizer.tokens)
        self._is_model2vec = "embeddings" in tensors
        if unknown := tensors.keys() - {"embeddings", "embedding.weight", "mapping", "weights"}:
            raise self.files.unsupported(f"the tensors {options.short_repr(sorted(unknown))}")
        table = tensors.get("embeddings" if self._is_model2vec else "embedding.weight", np.empty(0))
        self._table = np.require(table, table.dtype if table.dtype in _TABLE_TYPES else np.float32, ["C", "A"])
        rows = tensors.get("mapping", np.arange(n_tokens))
        self._weights = tensors.get("weights", np.ones(n_tokens)).astype(np.float32)
        shapes_fit = table.ndim == 2 and table.size and rows.shape == self._weights.shape == (n_tokens,)
        if not (shapes_fit and rows.min() >= 0 and rows.max() < len(table)):
            raise self.files.damaged(name, f"its table of shape {table.shape} does not fit {n_tokens:,} tokens")
        self._rows = rows.astype(np.int32)
        self._read_head(rest, table.shape[1])

        length = self.tokenizer.truncation
        if self._is_model2vec:
            config = first.config(max_length=int | None)
            self.normalizes = self.normalizes or bool(config.get("normalize"))
            length = config.get("max_length", _MODEL2VEC_MAX_LENGTH)
            if self.tokenizer.unknown is not None:
                self._rows[self.tokenizer.table.find(self.tokenizer.unknown)] = -1
        length = options.check_optional_int("max_length", params.max_length or length)
        self._max_length = length if params.long_texts == "cut" else None

    @cached_property
    def _median_token_length(self) -> int:
        return int(statistics.median(map(len, self.tokenizer.tokens)))

    def embed(self, rows: list[Any], request: Request) -> Floats:
        texts = as_texts(rows, request.prompt)
        if self._max_length is not None and self._is_model2vec:  # model2vec first truncates by characters
            max_chars = self._max_length * self._median_token_length
            texts = [text[:max_chars] for text in texts]
        ids = for_inference(self._encoder, request.threads).transform(texts)
        table = self._rows, self._weights, self._table.view(np.uint8), self._table.itemsize
        max_length = self._max_length or len(ids.values)
        means = _core.mean_table_rows((ids.values, ids.offsets), max_length, *table, request.threads)
        return self._apply_head(means.reshape(len(texts), -1))
