"""A gzipped JSON Lines file to Megatron's .bin and .idx files, as whole commands."""

import compileall
import filecmp
import gzip
import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub import hf_hub_download

import lexarray as lx
from benchmarks.control import Run, controlled
from benchmarks.harness import DATA, corpus, environment, header, ratio, row, seconds
from benchmarks.shard_peers import END

MEGABYTES = int(os.environ.get("LEXARRAY_SHARD_MB", "1000"))
PEERS = "datatrove", "gigatoken"
# Started by this small process, a command's peak memory does not include that of the benchmark.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def write_input(path: Path, megabytes: int) -> None:
    """English Wikipedia and IMDB, shuffled, and repeated up to this size before compression."""
    texts = [*lx.read(DATA / "enwiki-2015.jsonl.gz"), *corpus("imdb")]
    random.Random(0).shuffle(texts)
    with gzip.open(path, "wb", compresslevel=6) as file:
        for number, text in enumerate(itertools.cycle(texts)):
            file.write(json.dumps({"id": number, "text": text}, ensure_ascii=False).encode() + b"\n")
            if file.tell() >= megabytes * 10**6:
                break


def run_command(side: str, python: Path, source: Path) -> tuple[float, float]:
    """The time and the peak memory in MB. The shard is left in a folder named `side`, beside the source."""
    tokenizer, folder = hf_hub_download("openai-community/gpt2", "tokenizer.json"), source.with_name(side)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    if side == "lexarray":
        options = "--using", tokenizer, "--end", END, "-o", folder / "00000_tokens.bin"
        command = [sys.executable, "-m", "lexarray", "vectorize", source, *options]
    else:
        command = [python, "-P", Path(__file__).with_name("shard_peers.py"), side, tokenizer, source, folder]
    os.sync()  # so that no side waits for what another wrote
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *command], capture_output=True, check=True)
    return time.perf_counter() - start, float(done.stdout)


def compare(python: Path, source: Path, megabytes: int) -> None:
    write_input(source, megabytes)
    trials = {side: run_command(side, python, source) for side in ("lexarray", *PEERS)}
    for peer, name in itertools.product(PEERS, ("00000_tokens.bin", "00000_tokens.idx")):
        assert filecmp.cmp(source.with_name(peer) / name, source.with_name("lexarray") / name, shallow=False)
    # A peer that is far behind the other cannot change the comparison.
    rivals = [peer for peer in PEERS if trials[peer][0] < 2 * min(trials[other][0] for other in PEERS)]

    def measure() -> Run:
        rounds = [{side: run_command(side, python, source)[0] for side in ("lexarray", *rivals)} for _ in range(3)]
        medians = {side: statistics.median(times[side] for times in rounds) for side in rounds[0]}
        return Run(medians.pop("lexarray"), medians)

    result = controlled(f"shards of {megabytes} MB", measure)
    times = {side: duration for side, (duration, _) in trials.items()} | result.peers | {"lexarray": result.ours}
    cells = (f"{seconds(times[side])}, {peak:,.0f} MB" for side, (_, peak) in trials.items())
    row(result.title(f"{megabytes:,} MB"), *cells, ratio(min(result.peers.values()), result.ours))


def run() -> None:
    python = environment("shards", "datatrove", "gigatoken", "orjson", "regex", "tokenizers==0.22.*")
    compileall.compile_dir(Path(lx.__file__).parent, quiet=1)  # as pip does, but not for an editable install
    header("gzipped JSON Lines to GPT-2's ids: time, peak memory", "`lexarray vectorize`", *PEERS, "ratio")
    with tempfile.TemporaryDirectory() as folder:
        for megabytes in MEGABYTES // 5, MEGABYTES:
            compare(python, Path(folder, "texts.jsonl.gz"), megabytes)
