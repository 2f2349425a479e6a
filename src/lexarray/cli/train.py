"""The command `lexarray train`."""

import contextlib
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.arrays.sequences import truncation_note
from lexarray.base.atomic_write import AtomicFiles
from lexarray.base.errors import InputError
from lexarray.base.options import check_int, short_repr
from lexarray.classify.learner import Learner, fit_data, training_data
from lexarray.classify.registry import MODELS, NETWORKS
from lexarray.classify.training_data import TrainingData
from lexarray.cli.arguments import (
    AnyKiwi,
    Device,
    Embedding,
    Files,
    Html,
    Reading,
    SaveWhole,
    Seed,
    Threads,
    Tokenizing,
    panel,
)
from lexarray.cli.evaluate import compare_file_labels
from lexarray.cli.located_rows import LocatedRows, read_labeled
from lexarray.cli.paths import check_model_name, check_outputs, model_files, open_vectors
from lexarray.cli.review import apply_reviews, check_review_path, write_review
from lexarray.cli.terminal import print_message, print_tables, print_written
from lexarray.cli.using import Pattern, check_pattern
from lexarray.embed.embedder import with_cache
from lexarray.files.corpus import reader_of
from lexarray.report.evaluation import metrics_of, score_tables
from lexarray.report.examples import example_cards
from lexarray.report.tables import Table
from lexarray.report.training import model_page

_Neural, _Review = panel("Neural models"), panel("Reviewing labels")
_MAX_REVIEW_ROWS = 1_000_000


