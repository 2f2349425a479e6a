"""lexarray train"""

import contextlib
import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import lexarray as lx
from lexarray.arrays.estimator import model_of
from lexarray.arrays.sequences import truncation_note
from lexarray.base import options
from lexarray.base.atomic_write import AtomicFiles
from lexarray.base.errors import InputError
from lexarray.base.types import Longs
from lexarray.classify import splits
from lexarray.cli.arguments import AnyKiwi, Cutting, Embedding, Files, Html, Reading, Seed, Threads, Whole, panel
from lexarray.cli.evaluate import compare_file_labels, read_labeled
from lexarray.cli.paths import check_model_name, check_outputs, model_files, open_vectors
from lexarray.cli.terminal import say, say_written, show
from lexarray.embed.embedder import with_cache
from lexarray.files.corpus import reader_of
from lexarray.report.evaluation import score_tables
from lexarray.report.examples import example_cards
from lexarray.report.tables import Table
from lexarray.report.training import model_page

_Neural = panel("Neural models")


def train(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", help="Where to save the model.")],
    reading: Reading,
    cutting: Cutting,
    embedding: Embedding,
    model: Annotated[str, Option(help="linear, mlp, embedding, rnn, lstm or gru.")] = "linear",
    regress: Annotated[bool, Option("--regress", help="Take the labels for numbers to estimate, not classes.")] = False,
    class_weight: Annotated[str | None, Option(help="balanced, so that each class weighs the same in all.")] = None,
    test: Annotated[list[str] | None, Option(help="Score on this file. By default a fifth is held out.")] = None,
    max_tokens: Annotated[int | None, Option(help="The size of the vocabulary.")] = None,
    subwords: Annotated[str | None, _Neural(help="bpe, to learn --max-tokens pieces.")] = None,
    tokenizer: Annotated[str | None, _Neural(help="A tokenizer.json, or a hub name.")] = None,
    hidden: Annotated[str | None, _Neural(help="Widths of the dense layers, such as 64,32.")] = None,
    dim: Annotated[int | None, _Neural(help="The width of the embedding.")] = None,
    units: Annotated[int | None, _Neural(help="The width of the recurrent layer.")] = None,
    pooling: Annotated[str | None, _Neural(help="mean, max, flatten or last.")] = None,
    length: Annotated[int | None, _Neural(help="Cut texts to this many tokens.")] = None,
    keep: Annotated[str | None, _Neural(help="Keep the start or end of long texts.")] = None,
    vectors: Annotated[Path | None, _Neural(help="Word vectors that the embedding starts from.")] = None,
    freeze: Annotated[bool | None, _Neural("--freeze", help="Leave those vectors as they are.")] = None,
    epochs: Annotated[int | None, _Neural(help="The most epochs.")] = None,
    batch_size: Annotated[int | None, _Neural(help="Texts in one step.")] = None,
    optimizer: Annotated[str | None, _Neural(help="adam, rmsprop or sgd.")] = None,
    learning_rate: Annotated[float | None, _Neural(help="By default 0.001.")] = None,
    whole: Whole = False,
    html: Html = None,
    seed: Seed = 0,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Train a classifier or a regressor, and score it on held-out texts."""
    started = time.perf_counter()
    check_outputs(
        [output, html], [*files, *(test or ()), vectors, *model_files(tokenizer), *cutting.files(), *embedding.files()]
    )
    check_model_name(output)
    widths = None if hidden is None else hidden.replace(",", " ").split()
    if not all(map(str.isdecimal, widths or ())):
        raise InputError(f"--hidden takes widths such as 64,32, not {options.short_repr(hidden)}.")
    settings: dict[str, Any] = dict(  # noqa: C408
        model=model,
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
    if (embedder := embedding.open()) is not None:
        settings["embedder"] = with_cache(embedder)  # it is fitted and scored several times
    if subwords and tokenizer:
        raise InputError("--subwords and --tokenizer each decide the tokens. Leave one out.")
    if subwords:
        analyzer = settings.pop("analyzer")
        settings["encoder"] = lx.Encoder(analyzer, max_tokens=settings.pop("max_tokens"), subwords=subwords)
    elif tokenizer:
        settings["encoder"] = lx.read_tokenizer(tokenizer)
    learner: lx.Classifier | lx.Regressor = lx.Classifier(**settings, class_weight=class_weight)
    corpus, texts, labels = read_labeled(reading, files)
    if regress:
        if class_weight:
            raise InputError("--regress estimates numbers, which have no classes. Leave out --class-weight.")
        learner = lx.Regressor(**settings)
    with reader_of(corpus).naming_rows():
        target, y, weights = learner._encoded(labels, len(texts))
    groups, strata = splits.duplicate_groups(texts), target.strata(y)

    def without(share: float, rows: Longs) -> Longs:
        return rows[~splits.holdout_mask(groups[rows], strata[rows], share, np.random.default_rng(seed))]

    training = every = np.arange(len(texts))
    if test:
        test_corpus, test_texts, test_labels = read_labeled(reading, test)
    else:
        training = without(0.2, every)
        test_texts, test_labels = (_picked(part, np.setdiff1d(every, training)) for part in (texts, labels))

    scores, examples, curve = [], [], []
    if test_texts:
        # The linear model has no epochs, so its learning curve is over the number of rows.
        for left_out in (0.875, 0.75, 0.5, 0) if html and model == "linear" else (0,):
            rows = without(left_out, training)
            learner._fit_rows(_picked(texts, rows), target, y[rows], weights[rows])
            with reader_of(test_corpus).naming_rows() if test else contextlib.nullcontext():
                true, predicted = compare_file_labels(learner, test_texts, test_labels)
            curve.append((len(rows), next(iter(target.metrics(true, predicted, np.ones(len(true))).values()))))
        scores = score_tables(learner, true, predicted)
        examples = example_cards(learner, test_texts, true, predicted) if html else []
    else:
        say("Note: there are too few texts to hold some out, so the model is not scored. Give some with --test.")
    if not test:
        learner._fit_rows(texts, target, y, weights)  # what is saved has learned from the held-out texts too
    with AtomicFiles() as written:
        learner.save(written.new(output), whole=whole)
        if html:
            page = model_page(output.name, learner, scores, examples, texts[:: len(texts) // 500 + 1], curve)
            written.new(html).write_text(page, "utf-8")
    if (limit := _length_limit(learner)) and (note := truncation_note(learner.front_.transform(texts).lengths, limit)):
        say(f"Note: {note} --length sets the limit.")
    facts = [("model", model), ("trained on texts", len(texts)), ("parameters", learner.n_parameters_)]
    title = f"Saved {type(learner).__name__.lower()}"
    show(*scores, Table(title, ("", ""), [*facts, ("time", f"{time.perf_counter() - started:.1f} s")]))
    say_written(output, html)


def _length_limit(learner: lx.Classifier | lx.Regressor) -> int | None:
    """None for the models that read whole texts."""
    return getattr(getattr(model_of(learner).predictor, "settings", None), "length", None)


def _picked(items: list[Any], rows: Longs) -> list[Any]:
    return [items[at] for at in rows.tolist()]
