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
from lexarray.embed.modules import Module
from lexarray.embed.pretrained import Pretrained

_MODEL2VEC_LENGTH = 512
_TABLE_TYPES = [np.dtype(name) for name in ("float32", "float16", "int8")]


class Static(Pretrained):
    """model2vec leaves unknown tokens out of the mean, and sentence-transformers does not."""

    is_slow = False

    def __init__(self, first: Module, rest: list[Module], params: Params) -> None:
        reject_options(params, "A static model", "pooling", "quantized")
        if params.max_length is not None and params.long_texts != "cut":
            raise InputError('A static model takes texts of any length. To cut them, add long_texts="cut".')
        super().__init__(first, framed=False)
        tensors, size = self.files.tensors(name := first.path("model.safetensors")), len(self.tokenizer.tokens)
        self._is_model2vec = "embeddings" in tensors
        if strays := tensors.keys() - {"embeddings", "embedding.weight", "mapping", "weights"}:
            raise first.unsupported(f"the tensors {options.short_repr(sorted(strays))}")
        table = tensors["embeddings" if self._is_model2vec else "embedding.weight"]
        self._table = np.require(table, table.dtype if table.dtype in _TABLE_TYPES else np.float32, ["C", "A"])
        rows = tensors.get("mapping", np.arange(size))
        self._weights = tensors.get("weights", np.ones(size)).astype(np.float32)
        fits = table.ndim == 2 and table.size and rows.shape == self._weights.shape == (size,)
        if not (fits and rows.min() >= 0 and rows.max() < len(table)):
            raise self.files.damaged(name, f"its table of shape {table.shape} does not fit {size:,} tokens")
        self._rows = rows.astype(np.int32)
        self._finish_with(rest, table.shape[1])

        length = self.tokenizer.truncation
        if self._is_model2vec:
            config = first.json("config.json")
            self.normalizes = self.normalizes or bool(config.get("normalize"))
            length = config.get("max_length", _MODEL2VEC_LENGTH)
            if self.tokenizer.unknown is not None:
                self._rows[self.tokenizer.table.find(self.tokenizer.unknown)] = -1
        length = options.check_optional_int("max_length", params.max_length or length)
        self._length = length if params.long_texts == "cut" else None

    @cached_property
    def _usual_token_size(self) -> int:
        return int(statistics.median(map(len, self.tokenizer.tokens)))

    def embed(self, rows: list[Any], call: Request) -> Floats:
        texts = as_texts(rows, call.prompt)
        if self._length is not None and self._is_model2vec:  # which first cuts the characters
            most = self._length * self._usual_token_size
            texts = [text[:most] for text in texts]
        ids = for_inference(self._encoder, call.threads).transform(texts)
        means = _core.mean_table_rows(
            (ids.values, ids.offsets),
            self._length or len(ids.values),
            self._rows,
            self._weights,
            self._table.view(np.uint8),
            self._table.itemsize,
            call.threads,
        )
        return self._finished(means.reshape(len(texts), -1))
