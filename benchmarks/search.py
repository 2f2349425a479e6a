"""Index: its quality on judged collections, and its speed beside bm25s and tantivy."""

import csv
import functools
import itertools
import re
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
import Stemmer
import tantivy

import lexarray as lx
from benchmarks.control import Run, controlled
from benchmarks.harness import DATA, corpus, header, ratio, row, seconds, timed
from lexarray.base.machine import thread_count
from lexarray.embed.embedder import with_cache
from lexarray.search.index_model import DEFAULT_ANALYZER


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
    header("nDCG@10", "`Index()`", "`partial_matches=False`", "plain words", "with MiniLM", "MiniLM alone")
    embedder = with_cache(lx.Embedder("Xenova/all-MiniLM-L6-v2"))
    others = (
        lx.Index(partial_matches=False),
        lx.Index(lx.Analyzer()),
        lx.Index(embedder=embedder),
        lx.Index(embedder=embedder, mix=1),
    )
    row("SciFact", *(f"{ndcg('scifact', index):.1f}" for index in (lx.Index(), *others)))
    row("AutoRAG Korean", *(f"{ndcg('autorag-ko', index):.1f}" for index in (lx.Index(), *others[:2])), "", "")


def headlines() -> list[str]:
    return [*corpus("ynat", "train"), *corpus("ynat", "test")]


def typed_queries() -> None:
    """The nouns are Kiwi's, drawn by occurrence, so they do not depend on the engine that indexes them."""
    texts, random = headlines(), np.random.default_rng(0)
    rows = random.permutation(len(texts))[:2000]
    tagged = lx.Analyzer(lx.Korean(engine="kiwi", tags=["NNG", "NNP"])).tokens([texts[at] for at in rows])
    drawn = random.permutation([noun for own in tagged for noun in own if re.fullmatch("[가-힣]{2,}", noun)])
    nouns = list(dict.fromkeys(drawn.tolist()))[:200]
    containing = [{at for at, text in enumerate(texts) if noun in text} for noun in nouns]
    indexes = lx.Index().fit(texts), lx.Index(partial_matches=False).fit(texts)

    def recall(index: lx.Index) -> float:
        found = index.search(nouns, len(texts))[0].tolist()
        return statistics.mean(
            len(own & set(hits)) / len(own) for own, hits in zip(containing, found, strict=True) if own
        )

    def in_top_ten(index: lx.Index, separator: str) -> float:
        found = index.search([separator.join(texts[at].split()[:3]) for at in rows])[0]
        return float((found == rows[:, np.newaxis]).any(axis=1).mean())

    header(f"YNAT's {len(texts):,} headlines", "`Index()`", "`partial_matches=False`")
    row("recall of those that contain the query, for 200 nouns", *(f"{recall(index):.1%}" for index in indexes))
    for title, separator in ("in the top ten for its first three words", " "), ("the same, typed without spaces", ""):
        row(title, *(f"{in_top_ten(index, separator):.1%}" for index in indexes))
    row(f"saved size, for {len(''.join(texts).encode()) / 1e6:.1f} MB of text", *map(megabytes, indexes))


def megabytes(index: lx.Index) -> str:
    with tempfile.TemporaryDirectory() as folder:
        index.save(path := Path(folder, "index.lexarray"))
        return f"{path.stat().st_size / 1e6:.1f} MB"


class Ours:
    def __init__(self, texts: list[str]) -> None:
        self.index = lx.Index(progress=False).fit(texts)

    def search(self, queries: list[str]) -> Any:
        return self.index.search(queries, 10)


class Filtered(Ours):
    def __init__(self, texts: list[str]) -> None:
        super().__init__(texts)
        self.where = np.random.default_rng(0).random(len(texts)) < 0.01

    def search(self, queries: list[str]) -> Any:
        return self.index.search(queries, 10, where=self.where)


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


