"""Transformer models: texts are cut into windows, which run in batches of one length and are pooled."""

import functools
import math
import threading
from typing import Any

import numpy as np

from lexarray.arrays.estimator import Params, for_inference
from lexarray.arrays.sequences import lengths_to_offsets
from lexarray.base import options
from lexarray.base.errors import InputError
from lexarray.base.thread_pool import run_in_threads
from lexarray.base.types import Array, Floats, Longs
from lexarray.embed.backend import POOLINGS, Request, as_texts
from lexarray.embed.modules import Module
from lexarray.embed.onnx_model import OnnxModel, graph_name
from lexarray.embed.pretrained import Pretrained

_UNSTATED_LENGTH = 512
_POOLED = "sentence_embedding"  # the output of a graph that pools by itself
_TOKEN_OUTPUTS = "last_hidden_state", "token_embeddings"
# As older versions of sentence-transformers name them, in the order in which it joins several.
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
        name = graph_name(first, params.quantized)
        super().__init__(first, framed=True)
        self._network, self._cuts = OnnxModel(first, name, params.providers), params.long_texts == "cut"
        own = first.json("sentence_bert_config.json")
        self._lowers = bool(own.get("do_lower_case"))
        stated = _stated_length(first, own)  # always read, so that a saved model has the files for any options
        self._length = params.max_length or stated

        self._poolings, self._pools_prompt = ["mean"], True
        if not rest:
            self.normalizes = True
        elif rest[0].kind == "Pooling":
            pooling, *rest = rest
            self._poolings, self._pools_prompt = _stated_pooling(pooling)
        else:
            raise first.unsupported(f"the module {options.short_repr(rest[0].kind)}")
        outputs = self._network.outputs
        if params.pooling is not None:
            self._poolings = [params.pooling]
        elif _POOLED in outputs and (self.normalizes or len(outputs) == 1):
            self._poolings, rest = [], [module for module in rest[-1:] if module.kind == "Normalize"]
        self._output = (
            next((one for one in _TOKEN_OUTPUTS if one in outputs), outputs[0]) if self._poolings else _POOLED
        )
        if self._output == "logits":
            raise InputError(f"{self.name} gives scores for labels or tokens, not vectors. Choose an embedding model.")
        self._pooled_dim = self._pooled(np.array([[*self.tokenizer.start, 0, *self.tokenizer.end]]), 0).shape[1]
        self._finish_with(rest, self._pooled_dim)

    def embed(self, rows: list[Any], call: Request) -> Floats:
        encoder, texts, prompt = for_inference(self._encoder, call.threads), as_texts(rows, call.prompt), call.prompt
        if self._lowers:
            texts, prompt = [text.lower() for text in texts], prompt.lower()
        ids, closed = encoder.transform(texts), len(self.tokenizer.end)
        # Each window repeats the start tokens and the prompt, whose last space may belong to the text's first token.
        opened = len(encoder.encode(prompt.rstrip())) - closed
        if (room := self._length - opened - closed) < 1:
            raise InputError(f"The prompt and the special tokens fill all {self._length} tokens. Raise max_length.")
        heads = np.minimum(ids.lengths - closed, opened)
        owners, firsts, sizes = split_into_windows(ids.lengths - closed - heads, room, self._cuts)
        skipped = 0 if self._pools_prompt or not prompt else len(encoder.encode(prompt)) - closed
        pooled: Floats = np.zeros((len(owners), self._pooled_dim), np.float32)

        def run(batch: Longs, stop: threading.Event) -> int:
            starts, head = ids.offsets[owners[batch], np.newaxis], heads[owners[batch[0]]]
            places = (
                starts + np.arange(head),
                starts + head + firsts[batch, np.newaxis] + np.arange(sizes[batch[0]]),
                ids.offsets[owners[batch] + 1, np.newaxis] - closed + np.arange(closed),
            )
            if (tokens := ids.values[np.hstack(places)]).size:
                pooled[batch] = self._pooled(tokens, min(skipped, tokens.shape[1] - 1))
            return int(tokens.size)

        lengths = heads[owners] + sizes + closed
        tasks = [functools.partial(run, batch) for batch in _batches(lengths, sizes, self._network.batch_tokens)]
        done, total = 0, max(int(lengths.sum()), 1)
        for count in run_in_threads(tasks, call.threads if self._network.is_on_cpu else 1):
            call.report((done := done + count) / total)
        if len(owners) > len(texts):
            counts = np.bincount(owners)
            pooled = np.add.reduceat(pooled, lengths_to_offsets(counts)[:-1])
            pooled /= counts[:, np.newaxis]
        return self._finished(pooled)

    def _pooled(self, ids: Array, skipped: int) -> Floats:
        states = self._network.run(ids, self._output)
        if states.shape[:-1] != (ids.shape if self._poolings else ids.shape[:1]) or not states.size:
            raise InputError(f"{self.name} does not give a vector for each token. Choose an embedding model.")
        return np.hstack([pool(states, mode, skipped) for mode in self._poolings]) if self._poolings else states


