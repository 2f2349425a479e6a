"""The command `lexarray evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.base.atomic_write import write_text
from lexarray.base.errors import InputError
from lexarray.classify.learner import Learner
from lexarray.classify.targets import MultiLabel
from lexarray.cli.arguments import AnyKiwi, EmbedderPath, Files, Html, Reading, Threads
from lexarray.cli.paths import check_outputs, load_model
from lexarray.cli.terminal import print_tables, read_with_progress
from lexarray.files.cells import as_text, normalize_label, unescape_formula, unify_labels
from lexarray.files.corpus import reader_of, texts_collecting_labels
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
    threads: Threads = None,
) -> None:
    """Score a saved model on labeled texts."""
    check_outputs([html], [model, *files])
    learner = load_model(model, lx.Classifier, lx.Regressor, embedder=embedder).set_params(threads=threads)
    corpus, texts, labels = read_labeled(reading, files)
    with reader_of(corpus).naming_rows():
        true, predicted = compare_file_labels(learner, texts, labels)
    tables = score_tables(learner, true, predicted)
    if html:
        examples = example_cards(learner, texts, true, predicted)
        write_text(html, model_page(model.name, learner, tables, examples, texts, []))
    if as_json:
        print(json.dumps(metrics_of(learner, true, predicted) | {"texts": len(true)}))
    else:
        print_tables(*tables)


def read_labeled(reading: Reading, files: list[str]) -> tuple[lx.Corpus, list[str], list[Any]]:
    """Returns the corpus with its texts and labels. Files without labels are an error."""
    corpus = reading.open(files, needs_labels=True)
    labels: list[Any] = []
    with read_with_progress("Reading", corpus) as batches:
        texts = list(texts_collecting_labels(batches, labels))
    if not texts:
        raise InputError(f"{files[0]} has no rows.")
    if reader_of(corpus).as_labels(labels) is None:
        raise InputError(f"{files[0]} has no obvious column of labels. Name it with --label NAME, or --label NUMBER.")
    return corpus, texts, unify_labels(labels)


def compare_file_labels(learner: Learner, texts: list[str], labels: list[Any]) -> tuple[list[Any], list[Any]]:
    """As `learner.compare`, but matches labels by their text, since 1 is a string in CSV and a number in JSON."""
    if isinstance(target := model_of(learner).predictor.target, MultiLabel) and target.as_matrix:
        raise InputError("This model was fitted on a 0/1 matrix, whose columns have no names. Score it in Python.")

    def key(label: Any) -> Any:
        text = unescape_formula(as_text(label))
        return normalize_label(text.lower() if text.lower() in ("true", "false") else text)

    def to_class(label: Any) -> Any:
        return list(map(to_class, label)) if isinstance(label, list) else classes.get(key(label), label)

    classes = {key(label): label for label in learner.classes_.tolist()} if isinstance(learner, lx.Classifier) else {}
    true, predicted = learner.compare(texts, list(map(to_class, labels)))
    return true.tolist(), predicted.tolist()