class Bm25sOnKiwi:
    """With the parts of speech that our default keeps. Kiwi is loaded beforehand, and uses all cores."""

    def __init__(self, texts: list[str]) -> None:
        self.index = bm25s.BM25(k1=1.2, backend="numba")
        self.index.index(self.tokenize(texts), show_progress=False)

    @staticmethod
    def tokenize(texts: list[str]) -> list[list[str]]:
        rows = loaded_kiwi().tokenize(texts) if len(texts) > 1 else [loaded_kiwi().tokenize(texts[0])]
        tags = DEFAULT_ANALYZER.korean.tags
        return [[token.form.lower() for token in tokens if token.tag.startswith(tags)] for tokens in rows]

    def search(self, queries: list[str]) -> Any:
        threads = thread_count(None) if len(queries) > 1 else 1
        return self.index.retrieve(self.tokenize(queries), k=10, n_threads=threads, show_progress=False)


@functools.cache
def loaded_kiwi() -> Any:
    from kiwipiepy import Kiwi

    return Kiwi(num_workers=-1, load_multi_dict=False)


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


def english() -> tuple[list[str], list[str]]:
    texts = [part for page in lx.read(DATA / "enwiki-2015.jsonl.gz") for part in page.split("\n") if len(part) > 100]
    random, words = np.random.default_rng(0), lx.Analyzer()
    drawn = (words(texts[at]) for at in random.permutation(len(texts))[:3000])
    queries = [" ".join(random.choice(own, 6, replace=False)) for own in drawn if len(own) >= 6]
    # bm25s refuses a query without a token.
    return texts, list(filter(lx.Analyzer(stop_words="english", min_length=2, remove=["digits"]), queries))[:2000]


def korean() -> tuple[list[str], list[str]]:
    texts, random = [*corpus("nsmc", "train"), *corpus("nsmc", "test")], np.random.default_rng(0)
    drawn = [words for at in random.permutation(len(texts))[:4000] if len(words := texts[at].split()) >= 3]
    queries = [" ".join(words[(start := random.integers(len(words) - 2)) : start + 3]) for words in drawn]
    return texts, list(itertools.compress(queries, Bm25sOnKiwi.tokenize(queries)))[:2000]


def figures(kind: Any, texts: list[str], queries: list[str], runs: int) -> tuple[float, float, float]:
    building, built = timed(lambda: kind(texts), runs)
    built.search(queries)
    one = timed(lambda: [built.search([query]) for query in queries[:300]])[0] / 300
    return building, timed(lambda: built.search(queries), 7)[0], one


def speed(title: str, texts: list[str], queries: list[str], peers: dict[str, Any], copies: int = 0) -> None:
    header(f"{len(texts):,} {title}", "indexing", f"{len(queries):,} queries", "one query")

    def measure() -> Run:
        theirs = {name: figures(kind, texts, queries, 3) for name, kind in peers.items()}
        return Run(
            {"lexarray": figures(Ours, texts, queries, 5)} | theirs, {name: own[0] for name, own in theirs.items()}
        )

    run = controlled(f"search {title}", measure)
    ours = run.ours["lexarray"]
    others = {"lexarray, 1% of the rows allowed": figures(Filtered, texts, queries, 1)}
    if copies:
        others[f"lexarray, {copies} times the texts"] = figures(Ours, texts * copies, queries, 1)
    for name, own in (run.ours | others).items():
        cells = seconds(own[0]), f"{len(queries) / own[1]:,.0f} a second", seconds(own[2])
        ratios = ("" if own is ours else f", {ratio(theirs, base)}" for theirs, base in zip(own, ours, strict=True))
        first, *rest = map(str.__add__, cells, ratios)
        row(run.title(name), "" if "1%" in name else first, *rest)
    size = megabytes(index := Ours(texts).index)
    adding = timed(lambda: [index.add(texts[at : at + 10]) for at in range(0, 10_000, 10)], 1)[0] / 1000
    row("lexarray, adding ten texts", seconds(adding), "", "")
    row(f"lexarray, saved size for {len(''.join(texts).encode()) / 1e6:.0f} MB of text", size, "", "")


def run() -> None:
    quality()
    typed_queries()
    speed("English paragraphs", *english(), {"bm25s": Bm25s, "tantivy": Tantivy}, copies=10)
    speed("Korean reviews", *korean(), {"bm25s on Kiwi's tokens": Bm25sOnKiwi})
