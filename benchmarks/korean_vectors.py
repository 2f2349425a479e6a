"""Word vectors from Korean Wikipedia, beside gensim on Kiwi's tokens. One run each."""

import tempfile
from pathlib import Path

from gensim.models import Word2Vec

import lexarray as lx
from benchmarks.harness import DATA, header, row, seconds, timed
from lexarray.base.machine import thread_count


def with_gensim(texts: list[str]) -> lx.WordVectors:
    with tempfile.TemporaryDirectory() as folder, (path := Path(folder, "tokens")).open("w", encoding="utf-8") as file:
        for first in range(0, len(texts), 2000):
            for tokens in lx.Analyzer(lx.Korean(engine="kiwi")).tokens(texts[first : first + 2000]):
                # gensim reads no more than 10,000 tokens of a line.
                file.writelines(" ".join(tokens[at : at + 10_000]) + "\n" for at in range(0, len(tokens), 10_000))
        file.flush()
        peer = Word2Vec(corpus_file=str(path), sg=1, sample=1e-4, workers=thread_count(None)).wv
    return lx.WordVectors(peer.index_to_key, peer.vectors)


def run() -> None:
    texts = list(lx.read(DATA / "kowiki.txt.gz"))
    header(
        "skip-gram on Korean Wikipedia",
        "time from texts",
        "Korean WS-353",
        "pairs with both words",
        "nearest to 컴퓨터",
    )
    for title, work in {
        "`train_vectors`, which picks native morphemes": lambda: lx.train_vectors(texts, progress=False),
        "the same on plain words": lambda: lx.train_vectors(texts, analyzer=lx.Analyzer(), progress=False),
        "gensim on Kiwi's tokens": lambda: with_gensim(texts),
    }.items():
        duration, vectors = timed(work, 1)
        score, nearest = vectors.evaluate_similarity(DATA / "eval" / "WS353_korean.csv"), vectors.similar("컴퓨터", 3)
        row(
            title,
            seconds(duration),
            f"{score.value:.3f}",
            f"{score.used} of {score.total}",
            ", ".join(word for word, _ in nearest),
        )
