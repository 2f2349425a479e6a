"""The commands `lexarray embed` and `lexarray similar`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lexarray as lx
from lexarray.base import options
from lexarray.cli.arguments import AnyKiwi, Files, Reading, Seed, Threads, Tokenizing
from lexarray.cli.paths import check_model_name, check_outputs, open_vectors
from lexarray.cli.terminal import print_tables, print_written
from lexarray.files.writing.tables import format_from_suffix
from lexarray.report.tables import Table
from lexarray.vectors import analyzer_file

_FORMATS = {"txt": "text", "vec": "text", "bin": "binary"}


def embed(
    files: Files,
    output: Annotated[Path, Option("--output", "-o", help="Output file; .txt, .vec and .bin are word2vec's formats.")],
    reading: Reading,
    tokenizing: Tokenizing,
    method: Annotated[str, Option(help="skipgram, cbow, fasttext, glove or lsa.")] = "skipgram",
    start_from: Annotated[Path | None, Option(help="Word vectors to continue training from.")] = None,
    dim: Annotated[int | None, Option(help="Number of dimensions; by default 100.")] = None,
    window: Annotated[int, Option(help="Words of context on each side.")] = 5,
    negative: Annotated[int, Option(help="Negative samples for each prediction.")] = 5,
    min_count: Annotated[int, Option(help="Leave out words that occur less often.")] = 5,
    max_tokens: Annotated[int | None, Option(help="Keep this many of the most frequent words.")] = None,
    sample: Annotated[float, Option(help="Subsample words above this frequency; 0 keeps all.")] = 1e-4,
    epochs: Annotated[int | None, Option(help="By default 5 (15 for GloVe), and more for a small corpus.")] = None,
    learning_rate: Annotated[float | None, Option(help="By default 0.025 for skipgram, else 0.05.")] = None,
    write: Annotated[str | None, Option(help="word2vec format to write, for any suffix: text or binary.")] = None,
    seed: Seed = 0,
    any_kiwi: AnyKiwi = False,
    threads: Threads = None,
) -> None:
    """Train word vectors."""
    started = time.perf_counter()
    check_outputs([output], [*files, start_from, *tokenizing.files()])
    suffix, compression = format_from_suffix(output)
    write = _FORMATS.get(suffix) if write is None else options.check_choice("--write", write, ("text", "binary"))
    if write is None or compression not in (None, ".gz"):
        check_model_name(output, ", or for word2vec's formats to .txt, .vec or .bin, which .gz may follow")
    vectors = lx.train_vectors(
        reading.open(files, labels=False),
        method,
        analyzer=tokenizing.analyzer(reading.encoding),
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
    if losses := vectors.losses:
        facts.append((f"loss in epochs 1 and {len(losses)}", f"{losses[0]:.4f}, {losses[-1]:.4f}"))
    print_tables(Table("Word vectors", ("", ""), [*facts, ("time", f"{time.perf_counter() - started:.1f} s")]))
    sidecar = analyzer_file.path_for(output)
    print_written(output, sidecar if write and sidecar.exists() else None)


def similar(
    model: Annotated[Path, Argument(help="Saved vectors, or a word2vec, GloVe or fastText file.")],
    word: Annotated[str, Argument(help="The word whose neighbors to list.")],
    k: Annotated[int, Option("-k", "--top", help="Number of neighbors.")] = 10,
    encoding: Annotated[str, Option(help="Encoding of the words in another tool's file.")] = "utf-8",
    errors: Annotated[str, Option(help="For undecodable words: strict, replace or ignore.")] = "strict",
    any_kiwi: AnyKiwi = False,
) -> None:
    """List the words nearest to a word."""
    vectors = open_vectors(model, encoding, errors)
    # The user may type "Paris" where the vocabulary has "paris".
    if word not in vectors and len(word.split()) == 1:
        tokens = vectors.analyzer.replace(ngrams=(1, 1))(word)
        word = tokens[0] if len(tokens) == 1 else word
    rows = [(neighbor, f"{cosine:.3f}") for neighbor, cosine in vectors.similar(word, k)]
    print_tables(Table(f"Nearest to {word}", ("word", "cosine"), rows))
