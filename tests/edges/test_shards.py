"""`lexarray vectorize -o train.bin`, and Megatron's index beside it."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from shard_files import read_shard
from support import ROOT, SAMPLE, SAMPLING, lexarray, needs_own_memory, run_python, zipf_texts

import lexarray as lx
from lexarray.base.atomic_write import AtomicFiles
from lexarray.cli import main, using
from lexarray.files.corpus import reader_of
from lexarray.files.formats import json_parser
from lexarray.files.writing import shards

TEXTS = zipf_texts(400)


def json_lines(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


def write_shard(encoder, batches, folder):
    for path in (shard := shards.Shard(folder / "a.bin", folder / "a.idx")):
        path.write_bytes(b"")
    return shards.write_shard(encoder, batches, shard)


@pytest.fixture
def command(monkeypatch, tmp_path, capsys):
    """Runs `lexarray vectorize` in this process and in tmp_path, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lexarray.cli._set_up_process", lambda: None)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["lexarray", "vectorize", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = "".join(capsys.readouterr())
        assert bool(stop.value.code) == fails, printed
        return printed

    return run


@pytest.fixture
def tokenizer(write):
    vocab = {token: number for number, token in enumerate(["<unk>", "<e>", "a", "the", "film"])}
    model = {"type": "WordLevel", "vocab": vocab, "unk_token": "<unk>"}
    return write("t.json", json.dumps({"added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": model}))


@pytest.mark.parametrize("threads", [1, 3])
def test_batches_are_written_in_order(write, tmp_path, monkeypatch, threads):
    monkeypatch.setattr(json_parser, "_BLOCK_SIZE", 500)
    monkeypatch.setattr(json_parser, "_SLOW_SIZE", 50)
    for name in "_BATCH_SIZE", "_SYNC_SIZE", "_INDEX_ROWS":
        monkeypatch.setattr(shards, name, 100)
    corpus = lx.read([write("a.jsonl.gz", json_lines([*TEXTS[:200], 12, *TEXTS[200:]])), SAMPLE])
    encoder = lx.Encoder(end="</s>", threads=threads).fit(corpus)
    size, ids = write_shard(encoder, reader_of(corpus).text_batches(), tmp_path), encoder.transform(corpus)
    assert read_shard(tmp_path / "a.bin") == ("uint16", ids.tolist())
    assert size == (481, len(ids.values))


@pytest.mark.parametrize(("size", "dtype"), [(65_536, "uint16"), (65_537, "int32")])
def test_the_type_fits_the_highest_id(tmp_path, size, dtype):
    encoder = lx.Encoder(vocabulary=[f"w{number}" for number in range(2, size)])
    write_shard(encoder, [["w2", "", f"w{size - 1}"]], tmp_path)
    assert read_shard(tmp_path / "a.bin") == (dtype, [[2], [], [size - 1]])


def test_a_tokenizer_gets_an_end_token_and_the_output_says_how_to_open_it(command, tokenizer):
    printed = command(SAMPLE, "--using", tokenizer, "--end", "<e>", "-o", "train.bin")
    expected = lx.read_tokenizer(tokenizer, end="<e>").transform(lx.read(SAMPLE))
    assert read_shard(Path("train.bin")) == ("uint16", expected.tolist())
    assert f"{len(expected.values):,} ids of uint16" in printed
    assert eval(printed.partition("Open the ids with")[2], {"numpy": np}).tolist() == expected.values.tolist()
    assert sorted(os.listdir()) == ["t.json", "train.bin", "train.idx"]


