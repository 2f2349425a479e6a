"""lexarray train"""

import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import lexarray as lx
from lexarray.base import options
from lexarray.base.replacing import Replacements
from lexarray.base.types import Array
from lexarray.cli.arguments import Cutting, Files, Html, Reading, Seed, Threads
from lexarray.cli.paths import check_model_name, check_outputs, open_vectors
from lexarray.cli.terminal import say, say_written, show, watching
from lexarray.files.cells import alike, as_text, spelled_label
from lexarray.files.corpus import texts_beside
from lexarray.learning.classify import labels as labelling
from lexarray.report.evaluation import score_tables, training_page
from lexarray.report.tables import Table


def train(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", help="Where to save the classifier.")],
    reading: Reading,
    cutting: Cutting,
    model: Annotated[str, Option(help="linear, mlp, embedding, rnn, lstm or gru.")] = "linear",
    test: Annotated[list[str] | None, Option(help="Score on this file. By default a fifth is held out.")] = None,
    max_tokens: Annotated[int | None, Option(help="The size of the vocabulary.")] = None,
    hidden: Annotated[str | None, Option(help="Widths of the dense layers, such as 64,32.")] = None,
    dim: Annotated[int | None, Option(help="The width of the embedding.")] = None,
    units: Annotated[int | None, Option(help="The width of the recurrent layer.")] = None,
    pooling: Annotated[str | None, Option(help="mean, max, flatten or last.")] = None,
    length: Annotated[int | None, Option(help="Cut texts to this many tokens.")] = None,
    keep: Annotated[str | None, Option(help="Keep the start or end of long texts.")] = None,
    vectors: Annotated[Path | None, Option(help="Word vectors that the embedding starts from.")] = None,
    freeze: Annotated[bool | None, Option("--freeze", help="Leave those vectors as they are.")] = None,
    epochs: Annotated[int | None, Option(help="The most epochs.")] = None,
    batch_size: Annotated[int | None, Option(help="Texts in one step.")] = None,
    optimizer: Annotated[str | None, Option(help="adam, rmsprop or sgd.")] = None,
    learning_rate: Annotated[float | None, Option(help="By default 0.001.")] = None,
    html: Html = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Train a classifier, and score it on held-out texts."""
    started = time.perf_counter()
    check_outputs([output, html], [*files, *(test or ()), vectors, *cutting.files()])
    check_model_name(output)
    widths = None if hidden is None else hidden.replace(",", " ").split()
    if not all(map(str.isdecimal, widths or ())):
        raise ValueError(f"--hidden takes widths such as 64,32, not {options.shown(hidden)}.")
    classifier = lx.Classifier(
        model,
        analyzer=cutting.analyzer(reading.encoding),
        max_tokens=max_tokens,
        hidden=None if widths is None else list(map(int, widths)),
        dim=dim,
        units=units,
        pooling=pooling,
        length=length,
        keep=keep,
        vectors=open_vectors(vectors) if vectors else None,
        freeze=freeze,
        epochs=epochs,
        batch_size=batch_size,
        optimizer=optimizer,
        learning_rate=learning_rate,
        seed=seed,
        threads=threads,
    )
    texts, labels = _labelled(reading, files)
    classes, targets = labelling.numbered(labels, len(texts))
    random = np.random.default_rng(seed)
    if test:
        training, (test_texts, test_labels) = np.arange(len(texts)), _labelled(reading, test)
        # The same label is a string in a CSV file and a number in JSON.
        by_name = {spelled_label(as_text(label)): label for label in classes.tolist()}
        test_labels = np.array(
            labelling.listed(
                [
                    by_name.get(spelled_label(str(label).lower() if isinstance(label, bool) else str(label)), label)
                    for label in test_labels
                ],
                len(test_texts),
            ),
            object,
        )
        labelling.check_against(test_labels.tolist(), classes.tolist())
    else:
        held = labelling.held_out(targets, 0.2, random)
        training, test_texts, test_labels = np.flatnonzero(~held), texts[held], labels[held]

    scores, curve = [], []
    if len(test_texts):
        # The linear model has no epochs, so its learning curve is over the number of rows.
        for left_out in (0.875, 0.75, 0.5, 0) if html and model == "linear" else (0,):
            rows = training[~labelling.held_out(targets[training], left_out, np.random.default_rng(seed))]
            true, predicted = classifier.fit(texts[rows], labels[rows]).compare(test_texts, test_labels)
            curve.append((len(rows), float(np.mean(true == predicted))))
        scores = score_tables(true, predicted)
    else:
        say("Note: there are too few texts to hold some out, so the model is not scored. Give some with --test.")
    if not test:
        classifier.fit(texts, labels)  # what is saved has learned from the held-out texts too
    with Replacements() as written:
        classifier.save(written.new(output))
        if html:
            explained = random.permutation(texts)[:500].tolist()
            page = training_page(output.name, classifier, scores, explained, curve if len(curve) > 1 else [])
            written.new(html).write_text(page, "utf-8")
    facts = [("model", model), ("trained on texts", len(texts)), ("parameters", classifier.n_parameters_)]
    show(*scores, Table("Saved classifier", ("", ""), [*facts, ("time", f"{time.perf_counter() - started:.1f} s")]))
    say_written(output, html)


def _labelled(reading: Reading, files: list[str]) -> tuple[Array, Array]:
    corpus = reading.open(files)
    labels: list[Any] = []
    with watching("Reading", corpus) as batches:
        texts = list(texts_beside(batches, labels))
    if texts and corpus._as_labels(labels) is None:
        raise ValueError(f"{files[0]} has no obvious column of labels. Name it with --label NAME, or --label NUMBER.")
    return np.array(texts, object), np.fromiter(alike(labels), object, len(labels))
