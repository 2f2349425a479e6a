"""The command `lexarray inspect`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lexarray as lx
from lexarray.base import atomic_write, printable
from lexarray.classify.labels import MAX_CLASSES
from lexarray.cli import paths, terminal
from lexarray.cli.arguments import AnyKiwi, EmbedderPath, Files, Html, Reading, Threads, Tokenizing
from lexarray.cli.using import Pattern, check_pattern, open_model
from lexarray.files.corpus import reader_of, texts_collecting_labels


def inspect(
    files: Files,
    reading: Reading,
    tokenizing: Tokenizing,
    using: Annotated[str | None, Option(help="Tokenize with this saved model or pretrained tokenizer.")] = None,
    pattern: Pattern = None,
    top: Annotated[int, Option(help="Number of most frequent tokens to list.")] = 15,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
    html: Html = None,
    embedder: EmbedderPath = None,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Show the statistics of a corpus, and the vocabulary size and padding length that it needs."""
    paths.check_outputs([html], [*files, *paths.model_files(using), *tokenizing.files()])
    check_pattern(pattern, using, "--using")
    corpus = reading.open(files)
    model = open_model(using, object, embedder=embedder, pattern=pattern) if using else None
    analyzer = tokenizing.analyzer(reading.encoding)
    labels: list[Any] = []
    with terminal.read_with_progress("Reading", corpus) as batches:
        texts = texts_collecting_labels(batches, labels)
        report = lx.inspect(texts, analyzer, labels=labels, model=model, top=top, threads=threads)
    if html:
        keywords = None
        if 2 <= len(report.labels.keys() - {"(missing)"}) <= MAX_CLASSES:
            keywords = lx.keywords(corpus, reader_of(corpus).as_labels(labels) or [], threads=threads)
        atomic_write.write_text(html, report.to_html(", ".join(Path(name).name for name in files), keywords))
    if as_json:
        print(printable.printable_json(json.dumps(report.to_dict(), ensure_ascii=False)))
    else:
        terminal.print_tables(*report.tables())
