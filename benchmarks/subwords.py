"""Pretrained tokenizers beside tokenizers, tokie and gigatoken, and learning pieces beside three trainers."""

import itertools
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gigatoken
import numpy as np
import tokenizers
import tokie
from huggingface_hub import hf_hub_download

import lexarray as lx
from benchmarks.harness import corpus, environment, header, ratio, row, seconds, timed

MODELS = {
    "bert-base-uncased": "google-bert",
    "bert-base-multilingual-cased": "google-bert",
    "xlm-roberta-base": "FacebookAI",
    "gpt2": "openai-community",
}
Encode = Callable[[list[str]], Any]


def path_of(model: str) -> str:
    return hf_hub_download(f"{MODELS[model]}/{model}", "tokenizer.json")


def ours(path: str) -> Encode:
    encoder = lx.read_tokenizer(path)
    return lambda texts: encoder.transform(texts).values


def with_tokenizers(path: str) -> Encode:
    """It has no flat output, and is timed without the flattening."""
    return tokenizers.Tokenizer.from_file(path).compile().encode_batch


def with_tokie(path: str) -> Encode:
    peer = tokie.Tokenizer.from_json(path)
    return lambda texts: peer.encode_batch_flat(texts)[0]


def with_gigatoken(path: str) -> Encode:
    return gigatoken.Tokenizer(path).encode_batch


def flat(result: Any) -> np.ndarray:
    if isinstance(result, np.ndarray):
        return result
    rows = (one.ids for one in result) if isinstance(result, list) else result.tolist()
    return np.fromiter(itertools.chain.from_iterable(rows), np.int32)


def corpora() -> None:
    """Each side runs twice in a row, since a virtual machine is slow to hand out memory that has lain idle."""
    texts = {name: list(corpus(name)) for name in ("imdb", "nsmc")}
    header("texts to flat ids", "memory", "lexarray", "tokenizers", "tokie", "gigatoken")
    for name, model in (
        *(("imdb", model) for model in ("bert-base-uncased", "xlm-roberta-base", "gpt2")),
        *(("nsmc", model) for model in ("bert-base-multilingual-cased", "xlm-roberta-base")),
    ):
        sides = [ours, with_tokenizers, with_tokie, *[with_gigatoken] * (model == "gpt2")]
        times, results = {memory: [[] for _ in sides] for memory in ("idle", "just used")}, {}
        for _, (at, side) in itertools.product(range(5), enumerate(sides)):
            # Each is new, so that no side has words from the run before.
            for taken, encode in zip(times.values(), [side(path_of(model)) for _ in times], strict=True):
                duration, result = timed(lambda encode=encode, name=name: encode(texts[name]), 1)
                taken[at].append(duration)
                results[side] = results[side] if side in results else flat(result)
                del result
        assert np.array_equal(results[ours], results[with_tokenizers])
        for memory, taken in times.items():
            own, *others = map(statistics.median, taken)
            cells = (
                f"{seconds(duration)}, {ratio(duration, own)}"
                + ", other ids" * (not np.array_equal(results[side], results[ours]))
                for side, duration in zip(sides[1:], others, strict=True)
            )
            row(f"{name.upper()}, {model}", memory, seconds(own), *cells, *[""] * (4 - len(sides)))


def short_texts() -> None:
    texts = list(corpus("banking77", "train"))
    header("one short text", "`encode`", "`transform`", "tokenizers", "tokie")
    for model in "bert-base-uncased", "xlm-roberta-base", "gpt2":
        encoder, peer = lx.read_tokenizer(path := path_of(model)), tokenizers.Tokenizer.from_file(path).compile()
        other = tokie.Tokenizer.from_json(path)
        works = (
            lambda encoder=encoder: [encoder.encode(text) for text in texts],
            lambda encoder=encoder: [encoder.transform([text]) for text in texts],
            lambda peer=peer: [peer.encode(text).ids for text in texts],
            lambda other=other: [other.encode(text).ids for text in texts],
        )
        row(model, *(f"{timed(work, 7)[0] / len(texts) * 1e6:.1f} µs" for work in works))


def learning() -> None:
    seen, unseen = (list(corpus("imdb", split)) for split in ("train", "test"))
    encoder = lx.Encoder(lx.Analyzer("space", lower=False), subwords="bpe", max_tokens=30_000)
    own, tokens = timed(lambda: encoder.fit(seen), 5)[0], len(encoder.transform(unseen).values)
    python = environment("trainers", "tokenizers==0.22.*", "sentencepiece", "rustbpe")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "texts.json")).write_text(json.dumps([seen, unseen]))
        peers = json.loads(subprocess.check_output([python, Path(__file__).with_name("subword_trainers.py"), path]))
    header("30,000 pieces from IMDB's training set", "time", "lexarray's speed", "tokens in the test set", "lexarray's")
    row("lexarray", seconds(own), "", f"{tokens:,}", "")
    for name, (duration, count) in peers.items():
        row(name, seconds(duration), ratio(duration, own), f"{count:,}", f"{tokens / count - 1:+.1%}")


def run() -> None:
    corpora()
    short_texts()
    learning()
