"""Fits and transforms on a Dask cluster, with exactly the results of a single machine."""

import functools
import math
import os
import uuid
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.arrays.estimator import fitted_params, for_inference, params_of
from lexarray.base.errors import InputError, InputTypeError
from lexarray.base.options import require_extra, short_repr
from lexarray.base.types import Texts
from lexarray.files.corpus import reader_of, texts_collecting_labels
from lexarray.files.writing.arrays import EncodedBatch
from lexarray.files.writing.shards import Shard, ShardSize, write_shard

dask = require_extra("dask", "dask", "lexarray.dask")

__all__ = ["fit", "transform"]

_Transformer = lx.Encoder | lx.Vectorizer | lx.Embedder
Fitted = TypeVar("Fitted", bound=_Transformer)
_CountsAndNotes = tuple[list[lx.Counts], list[str]]  # the notes list the rows that reading skipped
_FAN_IN = 8


def fit(estimator: Fitted, texts: Any, **compute_options: Any) -> Fitted:
    """Fits an estimator on partitioned texts. Each partition is counted on its worker, and only the counts are sent.

    Args:
        estimator: an Encoder or Vectorizer. An Embedder needs no fitting, and is returned as it is.
        texts: a Dask bag or series, or a Corpus, whose files become the partitions.
        **compute_options: passed to `dask.compute`, such as `scheduler`.

    Returns:
        The same estimator, fitted.

    Raises:
        InputTypeError: if `estimator` or `texts` is of another type.
    """
    _check_estimator(estimator)
    if isinstance(estimator, lx.Embedder):
        return estimator
    params_of(estimator)  # checks the options here, not on a worker
    unfitted = type(estimator)(**estimator.get_params(deep=False))
    tasks = _map_partitions(_count, unfitted, _partitions(texts, warns=False))
    while len(tasks) > 1:
        # Merging only neighbors preserves the first-seen order.
        tasks = [_task(_merge, *tasks[start : start + _FAN_IN]) for start in range(0, len(tasks), _FAN_IN)]
    counts, notes = dask.compute(tasks[0], **compute_options)[0]
    if isinstance(texts, lx.Corpus):
        reader_of(texts).report(notes)
    estimator.fit_counts(counts)
    return estimator


def transform(
    estimator: _Transformer, texts: Any, *, length: int | None = None, side: str | None = None, keep: str | None = None
) -> Any:
    """Transforms partitioned texts lazily.

    Args:
        estimator: a fitted Encoder, Vectorizer or Embedder.
        texts: a Dask bag or series, or a Corpus, whose files become the partitions.
        length: pad or truncate an Encoder's ids to this length. The default is that of the longest text, so every
            partition is then encoded before the first is padded.
        side: pad on the "right" or the "left".
        keep: keep the "start" or the "end" of a row that is truncated.

    Returns:
        A Dask array with a block for each partition: sparse matrices, dense vectors or padded ids.

    Raises:
        InputError: if a padding option is given, and the estimator is not an Encoder.
        InputTypeError: if `estimator` or `texts` is of another type.
    """
    dask_array = require_extra("dask.array", "dask", "lexarray.dask")
    _check_estimator(estimator)
    empty = estimator.transform([])
    blocks = _map_partitions(type(estimator).transform, estimator, _partitions(texts))
    if isinstance(empty, lx.Sequences):
        longest = _task(max, [_task(_max_length, block) for block in blocks]) if length is None else length
        blocks = [_task(lx.Sequences.pad, block, longest, side=side, keep=keep) for block in blocks]
        empty = empty.pad(length, side=side, keep=keep)
        width = math.nan if length is None else length
    elif length is not None or side not in (None, "right") or keep not in (None, "start"):
        raise InputError("length, side and keep apply only to an Encoder's ids. Remove them for a matrix.")
    else:
        width = empty.shape[1]
    # One graph for all blocks. Concatenating an array for each block would copy their common graph every time.
    name = f"lexarray-{uuid.uuid4().hex}"
    layer = {(name, index, 0): block.key for index, block in enumerate(blocks)}
    graph = dask.highlevelgraph.HighLevelGraph.from_collections(name, layer, dependencies=blocks)
    return dask_array.Array(graph, name, ((math.nan,) * len(blocks), (width,)), meta=empty)


def transform_files(client: Any, estimator: _Transformer, corpus: lx.Corpus) -> Iterator[EncodedBatch]:
    """Yields each file's rows and labels in order. It submits only as many files as the cluster can work on."""
    model = client.compute(_as_key(_for_tasks(estimator), "model"))
    max_pending = sum(client.nthreads().values()) + 2
    files = deque(_split_by_file(corpus, warns=False))
    pending: deque[Any] = deque()
    notes: list[str] = []
    while files or pending:
        while files and len(pending) < max_pending:
            pending.append(client.submit(_transform_file, model, files.popleft(), pure=False))
        rows, labels, file_notes = pending.popleft().result()
        notes += file_notes
        yield rows, labels
    reader_of(corpus).report(notes)


