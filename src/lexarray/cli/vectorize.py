"""lexarray vectorize"""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lexarray as lx
from lexarray.arrays.sequences import stacked
from lexarray.arrays.weighting import WEIGHTINGS
from lexarray.base import options
from lexarray.base.replacing import replacing
from lexarray.cli.arguments import Cutting, Files, Reading, Threads
from lexarray.cli.paths import check_outputs, load_model
from lexarray.cli.terminal import say_written, show, watching
from lexarray.files import outputs
from lexarray.files.corpus import in_batches
from lexarray.files.outputs import Encoded
from lexarray.files.source import Source
from lexarray.report.tables import Table

Model = lx.Encoder | lx.Vectorizer


def vectorize(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", help=".npz for a matrix, .npy for ids, or .parquet to stream.")],
    reading: Reading,
    cutting: Cutting,
    to: Annotated[str | None, Option(help="tfidf (the default), count, binary, freq, bm25 or ids.")] = None,
    max_tokens: Annotated[int | None, Option(help="Keep this many of the commonest tokens.")] = None,
    min_count: Annotated[int | None, Option(help="For ids: the fewest occurrences of a token.")] = None,
    order: Annotated[str | None, Option(help="For ids: frequency or first-seen.")] = None,
    start: Annotated[str | None, Option(help="For ids: a token that opens each row, such as <s>.")] = None,
    end: Annotated[str | None, Option(help="For ids: a token that closes each row.")] = None,
    min_df: Annotated[str | None, Option(help="The fewest texts that hold a token; 0.01 is a share.")] = None,
    max_df: Annotated[str | None, Option(help="The most texts that hold a token; 0.9 is a share.")] = None,
    sublinear_tf: Annotated[bool | None, Option("--sublinear-tf", help="Use 1 + ln(count).")] = None,
    vocabulary: Annotated[Path | None, Option(help="A file of the tokens to use, one a line, in order.")] = None,
    reserved: Annotated[list[str] | None, Option(help="For ids: the reserved tokens, with commas between.")] = None,
    padding: Annotated[str | None, Option(help="For ids: the reserved token that pads.")] = None,
    unknown: Annotated[str | None, Option(help="For ids: the reserved token for words without an id.")] = None,
    buckets: Annotated[int | None, Option(help="Hash tokens into this many columns or ids.")] = None,
    dtype: Annotated[str | None, Option(help="float32 (the default) or float64.")] = None,
    length: Annotated[int | None, Option(help="Pad or cut ids to this; by default the longest text's.")] = None,
    side: Annotated[str | None, Option(help="Pad on the right (the default) or left.")] = None,
    keep: Annotated[str | None, Option(help="Keep the start (the default) or end of long texts.")] = None,
    save: Annotated[Path | None, Option(help="Save the fitted model here.")] = None,
    using: Annotated[Path | None, Option(help="Use a saved model instead of fitting.")] = None,
    scheduler: Annotated[str | None, Option(help="Run on this Dask cluster, a file to a task.")] = None,
    threads: Threads = None,
) -> None:
    """Turn texts into a sparse matrix or padded ids."""
    started = time.perf_counter()
    settings = _given(
        analyzer=cutting.analyzer(),
        max_tokens=max_tokens,
        min_count=min_count,
        order=order,
        start=start,
        end=end,
        min_df=_count_or_share("--min-df", min_df),
        max_df=_count_or_share("--max-df", max_df),
        sublinear_tf=sublinear_tf,
        vocabulary=None if vocabulary is None else _tokens_in(vocabulary),
        reserved=[token for item in reserved for token in item.split(",")] if reserved else None,
        padding=padding,
        unknown=unknown,
        buckets=buckets,
        dtype=dtype,
    )
    model = (_loaded(using, to, settings) if using else _new(to or "tfidf", settings)).set_params(threads=threads)
    model._check()
    shaping = _given(length=length, side=side, keep=keep)
    streamed = _check_format(output, model, shaping)
    labels_path = output.with_suffix(".labels.npy")
    check_outputs([output, save, None if streamed else labels_path], [*files, using, vocabulary])
    if scheduler and "-" in files:
        raise ValueError("A cluster's workers cannot read standard input. Give files that they can all open.")
    corpus = reading.open(files)

    with contextlib.ExitStack() as stack:
        client = stack.enter_context(_client(scheduler)) if scheduler else None
        written: list[Path | None] = [output, save]
        # Every file is written in full before any takes its name.
        target = stack.enter_context(replacing(output))
        if streamed:
            rows = _stream(model, corpus, target, using is None, client)
            shape = f"{rows:,} rows"
        else:
            result, labels = _in_memory(model, corpus, using is None, client)
            array = result.pad(**shaping) if isinstance(result, lx.Sequences) else result
            outputs.write_array(target, array)
            rows, shape = array.shape[0], " x ".join(f"{size:,}" for size in array.shape)
            if reading.label is not None or any(label is not None for label in labels or ()):
                outputs.write_array(stack.enter_context(replacing(labels_path)), outputs.label_array(labels or []))
                written.append(labels_path)
        if save:
            model.save(save)
    width = model._fitted().width
    facts = [
        ("rows", rows),
        ("vocabulary", width),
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


def _tokens_in(path: Path) -> list[str]:
    """Each line is an id, so an empty one counts too."""
    lines = [line.rstrip("\r\n") for line in Source(path).lines()]
    while lines[-1:] == [""]:
        lines.pop()
    return lines


def _count_or_share(flag: str, value: str | None) -> float | None:
    try:
        return None if value is None else int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise ValueError(
            f"{flag} takes a number of texts, such as 2, or a share, such as 0.9, not {options.shown(value)}."
        ) from None


def _new(to: str, settings: dict[str, Any]) -> Model:
    options.choice("--to", to, [*WEIGHTINGS, "ids"])
    model: Model = lx.Encoder() if to == "ids" else lx.Vectorizer(weighting=to)
    if unused := [name for name in settings if name not in model.get_params()]:
        raise ValueError(
            f"--to {to} has no use for {_flags(unused)}. Ids are pruned by --min-count, and matrices by --min-df; "
            "--help says which options are for ids."
        )
    return model.set_params(**settings)


def _loaded(path: Path, to: str | None, settings: dict[str, Any]) -> Model:
    model: Model = load_model(path, lx.Encoder, lx.Vectorizer)
    if settings:
        raise ValueError(f"The model given with --using has its own settings. Leave out {_flags(settings)}.")
    if to not in (None, made := "ids" if isinstance(model, lx.Encoder) else model.weighting):
        raise ValueError(f"{path} makes {made}, not {to}. Leave out --to, or fit a new model.")
    return model


def _check_format(output: Path, model: Model, padding: dict[str, Any]) -> bool:
    """Whether the output is streamed."""
    suffix, usual = output.suffix.lower(), ".npy" if isinstance(model, lx.Encoder) else ".npz"
    if suffix not in (usual, ".parquet"):
        what = "Padded ids go" if usual == ".npy" else "A sparse matrix goes"
        raise ValueError(
            f"{what} to a {usual} file, or to .parquet. Write to {output.with_suffix(usual)}, or change --to."
        )
    if padding and suffix != ".npy":
        raise ValueError(f"Only ids in a .npy file are padded. Leave out {_flags(padding)}.")
    if padding:  # fails before the work, not after it
        assert isinstance(model, lx.Encoder)
        plan = model._plan()
        lx.Sequences([], [0], opened=plan.start is not None, closed=plan.end is not None).pad(**padding)
    return suffix == ".parquet"


def _client(address: str) -> Any:
    distributed = options.require_extra("distributed", "dask", "--scheduler")
    try:
        return distributed.Client(address, timeout=15)
    except OSError:
        raise ValueError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and check the address."
        ) from None


