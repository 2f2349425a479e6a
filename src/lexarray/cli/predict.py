"""lexarray predict"""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lexarray as lx
from lexarray.base import options
from lexarray.base.replacing import replacing
from lexarray.cli.arguments import Reading, Threads
from lexarray.cli.paths import check_outputs, load_model
from lexarray.cli.terminal import say_notes
from lexarray.files.corpus import in_batches
from lexarray.report.predictions import WRITERS, Prediction

_FILE_ENDINGS = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx", ".gz")


def predict(
    model: Annotated[Path, Argument(help="A saved classifier.")],
    reading: Reading,
    inputs: Annotated[
        list[str] | None, Argument(help="Files, or the texts themselves. By default standard input.")
    ] = None,
    to: Annotated[
        str | None,
        Option("--to", "--format", help="table, jsonl or csv. By default as --output's name says, or table."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write here instead of printing.")] = None,
    threads: Threads = None,
) -> None:
    """Label texts, each with its probability."""
    inputs = inputs or ["-"]
    from_files = _are_files(inputs)
    named = output.suffix.lower()[1:] if output else ""
    writer = WRITERS[options.choice("--to", to or (named if named in WRITERS else "table"), WRITERS)]
    check_outputs([output], [model, *inputs] if from_files else [model])
    classifier: lx.Classifier = load_model(model, lx.Classifier).set_params(threads=threads)
    corpus = reading.open(inputs) if from_files else None
    if corpus is None and reading != Reading():
        raise ValueError(f"{options.shown(inputs[0])} is not a file, so the options for reading one do not apply.")
    predictions = _predictions(classifier, corpus.rows() if corpus else ((text, None) for text in inputs))
    if output is None:
        writer(predictions, classifier.classes_.tolist(), sys.stdout)
    else:
        with (
            replacing(output) as temporary,
            temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            writer(predictions, classifier.classes_.tolist(), file)
    if corpus:
        say_notes(corpus)


def _are_files(inputs: list[str]) -> bool:
    """A mistyped file name must not be classified as a text."""
    files = [name == "-" or os.path.exists(name) for name in inputs]
    for name, is_file in zip(inputs, files, strict=True):
        if not is_file and (any(files) or (" " not in name and name.lower().endswith(_FILE_ENDINGS))):
            raise ValueError(
                f"There is no file {options.shown(name)}. Give only files or only texts; any text can be piped in."
            )
    return all(files)


def _predictions(classifier: lx.Classifier, rows: Iterable[tuple[str, Any]]) -> Iterator[Prediction]:
    for texts, _ in in_batches(rows, 1_000_000):
        shares = classifier.predict_proba(texts)
        yield from zip(
            texts, classifier.classes_[shares.argmax(axis=1)].tolist(), shares.max(axis=1).tolist(), strict=True
        )
