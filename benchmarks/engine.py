"""Vectorizer and Encoder against scikit-learn, Polars and Hugging Face tokenizers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import tokenizers
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer

import lexarray as lx
from benchmarks.harness import corpus, header, peak_megabytes, ratio, row, seconds, timed
from lexarray.words.schemes.peers import SklearnScheme


def compare(title: str, peer: str, peer_time: float, ours: Callable[[int | None], Any], target: str) -> None:
    all_cores, one = (timed(partial(ours, threads), 7)[0] for threads in (None, 1))
    row(
        title,
        f"{peer}, {seconds(peer_time)}",
        seconds(all_cores),
        ratio(peer_time, all_cores),
        target,
        ratio(peer_time, one),
    )


def tfidf(title: str, texts: list[str], unit: str, ngrams: tuple[int, int], min_df: int, target: str) -> None:
    peer = TfidfVectorizer(analyzer=unit, ngram_range=ngrams, min_df=min_df)
    peer_time, expected = timed(lambda: peer.fit_transform(texts))
    same_rules = lx.Vectorizer(lx.Analyzer(SklearnScheme(analyzer=unit), ngrams=ngrams), min_df=min_df)
    matrix = same_rules.fit_transform(texts)[:, np.argsort(same_rules.get_feature_names_out())]
    assert abs(matrix - csr_array(expected)).max() < 1e-6
    del matrix, expected, same_rules
    analyzer = lx.Analyzer(unit, ngrams=ngrams)
    compare(
        title,
        "scikit-learn",
        peer_time,
        lambda threads: lx.Vectorizer(analyzer, min_df=min_df, threads=threads).fit_transform(texts),
        target,
    )


def hashing(texts: list[str]) -> None:
    peer_time, expected = timed(lambda: HashingVectorizer().transform(texts))
    ours = partial(lx.Vectorizer, weighting=lx.Weighting("signed", norm="l2"), buckets=2**20)
    assert abs(ours(lx.Analyzer(SklearnScheme())).transform(texts) - csr_array(expected)).max() < 1e-6
    compare("IMDB, hashing", "scikit-learn", peer_time, lambda threads: ours(threads=threads).transform(texts), "20x")


def counts(texts: list[str]) -> None:
    def peer() -> pl.DataFrame:
        tokens = pl.col("text").str.to_lowercase().str.extract_all(r"[\p{L}\p{N}_]+")
        frame = pl.DataFrame({"text": texts}).lazy().with_row_index().select("index", tokens)
        return frame.explode("text").group_by("index", "text").len().collect()

    peer_time, expected = timed(peer)
    matrix = lx.Vectorizer(lx.Analyzer(SklearnScheme(pattern=r"\w+")), weighting="count").fit_transform(texts)
    assert np.array_equal(np.sort(matrix.data), np.sort(expected["len"]))
    compare(
        "IMDB, counts",
        "Polars",
        peer_time,
        lambda threads: lx.Vectorizer(weighting="count", threads=threads).fit_transform(texts),
        "6x",
    )


def ids(title: str, texts: list[str], cutter: Any, analyzer: lx.Analyzer, same_rules: lx.Analyzer) -> None:
    checked = lx.Encoder(same_rules, max_tokens=20_000).fit(texts)
    words = {token: at for at, token in enumerate(checked.vocabulary_)}
    peer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="<unk>"))
    peer.normalizer, peer.pre_tokenizer = tokenizers.normalizers.Lowercase(), cutter
    peer_time, expected = timed(partial(peer.compile().encode_batch, texts), 7)
    # The two disagree on whether a few signs, such as ½, are letters.
    pairs = zip(texts, checked.transform(texts), expected, strict=True)
    assert all(ours.tolist() == theirs.ids for text, ours, theirs in pairs if text.isascii())
    del expected
    encoder = lx.Encoder(analyzer, max_tokens=20_000).fit(texts)
    compare(title, "tokenizers", peer_time, lambda threads: encoder.set_params(threads=threads).transform(texts), "3x")


def one_text(texts: list[str]) -> None:
    peer, ours, text = TfidfVectorizer().fit(texts), lx.Vectorizer().fit(texts), ["This movie was really quite good."]
    assert peer.transform(text).nnz == ours.transform(text).nnz
    peer_time, our_time = (
        timed(lambda model=model: [model.transform(text) for _ in range(2000)], 7)[0] / 2000 for model in (peer, ours)
    )
    row(
        "one short text to a TF-IDF row",
        f"scikit-learn, {seconds(peer_time)}",
        seconds(our_time),
        ratio(peer_time, our_time),
        "5x",
        "",
    )


def memory(title: str, ngrams: tuple[int, int], min_df: int) -> None:
    setup = "from sklearn.feature_extraction.text import TfidfVectorizer; texts = list(corpus('imdb'))"
    theirs = peak_megabytes(setup, f"TfidfVectorizer(ngram_range={ngrams}, min_df={min_df}).fit_transform(texts)")
    ours = peak_megabytes(setup, f"lx.Vectorizer(lx.Analyzer(ngrams={ngrams}), min_df={min_df}).fit_transform(texts)")
    row(title, f"{theirs:.0f} MB", f"{ours:.0f} MB", f"{ours / theirs:.0%}", "60% at most")


def run() -> None:
    imdb, nsmc = list(corpus("imdb")), list(corpus("nsmc"))
    header("work", "peer", "lexarray", "ratio", "target", "ratio on one thread")
    tfidf("IMDB, word TF-IDF, `fit_transform`", imdb, "word", (1, 1), 1, "20x")
    tfidf("IMDB, word 1-2-grams, `min_df=2`", imdb, "word", (1, 2), 2, "15x")
    tfidf("NSMC, word TF-IDF", nsmc, "word", (1, 1), 1, "12x")
    tfidf("NSMC, character 1-3-grams, `min_df=2`", nsmc, "char", (1, 3), 2, "20x")
    hashing(imdb)
    counts(imdb)
    cutters, spaces = tokenizers.pre_tokenizers, lx.Analyzer("space")
    words = lx.Analyzer(SklearnScheme(pattern=r"\w+|[^\w\s]+"))
    ids(
        "IMDB, texts to ids, 20,000 words and punctuation", imdb, cutters.Whitespace(), lx.Analyzer(symbols=True), words
    )
    ids("IMDB, texts to ids, 20,000 words split on spaces", imdb, cutters.WhitespaceSplit(), spaces, spaces)
    one_text(imdb)
    header("peak memory above the texts", "scikit-learn", "lexarray", "share", "target")
    memory("IMDB, word TF-IDF", (1, 1), 1)
    memory("IMDB, word 1-2-grams, `min_df=2`", (1, 2), 2)
