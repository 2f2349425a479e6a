"""The commands `lexarray index` and `lexarray search`."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lexarray as lx
from lexarray.base import options
from lexarray.base.errors import InputError, ReadError
from lexarray.base.locks import file_lock
from lexarray.base.printable import printable
from lexarray.cli.arguments import (
    AnyKiwi,
    EmbedderPath,
    Embedding,
    Files,
    Reading,
    SaveWhole,
    Threads,
    Tokenizing,
    decode_argument,
)
from lexarray.cli.paths import check_model_name, check_outputs, load_model
from lexarray.cli.terminal import print_message, print_tables, print_written
from lexarray.files.writing import tables
from lexarray.report import hits
from lexarray.report.tables import Table, shorten
from lexarray.search.index import describe_tokens


def index(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", help="Where to save the index.")],
    reading: Reading,
    tokenizing: Tokenizing,
    embedding: Embedding,
    add: Annotated[bool, Option("--add", help="Append the texts to the index at --output.")] = False,
    no_texts: Annotated[bool, Option("--no-texts", help="Store no texts; hits show row numbers.")] = False,
    whole: SaveWhole = False,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Index texts for search. By default, the index contains the full texts."""
    started = time.perf_counter()
    check_outputs([output], [*files, *tokenizing.files(), *embedding.files()])
    check_model_name(output)
    analyzer = tokenizing.analyzer(reading.encoding)
    if add and (analyzer or no_texts):
        raise InputError("The index has its own settings. With --add, leave out --no-texts and tokenizing options.")
    # Without the lock, --add could overwrite what another run wrote after this one loaded the index.
    with file_lock(output, lambda: print_message(f"Waiting for another run that is writing {output}.")):
        if add:
            result = load_model(output, lx.Index, embedder=embedding.new_location())
        else:
            result = lx.Index(analyzer, embedder=embedding.open(), keep_texts=not no_texts)
        if not len(result.set_params(threads=threads).add(reading.open(files, labels=False))):
            raise InputError("There are no texts to index: the corpus is empty.")
        result.save(output, whole=whole)
    facts = [("texts", len(result)), ("time", f"{time.perf_counter() - started:.1f} s")]
    print_tables(Table("Indexed", ("", ""), facts))
    print("Analyzer:", printable(shorten(describe_tokens(result), 200)))
    print_written(output)


def search(
    index: Annotated[Path, Argument(help="A saved index.")],
    queries: Annotated[list[str] | None, Argument(help="Quoted queries; by default the lines of stdin.")] = None,
    k: Annotated[int, Option("-k", "--top", help="Number of hits for each query.")] = 10,
    to: Annotated[str, Option("--to", "--format", help="Output format: table or jsonl.")] = "table",
    as_json: Annotated[bool, Option("--json", help="The same as --to jsonl.")] = False,
    embedder: EmbedderPath = None,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Find the texts that best match each query."""
    as_json = options.check_choice("--to", to, ("table", "jsonl")) == "jsonl" or as_json
    k = options.check_int("-k", k)
    loaded: lx.Index = load_model(index, lx.Index, embedder=embedder).set_params(threads=threads)
    texts = loaded.texts_ if loaded.keep_texts else None
    highlighter = hits.Highlighter(loaded.analyzer_)
    for query in map(decode_argument, queries) if queries and queries != ["-"] else _piped_queries():
        rows, scores = (array[0].tolist() for array in loaded.search(query, min(k, len(loaded) or 1)))
        rows = [row for row in rows if row >= 0]
        if texts is None:
            found = [hits.Hit(row, score, None, []) for row, score in zip(rows, scores, strict=False)]
        else:
            shown = [texts[row] for row in rows]
            found = list(map(hits.Hit, rows, scores, shown, highlighter.matches(shown, query)))
        if as_json:
            tables.write_text_rows([[{"query": query, **hit.to_dict()} for hit in found]], [], sys.stdout, "jsonl")
        else:
            print(hits.format_hits(query, found, bold=sys.stdout.isatty()), flush=True)


def _piped_queries() -> Iterator[str]:
    try:
        yield from filter(None, (line.decode("utf-8-sig").strip() for line in sys.stdin.buffer))
    except UnicodeError:
        raise ReadError("Standard input is not UTF-8. Convert it, or give the queries as arguments.") from None
