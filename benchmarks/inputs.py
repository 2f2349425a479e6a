"""A transformer's inputs: offsets, and padded pairs."""

import json
import pickle
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import hf_hub_download

import lexarray as lx
from benchmarks.control import Run, controlled_rows
from benchmarks.harness import DATA, ROOT, corpus, header, oracle_environment, ratio, row, seconds
from benchmarks.subwords import CALLS, EPOCHS, MODELS

_WITHOUT = "lexarray without offsets"


def compare(
    title: str, model: str, texts: Path, work: str, peers: list[str], passes: tuple[str, str], runs: int
) -> None:
    """A row for each of the first two passes in a new process. The first peer is the oracle."""
    oracle, path = oracle_environment(), hf_hub_download(MODELS[model], "tokenizer.json")

    def in_process(side: str, check: bool = False) -> list[float]:
        arguments = side, MODELS[model], path, texts, work, str(int(check))
        python = oracle if side == peers[0] else sys.executable
        return json.loads(
            subprocess.check_output([python, "-P", ROOT / "benchmarks" / "inputs_process.py", *arguments])
        )

    compared = ["lexarray", *(peers if work == "pairs" else peers[:1])]
    assert len({in_process(side, check=True)[2] for side in compared}) == 1

    def measure() -> list[Run]:
        rounds = [{side: in_process(side) for side in ["lexarray", *peers]} for _ in range(runs)]
        medians = [{side: statistics.median(times[side][i] for times in rounds) for side in rounds[0]} for i in (0, 1)]
        return [Run(times.pop("lexarray"), times) for times in medians]

    for label, run in zip(passes, controlled_rows(f"{title}, {model}", measure), strict=True):
        cells = (f"{seconds(theirs)}, {ratio(theirs, run.ours)}" for theirs in run.peers.values())
        row(run.title(f"{title}, {model}, {label}"), seconds(run.ours), *cells)


def offsets(folder: Path) -> None:
    (folder / "imdb").write_bytes(pickle.dumps(list(corpus("imdb"))))
    header("ids with offsets", "lexarray", "tokenizers 0.22", "tokie", _WITHOUT)
    for model in "BERT", "GPT-2":
        compare("IMDB", model, folder / "imdb", "offsets", ["tokenizers", "tokie", _WITHOUT], CALLS, 3)


def pairs(folder: Path) -> None:
    columns = (lx.read(DATA / "stsb-test.jsonl.gz", text=name, label=False) for name in ("first", "second"))
    (folder / "stsb").write_bytes(pickle.dumps(list(zip(*columns, strict=True))))
    header("pairs to padded inputs, in batches of 32", "lexarray", "AutoTokenizer", "nanotoken")
    compare("STS-B", "BERT", folder / "stsb", "pairs", ["AutoTokenizer", "nanotoken"], EPOCHS, 5)


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        offsets(Path(folder))
        pairs(Path(folder))
