"""lexarray embed, and lexarray similar"""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lexarray as lx
from lexarray.base import options
from lexarray.cli.arguments import AnyKiwi, Cutting, Files, Reading, Seed, Threads
from lexarray.cli.paths import check_model_name, check_outputs, open_vectors
from lexarray.cli.terminal import say_written, show
from lexarray.files.writing.tables import format_named
from lexarray.report.tables import Table
from lexarray.vectors import analyzer_file

_WORD2VEC = {"txt": "text", "vec": "text", "bin": "binary"}


def embed(
    files: Files,
    output: Annotated[
        Path, Option("--output", "-o", help="Where to save the vectors; .txt, .vec and .bin are word2vec's formats.")
    ],
    reading: Reading,
    cutting: Cutting,
    method: Annotated[str, Option(help="skipgram, cbow, fasttext, glove or lsa.")] = "skipgram",
    start_from: Annotated[Path | None, Option(help="Word vectors to go on from.")] = None,
    dim: Annotated[int | None, Option(help="The length of a vector; by default 100.")] = None,
    window: Annotated[int, Option(help="Words of context on each side.")] = 5,
    negative: Annotated[int, Option(help="Noise words for each prediction.")] = 5,
    min_count: Annotated[int, Option(help="Rarer words are left out.")] = 5,
    max_tokens: Annotated[int | None, Option(help="Keep this many of the commonest words.")] = None,
    sample: Annotated[float, Option(help="Words above this share are thinned out; 0 keeps all.")] = 1e-4,
    epochs: Annotated[int | None, Option(help="By default 5, 15 for GloVe, and more for a small corpus.")] = None,
    learning_rate: Annotated[float | None, Option(help="By default the method's usual one.")] = None,
    write: Annotated[str | None, Option(help="Write word2vec's text or binary format, whatever the name.")] = None,
    seed: Seed = 0,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Train word vectors."""
    started = time.perf_counter()
    check_outputs([output], [*files, start_from, *cutting.files()])
    named, packing = format_named(output)
    write = _WORD2VEC.get(named) if write is None else options.check_choice("--write", write, ("text", "binary"))
    if write is None or packing not in (None, ".gz"):
        check_model_name(output, ", or for word2vec's formats to .txt, .vec or .bin, which .gz may follow")
    corpus = reading.open(files, labels=False)
    vectors = lx.train_vectors(
        corpus,
        method,
        analyzer=cutting.analyzer(reading.encoding),
        start_from=open_vectors(start_from) if start_from else None,
        dim=dim,
        window=window,
        negative=negative,
        min_count=min_count,
        max_tokens=max_tokens,
        sample=sample,
        epochs=epochs,
        learning_rate=learning_rate,
        seed=seed,
        threads=threads,
    )
    if write is None:
        vectors.save(output)
    else:
        vectors.write(output, write)
    facts: list[tuple[str, object]] = [("words", len(vectors)), ("dimensions", vectors.dim)]
    if vectors.losses:
        facts.append(
            (f"loss in epochs 1 and {len(vectors.losses)}", f"{vectors.losses[0]:.4f}, {vectors.losses[-1]:.4f}")
        )
    show(Table("Word vectors", ("", ""), [*facts, ("time", f"{time.perf_counter() - started:.1f} s")]))
    beside = analyzer_file.path_for(output)
    say_written(output, beside if write and beside.exists() else None)


def similar(
    model: Annotated[Path, Argument(help="Saved vectors, or a word2vec, GloVe or fastText file.")],
    word: Annotated[str, Argument(help="The word whose neighbours to list.")],
    k: Annotated[int, Option("-k", "--top", help="How many.")] = 10,
    encoding: Annotated[str, Option(help="That of the words in another tool's file.")] = "utf-8",
    errors: Annotated[str, Option(help="For words that are not in it: strict, replace or ignore.")] = "strict",
    any_kiwi: AnyKiwi = False,
) -> None:
    """List the words nearest to a word."""
    vectors = open_vectors(model, encoding, errors)
    # As typed, "Paris" is not in a vocabulary that holds "paris".
    if word not in vectors and len(tokens := vectors.analyzer.replace(ngrams=(1, 1))(word)) == 1 == len(word.split()):
        word = tokens[0]
    show(
        Table(
            f"Nearest to {word}",
            ("word", "cosine"),
            [(near, f"{cosine:.3f}") for near, cosine in vectors.similar(word, k)],
        )
    )