def test_a_fitted_encoder_and_its_saved_copy_write_the_same_shard(command):
    expected = "uint16", lx.Encoder(end="</s>").fit_transform(lx.read(SAMPLE)).tolist()
    command(SAMPLE, "--end", "</s>", "-o", "a.bin", "--save", "ended")
    command(SAMPLE, "--using", "ended", "-o", "b.bin")
    assert "no token separates" in command(SAMPLE, "--reserved", "<pad>,<unk>,</s>", "-o", "c.bin", "--save", "plain")
    command(SAMPLE, "--using", "plain", "--end", "</s>", "-o", "c.bin", "--save", "changed")
    assert [read_shard(Path(name)) for name in ("a.bin", "b.bin", "c.bin")] == [expected] * 3
    assert lx.load("changed").transform(lx.read(SAMPLE)).tolist() == expected[1]
    assert "has no id for --end '<x>'" in command(SAMPLE, "--using", "plain", "--end", "<x>", "-o", "d.bin", fails=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("late.jsonl --using t.json", "late.jsonl, line 401: this is not valid JSON"),
        ("empty.txt --using t.json", "no ids to write"),
        ("good.jsonl --using t.json --end <x>", "not one of this tokenizer's tokens"),
        ("good.jsonl --using t.json --start <e>", "Leave out --start"),
        ("good.jsonl --label label", "has no labels"),
        ("good.jsonl --length 5", "Leave out --length"),
        ("good.jsonl --to tfidf", "needs a .npz or .parquet"),
        ("good.jsonl --pattern gpt2", "belongs to a .tiktoken file"),
        ("old.idx", "also an input"),
    ],
)
def test_an_error_leaves_the_old_shard(command, write, tokenizer, arguments, message):
    good = json_lines(TEXTS)
    files = {"good.jsonl": good, "late.jsonl": good + "{\n", "empty.txt": "", "old.bin": "old", "old.idx": "old"}
    for name, content in files.items():
        write(name, content)
    assert message in command(*arguments.split(), "-o", "old.bin", fails=True)
    assert {name: Path(name).read_text() for name in os.listdir() if name != tokenizer.name} == files


def test_other_files_go_to_read_tokenizer_with_their_options(write, monkeypatch):
    monkeypatch.setattr(lx, "read_tokenizer", lambda name, **options: options)
    for path in write("vocab.txt", "a"), write("a.model", "\n"), write("folder/a.tiktoken", "YQ== 0").parent:
        assert using.open_model(str(path), embedder=None) == {"end": None, "pattern": None}
        assert using.open_model(str(path), embedder=None, pattern=".", end="e") == {"end": "e", "pattern": "."}


def test_an_interrupt_between_two_renames_finishes_them(tmp_path, monkeypatch):
    def replace_and_interrupt(source, target):
        monkeypatch.undo()
        source.replace(target)
        raise KeyboardInterrupt

    def write_pair():
        with AtomicFiles() as files:
            files.new(tmp_path / "a.bin")
            files.new(tmp_path / "a.idx")

    monkeypatch.setattr(Path, "replace", replace_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_pair()
    assert sorted(os.listdir(tmp_path)) == ["a.bin", "a.idx"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_leaves_no_file(write, tmp_path):
    source = write("in/texts", gzip.compress(json_lines(TEXTS * 50).encode(), 1))
    arguments = "-m", "lexarray", "vectorize", *[source] * 300, "--buckets", "99", "-o", tmp_path / "a.bin"
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(
            path.exists() and os.path.getsize(path) for path in tmp_path.glob(".a.bin*")
        ):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert (process.returncode, os.listdir(tmp_path)) == (130, ["in"])


@pytest.mark.slow
@needs_own_memory
def test_memory_does_not_grow_with_the_number_of_texts(tmp_path):
    code = """
        import pathlib, re, sys, lexarray as lx
        from lexarray.files.writing import shards
        for batches in 100, 500:
            for path in (shard := shards.Shard(*(pathlib.Path(sys.argv[1], name) for name in "ab"))):
                path.write_bytes(b"")
            shards.write_shard(lx.Encoder(buckets=9, threads=2), (["a b"] * 10_000 for _ in range(batches)), shard)
            print(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0])"""
    small, large = map(int, run_python(code, tmp_path).split())
    assert large - small < 12_000  # kB; the lengths of the additional texts alone take 16 MB


@pytest.mark.slow
@pytest.mark.skipif(SAMPLING > 1, reason="installs megatron-core; set LEXARRAY_WHOLE=1")
@pytest.mark.parametrize("buckets", [1000, 100_000])
def test_megatron_opens_a_shard(tmp_path, monkeypatch, buckets):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.harness import environment

    lexarray("vectorize", SAMPLE, "--buckets", buckets, "--end", "</s>", "-o", tmp_path / "train.bin")
    code = """
import sys
from megatron.core.datasets.indexed_dataset import IndexedDataset
dataset = IndexedDataset(sys.argv[1])
print([[dataset[i].tolist() for i in range(len(dataset))], dataset.document_indices.tolist()])"""
    python = environment("megatron", "torch==2.13.0", "megatron-core")
    printed = subprocess.check_output([python, "-c", code, tmp_path / "train"], text=True).splitlines()[-1]
    expected = lx.Encoder(buckets=buckets, end="</s>").transform(lx.read(SAMPLE)).tolist()
    assert json.loads(printed) == [expected, list(range(81))]
