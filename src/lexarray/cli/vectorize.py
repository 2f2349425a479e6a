"""The command `lexarray vectorize`."""

import contextlib
import dataclasses
import filecmp
import itertools
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import lexarray as lx
from lexarray.analysis.analyzer import scheme_of
from lexarray.arrays import counting, sequences, weighting
from lexarray.arrays.estimator import for_inference, model_of, params_of
from lexarray.base import machine, options
from lexarray.base.atomic_write import AtomicFiles
from lexarray.base.errors import InputError
from lexarray.cli import paths, shards, word_lists
from lexarray.cli.arguments import (
    AnyKiwi,
    Embedding,
    Files,
    OptionGroup,
    Reading,
    SaveWhole,
    Threads,
    Tokenizing,
    flag_name,
)
from lexarray.cli.terminal import print_message, print_tables, print_written, read_with_progress
from lexarray.cli.using import Pattern, check_pattern, open_model
from lexarray.files.corpus import merge_batches, reader_of, texts_collecting_labels
from lexarray.files.writing import arrays
from lexarray.files.writing.shards import id_type
from lexarray.report.tables import Table
from lexarray.subwords.writing import require_writable, tokenizer_json

Model = lx.Encoder | lx.Vectorizer | lx.Embedder
_OUTPUT_HELP = "A .npz (matrix), .npy (padded ids, vectors), .bin (flat ids) or .parquet file."


@dataclasses.dataclass
class VocabularyOptions(OptionGroup):
    title = "Vocabulary"

    max_tokens: Annotated[int | None, Option(help="Keep only this many of the most frequent tokens.")] = None
    vocabulary: Annotated[Path | None, Option(help="File of the tokens to use, one per line, in order.")] = None
    buckets: Annotated[int | None, Option(help="Hash the tokens into this many columns or ids.")] = None


@dataclasses.dataclass
class MatrixOptions(OptionGroup):
    title = "Matrices"

    min_df: Annotated[str | None, Option(help="Drop tokens that are in fewer texts: a count or a fraction.")] = None
    max_df: Annotated[str | None, Option(help="Drop tokens that are in more texts: a count or a fraction.")] = None
    sublinear_tf: Annotated[bool | None, Option("--sublinear-tf", help="Replace each count by 1 + ln(count).")] = None
    dtype: Annotated[str | None, Option(help="float32 (default) or float64; for counts also int32 or int64.")] = None


@dataclasses.dataclass
class IdOptions(OptionGroup):
    title = "Ids (--to ids)"

    min_count: Annotated[int | None, Option(help="Drop tokens that occur fewer times than this.")] = None
    subwords: Annotated[str | None, Option(help="bpe or byte-bpe, to learn --max-tokens subwords.")] = None
    order: Annotated[str | None, Option(help="Order of the ids: frequency (default) or first-seen.")] = None
    start: Annotated[str | None, Option(help="Token to add at the start of each row, such as <s>.")] = None
    end: Annotated[str | None, Option(help="Token to add at the end of each row, also with --using.")] = None
    reserved: Annotated[list[str] | None, Option(help="Comma-separated special tokens, such as <pad>,<unk>.")] = None
    padding: Annotated[str | None, Option(help="The reserved token that is used for padding.")] = None
    unknown: Annotated[str | None, Option(help="The reserved token for out-of-vocabulary words.")] = None


@dataclasses.dataclass
class PadOptions(OptionGroup):
    title = "Padding ids in a .npy file"

    length: Annotated[int | None, Option(help="Length to pad or truncate to. By default, the longest.")] = None
    side: Annotated[str | None, Option(help="Side to pad on: right or left. By default, the model's.")] = None
    keep: Annotated[str | None, Option(help="Part to keep: start or end. By default, the model's.")] = None


