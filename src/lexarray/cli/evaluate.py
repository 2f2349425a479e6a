"""The command `lexarray evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.base.atomic_write import write_text
from lexarray.base.errors import InputError
from lexarray.base.row_errors import among_rows
from lexarray.classify.labels import labeled_part
from lexarray.classify.learner import Learner
from lexarray.classify.targets import MultiLabel
from lexarray.cli.arguments import AnyKiwi, Device, EmbedderPath, Files, Html, Reading, Threads
from lexarray.cli.located_rows import read_labeled
from lexarray.cli.paths import check_outputs, load_model
from lexarray.cli.terminal import print_message, print_tables
from lexarray.files.cells import as_text, normalize_label, unescape_formula
from lexarray.files.corpus import reader_of
from lexarray.report.evaluation import metrics_of, score_tables
from lexarray.report.examples import example_cards
from lexarray.report.training import model_page


def evaluate(
    model: Annotated[Path, Argument(help="A saved classifier or regressor.")],
    files: Files,
    reading: Reading,
    as_json: Annotated[bool, Option("--json", help="Print the overall metrics as JSON instead of tables.")] = False,
    html: Html = None,
    embedder: EmbedderPath = None,
    any_kiwi: AnyKiwi = False,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Score a saved model on labeled texts."""
    check_outputs([html], [model, *files])
    learner = load_model(model, lx.Classifier, lx.Regressor, embedder=embedder)
    learner.set_params(device=device, threads=threads)
    rows = read_labeled(reading, files)
    with reader_of(rows.corpus).naming_rows():
        texts, true, predicted = compare_file_labels(learner, rows.texts, rows.labels)
    if n_unlabeled := len(rows.texts) - len(texts):
        print_message(f"Note: {n_unlabeled:,} row(s) have no label, and are not scored.")
    tables = score_tables(learner, true, predicted)
    if html:
        examples = example_cards(learner, texts, true, predicted)
        write_text(html, model_page(model.name, learner, tables, examples, texts, []))
    if as_json:
        print(json.dumps(metrics_of(learner, true, predicted) | {"texts": len(true)}))
    else:
        print_tables(*tables)


def compare_file_labels(learner: Learner, texts: list[str], labels: list[Any]) -> tuple[list[Any], ...]:
    """The labeled texts, with their true and their predicted labels.

    Labels are matched by their text, since 1 is a string in CSV and a number in JSON.
    """
    if isinstance(target := model_of(learner).predictor.target, MultiLabel) and target.as_matrix:
        raise InputError("This model was fitted on a 0/1 matrix, whose columns have no names. Score it in Python.")

    def key(label: Any) -> Any:
        text = unescape_formula(as_text(label))
        return normalize_label(text.lower() if text.lower() in ("true", "false") else text)

    def to_class(label: Any) -> Any:
        return list(map(to_class, label)) if isinstance(label, list) else classes.get(key(label), label)

    classes = {key(label): label for label in learner.classes_.tolist()} if isinstance(learner, lx.Classifier) else {}
    labels, rows = labeled_part(labels, len(texts))
    texts = [texts[row] for row in rows]
    with among_rows(rows):
        true, predicted = learner.compare(texts, list(map(to_class, labels)))
    return texts, true.tolist(), predicted.tolist()
