"""Compares offsets, word ids, pairs and windows with tokenizers 0.22, and with transformers on it."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import ROOT, SAMPLING
from tokenizer_files import HUB, byte_level, differing, families, random_unicode, spec
from tokenizer_strategies import BYTE_MODELS, MODELS, specs, tricky_texts

import lexarray as lx

pytestmark = pytest.mark.slow
FAMILIES = families()
# tokenizers shifts all offsets of a text if SentencePiece's character map removes its first character.
TEXTS = [text.lstrip("\r") for text in tricky_texts(150)]
# The others drop characters or fall back to runs of bytes, where docs/migration.md lists differences.
COMPARABLE = [MODELS[i] for i in (0, 1, 2, 5, 7)] + BYTE_MODELS[:2]


@contextlib.contextmanager
def oracle_process(python, path):
    environment = os.environ | {"PYTHONPATH": str(path), "LD_PRELOAD": ""}
    command, pipe = [python, ROOT / "tests" / "offsets_oracle.py"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:

        def ask(**job):
            print(json.dumps(job), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


@pytest.fixture(scope="module")
def tokenizers_22():
    if not (folder := Path(sys.prefix, "tokenizers-0.22")).exists():
        pytest.skip("needs tokenizers 0.22, which make test installs")
    with oracle_process(sys.executable, folder) as ask:
        yield ask


def rows_of(ids):
    """Each row's ids, offsets and word ids, as tokenizers gives them."""
    words = [None if word < 0 else word for word in ids.word_ids.tolist()]
    columns = ids.values.tolist(), ids.spans.tolist(), words
    return [[column[start:end] for column in columns] for start, end in zip(ids.offsets, ids.offsets[1:], strict=False)]


def is_comparable(spec):
    """The two versions of tokenizers also match a token of spaces with flags at different positions."""
    blanks = [token for token in spec["added_tokens"] if token["content"].isspace()]
    return spec["model"] in COMPARABLE and not any(token["single_word"] or token["rstrip"] for token in blanks)


def assert_same_offsets(theirs, path, texts):
    encoder = lx.read_tokenizer(path, special_in_text=True)
    ids = encoder.transform(texts, spans=True)
    assert ids == encoder.transform(texts)
    # The two versions of tokenizers give other ids for a few characters, and ours are those of the later one.
    comparable = [row for row, own in enumerate(ids.tolist()) if own == theirs[row][0]]
    assert len(comparable) > 0.8 * len(texts)
    assert not differing(*([column[row] for row in comparable] for column in (texts, rows_of(ids), theirs)))


@given(specs.filter(is_comparable), st.booleans())
def test_any_pipeline_gives_the_offsets_of_tokenizers(tokenizers_22, write, spec, trims):
    if trims and spec["model"] in BYTE_MODELS:
        prefix_space = spec["pre_tokenizer"]["pretokenizers"] == [byte_level(True)]
        spec = spec | {"post_processor": byte_level(prefix_space)}
    assume("error" not in (theirs := tokenizers_22(spec=spec, texts=TEXTS)))
    assert_same_offsets(theirs, write("tokenizer.json", json.dumps(spec)), TEXTS)


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_gives_the_offsets_of_tokenizers(tokenizers_22, write, batch_size, name):
    texts = [*TEXTS, *(f"a{text}" for text in random_unicode(1000)), "ab" * 300, "a" + " " * 40 + "한" * 200 + " " * 3]
    batch_size(3000)
    theirs = tokenizers_22(spec=FAMILIES[name], texts=texts)
    assert_same_offsets(theirs, write("tokenizer.json", json.dumps(FAMILIES[name])), texts)


def test_a_span_leaves_out_the_characters_that_bpe_drops(write):
    encoder = lx.read_tokenizer(write("tokenizer.json", json.dumps(spec(MODELS[4]))))
    assert encoder.transform(["a😀", "😀a", "a😀😀한"], spans=True).spans[[0, 1, -1], 1].tolist() == [1, 2, 4]


