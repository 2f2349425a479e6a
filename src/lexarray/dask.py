"""Fits and transforms on a Dask cluster, with the results of one machine."""

import functools
import math
import uuid
from collections import deque
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from lexarray.analysis.analyzer import scheme_of
from lexarray.analysis.counts import Counts
from lexarray.arrays.encoder import Encoder
from lexarray.arrays.estimator import fitted_params, for_inference, params_of
from lexarray.arrays.sequences import Sequences
from lexarray.arrays.vectorizer import Vectorizer
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.options import require_extra, short_repr
from lexarray.base.types import Ids, Texts
from lexarray.embed.embedder import Embedder
from lexarray.files.corpus import Corpus, reader_of, texts_beside
from lexarray.files.writing.arrays import Encoded

dask = require_extra("dask", "dask", "lexarray.dask")

__all__ = ["fit", "transform"]

Fitted = TypeVar("Fitted", bound=Encoder | Vectorizer | Embedder)
_Transformer = Encoder | Vectorizer | Embedder
_Counted = tuple[list[Counts], list[str]]  # and what the reading passed over
_FAN_IN = 8


def fit(estimator: Fitted, texts: Any, **compute_options: Any) -> Fitted:
    """Fits `estimator` on a Dask bag or series, or on a Corpus with a partition for each file, and returns it.

    Each partition is counted where it lies, and only counts travel. `compute_options` go to `dask.compute`.
    """
    _require_estimator(estimator)
    if isinstance(estimator, Embedder):
        return estimator
    params_of(estimator)  # here, not on a worker
    partitions = _partitions(texts, warns=False)
    level = _on_each(_count, type(estimator)(**estimator.get_params(deep=False)), partitions)
    while len(level) > 1:
        # Neighbours only, so that first-seen order survives.
        level = [_task(_merge, *level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
    counts, notes = dask.compute(level[0], **compute_options)[0]
    if isinstance(texts, Corpus):
        reader_of(texts).report(notes)
    estimator.fit_counts(counts)
    return estimator


def transform(
    estimator: _Transformer, texts: Any, *, length: int | None = None, side: str = "right", keep: str = "start"
) -> Any:
    """A lazy Dask array with a block for each partition: a Vectorizer's, an Embedder's, or padded ids.

    `length`, `side` and `keep` are those of `Sequences.pad`. Without `length`, every partition is encoded
    before the first is padded, since the longest text decides.
    """
    arrays = require_extra("dask.array", "dask", "lexarray.dask")
    _require_estimator(estimator)
    empty = estimator.transform([])
    blocks = _on_each(_transform, estimator, _partitions(texts))
    if isinstance(empty, Sequences):
        longest = _task(max, [_task(_longest, block) for block in blocks]) if length is None else length
        blocks = [_task(_pad, block, longest, side, keep) for block in blocks]
        width, empty = math.nan if length is None else length, empty.pad(length, side=side, keep=keep)
    elif (length, side, keep) != (None, "right", "start"):
        raise InputError("length, side and keep pad an Encoder's ids. A matrix takes none of them.")
    else:
        width = empty.shape[1]
    # One graph for all blocks: an array for each would copy the graph that they share as many times.
    name = f"lexarray-{uuid.uuid4().hex}"
    layer = {(name, at, 0): block.key for at, block in enumerate(blocks)}
    graph = dask.highlevelgraph.HighLevelGraph.from_collections(name, layer, dependencies=blocks)
    return arrays.Array(graph, name, ((math.nan,) * len(blocks), (width,)), meta=empty)


def encoded_files(client: Any, estimator: _Transformer, corpus: Corpus) -> Iterator[Encoded]:
    """Each file's rows and labels in order. Only as many are under way as the cluster can work on."""
    model = client.compute(_shared(_for_tasks(estimator)))
    ahead = sum(client.nthreads().values()) + 1
    pending: deque[Any] = deque()
    notes: list[str] = []

    def finished() -> Encoded:
        rows, labels, more = pending.popleft().result()
        notes.extend(more)
        return rows, labels

    for part in _parts(corpus, warns=False):
        pending.append(client.submit(_encode_file, model, part, pure=False))
        if len(pending) > ahead:
            yield finished()
    while pending:
        yield finished()
    reader_of(corpus).report(notes)


def _parts(corpus: Corpus, warns: bool) -> list[Corpus]:
    """A worker's warning does not reach the user, so where a result can carry the notes back, it does."""
    parts = corpus.parts()
    for part in parts:
        reader_of(part).warns = warns
    return parts


def _require_estimator(estimator: object) -> None:
    if not isinstance(estimator, _Transformer):
        raise InputTypeError(
            f"Expected an lx.Encoder, Vectorizer or Embedder, not {short_repr(estimator)}. A drop-in has .to_native()."
        )


def _partitions(texts: Any, warns: bool = True) -> list[Any]:
    if isinstance(texts, Corpus):
        return [dask.delayed(part, name=f"file-{uuid.uuid4().hex}", traverse=False) for part in _parts(texts, warns)]
    if not hasattr(texts, "to_delayed"):
        raise InputTypeError(
            f"Expected a Dask bag or series, not {type(texts).__name__}. Use dask.bag.from_sequence(texts)."
        )
    if getattr(texts, "ndim", 1) != 1:
        raise InputTypeError("Got a whole table. Pass the column of texts, such as df['text'].")
    return list(texts.to_delayed())


def _for_tasks(estimator: _Transformer) -> _Transformer:
    return for_inference(estimator, estimator.threads or 1)  # Dask already runs a task on each core


def _shared(estimator: _Transformer) -> Any:
    """The estimator as one key of the graph, which each worker then fetches once."""
    return dask.delayed(estimator, name=f"model-{uuid.uuid4().hex}", traverse=False)


def _is_mere_settings(estimator: Encoder | Vectorizer) -> bool:
    """Whether it is cheap to send with every task. A function as unit may carry a whole model of its own."""
    is_fitted = estimator.__sklearn_is_fitted__()
    params = fitted_params(estimator) if is_fitted else params_of(estimator)
    has_tokens = (is_fitted and params.needs_texts) or params.vocabulary is not None
    return not (has_tokens or any(scheme_of(one).function for one in params.analyzers))


def _on_each(function: Any, estimator: _Transformer, partitions: list[Any]) -> list[Any]:
    """A task `function(estimator, partition)` for each partition."""
    estimator = _for_tasks(estimator)
    if not isinstance(estimator, Embedder) and _is_mere_settings(estimator):
        # A key of its own would draw tasks, and so their texts, to the worker that holds it.
        return [_task(functools.partial(function, estimator), partition) for partition in partitions]
    shared = _shared(estimator)
    return [_task(function, shared, partition) for partition in partitions]


def _task(function: Any, *arguments: Any) -> Any:
    return dask.delayed(function, pure=False)(*arguments)


def _count(estimator: Encoder | Vectorizer, texts: Texts) -> _Counted:
    return estimator.count(texts), texts.notes if isinstance(texts, Corpus) else []


def _merge(*parts: _Counted) -> _Counted:
    counts = [Counts.merge(same_analyzer) for same_analyzer in zip(*(counts for counts, _ in parts), strict=True)]
    return counts, [note for _, notes in parts for note in notes]


def _transform(estimator: _Transformer, texts: Texts) -> Any:
    return estimator.transform(texts)


def _encode_file(estimator: _Transformer, corpus: Corpus) -> tuple[Any, list[Any], list[str]]:
    labels: list[Any] = []
    return estimator.transform(texts_beside(reader_of(corpus).batches(labels=True), labels)), labels, corpus.notes


def _longest(sequences: Sequences) -> int:
    return int(np.max(sequences.lengths, initial=0))


def _pad(sequences: Sequences, length: int, side: str, keep: str) -> Ids:
    return sequences.pad(length, side=side, keep=keep)