def split_into_windows(lengths: Longs, room: int, cuts: bool) -> tuple[Longs, Longs, Longs]:
    """Each window's text, first token and size. A text's windows are alike in size, so that none is a scrap."""
    if cuts:
        return np.arange(len(lengths)), np.zeros_like(lengths), np.minimum(lengths, room)
    counts = np.maximum(-(-lengths // room), 1)
    owners = np.repeat(np.arange(len(lengths)), counts)
    places = np.arange(len(owners)) - lengths_to_offsets(counts)[owners]
    firsts, ends = (lengths[owners] * (places + step) // counts[owners] for step in (0, 1))
    return owners, firsts, ends - firsts


def _batches(lengths: Longs, sizes: Longs, tokens: int) -> list[Longs]:
    """Of windows with one shape, the longest first, so that the threads end together."""
    order = np.lexsort((-sizes, -lengths))
    alike = np.split(order, np.flatnonzero(np.diff(lengths[order]) | np.diff(sizes[order])) + 1)
    return [
        batch
        for group in alike
        for batch in np.array_split(group, math.ceil(len(group) / max(tokens // max(lengths[group[0]], 1), 1)))
    ]


def pool(states: Floats, mode: str, skipped: int) -> Floats:
    """One vector for each row of token vectors, without the first `skipped`."""
    kept = states[:, skipped:]
    if mode in ("cls", "lasttoken"):
        return kept[:, 0 if mode == "cls" else -1]
    if mode == "max":
        return np.asarray(kept.max(axis=1))
    if mode == "weightedmean":
        return np.asarray(np.average(kept, 1, np.arange(skipped + 1, states.shape[1] + 1, dtype=np.float32)))
    return np.asarray(kept.sum(axis=1) / np.float32(kept.shape[1] ** (1 if mode == "mean" else 0.5)))


def _stated_pooling(module: Module) -> tuple[list[str], bool]:
    """The modes, and whether the prompt's tokens count."""
    module.files.needed(module.path("config.json"))
    config = module.json("config.json")
    modes = config.get("pooling_mode") or [
        mode for flag, mode in _POOLING_FLAGS.items() if config.get(f"pooling_mode_{flag}")
    ]
    modes = [modes] if isinstance(modes, str) else modes or ["mean"]
    for mode in set(modes) - set(POOLINGS):
        raise module.unsupported(f"the pooling {options.short_repr(mode)}")
    return modes, bool(config.get("include_prompt", True))


def _stated_length(module: Module, own: dict[str, Any]) -> int:
    if (length := own.get("max_seq_length")) is not None:
        return options.check_int("max_seq_length", length)
    config = module.json("config.json")
    positions = config.get("max_position_embeddings")
    if positions and ("roberta" in config.get("model_type", "") or config.get("model_type") in ("mpnet", "camembert")):
        positions -= 2  # these number their positions from 2
    stated = module.json("tokenizer_config.json").get("model_max_length"), positions
    # Tokenizers that have no limit state a huge one.
    return int(min((length for length in stated if length and 0 < length < 1e9), default=_UNSTATED_LENGTH))
