"""Transformer models: texts are split into windows, which run in batches of equal length and are pooled."""

import functools
import itertools
import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from lexarray.arrays.estimator import Params, for_inference
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.ragged import lengths_to_offsets, range_indices, row_of_each
from lexarray.base.thread_pool import run_in_threads
from lexarray.base.types import Array, Floats, Longs
from lexarray.embed.backend import POOLINGS, Request, as_texts
from lexarray.embed.model_files import Module
from lexarray.embed.onnx_model import OnnxModel, find_graph
from lexarray.embed.pretrained import Pretrained

_DEFAULT_MAX_LENGTH = 512
_POOLED_OUTPUT = "sentence_embedding"  # the output of a graph that pools by itself
_TOKEN_OUTPUTS = "last_hidden_state", "token_embeddings"
# The flags of older sentence-transformers versions, in the order in which it concatenates several poolings.
_POOLING_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}


class Transformer(Pretrained):
    def __init__(self, first: Module, rest: list[Module], params: Params) -> None:
        graph = find_graph(first, params.quantized)
        super().__init__(first, special_tokens=True)
        self._model = OnnxModel(self.files, graph, params.providers)
        self._truncates = params.long_texts == "cut"
        config = first.config("sentence_bert_config.json", max_seq_length=int | None)
        self._lowercases = bool(config.get("do_lower_case"))
        max_length = _read_max_length(first, config)  # always read, so that a saved model has the files for any options
        self._max_length = params.max_length or max_length

        self._poolings, self._pools_prompt = ["mean"], True
        if not rest:
            self.normalizes = True
        elif rest[0].kind == "Pooling":
            pooling, *rest = rest
            self._poolings, self._pools_prompt = _read_pooling(pooling)
        else:
            raise self.files.unsupported(f"the module {options.short_repr(rest[0].kind)}")
        outputs = self._model.outputs
        self._output = next((name for name in _TOKEN_OUTPUTS if name in outputs), outputs[0])
        if params.pooling is not None:
            self._poolings = [params.pooling]
        elif _POOLED_OUTPUT in outputs and (self.normalizes or len(outputs) == 1):
            self._poolings, self._output = [], _POOLED_OUTPUT
            rest = [module for module in rest[-1:] if module.kind == "Normalize"]
        if self._output == "logits":
            raise InputError(f"{self.name} gives scores for labels or tokens, not vectors. Choose an embedding model.")
        self._pooled_dim = self._run(np.array([[*self.tokenizer.start, 0, *self.tokenizer.end]]), 0).shape[1]
        self._read_head(rest, self._pooled_dim)

    def embed(self, rows: list[Any], request: Request) -> Floats:
        encoder = for_inference(self._encoder, request.threads)
        texts, prompt = as_texts(rows, request.prompt), request.prompt
        if self._lowercases:
            texts, prompt = [text.lower() for text in texts], prompt.lower()
        ids, n_end = encoder.transform(texts), len(self.tokenizer.end)
        # Each window repeats the start tokens and the prompt, whose last space may belong to the text's first token.
        n_prefix = len(encoder.encode(prompt.rstrip())) - n_end
        if (capacity := self._max_length - n_prefix - n_end) < 1:
            raise InputError(f"The prompt and the special tokens fill all {self._max_length} tokens. Raise max_length.")
        prefixes = np.minimum(ids.lengths - n_end, n_prefix)
        sources, starts, sizes = split_into_windows(ids.lengths - n_end - prefixes, capacity, self._truncates)
        skipped = 0 if self._pools_prompt or not prompt else len(encoder.encode(prompt)) - n_end
        pooled: Floats = np.zeros((len(sources), self._pooled_dim), np.float32)

        def run_batch(batch: Longs, stop: threading.Event) -> int:
            offsets, prefix = ids.offsets[sources[batch], np.newaxis], prefixes[sources[batch[0]]]
            body = offsets + prefix + starts[batch, np.newaxis] + np.arange(sizes[batch[0]])
            end = ids.offsets[sources[batch] + 1, np.newaxis] - n_end + np.arange(n_end)
            tokens = ids.values[np.hstack([offsets + np.arange(prefix), body, end])]
            if tokens.size:
                pooled[batch] = self._run(tokens, min(skipped, tokens.shape[1] - 1))
            return int(tokens.size)

        lengths = prefixes[sources] + sizes + n_end
        tasks = [functools.partial(run_batch, batch) for batch in _batches(lengths, sizes, self._model.batch_tokens)]
        total = max(int(lengths.sum()), 1)
        for done in itertools.accumulate(run_in_threads(tasks, request.threads if self._model.is_on_cpu else 1)):
            request.report(done / total)
        if len(sources) > len(texts):
            counts = np.bincount(sources)
            pooled = np.add.reduceat(pooled, lengths_to_offsets(counts)[:-1])
            pooled /= counts[:, np.newaxis]
        return self._apply_head(pooled)

    def _run(self, ids: Array, skipped: int) -> Floats:
        """A pooled vector for each row of ids."""
        states = self._model.run(ids, self._output)
        if states.shape[:-1] != (ids.shape if self._poolings else ids.shape[:1]) or not states.size:
            raise InputError(f"{self.name} does not give a vector for each token. Choose an embedding model.")
        return np.hstack([_pool(states, mode, skipped) for mode in self._poolings]) if self._poolings else states