def _on_cluster(model: Model, corpus: lx.Corpus, fitting: bool, client: Any) -> Iterator[Encoded]:
    from lexarray import dask

    if fitting:
        dask.fit(model, corpus)
    return dask.encoded_files(client, model, corpus)


def _in_memory(model: Model, corpus: lx.Corpus, fitting: bool, client: Any) -> Encoded:
    if client is not None:
        parts, part_labels = zip(*_on_cluster(model, corpus, fitting, client), strict=True)
        return stacked(parts), [label for labels in part_labels for label in labels]
    labels: list[Any] = []
    work: Callable[[Any], Any] = model.fit_transform if fitting else model.transform
    with watching("Vectorizing", corpus, corpus.texts_noting(labels.append)) as texts:
        return work(texts), labels


def _stream(model: Model, corpus: lx.Corpus, target: Path, fitting: bool, client: Any) -> int:
    """Reads once to fit and to learn the labels' type, and again to write."""
    label_types: set[type] = set()
    with watching("Counting", corpus, corpus.texts_noting(lambda label: label_types.add(type(label)))) as texts:
        if fitting and client is None:
            model.fit(texts)
        for _ in texts:  # whatever fitting did not need to read
            pass
    labels_as = outputs.label_type(label_types) if label_types - {type(None)} else None
    if client is not None:
        batches = _on_cluster(model, corpus, fitting, client)
        return outputs.write_parquet(target, batches, model.transform([]), labels_as)
    with watching("Writing", corpus, corpus.rows(), notes=False) as rows:
        batches = ((model.transform(texts), labels) for texts, labels in in_batches(rows))
        return outputs.write_parquet(target, batches, model.transform([]), labels_as)