@pytest.fixture(scope="module")
def transformers(data):
    if SAMPLING > 1:
        pytest.skip("installs transformers; set LEXARRAY_WHOLE=1")
    sys.path.append(str(ROOT))
    from benchmarks.harness import oracle_environment

    with oracle_process(oracle_environment(), "") as ask:
        yield ask


def assert_same_rows(ids, theirs, texts):
    def ragged(values):
        return [values[start:end].tolist() for start, end in zip(ids.offsets, ids.offsets[1:], strict=False)]

    def numbered(rows):
        return [[-1 if number is None else number for number in row] for row in rows]

    texts = [texts[row] for row in ids.rows]
    assert ids.rows.tolist() == theirs.get("overflow_to_sample_mapping", ids.rows.tolist())
    assert not differing(texts, ids.tolist(), theirs["input_ids"])
    assert not differing(texts, ragged(ids.type_ids), theirs["token_type_ids"])
    assert not differing(texts, ragged(ids.spans), theirs["offset_mapping"])
    assert not differing(texts, ragged(ids.word_ids), numbered(theirs["word_ids"]))
    assert not differing(texts, ragged(ids.sequence_ids), numbered(theirs["sequence_ids"]))


@pytest.mark.parametrize("model", HUB)
def test_pretrained_models_get_the_inputs_of_transformers(transformers, hub, data, reviews, model):
    hub(model, "tokenizer.json")
    encoder = lx.read_tokenizer(model, special_in_text=True)
    texts = reviews[::20]
    assert_same_rows(encoder.transform(texts, spans=True), transformers(model=model, texts=texts), texts)

    first, second = (list(lx.read(data / "stsb-test.jsonl.gz", text=name, label=False)) for name in ("first", "second"))
    pairs = encoder.transform(first, second, spans=True)
    for length in 15, 32:
        job = {"model": model, "texts": first, "pairs": second, "truncation": True, "max_length": length}
        assert_same_rows(pairs.truncate(length), transformers(**job), first)
        theirs = transformers(**job, padding="max_length")
        assert all(np.array_equal(array, theirs[name]) for name, array in pairs.inputs(length).items())

    texts, windows = (
        reviews[::250],
        {"model": model, "max_length": 128, "stride": 32, "return_overflowing_tokens": True},
    )
    theirs = transformers(texts=texts, truncation=True, **windows)
    assert_same_rows(encoder.transform(texts, spans=True).windows(128, 32), theirs, texts)
    questions = (first * 2)[: len(texts)]
    theirs = transformers(texts=questions, pairs=texts, truncation="only_second", **windows)
    if not any(theirs["token_type_ids"][0]):  # tokenizers ignores the template's type ids in a row's later windows
        theirs["token_type_ids"] = [[0] * len(row) for row in theirs["token_type_ids"]]
    assert_same_rows(encoder.transform(questions, texts, spans=True).windows(128, 32), theirs, texts)


@pytest.mark.parametrize("model", HUB)
def test_pretrained_models_locate_words_and_random_unicode_as_transformers_does(transformers, hub, data, model):
    hub(model, "tokenizer.json")
    encoder = lx.read_tokenizer(model, special_in_text=True)
    sentences = [
        [line.split("\t")[0] for line in block.splitlines()]
        for block in (data / "wnut17-test.conll").read_text("utf-8").strip().split("\n\n")
    ]
    theirs = transformers(model=model, texts=sentences, is_split_into_words=True, load={"add_prefix_space": True})
    assert_same_rows(encoder.transform(sentences, spans=True), theirs, sentences)
    assert np.array_equal(encoder.transform(sentences).word_ids, encoder.transform(sentences, spans=True).word_ids)
    texts = [f"a{text}" for text in random_unicode(5000)]
    # tokenizers 0.22 does not know the newer punctuation marks of Unicode.
    rows = zip(
        texts, encoder.transform(texts).tolist(), transformers(model=model, texts=texts)["input_ids"], strict=True
    )
    texts = [text for text, ours, theirs in rows if ours == theirs]
    assert len(texts) > 4900
    assert_same_rows(encoder.transform(texts, spans=True), transformers(model=model, texts=texts), texts)