def split_into_windows(lengths: Longs, capacity: int, truncate: bool) -> tuple[Longs, Longs, Longs]:
    """Each window's text index, start and size. A text is split evenly, so that its last window is not tiny."""
    if truncate:
        return np.arange(len(lengths)), np.zeros_like(lengths), np.minimum(lengths, capacity)
    counts = np.maximum(-(-lengths // capacity), 1)
    sources = row_of_each(counts)
    positions = range_indices(np.zeros_like(counts), counts)
    starts, ends = (lengths[sources] * (positions + step) // counts[sources] for step in (0, 1))
    return sources, starts, ends - starts


def _batches(lengths: Longs, sizes: Longs, max_tokens: int) -> Iterator[Longs]:
    """Batches of windows with the same shape. The longest come first, so that the threads finish together."""
    order = np.lexsort((-sizes, -lengths))
    for group in np.split(order, np.flatnonzero(np.diff(lengths[order]) | np.diff(sizes[order])) + 1):
        batch_size = max(max_tokens // max(lengths[group[0]], 1), 1)
        yield from np.array_split(group, math.ceil(len(group) / batch_size))


def _pool(states: Floats, mode: str, skipped: int) -> Floats:
    """One vector for each row of token vectors, ignoring the first `skipped` tokens."""
    kept = states[:, skipped:]
    if mode in ("cls", "lasttoken"):
        return kept[:, 0 if mode == "cls" else -1]
    if mode == "max":
        return np.asarray(kept.max(axis=1))
    if mode == "weightedmean":
        return np.asarray(np.average(kept, 1, np.arange(skipped + 1, states.shape[1] + 1, dtype=np.float32)))
    return np.asarray(kept.sum(axis=1) / np.float32(kept.shape[1] ** (1 if mode == "mean" else 0.5)))


def _read_pooling(module: Module) -> tuple[list[str], bool]:
    """The pooling modes, and whether the prompt's tokens are pooled too."""
    module.files.require(module.path("config.json"))
    config = module.config(pooling_mode=str | list | None)
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(f"pooling_mode_{flag}")]
    modes = config.get("pooling_mode") or flagged or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    if unknown := [mode for mode in modes if mode not in POOLINGS]:
        raise module.files.unsupported(f"the pooling {options.short_repr(unknown[0])}")
    return modes, bool(config.get("include_prompt", True))


def _read_max_length(module: Module, sentence_config: dict[str, Any]) -> int:
    if (length := sentence_config.get("max_seq_length")) is not None:
        return options.check_int("max_seq_length", length)
    config = module.config(model_type=str | None, max_position_embeddings=int | float | None)
    positions, model_type = config.get("max_position_embeddings"), config.get("model_type") or ""
    if positions and ("roberta" in model_type or model_type in ("mpnet", "camembert")):
        positions -= 2  # these models number their positions from 2
    length = module.config("tokenizer_config.json", model_max_length=int | float | None).get("model_max_length")
    # A tokenizer without a limit states a huge one.
    return int(min((limit for limit in (length, positions) if limit and 0 < limit < 1e9), default=_DEFAULT_MAX_LENGTH))
