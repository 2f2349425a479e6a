"""Index: its quality on judged collections, and its speed beside bm25s and tantivy."""

import csv
import functools
import statistics
from collections import defaultdict
from typing import Any

import bm25s
import numpy as np
import Stemmer
import tantivy

import lexarray as lx
from benchmarks.control import Run, controlled
from benchmarks.harness import DATA, header, ratio, row, seconds, timed
from lexarray.base.machine import thread_count
from lexarray.embed.embedder import with_cache


@functools.cache
def collection(name: str) -> tuple[list[str], list[str], list[dict[int, int]]]:
    """The texts, the queries, and for each query the grade of each row that answers it."""
    folder, judged = DATA / "search" / name, defaultdict(dict)
    texts = list(lx.read(folder / "corpus.jsonl.gz", text=["title", "text"]))
    places = {one: at for at, one in enumerate(lx.read(folder / "corpus.jsonl.gz", text="_id"))}
    with (folder / "qrels.tsv").open(encoding="utf-8") as file:
        for line in csv.DictReader(file, delimiter="\t"):
            judged[line["query-id"]][places[line["corpus-id"]]] = int(line["score"])
    queries = dict(zip(*(lx.read(folder / "queries.jsonl", text=column) for column in ("_id", "text")), strict=True))
    return texts, [queries[one] for one in judged], list(judged.values())


def ndcg(name: str, index: lx.Index) -> float:
    """At ten hits, in percent."""
    texts, queries, grades = collection(name)
    found = index.set_params(progress=False).fit(texts).search(queries, 10)[0].tolist()

    def gain(ranked: list[int]) -> float:
        return sum(grade / np.log2(rank + 2) for rank, grade in enumerate(ranked[:10]))

    return 100 * statistics.mean(
        gain([own.get(one, 0) for one in rows]) / gain(sorted(own.values(), reverse=True))
        for rows, own in zip(found, grades, strict=True)
    )


def quality() -> None:
    header("nDCG@10", "`Index()`", "plain words", "with MiniLM", "MiniLM alone")
    embedder = with_cache(lx.Embedder("Xenova/all-MiniLM-L6-v2"))
    others = lx.Index(lx.Analyzer()), lx.Index(embedder=embedder), lx.Index(embedder=embedder, mix=1)
    row("SciFact", *(f"{ndcg('scifact', index):.1f}" for index in (lx.Index(), *others)))
    row("AutoRAG Korean", *(f"{ndcg('autorag-ko', index):.1f}" for index in (lx.Index(), others[0])), "", "")


class Ours:
    def __init__(self, texts: list[str]) -> None:
        self.index = lx.Index(progress=False).fit(texts)

    def search(self, queries: list[str]) -> Any:
        return self.index.search(queries, 10)


class Bm25s:
    """With our stop words and k1."""

    def __init__(self, texts: list[str]) -> None:
        stop_words = list(lx.Analyzer(stop_words="english").stop_words)
        self.tokenize = functools.partial(
            bm25s.tokenize, stopwords=stop_words, stemmer=Stemmer.Stemmer("english"), show_progress=False
        )
        self.index = bm25s.BM25(k1=1.2, backend="numba")
        self.index.index(self.tokenize(texts), show_progress=False)

    def search(self, queries: list[str]) -> Any:
        threads = thread_count(None) if len(queries) > 1 else 1
        return self.index.retrieve(
            self.tokenize(queries, return_ids=False), k=10, n_threads=threads, show_progress=False
        )


class Tantivy:
    """In memory, without positions, with our stop words. Its Python interface takes one query at a time."""

    def __init__(self, texts: list[str]) -> None:
        schema = tantivy.SchemaBuilder().add_text_field("text", tokenizer_name="own", index_option="freq").build()
        self.index = tantivy.Index(schema)
        stop_words = tantivy.Filter.custom_stopword(list(lx.Analyzer(stop_words="english").stop_words))
        builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).filter(tantivy.Filter.lowercase())
        self.index.register_tokenizer(
            "own", builder.filter(stop_words).filter(tantivy.Filter.stemmer("english")).build()
        )
        writer = self.index.writer(1_000_000_000, thread_count(None))
        for text in texts:
            writer.add_document(tantivy.Document(text=text))
        writer.commit()
        writer.wait_merging_threads()
        self.index.reload()
        self.searcher = self.index.searcher()

    def search(self, queries: list[str]) -> Any:
        parsed = (self.index.parse_query_lenient(query, ["text"])[0] for query in queries)
        return [self.searcher.search(query, 10, count=False).hits for query in parsed]


def speed() -> None:
    texts = [part for page in lx.read(DATA / "enwiki-2015.jsonl.gz") for part in page.split("\n") if len(part) > 100]
    random, words = np.random.default_rng(0), lx.Analyzer()
    drawn = (words(texts[at]) for at in random.permutation(len(texts))[:3000])
    queries = [" ".join(random.choice(own, 6, replace=False)) for own in drawn if len(own) >= 6]
    # bm25s refuses a query without a token.
    queries = list(filter(lx.Analyzer(stop_words="english", min_length=2, remove=["digits"]), queries))[:2000]

    def figures(kind: Any, texts: list[str], runs: int) -> tuple[float, float, float]:
        building, built = timed(lambda: kind(texts), runs)
        built.search(queries)
        one = timed(lambda: [built.search([query]) for query in queries[:300]])[0] / 300
        return building, timed(lambda: built.search(queries), 7)[0], one

    header(f"{len(texts):,} paragraphs", "indexing", f"{len(queries):,} queries", "one query")

    def measure() -> Run:
        peers = {"bm25s": figures(Bm25s, texts, 3), "tantivy": figures(Tantivy, texts, 3)}
        return Run({"lexarray": figures(Ours, texts, 5)} | peers, {name: own[0] for name, own in peers.items()})

    run = controlled("search", measure)
    ours = run.ours["lexarray"]
    for name, own in (run.ours | {"lexarray, ten times the texts": figures(Ours, texts * 10, 1)}).items():
        cells = seconds(own[0]), f"{len(queries) / own[1]:,.0f} a second", seconds(own[2])
        ratios = ("" if own is ours else f", {ratio(theirs, base)}" for theirs, base in zip(own, ours, strict=True))
        row(run.title(name), *map(str.__add__, cells, ratios))
    index = Ours(texts).index
    adding = timed(lambda: [index.add(texts[at : at + 10]) for at in range(0, 10_000, 10)], 1)[0] / 1000
    row("lexarray, adding ten texts", seconds(adding), "", "")


def run() -> None:
    quality()
    speed()
