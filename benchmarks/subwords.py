"""Pretrained tokenizers beside four libraries, and learning pieces beside three trainers."""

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
from benchmarks.harness import ROOT, corpus, environment, header, ratio, row, seconds, status_megabytes, timed

MODELS = {
    "BERT": "google-bert/bert-base-uncased",
    "mBERT": "google-bert/bert-base-multilingual-cased",
    "XLM-R": "FacebookAI/xlm-roberta-base",
    "GPT-2": "openai-community/gpt2",
}
PEERS = {"tokenizers": MODELS, "tokie": MODELS, "gigatoken": ["GPT-2"], "nanotoken": ["BERT", "mBERT"]}
CALLS, EPOCHS = ("first call", "second call"), ("first epoch", "second epoch")


def compare(
    folder: Path, title: str, name: str, model: str, mode: str, passes: tuple[str, str], calls: int = 1
) -> None:
    """A row for each of the first two passes in a new process. A time is per call, if there are several."""
    sides = ["lexarray", *(peer for peer, models in PEERS.items() if model in models)]
    arguments = hf_hub_download(MODELS[model], "tokenizer.json"), folder / name, mode

    def in_process(side: str, check: bool = False) -> list[float]:
        command = [sys.executable, "-m", "benchmarks.tokenizer_process", side, *arguments, str(int(check))]
        return json.loads(subprocess.check_output(command, cwd=ROOT))

    trials = {side: in_process(side, check=True) for side in sides}
    assert trials["lexarray"][2] == trials["tokenizers"][2]
    equal = [peer for peer in sides[1:] if trials[peer][2] == trials["lexarray"][2]]
    # A peer that is far behind the fastest in both passes cannot change the comparison.
    rivals = [peer for peer in equal if any(trials[peer][i] < 2 * min(trials[p][i] for p in equal) for i in (0, 1))]

    def measure() -> list[Run]:
        rounds = [{side: in_process(side) for side in ["lexarray", *rivals]} for _ in range(5)]
        medians = [{side: statistics.median(times[side][i] for times in rounds) for side in rounds[0]} for i in (0, 1)]
        return [Run(times.pop("lexarray"), times) for times in medians]

    for label, run in zip(passes, controlled_rows(f"{title}, {model}", measure), strict=True):
        fastest = min(run.peers, key=run.peers.__getitem__)
        cells = seconds(run.ours / calls), f"{fastest}, {seconds(run.peers[fastest] / calls)}"
        row(run.title(f"{title}, {model}, {label}"), *cells, ratio(run.peers[fastest], run.ours))


def pretrained() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, questions = Path(name), len(list(corpus("banking77")))
        for data in "imdb", "nsmc", "banking77":
            (folder / data).write_bytes(pickle.dumps(list(corpus(data))))
        header("texts to ids", "lexarray", "the fastest peer with equal ids", "ratio")
        for data, models in ("IMDB", ["BERT", "GPT-2", "XLM-R"]), ("NSMC", ["GPT-2", "mBERT", "XLM-R"]):
            for model in models:
                compare(folder, data, data.lower(), model, "all", CALLS)
        for model in "BERT", "GPT-2":
            compare(folder, "IMDB in batches of 32", "imdb", model, "32", EPOCHS)
        for model in "BERT", "GPT-2":
            compare(folder, "Banking77 in batches of 32", "banking77", model, "32", EPOCHS)
        for model in "BERT", "GPT-2":
            compare(folder, "one short text", "banking77", model, "one", EPOCHS, questions)
        header("ids to texts", "lexarray", "the fastest peer with equal texts", "ratio")
        compare(folder, "decoding IMDB", "imdb", "GPT-2", "decode", CALLS)
        compare(folder, "decoding one short row", "banking77", "GPT-2", "decode one", EPOCHS, questions)


def distinct_words() -> None:
    encoder, peaks = lx.read_tokenizer(MODELS["GPT-2"]), []
    Path("/proc/self/clear_refs").write_text("5")
    before = status_megabytes("VmRSS")
    for first in range(0, 10_000_000, 10_000):
        encoder.transform([" ".join(f"w{number:x}" for number in range(first, first + 10_000))])
        peaks.append(status_megabytes("VmHWM") - before)
    header("distinct words through GPT-2", *(f"{millions} million" for millions in (1, 2, 5, 10)))
    row("peak memory above the tokenizer", *(f"{peaks[100 * millions - 1]:.0f} MB" for millions in (1, 2, 5, 10)))


def learning() -> None:
    python = environment("trainers", "tokenizers==0.22.*", "sentencepiece", "rustbpe")
    for data, subwords in ("IMDB", "bpe"), ("IMDB", "byte-bpe"), ("NSMC", "byte-bpe"):
        compare_trainers(python, data, subwords)


def compare_trainers(python: Path, data: str, subwords: str) -> None:
    seen, unseen = (list(corpus(data.lower(), split)) for split in ("train", "test"))
    analyzer = lx.Analyzer("space", lower=False) if subwords == "bpe" else None
    encoder = lx.Encoder(analyzer, subwords=subwords, max_tokens=30_000)
    own, tokens = timed(lambda: encoder.fit(seen), 5)[0], len(encoder.transform(unseen).values)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "texts.json")).write_text(json.dumps([seen, unseen]))
        script = Path(__file__).with_name("subword_trainers.py")
        peers = json.loads(subprocess.check_output([python, script, path, subwords]))
    title = f"30,000 {'pieces' if subwords == 'bpe' else 'byte-level pieces'} from {data}'s training set"
    header(title, "time", "lexarray's speed", "tokens in the test set", "lexarray's")
    row("lexarray", seconds(own), "", f"{tokens:,}", "")
    for name, (duration, count) in peers.items():
        row(name, seconds(duration), ratio(duration, own), f"{count:,}", f"{tokens / count - 1:+.1%}")


def run() -> None:
    distinct_words()
    pretrained()
    learning()
