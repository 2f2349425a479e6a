"""lexarray vectorize"""

import contextlib
import filecmp
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, cast

import numpy as np
from typer import Option

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.arrays.counting import fit_transform_unwrapped
from lexarray.arrays.estimator import for_inference, model_of, params_of
from lexarray.arrays.sequences import concatenate_results, truncation_note
from lexarray.arrays.weighting import WEIGHTINGS
from lexarray.base import options
from lexarray.base.atomic_write import AtomicFiles
from lexarray.base.errors import InputError
from lexarray.base.machine import thread_count
from lexarray.cli import word_lists
from lexarray.cli.arguments import AnyKiwi, Cutting, Embedding, Files, Reading, Threads, Whole, panel
from lexarray.cli.paths import check_model_name, check_outputs, is_tokenizer, load_model, model_files
from lexarray.cli.terminal import say, say_written, show, watching
from lexarray.files.corpus import gathered, reader_of, texts_beside
from lexarray.files.rows import Batch
from lexarray.files.writing import arrays
from lexarray.files.writing.arrays import Encoded
from lexarray.report.tables import Table
from lexarray.subwords.writing import require_writable, tokenizer_json

Model = lx.Encoder | lx.Vectorizer | lx.Embedder
_Ids = panel("Ids")
_Matrices = panel("Matrices")