def train(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", help="Where to save the model.")],
    reading: Reading,
    tokenizing: Tokenizing,
    embedding: Embedding,
    model: Annotated[str, Option(help=f"One of {', '.join(MODELS)}.")] = "linear",
    regress: Annotated[bool, Option("--regress", help="Treat the labels as numbers to estimate, not classes.")] = False,
    class_weight: Annotated[str | None, Option(help="balanced, to give each class the same total weight.")] = None,
    test: Annotated[list[str] | None, Option(help="Score on this file. By default a fifth is held out.")] = None,
    max_tokens: Annotated[int | None, Option(help="The maximum size of the vocabulary.")] = None,
    review: Annotated[Path | None, _Review(help="List the rows to check and to label next in this .xlsx file.")] = None,
    review_rows: Annotated[int, _Review(help="The most rows in each of those two lists.")] = 100,
    reviewed: Annotated[list[Path] | None, _Review(help="Use the labels in this filled-in review. Repeatable.")] = None,
    subwords: Annotated[str | None, _Neural(help="bpe or byte-bpe, to learn --max-tokens subwords.")] = None,
    tokenizer: Annotated[str | None, _Neural(help="A pretrained tokenizer: its file, folder or hub name.")] = None,
    pattern: Pattern = None,
    network: Annotated[str | None, _Neural(help="The network of an ensemble; by default lstm.")] = None,
    hidden: Annotated[str | None, _Neural(help="The widths of the dense layers, such as 64,32.")] = None,
    dim: Annotated[int | None, _Neural(help="The width of the embedding.")] = None,
    units: Annotated[int | None, _Neural(help="The width of a recurrent or convolutional layer.")] = None,
    layers: Annotated[int | None, _Neural(help="The number of recurrent or convolutional layers.")] = None,
    bidirectional: Annotated[bool | None, _Neural(help="Whether an RNN reads both ways; by default it does.")] = None,
    pooling: Annotated[str | None, _Neural(help="mean or max; also flatten for embedding, or last for RNNs.")] = None,
    length: Annotated[int | None, _Neural(help="Truncate texts to this many tokens.")] = None,
    keep: Annotated[str | None, _Neural(help="Which part of a truncated text to keep: start or end.")] = None,
    vectors: Annotated[Path | None, _Neural(help="Word vectors to initialize the embedding with.")] = None,
    no_vectors: Annotated[bool, _Neural("--no-vectors", help="Start from a random embedding.")] = False,
    freeze: Annotated[bool | None, _Neural("--freeze", help="Leave the word vectors unchanged.")] = None,
    epochs: Annotated[int | None, _Neural(help="The maximum number of epochs.")] = None,
    batch_size: Annotated[int | None, _Neural(help="The number of texts in a batch.")] = None,
    optimizer: Annotated[str | None, _Neural(help="adamw, adam, rmsprop or sgd.")] = None,
    schedule: Annotated[str | None, _Neural(help="one-cycle, or constant with early stopping.")] = None,
    learning_rate: Annotated[float | None, _Neural(help="The learning rate at its peak.")] = None,
    dropout: Annotated[float | None, _Neural(help="The dropout rate.")] = None,
    word_dropout: Annotated[float | None, _Neural(help="The fraction of tokens to hide in training.")] = None,
    whole: SaveWhole = False,
    html: Html = None,
    seed: Seed = 0,
    any_kiwi: AnyKiwi = False,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Train a classifier or a regressor, and score it on held-out texts. Rows without a label help too."""
    started = time.perf_counter()
    inputs = [*files, *(test or ()), vectors, *model_files(tokenizer), *tokenizing.files(), *embedding.files()]
    check_outputs([output, html, review], [*inputs, *(reviewed or ())])
    check_review_path(review)
    check_int("--review-rows", review_rows, 1, _MAX_REVIEW_ROWS)
    check_model_name(output)
    check_pattern(pattern, tokenizer, "--tokenizer")
    if subwords and tokenizer:
        raise InputError("--subwords cannot be combined with --tokenizer. Remove one of them.")
    if (subwords or tokenizer) and model == "linear":
        raise InputError(f"--{'subwords' if subwords else 'tokenizer'} needs a neural model. Add --model embedding.")
    if vectors and no_vectors:
        raise InputError("--vectors cannot be combined with --no-vectors. Remove one of them.")
    if regress and class_weight:
        raise InputError("--regress estimates numbers, which have no classes. Leave out --class-weight.")
    settings: dict[str, Any] = {"analyzer": tokenizing.analyzer(reading.encoding), "max_tokens": max_tokens}
    if subwords:
        settings = {"encoder": lx.Encoder(**settings, subwords=subwords)}
    elif tokenizer:
        settings["encoder"] = lx.read_tokenizer(tokenizer, pattern=pattern)
    if (embedder := embedding.open()) is not None:
        settings["embedder"] = with_cache(embedder)  # the same texts are embedded for several fits and scores
    settings |= {"hidden": _parse_widths(hidden), "dim": dim, "units": units, "pooling": pooling, "length": length}
    settings |= {"keep": keep, "vectors": open_vectors(vectors) if vectors else False if no_vectors else None}
    settings |= {"freeze": freeze, "network": network, "layers": layers, "bidirectional": bidirectional}
    settings |= {"schedule": schedule, "dropout": dropout, "word_dropout": word_dropout, "device": device}
    settings |= {"epochs": epochs, "batch_size": batch_size, "optimizer": optimizer, "learning_rate": learning_rate}
    settings |= {"model": model, "seed": seed, "threads": threads}
    learner = lx.Regressor(**settings) if regress else lx.Classifier(**settings, class_weight=class_weight)

    rows = read_labeled(reading, files)
    test_rows = read_labeled(reading, test) if test else None
    reviewed_rows = apply_reviews(rows, reviewed or [])
    with reader_of(rows.corpus).naming_rows():
        data = training_data(learner, rows.texts, rows.labels)
    # For a model without epochs, the learning curve is over the number of training rows.
    fractions = (0.875, 0.75, 0.5, 0) if html and model == "linear" else (0,)
    scores, examples, curve = _fit_and_score(learner, data, rows, test_rows, fractions, bool(html))
    texts = [rows.texts[row] for row in data.rows]
    with AtomicFiles() as written:
        learner.save(written.new(output), whole=whole)
        if html:
            written.new(html).write_text(model_page(output.name, learner, scores, examples, texts, curve), "utf-8")
        if review:
            write_review(written.new(review), rows, learner, data, review_rows, reviewed_rows)
    limit = model_of(learner).predictor.max_length()
    if limit and (note := truncation_note(learner.front_.transform(texts).lengths, limit)):
        print_message(f"Note: {note} Use --length to change the limit.")
    facts: list[tuple[str, Any]] = [("model", model), ("training texts", len(rows.texts))]
    if len(data.unlabeled):
        facts += [("labeled", len(texts)), ("unlabeled", len(data.unlabeled))]
        _note_unused_rows(learner)
    facts += [("parameters", learner.n_parameters_), ("time", f"{time.perf_counter() - started:.1f} s")]
    print_tables(*scores, Table(f"Saved {type(learner).__name__.lower()}", ("", ""), facts))
    print_written(output, html, review)


def _fit_and_score(
    learner: Learner,
    data: TrainingData,
    rows: LocatedRows,
    test: LocatedRows | None,
    fractions: tuple[float, ...],
    with_examples: bool,
) -> tuple[list[Table], list[str], list[tuple[int, float]]]:
    """Returns the tables of scores, the cards of examples, and a score without each of the `fractions` of the rows.

    The learner ends up fitted on all of `data`.
    """
    training = data if test else data.without_fraction(0.2, learner.seed)
    held_out = np.setdiff1d(data.rows, training.rows).tolist()
    test_texts = test.texts if test else [rows.texts[row] for row in held_out]
    test_labels = test.labels if test else [rows.labels[row] for row in held_out]
    scores, examples, curve = [], [], []
    if test_texts:
        for fraction in fractions:
            fit_data(learner, part := training.without_fraction(fraction, learner.seed))
            with reader_of(test.corpus).naming_rows() if test else contextlib.nullcontext():
                texts, true, predicted = compare_file_labels(learner, test_texts, test_labels)
            curve.append((len(part.rows), metrics_of(learner, true, predicted)[data.target.main_metric]))
        scores = score_tables(learner, true, predicted)
        examples = example_cards(learner, texts, true, predicted) if with_examples else []
    else:
        print_message(
            "Note: there are too few texts to hold some out, so the model is not scored. Pass test texts with --test."
        )
    if not test:
        fit_data(learner, data)  # the saved model learns from the held-out texts too
    elif count := int(
        (lx.duplicates(texts, [rows.texts[row] for row in data.rows], threads=learner.threads) >= 0).sum()
    ):
        problem = f"{count:,} of the {len(texts):,} test rows equal or nearly equal a labeled training row"
        print_message(f"Note: {problem}, which may raise the scores. To remove them, use lexarray dedupe --against.")
    return scores, examples, curve


def _note_unused_rows(learner: Learner) -> None:
    if learner.model in NETWORKS and (learner.model == "mlp" or learner.vectors is not None):
        print_message("Note: this model learns no word vectors from the texts, so it left the unlabeled rows out.")
    elif learner.model == "linear" and not any("pseudo_labeled" in entry for entry in learner.history_):
        print_message("Note: the unlabeled rows were too few or did not help, so the model is from the labeled ones.")


def _parse_widths(hidden: str | None) -> list[int] | None:
    widths = (hidden or "").replace(",", " ").split()
    if not all(map(str.isdecimal, widths)):
        raise InputError(f"--hidden takes widths such as 64,32, not {short_repr(hidden)}.")
    return None if hidden is None else list(map(int, widths))
