"""Passages beside semchunk, chonkie and semantic-text-splitter, and sentences beside pysbd and Kiwi."""

import json
import pickle
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download

import lexarray as lx
from benchmarks import sentence_scores
from benchmarks.control import Run, controlled
from benchmarks.harness import DATA, environment, first_call, header, ratio, row, seconds, timed
from benchmarks.subwords import MODELS

LENGTH = 256
CHONKIE = [f"chonkie {kind}Chunker" for kind in ("Recursive", "Sentence", "Token")]
PEERS = [*CHONKIE, "semchunk", "semantic-text-splitter"]
_PYSBD = """
import json, sys, pysbd
json.dump(list(map(pysbd.Segmenter(language="en", clean=False).segment, json.load(sys.stdin))), sys.stdout)"""


def compare(python: Path, texts: list[str], folder: Path, model: str) -> None:
    path = hf_hub_download(MODELS[model], "tokenizer.json")
    encoder = lx.read_tokenizer(path)
    size = LENGTH - len(encoder.encode(""))  # the peers do not count special tokens

    def in_process(peer: str, name: str) -> Any:
        script = Path(__file__).with_name("passage_peers.py")
        return pickle.loads(subprocess.check_output([python, script, peer, path, folder / name, str(size)]))

    header(f"a tenth of the articles, {model}", "time", "passages", f"over {LENGTH} tokens")
    trials = {"lexarray": timed(lambda: [lx.passages(texts[::10], encoder, LENGTH)])}
    trials |= {peer: in_process(peer, "tenth") for peer in PEERS}
    for side, (duration, rows) in trials.items():
        lengths = encoder.transform([passage for passages in rows for passage in passages]).lengths
        row(side, seconds(duration), f"{len(lengths):,}", f"{(lengths > LENGTH).sum():,}")
    # A peer that is far behind the fastest cannot change the comparison.
    rivals = [peer for peer in PEERS if trials[peer][0] < 1.5 * min(trials[other][0] for other in PEERS)]
    setup = f"import pickle\ntexts = pickle.loads(Path({str(folder / 'all')!r}).read_bytes())"
    setup += f"\nencoder = lx.read_tokenizer({path!r})"

    def measure() -> Run:
        peers = {peer: statistics.median(in_process(peer, "all")[0] for _ in range(3)) for peer in rivals}
        first = first_call(setup, f"lx.passages(texts, encoder, {LENGTH})", 3)
        return Run((first, timed(lambda: lx.passages(texts, encoder, LENGTH), 5)[0]), peers)

    result = controlled(f"passages, {model}", measure)
    fastest = min(result.peers, key=result.peers.__getitem__)
    header(f"Wikipedia to passages of {LENGTH} tokens", "lexarray", "the fastest peer's first call", "ratio")
    for label, ours in zip(("first call", "later calls"), result.ours, strict=True):
        theirs = result.peers[fastest]
        row(result.title(f"{model}, {label}"), seconds(ours), f"{fastest}, {seconds(theirs)}", ratio(theirs, ours))


def boundaries(python: Path) -> None:
    from kiwipiepy import Kiwi

    def pysbd(texts: list[str]) -> Any:
        return json.loads(subprocess.check_output([python, "-c", _PYSBD], input=json.dumps(texts).encode()))

    def kiwi(texts: list[str]) -> list[list[str]]:
        return [[sentence.text for sentence in found] for found in Kiwi().split_into_sents(texts)]

    header("boundary F1 in joined sentences", "lexarray", "peer")
    for name, peer, sets in ("pysbd", pysbd, sentence_scores.english()), ("Kiwi", kiwi, sentence_scores.korean()):
        for title, expected in sets.items():
            texts = list(map(" ".join, expected))
            ours = sentence_scores.f1(expected, [list(lx.sentences([text])) for text in texts])
            row(title, f"{ours:.3f}", f"{name}, {sentence_scores.f1(expected, peer(texts)):.3f}")


def run() -> None:
    python = environment("passages", "semchunk", "chonkie", "tokie", "semantic-text-splitter", "pysbd")
    boundaries(python)
    texts = list(lx.read(DATA / "enwiki-2015.jsonl.gz", label=False))
    with tempfile.TemporaryDirectory() as name:
        Path(name, "all").write_bytes(pickle.dumps(texts))
        Path(name, "tenth").write_bytes(pickle.dumps(texts[::10]))
        for model in "BERT", "GPT-2":
            compare(python, texts, Path(name), model)
