"""Vectorizer and Encoder against scikit-learn, Polars and Hugging Face tokenizers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import Stemmer
import tokenizers
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer

import lexarray as lx
from benchmarks.control import Run, beside, controlled
from benchmarks.harness import corpus, first_call, header, in_turns, peak_megabytes, ratio, row, seconds, timed
from lexarray.base.machine import thread_count
from lexarray.words.compatible_schemes import SklearnScheme


def compare(title: str, peer: str, theirs: Callable[[], Any], ours: Callable[[int], Any], first: str = "") -> None:
    """`first` is code for the same work, which is timed as the first call in a new process."""
    setup = f"import scipy.sparse; texts = list(corpus({title.partition(',')[0].lower()!r}))"

    def measure() -> Run:
        times = in_turns([partial(ours, thread_count(None)), partial(ours, 1)], 11)
        return Run([*times, first and first_call(setup, first)], {peer: timed(theirs)[0]})

    run = controlled(title, measure)
    (every, one, cold), peer_time = run.ours, run.peers[peer]
    cells = f"{peer}, {seconds(peer_time)}", seconds(every), ratio(peer_time, every), seconds(one)
    row(run.title(title), *cells, cold and f"{seconds(cold)}, {ratio(peer_time, cold)}")


def tfidf(title: str, texts: list[str], unit: str, ngrams: tuple[int, int], min_df: int) -> None:
    peer = TfidfVectorizer(analyzer=unit, ngram_range=ngrams, min_df=min_df, dtype=np.float32)
    expected = peer.fit_transform(texts)
    same_rules = lx.Vectorizer(lx.Analyzer(SklearnScheme(analyzer=unit), ngrams=ngrams), min_df=min_df)
    matrix = same_rules.fit_transform(texts)[:, np.argsort(same_rules.get_feature_names_out())]
    assert abs(matrix - csr_array(expected)).max() < 1e-6
    del matrix, expected, same_rules
    analyzer = lx.Analyzer(unit, ngrams=ngrams)
    compare(
        title,
        "scikit-learn",
        lambda: peer.fit_transform(texts),
        lambda threads: lx.Vectorizer(analyzer, min_df=min_df, threads=threads).fit_transform(texts),
        f"lx.Vectorizer(lx.Analyzer({unit!r}, ngrams={ngrams}), min_df={min_df}).fit_transform(texts)",
    )


def hashing(texts: list[str]) -> None:
    peer = partial(HashingVectorizer(dtype=np.float32).transform, texts)
    ours = partial(lx.Vectorizer, weighting=lx.Weighting("signed", norm="l2"), buckets=2**20)
    assert abs(ours(lx.Analyzer(SklearnScheme())).transform(texts) - csr_array(peer())).max() < 1e-6
    compare("IMDB, hashing", "scikit-learn", peer, lambda threads: ours(threads=threads).transform(texts))


def counts(texts: list[str]) -> None:
    def peer() -> pl.DataFrame:
        tokens = pl.col("text").str.to_lowercase().str.extract_all(r"[\p{L}\p{N}_]+")
        frame = pl.DataFrame({"text": texts}).lazy().with_row_index().select("index", tokens)
        return frame.explode("text").group_by("index", "text").len().collect()

    matrix = lx.Vectorizer(lx.Analyzer(SklearnScheme(pattern=r"\w+")), weighting="count").fit_transform(texts)
    assert np.array_equal(np.sort(matrix.data), np.sort(peer()["len"]))
    compare(
        "IMDB, counts",
        "Polars",
        peer,
        lambda threads: lx.Vectorizer(weighting="count", threads=threads).fit_transform(texts),
    )


def ids(title: str, texts: list[str], pre_tokenizer: Any, analyzer: lx.Analyzer, same_rules: lx.Analyzer) -> None:
    checked = lx.Encoder(same_rules, max_tokens=20_000).fit(texts)
    words = {token: at for at, token in enumerate(checked.vocabulary_)}
    peer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="<unk>"))
    peer.normalizer, peer.pre_tokenizer = tokenizers.normalizers.Lowercase(), pre_tokenizer
    theirs = partial(peer.compile().encode_batch, texts)
    expected = theirs()
    # The two disagree on whether a few signs, such as ½, are letters.
    pairs = zip(texts, checked.transform(texts), expected, strict=True)
    assert all(ours.tolist() == theirs.ids for text, ours, theirs in pairs if text.isascii())
    del expected
    encoder = lx.Encoder(analyzer, max_tokens=20_000).fit(texts)
    compare(title, "tokenizers", theirs, lambda threads: encoder.set_params(threads=threads).transform(texts))


def one_text(texts: list[str]) -> None:
    peer, ours, text = (
        TfidfVectorizer(dtype=np.float32).fit(texts),
        lx.Vectorizer().fit(texts),
        ["This movie was really quite good."],
    )
    assert peer.transform(text).nnz == ours.transform(text).nnz
    works = (lambda model=model: [model.transform(text) for _ in range(2000)] for model in (peer, ours))
    title, peer_time, our_time = beside("one short text to a TF-IDF row", *works)
    row(
        title,
        f"scikit-learn, {seconds(peer_time / 2000)}",
        seconds(our_time / 2000),
        ratio(peer_time, our_time),
        "",
        "",
    )


def stems(texts: list[str]) -> None:
    stemming, stem = lx.Analyzer(stem="english"), Stemmer.Stemmer("english").stemWords
    assert stemming.tokens(texts) == list(map(stem, lx.Analyzer().tokens(texts)))
    header("IMDB, word TF-IDF", "plain words", "English stems", "cost", '`"auto"`', "cost")
    for threads in thread_count(None), 1:
        analyzers = None, stemming, lx.Analyzer("auto")
        works = [partial(lx.Vectorizer(analyzer, threads=threads).fit_transform, texts) for analyzer in analyzers]
        plain, *others = in_turns(works, 11)
        cells = (cell for other in others for cell in (seconds(other), f"{other / plain:.2f}x"))
        row(f"`threads={threads}`", seconds(plain), *cells)


def memory(title: str, ngrams: tuple[int, int], min_df: int) -> None:
    setup = "import numpy as np; from sklearn.feature_extraction.text import TfidfVectorizer"
    setup += "; texts = list(corpus('imdb'))"
    peer = f"TfidfVectorizer(ngram_range={ngrams}, min_df={min_df}, dtype=np.float32)"
    theirs = peak_megabytes(setup, f"{peer}.fit_transform(texts)")
    ours = peak_megabytes(setup, f"lx.Vectorizer(lx.Analyzer(ngrams={ngrams}), min_df={min_df}).fit_transform(texts)")
    matrix = lx.Vectorizer(lx.Analyzer(ngrams=ngrams), min_df=min_df).fit_transform(corpus("imdb"))
    result = (matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes) / 2**20
    row(title, f"{theirs:.0f} MB", f"{ours:.0f} MB", f"{ours / theirs:.0%}", f"{ours / result:.2f}x")


def run() -> None:
    imdb, nsmc = list(corpus("imdb")), list(corpus("nsmc"))
    header("work", "peer", "lexarray", "ratio", "on one thread", "as a process's first call")
    tfidf("IMDB, word TF-IDF, `fit_transform`", imdb, "word", (1, 1), 1)
    tfidf("IMDB, word 1-2-grams, `min_df=2`", imdb, "word", (1, 2), 2)
    tfidf("NSMC, word TF-IDF", nsmc, "word", (1, 1), 1)
    tfidf("NSMC, character 1-3-grams, `min_df=2`", nsmc, "char", (1, 3), 2)
    hashing(imdb)
    counts(imdb)
    pre_tokenizers, spaces = tokenizers.pre_tokenizers, lx.Analyzer("space")
    words = lx.Analyzer(SklearnScheme(pattern=r"\w+|[^\w\s]+"))
    ids(
        "IMDB, texts to ids, 20,000 words and punctuation",
        imdb,
        pre_tokenizers.Whitespace(),
        lx.Analyzer(symbols=True),
        words,
    )
    ids("IMDB, texts to ids, 20,000 words split on spaces", imdb, pre_tokenizers.WhitespaceSplit(), spaces, spaces)
    one_text(imdb)
    stems(imdb)
    header("peak memory above the texts", "scikit-learn", "lexarray", "share", "beside the result")
    memory("IMDB, word TF-IDF", (1, 1), 1)
    memory("IMDB, word 1-2-grams, `min_df=2`", (1, 2), 2)
