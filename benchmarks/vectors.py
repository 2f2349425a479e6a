"""train_vectors against gensim. One run each."""

import re
import tempfile
from pathlib import Path
from typing import Any

from gensim.models import FastText, Word2Vec

import lexarray as lx
from benchmarks.harness import DATA, header, ratio, row, seconds, timed
from lexarray.base.machine import thread_count
from lexarray.words.compatible_schemes import SklearnScheme

WORDS = lx.Analyzer(SklearnScheme(pattern=r"\w+"))


def quality(vectors: lx.WordVectors) -> tuple[str, str]:
    similarity = vectors.evaluate_similarity(DATA / "eval" / "wordsim353.tsv").value
    return f"{similarity:.3f}", f"{vectors.evaluate_analogies(DATA / 'eval' / 'questions-words.txt').value:.1%}"


def run() -> None:
    texts = [part for page in lx.read(DATA / "enwiki-2015.jsonl.gz") for part in page.split("\n") if part.strip()]

    def ours(method: str, **options: float) -> tuple[float, Any]:
        return timed(lambda: lx.train_vectors(texts, method, analyzer=WORDS, progress=False, **options), 1)

    header("method", "lexarray", "WordSim-353", "analogies", "gensim", "WordSim-353", "analogies", "ratio")
    peer_times = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tokens")
        path.write_text("".join(" ".join(re.findall(r"\w+", text.lower())) + "\n" for text in texts), "utf-8")
        for method, kind, rate in ("skipgram", Word2Vec, 0.025), ("cbow", Word2Vec, 0.05), ("fasttext", FastText, 0.05):
            our_time, vectors = ours(method, learning_rate=rate)
            options = {
                "corpus_file": str(path),
                "sg": int(method != "cbow"),
                "sample": 1e-4,
                "alpha": rate,
                "min_alpha": rate / 1e4,  # where ours ends
                "workers": thread_count(None),
            }
            peer_times[method], peer = timed(lambda kind=kind, options=options: kind(**options).wv, 1)
            assert set(peer.index_to_key) == set(vectors)
            theirs = quality(lx.WordVectors(peer.index_to_key, peer.vectors))
            row(
                method,
                seconds(our_time),
                *quality(vectors),
                seconds(peer_times[method]),
                *theirs,
                ratio(peer_times[method], our_time),
            )
    our_time, vectors = ours("glove", window=10)
    share = f"{our_time / peer_times['skipgram']:.2f} of gensim's skip-gram time"
    row("glove, window 10", seconds(our_time), *quality(vectors), "", "", "", share)
    our_time, vectors = ours("lsa")
    row("lsa", seconds(our_time), *quality(vectors), "", "", "", "")
