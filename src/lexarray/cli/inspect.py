"""lexarray inspect"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import lexarray as lx
from lexarray.base.atomic_write import write_text
from lexarray.base.printable import printable_json
from lexarray.classify.labels import MAX_CLASSES
from lexarray.cli.arguments import AnyKiwi, Cutting, Files, Html, Moved, Reading, Threads
from lexarray.cli.paths import check_outputs, is_tokenizer, load_model, model_files
from lexarray.cli.terminal import show, watching
from lexarray.files.corpus import reader_of, texts_beside


def inspect(
    files: Files,
    reading: Reading,
    cutting: Cutting,
    using: Annotated[
        str | None, Option(help="Cut as this saved model, tokenizer.json or owner/name on the hub does.")
    ] = None,
    top: Annotated[int, Option(help="How many of the commonest tokens to list.")] = 15,
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
    html: Html = None,
    embedder: Moved = None,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Report on a corpus: which vocabulary size and padding length it needs."""
    check_outputs([html], [*files, *model_files(using), *cutting.files()])
    corpus, model = reading.open(files), None
    if using:
        model = lx.read_tokenizer(using) if is_tokenizer(using) else load_model(Path(using), object, embedder=embedder)
    labels: list[Any] = []
    with watching("Reading", corpus) as batches:
        texts = texts_beside(batches, labels)
        report = lx.inspect(
            texts, cutting.analyzer(reading.encoding), labels=labels, model=model, top=top, threads=threads
        )
    if html:
        has_classes = 2 <= len(report.labels.keys() - {"(missing)"}) <= MAX_CLASSES
        keywords = (
            lx.keywords(corpus, reader_of(corpus).as_labels(labels) or [], threads=threads) if has_classes else None
        )
        write_text(html, report.to_html(", ".join(Path(name).name for name in files), keywords))
    if as_json:
        print(printable_json(json.dumps(report.to_dict(), ensure_ascii=False)))
    else:
        show(*report.tables())
