"""train_vectors against gensim. One run each."""

import functools
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gensim.models import FastText, Word2Vec

import lexarray as lx
from benchmarks.control import Run, controlled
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

    def measure(method: str, train_peer: Callable[[], Any], rate: float) -> Run:
        our_time, vectors = ours(method, learning_rate=rate)
        their_time, peer = timed(lambda: train_peer().wv, 1)
        assert set(peer.index_to_key) == set(vectors)
        theirs = lx.WordVectors(peer.index_to_key, peer.vectors)
        return Run((our_time, quality(vectors), quality(theirs)), {"gensim": their_time})

    header("method", "lexarray", "WordSim-353", "analogies", "gensim", "WordSim-353", "analogies", "ratio")
    peer_times = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tokens")
        path.write_text("".join(" ".join(re.findall(r"\w+", text.lower())) + "\n" for text in texts), "utf-8")
        for method, kind, rate in ("skipgram", Word2Vec, 0.025), ("cbow", Word2Vec, 0.05), ("fasttext", FastText, 0.05):
            options = {
                "corpus_file": str(path),
                "sg": int(method != "cbow"),
                "sample": 1e-4,
                "alpha": rate,
                "min_alpha": rate / 1e4,  # where ours ends
                "workers": thread_count(None),
            }
            run = controlled(method, functools.partial(measure, method, functools.partial(kind, **options), rate))
            (our_time, our_quality, their_quality), peer_times[method] = run.ours, run.peers["gensim"]
            theirs = seconds(peer_times[method]), *their_quality
            row(run.title(method), seconds(our_time), *our_quality, *theirs, ratio(peer_times[method], our_time))
    our_time, vectors = ours("glove", window=10)
    share = f"{our_time / peer_times['skipgram']:.2f} of gensim's skip-gram time"
    row("glove, window 10", seconds(our_time), *quality(vectors), "", "", "", share)
    our_time, vectors = ours("lsa")
    row("lsa", seconds(our_time), *quality(vectors), "", "", "", "")