def vectorize(
    files: Files,
    output: Annotated[
        Path, Option("--output", "-o", help=".npz for a matrix, .npy for ids or vectors, .parquet to stream.")
    ],
    reading: Reading,
    cutting: Cutting,
    embedding: Embedding,
    to: Annotated[str | None, Option(help="tfidf (the default), count, binary, freq, bm25 or ids.")] = None,
    max_tokens: Annotated[int | None, Option(help="Keep this many of the commonest tokens.")] = None,
    min_count: Annotated[int | None, _Ids(help="The fewest occurrences of a token.")] = None,
    subwords: Annotated[str | None, _Ids(help="bpe: give ids of pieces, of which it learns --max-tokens.")] = None,
    order: Annotated[str | None, _Ids(help="frequency or first-seen.")] = None,
    start: Annotated[str | None, _Ids(help="A token that opens each row, such as <s>.")] = None,
    end: Annotated[str | None, _Ids(help="A token that closes each row.")] = None,
    min_df: Annotated[str | None, _Matrices(help="The fewest texts that hold a token; 0.01 is a share.")] = None,
    max_df: Annotated[str | None, _Matrices(help="The most texts that hold a token; 0.9 is a share.")] = None,
    sublinear_tf: Annotated[bool | None, _Matrices("--sublinear-tf", help="Use 1 + ln(count).")] = None,
    vocabulary: Annotated[Path | None, Option(help="A file of the tokens to use, one a line, in order.")] = None,
    reserved: Annotated[list[str] | None, _Ids(help="The reserved tokens, with commas between.")] = None,
    padding: Annotated[str | None, _Ids(help="The reserved token that pads.")] = None,
    unknown: Annotated[str | None, _Ids(help="The reserved token for words without an id.")] = None,
    buckets: Annotated[int | None, Option(help="Hash tokens into this many columns or ids.")] = None,
    dtype: Annotated[str | None, _Matrices(help="float32 (the default) or float64.")] = None,
    length: Annotated[int | None, _Ids(help="Pad or cut ids to this; by default the longest text's.")] = None,
    side: Annotated[str | None, _Ids(help="Pad on the right (the default) or left.")] = None,
    keep: Annotated[str | None, _Ids(help="Keep the start (the default) or end of long texts.")] = None,
    save: Annotated[Path | None, Option(help="Save the fitted model here; for ids, also as a tokenizer.json.")] = None,
    using: Annotated[str | None, Option(help="A saved model, a tokenizer.json, or owner/name on the hub.")] = None,
    whole: Whole = False,
    scheduler: Annotated[str | None, Option(help="Run on this Dask cluster, a file to a task.")] = None,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Turn texts into a sparse matrix, padded ids, or a pretrained model's vectors."""
    started = time.perf_counter()
    settings = _given(
        analyzer=cutting.analyzer(reading.encoding),
        max_tokens=max_tokens,
        min_count=min_count,
        subwords=subwords,
        order=order,
        start=start,
        end=end,
        min_df=_count_or_share("--min-df", min_df),
        max_df=_count_or_share("--max-df", max_df),
        sublinear_tf=sublinear_tf,
        vocabulary=None if vocabulary is None else _tokens_in(vocabulary, reading.encoding, cutting.unit),
        reserved=[token for item in reserved for token in item.split(",")] if reserved else None,
        padding=padding,
        unknown=unknown,
        buckets=buckets,
        dtype=dtype,
    )
    if embedding.embedder and (unused := settings | _given(to=to)):
        raise InputError(f"An embedder cuts and weighs texts by itself. Leave out {_flags(unused)}.")
    if using:
        model = _loaded(using, to, settings, embedding.moved())
    else:
        model = embedding.open() or _new(to or ("ids" if subwords else "tfidf"), settings)
    params_of(model.set_params(threads=threads))
    fitting = using is None and not isinstance(model, lx.Embedder)
    shaping = _given(length=length, side=side, keep=keep)
    streamed = _check_format(output, model, shaping)
    beside = [] if streamed else [output.with_suffix(".labels.npy"), output.with_suffix(".classes.npy")]
    check_outputs(
        [output, save, *beside], [*files, *model_files(using), vocabulary, *cutting.files(), *embedding.files()]
    )
    as_json = save is not None and save.suffix.lower() == ".json"
    if as_json and isinstance(model, lx.Encoder):
        require_writable(scheme_of(params_of(model).analyzer), model.buckets)
    else:
        check_model_name(save)
    if scheduler and "-" in files:
        raise InputError("A cluster's workers cannot read standard input. Give files that they can all open.")
    corpus = reading.open(files)

    with contextlib.ExitStack() as stack:
        client = stack.enter_context(_client(scheduler)) if scheduler else None
        written: list[Path | None] = [output, save]
        together = stack.enter_context(AtomicFiles())
        target = together.new(output)
        if streamed:
            rows = _stream(model, corpus, target, fitting, client)
            shape = f"{rows:,} rows"
        else:
            result, labels = _in_memory(model, corpus, fitting, client)
            array = result.pad(**shaping) if isinstance(result, lx.Sequences) else result
            arrays.write_array(target, array)
            if isinstance(result, lx.Sequences) and (note := truncation_note(result.lengths, length)):
                say(f"Note: {note}")
            rows, shape = array.shape[0], " x ".join(f"{size:,}" for size in array.shape)
            written += _write_labels(reader_of(corpus).as_labels(labels or []), output, beside, together)
        if save and as_json and isinstance(model, lx.Encoder):
            together.new(save).write_text(tokenizer_json(model_of(model)), "utf-8")
        elif save and isinstance(model, lx.Embedder):
            model.save(together.new(save), whole=whole)
        elif save:
            model.save(together.new(save))
    facts = [
        ("rows", rows),
        ("dimensions", model.dim)
        if isinstance(model, lx.Embedder)
        else ("vocabulary", model_of(cast(lx.Encoder, model)).width),
        ("shape", shape),
        ("time", f"{time.perf_counter() - started:.1f} s"),
    ]
    show(Table("Vectorized", ("", ""), facts))
    say_written(*written)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _flags(names: Iterable[str]) -> str:
    return ", ".join(
        "the analyzer's options" if name == "analyzer" else f"--{name.replace('_', '-')}" for name in names
    )


def _tokens_in(path: Path, encoding: str, unit: str | None) -> list[str]:
    """Each line is an id, so an empty one counts too. Only characters' tokens start or end with a space."""
    lines = [line if unit == "char" else line.strip() for line in word_lists.lines_of(path, encoding)]
    while lines[-1:] == [""]:
        lines.pop()
    return lines


def _count_or_share(flag: str, value: str | None) -> float | None:
    try:
        return None if value is None else int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise InputError(
            f"{flag} takes a number of texts, such as 2, or a share, such as 0.9, not {options.short_repr(value)}."
        ) from None


def _new(to: str, settings: dict[str, Any]) -> Model:
    options.check_choice("--to", to, [*WEIGHTINGS, "ids"])
    model: Model = lx.Encoder() if to == "ids" else lx.Vectorizer(weighting=to)
    if unused := [name for name in settings if name not in model.get_params()]:
        raise InputError(
            f"--to {to} has no use for {_flags(unused)}. Ids are pruned by --min-count, and matrices by --min-df; "
            "--help says which options are for ids."
        )
    return model.set_params(**settings)


def _loaded(path: str, to: str | None, settings: dict[str, Any], moved: str | None) -> Model:
    model: Model = (
        lx.read_tokenizer(path)
        if is_tokenizer(path)
        else load_model(Path(path), lx.Encoder, lx.Vectorizer, lx.Embedder, embedder=moved)
    )
    if settings:
        raise InputError(f"The model given with --using has its own settings. Leave out {_flags(settings)}.")
    made = (
        model.weighting if isinstance(model, lx.Vectorizer) else "ids" if isinstance(model, lx.Encoder) else "vectors"
    )
    if to not in (None, made):
        raise InputError(f"{path} makes {made}, not {to}. Leave out --to, or fit a new model.")
    return model


def _check_format(output: Path, model: Model, padding: dict[str, Any]) -> bool:
    """Whether the output is streamed."""
    suffix, usual = output.suffix.lower(), ".npz" if isinstance(model, lx.Vectorizer) else ".npy"
    if suffix not in (usual, ".parquet"):
        what = "Ids and vectors go" if usual == ".npy" else "A sparse matrix goes"
        raise InputError(
            f"{what} to a {usual} file, or to .parquet. Write to {output.with_suffix(usual)}, or change --to."
        )
    if padding and (suffix != ".npy" or isinstance(model, lx.Embedder)):
        raise InputError(f"Only ids in a .npy file are padded. Leave out {_flags(padding)}.")
    if padding:  # fails before the work, not after it
        assert isinstance(model, lx.Encoder)
        params = params_of(model)
        lx.Sequences([], [0], opened=len(params.start_tokens), closed=len(params.end_tokens)).pad(**padding)
    return suffix == ".parquet"


def _write_labels(labels: list[Any] | None, output: Path, paths: list[Path], together: AtomicFiles) -> list[Path]:
    """Removes what an earlier run left that this one has no use for, and returns the files that it wrote."""
    # OUT.npz and OUT.npy share their labels.
    twin, written = output.with_suffix(".npy" if output.suffix.lower() == ".npz" else ".npz"), []
    for path, array in zip(paths, (None, None) if labels is None else arrays.label_arrays(labels), strict=True):
        if array is None:
            together.remove(path)
        else:
            arrays.write_array(new := together.new(path), array)
            written.append(path)
        is_changed = path.exists() and (array is None or not filecmp.cmp(path, new, shallow=False))
        if is_changed and twin.exists():
            raise InputError(f"{path} holds other labels, which belong to {twin}. Remove that, or choose another name.")
    return written


def _client(address: str) -> Any:
    distributed = options.require_extra("distributed", "dask", "--scheduler")
    try:
        return distributed.Client(address, timeout=15)
    except OSError:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and check the address."
        ) from None