def vectorize(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", help=_OUTPUT_HELP)],
    vocabulary_options: VocabularyOptions,
    matrix_options: MatrixOptions,
    id_options: IdOptions,
    pad_options: PadOptions,
    reading: Reading,
    tokenizing: Tokenizing,
    embedding: Embedding,
    to: Annotated[str | None, Option(help="What to write: tfidf (default), count, binary, freq, bm25 or ids.")] = None,
    save: Annotated[
        Path | None, Option(help="Save the fitted model here. For ids, .json writes tokenizer.json.")
    ] = None,
    using: Annotated[
        str | None, Option(help="Do not fit, but use this saved model, or a tokenizer's file, folder or hub name.")
    ] = None,
    pattern: Pattern = None,
    whole: SaveWhole = False,
    scheduler: Annotated[str | None, Option(help="Address of a Dask scheduler, which runs one task per file.")] = None,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Turn texts into a sparse matrix, ids, or a pretrained model's vectors.

    A .parquet or .bin output is streamed, so it can be larger than memory.
    A .bin file has the ids for training a language model, and gets Megatron's .idx beside it.
    """
    started = time.perf_counter()
    given = vocabulary_options.given() | matrix_options.given() | id_options.given()
    is_sharded, is_streamed = (output.suffix.lower() == suffix for suffix in (".bin", ".parquet"))
    check_pattern(pattern, using, "--using")
    settings = _parse_settings(given, tokenizing, reading.encoding)
    if is_sharded and not (using or embedding.embedder):
        to = to or "ids"
    model: Model = _model(settings, to, using, pattern, embedding)
    params_of(model.set_params(threads=threads))  # checks the options before any work is done
    needs_fit = using is None and not isinstance(model, lx.Embedder)
    _check_format(output, model, pad_options.given())
    if is_sharded and reading.label:
        raise InputError("A .bin file has no labels. Leave out --label, or write to a .parquet file.")
    label_paths = [output.with_suffix(".labels.npy"), output.with_suffix(".classes.npy")]
    named_shards = shards.name_shards(output, len(files), bool(scheduler)) if is_sharded else []
    targets = [path for shard in named_shards for path in shard] or [output, *([] if is_streamed else label_paths)]
    inputs = [*files, *paths.model_files(using), given.get("vocabulary"), *tokenizing.files(), *embedding.files()]
    paths.check_outputs([*targets, save], inputs)
    as_json = save is not None and save.suffix.lower() == ".json"
    if as_json and isinstance(model, lx.Encoder):
        require_writable(scheme_of(params_of(model).analyzer), model.buckets)
    else:
        paths.check_model_name(save)
    if scheduler and "-" in files:
        raise InputError("A cluster's workers cannot read standard input. Give files that they can all open.")
    corpus = reading.open(files, labels=not is_sharded)

    written = [output, save]
    with _connect(scheduler) as client, AtomicFiles() as outputs, _rejecting_surrogates():
        if is_sharded and isinstance(model, lx.Encoder):
            sizes = shards.write_shards(model, corpus, named_shards, outputs, needs_fit, client)
            n_rows, n_ids = map(sum, zip(*sizes.values(), strict=True))
            shape, written = f"{n_ids:,} ids of {id_type(model)}", [*itertools.chain(*sizes), save]
        elif is_streamed:
            n_rows = _stream(model, corpus, outputs.new(output), needs_fit, client)
            shape = f"{n_rows:,} rows"
        else:
            result, labels = _transform_in_memory(model, corpus, needs_fit, client)
            array = result.pad(**pad_options.given()) if isinstance(result, lx.Sequences) else result
            arrays.write_array(outputs.new(output), array)
            if isinstance(result, lx.Sequences) and (note := sequences.truncation_note(result.lengths, array.shape[1])):
                print_message(f"Note: {note}")
            n_rows = array.shape[0]
            shape = " x ".join(f"{size:,}" for size in array.shape)
            written += _write_labels(reader_of(corpus).as_labels(labels or []), output, label_paths, outputs)
        if save and as_json and isinstance(model, lx.Encoder):
            outputs.new(save).write_text(tokenizer_json(model_of(model)), "utf-8")
        elif save:
            model.save(outputs.new(save), whole=whole)
    width = ("dimensions", model.dim) if isinstance(model, lx.Embedder) else ("vocabulary", model_of(model).width)  # type: ignore[misc]
    summary = [("rows", n_rows), width, ("shape", shape), ("time", f"{time.perf_counter() - started:.1f} s")]
    print_tables(Table("Vectorized", ("", ""), summary))
    print_written(*written)
    if is_sharded and isinstance(model, lx.Encoder):
        shards.print_how_to_open(next(iter(sizes)).ids, model)


def _flags(names: Iterable[str]) -> str:
    return ", ".join("the tokenizing options" if name == "analyzer" else flag_name(name) for name in names)


def _parse_settings(given: dict[str, Any], tokenizing: Tokenizing, encoding: str) -> dict[str, Any]:
    """Converts the options that were given to the arguments of an Encoder or Vectorizer."""
    analyzer = tokenizing.analyzer(encoding)
    settings = ({} if analyzer is None else {"analyzer": analyzer}) | given
    for name in given.keys() & {"min_df", "max_df"}:
        try:
            settings[name] = int(given[name]) if given[name].isdecimal() else float(given[name])
        except ValueError:
            expected = "a number of texts, such as 2, or a fraction, such as 0.9"
            raise InputError(f"{flag_name(name)} takes {expected}, not {options.short_repr(given[name])}.") from None
    if "reserved" in given:
        settings["reserved"] = ",".join(given["reserved"]).split(",")
    if "vocabulary" in given:
        # Each line is an id, so an empty line counts too. Only character tokens can start or end with a space.
        lines = word_lists.read_lines(given["vocabulary"], encoding)
        settings["vocabulary"] = tokens = lines if tokenizing.unit == "char" else [line.strip() for line in lines]
        while tokens and not tokens[-1]:
            tokens.pop()
    return settings


def _model(
    settings: dict[str, Any], to: str | None, using: str | None, pattern: str | None, embedding: Embedding
) -> Any:
    """The model of --using or --embedder, or else a new one."""
    if embedding.embedder and (settings or to is not None):
        unused = _flags(settings or ["to"])
        raise InputError(f"An embedder has its own tokenizer and writes dense vectors. Leave out {unused}.")
    if using is not None:
        classes, end = (lx.Encoder, lx.Vectorizer, lx.Embedder), settings.pop("end", None)
        model = open_model(using, *classes, embedder=embedding.new_location(), pattern=pattern, end=end)
        if settings:
            raise InputError(f"The model given with --using has its own settings. Leave out {_flags(settings)}.")
        produces = "ids" if isinstance(model, lx.Encoder) else getattr(model, "weighting", "vectors")
        if to not in (None, produces):
            raise InputError(f"{using} produces {produces}, not {to}. Leave out --to, or fit a new model.")
        return model
    if (embedder := embedding.open()) is not None:
        return embedder
    to = options.check_choice(
        "--to", to or ("ids" if "subwords" in settings else "tfidf"), [*weighting.WEIGHTINGS, "ids"]
    )
    model = lx.Encoder() if to == "ids" else lx.Vectorizer(weighting=to)
    if unused := _flags(name for name in settings if name not in model.get_params()):
        raise InputError(f"--to {to} has no use for {unused}. Prune ids with --min-count, and matrices with --min-df.")
    return model.set_params(**settings)


def _check_format(output: Path, model: Model, padding: dict[str, Any]) -> None:
    """Raises unless the output's suffix and the padding options suit what the model produces."""
    what, suffix = ("A sparse matrix", ".npz") if isinstance(model, lx.Vectorizer) else ("A dense array", ".npy")
    suffixes = [suffix, ".bin", ".parquet"] if isinstance(model, lx.Encoder) else [suffix, ".parquet"]
    if output.suffix.lower() not in suffixes:
        better = output.parent / f"{output.stem or 'output'}{suffix}"
        choices = f"{', '.join(suffixes[:-1])} or .parquet"
        raise InputError(f"{what} needs a {choices} file. Write to {better}, or change --to.")
    if padding:
        if output.suffix.lower() != ".npy" or not isinstance(model, lx.Encoder):
            raise InputError(f"Only ids in a .npy file are padded. Leave out {_flags(padding)}.")
        params = params_of(model)  # padding an empty Sequences validates the options
        lx.Sequences([], [0], opened=len(params.start_tokens), closed=len(params.end_tokens)).pad(**padding)


@contextlib.contextmanager
def _rejecting_surrogates() -> Iterator[None]:
    """Tokens and labels can contain lone surrogates, but Parquet and tokenizer.json cannot."""
    try:
        yield
    except UnicodeEncodeError as error:
        character = ascii(error.object[error.start])
        raise InputError(f"A token or label contains {character}, which is not valid in UTF-8. Remove it.") from None


def _write_labels(labels: list[Any] | None, output: Path, label_paths: list[Path], outputs: AtomicFiles) -> list[Path]:
    """Writes the label and class arrays, removes stale ones of an earlier run, and returns the paths that it wrote."""
    # OUT.npz and OUT.npy use the same label files.
    sibling = output.with_suffix(".npy" if output.suffix.lower() == ".npz" else ".npz")
    written = []
    for path, array in zip(label_paths, (None, None) if labels is None else arrays.label_arrays(labels), strict=True):
        if array is None:
            outputs.remove(path)
        else:
            arrays.write_array(new := outputs.new(path), array)
            written.append(path)
        if sibling.exists() and path.exists() and (array is None or not filecmp.cmp(path, new, shallow=False)):
            raise InputError(f"{path} has other labels, which belong to {sibling}. Remove it, or choose another name.")
    return written


def _connect(address: str | None) -> Any:
    """A context manager that gives a Dask client, or None without an address."""
    if not address:
        return contextlib.nullcontext()
    distributed = options.require_extra("distributed", "dask", "--scheduler")
    try:
        return distributed.Client(address, timeout=15)
    except (OSError, ValueError):  # the latter for a malformed address
        remedy = "Start one with `dask scheduler`, and pass the address that it prints"
        raise InputError(f"No Dask scheduler answers at {address}. {remedy}.") from None


def _transform_on_cluster(
    model: Model, corpus: lx.Corpus, needs_fit: bool, client: Any
) -> Iterator[arrays.EncodedBatch]:
    from lexarray import dask

    return dask.transform_files(client, dask.fit(model, corpus) if needs_fit else model, corpus)


def _transform_in_memory(model: Model, corpus: lx.Corpus, needs_fit: bool, client: Any) -> arrays.EncodedBatch:
    labels: list[Any] = []
    if client is not None:
        parts, file_labels = zip(*_transform_on_cluster(model, corpus, needs_fit, client), strict=True)
        labels = [label for part in file_labels for label in part]
        return np.concatenate(parts) if isinstance(model, lx.Embedder) else sequences.concatenate_results(parts), labels
    if isinstance(model, lx.Embedder):  # it is far slower than reading, so it shows its own progress
        return model.transform(list(texts_collecting_labels(reader_of(corpus).batches(labels=True), labels))), labels
    with read_with_progress("Vectorizing", corpus) as batches:
        texts = texts_collecting_labels(batches, labels)
        if isinstance(model, lx.Encoder):
            return model.fit_transform(texts) if needs_fit else model.transform(texts), labels
        if needs_fit:
            return counting.fit_transform_unwrapped(model, texts), labels
        return model_of(model).transform(texts, machine.thread_count(model.threads)), labels


def _stream(model: Model, corpus: lx.Corpus, target: Path, needs_fit: bool, client: Any) -> int:
    """Writes Parquet and returns the number of rows. A first pass fits the model and finds the type of the labels."""
    label_types = arrays.LabelTypes()

    def first_pass() -> Iterator[str]:
        for batch in batches:
            label_types.update(batch.labels)
            yield from batch.texts

    with read_with_progress("Counting", corpus) as batches:
        texts = first_pass()
        if needs_fit and client is None:
            model.fit(texts)
        for _ in texts:  # collects the labels of any texts that fitting did not read
            pass
    if client is not None:
        results = _transform_on_cluster(model, corpus, needs_fit, client)
        return arrays.stream_to_parquet(target, results, model.transform([]), label_types)
    batch_size = 4_000_000  # characters
    if isinstance(model, lx.Embedder):
        model = for_inference(model, machine.thread_count(model.threads))
        batch_size = 500_000
    with read_with_progress("Writing", corpus) as batches:
        results = ((model.transform(batch.texts), batch.labels) for batch in merge_batches(batches, batch_size))
        return arrays.stream_to_parquet(target, results, model.transform([]), label_types)
