"""The command `lexarray predict`."""

import os
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lexarray as lx
from lexarray.base.errors import InputError
from lexarray.base.options import short_repr
from lexarray.cli import paths, terminal
from lexarray.cli.added_columns import InputRows, write_with_columns
from lexarray.cli.answers import Answers
from lexarray.cli.arguments import AnyKiwi, Device, EmbedderPath, FormulaGuard, Reading, Threads
from lexarray.cli.table_output import Format, Output, TableOutput
from lexarray.report.predictions import print_predictions

_DATA_SUFFIX = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx?|gz|bz2|xz|zip|zst)\Z", re.IGNORECASE)


def predict(
    model: Annotated[Path, Argument(help="A saved classifier or regressor.")],
    reading: Reading,
    inputs: Annotated[list[str] | None, Argument(help="Files, or the texts. By default, standard input.")] = None,
    to: Format = None,
    output: Output = None,
    literal: Annotated[bool, Option("--literal", help="Treat all inputs as texts, never as file names.")] = False,
    top: Annotated[int | None, Option(help="Number of most likely labels to give for each text.")] = None,
    min_probability: Annotated[float | None, Option(help="Omit labels whose probability is below this.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add the words that contributed most.")] = False,
    formula_guard: FormulaGuard = True,
    embedder: EmbedderPath = None,
    any_kiwi: AnyKiwi = False,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Predict with a saved model. Each input row gains a label and its probability, or a regressor's value."""
    if literal and not inputs:
        raise InputError("--literal is for texts on the command line. Give some, or leave it out.")
    inputs = inputs or ["-"]
    from_files = not literal and _are_files(inputs)
    out = TableOutput.choose(output, to, formula_guard, "Predictions")
    if not from_files and reading != Reading():
        raise InputError(f"{short_repr(inputs[0])} is not a file, so the options for reading files do not apply.")
    if output and not (from_files or literal):  # the texts are not printed, so a mistyped folder would go unnoticed
        terminal.print_message(f"Note: {short_repr(inputs[0])} is not a file or folder, so it is treated as a text.")
    paths.check_outputs([output], [model, *inputs] if from_files else [model])
    learner = paths.load_model(model, lx.Classifier, lx.Regressor, embedder=embedder)
    learner.set_params(device=device, threads=threads)
    answers = Answers(learner, top, min_probability, explain)
    corpus = reading.open(inputs, labels=False, live=output is None) if from_files else None
    rows = InputRows(corpus, inputs, out.format)
    if out.format != "table":
        write_with_columns(rows, answers, "predicted_", out)
        return
    with out.open_text() as file:
        lines = (zip(batch.texts, answers.of(batch.texts), strict=True) for batch in rows.batches())
        print_predictions(lines, list(answers.example()), answers.classes, file)


def _are_files(inputs: list[str]) -> bool:
    """Whether the inputs are files or texts. A mistyped file name raises, since it must not be classified as a text."""
    missing = [name for name in inputs if name != "-" and not os.path.exists(name)]
    mistyped = missing if len(missing) < len(inputs) else list(filter(_looks_like_path, missing))
    if mistyped:
        remedy = "Check the name, and give only files or only texts. If all the arguments are texts, add --literal"
        raise InputError(f"There is no file {short_repr(mistyped[0])}. {remedy}.")
    return not missing


def _looks_like_path(text: str) -> bool:
    if "://" in text or len(text) > 1000:
        return False
    if _DATA_SUFFIX.search(text) or (os.path.dirname(text).strip("/.") and os.path.isdir(os.path.dirname(text))):
        return True
    return not any(map(str.isspace, text)) and bool(re.search(r"[^\W\d][/\\]|[/\\][^\W\d]", text))