def _on_cluster(model: Model, corpus: lx.Corpus, fitting: bool, client: Any) -> Iterator[Encoded]:
    from lexarray import dask

    if fitting and not isinstance(model, lx.Embedder):
        dask.fit(model, corpus)
    return dask.encoded_files(client, model, corpus)


def _in_memory(model: Model, corpus: lx.Corpus, fitting: bool, client: Any) -> Encoded:
    if client is not None:
        parts, part_labels = zip(*_on_cluster(model, corpus, fitting, client), strict=True)
        return np.concatenate(parts) if isinstance(model, lx.Embedder) else concatenate_results(parts), [
            label for labels in part_labels for label in labels
        ]
    labels: list[Any] = []
    if isinstance(model, lx.Embedder):  # slow enough that its own progress is the one to show
        return model.transform(list(texts_beside(reader_of(corpus).batches(labels=True), labels))), labels
    with watching("Vectorizing", corpus) as batches:
        texts = texts_beside(batches, labels)
        if isinstance(model, lx.Vectorizer):
            if fitting:
                return fit_transform_unwrapped(model, texts), labels
            return model_of(model).transform(texts, thread_count(model.threads)), labels
        return model.fit_transform(texts) if fitting else model.transform(texts), labels


def _stream(model: Model, corpus: lx.Corpus, target: Path, fitting: bool, client: Any) -> int:
    """Reads once to fit and to learn the labels' type, and again to write."""
    kinds = arrays.LabelKinds()

    def texts_of(batches: Iterable[Batch]) -> Iterator[str]:
        for batch in batches:
            kinds.see(batch.labels)
            yield from batch.texts

    with watching("Counting", corpus) as batches:
        texts = texts_of(batches)
        if fitting and client is None:
            model.fit(texts)
        for _ in texts:  # whatever fitting did not need to read
            pass
    if client is not None:
        return arrays.stream_to_parquet(target, _on_cluster(model, corpus, fitting, client), model.transform([]), kinds)
    with watching("Writing", corpus) as batches:
        size = 4_000_000  # characters at a time
        if isinstance(model, lx.Embedder):
            model, size = for_inference(model, thread_count(model.threads)), 500_000
        encoded = ((model.transform(batch.texts), batch.labels) for batch in gathered(batches, size))
        return arrays.stream_to_parquet(target, encoded, model.transform([]), kinds)