def write_shards(client: Any, encoder: lx.Encoder, corpus: lx.Corpus, shards: list[Shard]) -> list[ShardSize]:
    """The workers write each file's ids into its shard, whose files must exist. Only the sizes are sent back."""
    model = client.compute(_as_key(_for_tasks(encoder), "model"))
    parts = zip(_split_by_file(corpus, warns=False), shards, strict=True)
    results = client.gather([client.submit(_write_shard, model, part, *shard, pure=False) for part, shard in parts])
    reader_of(corpus).report([note for _, notes in results for note in notes])
    return [size for size, _ in results]


def _split_by_file(corpus: lx.Corpus, warns: bool) -> list[lx.Corpus]:
    """A corpus for each file. Pass `warns=False` if the tasks return the notes: workers' warnings are not shown."""
    parts = corpus.parts()
    for part in parts:
        reader_of(part).warns = warns
    return parts


def _check_estimator(estimator: object) -> None:
    if not isinstance(estimator, _Transformer):
        expected = "an lx.Encoder, Vectorizer or Embedder"
        raise InputTypeError(f"Expected {expected}, not {short_repr(estimator)}. Convert a drop-in with .to_native().")


def _partitions(texts: Any, warns: bool = True) -> list[Any]:
    if isinstance(texts, lx.Corpus):
        return [_as_key(part, "file") for part in _split_by_file(texts, warns)]
    if not hasattr(texts, "to_delayed"):
        raise InputTypeError(f"Expected a Dask bag or series, not {type(texts).__name__}. Use dask.bag.from_sequence.")
    if getattr(texts, "ndim", 1) != 1:
        raise InputTypeError("Got a whole table. Pass the column of texts, such as df['text'].")
    return list(texts.to_delayed())


def _for_tasks(estimator: _Transformer) -> _Transformer:
    return for_inference(estimator, estimator.threads or 1)  # Dask already runs a task on each core


def _as_key(value: object, prefix: str) -> Any:
    """Makes the value one key of the graph, which each worker fetches once."""
    return dask.delayed(value, name=f"{prefix}-{uuid.uuid4().hex}", traverse=False)


def _is_small(estimator: lx.Encoder | lx.Vectorizer) -> bool:
    """Whether it is cheap to send with every task: it has no vocabulary, and no function, which may contain a model."""
    is_fitted = estimator.__sklearn_is_fitted__()
    params = fitted_params(estimator) if is_fitted else params_of(estimator)
    has_vocabulary = (is_fitted and params.needs_texts) or params.vocabulary is not None
    return not (has_vocabulary or any(scheme_of(analyzer).function for analyzer in params.analyzers))


def _map_partitions(function: Any, estimator: _Transformer, partitions: list[Any]) -> list[Any]:
    """A task `function(estimator, partition)` for each partition."""
    estimator = _for_tasks(estimator)
    if not isinstance(estimator, lx.Embedder) and _is_small(estimator):
        # As a key, the estimator would attract the tasks, and so their texts, to the worker that has it.
        return [_task(functools.partial(function, estimator), partition) for partition in partitions]
    key = _as_key(estimator, "model")
    return [_task(function, key, partition) for partition in partitions]


def _task(function: Any, *args: Any, **kwargs: Any) -> Any:
    return dask.delayed(function, pure=False)(*args, **kwargs)


def _count(estimator: lx.Encoder | lx.Vectorizer, texts: Texts) -> _CountsAndNotes:
    return estimator.count(texts), texts.notes if isinstance(texts, lx.Corpus) else []


def _merge(*parts: _CountsAndNotes) -> _CountsAndNotes:
    by_analyzer = zip(*(counts for counts, _ in parts), strict=True)
    return list(map(lx.Counts.merge, by_analyzer)), [note for _, notes in parts for note in notes]


def _transform_file(estimator: _Transformer, corpus: lx.Corpus) -> tuple[Any, list[Any], list[str]]:
    labels: list[Any] = []
    return (
        estimator.transform(texts_collecting_labels(reader_of(corpus).batches(labels=True), labels)),
        labels,
        corpus.notes,
    )


def _write_shard(encoder: lx.Encoder, corpus: lx.Corpus, ids: Path, idx: Path) -> tuple[ShardSize, list[str]]:
    if not os.access(ids, os.W_OK):
        raise InputError(f"A worker cannot write in {ids.parent}. Choose a folder that the workers share with you.")
    return write_shard(encoder, reader_of(corpus).text_batches(), Shard(ids, idx)), corpus.notes


def _max_length(sequences: lx.Sequences) -> int:
    return int(sequences.lengths.max(initial=0))
