"""The commands `lexarray index` and `lexarray search`."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lexarray as lx
from lexarray.arrays.estimator import fitted_params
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
    Repeated,
    SaveWhole,
    Threads,
    Tokenizing,
    decode_argument,
)
from lexarray.cli.index_fields import read_with_fields, split_into_passages, where_mask
from lexarray.cli.paths import check_model_name, check_outputs, load_model
from lexarray.cli.terminal import print_message, print_tables, print_written
from lexarray.files.writing import tables
from lexarray.report import hits
from lexarray.report.tables import Table, shorten
from lexarray.search.fields import Fields
from lexarray.search.index import describe_tokens

_PARTIAL_HELP = "Also match parts of words, and stop words, with less weight. This is the default without --unit."


def index(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", help="Where to save the index.")],
    reading: Reading,
    tokenizing: Tokenizing,
    embedding: Embedding,
    add: Annotated[bool, Option("--add", help="Append the texts to the index at --output.")] = False,
    no_texts: Annotated[
        bool, Option("--no-texts", help="Store no texts, and no columns but those of --field.")
    ] = False,
    field: Annotated[Repeated, Option(help="Store this column, and not all the others. Repeat for several.")] = None,
    no_fields: Annotated[bool, Option("--no-fields", help="Store none of the table's other columns.")] = False,
    passages: Annotated[int | None, Option(help="Split each text into passages of at most this many tokens.")] = None,
    overlap: Annotated[int, Option(help="With --passages, how many tokens a passage may repeat.")] = 0,
    partial_matches: Annotated[bool | None, Option(help=_PARTIAL_HELP)] = None,
    whole: SaveWhole = False,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Index texts for search. By default, the index contains the full texts and the table's other columns."""
    started = time.perf_counter()
    check_outputs([output], [*files, *tokenizing.files(), *embedding.files()])
    check_model_name(output)
    analyzer = tokenizing.analyzer(reading.encoding)
    if add and (analyzer or no_texts or partial_matches is not None):
        raise InputError("The index has its own settings. With --add, leave out --no-texts and tokenizing options.")
    if field and no_fields:
        raise InputError("--field cannot be combined with --no-fields. Remove one of them.")
    if not options.check_optional_int("--passages", passages) and overlap:
        raise InputError("--overlap applies to passages. Add --passages N, or leave out --overlap.")
    # Without the lock, --add could overwrite what another run wrote after this one loaded the index.
    with file_lock(output, lambda: print_message(f"Waiting for another run that is writing {output}.")):
        if add:
            result = load_model(output, lx.Index, embedder=embedding.new_location())
        else:
            result = lx.Index(
                analyzer, embedder=embedding.open(), keep_texts=not no_texts, partial_matches=partial_matches
            )
        texts: Any = reading.open(files, labels=False)
        fields: Fields = {}
        if field or (result.keep_texts and not no_fields):
            texts, fields = read_with_fields(texts, field or [])
        if passages:
            texts, fields = split_into_passages(texts, fields, result, passages, overlap, threads)
        if not len(result.set_params(threads=threads).add(texts, fields)):
            raise InputError("There are no texts to index: the corpus is empty.")
        result.save(output, whole=whole)
    facts = [("passages" if passages else "texts", len(result)), ("time", f"{time.perf_counter() - started:.1f} s")]
    print_tables(Table("Indexed", ("", ""), facts))
    print("Analyzer:", printable(shorten(describe_tokens(result), 200)))
    if fields:
        print("Fields:", printable(shorten(", ".join(fields), 200)))
    print_written(output)


def search(
    index: Annotated[Path, Argument(help="A saved index.")],
    queries: Annotated[list[str] | None, Argument(help="Quoted queries; by default the lines of stdin.")] = None,
    k: Annotated[int, Option("-k", "--top", help="Number of hits for each query.")] = 10,
    where: Annotated[Repeated, Option(help="COLUMN=VALUE: search only such rows. Repeat for several.")] = None,
    min_cosine: Annotated[float | None, Option(help="With an embedder, leave out hits with a lower cosine.")] = None,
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
    params, mask = fitted_params(loaded), where_mask(loaded, where or [])
    if min_cosine is not None:
        options.check_number("--min-cosine", min_cosine, -1, 1)
        if params.embedder is None:
            raise InputError("--min-cosine needs an index that was made with --embedder. Leave it out.")
    highlighter = hits.Highlighter(loaded.analyzer_, params.partial_matches)
    for query in map(decode_argument, queries) if queries and queries != ["-"] else _piped_queries():
        found = [
            hit for hit in loaded.hits(query, k, where=mask) if min_cosine is None or (hit.cosine or 0) >= min_cosine
        ]
        matches = highlighter.matches([hit.text or "" for hit in found], query)
        if as_json:
            rows = [{"query": query, **row} for row in map(hits.hit_to_dict, found, matches)]
            tables.write_text_rows([rows], [], sys.stdout, "jsonl")
        else:
            print(hits.format_hits(query, found, matches, bold=sys.stdout.isatty()), flush=True)


def _piped_queries() -> Iterator[str]:
    try:
        yield from filter(None, (line.decode("utf-8-sig").strip() for line in sys.stdin.buffer))
    except UnicodeError:
        raise ReadError("Standard input is not UTF-8. Convert it, or give the queries as arguments.") from None
